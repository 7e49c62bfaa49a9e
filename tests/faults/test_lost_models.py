"""Redis no longer has a model that a worker holds."""

import pytest

from pocketron import Client
from pocketron.errors import LostError
from tests.faults.asking import QUICK, answer, learn, predict, samples, try_to_learn
from tests.support.servers import wait_until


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
    server = servers[0]
    learn(server, name, samples(10))
    lose(redis, name)

    for each in [server, *servers]:  # the second never had the model
        reply = answer(lambda each=each: try_to_learn(each, name, samples(1)))
        assert (reply.status_code, reply.json()["code"]) == (500, "lost")
        [listed] = [it for it in each.http.get("/v1/models").json()["models"] if it["name"] == name]
        assert "has lost" in listed["error"]
    assert server.output.count(f'error   model lost  model="{name}"') == 1
    prediction = predict(server, name).json()
    assert (prediction["samples"], prediction["stale"]) == (10, True)

    with Client(server.url) as client:
        with pytest.raises(LostError):
            client.export(name)
        client.import_(name, client.export(name, stale=True), replace=True)
    assert [learn(each, name, samples(1))["samples"] for each in servers] == [11, 12]


@pytest.mark.parametrize("deleter", [0, 1])
def test_a_lost_model_is_not_created_again_until_it_is_deleted(redis, servers, name, deleter):
    learn(servers[0], name, samples(10))
    flushed(redis, name)
    for server in servers:
        assert server.http.put(f"/v1/models/{name}").json()["code"] == "lost"
    assert servers[deleter].http.delete(f"/v1/models/{name}").status_code == 204
    assert learn(servers[0], name, samples(1))["samples"] == 1


def test_the_last_copy_stays_in_memory_however_long_it_is_idle(redis, start_server, name):
    server = start_server(store=redis.url, idle_seconds=2, log_level="debug")
    learn(server, name, samples(10))
    flushed(redis, name)
    assert try_to_learn(server, name, samples(1)).status_code == 500
    learn(server, "later", samples(1))
    wait_until(lambda: 'left memory  model="later"' in server.output)
    assert predict(server, name).json()["samples"] == 10
