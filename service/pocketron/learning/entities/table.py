"""The bounded table of histories, by the hashes of their values."""

import math
from functools import cache
from typing import Any

import numpy as np

from pocketron.learning.compiled.arrays import (
    SIZE,
    Arrays,
    Record,
    Records,
    column,
    scratch,
    table,
    whole,
)
from pocketron.learning.compiled.compiling import compiled, entry_point, is_compiled
from pocketron.learning.features.kinds import HISTORY
from pocketron.learning.packing import Bytes
from pocketron.learning.saving.columns import require

NUMBERS = 8
HOUR, DAY = 3600.0, 86400.0
FAR_AHEAD = 7 * DAY  # of the traffic; such a time was a slip
USUAL_EVENTS = 100.0  # what is usual follows about this many of a value's latest events

_ANY = -(2.0**63), 2.0**63
# `earlier` is the batch's last event of the same value, or -1. `traffic` is the time of late.
EVENT = np.dtype(
    [(name, "i8") for name in ("key", "field", "earlier")]
    + [("time", "f8"), ("traffic", "f8"), ("numbers", "f8", NUMBERS)]
)


class Histories(Arrays):
    """Rows are in the order that their values came, so equal histories are equal bytes."""

    size: int = column("i8")
    clock: int = column("i8")  # events so far
    rows: Records = table(
        ("rows",),
        key=column("<i8", _ANY),
        field=column("<i8"),
        seen_at=column("<i8"),
        count=column("<f8"),
        first=column("<f8", SIZE),
        last=column("<f8", SIZE),
        hour=column("<f8"),  # events, each fading from its own time until `last`
        day=column("<f8"),
        usual=column(("<f4", NUMBERS), (-100, 100)),  # means of asinh; NaN before the first
    )
    index: Records = table(("index",), scratch("i4"))  # open addressing: a row's place, plus 1

    @property
    def held(self) -> Records:
        return self.rows[: self.size]

    @property
    def is_ready(self) -> bool:
        return len(self.index) > 0 and is_compiled(_store)

    def load(self, data: Bytes) -> None:
        require(len(data) % self.rows.itemsize == 0, "they are cut short")
        self._hold(np.frombuffer(data, self.rows.dtype))
        for about, values in self.tables()[0][0].by_column(self.rows):
            known = values[values == values] if about.name == "usual" else values
            low, high = about.bounds
            require(((known >= low) & (known <= high)).all(), f"a '{about.name}' is out of range")

    def describe(self, packed: bytes, numbers: int) -> tuple[list[bytes], Records]:
        """Each event's features, and its value's row after it. Nothing changes."""
        events = np.frombuffer(packed, EVENT)
        features = np.empty((len(events), len(HISTORY) + numbers), np.float32)
        after = np.empty(len(events), self.rows.dtype)
        self._indexed()[1](self.address, events, features, after)
        return features.view(f"V{4 * features.shape[1]}").ravel().tolist(), after

    def store(self, after: Records, bound: int) -> None:
        done = 0
        while (done := self._indexed()[2](self.address, after, done)) < len(after):
            if self.size >= bound:  # many at once, since the index must then be made anew
                self.keep_latest(bound - 1 - bound // 16, bound)
            else:
                self._hold(self.held, min(bound, self.size * 4 // 3 + 64))

    def keep_latest(self, most: int, room: int) -> None:
        rows, stamps, surplus = self.held, self.held["seen_at"], self.size - most
        if surplus > 0:
            rows = whole(rows)[stamps > np.partition(stamps, surplus - 1)[surplus - 1]]
        self._hold(rows, room)

    def forget(self, key: bytes) -> bool:
        if not (others := self.held["key"] != np.frombuffer(key, "<i8")).all():
            self._hold(whole(self.held)[others])
        return self.size < len(others)

    def _hold(self, rows: Records, room: int = 0) -> None:
        larger = np.zeros(max(room, len(rows)), self.rows.dtype)
        whole(larger)[: len(rows)] = whole(rows)
        self.rows, self.size, self.index = larger, len(rows), np.zeros(0, np.int32)

    def _indexed(self) -> tuple[Any, Any, Any]:
        """The compiled functions, once they can find every row."""
        functions = _entry_points()
        if not len(self.index):
            self.index = np.zeros(2 << len(self.rows).bit_length(), np.int32)
            functions[0](self.address)
        return functions


@cache
def _entry_points() -> tuple[Any, Any, Any]:
    events, rows = np.frombuffer(b"", EVENT), Histories().rows
    return (
        entry_point(_index_all, Histories, nogil=True),
        entry_point(_describe, Histories, events, np.zeros((0, 0), np.float32), rows),
        entry_point(_store, Histories, rows, 0),
    )


@compiled
def _place(histories: Histories, key: int) -> int:
    """In the index: the key's own, or else the free one that it would take."""
    index, mask = histories.index, len(histories.index) - 1
    place = key & mask
    while index[place] and histories.rows[index[place] - 1].key != key:
        place = (place + 1) & mask
    return place


def _index_all(histories: Histories) -> None:
    for at in range(histories.size):
        histories.index[_place(histories, histories.rows[at].key)] = at + 1


def _store(histories: Histories, after: Records, start: int) -> int:
    """Gives how many are done, which is fewer than all if there is no room."""
    for at in range(start, len(after)):
        place = _place(histories, after[at].key)
        if not histories.index[place]:
            if histories.size == len(histories.rows):
                return at
            histories.size += 1
            histories.index[place] = histories.size
        histories.clock += 1
        after[at].seen_at = histories.clock
        histories.rows[histories.index[place] - 1] = after[at]
    return len(after)


def _describe(histories: Histories, events: Records, features: Records, after: Records) -> None:
    for at in range(len(events)):
        event, row = events[at], after[at]
        found = histories.index[_place(histories, event.key)]
        if event.earlier >= 0:
            after[at] = after[event.earlier]
        elif found:
            after[at] = histories.rows[found - 1]
        else:
            row.key, row.field, row.first, row.last = event.key, event.field, event.time, event.time
            row.count = row.hour = row.day = 0.0
            for number in range(NUMBERS):
                row.usual[number] = math.nan
        _follow(row, event, features[at])


@compiled
def _follow(row: Record, event: Record, features: Records) -> None:
    if row.last > max(event.time, event.traffic) + FAR_AHEAD:
        row.last = min(event.time, event.traffic)
    row.first, gap = min(row.first, event.time), abs(event.time - row.last)
    hour, day = math.exp(-gap / HOUR), math.exp(-gap / DAY)
    features[0], features[1] = row.count == 0, math.log1p(row.count)
    features[2], features[3] = math.log1p(row.hour * hour), math.log1p(row.day * day)
    features[4] = math.log1p((max(event.time, row.last) - row.first) / HOUR)
    features[5] = math.log1p(gap) if row.count else math.nan

    row.count += 1
    if event.time >= row.last:
        row.hour, row.day, row.last = row.hour * hour + 1, row.day * day + 1, event.time
    else:  # it comes late, and has faded already
        row.hour, row.day = row.hour + hour, row.day + day
    for number in range(len(features) - len(HISTORY)):
        value, usual = math.asinh(event.numbers[number]), row.usual[number]
        features[len(HISTORY) + number] = value - usual
        if value == value:
            step = (value - usual) / min(row.count, USUAL_EVENTS)
            row.usual[number] = usual + step if usual == usual else value
