"""The contract of pending samples, on every store."""

import asyncio

import pytest

from pocketron.errors import BusyError, ConflictError
from pocketron.store.contract.pending import Pending
from tests.support.stores import token

pytestmark = pytest.mark.anyio


FIRST = Pending(token("t"), token("d"), b"sample")


async def test_a_pending_id_keeps_its_ticket_and_refuses_another_sample(store):
    assert await store.pending.remember("m", {"i": FIRST}, 60, 10_000)
    await store.pending.remember(
        "m", {"i": Pending(token("u"), FIRST.digest, b"again")}, 60, 10_000
    )
    other = Pending(token("v"), token("e"), b"other")
    with pytest.raises(ConflictError, match="'i'"):
        await store.pending.remember("m", {"new": other, "i": other}, 60, 10_000)
    assert await store.pending.recall("m", ["i", "new"]) == [FIRST._replace(payload=b"again"), None]


async def test_a_settled_id_stays_settled_until_it_is_used_for_another_sample(store):
    await store.pending.remember("m", {"i": FIRST}, 60, 10_000)
    await store.pending.settle("m", {"i": FIRST.ticket})
    await store.pending.remember("m", {"i": FIRST._replace(ticket=token("u"))}, 60, 10_000)
    assert await store.pending.recall("m", ["i"]) == [FIRST._replace(payload=b"")]
    other = Pending(token("v"), token("e"), b"other")
    await store.pending.remember("m", {"i": other}, 60, 10_000)
    await store.pending.settle("m", {"i": FIRST.ticket})
    assert await store.pending.recall("m", ["i"]) == [other]


async def test_pending_records_are_bounded_and_expire(store):
    await store.pending.remember("m", {"lasting": FIRST}, 60, 500)
    with pytest.raises(BusyError, match="500 bytes"):
        await store.pending.remember("m", {"b": FIRST, "c": FIRST}, 60, 500)
    await store.pending.remember("m", {"brief": FIRST}, 0.01, 500)
    await asyncio.sleep(0.05)
    assert await store.pending.recall("m", ["brief"]) == [None]
    assert await store.pending.remember("m", {"b": FIRST}, 60, 500)


async def test_pending_records_go_with_their_model(store):
    await store.pending.remember("m", {"i": FIRST}, 60, 10_000)
    await store.log.delete("m")
    assert not await store.pending.remember("m", {"j": FIRST}, 60, 10_000)
    await store.log.create("m", token("x"), b"", {"overview": ""})
    assert await store.pending.recall("m", ["i", "j"]) == [None, None]


async def test_a_deleted_models_ids_do_not_reach_the_next_one_however_many(store):
    ids = [*map(str, range(1200))]
    await store.pending.remember("m", dict.fromkeys(ids, FIRST), 60, 10**6)
    await store.log.delete("m")
    assert not any(await store.pending.recall("m", ids))
    assert (await store.log.listings(), await store.log.load("m")) == ([], None)
    assert await store.log.create("m", token("x"), b"", {"overview": ""})
    assert (await store.pending.waiting("m")).ids == 0
