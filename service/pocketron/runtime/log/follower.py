"""Following one model's log: its state machine changes only by entries from the store."""

import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from secrets import token_bytes
from typing import Any, TypeVar

from pocketron.errors import PocketronError, UnavailableError
from pocketron.runtime.events import log_event
from pocketron.runtime.log.loading import cause_of
from pocketron.runtime.pace import HEAVY_BYTES, Pace, run
from pocketron.runtime.records.entries import decode_entry
from pocketron.runtime.sealing import NewerFormatError
from pocketron.runtime.state_machine import Record, StateMachine
from pocketron.store import pieces
from pocketron.store.contract import TOKEN_BYTES, Store, damaged
from pocketron.store.contract.log import Entry, Position, lost

Result = TypeVar("Result")
Rescue = Callable[[StateMachine, int], Awaitable[str]]  # stores a copy, and gives its name

_RELOADS = 8
_LEFT_BEHIND = "this worker cannot keep up with the model's log"


class Follower:
    """Others read its attributes, and only it writes them."""

    def __init__(self, store: Store, name: str, rescue: Rescue) -> None:
        self.machine: StateMachine | None = None
        self.position = Position(0, b"")
        self.generation = 0
        self.backlog_bytes = 0
        self.snapshot_bytes = 0
        self.erase_before = 0  # the entry of a forget, until the log up to it is erased
        self.erased_to = 0
        self.in_thread = False  # while true, another thread is using the machine
        self._pace = Pace()
        self._followed = False  # whether the log has borne out the machine since its load
        self._must_reload = False
        self._rescued: Position | None = None
        self._rescue = rescue
        self._store = store
        self._name = name

    async def sync(self, records: Sequence[Record] = (), payload: bytes = b"") -> list[Any] | None:
        """Append the records, if any, and apply the log to its end. None if there is no model."""
        own_size = len(payload) // min((record.speed for record in records), default=1)
        async with pieces.stored(self._store, self._name, payload) as stored:
            return await self._follow(records, stored, own_size)

    async def _follow(
        self, records: Sequence[Record], payload: bytes, own_size: int
    ) -> list[Any] | None:
        token = token_bytes(TOKEN_BYTES) if records else b""
        loaded: list[Position] = []
        # After a reload the log is read to its end first, so that a damaged one is not added to.
        replaying = False
        while True:
            page = None
            if self.machine is not None and not self._must_reload:
                append = () if replaying else (token, payload)
                page = await self._store.log.exchange(self._name, self.position, *append)
            if page is None:
                if not await self._reload(loaded):
                    return None
                replaying = bool(records)
                continue
            self.backlog_bytes, self._followed = page.backlog_bytes, True
            outcomes = []
            if page.entries:
                entries = [await self._whole(entry) for entry in page.entries]
                size = own_size + sum(len(entry.payload) for entry in entries)
                outcomes = await self._apply_page(entries, token, records, size)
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

    def is_long(self, size: int) -> bool:
        """Whether to learn so many bytes of samples in a thread."""
        machine = self.machine
        return self._pace.is_long(size) or bool(machine and machine.is_huge)

    def forget(self) -> None:
        self.machine = None

    def start_over(self) -> None:
        """From the snapshot, at the next turn."""
        self._must_reload = True

    def note_snapshot(self, size: int) -> None:
        self.snapshot_bytes, self.backlog_bytes = size, 0

    def note_erased(self, first: int) -> None:
        """The log now starts at this entry."""
        self.erased_to = first
        if first >= self.erase_before:
            self.erase_before = 0

    async def _whole(self, entry: Entry) -> Entry:
        payload = await pieces.read(self._store, self._name, entry.payload)
        if payload is not None:
            return entry if payload is entry.payload else Entry(entry.position, payload)
        if await self._store.log.exchange(self._name, self.position) is None:  # trimmed meanwhile
            raise UnavailableError(_LEFT_BEHIND)
        raise damaged(self._name, f"entry {entry.position.number} of its log lacks a piece")

    async def _reload(self, loaded: list[Position]) -> bool:
        """Start again from the snapshot: at first, and whenever the log has lost our position."""
        if len(loaded) == _RELOADS:
            raise UnavailableError(_LEFT_BEHIND)
        went_back = not self._must_reload and await self._rescue_if_store_went_back()
        if (snapshot := await self._store.log.load(self._name)) is None:
            if went_back:  # and it was too full to be marked
                raise lost(self._name)
            self.machine = None
            return False
        if snapshot.position in loaded:
            raise damaged(self._name, "its log does not reach back to its snapshot")
        loaded.append(snapshot.position)
        if (data := await pieces.read(self._store, self._name, snapshot.data)) is None:
            if await self._store.log.load(self._name) == snapshot:
                raise damaged(self._name, "its snapshot lacks a piece")
            return True  # a newer one has taken its place
        try:
            machine = await run(lambda: StateMachine.from_snapshot(data), len(data) > HEAVY_BYTES)
        except Exception as error:
            raise self._damage("its snapshot", error) from None
        self.generation, self._followed = (
            (await self._store.log.extent(self._name)).generation,
            False,
        )
        self.machine, self.position = machine, snapshot.position
        self.snapshot_bytes, self._must_reload = len(data), False
        self.erase_before = self.erased_to = 0
        return True

    async def _rescue_if_store_went_back(self) -> bool:
        """Unless the log was trimmed, deleted or replaced, our copy may be the only good one."""
        machine, position = self.machine, self.position
        if not (machine and self._followed) or (position.number, machine.model.samples) == (1, 0):
            return False
        generation, first = await self._store.log.extent(self._name)
        if generation > self.generation or first > position.number:
            return False
        # A model that is gone keeps its copy in memory, so a full store can be tried again.
        with nullcontext() if first else suppress(UnavailableError):
            newly_lost = not first and await self._store.log.mark_lost(self._name, self.generation)
            if newly_lost or self._rescued != position:
                self.in_thread = True
                try:
                    checkpoint = await self._rescue(machine, self.generation)
                finally:
                    self.in_thread = False
                self._rescued = position
                facts = {"had_samples": machine.model.samples, "checkpoint": checkpoint}
                log_event("model went back", logging.WARNING, model=self._name, **facts)
        return True

    async def _apply_page(
        self, entries: list[Entry], token: bytes, own: Sequence[Record], size: int
    ) -> list[Any]:
        """On the loop as long as that is quick, and the rest in a thread."""
        left, outcomes = deque(entries), list[Any]()
        apply = partial(self._apply, left, token, own, outcomes)
        if not self.is_long(size):
            self._pace.timed(partial(apply, slow_too=False), size)
        if left:
            await self.use(lambda: self._pace.timed(partial(apply, slow_too=True), size), True)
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
            except Exception as error:
                raise self._damage(f"entry {position.number} of its log", error) from None
            if any(record.is_slow for record in records):
                if not slow_too:
                    return
                self._pace.forget()  # it may be quite another model now
            erasures = self.machine.erasures
            try:
                outcomes = [self.machine.apply(record) for record in records]
            except Exception as error:
                if is_own:  # the fault may lie in making the reply, which a replay will tell
                    raise
                fault = f"entry {position.number} of its log cannot be replayed"
                raise damaged(self._name, fault) from error
            if self.machine.erasures > erasures:
                self.erase_before = position.number
            own_outcomes += outcomes if is_own else ()
            self.position = entries.popleft().position

    def _damage(self, part: str, error: Exception) -> PocketronError:
        is_worded = type(error) in (ValueError, NewerFormatError)
        fault = str(error) if is_worded else f"cannot be read ({cause_of(error)})"
        return damaged(self._name, f"{part} {fault}")
