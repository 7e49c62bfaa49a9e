"""The contract of the log, on every store."""

import asyncio
import itertools

import pytest

from pocketron import limits
from pocketron.errors import ConflictError, InputError
from pocketron.store.contract import log as contract
from pocketron.store.contract.log import Entry, Listing, Position, Snapshot
from pocketron.store.opening import open_store
from tests.support.stores import START, A, B, C, append, token

pytestmark = pytest.mark.anyio


async def test_a_name_is_created_once(store):
    assert not await store.log.create("m", token("x"), b"second", {"overview": ""})
    assert await store.log.load("m") == Snapshot(START, b"first")
    assert await store.log.load("other") is None


async def test_an_append_returns_what_the_worker_has_not_seen(store):
    await append(store, A)
    page = await store.log.exchange("m", START, B.token, b"mine")
    assert page == ([Entry(A, b"\x00\xff2"), Entry(B, b"")], True, 7)
    assert (await store.log.exchange("m", A)).entries == [Entry(B, b"mine")]
    assert (await store.log.exchange("m", B)).entries == []


async def test_a_resent_append_is_written_once(store):
    await append(store, A, B, A)
    assert [entry.position for entry in (await store.log.exchange("m", START)).entries] == [A, B]


async def test_appends_at_once_all_get_a_place(store):
    tokens = [bytes([i]) * 16 for i in range(30)]
    await asyncio.gather(*(store.log.exchange("m", START, each, b"x") for each in tokens))
    entries = (await store.log.exchange("m", START)).entries
    assert [entry.position.number for entry in entries] == list(range(2, 32))
    assert sorted(entry.position.token for entry in entries) == tokens


@pytest.mark.parametrize("position", [Position(1, token("x")), Position(9, START.token)])
async def test_nothing_is_written_from_a_position_that_the_log_lacks(store, position):
    assert await store.log.exchange("m", position, A.token, b"lost") is None
    assert not await store.log.save_snapshot("m", Snapshot(position, b"lost"), 0)
    assert (await store.log.exchange("m", START)).entries == []


@pytest.mark.parametrize(("limit", "value"), [("PAGE_ENTRIES", 1), ("PAGE_BYTES", 2)])
async def test_a_worker_far_behind_reads_in_pages_before_it_appends(
    store, monkeypatch, limit, value
):
    await append(store, A, B)
    monkeypatch.setattr(contract, limit, value)
    first = await store.log.exchange("m", START, C.token, b"mine")
    second = await store.log.exchange("m", A, C.token, b"mine")
    assert ([entry.position for entry in first.entries], first.complete) == ([A], False)
    assert ([entry.position for entry in second.entries], second.complete) == ([B, C], True)


async def test_a_snapshot_trims_behind_the_one_before_and_only_moves_forward(store):
    await append(store, A, B, C)
    assert not await store.log.save_snapshot("m", Snapshot(A, b"too soon"), 1000)
    assert await store.log.save_snapshot("m", Snapshot(A, b"a"), 9)
    assert (await store.log.exchange("m", START)).backlog_bytes == 0
    assert await store.log.save_snapshot("m", Snapshot(C, b"c"), 0)
    assert not await store.log.save_snapshot("m", Snapshot(B, b"late"), 0)
    assert await store.log.load("m") == Snapshot(C, b"c")
    assert await store.log.exchange("m", START) is None
    assert len((await store.log.exchange("m", A)).entries) == 2


async def test_a_snapshot_that_erases_trims_behind_itself(store):
    await append(store, A, B, C)
    assert await store.log.save_snapshot("m", Snapshot(B, b"b"), 0, erase={"overview": "new"})
    assert await store.log.exchange("m", A) is None
    assert (await store.log.exchange("m", B)).entries == [Entry(C, b"\x00\xff4")]
    assert await store.log.entries("m", 0) == [Entry(B, b""), Entry(C, b"\x00\xff4")]
    assert [listing.overview for listing in await store.log.listings()] == ["new"]
    assert await store.log.last_snapshot("m") == Snapshot(B, b"b")


