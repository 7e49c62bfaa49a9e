"""Erasing remembered samples: one by its id, or all that hold one value of an entity."""

import asyncio
import time
from functools import partial

import msgspec

from pocketron.errors import InputError
from pocketron.learning.entities.forgetting import Value, forget_value
from pocketron.learning.entities.reading import as_bytes
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.features.text import words
from pocketron.runtime.feedback import storing
from pocketron.runtime.feedback.decisions import DecisionReader
from pocketron.runtime.log.queue import ModelQueue
from pocketron.runtime.records import changes
from pocketron.runtime.records.decisions import Erase, Stored
from pocketron.runtime.registry import Registry
from pocketron.runtime.state_machine import StateMachine
from pocketron.store.contract import Store

_ERASED_AT_ONCE = 500


async def erase_one(registry: Registry, name: str, sample_id: str) -> None:
    store, queue = registry.store, registry.queue(name)
    stored, _ = await (await DecisionReader.open(store, queue)).find(sample_id)
    await _erase(store, queue, [stored])
    await registry.erase_log(name)


async def forget(registry: Registry, name: str, field: str, text: str, caller: str | None) -> bool:
    """Whether the model or any remembered sample held the value.

    The samples go first, or their turns could teach the model of the value again.
    """

    def look(machine: StateMachine, _: bool) -> tuple[StateMachine, Value]:
        key = partial(machine.entities.key, field)
        return machine, changes.value_of(machine, field, key(text), tuple(map(key, words(text))))

    store, queue = registry.store, registry.queue(name)
    machine, value = await queue.read(look, False)
    await storing.store_unstored(store, queue, machine)
    found = await _search(store, name, value, text)
    for start in range(0, len(found), _ERASED_AT_ONCE):
        await _erase(store, queue, found[start : start + _ERASED_AT_ONCE])

    # Before the history goes, since only that has the serial; and after, for any taken meanwhile.
    checkpoints = await registry.checkpoints(name)
    scrub = partial(forget_value, entities=machine.entities, value=value)
    done = await checkpoints.rewrite(scrub, [])
    record = changes.Forget(field, value.key, value.words, time=changes.now(), key=caller)
    was_kept = await queue.change(record)
    await checkpoints.rewrite(scrub, done)
    await registry.erase_log(name)
    return bool(was_kept or found)


async def _search(store: Store, name: str, value: Value, text: str) -> list[Stored]:
    """A sample's history has the key, however it spells the value. One with none has the text."""
    field, key = value.field, value.key
    wanted = as_bytes(text)
    if not wanted:  # it stands for a gap
        return []
    texts = {msgspec.json.encode(spelling)[1:-1] for spelling in (text, wanted.decode())}
    reader = FeatureTable(0, {field: "entity"}, scale=True).reader
    found: list[Stored] = []
    cursor = ""
    while True:
        records, cursor = await store.pending.search(name, [key, *texts], cursor)
        started = time.monotonic()
        for sample_id, record in records:
            if (asked := storing.read(name, record)) is None:
                continue
            try:
                reader.read(msgspec.json.decode(asked.x))
                holds = any(
                    own.name == field and as_bytes(own.value) == wanted for own in reader.fields
                )
            except InputError:  # it can be read only with the model's other `fields`
                holds = any(past.startswith(key) for past in (asked.history or {}).values())
            if holds:
                found.append(Stored(sample_id, record.ticket, asked.settled))
        if not cursor:
            return found
        await asyncio.sleep(time.monotonic() - started)  # leaves the loop to other requests


async def _erase(store: Store, queue: ModelQueue, samples: list[Stored]) -> None:
    await queue.write(Erase(samples, time.time()))
    await storing.store_unstored(store, queue, await queue.machine())
