"""Reading past answers: one by its id, or a page of those that were flagged or unsure."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET, Struct, UnsetType

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning.labels import Label
from pocketron.learning.reports.types import Probability
from pocketron.runtime.feedback import storing
from pocketron.runtime.ids import Asked, label_of
from pocketron.runtime.log.queue import ModelQueue
from pocketron.runtime.ordering import GROUPS, ORDERS, PLACE, Group, Order
from pocketron.runtime.records.changes import written
from pocketron.runtime.records.decisions import Stored, no_such_id
from pocketron.runtime.state_machine import StateMachine
from pocketron.store.contract import Store
from pocketron.store.contract.pending import KEY_BYTES

_PAGE_BYTES = 4 * limits.MIB  # a page ends once its samples have so many
_RECALLED_AT_ONCE = 128


class Decision(Struct):
    """An answer as it was given, and its real label `y`.

    `probability` is the positive label's; with many labels, that of the one given. If it was
    flagged or unsure, it has its strongest `reasons` and its likeliest labels.
    """

    id: str
    at: str | None
    x: Any
    label: Label | None
    probability: float | None
    y: Label | None
    flagged: bool = False
    unsure: bool = False
    reasons: dict[str, float] | UnsetType = UNSET
    probabilities: list[Probability] | UnsetType = UNSET


class Decisions(Struct):
    """`next` is null on the last page."""

    decisions: list[Decision]
    next: str | None


class Filter(NamedTuple):
    """None takes both."""

    flagged: bool | None
    unsure: bool | None
    labelled: bool | None

    def takes(self, group: Group) -> bool:
        return all(wanted in (None, own) for wanted, own in zip(self, group, strict=True))


class DecisionReader:
    """For one request. The store first gets all that the log has decided."""

    def __init__(self, store: Store, queue: ModelQueue, machine: StateMachine) -> None:
        self._store = store
        self._queue = queue
        self._machine = machine
        self._held = dict(machine.ids.held)
        self._end = machine.ids.next_event

    @classmethod
    async def open(cls, store: Store, queue: ModelQueue) -> "DecisionReader":
        reader = await queue.read(lambda machine, _: cls(store, queue, machine), False)
        await storing.store_unstored(store, queue, reader._machine)
        return reader

    async def find(self, sample_id: str) -> tuple[Stored, Asked]:
        async for found in self._recall([sample_id]):
            return found
        raise no_such_id(sample_id)

    def describe(self, sample_id: str, asked: Asked) -> Decision:
        y = asked.y
        if y is None and asked.settled and asked.is_labelled:  # by an earlier release
            y = label_of(self._machine.model, asked.settled.label)
        if y is None and (held := self._held.get(sample_id)):
            y = held.label
        at = written(datetime.fromtimestamp(asked.event / 1e6, UTC)) if asked.event else None
        x = msgspec.Raw(asked.x)
        found = Decision(sample_id, at, x, asked.answers[0].label, asked.probability, y)
        if asked.flag:
            found.flagged, found.unsure, found.reasons, likeliest = asked.flag
            found.probabilities = [Probability(*pair) for pair in likeliest]
        return found

    async def page(self, wanted: Filter, order: Order, after: str | None, limit: int) -> Decisions:
        number = ORDERS.index(order)
        found: list[Decision] = []
        size = 0
        last = _read_cursor(after, number)
        async for place, sample_id, asked in self._walk(wanted, number, last, limit + 1):
            if len(found) == limit or size >= _PAGE_BYTES:
                return Decisions(found, (bytes([number]) + last).hex())
            found.append(self.describe(sample_id, asked))
            size += len(asked.x)
            last = place
        return Decisions(found, None)

    async def _walk(
        self, wanted: Filter, order: int, after: bytes, step: int
    ) -> AsyncIterator[tuple[bytes, str, Asked]]:
        """Those that are wanted, in order, each with its place."""
        pending, name = self._store.pending, self._queue.name
        lists = [bytes([order, at]) for at, group in enumerate(GROUPS) if wanted.takes(group)]
        held = {}  # which the store still lists as unlabelled
        async for stored, asked in self._recall([*self._held] if wanted.labelled else []):
            if asked.flag:
                held[_place(asked, order)] = stored.id
        while lists:
            listed = await pending.listed(name, [head + after for head in lists], step)
            ids = {key[2:]: sample_id for key, sample_id in listed}
            ids |= {place: sample_id for place, sample_id in held.items() if place > after}
            places = sorted(ids)[:step]
            recalled = 0
            async for stored, asked in self._recall([ids[place] for place in places]):
                recalled += 1
                # Later events may reach the store out of order, and a page must not pass one.
                if asked.flag is None or asked.event >= self._end > 0:
                    continue
                labelled = asked.is_labelled or stored.id in self._held
                if wanted.takes(Group(asked.flag.flagged, asked.flag.unsure, labelled)):
                    yield _place(asked, order), stored.id, asked
            if len(places) < step:
                return
            if recalled < step:  # sweep out those that have expired
                await pending.put(name, [], self._machine.keeps_overdue)
            after = places[-1]
            step = min(2 * step, limits.PAGE_DECISIONS)

    async def _recall(self, ids: list[str]) -> AsyncIterator[tuple[Stored, Asked]]:
        name, keeps_overdue = self._queue.name, self._machine.keeps_overdue
        for start in range(0, len(ids), _RECALLED_AT_ONCE):
            some = ids[start : start + _RECALLED_AT_ONCE]
            records = await self._store.pending.recall(name, some, keeps_overdue, durable=False)
            for sample_id, record in zip(some, records, strict=True):
                if record and (asked := storing.read(name, record)):
                    yield Stored(sample_id, record.ticket, asked.settled), asked


def _place(asked: Asked, order: int) -> bytes:
    return asked.keys()[: (order + 1) * KEY_BYTES][-PLACE.size :]


def _read_cursor(after: str | None, order: int) -> bytes:
    if after is None:
        return bytes(PLACE.size)
    try:
        cursor = bytes.fromhex(after)
    except ValueError:
        cursor = b""
    if len(cursor) != 1 + PLACE.size or cursor[0] != order:
        raise InputError(
            f"option 'after' is {quote(after)}; give the 'next' of a page in the same 'order'"
        )
    return cursor[1:]
