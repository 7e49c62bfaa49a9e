"""Redis no longer has a model that a worker holds."""

import pytest

from tests.faults.asking import QUICK, answer, learn, predict, samples, try_to_learn


@pytest.fixture(scope="module")
def redis(shared_redis):
    return shared_redis("--appendonly", "no")


@pytest.fixture(scope="module")
def servers(redis, shared_servers):
    return shared_servers(2, store=redis.url, **QUICK)


def evicted(redis, name):
    redis.client.config_set("maxmemory-policy", "allkeys-random", "maxmemory", 1)
    while redis.client.dbsize():
        redis.client.ping()
    redis.client.config_set("maxmemory", 0, "maxmemory-policy", "noeviction")


def removed(redis, name):
    redis.client.delete(*redis.client.keys(f"*{{{name}}}*"))


def flushed(redis, name):
    redis.client.flushall()


def restarted(redis, name):
    redis.restart()


@pytest.mark.parametrize("lose", [evicted, removed, flushed, restarted])
def test_a_lost_model_is_reported_and_the_workers_copy_restores_it(redis, servers, name, lose):
    server, url = servers[0], f"/v1/models/{name}"
    learn(server, name, samples(10))
    lose(redis, name)

    for _ in range(2):
        reply = answer(lambda: try_to_learn(server, name, samples(1)))
        assert (reply.status_code, reply.json()["code"]) == (500, "lost")
    assert server.output.count(f'error   model lost  model="{name}"') == 1
    prediction = predict(server, name).json()
    assert (prediction["samples"], prediction["stale"]) == (10, True)

    copy = server.http.get(f"{url}/export?stale=true").content
    server.http.put(f"{url}/import", content=copy).raise_for_status()
    assert learn(server, name, samples(1))["samples"] == 11


def test_a_lost_model_can_be_given_up(redis, servers, name):
    learn(servers[0], name, samples(10))
    flushed(redis, name)
    assert try_to_learn(servers[0], name, samples(1)).status_code == 500
    servers[0].http.delete(f"/v1/models/{name}")
    assert learn(servers[0], name, samples(1))["samples"] == 1
