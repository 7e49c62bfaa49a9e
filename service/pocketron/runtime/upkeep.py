"""Work that no request waits for: a model's summary, its snapshots, and settling late labels."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import NamedTuple

from pocketron import limits
from pocketron.errors import PocketronError, UnavailableError
from pocketron.runtime.events import log_crash, log_event
from pocketron.runtime.garbage import drop_tracebacks
from pocketron.runtime.ledger import Ledger
from pocketron.runtime.replica import Replica
from pocketron.runtime.summaries import summarize
from pocketron.store.contract import Position, Snapshot, Store, Summary

SNAPSHOT_AFTER_BYTES = limits.MIB
_SUMMARY_DELAY_SECONDS = 0.25
_SUMMARY_SHARE = 0.03  # of the time, at most, so a large model's summary lags more


class _Notes(NamedTuple):
    position: Position
    summary: Summary
    snapshot: bytes | None
    unsettled: dict[str, bytes]


class Upkeep:
    def __init__(self, store: Store, replica: Replica) -> None:
        self._store = store
        self._replica = replica
        self._saved = Position(0, b"")
        self._delay_seconds = _SUMMARY_DELAY_SECONDS
        self._hurry = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def notice(self) -> None:
        """Called after each of the replica's turns."""
        follower = self._replica.follower
        if follower.ledger is None or self._replica.trouble or follower.position == self._saved:
            return
        if follower.backlog_bytes >= self._snapshot_threshold():
            self._hurry.set()
        if self._task is None:
            self._task = asyncio.create_task(self._save_soon())

    async def finish(self) -> None:
        """Leave a snapshot, so that the next start has nothing to replay."""
        if self._task is not None:
            self._task.cancel()
        self._task = asyncio.current_task()  # keeps `notice` from starting another
        if self._replica.follower.ledger and self._replica.follower.backlog_bytes:
            await self._save(snapshot_after_bytes=1)

    def _snapshot_threshold(self) -> int:
        """A byte of log takes far longer to replay than a byte of snapshot takes to load."""
        return max(SNAPSHOT_AFTER_BYTES, self._replica.follower.snapshot_bytes // 4)

    async def _save_soon(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._hurry.wait(), self._delay_seconds)
        if not await self._save(self._snapshot_threshold()):
            await asyncio.sleep(1)
        self._hurry.clear()
        self._task = None
        self.notice()

    async def _save(self, snapshot_after_bytes: int) -> bool:
        name, follower = self._replica.name, self._replica.follower
        try:
            notes = await self._replica.read(
                lambda ledger, stale: self._take_notes(ledger, stale, snapshot_after_bytes)
            )
            if notes.unsettled:  # before the snapshot, after which no replay would do it
                await self._store.settle(name, notes.unsettled)
                for sample_id in notes.unsettled if follower.ledger else ():
                    follower.ledger.unsettled.pop(sample_id, None)  # type: ignore[union-attr]
            await self._store.save_summary(name, notes.position, notes.summary)
            if notes.snapshot is not None:
                snapshot = Snapshot(notes.position, notes.snapshot)
                if await self._store.save_snapshot(name, snapshot, snapshot_after_bytes):
                    log_event("snapshot saved", logging.DEBUG, model=name, bytes=len(snapshot.data))
                follower.snapshot_bytes, follower.backlog_bytes = len(snapshot.data), 0
        except PocketronError as error:
            drop_tracebacks(error)
            return False
        except Exception as error:
            log_crash(error, model=name)
            return False
        self._saved = notes.position
        return True

    def _take_notes(self, ledger: Ledger, stale: bool, snapshot_after_bytes: int) -> _Notes:
        if stale:
            raise UnavailableError("the store is away")
        follower, started = self._replica.follower, time.thread_time()
        summary = summarize(self._replica.name, ledger.model)
        seconds = time.thread_time() - started
        self._delay_seconds = max(_SUMMARY_DELAY_SECONDS, seconds / _SUMMARY_SHARE)
        snapshot = ledger.snapshot() if follower.backlog_bytes >= snapshot_after_bytes else None
        return _Notes(follower.position, summary, snapshot, dict(ledger.unsettled))
