"""What events and labels do to histories, and the features that these give.

A draft works on copies of the rows that it meets, so a batch that is refused changes nothing.
"""

import math
import struct
from typing import Any

import numpy as np

from pocketron.learning.entities.reading import as_bytes
from pocketron.learning.entities.table import NUMBERS, Histories

# Of one sample. An entity's activity is under its name, and empty for a gap. Its PAST, or a pair's,
# is under its `past_name`.
History = dict[str, bytes]

NAN = float("nan")
HOUR, DAY = 3600.0, 86400.0
FAR_AHEAD = 7 * DAY  # of the traffic; such a time was a slip
USUAL_EVENTS = 100.0  # what is usual follows about this many of a value's latest events
# A label's weight after each later event of its value: from the last few, to nearly all.
_FADES = 0.5, 0.85, 0.97, 0.9999
SMALL = 64  # rows; a draft that outgrows them is not used again
LATELY = 14 * DAY
MOST_SEEN, LONGEST_KNOWN = 20.0, 3 * DAY  # past these, more says only that the traffic is older
ACTIVITY_SIZE = 6 + NUMBERS  # in the order of kinds.ACTIVITY, and then the numbers
# An event's key, number and time, by which it gets its label; its value's serial and last label;
# and then the features of kinds.PAST. draft.pxd lists them in this order.
PAST = np.dtype("i8, f8, f8, i8, i4, (7,)f4")
EVENT = struct.Struct("<qddq")  # how it begins
_unpack_key = struct.Struct("<q").unpack


def past_name(*fields: str) -> str:
    return "\0".join(fields) + "\0"


def pasts(history: History) -> list[bytes]:
    return [past for name, past in history.items() if name.endswith("\0") and len(past) >= 32]


def _power(base: float, exponent: float) -> float:
    """Labels mostly come in order."""
    return 1.0 if exponent == 0 else base if exponent == 1 else base**exponent


