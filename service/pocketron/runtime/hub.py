"""All of a worker's models: creating, listing and deleting them, and which stay in memory."""

import asyncio
import logging
import time
from contextlib import suppress

import msgspec

from pocketron import limits
from pocketron.errors import ConflictError, NotFoundError, PocketronError, UnavailableError
from pocketron.learning.layout import Layout
from pocketron.learning.model import Model
from pocketron.learning.settings import Settings
from pocketron.runtime.events import log_event
from pocketron.runtime.ledger import Ledger
from pocketron.runtime.replica import Replica, create, no_such_model
from pocketron.runtime.summaries import Overview, overview
from pocketron.runtime.upkeep import Upkeep
from pocketron.store.contract import Listing, Store

_CLOSING_SECONDS = 5.0


class Hub:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._live: dict[str, tuple[Replica, Upkeep]] = {}

    def replica(self, name: str) -> Replica:
        if name not in self._live:
            replica = Replica(self.store, name, self._after_turn)
            self._live[name] = replica, Upkeep(self.store, replica)
        return self._live[name][0]

    def _after_turn(self, replica: Replica) -> None:
        live, upkeep = self._live.get(replica.name, (None, None))
        if live is replica and upkeep is not None:
            upkeep.notice()
            # A damaged model keeps its place, so that it is reported once.
            forgettable = not replica.trouble or isinstance(replica.trouble, UnavailableError)
            if replica.follower.ledger is None and not replica.busy and forgettable:
                del self._live[replica.name]

    def layout(self, name: str) -> Layout | None:
        """The number fields that this model's samples have had lately, if it is in memory."""
        ledger = self._live[name][0].follower.ledger if name in self._live else None
        return ledger.model.layout if ledger else None

    @property
    def in_memory(self) -> int:
        return len(self._live)

    @property
    def waiting(self) -> int:
        return sum(replica.waiting for replica, _ in self._live.values())

    async def create(self, name: str, settings: Settings) -> bool:
        """True if it is new, False if it was there with the same settings."""
        while not await create(self.store, name, Ledger(Model(settings))):
            with suppress(NotFoundError):  # deleted since; try again
                found = await self.replica(name).read(lambda ledger, _: ledger.model.settings)
                fields = Settings.__struct_fields__
                if differing := [f for f in fields if getattr(found, f) != getattr(settings, f)]:
                    raise ConflictError(
                        f"model '{name}' exists with other settings ({', '.join(differing)}); "
                        "delete it first, or choose another name"
                    )
                await self.store.probe(name)  # its creator may have waited for replicas in vain
                return False
        log_event("model created", model=name)
        return True

    async def restore(self, name: str, ledger: Ledger, replace: bool) -> None:
        if not await create(self.store, name, ledger, replace):
            raise ConflictError(f"model '{name}' exists; import with ?replace=true to replace it")
        log_event("model imported", model=name, samples=ledger.model.samples)

    async def delete(self, name: str) -> None:
        existed = await self.store.delete(name)
        self._live.pop(name, None)
        if not existed:
            raise no_such_model(name)
        log_event("model deleted", model=name)

    async def overviews(self, after: str = "", limit: int = limits.MODELS) -> list[Overview]:
        found = [await self._overview(each) for each in await self.store.listings(after, limit)]
        return [each for each in found if each is not None]

    async def _overview(self, listing: Listing) -> Overview | None:
        """From the summary, so that listing loads only the models that have learned since it."""
        name = listing.name
        try:
            saved = msgspec.json.decode(listing.overview, type=Overview)
        except msgspec.DecodeError:
            saved = None
        if saved and not listing.behind and not (name in self._live and self.replica(name).trouble):
            return saved
        try:
            return await self.replica(name).read(
                lambda ledger, _: overview(name, ledger.model), False
            )
        except NotFoundError:
            return None
        except PocketronError as error:
            return msgspec.structs.replace(saved or Overview(name), error=error.detail)

    async def review_store(self) -> None:
        """Once the store can be reached: warn of its set-up, and mend summaries that lag."""
        while True:
            try:
                for warning in await self.store.warnings():
                    log_event("store may lose data", logging.WARNING, detail=warning)
                await self.overviews()
            except UnavailableError:
                await asyncio.sleep(1)
            else:
                return

    async def release_idle(self, idle_seconds: float) -> None:
        def idle_names() -> list[str]:
            since = time.monotonic() - idle_seconds
            replicas = (replica for replica, _ in self._live.values())
            return [each.name for each in replicas if each.used_at < since and not each.busy]

        if idle_names():
            with suppress(UnavailableError):  # while the store is away, memory is all there is
                await self.store.probe()
                for name in idle_names():
                    del self._live[name]
                    log_event("model left memory", logging.DEBUG, model=name)

    async def close(self) -> None:
        upkeeps = [upkeep for _, upkeep in self._live.values()]
        with suppress(TimeoutError):  # nothing is lost: the log has every sample
            async with asyncio.timeout(_CLOSING_SECONDS):
                await asyncio.gather(*(upkeep.finish() for upkeep in upkeeps))
        await self.store.close()
