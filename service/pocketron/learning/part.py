"""A part of a learner, whose numbers are read alike by compiled code and by Python.

    class Tally(Part):
        saved = {"total": COUNT}

        def __init__(self) -> None:
            self.total = 0
            self.counts = table("labels", kind="i8", additive=True)

The .pxd file beside a module gives its attributes their C types. Inside compiled code a table is a
typed memory view, and from outside it is a NumPy array.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from pocketron.learning.columns import LABEL, Array, Bounds, Column, Sizes, Table
from pocketron.learning.indexes import NO_LABEL

_NONE_SAVED: Mapping[str, Bounds] = {}
_declared: dict[type, dict[str, Column]] = {}


class Part:
    """Tables may have room for more than is in use. What is learned never depends on that room."""

    saved = _NONE_SAVED  # the lone numbers that are, with their bounds

    def __getattribute__(self, name: str) -> Any:
        value = object.__getattribute__(self, name)
        return np.asarray(value.base) if type(value).__name__ == "_memoryviewslice" else value

    def tables(self) -> list[tuple[str, Column, Array]]:
        if type(self) not in _declared:
            _declared[type(self)] = dict(self._declarations())
        return [
            (name, column, getattr(self, name)) for name, column in _declared[type(self)].items()
        ]

    def _declarations(self) -> Iterator[tuple[str, Column]]:
        for name in dir(self):
            with suppress(AttributeError):
                value = object.__getattribute__(self, name)
                yield name, (value if isinstance(value, Table) else value.base).column

    def sizes(self, shared: Sizes) -> Sizes:
        """A class adds the sizes that are its own."""
        return shared

    def make_room(self, shared: Sizes) -> None:
        sizes = self.sizes(shared)
        for name, column, array in self.tables():
            shape = tuple(map(max, column.sized(sizes), array.shape))
            if shape != array.shape:
                larger = column.blank(shape)
                larger[tuple(map(slice, array.shape))] = array
                setattr(self, name, larger)

    def move_slots(self, sources: list[int], targets: list[int], size: int) -> None:
        """Follow the feature table, which has moved these features and now has `size` slots."""
        for _, column, array in self.tables():
            if column.shape[0] == "slots":
                array[targets] = array[sources]
                array[size:] = column.initial

    def swap_labels(self) -> None:
        """Two labels change sides: turn around all that they taught."""
        for _, column, array in self.tables():
            axes = [axis for axis, size in enumerate(column.shape) if size == "labels"]
            if axes and column.bounds:
                array[...] = np.flip(array, tuple(axes)).copy()
            if column.signed:
                array[...] = 0.0 - array
        self._relabel([1, 0])

    def drop_label(self, label: int, into: int) -> None:
        """Later labels move down by one. Its counts go to `into`, unless that is NO_LABEL."""
        for _, column, array in self.tables():
            for axis, size in enumerate(column.shape):
                if size in ("labels", "vectors"):
                    by_label = np.moveaxis(array, axis, 0)
                    if column.additive and into != NO_LABEL:
                        by_label[into] += by_label[label]
                    last = len(by_label) - 1
                    by_label[label:last] = by_label[label + 1 :].copy()
                    by_label[last] = column.initial
        merged = [into if old == label else old for old in range(LABEL[1] + 1)]
        self._relabel([new - (new > label) for new in merged])

    def _relabel(self, indexes: list[int]) -> None:
        new_index = np.array([*indexes, NO_LABEL])
        for _, column, array in self.tables():
            if column.bounds is LABEL:
                array[...] = new_index[array]
        for name, bounds in self.saved.items():
            if bounds is LABEL:
                setattr(self, name, int(new_index[getattr(self, name)]))

    def disagreements(self) -> list[str]:
        """What does not hold that must, in a model that was loaded."""
        return []
