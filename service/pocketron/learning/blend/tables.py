"""How a part of the blend declares its arrays, and what all the parts are handed."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from pocketron.learning.kernel.columns import Column

State = Any  # a named tuple with every part's tables; see state.py

SIZE = (-2e30, 2e30)
POSITIVE = (0, 2e30)
KEY = (0, 2**32)

NUMBER, CATEGORY, WORD = range(3)
MOST_VOICES = 12

# A part of a voice: the places in the sample of the one or two features behind it, and its amount.
Parts = Iterable[tuple[int, int, float]]
NONE, SIMILAR = -1, -2


class Voice(NamedTuple):
    weight: float  # to start from
    relative: bool = False  # it tells how a label's odds differ from the usual, not the odds
    chases: bool = False  # it follows the latest labels, and so misleads when they come sorted


class Table(NamedTuple):
    """A new record is all zeros. A size is a number, "slots", "labels", "vectors" or "window"."""

    shape: tuple[int | str, ...]
    columns: list[Column]
    saved: bool = True
    private: bool = False  # it holds users' samples


def scratch(shape: tuple[int | str, ...], **types: str) -> Table:
    return Table(shape, [Column(*pair) for pair in types.items()], saved=False)
