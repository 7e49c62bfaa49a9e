"""The encoder's shortcut for samples that repeat the same flat fields and known categories."""

import struct
from collections.abc import Callable, Sequence
from functools import partial
from operator import concat, itemgetter
from typing import Any, Self

import numpy as np

from pocketron.learning.batch import Matrix
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.features.values import in_field_order
from pocketron.learning.kernel.columns import Floats, Integers

MISFIT = KeyError, TypeError, OverflowError, struct.error
_KINDS = "number", "category", "ignore"


def _picker(keys: Sequence[Any]) -> Callable[[Any], tuple[Any, ...]]:
    return itemgetter(*keys) if len(keys) > 1 else lambda x: (x[keys[0]],)


class Layout:
    """`fill(*pick(x))` puts a sample in `encoded`, or raises a MISFIT. Its loops are all C's."""

    def __init__(self, table: FeatureTable, shape: type, keys: dict[str, Any]) -> None:
        self.shape: Any = shape
        self.width = len(keys)
        self.names_as_sent = tuple(keys)
        ordered = in_field_order(keys)
        numbers, categories, ignored = (
            [name for name in ordered if table.kinds[name] == kind] for kind in _KINDS
        )
        self.all_numbers = len(numbers) == self.width
        self._numbers = numbers
        self._table = table
        self.pick = _picker([keys[name] for name in numbers + categories + ignored])

        # Numbers are picked first, and these put the two kinds back in field order.
        place = {name: index for index, name in enumerate(numbers + categories)}
        places = [place[name] for name in ordered if name in place]
        self._arrange_slots = _picker(places)
        self._arrange_values = _picker([i if i < len(numbers) else -1 for i in places])
        self._number_slots = [table.slots[name] for name in numbers]
        self._prefixes = [name + "=" for name in categories]
        self._categories = slice(len(numbers), None)
        self._slot_of: Callable[[Any], int] = table.slots.__getitem__

        # Filling an array is quicker than making one.
        self.packer = struct.Struct(f"{len(places)}d")
        self.encoded = slots, values = np.zeros(len(places), np.int64), np.zeros(len(places))
        self._fill_slots = partial(struct.Struct(f"{len(places)}q").pack_into, slots.data, 0)
        self._fill_values = partial(self.packer.pack_into, values.data, 0)
        if self.all_numbers:
            slots[:] = self._number_slots
        self.fill: Callable[..., None] = self._fill_values if self.all_numbers else self._fill_mixed

    @classmethod
    def of(cls, table: FeatureTable, x: Any) -> Self | None:
        keys, used = {}, 0
        for key in x if type(x) is dict else range(len(x)):
            kind = table.kinds.get(name := str(key))
            if kind not in _KINDS or (kind == "number" and name not in table.slots):
                return None
            keys[name] = key
            used += kind != "ignore"
        fits = len(keys) == len(x) and 0 < used <= table.edition.sample_features
        return cls(table, type(x), keys) if fits else None

    def is_current(self) -> bool:
        """Whether the table still has its fields, and its numbers in the same slots."""
        table = self._table
        same_slots = [*map(table.slots.get, self._numbers)] == self._number_slots
        return same_slots and all(name in table.kinds for name in self.names_as_sent)

    def _fill_mixed(self, *picked: Any) -> None:
        found = map(self._slot_of, map(concat, self._prefixes, picked[self._categories]))
        self._fill_slots(*self._arrange_slots([*self._number_slots, *found]))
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
