"""Saved copies of a model to go back to: named ones, and automatic ones that thin out with age."""

import logging
import time
import zlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import msgspec
from msgspec.structs import replace

from pocketron import limits
from pocketron.errors import (
    ConflictError,
    DamagedError,
    InputError,
    NotFoundError,
    PocketronError,
    UnavailableError,
    quote,
)
from pocketron.learning import saving
from pocketron.learning.model import Model
from pocketron.runtime.events import log_crash, log_event
from pocketron.runtime.garbage import drop_tracebacks
from pocketron.runtime.log.loading import UnloadableError, require_loadable
from pocketron.runtime.log.queue import ModelQueue, create
from pocketron.runtime.pace import HEAVY_BYTES, run
from pocketron.runtime.records import changes
from pocketron.runtime.sealing import seal, unseal
from pocketron.runtime.state_machine import Kept, StateMachine
from pocketron.runtime.upkeep.retention import (
    RESCUED,
    UNDO,
    Checkpoint,
    Room,
    is_abandoned,
    thinned,
)
from pocketron.runtime.upkeep.salvage import salvaged
from pocketron.store import pieces
from pocketron.store.contract import Store

_LEAST_SAMPLES = 100  # between automatic ones
_LEAST_SECONDS = 10.0  # likewise, unless the model has grown by `_GROWTH` meanwhile
_GROWTH = 1.05
_TIME_SHARE = 0.03  # the most that automatic ones may take, once they take long
_MOST_KEPT = limits.NAMED_CHECKPOINTS + 8  # so that a model at that limit can still roll back


class CheckpointStore:
    """One model's checkpoints in the store. None of this needs the model's log."""

    def __init__(self, store: Store, name: str, room: Room) -> None:
        self.store, self.name, self.room = store, name, room

    async def all(self) -> list[Checkpoint]:
        """The oldest first. One that is garbled must not bar the way back to the others."""
        found = []
        for about in await self.store.blobs.checkpoints(self.name):
            with suppress(ValueError):
                found.append(msgspec.json.decode(about, type=Checkpoint))
        found.sort(key=lambda each: (each.taken, each.samples))
        return [
            replace(it, abandoned=it.abandoned or is_abandoned(it.taken, found)) for it in found
        ]

    async def load(self, name: str) -> tuple[Checkpoint, memoryview]:
        about = next((each for each in await self.all() if each.name == name), None)
        stored = await self.store.blobs.load_checkpoint(self.name, name)
        if not (about and stored and (sealed := await pieces.read(self.store, self.name, stored))):
            raise _no_such(name)
        try:
            return about, await run(lambda: unseal(sealed), heavy=True)
        except ValueError as error:
            raise ConflictError(f"the checkpoint {quote(name)} {error}; choose another") from None

    async def save(
        self, about: Checkpoint, data: bytes, generation: int, durable: bool = True
    ) -> None:
        await require_loadable(data, is_checkpoint=True)
        sealed = await run(lambda: seal(data), len(data) > HEAVY_BYTES)
        async with pieces.stored(self.store, self.name, sealed) as stored:
            saved = generation, about.name, msgspec.json.encode(about), stored, durable
            if not await self.store.blobs.save_checkpoint(self.name, *saved):
                raise UnavailableError("the model was replaced or deleted meanwhile; try again")

    async def rewrite(
        self, change: Callable[[Model], bool], done: list[tuple[str, str]]
    ) -> list[tuple[str, str]]:
        """Save anew each whose model this changes. Gives their names and times, to pass over."""

        def changed(data: memoryview) -> bytes | None:
            model, receipts = saving.from_binary(data)
            return saving.to_binary(model, receipts) if change(model) else None

        generation = (await self.store.log.extent(self.name)).generation
        listed = [(about.name, about.taken) for about in await self.all()]
        for name, _ in sorted({*listed} - {*done}):
            with suppress(NotFoundError, ConflictError, InputError):  # it is gone, or damaged
                about, data = await self.load(name)
                new = await run(partial(changed, data), heavy=True)
                if new and about in await self.all():
                    await self.save(replace(about, bytes=len(new)), new, generation)
        return listed

    async def thin(self) -> None:
        for surplus in thinned(await self.all(), self.room):
            await self.store.blobs.drop_checkpoint(self.name, surplus.name)

    async def rescue(self, machine: StateMachine, generation: int) -> str:
        """Keep a worker's copy of what the store no longer has. Gives the checkpoint's name."""
        about, data = await run(lambda: _copy_of(machine.kept(), machine.number), heavy=True)
        # Workers with equal copies choose one name. A failing store may be short of replicas.
        name = f"{RESCUED}{about.samples}-{about.checksum}"
        try:
            await self.save(replace(about, name=name, abandoned=True), data, generation, False)
        except UnloadableError:
            return "none, since it could not be loaded again"
        await self.thin()
        return name


