"""A shortcut for the commonest stream: the same number fields in every sample."""

import struct
import threading
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, Self

import numpy as np

from pocketron import limits
from pocketron.learning.batch import Matrix
from pocketron.learning.features import FeatureTable
from pocketron.learning.memory import Floats
from pocketron.learning.values import in_field_order

_MISFIT = KeyError, OverflowError, struct.error


class _Buffer(threading.local):
    """Filling an array is quicker than making one. Each thread has its own."""

    def __init__(self, packer: struct.Struct) -> None:
        values = np.zeros(packer.size // 8)
        self.parts = values, partial(packer.pack_into, values.data, 0)


class Layout:
    """Reads samples like `x`, whose fields the table must know as numbers."""

    def __init__(self, table: FeatureTable, x: Any, keys: dict[str, Any]) -> None:
        self.shape, self.width = type(x), len(x)
        self.names_as_sent = tuple(keys)
        self._names = in_field_order(keys)
        self.slots = np.array([table.slots[name] for name in self._names], np.int64)
        ordered = [keys[name] for name in self._names]
        self._pick: Callable[[Any], Sequence[Any]] = (
            itemgetter(*ordered) if len(ordered) > 1 else lambda x: (x[ordered[0]],)
        )
        self.packer = struct.Struct(f"{self.width}d")
        self._buffer = _Buffer(self.packer)

    @classmethod
    def of(cls, table: FeatureTable, x: Any) -> Self | None:
        keys = {}
        for key in x if type(x) is dict else range(len(x)):
            if table.kinds.get(name := str(key)) != "number" or name not in table.slots:
                return None
            keys[name] = key
        return cls(table, x, keys) if 0 < len(keys) == len(x) <= limits.SAMPLE_FEATURES else None

    def read(self, x: Any) -> Floats | None:
        """The values, unchecked for size and good until the next call; None if `x` is unlike."""
        if type(x) is self.shape and len(x) == self.width:
            values, fill = self._buffer.parts
            try:
                fill(*self._pick(x))
            except _MISFIT:
                return None
            return values
        return None

    def read_all(self, xs: Sequence[Any]) -> Matrix | None:
        if set(map(type, xs)) != {self.shape} or set(map(len, xs)) != {self.width}:
            return None
        pick, pack = self._pick, self.packer.pack
        try:
            packed = b"".join([pack(*pick(x)) for x in xs])
        except _MISFIT:
            return None
        return Matrix(self._names, np.frombuffer(packed).reshape(-1, self.width))
