"""No news is a label: an id whose time runs out is settled with its model's default label.

It has its turn first, if traffic has not brought that already. Every worker does this for every
such model. An id's ticket lets only one label settle it, whichever reaches the log first.
"""

import asyncio
import logging
import random
import time
from typing import NamedTuple

from pocketron.errors import InputError, NotFoundError, PocketronError, TooLargeError
from pocketron.learning.batch import Batch
from pocketron.runtime.events import log_crash, log_event
from pocketron.runtime.feedback.ingest import LearnRequest, Samples
from pocketron.runtime.feedback.late_labels import LateLabels
from pocketron.runtime.garbage import drop_tracebacks
from pocketron.runtime.registry import Registry

_AT_ONCE = 2000
_PAUSE_SECONDS = 0.5
_LONGEST_REST_SECONDS = 60.0  # from one look at a model to the next
_MODELS_A_SECOND = 20  # that are looked through for a default label


class _Rest(NamedTuple):
    until: float
    wait: float  # the model's, since another could bring ids that expire sooner


class Expiry:
    def __init__(self, registry: Registry, late_labels: LateLabels) -> None:
        self._registry = registry
        self._late_labels = late_labels
        self._waits: dict[str, float] = {}  # of the models that have a default label
        self._rests: dict[str, _Rest] = {}
        self._next_search = 0.0

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_PAUSE_SECONDS * random.uniform(0.5, 1.5))  # so workers alternate
            await self._attempt(None)
            for name, machine in self._registry.machines_in_memory().items():
                if machine.keeps_overdue:
                    self._waits[name] = self._wait(machine.model.settings.pending_seconds)
            now = time.monotonic()
            for name, wait in [*self._waits.items()]:
                rest = self._rests.get(name)
                if rest is None or rest.until <= now or rest.wait != wait:
                    await self._attempt(name)

    async def _attempt(self, name: str | None) -> None:
        try:
            await (self._search() if name is None else self._visit(name))
        except PocketronError as error:  # the next round tries again
            drop_tracebacks(error)
        except Exception as error:
            log_crash(error, model=name)

    def _wait(self, pending_seconds: float | None) -> float:
        return pending_seconds or self._late_labels.lifetime_seconds

    async def _search(self) -> None:
        """For models that no request has brought to this worker."""
        if time.monotonic() >= self._next_search:
            models = await self._registry.saved_overviews()
            self._waits = {
                model.name: self._wait(model.pending_seconds)
                for model in models
                if model.default_label is not None
            }
            self._rests = {name: rest for name, rest in self._rests.items() if name in self._waits}
            self._next_search = time.monotonic() + 2 + len(models) / _MODELS_A_SECOND

    async def _visit(self, name: str) -> None:
        """Then it rests until something is due. An id that comes meanwhile has a whole wait."""
        wait, started = self._waits[name], time.monotonic()
        expiry, reported = await self._registry.store.pending.upcoming(name)
        seconds = min(
            wait,
            _LONGEST_REST_SECONDS,
            wait if expiry is None else expiry,
            wait if reported is None else reported / 1e6 + wait - time.time(),
        )
        if seconds <= 0 and not await self._settle_overdue(name):
            seconds = _LONGEST_REST_SECONDS
        self._rests[name] = _Rest(started + seconds, wait)

    async def _settle_overdue(self, name: str) -> bool:
        """False if the model has no default label after all."""
        queue, has_more = self._registry.queue(name), True
        while has_more:
            ids = await self._registry.store.pending.overdue(name, _AT_ONCE)
            await self._late_labels.turns.take_overdue(queue)
            label = (await queue.settings(fresh=True)).default_label
            if label is None:
                return False
            if ids:
                await self._learn(name, ids, label)
            has_more = len(ids) == _AT_ONCE
        return True

    async def _learn(self, name: str, ids: list[str], label: object) -> None:
        batch = Batch([{} for _ in ids], [label] * len(ids))
        request = LearnRequest(Samples(batch, dict(enumerate(ids)), lone=False), labelled=False)
        try:
            await request.submit(name, self._registry, self._late_labels)
        except NotFoundError:  # another worker was first, or the model is gone
            pass
        except (InputError, TooLargeError) as error:
            if len(ids) == 1:  # or it would be in the way for ever
                log_event("default label refused", logging.WARNING, model=name, code=error.code)
                await self._late_labels.give_up(name, ids[0])
                return
            await self._learn(name, ids[: len(ids) // 2], label)
            await self._learn(name, ids[len(ids) // 2 :], label)
