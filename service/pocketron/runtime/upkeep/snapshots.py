"""Work that no request waits for: a model's summary, snapshots, checkpoints, settling ids."""

import asyncio
import logging
import sys
import time
from contextlib import suppress
from typing import NamedTuple

from pocketron import limits
from pocketron.errors import PocketronError
from pocketron.runtime.events import log_crash, log_event
from pocketron.runtime.feedback.storing import store_unstored
from pocketron.runtime.garbage import drop_tracebacks
from pocketron.runtime.log.loading import require_loadable
from pocketron.runtime.log.queue import ModelQueue
from pocketron.runtime.records.changes import Upgrade
from pocketron.runtime.state_machine import StateMachine
from pocketron.runtime.summaries import summarize
from pocketron.runtime.upkeep.checkpoints import Checkpoints
from pocketron.runtime.upkeep.retention import Room
from pocketron.store import pieces
from pocketron.store.contract import Store, Summary
from pocketron.store.contract.log import Position, Snapshot

SNAPSHOT_AFTER_BYTES = limits.MIB
_SUMMARY_DELAY_SECONDS = 0.25
_LONGEST_RETRY_SECONDS = 300
_ERASE_SHARE = 0.25  # of the time, at most, for snapshots that erase
_ERASE_PATIENCE_SECONDS, _ERASE_POLL_SECONDS = 10.0, 0.005
_NEVER = sys.maxsize
_BUSY_PATIENCE = 8  # times as much log, while snapshots would take more than the share below
_SUMMARY_SHARE = 0.03  # of the time, at most, so a large model's summary lags more


class _Notes(NamedTuple):
    position: Position
    summary: Summary
    snapshot: bytes | None
    machine: StateMachine
    erases: bool  # whether a forget is waiting for this snapshot


