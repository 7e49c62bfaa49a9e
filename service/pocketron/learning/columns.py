"""Declaring a table of numbers. Growing, moving, relabelling and saving follow from that."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Sizes = Mapping[str, int]
Bounds = tuple[float, float]

# What a saved model may hold: all that learning can reach, and nothing that overflows a score.
COUNT, POSITIVE, SIZE, KEY, SHARE = (0, 2**53), (0, 2e30), (-2e30, 2e30), (0, 2**32), (0, 1)
LABEL = -1, 255  # these bounds also say that it follows labels that move


class Column(NamedTuple):
    shape: tuple[int | str, ...]  # a size is a number or a name, such as "slots"
    kind: str = "f8"
    bounds: Bounds | None = COUNT  # None if it is not saved
    initial: float = 0  # in a new row, and in a model saved before there was such a column
    signed: bool = False  # it points toward the positive one of two labels
    additive: bool = False  # merging two labels adds theirs
    sparse: bool = False  # most of it stays zero, so only the rest is saved

    def sized(self, sizes: Sizes) -> tuple[int, ...]:
        return tuple([sizes[size] if type(size) is str else size for size in self.shape])  # type: ignore[misc]

    def blank(self, shape: tuple[int, ...]) -> Array:
        array = np.zeros(shape, self.kind).view(Table)
        array.column = self
        if self.initial:
            array[...] = self.initial
        return array


class Table(Array):
    __slots__ = ("column",)
    column: Column


def table(*shape: int | str, **about: Any) -> Array:
    """It has no room yet along the sizes that are named."""
    return Column(shape, **about).blank(tuple([0 if type(n) is str else int(n) for n in shape]))


def scratch(*shape: int | str, kind: str = "f8") -> Array:
    """A table that is not saved: it follows from the settings, or from the sample at hand."""
    return table(*shape, kind=kind, bounds=None)
