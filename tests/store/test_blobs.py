"""The contract of checkpoints and large values, on every store."""

import asyncio

import pytest

from pocketron.errors import UnavailableError
from pocketron.store import pieces
from pocketron.store.contract import blobs, log
from pocketron.store.contract.log import Snapshot
from tests.support.stores import START, A, B, C, append, token

pytestmark = pytest.mark.anyio


LARGE = bytes(range(256)) * 5000


async def is_gone(store, reference):
    for _ in range(200):
        if await pieces.read(store, "m", reference) is None:
            return True
        await asyncio.sleep(0.01)
    return False


async def hold_one_of_each(store):
    generation, _ = await store.log.extent("m")
    async with pieces.stored(store, "m", LARGE + b"e") as entry:
        assert (await store.log.exchange("m", START, A.token, entry)).backlog_bytes == len(
            LARGE
        ) + 1
    async with pieces.stored(store, "m", LARGE + b"s") as snapshot:
        assert await store.log.save_snapshot("m", Snapshot(A, snapshot), 0)
    async with pieces.stored(store, "m", LARGE + b"c") as checkpoint:
        assert await store.blobs.save_checkpoint("m", generation, "c", b"", checkpoint)
    return entry, snapshot, checkpoint


async def test_pieces_last_as_long_as_what_holds_them(store, monkeypatch):
    monkeypatch.setattr(blobs, "LOOSE_PIECES_SECONDS", 1)
    entry, snapshot, checkpoint = await hold_one_of_each(store)
    await asyncio.sleep(1.1)
    await append(store, B, C)
    assert await pieces.read(store, "m", (await store.log.load("m")).data) == LARGE + b"s"
    await store.log.save_snapshot("m", Snapshot(B, b"small"), 0)
    assert await is_gone(store, snapshot)
    assert await pieces.read(store, "m", entry) == LARGE + b"e"
    await store.log.save_snapshot("m", Snapshot(C, b"small"), 0)
    assert await is_gone(store, entry)
    assert (
        await pieces.read(store, "m", await store.blobs.load_checkpoint("m", "c")) == LARGE + b"c"
    )
    await store.blobs.drop_checkpoint("m", "c")
    assert await is_gone(store, checkpoint)


async def test_an_import_keeps_the_pieces_of_checkpoints_and_a_delete_keeps_none(store):
    entry, snapshot, checkpoint = await hold_one_of_each(store)
    async with pieces.stored(store, "m", LARGE) as imported:
        await store.log.create("m", token("x"), imported, {"overview": ""}, True)
    assert [await is_gone(store, each) for each in (entry, snapshot)] == [True, True]
    assert await pieces.read(store, "m", checkpoint) == LARGE + b"c"
    assert await pieces.read(store, "m", imported) == LARGE
    await store.log.delete("m")
    assert [await is_gone(store, each) for each in (checkpoint, imported)] == [True, True]


async def test_nothing_comes_to_hold_pieces_that_are_gone(store):
    generation, _ = await store.log.extent("m")
    await append(store, A)
    async with pieces.stored(store, "m", LARGE) as unused:
        pass
    assert await is_gone(store, unused)
    for write in (
        lambda: store.log.save_snapshot("m", Snapshot(A, unused), 0),
        lambda: store.blobs.save_checkpoint("m", generation, "c", b"", unused),
        lambda: store.log.exchange("m", A, B.token, unused),
        lambda: store.log.create("m", token("x"), unused, {"overview": ""}, True),
    ):
        with pytest.raises(UnavailableError, match="lost a piece"):
            await write()
    assert (await store.log.load("m"), await store.blobs.checkpoints("m")) == (
        Snapshot(START, b"first"),
        [],
    )
    assert (await store.log.exchange("m", A)).entries == []


async def test_a_page_counts_a_reference_at_its_full_size(store, monkeypatch):
    await hold_one_of_each(store)
    await append(store, B)
    monkeypatch.setattr(log, "PAGE_BYTES", 10_000)
    assert not (await store.log.exchange("m", START)).complete


async def test_a_late_checkpoint_does_not_reach_a_model_that_was_deleted_or_made_since(store):
    generation, _ = await store.log.extent("m")
    assert await store.blobs.save_checkpoint("m", generation, "early", b"early", b"")
    await store.log.delete("m")
    assert not await store.blobs.save_checkpoint("m", generation, "late", b"late", b"")
    await store.log.create("m", token("x"), b"", {"overview": ""})
    assert not await store.blobs.save_checkpoint("m", generation, "late", b"late", b"")
    assert await store.blobs.checkpoints("m") == []
