"""The contract of pending samples, on every store."""

import asyncio

import pytest

from pocketron import limits
from pocketron.runtime.ids import ticket_of
from pocketron.store.contract.pending import Pending, Stage, Version
from tests.support.stores import token

pytestmark = pytest.mark.anyio


def version(sample_id, event, stage=Stage.WAITING, seconds=60):
    return Version(sample_id, Pending(ticket_of(event), token("d"), b"sample"), stage, seconds)


async def events(store, ids, overdue_too=False):
    records = await store.pending.recall("m", list(ids), overdue_too)
    return [each and int.from_bytes(each.ticket) for each in records]


async def test_the_latest_version_stands_in_whatever_order_they_come(store):
    big = 1_800_000_000_000_000
    versions = [version("a", big), version("a", big + 1, Stage.LABELLED), version("b", big + 2)]
    await store.pending.put("m", versions, False)
    await store.pending.put("m", versions[::-1], False)
    assert await events(store, "abc") == [big + 1, big + 2, None]
    assert await store.pending.waiting("m") == (1, ticket_of(big + 2), None, 1)
    assert (await store.pending.room("m")).used == versions[2].record.size("b")


async def test_ids_expire_unless_they_are_kept_for_a_default_label(store):
    await store.pending.put("m", [version("a", 1, seconds=0.01), version("b", 2)], True)
    await asyncio.sleep(0.05)
    await store.pending.put("m", [], True)
    assert (await events(store, "ab"), await events(store, "ab", True)) == ([None, 2], [1, 2])
    assert await store.pending.overdue("m", 9) == ["a"]
    await store.pending.put("m", [], False)
    assert await events(store, "ab", True) == [None, 2]
    assert await store.pending.waiting("m") == (1, ticket_of(2), None, 2)


async def test_the_oldest_is_not_the_first_to_expire(store):
    await store.pending.put("m", [version("a", 1, seconds=900), version("b", 2, seconds=9)], False)
    assert (await store.pending.waiting("m")).oldest_ticket == ticket_of(1)


async def test_only_labelled_ids_are_bounded_in_number(store, monkeypatch):
    monkeypatch.setattr(limits, "SETTLED_IDS", 1)
    stages = [Stage.DEFAULTED, Stage.DEFAULTED, Stage.LABELLED, Stage.LABELLED]
    versions = [version(str(n), n + 1, stage, 60 + n) for n, stage in enumerate(stages)]
    await store.pending.put("m", versions, True)
    assert await events(store, "0123") == [1, 2, None, 4]


async def test_a_deleted_models_ids_do_not_reach_the_next_one_however_many(store):
    ids = [*map(str, range(1200))]
    await store.pending.put("m", [version(each, 1) for each in ids], False)
    assert all(await events(store, ids))
    await store.log.delete("m")
    await store.pending.put("m", [version("late", 2)], False)
    assert not any(await events(store, [*ids, "late"]))
    assert (await store.log.listings(), await store.log.load("m")) == ([], None)
    assert await store.log.create("m", token("x"), b"", {"overview": ""})
    assert (await store.pending.waiting("m")).ids == 0
