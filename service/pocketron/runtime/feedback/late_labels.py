"""Between the log's decisions about ids and the store that keeps their samples."""

import math
import time
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from pocketron import limits
from pocketron.errors import BusyError, TooLargeError, UnavailableError
from pocketron.runtime.ids import FORMAT, Asked, Unstored, ticket_of
from pocketron.runtime.log.queue import ModelQueue
from pocketron.runtime.records import old
from pocketron.runtime.records.settling import LateLabel
from pocketron.runtime.sealing import unseal
from pocketron.runtime.state_machine import StateMachine
from pocketron.store.contract import Store, damaged
from pocketron.store.contract.pending import Pending, PendingSamples, Room, Stage, Version

_RECALLED_AT_ONCE = 500
_ROOM_SECONDS = 1.0  # for which a look at the room will do, while that is far from used up
_decode = msgspec.msgpack.Decoder(Asked).decode


class PendingIds(Struct):
    """`expired` counts the ids whose time ran out before a label came."""

    waiting: int
    oldest_seconds: float | None
    expired: int
    bytes: int
    room_bytes: int


class LateLabels:
    def __init__(self, store: Store, lifetime_seconds: float, most_bytes: int) -> None:
        self._store, self._pending = store, store.pending
        self.lifetime_seconds = lifetime_seconds
        self._most_bytes = most_bytes
        self._roomy = "", 0.0, 0.0  # a model, until when, and for how many more bytes

    async def require_room(self, name: str, size: int, keep_overdue: bool) -> None:
        """Before the log has the ids. Requests that race may pass the limit by a little."""
        known, until, left = self._roomy
        if known != name or time.monotonic() > until or left < size:
            room = await self._pending.room(name)
            while room.used + size > self._limit(room):
                await self._pending.put(name, [], keep_overdue)  # which sweeps out expired ones
                if (swept := await self._pending.room(name)).used >= room.used:
                    raise BusyError(
                        f"the model's pending samples are at their limit of {self._limit(room):,} "
                        "bytes; send their labels, or raise POCKETRON_PENDING_BYTES and the "
                        "store's own room"
                    )
                room = swept
            until, left = time.monotonic() + _ROOM_SECONDS, (self._limit(room) - room.used) / 16
        self._roomy = name, until, left - size

    async def recall(
        self, name: str, ids: dict[int, str], overdue_too: bool, durable: bool = True
    ) -> dict[int, LateLabel]:
        """By row."""
        found, size, rows = {}, 0, list(ids)
        for start in range(0, len(rows), _RECALLED_AT_ONCE):
            some = rows[start : start + _RECALLED_AT_ONCE]
            asked = [ids[row] for row in some]
            records = await self._pending.recall(name, asked, overdue_too, durable)
            for row, record in zip(some, records, strict=True):
                if record is None:
                    found[row] = LateLabel(row, ids[row])
                    continue
                if (size := size + len(record.payload)) > 4 * limits.REQUEST_BYTES:
                    raise TooLargeError(
                        "the remembered samples of these ids are over the limit of "
                        f"{4 * limits.REQUEST_BYTES // limits.MIB} MiB; send fewer at a time"
                    )
                found[row] = LateLabel(row, ids[row], *record[:2], _read(name, record))
        return found

    async def tell(self, queue: ModelQueue, unstored: list[Unstored] | None) -> None:
        """Of a record just applied. If this fails, the store is told before the next snapshot."""
        if unstored and (machine := queue.follower.machine):
            await _put(self._pending, queue.name, unstored.copy(), machine.keeps_overdue)
            unstored.clear()

    async def catch_up(self, queue: ModelQueue) -> None:
        await store_unstored(self._store, queue, await queue.read(lambda it, _: it, False))

    async def give_up(self, name: str, sample_id: str) -> None:
        for record in filter(None, await self._pending.recall(name, [sample_id], True)):
            spent = Pending(ticket_of(time.time_ns() // 1000), record.digest, b"")
            await self._pending.put(name, [Version(sample_id, spent, Stage.DEFAULTED, 0)], True)

    async def pending(self, name: str, lifetime_seconds: float | None) -> PendingIds:
        ids, ticket, seconds_left, unlabelled = await self._pending.waiting(name)
        oldest = time.time() - int.from_bytes(ticket) / 1e6 if ticket else 0.0
        if seconds_left is not None:  # an earlier release kept no time of prediction
            oldest = max(oldest, (lifetime_seconds or self.lifetime_seconds) - seconds_left)
        age, room = round(max(oldest, 0), 3) if ids else None, await self._pending.room(name)
        return PendingIds(ids, age, max(unlabelled - ids, 0), room.used, self._limit(room))

    def _limit(self, room: Room) -> int:
        return math.floor(max(min(self._most_bytes, room.used + room.free), 0))


async def store_unstored(store: Store, queue: ModelQueue, machine: StateMachine) -> None:
    """Tell the store what the log has decided, unless the workers that made the records did."""
    pending, name, waiting = store.pending, queue.name, [*machine.ids.unstored]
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
    if missing:
        follower = queue.follower  # which may have read them from a primary that is now deposed
        if follower.machine is not machine or not await store.log.exchange(name, follower.position):
            raise UnavailableError("the model's log has just changed under this worker; try again")
        await _put(pending, name, [*missing.values()], machine.keeps_overdue)
    for each in waiting:
        each.clear()
    while machine.ids.unstored and not machine.ids.unstored[0]:
        machine.ids.unstored.popleft()


async def _put(
    pending: PendingSamples, name: str, unstored: Sequence[Unstored], keep_overdue: bool
) -> None:
    for start in range(0, len(unstored), _RECALLED_AT_ONCE * 4):
        some, now = unstored[start : start + _RECALLED_AT_ONCE * 4], time.time()
        versions = [Version(it.id, it.record(), it.stage, it.expires - now) for it in some]
        await pending.put(name, versions, keep_overdue)


def _read(name: str, record: Pending) -> Asked | None:
    if not record.payload:
        return None
    try:
        data = unseal(record.payload, FORMAT)
        return _decode(data) if record.payload[0] == FORMAT else old.asked(record.payload[0], data)
    except ValueError:
        raise damaged(name, "a pending sample cannot be read") from None
