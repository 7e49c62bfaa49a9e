"""A file's column, and its values where Arrow has read them all at once."""

import shlex
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
from pyarrow import compute, types

from pocketron.cli.reading import cells
from pocketron.cli.reading.dates import Dates
from pocketron.errors import quote
from pocketron.learning import arrow
from pocketron.learning.batch import is_exact
from pocketron.learning.features import grammar
from pocketron.learning.features.kinds import GAP, NESTED, NUMBER, TEXT, TIME, tidy
from pocketron.learning.settings import Kind

_PLAIN = r"^-?(0|[1-9][0-9]{0,14})%s$"  # cells that are just the double that Arrow makes of them
_FRACTIONS = {None: "", "point": r"(\.[0-9]+)?", "comma": "(,[0-9]+)?"}


@dataclass
class Column:
    position: int
    title: str | None  # as the file names it
    name: str = ""  # as the model names it
    kind: Kind | None = None  # None until a value shows it
    flagged: bool = False
    is_decimal: bool = False  # its first cells are numbers, not all of them whole
    has_words: bool = False  # among its first numbers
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

    @property
    def argument(self) -> str:
        """As a flag takes it in a shell."""
        return shlex.quote(self.title or str(self.position))

    def __str__(self) -> str:
        return f"column {quote(self.title) if self.title else self.position}"


def kind_of(texts: list[str]) -> Kind | None:
    """What most of a column's first cells are."""
    readings = ((text, grammar.read(text).kind) for text in texts)
    first = [*islice((pair for pair in readings if pair[1] != GAP), 200)]
    kinds = Counter(kind for _, kind in first)
    if 2 * kinds[NESTED] >= len(first):  # or there are none
        return None
    # Many different words among numbers make a column of codes.
    strays = {text for text, kind in first if kind != NUMBER and not text.isdigit()}
    if 2 * kinds[NUMBER] >= len(first) and len(strays) < max(2, len(first) / 5):
        return "number"
    if 2 * kinds[TIME] > len(first):
        return "time"
    return "text" if 2 * min(kinds[TEXT], len({*first})) > len(first) else "category"


def read_array(
    column: Column, array: Any, read: Callable[[Column, str], Any], decimal: str | None
) -> tuple[Any, list[Any] | None]:
    """Numbers, or else positions in a list of values. Each distinct cell is read once."""
    if column.kind == "number" and (types.is_floating(array.type) or types.is_integer(array.type)):
        numbers = arrow.numbers(array)
        if types.is_floating(array.type) or is_exact(numbers):
            return numbers, None
    distinct, places = arrow.distinct(array)
    if column.kind == "text":  # of which a file settles nothing
        return places, [*(cell if cell != "" else None for cell in distinct.to_pylist()), None]
    numbers = np.full(len(distinct) + 1, np.nan)
    if column.kind == "number" and types.is_string(distinct.type):
        plain = compute.match_substring_regex(distinct, _PLAIN % _FRACTIONS[decimal])
        found = arrow.numbers(compute.replace_substring(distinct.filter(plain), ",", "."))
        numbers[np.flatnonzero(arrow.numbers(plain))] = found
        distinct = distinct.filter(compute.invert(plain))
    others = np.flatnonzero(np.isnan(numbers))
    values = [read(column, cell) if type(cell) is str else cell for cell in distinct.to_pylist()]
    numbers[others[:-1]] = [value if type(value) is float else np.nan for value in values]
    if column.kind == "number" and all(value is None or type(value) is float for value in values):
        return numbers[places], None
    levels = numbers.tolist()
    for place, value in zip(others.tolist(), [*values, None], strict=True):
        levels[place] = value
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
