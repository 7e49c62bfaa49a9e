"""One model on one worker. Requests queue here, and all that wait share one call to the store.

A single task takes turns over the queue and alone touches the model, so nothing needs a lock.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from secrets import token_bytes
from typing import Any, NamedTuple, TypeVar

from pocketron import limits
from pocketron.errors import (
    DamagedError,
    LostError,
    NotFoundError,
    PocketronError,
    UnavailableError,
)
from pocketron.learning.model import Model
from pocketron.learning.settings import Settings
from pocketron.runtime.events import log_crash, log_event
from pocketron.runtime.garbage import drop_tracebacks
from pocketron.runtime.log.follower import Follower, Rescue
from pocketron.runtime.log.loading import require_loadable
from pocketron.runtime.pace import Pace, run
from pocketron.runtime.records.changes import Change
from pocketron.runtime.records.entries import encode_entry, encode_record
from pocketron.runtime.state_machine import Record, StateMachine
from pocketron.runtime.summaries import summarize
from pocketron.store import pieces
from pocketron.store.contract import TOKEN_BYTES, Store, Summary

Result = TypeVar("Result")

_ENTRY_BYTES = 4 * limits.MIB  # a turn takes no more records once it has this much
_STALE_PATIENCE_SECONDS = 0.25
_SAVED_BYTES_A_SECOND = 20 * limits.MIB


class _Write(NamedTuple):
    record: Record
    encoded: bytes
    reply: asyncio.Future[Any]


class _Read(NamedTuple):
    look: Callable[[StateMachine, bool], Any]
    heavy: bool | None  # None: only if the model is large
    size: int  # of the samples that it predicts, in bytes
    refuse: type[PocketronError] | None
    reply: asyncio.Future[Any]


def no_such_model(name: str) -> NotFoundError:
    return NotFoundError(f"there is no model '{name}'; send it a sample, or create it")


async def create(store: Store, name: str, machine: StateMachine, replace: bool = False) -> bool:
    saved = await run(lambda: (machine.snapshot(), summarize(name, machine)), machine.is_large)
    return await create_from(store, name, *saved, replace)


async def create_from(
    store: Store, name: str, snapshot: bytes, summary: Summary, replace: bool = False
) -> bool:
    await require_loadable(snapshot)
    async with pieces.stored(store, name, snapshot) as stored:
        return await store.log.create(name, token_bytes(TOKEN_BYTES), stored, summary, replace)


class ModelQueue:
    def __init__(
        self,
        store: Store,
        name: str,
        defaults: Settings,
        after_turn: Callable[["ModelQueue"], None],
        rescue: Rescue,
    ) -> None:
        self.name = name
        self.follower = Follower(store, name, rescue)
        self.used_at = time.monotonic()
        self.trouble: PocketronError | None = None  # why the last turn failed
        self.tellings: set[asyncio.Future[None]] = set()  # of ids to the store, still under way
        self._write_failed = False
        self._pace = Pace()  # of predicting
        self._store = store
        self._defaults = defaults  # for a model that a first sample creates
        self._after_turn = after_turn
        self._writes: deque[_Write] = deque()
        self._reads: list[_Read] = []
        self._turns: asyncio.Task[None] | None = None

    @property
    def waiting(self) -> int:
        return len(self._writes) + len(self._reads)

    @property
    def busy(self) -> bool:
        return self._turns is not None

    def write(self, record: Record, encoded: bytes = b"") -> asyncio.Future[Any]:
        """Done once the record is in the store and applied. Gives its outcome."""
        encoded = encoded or encode_record(record)
        write = _Write(record, encoded, asyncio.get_running_loop().create_future())
        self._writes.append(write)
        self._wake()
        return write.reply

    async def change(self, record: Change) -> Any:
        outcome = await self.write(record, await run(lambda: encode_record(record), heavy=True))
        log_event("model changed", model=self.name, change=record.name)
        return outcome

    async def claim(self) -> bool:
        """Whether it falls to this worker to save the model. All would, and only one need."""
        machine = self.follower.machine
        if machine is None or not machine.is_huge:
            return True
        return await self._store.log.claim(self.name, machine.size_bytes / _SAVED_BYTES_A_SECOND)

    async def machine(self) -> StateMachine:
        """Once every acknowledged record has been applied."""
        return await self.read(lambda machine, _: machine, heavy=False)

    async def settings(self, fresh: bool = False) -> Settings:
        """Unless they must be `fresh`, those in memory will do."""
        if self.follower.machine and not fresh:
            return self.follower.machine.model.settings
        return await self.read(lambda machine, _: machine.model.settings, heavy=False)

    def read(
        self,
        look: Callable[[StateMachine, bool], Result],
        heavy: bool | None = None,
        size: int = 0,
        refuse: type[PocketronError] | None = None,
    ) -> asyncio.Future[Result]:
        """Call `look(machine, stale)` once every acknowledged sample has been applied.

        If that cannot be, for a cause of the kind to `refuse`, the read fails with the cause.
        """
        loop = asyncio.get_running_loop()
        read = _Read(look, heavy, size, refuse, loop.create_future())
        self._reads.append(read)
        self._wake()
        # A store that hangs must not hold up predictions.
        if self.trouble and heavy is False and not isinstance(self.trouble, refuse or ()):
            loop.call_later(_STALE_PATIENCE_SECONDS, self._answer_from_memory, read)
        return read.reply

    def _wake(self) -> None:
        self.used_at = time.monotonic()
        if self._turns is None:
            self._turns = asyncio.create_task(self._take_turns())

    async def _take_turns(self) -> None:
        while self.waiting:
            writes: list[_Write] = []
            size = 0
            while self._writes and size < _ENTRY_BYTES:
                writes.append(self._writes.popleft())
                size += len(writes[-1].encoded)
            reads, self._reads = self._reads, []
            await self._sync(writes)
            if isinstance(self.trouble, UnavailableError):  # those in line would only wait again
                _fail(self._writes, self.trouble)
                self._writes.clear()
                reads, self._reads = reads + self._reads, []
            for read in reads:
                try:
                    await self._answer(read)
                except Exception as error:
                    _fail([read], error)
            if not self.waiting:
                self._turns = None
            self._after_turn(self)

    async def _sync(self, writes: list[_Write]) -> None:
        trouble: PocketronError | None = None
        try:
            if not await self._append(writes) and self._write_failed:
                await self._store.probe(self.name)  # a full or read-only store still reads
            self._write_failed = False
        except (UnavailableError, LostError) as error:  # the copy in memory is sound
            trouble = error
            self._write_failed |= bool(writes)
        except Exception as error:
            self.follower.forget()  # it may be half changed; the store has the truth
            if not isinstance(error, PocketronError):
                log_crash(error, model=self.name)
                error = PocketronError("the model could not be brought up to date; see the logs")
            trouble = error
        if isinstance(trouble, DamagedError) and not isinstance(self.trouble, DamagedError):
            log_event(
                f"model {trouble.code}", logging.ERROR, model=self.name, detail=trouble.detail
            )
            if trouble.__cause__:
                log_crash(trouble.__cause__, model=self.name)
        drop_tracebacks(trouble)
        self.trouble = trouble
        _fail(writes, trouble or no_such_model(self.name))

    async def _append(self, writes: list[_Write]) -> bool:
        """Log and apply what is not refused, and follow the log to its end. True if any was."""
        follower, outcomes = self.follower, None
        if not writes:
            await follower.sync()
        while writes and outcomes is None:  # None if the model was deleted meanwhile
            if follower.machine is None or any(await self._check(writes, follower.machine)):
                await follower.sync()
                writes = await self._admit(writes)
            if writes:
                encoded = [write.encoded for write in writes]
                payload = await run(partial(encode_entry, encoded), len(encoded[-1]) > _ENTRY_BYTES)
                outcomes = await follower.sync([write.record for write in writes], payload)
        for write, outcome in zip(writes, outcomes or (), strict=True):
            if isinstance(outcome, PocketronError):
                _fail([write], outcome)
            elif not write.reply.done():
                write.reply.set_result(outcome)
        return bool(writes)

    async def _check(
        self, writes: list[_Write], machine: StateMachine
    ) -> list[bool | PocketronError]:
        size = sum(len(write.encoded) // write.record.speed for write in writes)
        heavy = self.follower.is_long(size) or any(write.record.is_slow for write in writes)
        return await self.follower.use(lambda: [machine.check(it.record) for it in writes], heavy)

    async def _admit(self, writes: list[_Write]) -> list[_Write]:
        """Refuse what the model would, so that it is never stored. Create the model if need be."""
        if self.follower.machine is None:
            writes = [write for write in writes if not write.record.is_slow]  # they need a model
        machine = self.follower.machine or StateMachine(Model(self._defaults))
        admitted = []
        for write, verdict in zip(writes, await self._check(writes, machine), strict=True):
            if isinstance(verdict, PocketronError):
                _fail([write], verdict)
            else:
                admitted.append(write)
        if self.follower.machine is None:
            if not any(write.record.creates_model for write in admitted):
                return []
            if await create(self._store, self.name, machine):
                log_event("model created", model=self.name)
        return admitted

    async def _answer(self, read: _Read) -> None:
        machine = self.follower.machine
        if machine is None or (read.refuse and isinstance(self.trouble, read.refuse)):
            _fail([read], self.trouble or no_such_model(self.name))
        elif not self._is_heavy(read, machine):
            self._answer_now(read, machine, stale=self.trouble is not None)
        elif not read.reply.done():
            look = partial(self._look, read, machine, self.trouble is not None)
            result = await self.follower.use(look, heavy=True)
            if not read.reply.done():
                read.reply.set_result(result)

    def _answer_from_memory(self, read: _Read) -> None:
        machine = self.follower.machine
        if (
            machine is not None
            and not self.follower.in_thread
            and not self._is_heavy(read, machine)
        ):
            self._answer_now(read, machine, stale=True)

    def _answer_now(self, read: _Read, machine: StateMachine, stale: bool) -> None:
        if not read.reply.done():
            try:
                read.reply.set_result(self._look(read, machine, stale))
            except Exception as error:
                read.reply.set_exception(error)

    def _look(self, read: _Read, machine: StateMachine, stale: bool) -> Any:
        return self._pace.timed(lambda: read.look(machine, stale), read.size)

    def _is_heavy(self, read: _Read, machine: StateMachine) -> bool:
        if read.heavy is None:
            return machine.is_large
        return read.heavy or (read.size > 0 and self._pace.is_long(read.size))


def _fail(requests: Iterable[_Write | _Read], error: Exception) -> None:
    for request in requests:
        if not request.reply.done():
            request.reply.set_exception(error)
