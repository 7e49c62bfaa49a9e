"""Redis no longer has a model that a worker holds."""

import signal
import time
from contextlib import contextmanager

import pytest
from fastapi.testclient import TestClient
from redis import Redis

from pocketron import Client
from pocketron.api.app import create_app
from pocketron.api.config import Config
from pocketron.errors import LostError
from pocketron.store.opening import open_store
from tests.faults.asking import (
    QUICK,
    answer,
    checkpoints,
    export,
    learn,
    predict,
    samples,
    try_to_learn,
)
from tests.support.servers import wait_until


@pytest.fixture(scope="module")
def redis(shared_redis):
    return shared_redis("--appendonly", "no")


@pytest.fixture(scope="module")
def servers(redis, shared_servers):
    return shared_servers(2, store=redis.url, accept_data_loss=True, **QUICK)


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
    server = start_server(store=redis.url, accept_data_loss=True, idle_seconds=2, log_level="debug")
    learn(server, name, samples(10))
    flushed(redis, name)
    assert try_to_learn(server, name, samples(1)).status_code == 500
    learn(server, "later", samples(1))
    wait_until(lambda: 'left memory  model="later"' in server.output)
    assert predict(server, name).json()["samples"] == 10


def roll_back_to_the_rescued(server, name):
    [rescued] = checkpoints(server, name)
    assert rescued.startswith("before-store-went-back-")
    reply = server.http.post(f"/v1/models/{name}/rollback", json={"checkpoint": rescued})
    return reply.raise_for_status().json()["counters"]["samples"]


def test_the_copy_is_stored_again_after_each_loss(redis, servers, name):
    learn(servers[0], name, samples(10))
    for _ in range(2):
        flushed(redis, name)
        servers[0].http.get("/v1/models")  # which may be the first to mark it as lost
        assert predict(servers[0], name).json()["stale"]
    assert roll_back_to_the_rescued(servers[1], name) == 10
    assert [learn(each, name, samples(1))["samples"] for each in servers] == [11, 12]


@contextmanager
def paused(servers):
    for server in servers:
        server.signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for server in servers:
            server.signal(signal.SIGCONT)


def test_the_copy_is_stored_if_another_worker_has_started_the_model_afresh(
    redis, servers, name, open_app
):
    learn(servers[0], name, samples(10))
    with paused(servers):  # or they would notice the loss first
        flushed(redis, name)
        newcomer = open_app(open_store(redis.url, 30, accept_data_loss=True))
        assert newcomer.post(f"/v1/models/{name}/learn", json=samples(1)).json()["samples"] == 1
    assert learn(servers[0], name, samples(1))["samples"] == 2
    assert roll_back_to_the_rescued(servers[1], name) == 10


@pytest.mark.parametrize("first_call", ["learn", "create", "list"])
def test_a_worker_that_has_only_listed_a_model_does_not_start_it_afresh(
    start_redis, open_app, first_call
):
    redis = start_redis("--appendonly", "no")
    config = Config(store=redis.url, accept_data_loss=True, store_timeout_seconds=30)
    with TestClient(create_app(config), "http://localhost") as gone:
        for name in ("m", "deleted"):
            gone.post(f"/v1/models/{name}/learn", json=samples(301)).raise_for_status()
    http = open_app(config.open_store())
    assert len(http.get("/v1/models").json()["models"]) == 2
    http.delete("/v1/models/deleted").raise_for_status()
    redis.restart()

    if first_call == "list":  # after which a worker that never saw the model knows too
        assert "has lost" in http.get("/v1/models").json()["models"][0]["error"]
        http = open_app(config.open_store())
    if first_call == "create":
        assert http.put("/v1/models/m").json().get("code") == "lost"
    assert http.post("/v1/models/m/learn", json=samples(1)).json().get("code") == "lost"
    assert http.delete("/v1/models/m").status_code == 204
    for name in ("m", "deleted"):
        assert http.post(f"/v1/models/{name}/learn", json=samples(1)).json()["samples"] == 1


def test_the_copy_is_stored_if_only_its_snapshot_is_evicted(redis, servers, name):
    learn(servers[0], name, samples(10))
    redis.client.delete(f"pocketron:{{{name}}}:snapshot")
    assert try_to_learn(servers[0], name, samples(1)).json()["code"] == "damaged"
    assert roll_back_to_the_rescued(servers[1], name) == 10


@pytest.mark.parametrize("stops", [False, True], ids=["idle", "stopping"])
def test_the_copy_is_stored_though_no_request_comes(redis, servers, name, stops):
    learn(servers[0], name, samples(10))
    whole, url = export(servers[0], name).content, f"/v1/models/{name}/import?replace=true"
    servers[0].http.put(url, content=whole)  # so that no snapshot is due at the stop
    config = Config(store=redis.url, accept_data_loss=True, idle_seconds=600 if stops else 1)
    with TestClient(create_app(config), "http://localhost") as http:
        http.get(f"/v1/models/{name}").raise_for_status()
        time.sleep(0.4)  # for its summary
        flushed(redis, name)
        if not stops:
            wait_until(lambda: redis.client.exists(f"pocketron:{{{name}}}:checkpoints"))
    assert roll_back_to_the_rescued(servers[1], name) == 10


def test_a_deleted_model_stays_deleted_when_another_database_is_flushed(redis, servers, name):
    learn(servers[0], name, samples(10))
    assert servers[1].http.delete(f"/v1/models/{name}").status_code == 204
    with Redis.from_url(f"{redis.url}/5") as other:
        other.flushdb()
    assert predict(servers[0], name).status_code == 404
