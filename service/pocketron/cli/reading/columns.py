"""A file's column, and its values where Arrow has read them all at once."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, types

from pocketron.cli.reading import cells
from pocketron.cli.reading.dates import Dates, is_date
from pocketron.errors import quote
from pocketron.learning import arrow
from pocketron.learning.batch import is_exact
from pocketron.learning.features import habits
from pocketron.learning.features.kinds import tidy
from pocketron.learning.settings import Kind


@dataclass
class Column:
    position: int
    title: str | None  # as the file names it
    name: str = ""  # as the model names it
    kind: Kind | None = None  # None until a value shows it
    flagged: bool = False
    misleads: bool = False  # a model that goes by the first value would take another kind
    is_decimal: bool = False  # its first cells are plain numbers, not all of them whole
    dates: Dates | None = None
    oddity: str = ""
    _spellings: dict[str, str] = field(default_factory=dict)
    _seen: set[str] = field(default_factory=set)

    def watch(self, value: str) -> None:
        """Look out for two categories that may be one, such as 'Oslo' and 'OSLO'."""
        if self.kind == "category" and value not in self._seen and len(self._seen) < 1000:
            self._seen.add(value)
            other = self._spellings.setdefault(cells.fold(value), value)
            if tidy(other) != tidy(value):
                pair = f"{quote(other)} and {quote(value)}"
                self.oddity = f"has {pair}, which count as different categories"

    def __str__(self) -> str:
        return f"column {quote(self.title) if self.title else self.position}"


def kind_of(texts: list[str]) -> Kind | None:
    """What most of a column's first cells are."""
    filled = [text for text in texts if not cells.is_missing(text)]
    first = filled[:200]
    if not filled:
        return None
    # Many different words among numbers make a column of codes.
    strays = {text for text in first if not cells.is_number(text)}
    if cells.mostly_numbers(first) and len(strays) < max(2, len(first) / 5):
        return "number"
    kinds = Counter("time" if is_date(it) else habits.read("", it, habits.NEW).kind for it in first)
    if 2 * kinds["time"] > len(first):
        return "time"
    return (
        "text" if 2 * kinds["text"] > len(first) and 2 * len({*first}) > len(first) else "category"
    )


def read_array(
    column: Column, array: Any, read: Callable[[Column, str], Any]
) -> tuple[Any, list[Any] | None]:
    """Numbers, or else positions in a list of values. Each distinct cell is read once."""
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if column.kind == "number" and (types.is_floating(array.type) or types.is_integer(array.type)):
        numbers = arrow.numbers(array)
        if types.is_floating(array.type) or is_exact(numbers):
            return numbers, None
    distinct, places = arrow.distinct(array)
    if column.kind == "number" and types.is_string(distinct.type):
        plain = compute.match_substring_regex(distinct, r"^-?(0|[1-9][0-9]{0,14})$")
        if not plain.false_count:
            return np.append(arrow.numbers(distinct), np.nan)[places], None
    levels = [read(column, it) if type(it) is str else it for it in distinct.to_pylist()] + [None]
    numbers = np.array([it if type(it) is float else np.nan for it in levels])
    if column.kind == "number" and all(it is None or type(it) is float for it in levels):
        return numbers[places], None
    return np.where(np.isinf(numbers), np.inf, np.arange(len(levels)))[places], levels


def read_labels(array: Any, labels: cells.Labels) -> tuple[Any, Any]:
    """The labels that there are, and which rows have one."""
    distinct, places = arrow.distinct(array)
    found: list[Any] = []
    for value in distinct.to_pylist():
        try:
            found.append(labels.read("" if value is None else str(value)))
        except cells.NoLabel:
            found.append(None)
    known = [label for label in found if label is not None]
    labelled = np.array([label is not None for label in found] + [False])[places]
    plain = {type(label) for label in known} in ({int}, {bool})
    filled = [known[0] if label is None and known else label for label in found]
    return np.array(filled, dtype=None if plain else object)[places[labelled]], labelled