class Draft:
    def __init__(self, table: Histories) -> None:
        self.table = table
        self.changed = Histories(SMALL)
        self.unused = self.changed._rows[0]
        self.fades = _FADES
        self.time = self.traffic = 0.0  # of the event at hand, and of late
        self.enters = False
        self.numbers: list[float] = []
        self.packed = bytearray(4 * ACTIVITY_SIZE)
        self.activity = memoryview(self.packed).cast("f")
        self.activity_bytes = self.packed
        self.past_size = PAST.itemsize
        self.packed_past = bytearray(self.past_size)
        self.past_bytes = self.packed_past
        self.past = np.frombuffer(self.packed_past, PAST)

    def start(self) -> None:
        self.changed.clear()
        self.changed.go_on_from(self.table)

    def begin(self, time: float, traffic: float, numbers: list[float], enters: bool) -> None:
        self.time = time
        self.traffic = traffic
        self.numbers = numbers
        self.enters = enters
        self.changed.clock += enters

    def _row(self, key: int) -> int:
        """Its copy, or -1."""
        row = self.changed.find(key)
        if row < 0 and (stored := self.table.find(key)) >= 0:
            row = self.changed.add(key)
            self.changed._rows[row] = self.table._rows[stored]
        return row

    def follow(self, values: dict[str, Any], entities: list[Any], pairs: list[Any]) -> History:
        """The history of the event at hand, which has these values."""
        history: History = {}
        keys = {}
        for field, name, tag, new_hash in entities:
            history[field] = b""
            if value := as_bytes(values.get(field)):
                hashed = new_hash()
                hashed.update(value)
                keys[field] = key = _unpack_key(hashed.digest())[0]
                history[name] = self._follow(key, tag)
                history[field] = bytes(self.activity_bytes[: 4 * (6 + len(self.numbers))])
        for first, second, name, tag in pairs:
            if first in keys and second in keys:
                history[name] = self._follow(keys[first] ^ keys[second], tag)
        return history

    def _follow(self, key: int, field: int) -> bytes:
        """Gives the event's PAST, and leaves its `activity`."""
        at = self._row(key)
        if at < 0:
            at = self.changed.add(key)
            self.changed._rows[at] = self.unused
            self.changed._rows[at].key = key
            self.changed._rows[at].field = field
        row = self.changed._rows[at]
        if not row.count:
            row.first = row.last = self.time
            row.serial = self.changed.clock
            for place in range(8):
                row.usual[place] = NAN
        lately = math.exp(-abs(self.time - row.positive_at) / LATELY) if row.positive_at else 0.0
        self.past[0].key = key
        self.past[0].number = row.count + 1
        self.past[0].time = self.time
        self.past[0].serial = row.serial
        self.past[0].last_label = row.last_label
        for memory in range(4):
            self.past[0].features[memory] = self._share(row, memory)
        known = max(0.0, min(max(self.time, row.last) - row.first, LONGEST_KNOWN))
        self.past[0].features[4] = lately
        self.past[0].features[5] = math.log1p(min(row.count, MOST_SEEN))
        self.past[0].features[6] = math.log1p(known / HOUR)
        row = self._after_event(row)
        if self.enters:
            row.seen_at = self.changed.clock
            self.changed._rows[at] = row
        return bytes(self.past_bytes[: self.past_size])

    def _share(self, row: Any, memory: int) -> float:
        """The overall share counts as one more label. The roots spread out rare shares."""
        if not row.newest:
            return NAN
        overall = (self.changed.positives + 0.5) / (self.changed.labels + 1.0)
        share = min((row.positives[memory] + overall) / (row.labels[memory] + 1.0), 1.0)
        return math.sqrt(share) - math.sqrt(1.0 - share)

    def _after_event(self, row: Any) -> Any:
        time = self.time
        if row.last > max(time, self.traffic) + FAR_AHEAD:
            row.last = min(time, self.traffic)
        row.first = min(row.first, time)
        gap = abs(time - row.last)
        hour = math.exp(-gap / HOUR)
        day = math.exp(-gap / (24 * HOUR))
        self.activity[0] = row.count == 0
        self.activity[1] = math.log1p(row.count)
        self.activity[2] = math.log1p(row.hour * hour)
        self.activity[3] = math.log1p(row.day * day)
        self.activity[4] = math.log1p((max(time, row.last) - row.first) / HOUR)
        self.activity[5] = math.log1p(gap) if row.count else NAN

        row.count += 1
        if time >= row.last:
            row.hour = row.hour * hour + 1
            row.day = row.day * day + 1
            row.last = time
        else:  # it comes late, and has faded already
            row.hour += hour
            row.day += day
        for place in range(len(self.numbers)):
            value = math.asinh(self.numbers[place])
            usual = row.usual[place]
            self.activity[6 + place] = value - usual
            if value == value:
                step = (value - usual) / min(row.count, USUAL_EVENTS)
                row.usual[place] = usual + step if usual == usual else value
        return row

    def label(self, events: list[bytes], side: int, replaced_side: int, name: int) -> None:
        """Of one sample. A side is 1 for a positive label, and -1 where there was none."""
        for event in events:
            self._label(event, side, replaced_side, name)
        if replaced_side < 0:
            self.changed.positives = self.fades[3] * self.changed.positives + side
            self.changed.labels = self.fades[3] * self.changed.labels + 1.0
        else:
            positives = self.changed.positives + side - replaced_side
            self.changed.positives = max(0.0, min(positives, self.changed.labels))

    def _label(self, past: bytes, side: int, replaced_side: int, name: int) -> None:
        """Of the event that had this PAST. In whatever order they come, the sums agree."""
        for place in range(min(len(past), self.past_size)):
            self.past_bytes[place] = past[place]
        number = self.past[0].number
        time = self.past[0].time
        serial = self.past[0].serial
        at = self._row(self.past[0].key)
        if at < 0:
            return
        row = self.changed._rows[at]
        if serial != row.serial:  # it was forgotten since, and has begun anew
            return
        is_first = replaced_side < 0
        newest = max(row.newest, number)
        for memory in range(4):
            kept = _power(self.fades[memory], newest - row.newest)
            weight = _power(self.fades[memory], newest - number)
            labels = kept * row.labels[memory] + weight * is_first
            positives = kept * row.positives[memory] + weight * (side - max(replaced_side, 0))
            row.labels[memory] = labels
            row.positives[memory] = max(0.0, min(positives, labels))
        row.newest = newest
        row.last_label = name if number == newest else row.last_label
        if side and (number == newest or time > row.positive_at):
            row.positive_at = time
        elif not side and replaced_side > 0 and time == row.positive_at:
            row.positive_at = 0.0
        self.changed._rows[at] = row