async def test_a_summary_only_moves_forward_and_the_listing_says_if_it_is_behind(store):
    await append(store, A, B)
    assert await store.log.listings() == [Listing("m", "new", behind=True)]
    await store.log.save_summary("m", B, {"overview": "b"})
    await store.log.save_summary("m", A, {"overview": "late"})
    assert await store.log.listings() == [Listing("m", "b", behind=False)]


async def test_late_writes_neither_revive_a_model_nor_overwrite_its_replacement(store):
    async def write_late():
        await store.log.save_snapshot("m", Snapshot(A, b"late"), 0)
        await store.log.save_summary("m", A, {"overview": "late"})
        assert await store.log.exchange("m", A, B.token, b"late") is None

    await append(store, A)
    assert await store.log.create("m", token("x"), b"imported", {"overview": "imported"}, True)
    await write_late()
    assert (await store.log.load("m")).data == b"imported"
    assert await store.log.listings() == [Listing("m", "imported", behind=False)]
    assert await store.log.delete("m")
    await write_late()
    assert (await store.log.load("m"), await store.log.listings()) == (None, [])
    assert not await store.log.delete("m")


async def test_models_are_listed_by_name_and_limited_in_number(store, monkeypatch):
    monkeypatch.setattr(limits, "MODELS", 3)
    for name in ("z", "a"):
        await store.log.create(name, token("x"), b"", {"overview": ""})
    with pytest.raises(ConflictError, match="limit of 3 models"):
        await store.log.create("b", token("x"), b"", {"overview": ""})
    assert await store.log.create("a", token("y"), b"", {"overview": ""}, True)
    assert [each.name for each in await store.log.listings("a", 1)] == ["m"]


async def test_only_a_delete_or_an_import_raises_the_generation(store):
    start = await store.log.extent("m")
    await append(store, A, B)
    for position in (A, B):
        await store.log.save_snapshot("m", Snapshot(position, b""), 0)
    assert (start.first, await store.log.extent("m")) == (1, (start.generation, A.number))
    await store.log.create("m", token("x"), b"", {"overview": ""}, True)
    imported = (await store.log.extent("m")).generation
    await store.log.delete("m")
    assert start.generation < imported < (await store.log.extent("m")).generation
    assert not await store.log.mark_lost("m", imported)
    assert await store.log.create("m", token("y"), b"", {"overview": ""})
    assert (await store.log.extent("m")).generation > imported


@pytest.mark.parametrize("calls_before", range(4))
async def test_a_load_that_races_a_delete_does_not_list_the_name_again(start_redis, calls_before):
    redis = start_redis()
    loader, deleter = open_store(redis.url, 30), open_store(redis.url, 30)
    await deleter.log.create("m", START.token, b"", {"overview": ""})
    redis.client.delete("pocketron:models")  # which a load mends
    attempt, calls = loader._link._attempt, itertools.count()

    async def attempt_then_delete(*arguments, **options):
        reply = await attempt(*arguments, **options)
        if next(calls) == calls_before:
            await deleter.log.delete("m")
        return reply

    loader._link._attempt = attempt_then_delete
    await loader.log.load("m")
    assert redis.client.keys() == [b"pocketron:{m}:generation"]
    for store in (loader, deleter):
        await store.close()


async def test_a_claim_keeps_others_off_until_it_ends(store):
    assert await store.log.claim("m", 0.01)
    await asyncio.sleep(0.05)
    assert (await store.log.claim("m", 60), await store.log.claim("m", 60)) == (True, False)
    assert [await store.log.claim("m", 60, "fit") for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    "url",
    [
        "hunter2",
        "postgres://u:hunter2@h",
        "redis://u:hunter2/x@h",
        "redis://u:1#hunter2@h",
        "redis+sentinel://:hunter2@h:1",
        "redis+sentinel://:hunter2@h/primary",
        "sqlite://",
    ],
)
def test_a_bad_address_is_refused_without_quoting_it(url):
    with pytest.raises(InputError, match="POCKETRON_STORE") as caught:
        open_store(url)
    assert "hunter2" not in str(caught.value)
