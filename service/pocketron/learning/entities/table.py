"""The bounded table of histories, by the hashes of their values."""

import math

import numpy as np

from pocketron.learning.columns import COUNT, SIZE, Array
from pocketron.learning.features.kinds import HISTORY
from pocketron.learning.packing import Bytes
from pocketron.learning.saving.columns import require

NAN = float("nan")
NUMBERS = 8
HOUR, DAY = 3600.0, 86400.0
FAR_AHEAD = 7 * DAY  # of the traffic; such a time was a slip
USUAL_EVENTS = 100.0  # what is usual follows about this many of a value's latest events

# `hour` and `day` count events, each fading from its own time until `last`. `usual` has the means
# of its numbers' asinh, and NaN before the first.
ROW = np.dtype(
    [(name, "<i8") for name in ("key", "field", "seen_at")]
    + [(name, "<f8") for name in ("count", "first", "last", "hour", "day")]
    + [("usual", "<f4", NUMBERS)]
)
_BOUNDS: dict[str, tuple[float, float]] = dict.fromkeys(
    ("field", "seen_at", "count", "hour", "day"), COUNT
)
_BOUNDS |= {"first": SIZE, "last": SIZE, "usual": (-100, 100)}
# `earlier` is the batch's last event of the same value, or -1. `traffic` is the time of late.
EVENT = np.dtype(
    [(name, "i8") for name in ("key", "field", "earlier")]
    + [("time", "f8"), ("traffic", "f8"), ("numbers", "f8", NUMBERS)]
)


class Histories:
    """Rows are in the order that their values came, so equal histories are equal bytes."""

    def __init__(self) -> None:
        self.clock = 0  # events so far
        self._hold(np.zeros(0, ROW), 0)

    @property
    def held(self) -> Array:
        return self.rows[: self.size]

    def load(self, data: Bytes) -> None:
        require(len(data) % ROW.itemsize == 0, "they are cut short")
        self._hold(np.frombuffer(data, ROW), 0)
        for name, (low, high) in _BOUNDS.items():
            values = self.rows[name]
            known = values[values == values] if name == "usual" else values
            require(((known >= low) & (known <= high)).all(), f"a '{name}' is out of range")

    def describe(self, packed: bytes, numbers: int) -> tuple[list[bytes], Array]:
        """Each event's features, and its value's row after it. Nothing changes."""
        events = np.frombuffer(packed, EVENT)
        features = np.empty((len(events), len(HISTORY) + numbers), np.float32)
        after = np.empty(len(events), ROW)
        self._describe(events, features, after)
        return features.view(f"V{4 * features.shape[1]}").ravel().tolist(), after

    def store(self, after: Array, bound: int) -> None:
        done = 0
        while (done := self._store(after, done)) < len(after):
            if self.size >= bound:  # many at once, since the index must then be made anew
                self.keep_latest(bound - 1 - bound // 16, bound)
            else:
                self._hold(self.held, min(bound, self.size * 4 // 3 + 64))

    def keep_latest(self, most: int, room: int) -> None:
        rows, stamps, surplus = self.held, self.held["seen_at"], self.size - most
        if surplus > 0:
            rows = rows[stamps > np.partition(stamps, surplus - 1)[surplus - 1]]
        self._hold(rows, room)

    def forget(self, key: bytes) -> bool:
        if not (others := self.held["key"] != np.frombuffer(key, "<i8")).all():
            self._hold(self.held[others], 0)
        return self.size < len(others)

    def _hold(self, rows: Array, room: int) -> None:
        self._rows = self.rows = np.zeros(max(room, len(rows)), ROW)
        self.rows.view(np.uint8)[: rows.nbytes] = rows.view(np.uint8)
        self.size = len(rows)
        self._index = np.zeros(2 << int(self.rows.size).bit_length(), np.int32)
        for row in range(self.size):  # open addressing: a row's place, plus 1
            self._index[self._place(self._rows[row].key)] = row + 1

    def _place(self, key: int) -> int:
        """In the index: the key's own, or else the free one that it would take."""
        mask = self._index.shape[0] - 1
        place = key & mask
        while self._index[place] and self._rows[self._index[place] - 1].key != key:
            place = (place + 1) & mask
        return place

    def _store(self, after: Array, start: int) -> int:
        """Gives how many are done, which is fewer than all if there is no room."""
        for at in range(start, len(after)):
            place = self._place(after[at].key)
            if not self._index[place]:
                if self.size == self._rows.shape[0]:
                    return at
                self.size += 1
                self._index[place] = self.size
            self.clock += 1
            after[at].seen_at = self.clock
            self._rows[self._index[place] - 1] = after[at]
        return len(after)

    def _describe(self, events: Array, features: Array, after: Array) -> None:
        for at in range(len(events)):
            found = self._index[self._place(events[at].key)]
            if events[at].earlier >= 0:
                after[at] = after[events[at].earlier]
            elif found:
                after[at] = self._rows[found - 1]
            else:
                after[at].key = events[at].key
                after[at].field = events[at].field
                after[at].first = after[at].last = events[at].time
                after[at].count = after[at].hour = after[at].day = 0.0
                for number in range(8):
                    after[at].usual[number] = NAN
            _follow(after, events, features, at)


def _follow(rows: Array, events: Array, features: Array, at: int) -> None:
    row = rows[at]
    event = events[at]
    if row.last > max(event.time, event.traffic) + FAR_AHEAD:
        row.last = min(event.time, event.traffic)
    row.first = min(row.first, event.time)
    gap = abs(event.time - row.last)
    hour = math.exp(-gap / HOUR)
    day = math.exp(-gap / (24 * HOUR))
    features[at, 0] = row.count == 0
    features[at, 1] = math.log1p(row.count)
    features[at, 2] = math.log1p(row.hour * hour)
    features[at, 3] = math.log1p(row.day * day)
    features[at, 4] = math.log1p((max(event.time, row.last) - row.first) / HOUR)
    features[at, 5] = math.log1p(gap) if row.count else NAN

    row.count += 1
    if event.time >= row.last:
        row.hour = row.hour * hour + 1
        row.day = row.day * day + 1
        row.last = event.time
    else:  # it comes late, and has faded already
        row.hour += hour
        row.day += day
    for number in range(features.shape[1] - 6):
        value = math.asinh(event.numbers[number])
        usual = row.usual[number]
        features[at, 6 + number] = value - usual
        if value == value:
            step = (value - usual) / min(row.count, USUAL_EVENTS)
            row.usual[number] = usual + step if usual == usual else value
    rows[at] = row
