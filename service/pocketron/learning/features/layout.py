"""The encoder's shortcut for samples that repeat the same flat fields and known categories."""

import struct
from collections.abc import Callable, Sequence
from functools import partial
from operator import getitem, itemgetter
from typing import Any, Self

import numpy as np

from pocketron import limits
from pocketron.learning.batch import Matrix
from pocketron.learning.compiled.arrays import Floats, Integers
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.features.times import of_text
from pocketron.learning.features.values import in_field_order

MISFIT = KeyError, TypeError, ValueError, OverflowError, struct.error
_KINDS = "number", "category", "time", "ignore"


Buffers = tuple[Callable[..., None], Callable[..., None], tuple[Integers, Floats]]


def buffers(size: int) -> Buffers:
    """Ways to fill slots and values, and their arrays. Filling is quicker than making anew."""
    arrays = slots, values = np.zeros(size, np.int64), np.ones(size)
    fill_slots = partial(struct.Struct(f"{size}q").pack_into, slots.data, 0)
    return fill_slots, partial(struct.Struct(f"{size}d").pack_into, values.data, 0), arrays


def _picker(keys: Sequence[Any]) -> Callable[[Any], tuple[Any, ...]]:
    return itemgetter(*keys) if len(keys) > 1 else lambda x: (x[keys[0]],)


class Layout:
    """`fill(*pick(x))` puts a sample in `encoded`, or raises a MISFIT. Its loops are all C's."""

    def __init__(self, table: FeatureTable, shape: type, keys: dict[str, Any]) -> None:
        self.shape: Any = shape
        self.width = len(keys)
        self.names_as_sent = tuple(keys)
        ordered = in_field_order(keys)
        numbers, categories, times, ignored = (
            [name for name in ordered if table.kinds[name] == kind] for kind in _KINDS
        )
        self.all_numbers = len(numbers) == self.width
        self._numbers = numbers
        self._table = table
        self.pick = _picker([keys[name] for name in numbers + categories + times + ignored])

        # They are picked kind by kind, and these put them back in field order.
        features = numbers + categories + [name for name in times for _ in ("hour", "weekday")]
        rank = {name: index for index, name in enumerate(ordered)}
        places = sorted(range(len(features)), key=lambda place: rank[features[place]])
        self._arrange_slots = _picker(places)
        self._arrange_values = _picker([i if i < len(numbers) else -1 for i in places])
        self._number_slots = [table.slots[name] for name in numbers]
        self._caches = [table.cache[name + "="] for name in categories]
        self._categories = slice(len(numbers), None)
        first_time = len(numbers + categories)
        self._times = [(i, table.cache[name + "."]) for i, name in enumerate(times, first_time)]

        self.packer = struct.Struct(f"{len(places)}d")
        self._fill_slots, self._fill_values, self.encoded = buffers(len(places))
        if self.all_numbers:
            self._fill_slots(*self._number_slots)
        self.fill: Callable[..., None] = self._fill_values if self.all_numbers else self._fill_mixed

    @classmethod
    def of(cls, table: FeatureTable, x: Any) -> Self | None:
        if type(x) is list and not table.notes.cover(len(x)):
            return None
        keys, used = {}, 0
        for key in x if type(x) is dict else range(len(x)):
            kind = table.kinds.get(name := str(key))
            if kind not in _KINDS or (kind == "number" and name not in table.slots):
                return None
            keys[name] = key
            used += {"ignore": 0, "time": 2}.get(kind, 1)
        fits = len(keys) == len(x) and 0 < used <= limits.SAMPLE_FEATURES
        return cls(table, type(x), keys) if fits else None

    def is_current(self) -> bool:
        """Whether the table still has its fields, and its numbers in the same slots."""
        table = self._table
        same_slots = [*map(table.slots.get, self._numbers)] == self._number_slots
        noted = self.shape is dict or table.notes.cover(self.width)
        return same_slots and noted and all(name in table.kinds for name in self.names_as_sent)

    def _fill_mixed(self, *picked: Any) -> None:
        slots = [*self._number_slots, *map(getitem, self._caches, picked[self._categories])]
        for place, cache in self._times:
            hour, weekday = of_text(picked[place])
            slots += cache[hour], cache[weekday]
        self._fill_slots(*self._arrange_slots(slots))
        self._fill_values(*self._arrange_values((*picked, 1.0)))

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
        return Matrix(self._numbers, np.frombuffer(packed).reshape(-1, self.width))
