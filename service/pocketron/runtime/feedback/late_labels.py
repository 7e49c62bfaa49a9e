"""Between the log's decisions about ids and the store that keeps their samples."""

import math
import time

from msgspec import Struct

from pocketron import limits
from pocketron.errors import BusyError, TooLargeError
from pocketron.runtime.feedback import storing
from pocketron.runtime.feedback.turns import TurnTaker
from pocketron.runtime.ids import TurnQueue, Unstored, ticket_of
from pocketron.runtime.log.queue import ModelQueue
from pocketron.runtime.records.settling import LateLabel
from pocketron.store.contract import Store
from pocketron.store.contract.pending import Pending, Room, Stage, Version

_RECALLED_AT_ONCE = 500
_ROOM_SECONDS = 1.0  # for which a look at the room will do, while that is far from used up
_WAITING_SHARE = 0.9  # of the store's room; the rest is left for the labels that free it
_AMPLE_BYTES = 64 * limits.MIB


class TurnAfter(Struct):
    """The age at which an id is learned. The seconds are at the recent pace of traffic."""

    predictions: int
    seconds: float


class PendingIds(Struct):
    """`expired` counts the ids whose time ran out before a label came.

    `before_turn` counts those that have not had their turn, with a report or without.
    """

    waiting: int
    oldest_seconds: float | None
    expired: int
    bytes: int
    room_bytes: int
    before_turn: int = 0
    turn_after: TurnAfter | None = None

    def add_turns(self, queue: TurnQueue, samples: int) -> None:
        self.before_turn = queue.length
        if (age := queue.age(samples)) is not None:
            seconds = (queue.end - queue.start) / 1e6 / queue.length if queue.length else 0.0
            self.turn_after = TurnAfter(age, round(max(age * seconds, 0.0), 3))


class LateLabels:
    def __init__(self, store: Store, lifetime_seconds: float, most_bytes: int) -> None:
        self._store, self._pending = store, store.pending
        self.lifetime_seconds = lifetime_seconds
        self.turns = TurnTaker(store, lifetime_seconds)
        self._most_bytes = most_bytes
        self._roomy = "", 0.0, 0.0  # a model, until when, and for how many more bytes
        self._ample = "", 0.0  # a model whose store has room for labels, and until when

    async def require_room(self, name: str, size: int, keep_overdue: bool) -> None:
        """Before the log has the ids. Requests that race may pass the limit by a little."""
        known, until, left = self._roomy
        if known != name or time.monotonic() > until or left < size:
            room = await self._pending.room(name)
            while room.used + size > self._limit(room):
                await self._pending.put(name, [], keep_overdue)  # which sweeps out expired ones
                swept = await self._pending.room(name)
                if swept.used >= room.used:
                    await self._make_room(name, room.used + size, keep_overdue)
                    swept = await self._pending.room(name)
                room = swept
            until, left = time.monotonic() + _ROOM_SECONDS, (self._limit(room) - room.used) / 16
        self._roomy = name, until, left - size

    async def make_room_for_labels(self, name: str, size: int) -> None:
        """Labels take room in the log, so in a full store those learned before must give it up."""
        if self._ample[0] == name and time.monotonic() < self._ample[1]:
            return
        while (free := (await self._pending.room(name)).free) < size:
            if not await self._pending.forget_labelled(name):
                return
        if free > _AMPLE_BYTES:
            self._ample = name, time.monotonic() + _ROOM_SECONDS

    async def _make_room(self, name: str, needed: int, has_default: bool) -> None:
        # With a default label, a report is kept until its turn, and so frees nothing yet.
        cure = "shorten 'pending_seconds'" if has_default else "send their labels"
        if needed > self._most_bytes:
            raise BusyError(
                f"the model's pending samples are at their limit of {self._most_bytes:,} bytes; "
                f"raise POCKETRON_PENDING_BYTES, or {cure}"
            )
        if not await self._pending.forget_labelled(name):
            raise BusyError(
                f"the store has no room for more pending samples; give it more room, or {cure}"
            )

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
                found[row] = LateLabel(row, ids[row], *record[:2], storing.read(name, record))
        return found

    async def tell(self, queue: ModelQueue, unstored: list[Unstored] | None) -> None:
        await storing.tell(self._pending, queue, unstored)

    async def catch_up(self, queue: ModelQueue) -> None:
        await storing.store_unstored(self._store, queue, await queue.machine())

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
        return math.floor(max(min(self._most_bytes, _WAITING_SHARE * (room.used + room.free)), 0))
