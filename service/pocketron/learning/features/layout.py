"""The encoder's shortcut for samples that repeat the same flat fields and known values."""

import math
import struct
from collections.abc import Callable, Sequence
from functools import partial
from operator import call, itemgetter
from typing import Any, Self

import numpy as np

from pocketron import limits
from pocketron.learning.batch import Matrix
from pocketron.learning.compiled.arrays import Floats, Integers
from pocketron.learning.features.fields import ONE, pack_value
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.features.times import of_text
from pocketron.learning.features.values import in_field_order

MISFIT = KeyError, TypeError, ValueError, OverflowError, struct.error
FLAGS = frozenset({0, 1})

_LARGEST_BUFFER = 128
_CONSTANT = frozenset({float, int, bool})
_TWO_ABSENT = pack_value(math.nan) * 2
_pack_slot = struct.Struct("q").pack

Read = Callable[[Any], bytes]


class Buffers(dict[int, tuple[memoryview, memoryview, tuple[Integers, Floats]]]):
    """Arrays of slots and values by their size. Filling them is quicker than making them anew."""

    def holding(self, slots: bytes, values: bytes) -> tuple[Integers, Floats]:
        slot_bytes, value_bytes, arrays = self[len(slots)]
        slot_bytes[:] = slots
        value_bytes[:] = values
        return arrays

    def __missing__(self, size: int) -> tuple[memoryview, memoryview, tuple[Integers, Floats]]:
        slots, values = memoryview(bytearray(size)), memoryview(bytearray(size))
        made = slots, values, (np.frombuffer(slots, np.int64), np.frombuffer(values))
        if size <= 8 * _LARGEST_BUFFER:
            self[size] = made
        return made


def _picker(keys: Sequence[Any]) -> Callable[[Any], tuple[Any, ...]]:
    return itemgetter(*keys) if len(keys) > 1 else lambda x: (x[keys[0]],) if keys else ()


class Layout:
    """`read(pick(x))` gives a sample's slots and values, or raises a MISFIT. Its loops are all C's.

    It knows only what the table remembers, and so nothing that would change a habit. Where it
    `is_plain`, with one feature for each field, `fill(*pick(x))` puts a sample in `encoded`.
    """

    def __init__(self, table: FeatureTable, shape: type, keys: dict[str, Any]) -> None:
        self.shape: Any = shape
        self.width = len(keys)
        self.names_as_sent = tuple(keys)
        self._holding = Buffers().holding
        self._names = [name for name in in_field_order(keys) if table.fixed.get(name) != "ignore"]
        ignored = [key for name, key in keys.items() if table.fixed.get(name) == "ignore"]
        self.pick = _picker([keys[name] for name in self._names] + ignored)

        self._slots = b""  # a template, with the numbers' slots filled in
        self._slots_of: list[Read] = []
        self._values_of: list[Read] = []
        looked_up, watched, flags = [], [], []
        for place, name in enumerate(self._names):
            own, habit = table.number_slots.get(name), table.habits.get(name)
            if habit and habit.is_flag and name in table.slots:
                own = _pack_slot(table.slots[name])
                flags.append(place)
            if own:
                self._slots += own.replace(b"%", b"%%")
                self._values_of.append(pack_value if len(own) == 8 else _with_presence)
                watched += [place] * (len(own) == 8 and habit is not None)
                continue
            slots_of, values_of = _readers(table, name)
            self._slots += b"%b"
            self._slots_of.append(slots_of)
            self._values_of.append(values_of)
            looked_up.append(place)
        self._looked_up, self._watched = _picker(looked_up), _picker(watched)
        self._numbers = _picker(sorted(set(range(len(self._names))) - set(looked_up)))

        self.counts_gaps = bool(watched)
        self.flags = _picker(flags) if flags else None
        self.all_numbers = [table.kinds[name] for name in keys] == ["number"] * self.width
        self.is_plain = self._values_of == [pack_value] * self.width
        self.packer = struct.Struct(f"{self.width}d")
        slots = bytearray(self._slots % () if self.is_plain else b"")
        self.encoded = np.frombuffer(slots, np.int64), np.ones(self.width)
        self.fill = partial(self.packer.pack_into, self.encoded[1].data, 0)
        self._last: tuple[Any, ...] | None = None

    @classmethod
    def of(cls, table: FeatureTable, x: Any) -> Self | None:
        if type(x) is list and not table.notes.cover(len(x)):
            return None
        keys, times = {}, 0
        for key in x if type(x) is dict else range(len(x)):
            if (kind := table.kinds.get(name := str(key))) in (
                None,
                "text",
            ) or name in table.unsure:
                return None
            keys[name] = key
            times += kind == "time" and name in table.habits
        fits = 0 < len(keys) == len(x) <= limits.SAMPLE_FEATURES // 2
        is_whole = table.watched.issubset(keys)  # or their gaps would go uncounted
        return cls(table, type(x), keys) if fits and is_whole and times < 2 else None

    def read(self, picked: tuple[Any, ...]) -> tuple[Integers, Floats]:
        # A sample is often predicted, and learned straight after. An array may have changed since.
        if picked == self._last and _CONSTANT.issuperset(map(type, self._numbers(picked))):
            return self.encoded
        values = b"".join(map(call, self._values_of, picked))
        if self.counts_gaps and (total := sum(self._watched(picked))) != total:
            raise ValueError("a gap has to be counted")
        if self.flags and not FLAGS.issuperset(self.flags(picked)):
            raise ValueError("a flag has a third value")
        slots = self._slots % (*map(call, self._slots_of, self._looked_up(picked)),)
        self.encoded, self._last = self._holding(slots, values), picked
        return self.encoded

    def read_all(self, xs: Sequence[Any]) -> Matrix | None:
        if not self.all_numbers:
            return None
        if set(map(type, xs)) != {self.shape} or set(map(len, xs)) != {self.width}:
            return None
        pick, pack = self.pick, self.packer.pack
        try:
            packed = b"".join([pack(*pick(x)) for x in xs])
        except MISFIT:
            return None
        return self.matrix(self._names, packed)

    def matrix(self, names: Sequence[str], packed: bytes) -> Matrix | None:
        """None if a code in it may have lost digits."""
        values = np.frombuffer(packed).reshape(-1, self.width)
        is_exact = (self.is_plain and not self.flags) or not (abs(values) >= 2**53).any()
        return Matrix(names, values) if is_exact else None


def _with_presence(value: Any) -> bytes:
    return _TWO_ABSENT if value is None or value != value else pack_value(value) + ONE


def _readers(table: FeatureTable, field: str) -> tuple[Read, Read]:
    """Of a value's slots, and of its values."""
    if table.kinds[field] != "time":
        slots, values = table.known_values(field)
        return slots.__getitem__, values.__getitem__
    cache = table.cache[field + "."]

    def slots_of(time: str) -> bytes:
        return b"".join([_pack_slot(cache[part]) for part in of_text(time) or [""]])

    return slots_of, lambda time: ONE * len(of_text(time))
