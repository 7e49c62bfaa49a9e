"""A store that is down, paused, full or read-only, and the return from each."""

import resource
import signal
import sqlite3
import sys
from contextlib import closing, contextmanager

import pytest

from tests.faults.asking import (
    QUICK,
    assert_unavailable,
    fresh_prediction,
    is_ready,
    learn,
    predict,
    samples,
    try_to_learn,
)
from tests.support.servers import free_port, wait_until


@pytest.fixture(scope="module")
def redis(shared_redis):
    return shared_redis()


@pytest.fixture(scope="module")
def on_redis(redis, shared_servers):
    return shared_servers(1, store=redis.url)[0]


@pytest.fixture(scope="module")
def on_sqlite(shared_servers):
    return shared_servers(1)[0]


@contextmanager
def undoing(undo, *arguments):
    try:
        yield
    finally:
        undo(*arguments)


def down(redis):
    redis.kill()
    return undoing(redis.start)


def paused(redis):
    redis.signal(signal.SIGSTOP)
    return undoing(redis.signal, signal.SIGCONT)


def full(redis):
    redis.client.config_set("maxmemory", 1)
    return undoing(redis.client.config_set, "maxmemory", 0)


def read_only(redis):
    redis.client.replicaof("127.0.0.1", free_port())
    return undoing(redis.client.replicaof, "NO", "ONE")


def short_of_replicas(redis):
    redis.client.config_set("min-replicas-to-write", 1)
    return undoing(redis.client.config_set, "min-replicas-to-write", 0)


def file_of(server):
    return server.folder / "pocketron-data" / "pocketron.db"


def locked(server):
    holder = sqlite3.connect(file_of(server), timeout=30)
    holder.execute("BEGIN IMMEDIATE")
    return closing(holder)


def out_of_space(server):
    if sys.platform != "linux":
        pytest.skip("only Linux can limit the file sizes of a running process")
    limit = server.process.pid, resource.RLIMIT_FSIZE
    before = resource.prlimit(*limit)
    resource.prlimit(*limit, (1, before[1]))
    return undoing(resource.prlimit, *limit, before)


def moved_away(server):
    """Writes to the open file would succeed, and be gone at the next start."""
    folder = file_of(server).parent
    return undoing(folder.rename(folder.with_name("elsewhere")).rename, folder)


def go_through(outage, server, name, cause):
    learn(server, name, samples(10))
    before = fresh_prediction(server, name)

    with outage():
        assert_unavailable(try_to_learn(server, name, samples(5), key="in-doubt"), cause)
        assert_unavailable(server.http.get("/readyz"), cause)
        assert server.http.get("/healthz").status_code == 200
        for _ in range(3):
            assert predict(server, name).json() == before | {"stale": True}

    wait_until(lambda: is_ready(server))
    assert fresh_prediction(server, name)["samples"] in (10, 15)  # a 503 leaves it unknown
    assert learn(server, name, samples(5), key="in-doubt")["samples"] == 15
    assert fresh_prediction(server, name)["samples"] == 15
    assert "unexpected error" not in server.output


@pytest.mark.parametrize(
    ("outage", "cause"),
    [
        (down, "cannot be reached"),
        (paused, "did not answer in time"),
        (full, "is full"),
        (read_only, "is read-only"),
        (short_of_replicas, "min-replicas-to-write"),
    ],
)
def test_redis_outage(redis, on_redis, name, outage, cause):
    go_through(lambda: outage(redis), on_redis, name, cause)


@pytest.mark.parametrize("outage", [locked, out_of_space, moved_away])
def test_sqlite_outage(on_sqlite, name, outage):
    go_through(lambda: outage(on_sqlite), on_sqlite, name, "SQLite")


def test_a_model_can_be_deleted_to_make_room_in_a_full_redis(redis, on_redis, name):
    learn(on_redis, name, samples(10))
    with full(redis):
        assert on_redis.http.delete(f"/v1/models/{name}").status_code == 204
    assert redis.client.keys(f"*{name}*") == [f"pocketron:{{{name}}}:generation".encode()]


def test_it_starts_with_the_store_down_and_warns_of_its_set_up_later(start_redis, start_server):
    redis = start_redis("--appendonly", "no", "--maxmemory-policy", "allkeys-lru")
    redis.kill()
    server = start_server(store=redis.url, accept_data_loss=True, **QUICK)
    assert_unavailable(server.http.get("/readyz"), "cannot be reached")
    assert_unavailable(try_to_learn(server, "early", samples(1)), "cannot be reached")
    assert_unavailable(predict(server, "early"), "cannot be reached")

    redis.start()
    wait_until(lambda: is_ready(server))
    assert learn(server, "early", samples(3))["samples"] == 3
    wait_until(lambda: "store may lose data" in server.output)
    assert "maxmemory-policy allkeys-lru" in server.output

    with paused(redis):
        assert try_to_learn(server, "early", samples(1)).status_code == 503
        assert server.stop() == 0
    assert "worker stopped" in server.output
