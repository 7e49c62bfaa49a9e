"""Erasing remembered samples: one by its id, or all that hold one value of an entity."""

import asyncio
import time

import msgspec

from pocketron.errors import InputError, NotFoundError, quote
from pocketron.learning.entities.reading import as_bytes
from pocketron.learning.features.table import FeatureTable
from pocketron.runtime.feedback import storing
from pocketron.runtime.feedback.decisions import DecisionReader
from pocketron.runtime.log.queue import ModelQueue
from pocketron.runtime.records import changes
from pocketron.runtime.records.decisions import Erase, Stored
from pocketron.runtime.records.entries import encode_record
from pocketron.runtime.registry import Registry
from pocketron.runtime.state_machine import StateMachine
from pocketron.store.contract import Store

_ERASED_AT_ONCE = 500


async def erase_one(registry: Registry, name: str, sample_id: str) -> None:
    store, queue = registry.store, registry.queue(name)
    stored, _ = await (await DecisionReader.open(store, queue)).find(sample_id)
    await _erase(store, queue, [stored])
    await registry.erase_log(name)


async def forget(registry: Registry, name: str, field: str, value: str, caller: str | None) -> bool:
    """Whether the value had a history, or any remembered sample held it.

    The samples go first, or their turns could teach the model of the value again.
    """

    def look(machine: StateMachine, _: bool) -> tuple[StateMachine, bytes]:
        key = machine.entities.key(field, value)
        if field not in machine.entities.fields and machine.entities.serial_of(key) is None:
            raise NotFoundError(f"the model has no entity field {quote(field)}")
        return machine, key

    store, queue = registry.store, registry.queue(name)
    machine, key = await queue.read(look, False)
    await storing.store_unstored(store, queue, machine)
    found = await _search(store, name, field, value, key)
    for start in range(0, len(found), _ERASED_AT_ONCE):
        await _erase(store, queue, found[start : start + _ERASED_AT_ONCE])
    had_history = await queue.change(changes.Forget(field, key, time=changes.now(), key=caller))
    await registry.erase_log(name)
    return bool(had_history or found)


async def _search(store: Store, name: str, field: str, value: str, key: bytes) -> list[Stored]:
    """A sample's history has the key, however it spells the value. One with none has the text."""
    wanted = as_bytes(value)
    if not wanted:  # it stands for a gap
        return []
    texts = {msgspec.json.encode(text)[1:-1] for text in (value, wanted.decode())}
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
    record = Erase(samples, time.time())
    await queue.write(record, encode_record(record))
    await storing.store_unstored(store, queue, await queue.read(lambda machine, _: machine, False))
