"""Telling the store what the log has decided of ids, and reading their records back."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from pocketron.errors import UnavailableError
from pocketron.runtime.ids import FORMAT, Asked, Unstored
from pocketron.runtime.log.queue import ModelQueue
from pocketron.runtime.records import old
from pocketron.runtime.sealing import unseal
from pocketron.runtime.state_machine import StateMachine
from pocketron.store.contract import Store, damaged
from pocketron.store.contract.pending import Pending, PendingSamples

_PUT_AT_ONCE = 2000
_decode = msgspec.msgpack.Decoder(Asked).decode


async def store_unstored(store: Store, queue: ModelQueue, machine: StateMachine) -> None:
    """Tell the store what the log has decided, unless the workers that made the records did."""
    erasures = [*machine.ids.unerased]  # first, since all that came before them must be stored
    pending, name, waiting = store.pending, queue.name, [*machine.ids.unstored]
    if queue.tellings:  # or this would send the same ids again
        await asyncio.wait(queue.tellings)
    records = [each.copy() for each in waiting if each]
    lasts = await pending.recall(name, [each[-1].id for each in records], True) if records else []
    # Of an id that came up twice, only the later version counts.
    latest = {each.id: each for unstored in records for each in unstored}
    missing = {
        each.id: latest[each.id]
        for unstored, last in zip(records, lasts, strict=True)
        if last is None or last.ticket != unstored[-1].ticket
        for each in unstored
    }
    if missing or erasures:
        follower = queue.follower  # which may have read them from a primary that is now deposed
        if follower.machine is not machine or not await store.log.exchange(name, follower.position):
            raise UnavailableError("the model's log has just changed under this worker; try again")
        await _put(pending, name, [*missing.values()], machine.keeps_overdue)
    for erasure in erasures:
        await pending.erase(name, *erasure)
        with suppress(ValueError):  # another request saw to it too
            machine.ids.unerased.remove(erasure)
    for each in waiting:
        each.clear()
    while machine.ids.unstored and not machine.ids.unstored[0]:
        machine.ids.unstored.popleft()


async def tell(pending: PendingSamples, queue: ModelQueue, unstored: list[Unstored] | None) -> None:
    """Of a record just applied. If this fails, the store is told before the next snapshot."""
    if unstored and (machine := queue.follower.machine):
        queue.tellings.add(done := asyncio.get_running_loop().create_future())
        try:
            await _put(pending, queue.name, unstored.copy(), machine.keeps_overdue)
            unstored.clear()
        finally:
            queue.tellings.remove(done)
            done.set_result(None)


async def _put(
    pending: PendingSamples, name: str, unstored: Sequence[Unstored], keep_overdue: bool
) -> None:
    for start in range(0, len(unstored), _PUT_AT_ONCE):
        some, now = unstored[start : start + _PUT_AT_ONCE], time.time()
        versions = [own.version(now) for own in some]
        await pending.put(name, versions, keep_overdue)


def read(name: str, record: Pending) -> Asked | None:
    if not record.payload:
        return None
    try:
        data = unseal(record.payload, FORMAT)
        return _decode(data) if record.payload[0] == FORMAT else old.asked(record.payload[0], data)
    except ValueError:
        raise damaged(name, "a pending sample cannot be read") from None
