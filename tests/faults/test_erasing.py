"""After a forget or a delete, the samples are in none of the store's files."""

import asyncio
import threading
from contextlib import suppress

import pytest

from pocketron.runtime.upkeep.snapshots import Snapshots
from pocketron.store.opening import open_store
from tests.support.cluster import Cluster
from tests.support.sentinel import Watched
from tests.support.servers import wait_until
from tests.support.stores import START, A

M = "/v1/models/m"
SECRET = "card-4111"
READABLE = "--rdbcompression", "no"


def is_in(folder):
    with suppress(FileNotFoundError):  # a rewrite moves files
        files = [path for path in folder.rglob("*") if path.is_file()]
        return any(SECRET.encode() in path.read_bytes() for path in files)
    return True


def learn(http, card, padding=0):
    sample = {"x": {"card": card, "padding": " " * padding}, "y": card == SECRET}
    return http.post(f"{M}/learn", json=sample).raise_for_status().json()["samples"]


def teach(http):
    http.put(M, json={"fields": {"card": "entity", "padding": "ignore"}}).raise_for_status()
    for card, padding in (SECRET, 2**21), ("other", 0), (SECRET, 0):
        learn(http, card, padding)


def forget(http):
    assert http.delete(f"{M}/entities/card/{SECRET}").json() == {"forgotten": True}


@pytest.fixture
def place(request, tmp_path):
    """A store's address, and its folder."""
    if request.param == "sqlite":
        return f"sqlite://{tmp_path}/store.db", tmp_path
    redis = request.getfixturevalue("start_redis")(*READABLE, kind=request.param)
    return redis.url, redis.folder


@pytest.mark.parametrize("place", ["sqlite", "redis", "redis-6.2", "valkey"], indirect=True)
def test_a_forget_erases_the_log_and_every_worker_goes_on(place, open_app):
    url, folder = place
    first, second = (open_app(open_store(url, 30)) for _ in range(2))
    teach(first)
    for _ in range(2):
        learn(second, SECRET)
        assert is_in(folder)
        forget(first)
        samples = learn(first, "other")
        wait_until(lambda: not is_in(folder), 20)
        assert learn(second, "other") == samples + 1
    exports = {http.get(f"{M}/export").content for http in (first, second)}
    assert exports == {open_app(open_store(url, 30)).get(f"{M}/export").content}


def test_the_next_worker_erases_what_one_that_died_did_not(open_app, tmp_path, monkeypatch):
    died = threading.Event()

    async def die(*_):
        died.set()
        await asyncio.Event().wait()

    monkeypatch.setattr("pocketron.runtime.upkeep.snapshots.SNAPSHOT_AFTER_BYTES", 2**30)
    http = open_app()
    teach(http)
    with monkeypatch.context() as patch:
        patch.setattr(Snapshots, "_save_snapshot", die)
        patch.setattr("pocketron.runtime.upkeep.snapshots._ERASE_PATIENCE_SECONDS", 0)
        forget(http)
        assert died.wait(20)
    assert is_in(tmp_path)
    open_app()
    wait_until(lambda: not is_in(tmp_path), 20)


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def delete_a_model(url, folder):
    store = open_store(url, 30)
    await store.log.create("m", START.token, b"", {"overview": ""})
    await store.log.exchange("m", START, A.token, SECRET.encode())
    assert is_in(folder)
    await store.log.delete("m")
    return store


async def until(condition):
    await asyncio.to_thread(wait_until, condition, 20)


@pytest.mark.anyio
@pytest.mark.parametrize("kind", ["sentinel", "cluster"])
async def test_a_delete_has_the_replicas_rewrite_their_files_too(needs_redis, tmp_path, kind):
    servers = Cluster(tmp_path) if kind == "cluster" else Watched(tmp_path, 1, 1, quick=True)
    with servers:
        for node in servers.nodes:
            node.client.config_set(*(word.lstrip("-") for word in READABLE))
        store = await delete_a_model(servers.url, tmp_path)
        await until(lambda: not is_in(tmp_path))
        await store.close()


@pytest.mark.anyio
async def test_a_rewrite_that_began_before_the_delete_is_followed_by_another(start_redis):
    redis = start_redis(*READABLE, "--rdb-key-save-delay", "300000")
    store = open_store(redis.url, 30)
    await store.log.create("m", START.token, SECRET.encode(), {"overview": ""})
    redis.client.bgrewriteaof()
    await store.log.delete("m")
    redis.client.config_set("rdb-key-save-delay", 0)
    await until(lambda: redis.client.info()["aof_rewrites"] == 2 and not is_in(redis.folder))
    await store.close()


@pytest.mark.anyio
async def test_a_redis_that_forbids_the_rewrite_is_named(start_redis):
    redis = start_redis("--rename-command", "BGREWRITEAOF", "")
    store = await delete_a_model(redis.url, redis.folder)
    await store.close()
    assert [remark.event for remark in await store.remarks()] == ["store was not rewritten"]
    await store.close()


@pytest.mark.anyio
async def test_a_redis_with_no_file_is_not_given_one(start_redis):
    redis = start_redis("--appendonly", "no")
    store = open_store(redis.url, 30, accept_data_loss=True)
    await store.log.create("m", START.token, b"", {"overview": ""})
    await store.log.delete("m")
    await store.close()
    assert redis.client.info()["aof_rewrites"] == 0