class Snapshots:
    def __init__(self, store: Store, queue: ModelQueue, room: Room) -> None:
        self.checkpoints = Checkpoints(store, queue, room, lambda: self._save(0))
        self._checkpointing: asyncio.Task[None] | None = None
        self._store = store
        self._queue = queue
        self._saved = Position(0, b"")
        self._delay_seconds = _SUMMARY_DELAY_SECONDS
        self._retry_seconds, self._retry_at, self._rest_until = 1, 0.0, 0.0
        self._erase_at = 0.0
        self._hurry = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def notice(self) -> None:
        """Called after each of the queue's turns."""
        follower = self._queue.follower
        if follower.machine is None or self._queue.trouble:
            return
        # A snapshot can fall due while a summary of the same position is being saved.
        due = follower.backlog_bytes >= self._snapshot_threshold()
        if follower.position == self._saved and not due:
            return
        idle = self._checkpointing is None or self._checkpointing.done()
        if idle and self.checkpoints.is_due(follower.machine.model.samples):
            self._checkpointing = asyncio.create_task(self.checkpoints.take_automatic())
        if due:
            self._hurry.set()
        if self._task is None:
            self._task = asyncio.create_task(self._save_soon())

    async def erased(self) -> None:
        """Wait a while for the log to be erased. What takes longer ends in the background."""
        follower = self._queue.follower
        entry = follower.erase_before
        with suppress(TimeoutError):
            async with asyncio.timeout(_ERASE_PATIENCE_SECONDS):
                while follower.erase_before and follower.erased_to < entry:
                    self.notice()
                    await asyncio.sleep(_ERASE_POLL_SECONDS)

    async def finish(self) -> None:
        """Leave a snapshot, so that the next start has nothing to replay."""
        if self._task is not None:
            self._task.cancel()
        if self._checkpointing is not None:
            await self._checkpointing
        self._checkpointing = asyncio.current_task()
        self._task = asyncio.current_task()  # keeps `notice` from starting another
        follower = self._queue.follower
        if follower.machine and (follower.backlog_bytes or follower.erase_before):
            await self._save(snapshot_after_bytes=0 if follower.erase_before else 1)
        elif follower.machine:
            with suppress(PocketronError):  # if the store has lost it, this stores our copy
                await self._queue.settings(fresh=True)

    def _snapshot_threshold(self) -> int:
        """A byte of log takes far longer to replay than a byte of snapshot takes to load."""
        least, now = (
            max(SNAPSHOT_AFTER_BYTES, self._queue.follower.snapshot_bytes // 4),
            time.monotonic(),
        )
        if now < self._retry_at:
            return _NEVER
        if (machine := self._queue.follower.machine) and machine.is_old:
            return 0
        if self._queue.follower.erase_before and now >= self._erase_at:
            return 0
        return least * (_BUSY_PATIENCE if now < self._rest_until else 1)

    async def _save_soon(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._hurry.wait(), self._delay_seconds)
        if not await self._save(self._snapshot_threshold()):
            await asyncio.sleep(1)
        self._hurry.clear()
        self._task = None
        self.notice()

    async def _save(self, snapshot_after_bytes: int) -> bool:
        name, follower, started = self._queue.name, self._queue.follower, time.monotonic()
        try:
            if follower.erase_before:  # another worker may have seen to it
                follower.note_erased((await self._store.log.extent(name)).first)
                if not (follower.erase_before or snapshot_after_bytes):
                    snapshot_after_bytes = self._snapshot_threshold()
            if follower.backlog_bytes < snapshot_after_bytes:
                snapshot_after_bytes = _NEVER
            elif not await self._queue.claim():
                snapshot_after_bytes, self._retry_at = _NEVER, started + 1
            elif follower.machine and follower.machine.is_old:
                # So that no two releases follow one log, each by its own rules.
                await self._queue.write(Upgrade())
                snapshot_after_bytes = max(follower.backlog_bytes, 1)
            notes = await self._queue.read(
                lambda machine, _: self._take_notes(machine, snapshot_after_bytes),
                refuse=PocketronError,
            )
            # Before the snapshot, after which no replay would do it.
            await store_unstored(self._store, self._queue, notes.machine)
            if notes.snapshot is not None:
                await self._save_snapshot(notes, notes.snapshot, snapshot_after_bytes)
                if notes.machine.is_old:  # all go on from one snapshot, whichever worker's it is
                    follower.start_over()
                    await self._queue.settings(fresh=True)
                self._rest_until = started + (time.monotonic() - started) / _SUMMARY_SHARE
            # Until it has erased, the summary lags, so that a worker that starts loads the model.
            if follower.erase_before:
                return True
            await self._store.log.save_summary(name, notes.position, notes.summary)
        except PocketronError as error:
            drop_tracebacks(error)
            return False
        except Exception as error:
            log_crash(error, model=name)
            self._back_off()
            return False
        self._saved = notes.position
        return True

    async def _save_snapshot(self, notes: _Notes, data: bytes, after_bytes: int) -> None:
        name, started = self._queue.name, time.monotonic()
        try:
            await require_loadable(data)
            async with pieces.stored(self._store, name, data) as stored:
                snapshot = Snapshot(notes.position, stored)
                least = 0 if notes.erases else after_bytes
                summary = notes.summary if notes.erases else None
                if await self._store.log.save_snapshot(name, snapshot, least, summary):
                    log_event("snapshot saved", logging.DEBUG, model=name, bytes=len(data))
        except PocketronError as error:
            facts = {"model": name, "bytes": len(data), "detail": error.detail}
            log_event("snapshot failed", logging.WARNING, **facts)
            self._back_off()
            raise
        self._retry_seconds = 1
        self._queue.follower.note_snapshot(len(data))
        if notes.erases:
            self._queue.follower.note_erased(notes.position.number)
            self._erase_at = started + (time.monotonic() - started) / _ERASE_SHARE

    def _back_off(self) -> None:
        self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)
        self._retry_at = time.monotonic() + self._retry_seconds

    def _take_notes(self, machine: StateMachine, snapshot_after_bytes: int) -> _Notes:
        follower, started = self._queue.follower, time.thread_time()
        summary = summarize(self._queue.name, machine)
        seconds = time.thread_time() - started
        self._delay_seconds = max(_SUMMARY_DELAY_SECONDS, seconds / _SUMMARY_SHARE)
        snapshot = machine.snapshot() if follower.backlog_bytes >= snapshot_after_bytes else None
        return _Notes(follower.position, summary, snapshot, machine, follower.erase_before > 0)
