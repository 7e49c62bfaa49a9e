"""Rows that are made when they are asked for, since all at once they would fill the memory."""

from collections.abc import Callable, Sequence
from typing import Any

AT_ONCE = 1024


class LazyRows(Sequence[Any]):
    def __init__(self, make: Callable[[int], Any], places: range) -> None:
        self._make = make
        self._places = places

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return rows_of(self._make, self._places[index])
        return self._make(self._places[index])


def rows_of(make: Callable[[int], Any], places: range) -> Sequence[Any]:
    return [*map(make, places)] if len(places) <= AT_ONCE else LazyRows(make, places)
