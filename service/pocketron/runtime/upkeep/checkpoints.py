"""Saved copies of a model to go back to: named ones, and automatic ones that thin out with age."""

import logging
import time
from datetime import datetime

import msgspec
from msgspec import Struct

from pocketron import limits
from pocketron.errors import ConflictError, NotFoundError, PocketronError, UnavailableError, quote
from pocketron.learning import saving
from pocketron.runtime.events import log_event
from pocketron.runtime.garbage import drop_tracebacks
from pocketron.runtime.log.queue import ModelQueue
from pocketron.runtime.pace import HEAVY_BYTES, run
from pocketron.runtime.records import changes
from pocketron.runtime.sealing import seal, unseal
from pocketron.runtime.state_machine import StateMachine
from pocketron.store import pieces
from pocketron.store.contract import Store, damaged

_LEAST_SAMPLES = 100  # between automatic ones
_LEAST_SECONDS = 10.0  # likewise, unless the model has grown by `_GROWTH` meanwhile
_GROWTH = 1.05
_TIME_SHARE = 0.03  # the most that automatic ones may take, once they take long


class Checkpoint(Struct):
    name: str
    samples: int
    taken: str
    automatic: bool
    bytes: int


class Room(Struct, frozen=True):
    """For one model's checkpoints."""

    automatic: int
    bytes: int


class Checkpoints:
    def __init__(self, store: Store, queue: ModelQueue, room: Room) -> None:
        self._store = store
        self._queue = queue
        self._room = room
        self._last_samples = 0
        self._last_at = self._rest_until = 0.0

    async def all(self) -> list[Checkpoint]:
        """The oldest first."""
        abouts = await self._store.blobs.checkpoints(self._queue.name)
        try:
            found = [msgspec.json.decode(about, type=Checkpoint) for about in abouts]
        except msgspec.DecodeError:
            raise damaged(self._queue.name, "its list of checkpoints cannot be read") from None
        return sorted(found, key=lambda each: (each.taken, each.samples))

    async def take(self, name: str) -> Checkpoint:
        size = await self._queue.read(lambda machine, _: len(saving.to_binary(machine.model)))
        named = [each for each in await self.all() if not each.automatic and each.name != name]
        if len(named) >= limits.NAMED_CHECKPOINTS:
            raise ConflictError(
                f"the model has its limit of {len(named)} named checkpoints; drop one"
            )
        if size + sum(each.bytes for each in named) > self._room.bytes:
            raise ConflictError(
                f"the model's checkpoints would pass their limit of {self._room.bytes:,} bytes; "
                "drop one, or raise POCKETRON_CHECKPOINT_BYTES"
            )
        samples, data = await self._queue.change(changes.Checkpoint(name, time=changes.now()))
        return await self._save(name, samples, data, automatic=False)

    async def drop(self, name: str) -> None:
        if not await self._store.blobs.drop_checkpoint(self._queue.name, name):
            raise _no_such(name)
        log_event("checkpoint dropped", model=self._queue.name, checkpoint=name)

    async def latest_at(self, samples: int) -> str:
        earlier = [each for each in await self.all() if each.samples <= samples]
        if not earlier:
            raise NotFoundError(f"the model has no checkpoint at or before sample {samples:,}")
        return earlier[-1].name

    async def roll_back(self, name: str) -> None:
        stored = await self._store.blobs.load_checkpoint(self._queue.name, name)
        if not (sealed := stored and await pieces.read(self._store, self._queue.name, stored)):
            raise _no_such(name)
        try:
            data = await run(lambda: unseal(sealed), heavy=True)
        except ValueError as error:
            raise ConflictError(f"the checkpoint {quote(name)} {error}; choose another") from None
        # What is left is saved beforehand, in case of a crash, and then again exactly.
        samples, before = await self._queue.read(_saved)
        undo = f"before-rollback-{time.time_ns() // 1_000_000}"
        await self._save(undo, samples, before, automatic=True, thin=False)
        left = await self._queue.change(changes.Rollback(name, data, time=changes.now()))
        exact = await run(lambda: saving.to_binary(left), heavy=True)
        await self._save(undo, left.samples, exact, automatic=True)

    def is_due(self, samples: int) -> bool:
        if not self._room.automatic or abs(samples - self._last_samples) < _LEAST_SAMPLES:
            return False
        machine = self._queue.follower.machine
        if (
            machine and machine.size_bytes > 2 * self._room.bytes
        ):  # it is spare room at most by half
            return False
        now, grown = time.monotonic(), samples >= _GROWTH * self._last_samples
        return now >= self._rest_until and (grown or now >= self._last_at + _LEAST_SECONDS)

    async def take_automatic(self) -> None:
        started = time.monotonic()
        try:
            if not await self._queue.claim():
                self._rest_until = started + _LEAST_SECONDS
                return
            samples, data = await self._queue.read(_saved)
            self._last_samples, self._last_at = samples, started
            if len(data) <= self._room.bytes:
                await self._save(f"auto-{samples}", samples, data, automatic=True)
            # Small ones cost next to nothing, whatever their wait in line was.
            cost = (time.monotonic() - started) * (len(data) > limits.MIB * 8)
            self._rest_until = started + cost / _TIME_SHARE
        except PocketronError as error:
            log_event(
                "checkpoint failed", logging.WARNING, model=self._queue.name, detail=error.detail
            )
            self._rest_until = time.monotonic() + 6 * _LEAST_SECONDS
            drop_tracebacks(error)

    async def _save(
        self, name: str, samples: int, data: bytes, automatic: bool, thin: bool = True
    ) -> Checkpoint:
        about = Checkpoint(name, samples, changes.now(), automatic, len(data))
        position = self._queue.follower.position
        sealed = await run(lambda: seal(data), len(data) > HEAVY_BYTES)
        async with pieces.stored(self._store, self._queue.name, sealed) as stored:
            saved = position, name, msgspec.json.encode(about), stored
            if not await self._store.blobs.save_checkpoint(self._queue.name, *saved):
                raise UnavailableError("the model was replaced or moved on meanwhile; try again")
        for surplus in thinned(await self.all(), self._room) if thin else ():
            await self._store.blobs.drop_checkpoint(self._queue.name, surplus.name)
        return about


def thinned(checkpoints: list[Checkpoint], room: Room) -> list[Checkpoint]:
    """The automatic ones to drop, so that the gaps between the rest grow in step with their age."""
    kept = [each for each in checkpoints if each.automatic]
    size, dropped = sum(each.bytes for each in checkpoints), []
    # A rollback can be undone until the next one, even with automatic checkpoints turned off.
    undo = [each for each in kept if each.name.startswith("before-rollback-")][-1:]
    kept = [each for each in kept if each not in undo]
    while kept and (len(kept) > room.automatic or size > room.bytes):
        times = [datetime.fromisoformat(each.taken).timestamp() for each in kept]
        ages = [
            times[-1] - each + (times[-1] - times[max(len(times) - 2, 0)]) + 1e-3 for each in times
        ]
        inner = range(1, len(kept) - 1)
        dropped.append(kept.pop(min(inner, key=lambda i: ages[i - 1] / ages[i + 1], default=0)))
        size -= dropped[-1].bytes
    return dropped


def _saved(machine: StateMachine, stale: bool) -> tuple[int, bytes]:
    if stale:
        raise UnavailableError("the store is away")
    return machine.model.samples, saving.to_binary(machine.model)


def _no_such(name: str) -> NotFoundError:
    return NotFoundError(f"there is no checkpoint {quote(name)}; GET …/checkpoints lists them")
