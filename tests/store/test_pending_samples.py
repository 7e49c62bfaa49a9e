"""The contract of pending samples, on every store."""

import asyncio

import pytest

from pocketron import limits
from pocketron.runtime.ids import ticket_of
from pocketron.store.contract.pending import QUEUED_BYTES, Pending, Stage, Version
from tests.support.stores import token

pytestmark = pytest.mark.anyio

NOW = 1_800_000_000_000_001  # in microseconds, which Lua's usual 14 digits would round


def version(sample_id, event, stage=Stage.WAITING, seconds=60, predicted=0):
    record = Pending(ticket_of(event), token("d"), b"sample")
    return Version(sample_id, record, stage, seconds, predicted)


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


async def queued(store, start, end, most=9, late_share=1.0):
    in_turn, late, reached = await store.pending.queued(
        "m", NOW + start, NOW + end, most, late_share
    )
    return "".join(dict(in_turn)), "".join(dict(late)), reached - NOW


def reports(ids, first_event, seconds=60):
    return [
        version(name, NOW + first_event + at, Stage.REPORTED, seconds, NOW + "abcdef".index(name))
        for at, name in enumerate(ids)
    ]


async def test_reported_ids_keep_their_places_in_the_queue(store):
    waiting = [version(name, NOW + at) for at, name in enumerate("abcdef")]
    labelled = version("e", NOW + 20, Stage.LABELLED)
    await store.pending.put("m", [*waiting, *reports("dba", 10), labelled], True)
    assert await queued(store, 0, 6) == ("abcdf", "", 6)
    assert await queued(store, 0, 6, most=3) == ("abc", "", 3)
    assert await queued(store, 0, 6, most=4) == ("abcd", "", 5)
    assert await queued(store, 2, 5) == ("cd", "ab", 5)
    assert await queued(store, 4, 4, late_share=0.5) == ("", "ab", 4)
    assert await queued(store, 4, 4, late_share=1e-7) == ("", "a", 4)
    assert await queued(store, 4, 4, late_share=0.0) == ("", "", 4)
    assert await queued(store, 4, 6, most=1) == ("f", "a", 6)
    assert (await store.pending.waiting("m")).ids == 2


async def test_large_samples_are_queued_a_few_at_a_time(store):
    large = [
        Version(name, Pending(ticket_of(NOW + at), token("d"), bytes(QUEUED_BYTES // 2)), 0, 60)
        for at, name in enumerate("abc")
    ]
    await store.pending.put("m", large, True)
    assert await queued(store, 0, 9) == ("ab", "", 2)


@pytest.mark.parametrize("keep_overdue", [False, True])
async def test_a_reported_id_stays_until_it_is_learned(store, keep_overdue):
    assert await store.pending.upcoming("m") == (None, None)
    await store.pending.put("m", [version("a", NOW, seconds=0.01), version("b", NOW + 1)], True)
    await store.pending.put("m", reports("a", 10, seconds=0.01), keep_overdue)
    await asyncio.sleep(0.05)
    await store.pending.put("m", [], keep_overdue)
    assert (await events(store, "a"), await store.pending.overdue("m", 9)) == ([NOW + 10], [])
    assert await store.pending.upcoming("m") == (pytest.approx(55, abs=5), NOW)
    await store.pending.put("m", [version("a", NOW + 11, Stage.LABELLED)], keep_overdue)
    assert await events(store, "a") == [NOW + 11]
    assert (await store.pending.upcoming("m")).first_reported is None


async def test_room_is_made_of_learned_labels_alone(store):
    versions = [version(stage.name, NOW + stage, stage, predicted=NOW) for stage in Stage]
    await store.pending.put("m", versions, True)
    assert [await store.pending.forget_labelled("m") for _ in range(2)] == [True, False]
    assert await events(store, [stage.name for stage in Stage]) == [NOW, None, NOW + 2, NOW + 3]
