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
    InputError,
    NotFoundError,
    PocketronError,
    UnavailableError,
)
from pocketron.learning.model import Model
from pocketron.learning.settings import Settings
from pocketron.runtime.events import log_crash, log_event
from pocketron.runtime.follower import HEAVY_BYTES, Follower, run
from pocketron.runtime.garbage import drop_tracebacks
from pocketron.runtime.ledger import Ledger, Outcome
from pocketron.runtime.lessons import Lesson, encode_entry
from pocketron.runtime.summaries import summarize
from pocketron.store.contract import TOKEN_BYTES, Store

Result = TypeVar("Result")

_ENTRY_BYTES = 4 * limits.MIB  # a turn takes no more lessons once it has this much
_STALE_PATIENCE_SECONDS = 0.25


class _Write(NamedTuple):
    lesson: Lesson
    encoded: bytes
    reply: asyncio.Future[Outcome]


class _Read(NamedTuple):
    look: Callable[[Ledger, bool], Any]
    heavy: bool | None  # None: only if the model is large
    reply: asyncio.Future[Any]


def no_such_model(name: str) -> NotFoundError:
    return NotFoundError(f"there is no model '{name}'; send it a sample, or create it with PUT")


async def create(store: Store, name: str, ledger: Ledger, replace: bool = False) -> bool:
    snapshot, summary = await run(
        lambda: (ledger.snapshot(), summarize(name, ledger.model)), ledger.is_large
    )
    return await store.create(name, token_bytes(TOKEN_BYTES), snapshot, summary, replace)


class Replica:
    def __init__(self, store: Store, name: str, after_turn: Callable[["Replica"], None]) -> None:
        self.name = name
        self.follower = Follower(store, name)
        self.used_at = time.monotonic()
        self.trouble: PocketronError | None = None  # why the last turn failed
        self._write_failed = False
        self._store = store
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

    def learn(self, lesson: Lesson, encoded: bytes) -> asyncio.Future[Outcome]:
        """Done once the lesson is in the store and applied."""
        write = _Write(lesson, encoded, asyncio.get_running_loop().create_future())
        self._writes.append(write)
        self._wake()
        return write.reply

    def read(
        self, look: Callable[[Ledger, bool], Result], heavy: bool | None = None
    ) -> asyncio.Future[Result]:
        """Call `look(ledger, stale)` once every acknowledged sample has been applied."""
        loop = asyncio.get_running_loop()
        read = _Read(look, heavy, loop.create_future())
        self._reads.append(read)
        self._wake()
        if self.trouble and heavy is False:  # a store that hangs must not hold up predictions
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
                await self._answer(read)
            if not self.waiting:
                self._turns = None
            self._after_turn(self)

    async def _sync(self, writes: list[_Write]) -> None:
        trouble: PocketronError | None = None
        try:
            await self._append(writes)
            if self._write_failed and not writes:
                await self._store.probe(self.name)  # a full or read-only store still reads
            self._write_failed = False
        except UnavailableError as error:
            trouble = error
            self._write_failed |= bool(writes)
        except Exception as error:
            self.follower.ledger = None  # it may be half changed; the store has the truth
            if not isinstance(error, PocketronError):
                log_crash(error, model=self.name)
                error = PocketronError("the model could not be brought up to date; see the logs")
            trouble = error
        if isinstance(trouble, DamagedError) and not isinstance(self.trouble, DamagedError):
            log_event("model damaged", logging.ERROR, model=self.name, detail=trouble.detail)
        drop_tracebacks(trouble)
        self.trouble = trouble
        _fail(writes, trouble or no_such_model(self.name))

    async def _append(self, writes: list[_Write]) -> None:
        while True:
            payload = encode_entry([write.encoded for write in writes]) if writes else b""
            outcomes = await self.follower.sync([write.lesson for write in writes], payload)
            if outcomes is not None:
                break
            writes = await self._create_for(writes)
            if not writes:
                return
        for write, outcome in zip(writes, outcomes, strict=True):
            if isinstance(outcome, InputError):
                _fail([write], outcome)
            elif not write.reply.done():
                write.reply.set_result(outcome)

    async def _create_for(self, writes: list[_Write]) -> list[_Write]:
        """Create the model if some lesson would be learned by it. Gives those still waiting."""
        for place, write in enumerate(writes):
            trial = Ledger(Model(Settings.read({})))
            outcome = await run(
                partial(trial.apply, write.lesson), len(write.encoded) > HEAVY_BYTES
            )
            if isinstance(outcome, InputError):
                _fail([write], outcome)
            elif outcome.learned:
                if await create(self._store, self.name, Ledger(Model(Settings.read({})))):
                    log_event("model created", model=self.name)
                return writes[place:]
        return []

    async def _answer(self, read: _Read) -> None:
        ledger = self.follower.ledger
        if ledger is None:
            _fail([read], self.trouble or no_such_model(self.name))
        elif not (ledger.is_large if read.heavy is None else read.heavy):
            self._answer_now(read, ledger, stale=self.trouble is not None)
        elif not read.reply.done():
            self.follower.applying = True  # scoring writes to the model's scratch space
            try:
                result = await asyncio.to_thread(read.look, ledger, self.trouble is not None)
            except Exception as error:
                _fail([read], error)
            else:
                if not read.reply.done():
                    read.reply.set_result(result)
            self.follower.applying = False

    def _answer_from_memory(self, read: _Read) -> None:
        if self.follower.ledger is not None and not self.follower.applying:
            self._answer_now(read, self.follower.ledger, stale=True)

    def _answer_now(self, read: _Read, ledger: Ledger, stale: bool) -> None:
        if not read.reply.done():
            try:
                read.reply.set_result(read.look(ledger, stale))
            except Exception as error:
                read.reply.set_exception(error)


def _fail(requests: Iterable[_Write | _Read], error: Exception) -> None:
    for request in requests:
        if not request.reply.done():
            request.reply.set_exception(error)
