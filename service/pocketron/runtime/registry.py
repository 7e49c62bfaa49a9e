"""All of a worker's models: creating, listing and deleting them, and which stay in memory."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial

import msgspec

from pocketron import limits
from pocketron.errors import (
    ConflictError,
    DamagedError,
    LostError,
    NotFoundError,
    PocketronError,
    UnavailableError,
)
from pocketron.learning.model import Model
from pocketron.learning.settings import SETTINGS, Settings
from pocketron.runtime.events import log_crash, log_event
from pocketron.runtime.log.queue import ModelQueue, create, create_from, no_such_model
from pocketron.runtime.state_machine import StateMachine, Traffic
from pocketron.runtime.summaries import UNDESCRIBED, Overview, overview
from pocketron.runtime.upkeep.checkpoints import Checkpoints, CheckpointStore
from pocketron.runtime.upkeep.converting import read_export
from pocketron.runtime.upkeep.fits import Fits
from pocketron.runtime.upkeep.retention import Room
from pocketron.runtime.upkeep.salvage import traffic_of
from pocketron.runtime.upkeep.snapshots import Snapshots
from pocketron.store.contract import Remark, Store
from pocketron.store.contract.log import Listing

_CLOSING_SECONDS = 5.0
_REVIEW_SECONDS = 1.0


class Registry:
    def __init__(self, store: Store, defaults: Settings, checkpoint_room: Room) -> None:
        self.store = store
        self._defaults = defaults
        self._checkpoint_room = checkpoint_room
        self._live: dict[str, tuple[ModelQueue, Snapshots]] = {}
        self._fits = Fits(store, self._is_live)

    def queue(self, name: str) -> ModelQueue:
        if name not in self._live:
            stored = CheckpointStore(self.store, name, self._checkpoint_room)
            queue = ModelQueue(self.store, name, self._defaults, self._after_turn, stored.rescue)
            self._live[name] = queue, Snapshots(self.store, queue, self._checkpoint_room)
        return self._live[name][0]

    async def checkpoints(self, name: str) -> Checkpoints:
        with suppress(DamagedError):  # a checkpoint is the way back
            await self.queue(name).settings(fresh=True)  # which says so if there is no such model
        self.queue(name)
        return self._live[name][1].checkpoints

    async def erase_log(self, name: str) -> None:
        """Wait for what a record has called for."""
        if name in self._live:
            await self._live[name][1].erased()
        await self.store.flush()

    def machines_in_memory(self) -> dict[str, StateMachine]:
        machines = ((name, queue.follower.machine) for name, (queue, _) in self._live.items())
        return {name: machine for name, machine in machines if machine}

    def _is_live(self, queue: ModelQueue) -> bool:
        return self._live.get(queue.name, [None])[0] is queue

    def _after_turn(self, queue: ModelQueue) -> None:
        if self._is_live(queue):
            self._live[queue.name][1].notice()
            self._fits.notice(queue)
            # A damaged model keeps its place, so that it is reported once.
            forgettable = not queue.trouble or isinstance(queue.trouble, UnavailableError)
            if queue.follower.machine is None and not queue.busy and forgettable:
                del self._live[queue.name]

    @property
    def in_memory(self) -> int:
        return len(self._live)

    @property
    def waiting(self) -> int:
        return sum(queue.waiting for queue, _ in self._live.values())

    async def create(self, name: str, settings: Settings) -> bool:
        """True if it is new, False if it was there with the same settings."""
        if name in self._live:
            with suppress(NotFoundError):
                await self.queue(name).read(lambda *_: None, False, refuse=LostError)
        while not await create(self.store, name, StateMachine(Model(settings))):
            with suppress(NotFoundError):  # deleted since; try again
                found = await self.queue(name).settings(fresh=True)
                if differing := [f for f in SETTINGS if getattr(found, f) != getattr(settings, f)]:
                    raise ConflictError(
                        f"model '{name}' exists with other settings ({', '.join(differing)}); "
                        "change them with PATCH or `pocketron change`, or try them as a challenger"
                    )
                await self.store.probe(name)  # its creator may have waited for replicas in vain
                return False
        log_event("model created", model=name)
        return True

    async def restore(self, name: str, export: bytes, replace: bool) -> bytes:
        """Gives the model's state, as JSON."""
        live = await traffic_of(self.store, self.queue(name)) if replace else Traffic()
        snapshot, summary, state = await read_export(name, export, live)
        if not await create_from(self.store, name, snapshot, summary, replace):
            raise ConflictError(f"model '{name}' exists; import with ?replace=true to replace it")
        log_event("model imported", model=name, samples=int(summary["samples"]))
        return state

    async def delete(self, name: str) -> None:
        existed = await self.store.log.delete(name)
        self._live.pop(name, None)
        if not existed:
            raise no_such_model(name)
        log_event("model deleted", model=name)

    async def overviews(self, after: str = "", limit: int = limits.MODELS) -> list[Overview]:
        found = [await self._overview(each) for each in await self.store.log.listings(after, limit)]
        return [each for each in found if each is not None]

    async def saved_overviews(self) -> list[Overview]:
        """As the summaries have them, which loads no model."""
        return [*filter(None, map(_saved_overview, await self.store.log.listings()))]

    async def _overview(self, listing: Listing) -> Overview | None:
        """From the summary, so that listing loads only the models that have learned since it."""
        name, saved = listing.name, _saved_overview(listing)
        is_troubled = name in self._live and self.queue(name).trouble
        if saved and not (listing.behind or saved.error or is_troubled):
            return saved
        try:
            queue = self.queue(name)
            return await queue.read(lambda it, _: overview(name, it), False, refuse=LostError)
        except NotFoundError:
            return None
        except PocketronError as error:
            fault = error.detail
        except Exception as error:
            log_crash(error, model=name)
            fault = UNDESCRIBED
        return msgspec.structs.replace(saved or Overview(name), error=fault)

    async def review_store(self) -> None:
        """Watch the store's set-up. Once it can be reached, mend summaries that lag."""
        told: list[Remark] | None = None
        while True:
            with suppress(UnavailableError):
                before, told = told, await self.store.remarks()
                for event, detail in (each for each in told if each not in (before or ())):
                    log_event(event, logging.WARNING, detail=detail)
                if before is None:
                    await self.overviews()
            await asyncio.sleep(_REVIEW_SECONDS)

    async def release_idle(self, idle_seconds: float) -> None:
        """Each is looked up in the store first, since memory may hold the only copy."""
        since = time.monotonic() - idle_seconds
        for queue, _ in self._live.values():
            if queue.used_at < since and not queue.busy:
                looked = queue.read(lambda *_: None, False, refuse=PocketronError)
                looked.add_done_callback(partial(self._release, queue, queue.used_at))

    def _release(self, queue: ModelQueue, used_at: float, looked: asyncio.Future[None]) -> None:
        needed = looked.exception() and queue.follower.machine
        unused = queue.used_at == used_at and not queue.busy
        if unused and not needed and self._is_live(queue):
            del self._live[queue.name]
            log_event("model left memory", logging.DEBUG, model=queue.name)

    async def close(self) -> None:
        await self._fits.close()
        savers = [snapshots for _, snapshots in self._live.values()]
        with suppress(TimeoutError):  # nothing is lost: the log has every sample
            async with asyncio.timeout(_CLOSING_SECONDS):
                await asyncio.gather(*(saver.finish() for saver in savers), return_exceptions=True)
        await self.store.close()


def _saved_overview(listing: Listing) -> Overview | None:
    try:
        return msgspec.json.decode(listing.overview, type=Overview)
    except msgspec.DecodeError:
        return None
