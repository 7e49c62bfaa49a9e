"""Taking turns. A request with ids first takes those that are due, so they keep pace with it."""

import asyncio
import logging
import time
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from pocketron.errors import ConflictError, DamagedError
from pocketron.runtime.events import log_event
from pocketron.runtime.feedback import storing
from pocketron.runtime.log.queue import ModelQueue
from pocketron.runtime.records.turn import Queued, Taken, Turn
from pocketron.runtime.state_machine import StateMachine
from pocketron.store.contract import Store
from pocketron.store.contract.pending import Pending

_AT_ONCE = 2000
# A request waits for a few records of turns, and one more for each so many of its own ids.
_LEAST_ROUNDS, _IDS_A_ROUND = 4, 100
_FEW_IDS = 10


class _Due(NamedTuple):
    machine: StateMachine
    start: int
    end: int  # the event before which turns may be taken
    taken: int
    position: int  # before which they may be
    is_to_the_end: bool  # of the queue
    late_share: float
    seconds: float


class TurnTaker:
    def __init__(self, store: Store, lifetime_seconds: float) -> None:
        self._store = store
        self._lifetime_seconds = lifetime_seconds
        self._running: dict[str, asyncio.Task[bool]] = {}

    async def take_due(self, queue: ModelQueue, new_ids: int) -> None:
        for done in range(_LEAST_ROUNDS + new_ids // _IDS_A_ROUND if new_ids else 0):
            # Memory may lag the log, but a few ids can go before turns that another worker brought.
            known = queue.follower.machine
            if (
                known
                and (done or new_ids < _FEW_IDS or not known.keeps_overdue)
                and not self._due(known)
            ):
                return
            due = await queue.read(lambda machine, _: self._due(machine), False)
            if due is None or not await self._share(queue, due):
                return

    async def take_overdue(self, queue: ModelQueue) -> None:
        """Those whose wait has ended, however little traffic has come after them."""
        has_more = True
        while has_more:
            due = await queue.read(lambda machine, _: self._overdue(machine), False)
            has_more = await self._share(queue, due)

    def _due(self, machine: StateMachine) -> _Due | None:
        turns = machine.ids.queue
        if not machine.keeps_overdue:  # there is no more silence to wait for
            return self._overdue(machine) if turns.length or turns.reports else None
        position = turns.due(machine.model.samples)
        if position == turns.taken:
            return None
        share = turns.late_share(min(position - turns.taken, _AT_ONCE))
        bounds = turns.start, turns.end, turns.taken, position
        return _Due(machine, *bounds, True, share, self._wait(machine))

    def _overdue(self, machine: StateMachine) -> _Due:
        turns, end, wait = machine.ids.queue, machine.ids.queue.end, self._wait(machine)
        if machine.keeps_overdue:
            end = min(end, int((time.time() - wait) * 1e6))
        bounds = turns.start, max(end, turns.start), turns.taken, turns.predictions
        return _Due(machine, *bounds, end == turns.end, 1.0, wait)

    def _wait(self, machine: StateMachine) -> float:
        return machine.model.settings.pending_seconds or self._lifetime_seconds

    async def _share(self, queue: ModelQueue, due: _Due) -> bool:
        """Requests that come together wait for one record. True if more may be due after it."""
        if (task := self._running.get(queue.name)) is None:
            task = self._running[queue.name] = asyncio.create_task(self._take(queue, due))
            task.add_done_callback(lambda _: self._finish(queue.name))
        return await asyncio.shield(task)

    def _finish(self, name: str) -> None:
        task = self._running.pop(name)
        if not task.cancelled():
            task.exception()  # which every request that still waits has raised

    async def _take(self, queue: ModelQueue, due: _Due) -> bool:
        name, most = queue.name, min(max(due.position - due.taken, 1), _AT_ONCE)
        await storing.store_unstored(self._store, queue, due.machine)
        found = await self._store.pending.queued(name, due.start, due.end, most, due.late_share)
        stored = _readable(name, found.in_turn)
        turns = due.machine.ids.queue
        # After damage was mended, a position may lie beyond those that the log has counted.
        in_turn = [
            *takewhile(
                lambda queued: min(queued.asked.position, turns.predictions - 1) < due.position,
                stored,
            )
        ]
        end, position = found.end, in_turn[-1].asked.position + 1 if in_turn else due.taken
        if len(in_turn) < len(stored):
            end, position = stored[len(in_turn)].asked.event, due.position
        elif due.is_to_the_end and end == due.end:  # the store has lost any others
            position = due.position
        late = _readable(name, found.late)
        if not (found.in_turn or late or position > due.taken):
            return False
        record = Turn(due.start, end, position, in_turn, late, time.time(), due.seconds)
        with suppress(ConflictError):
            taken: Taken = await queue.write(record)
            await storing.tell(self._store.pending, queue, taken.unstored)
            if taken.refused:
                log_event("turns refused", logging.WARNING, model=name, samples=taken.refused)
            return bool(taken.unstored) or (turns.start, turns.taken) != (due.start, due.taken)
        return True


def _readable(name: str, records: list[tuple[str, Pending]]) -> list[Queued]:
    """One that is damaged must not hold up the rest."""
    found = []
    for sample_id, record in records:
        try:
            if asked := storing.read(name, record):
                found.append(Queued(sample_id, record.ticket, record.digest, asked))
        except DamagedError as error:
            log_event("turn passed over", logging.ERROR, model=name, detail=error.detail)
    return found
