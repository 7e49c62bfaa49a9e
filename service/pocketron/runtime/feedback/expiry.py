"""No news is a label: ids whose time runs out are learned with their model's default label.

Every worker does this for every such model. An id's ticket lets only one label be learned for it,
whichever reaches the log first.
"""

import asyncio
import logging
import random
import time

from pocketron.errors import InputError, NotFoundError, PocketronError, TooLargeError
from pocketron.learning.batch import Batch
from pocketron.runtime.events import log_crash, log_event
from pocketron.runtime.feedback.ingest import LearnRequest, Samples
from pocketron.runtime.feedback.late_labels import LateLabels
from pocketron.runtime.garbage import drop_tracebacks
from pocketron.runtime.registry import Registry

_AT_ONCE = 2000
_PAUSE_SECONDS = 0.5
_MODELS_A_SECOND = 200  # that are looked through for a default label


class Expiry:
    def __init__(self, registry: Registry, late_labels: LateLabels) -> None:
        self._registry = registry
        self._late_labels = late_labels
        self._names: set[str] = set()
        self._next_search = 0.0

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_PAUSE_SECONDS * random.uniform(0.5, 1.5))  # so workers take turns
            self._names |= self._registry.with_default_label()
            for name in [None, *self._names]:
                try:
                    await (self._search() if name is None else self._visit(name))
                except PocketronError as error:  # the next round tries again
                    drop_tracebacks(error)
                except Exception as error:
                    log_crash(error, model=name)

    async def _search(self) -> None:
        """For models that no request has brought to this worker."""
        if time.monotonic() >= self._next_search:
            models = await self._registry.saved_overviews()
            self._names = {each.name for each in models if each.default_label is not None}
            self._names |= self._registry.with_default_label()
            self._next_search = time.monotonic() + 2 + len(models) / _MODELS_A_SECOND

    async def _visit(self, name: str) -> None:
        ids = await self._registry.store.pending.overdue(name, _AT_ONCE)
        while ids:
            label = (await self._registry.queue(name).settings(fresh=True)).default_label
            if label is None:
                return
            await self._learn(name, ids, label)
            ids = (
                await self._registry.store.pending.overdue(name, _AT_ONCE)
                if len(ids) == _AT_ONCE
                else []
            )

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
