"""Following one model's log: its state machine changes only by entries from the store."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from secrets import token_bytes
from typing import Any, TypeVar

from pocketron.errors import UnavailableError
from pocketron.runtime.events import log_event
from pocketron.runtime.records import decode_entry
from pocketron.runtime.state_machine import Record, StateMachine
from pocketron.store.contract import TOKEN_BYTES, Entry, Position, Store, damaged

Result = TypeVar("Result")

HEAVY_BYTES = 256 * 1024  # work on more than this goes to a thread, so that the loop stays alive
_RELOADS = 8


async def run(work: Callable[[], Result], heavy: bool) -> Result:
    return await asyncio.to_thread(work) if heavy else work()


class Follower:
    """Others read its attributes, and only it writes them."""

    def __init__(self, store: Store, name: str) -> None:
        self.machine: StateMachine | None = None
        self.position = Position(0, b"")
        self.backlog_bytes = 0
        self.snapshot_bytes = 0
        self.in_thread = False  # while true, another thread is using the machine
        self._store = store
        self._name = name

    async def sync(self, records: Sequence[Record] = (), payload: bytes = b"") -> list[Any] | None:
        """Append the records, if any, and apply the log to its end. None if there is no model."""
        token = token_bytes(TOKEN_BYTES) if records else b""
        own_size = len(payload) // min((record.speed for record in records), default=1)
        loaded: list[Position] = []
        # After a reload the log is read to its end first, so that a damaged one is not added to.
        replaying = False
        while True:
            page = None
            if self.machine is not None:
                append = () if replaying else (token, payload)
                page = await self._store.exchange(self._name, self.position, *append)
            if page is None:
                if not await self._reload(loaded):
                    return None
                replaying = bool(records)
                continue
            self.backlog_bytes = page.backlog_bytes
            outcomes = []
            if page.entries:
                size = own_size + sum(len(entry.payload) for entry in page.entries)
                outcomes = await self._apply_page(page.entries, token, records, size)
            if page.complete:
                if not replaying:
                    return outcomes
                replaying = False

    async def use(self, work: Callable[[], Result], heavy: bool) -> Result:
        """Do work that needs the machine to itself. Even predicting writes to its scratch space."""
        self.in_thread = heavy
        try:
            return await run(work, heavy)
        finally:
            self.in_thread = False

    def forget(self) -> None:
        self.machine = None

    def note_snapshot(self, size: int) -> None:
        self.snapshot_bytes, self.backlog_bytes = size, 0

    def note_settled(self, ids: Iterable[str]) -> None:
        if self.machine is not None:
            for sample_id in ids:
                self.machine.unsettled.pop(sample_id, None)

    async def _reload(self, loaded: list[Position]) -> bool:
        """Start again from the snapshot: at first, and whenever the log has lost our position."""
        if len(loaded) == _RELOADS:
            raise UnavailableError("this worker cannot keep up with the model's log")
        snapshot = await self._store.load(self._name)
        if snapshot is None:
            self.machine = None
            return False
        if snapshot.position in loaded:
            raise damaged(self._name, "its log does not reach back to its snapshot")
        loaded.append(snapshot.position)
        try:
            heavy = len(snapshot.data) > HEAVY_BYTES
            machine = await run(lambda: StateMachine.from_snapshot(snapshot.data), heavy)
        except ValueError as error:
            raise damaged(self._name, f"its snapshot {_fault(error)}") from None
        if self.machine and self.machine.model.samples > machine.model.samples:
            had = self.machine.model.samples
            log_event("model went back", logging.WARNING, model=self._name, had_samples=had)
        self.machine, self.position = machine, snapshot.position
        self.snapshot_bytes = len(snapshot.data)
        return True

    async def _apply_page(
        self, entries: list[Entry], token: bytes, own: Sequence[Record], size: int
    ) -> list[Any]:
        """On the loop as long as that is quick, and the rest in a thread."""
        assert self.machine is not None
        left, outcomes = deque(entries), list[Any]()
        if (size + 1) * self.machine.cost <= HEAVY_BYTES:
            self._apply(left, token, own, outcomes, slow_too=False)
        if left:
            await self.use(partial(self._apply, left, token, own, outcomes, True), heavy=True)
        return outcomes

    def _apply(
        self,
        entries: deque[Entry],
        own_token: bytes,
        own_records: Sequence[Record],
        own_outcomes: list[Any],
        slow_too: bool,
    ) -> None:
        assert self.machine is not None
        while entries:
            position, payload = entries[0]
            if position.number != self.position.number + 1:
                raise damaged(self._name, f"entry {self.position.number + 1} of its log is missing")
            is_own = own_token and position.token == own_token
            try:
                records = own_records if is_own else decode_entry(payload)
            except ValueError as error:
                fault = f"entry {position.number} of its log {_fault(error)}"
                raise damaged(self._name, fault) from None
            if not slow_too and any(record.is_slow for record in records):
                return
            outcomes = [self.machine.apply(record) for record in records]
            own_outcomes += outcomes if is_own else ()
            self.position = entries.popleft().position


def _fault(error: ValueError) -> str:
    return str(error) if type(error) is ValueError else f"cannot be read ({error})"