class Checkpoints(CheckpointStore):
    """With the model at hand, to copy and to roll back."""

    def __init__(
        self,
        store: Store,
        queue: ModelQueue,
        room: Room,
        save_snapshot: Callable[[], Awaitable[object]],
    ) -> None:
        super().__init__(store, queue.name, room)
        self._queue = queue
        self._save_snapshot = save_snapshot
        self._last_samples = 0
        self._last_at = self._rest_until = 0.0

    async def take(self, name: str, key: str | None) -> Checkpoint:
        before, _, generation = await self._copy()
        named = [each for each in await self.all() if not each.automatic and each.name != name]
        if len(named) >= limits.NAMED_CHECKPOINTS:
            raise ConflictError(
                f"the model has its limit of {len(named)} named checkpoints; drop one"
            )
        if named and before.bytes + sum(each.bytes for each in named) > self.room.bytes:
            raise ConflictError(
                f"the model's checkpoints would pass their limit of {self.room.bytes:,} bytes; "
                "drop one, or raise POCKETRON_CHECKPOINT_BYTES"
            )
        samples, data = await self._queue.change(
            changes.Checkpoint(name, time=changes.now(), key=key)
        )
        about = Checkpoint(name, samples, changes.now(), False, len(data), before.model)
        await self.save(about, data, generation)
        await self.thin()
        return about

    async def keep(self, name: str, is_kept: bool) -> Checkpoint:
        """Shield an automatic one from thinning, or stop doing so."""
        about, data = await self.load(name)
        if name.startswith("auto-") and about.automatic == is_kept:
            if is_kept and sum(not it.automatic for it in await self.all()) >= _MOST_KEPT:
                raise ConflictError(
                    f"the model keeps its limit of {_MOST_KEPT} checkpoints; drop one"
                )
            about = replace(about, automatic=not is_kept)
            await self.save(about, bytes(data), self._queue.follower.generation)
        return about

    async def drop(self, name: str) -> None:
        if not await self.store.blobs.drop_checkpoint(self.name, name):
            raise _no_such(name)
        log_event("checkpoint dropped", model=self.name, checkpoint=name)

    async def latest_at(self, samples: int) -> str:
        """In the live model's own past: a former champion counted other samples."""
        found = await self.all()
        number: int | None
        try:
            number, made = await self._queue.read(lambda it, _: (it.number, [*it.changes]), False)
            promotions = (it.time for it in made if it.change == "promotion")
            since = max((time for time in promotions if not is_abandoned(time, found)), default="")
        except DamagedError:  # the latest checkpoint is then taken to be of the live model
            past = [checkpoint for checkpoint in found if not checkpoint.abandoned]
            number = past[-1].model if past else None
            since = changes.now()
        own = (it for it in found if not it.abandoned and (it.taken > since or it.model == number))
        if not (earlier := [each for each in own if each.samples <= samples]):
            raise NotFoundError(f"the model has no checkpoint at or before sample {samples:,}")
        return earlier[-1].name

    async def roll_back(self, name: str, key: str | None) -> None:
        target, data = await self.load(name)
        await require_loadable(data, is_checkpoint=True)
        undo = f"{UNDO}{time.time_ns() // 1_000_000 - 1}"  # named for the moment before
        record = changes.Rollback(name, data, target.model, time=changes.now(), key=key)
        # What is left is saved beforehand, in case of a crash, and then again exactly.
        left: Kept | None
        try:
            about, before, generation = await self._copy()
            with suppress(UnloadableError):
                await self.save(replace(about, name=undo), before, generation)
            left, number = await self._queue.change(record), about.model
        except Exception as error:
            if isinstance(error, PocketronError) and error.status != DamagedError.status:
                raise
            left, number, generation = await self._replace_damaged(record, undo)
        if not await self._save_left(left, number, undo, generation, target.taken):
            await self._abandon_since(target, generation)
        await self.thin()
        await self._save_snapshot()  # the log before it may be damaged, unknown to this worker

    async def _replace_damaged(
        self, record: changes.Rollback, undo: str
    ) -> tuple[Kept | None, int | None, int]:
        """Start a new log. Gives what is left of the old model, its number, and the generation."""
        machine, model, number = await salvaged(self.store, self._queue, record)
        left = Kept(model, {}) if model else None
        generation = (await self.store.log.extent(self.name)).generation
        with suppress(DamagedError):  # the damage may be in the way of this too
            await self._save_left(left, number, undo, generation)
        await create(self.store, self.name, machine, replace=True)
        await self._queue.read(lambda new, _: new.ids.unstored.extend(machine.ids.unstored), False)
        log_event("model changed", model=self.name, change=record.name)
        return left, number, self._queue.follower.generation

    async def _save_left(
        self,
        left: Kept | None,
        number: int | None,
        undo: str,
        generation: int,
        went_back_to: str | None = None,
    ) -> bool:
        """False if it is not fit to be kept."""
        if left is None:
            return False
        try:
            about, data = await run(lambda: _copy_of(left, number), heavy=True)
        except Exception as error:
            log_crash(error, model=self.name)
            return False
        with suppress(UnloadableError):
            await self.save(replace(about, name=undo, went_back_to=went_back_to), data, generation)
            return True
        return False

    async def _abandon_since(self, target: Checkpoint, generation: int) -> None:
        """Mark each, where no copy of what was left says how far the model went back."""
        blobs = self.store.blobs
        for later in await self.all():
            if later.taken > target.taken and (
                stored := await blobs.load_checkpoint(self.name, later.name)
            ):
                about = msgspec.json.encode(replace(later, abandoned=True))
                await blobs.save_checkpoint(self.name, generation, later.name, about, stored)

    def is_due(self, samples: int) -> bool:
        if not self.room.automatic or abs(samples - self._last_samples) < _LEAST_SAMPLES:
            return False
        now, grown = time.monotonic(), samples >= _GROWTH * self._last_samples
        return now >= self._rest_until and (grown or now >= self._last_at + _LEAST_SECONDS)

    async def take_automatic(self) -> None:
        started = time.monotonic()
        try:
            if not await self._queue.claim():
                self._rest_until = started + _LEAST_SECONDS
                return
            erasures = await self._erasures()
            about, data, generation = await self._copy()
            self._last_samples, self._last_at = about.samples, started
            # The count comes round again after a rollback, a promotion or an import.
            others = {each.name: each for each in await self.all()}
            for name in (f"auto-{about.samples}", f"auto-{about.samples}-{about.checksum}"):
                if name not in others:
                    await self.save(replace(about, name=name), data, generation)
                    if await self._erasures() != erasures:  # a forget may have missed it
                        await self.store.blobs.drop_checkpoint(self.name, name)
                    await self.thin()
                    break
                if others[name].checksum == about.checksum and not others[name].abandoned:
                    break  # another worker took it
            # Small ones cost next to nothing, whatever their wait in line was.
            cost = (time.monotonic() - started) * (len(data) > limits.MIB * 8)
            self._rest_until = started + cost / _TIME_SHARE
        except Exception as error:
            if isinstance(error, PocketronError):
                log_event("checkpoint failed", logging.WARNING, model=self.name, detail=str(error))
            else:
                log_crash(error, model=self.name)
            self._rest_until = time.monotonic() + 6 * _LEAST_SECONDS
            drop_tracebacks(error)

    async def _erasures(self) -> tuple[StateMachine, int]:
        return await self._queue.read(lambda machine, _: (machine, machine.erasures), False)

    async def _copy(self) -> tuple[Checkpoint, bytes, int]:
        def look(machine: StateMachine, _: bool) -> tuple[Checkpoint, bytes, int]:
            return *_copy_of(machine.kept(), machine.number), self._queue.follower.generation

        return await self._queue.read(look, refuse=PocketronError)


def _copy_of(kept: Kept, number: int | None) -> tuple[Checkpoint, bytes]:
    """An automatic checkpoint that has yet to be named."""
    taken, data = changes.now(), saving.to_binary(*kept)
    checksum = f"{zlib.crc32(data):08x}"
    return Checkpoint(
        "", kept.model.samples, taken, True, len(data), number, checksum=checksum
    ), data


def _no_such(name: str) -> NotFoundError:
    return NotFoundError(f"there is no checkpoint {quote(name)}; GET …/checkpoints lists them")
