"""A reviewer's label is held before it is taught, so that undoing it leaves no trace."""

import asyncio
import logging
import time
from contextlib import suppress

from pocketron.errors import ConflictError, InputError, NotFoundError, PocketronError, TooLargeError
from pocketron.learning.batch import Batch
from pocketron.learning.labels import Label
from pocketron.runtime.events import log_crash, log_event
from pocketron.runtime.feedback.decisions import Decision, DecisionReader
from pocketron.runtime.feedback.ingest import LearnRequest, Samples
from pocketron.runtime.feedback.late_labels import LateLabels
from pocketron.runtime.garbage import drop_tracebacks
from pocketron.runtime.ids import HeldLabel
from pocketron.runtime.records.decisions import Hold, Undo
from pocketron.runtime.registry import Registry

_PAUSE_SECONDS = 0.25


class Reviews:
    def __init__(self, registry: Registry, late_labels: LateLabels) -> None:
        self._registry = registry
        self._late_labels = late_labels

    async def hold(self, name: str, sample_id: str, label: Label, seconds: float) -> Decision:
        reader = await self._reader(name)
        stored, asked = await reader.find(sample_id)
        held = HeldLabel(label, time.time() + seconds)
        try:
            await self._registry.queue(name).write(Hold(stored, held))
        except InputError as error:
            raise error.at(None) from None
        if not seconds:
            await self._teach(name, sample_id, held)
        decision = reader.describe(sample_id, asked)
        decision.y = label
        return decision

    async def undo(self, name: str, sample_id: str) -> Decision:
        reader = await self._reader(name)
        _, asked = await reader.find(sample_id)
        await self._registry.queue(name).write(Undo(sample_id))
        decision = reader.describe(sample_id, asked)
        decision.y = None
        return decision

    async def run(self) -> None:
        """Every worker that has the model does this. The first in the log teaches the label."""
        while True:
            await asyncio.sleep(_PAUSE_SECONDS)
            for name, machine in self._registry.machines_in_memory().items():
                try:
                    for sample_id, held in machine.ids.held.copy().items():
                        if held.until <= time.time():
                            await self._teach(name, sample_id, held)
                except PocketronError as error:  # the next round tries again
                    drop_tracebacks(error)
                except Exception as error:
                    log_crash(error, model=name)

    async def _teach(self, name: str, sample_id: str, held: HeldLabel) -> None:
        samples = Samples(Batch([{}], [held.label]), {0: sample_id}, lone=True)
        try:
            await LearnRequest(samples, held=held).submit(name, self._registry, self._late_labels)
        except ConflictError:  # it was undone, or another worker was first
            return
        except (NotFoundError, InputError, TooLargeError) as error:
            log_event("review not taught", logging.WARNING, model=name, code=error.code)
        machine = self._registry.machines_in_memory().get(name)
        if machine and sample_id in machine.ids.held:  # or it would be tried for ever
            with suppress(ConflictError):
                await self._registry.queue(name).write(Undo(sample_id, held))

    async def _reader(self, name: str) -> DecisionReader:
        return await DecisionReader.open(self._registry.store, self._registry.queue(name))
