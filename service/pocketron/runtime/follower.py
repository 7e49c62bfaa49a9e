"""A ledger that follows one model's log. It changes only by applying entries from the store."""

import asyncio
import logging
from collections.abc import Callable
from secrets import token_bytes
from typing import TypeVar

from pocketron.errors import InputError, UnavailableError
from pocketron.learning.batch import Matrix
from pocketron.runtime.events import log_event
from pocketron.runtime.ledger import Ledger, Outcome
from pocketron.runtime.lessons import Lesson, decode_entry
from pocketron.store.contract import TOKEN_BYTES, Entry, Position, Store, damaged

Result = TypeVar("Result")

HEAVY_BYTES = 256 * 1024  # work on more than this goes to a thread, so that the loop stays alive
_MATRIX_SPEED_UP = 16  # a matrix is learned many times sooner than as many bytes of JSON
_RELOADS = 8


async def run(work: Callable[[], Result], heavy: bool) -> Result:
    return await asyncio.to_thread(work) if heavy else work()


class Follower:
    def __init__(self, store: Store, name: str) -> None:
        self.ledger: Ledger | None = None
        self.position = Position(0, b"")
        self.backlog_bytes = 0
        self.snapshot_bytes = 0
        self.applying = False  # while true, another thread may be changing the ledger
        self._store = store
        self._name = name

    async def sync(
        self, lessons: list[Lesson], payload: bytes
    ) -> list[Outcome | InputError] | None:
        """Append the lessons, if any, and apply the log to its end. None if there is no model."""
        token = token_bytes(TOKEN_BYTES) if lessons else b""
        only_matrices = all(isinstance(lesson.batch.xs, Matrix) for lesson in lessons)
        own_size = len(payload) // _MATRIX_SPEED_UP if only_matrices else len(payload)
        loaded: list[Position] = []
        # After a reload the log is read to its end first, so that a damaged one is not added to.
        replaying = False
        while True:
            page = None
            if self.ledger is not None:
                append = () if replaying else (token, payload)
                page = await self._store.exchange(self._name, self.position, *append)
            if page is None:
                if not await self._reload(loaded):
                    return None
                replaying = bool(lessons)
                continue
            self.backlog_bytes = page.backlog_bytes
            outcomes = []
            if page.entries:
                size = own_size + sum(len(entry.payload) for entry in page.entries)
                self.applying = True
                try:
                    outcomes = await run(
                        lambda: self._apply(page.entries, token, lessons),  # noqa: B023
                        heavy=size > HEAVY_BYTES,
                    )
                finally:
                    self.applying = False
            if page.complete:
                if not replaying:
                    return outcomes
                replaying = False

    async def _reload(self, loaded: list[Position]) -> bool:
        """Start again from the snapshot: at first, and whenever the log has lost our position."""
        if len(loaded) == _RELOADS:
            raise UnavailableError("this worker cannot keep up with the model's log")
        snapshot = await self._store.load(self._name)
        if snapshot is None:
            self.ledger = None
            return False
        if snapshot.position in loaded:
            raise damaged(self._name, "its log does not reach back to its snapshot")
        loaded.append(snapshot.position)
        try:
            heavy = len(snapshot.data) > HEAVY_BYTES
            ledger = await run(lambda: Ledger.from_snapshot(snapshot.data), heavy)
        except ValueError as error:
            raise damaged(self._name, f"its snapshot {_fault(error)}") from None
        if self.ledger and self.ledger.model.samples > ledger.model.samples:
            had = self.ledger.model.samples
            log_event("model went back", logging.WARNING, model=self._name, had_samples=had)
        self.ledger, self.position = ledger, snapshot.position
        self.snapshot_bytes = len(snapshot.data)
        return True

    def _apply(
        self, entries: list[Entry], own_token: bytes, own_lessons: list[Lesson]
    ) -> list[Outcome | InputError]:
        assert self.ledger is not None
        outcomes = []
        for position, payload in entries:
            if position.number != self.position.number + 1:
                raise damaged(self._name, f"entry {self.position.number + 1} of its log is missing")
            if own_token and position.token == own_token:
                outcomes = [self.ledger.apply(lesson) for lesson in own_lessons]
            else:
                try:
                    lessons = decode_entry(payload)
                except ValueError as error:
                    fault = f"entry {position.number} of its log {_fault(error)}"
                    raise damaged(self._name, fault) from None
                for lesson in lessons:
                    self.ledger.apply(lesson)
            self.position = position
        return outcomes


def _fault(error: ValueError) -> str:
    return str(error) if type(error) is ValueError else f"cannot be read ({error})"
