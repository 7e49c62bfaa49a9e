"""What every kind of file becomes: columns with their roles, and batches of rows.

The model reads values. A column's kind here only says how its cells are spelled in this file.
"""

import math
import re
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from pocketron import limits
from pocketron.cli.options import ReadOptions
from pocketron.cli.reading import cells
from pocketron.cli.reading.batches import Batch
from pocketron.cli.reading.columns import Column, kind_of, read_array, read_labels
from pocketron.cli.reading.dates import Dates
from pocketron.cli.reading.source import Source
from pocketron.cli.terminal import count, listing
from pocketron.errors import InputError, quote
from pocketron.learning.batch import Matrix
from pocketron.learning.features import grammar
from pocketron.learning.features.kinds import NUMBER
from pocketron.learning.labels import Label
from pocketron.learning.settings import Kind

__all__ = ["Column", "OtherTable", "Purpose", "Table", "as_position"]

_FLAGGED: tuple[Kind, ...] = ("number", "category", "text", "time", "entity", "ignore")
_INFINITE = "with an infinite number, which was taken as absent", "cell"
_ENDLESS = math.inf, -math.inf


class OtherTable(InputError):
    """It lacks the rows or the columns that are wanted, which another sheet may have."""


@dataclass(frozen=True)
class Purpose:
    """What the rows are for, and what the model that will get them knows already."""

    labelled: bool = True
    id_column: str | None = None
    fields: Mapping[str, Kind] = field(default_factory=dict)
    labels: Sequence[Label] = ()
    in_order: bool = True  # whether the order of the rows matters
    by_time: bool = False  # whether they must be in order of time, even with no entities


class Table(ABC):
    """An open file. `format` and `remarks` say what was understood of it."""

    format = ""
    unit = "line"
    may_gain_fields = False

    def __init__(self, source: Source, options: ReadOptions, purpose: Purpose) -> None:
        self.source, self.options, self.purpose = source, options, purpose
        self.columns: list[Column] = []
        self.fields: list[Column] = []
        self.label: Column | None = None
        self.id: Column | None = None
        self.labels = cells.Labels(purpose.labels)
        self._numbers = cells.Numbers(options.decimal, "", ())
        self.remarks: list[str] = []
        self.counts: Counter[tuple[str, str]] = Counter()  # by what is said of them, and their noun
        self.is_scouting = False  # its dates are watched, and not read

    @abstractmethod
    def batches(self) -> Iterator[Batch]: ...

    @property
    def fraction_read(self) -> float | None:
        return self.source.fraction_read

    def closing_remarks(self) -> list[str]:
        """What only the rows themselves have shown."""
        respelled = list(self.labels.respelled.items())[:10]
        remarks = [f"the label {quote(was)} was read as {quote(now)}" for was, now in respelled]
        labels = self.labels.distinct()
        if self.label and len(labels) == 1 and not (self.options.label or self.purpose.labels):
            remarks.append(
                f"{self.label} holds only {quote(labels.pop())}; "
                "if it is not the label, give --label"
            )
        if words := sorted(self.labels.gaps - {""}):
            remarks.append(
                f"{listing(map(quote, words))} was taken for no label; "
                "if it is one, name all the labels with --classes"
            )
        remarks += (f"{count(n, noun)} {what}" for (what, noun), n in self.counts.items() if n)
        return remarks + [f"{column} {column.oddity}" for column in self.fields if column.oddity]

    def declarations(self) -> dict[str, Kind]:
        """The kinds that a new model has to be told."""
        return {
            column.name: column.kind for column in self.fields if column.flagged and column.kind
        }

    def _named(self) -> list[str]:
        """What the flags give as columns."""
        given = [it for kind in _FLAGGED for it in getattr(self.options, kind) or ()]
        parts = [part for it in given for part in it.split(",")]
        return [it for it in (self.options.label, self.purpose.id_column, *parts) if it]

    def _assign_roles(self, columns: list[Column], label: Column | None = None) -> None:
        """Choose the label, the id and the fields. `label` is the choice when no flag makes it."""
        self.columns = columns
        self._apply_flags()
        if self.purpose.id_column is not None:
            self.id = self._find(self.purpose.id_column, "--id")
        if self.options.label is not None:
            label = self._find(self.options.label, "--label")
        elif self.purpose.labelled:
            left = [c for c in columns if c.kind != "ignore" and c is not self.id]
            label = left[-1] if left else None
        if label is not None and label.flagged and label.kind in ("text", "entity", "ignore"):
            raise InputError(f"{label} is the label and --{label.kind}; give another --label")
        self.label = label
        others = [column for column in columns if column is not label and column is not self.id]
        if self.id and label and self.purpose.labelled:  # late labels: the server has the fields
            for column in others:
                column.kind = "ignore"
            return
        self._choose_fields(others)
        if not (self.fields or self.may_gain_fields):
            raise OtherTable(
                "it has no column to use besides the label; "
                "if the columns were not told apart, give --separator"
            )

    def _apply_flags(self) -> None:
        for kind in _FLAGGED:
            for given in getattr(self.options, kind) or ():
                whole = any(given == column.title for column in self.columns)
                for part in [given] if whole else given.split(","):
                    column = self._find(part, f"--{kind}")
                    if column.flagged and column.kind != kind:
                        raise InputError(f"{column} is given as --{column.kind} and as --{kind}")
                    column.kind, column.flagged = kind, True

    def _choose_fields(self, columns: list[Column]) -> None:
        """Unnamed fields count from 0, as in a list, so a file may come with or without labels."""
        known = self.purpose.fields
        spellings = {name.casefold(): name for name in known}
        taken = {self.label.title} if self.label else set()
        for at, column in enumerate(columns):
            name = column.title or str(at)
            if len(whole := name.encode(errors="replace")) > limits.NAME_BYTES:
                name = f"{whole[:80].decode(errors='ignore')}…{zlib.crc32(whole):08x}"
                self.remarks.append(f"column {column.position} has a long name, cut to '{name}'")
            column.name = name if name in known else spellings.get(name.casefold(), name)
            if column.kind == "ignore":
                continue
            if column.name in taken:
                raise InputError(
                    f"two columns are named {quote(column.name)}; "
                    f"rename one, or give --ignore {column.position}"
                )
            taken.add(column.name)
            kind = known.get(column.name)
            if column.flagged and kind not in (None, column.kind):
                raise InputError(
                    f"{column} is given as --{column.kind}, but the model has it as {quote(kind)}, "
                    "and a file does not change that; `pocketron change --field` does"
                )
            column.kind = kind or column.kind
        self.fields = [column for column in columns if column.kind != "ignore"]

    def _find(self, given: str, flag: str) -> Column:
        for spell in (str, lambda text: text.strip().casefold()):
            for column in self.columns:
                if column.title and spell(column.title) == spell(given):
                    return column
        width = len(self.columns)
        if (position := as_position(given)) is not None and -width <= position < width:
            return self.columns[position]
        titles = listing(quote(column.title) for column in self.columns if column.title)
        raise OtherTable(
            f"{flag} {quote(given)} is not a column; give a position from 0 to {width - 1}"
            + (f" or one of {titles}" if titles else ", as the file has no header")
        )

    def _find_kinds(self, values_of: Callable[[Column], list[Any]]) -> None:
        for column in self.fields:
            if column.kind is None or column.dates is None:
                self._find_kind(column, values_of(column))

    def _find_kind(self, column: Column, values: list[Any]) -> None:
        values = [it for it in values if isinstance(it, str | int | float) and it == it]
        texts = [str(value).strip() for value in values]
        column.kind = column.kind or kind_of(texts)
        if column.kind == "number":
            words = (text for text in {*texts} if not cells.is_number(text))
            column.has_words = not all(map(cells.is_missing, words))
        column.dates = column.dates or Dates(self.options.dates)
        for text in texts if column.kind == "time" else ():
            column.dates.watch(text)

    def _read(self, column: Column, cell: str) -> Any:
        """A cell with this file's way of writing numbers and dates taken out of it."""
        text = cell.strip()
        if column.kind is None and not text.startswith(("[", "{")):
            self._find_kind(column, [cell])
        try:
            if column.kind == "number":
                value = self._numbers.read(text)
                if type(value) is str and not (column.oddity or text.isdigit()):
                    is_word = grammar.read(text).kind != NUMBER
                    column.oddity = f"has words among its numbers, such as {quote(text)}" * is_word
                # After words, the model may take a gap such as "NA" for one of them.
                return text if value is None and column.has_words else value
            if column.kind == "time" and column.dates:
                return column.dates.watch(text) if self.is_scouting else column.dates.read(text)
        except InputError as error:
            raise InputError(f"{quote(text)} in {column} {error.reason}") from None
        column.watch(cell)
        return cell

    def _finite(self, x: dict[str, Any]) -> dict[str, Any]:
        for name, value in x.items():
            if type(value) is float and value in _ENDLESS:
                x[name] = None
                self.counts[_INFINITE] += 1
        return x

    def _read_columns(self, arrays: Mapping[int, Any], lines: range) -> Batch | None:
        """Arrow's arrays, by the position of their columns. None means: read these by rows."""
        if self.id:
            return None
        values = np.empty((len(self.fields), len(lines)))
        levels: dict[str, list[Any]] = {}
        batch = Batch(lines)
        try:
            for at, column in enumerate(self.fields):
                array = arrays[column.position]
                values[at], found = read_array(column, array, self._read, self._numbers.decimal)
                levels |= {} if found is None else {column.name: found}
            if self.label and self.purpose.labelled:
                batch.y, labelled = read_labels(arrays[self.label.position], self.labels)
                if len(batch.y) < len(lines):
                    values, batch.lines = values[:, labelled], np.array(lines)[labelled].tolist()
                    batch.unlabelled = len(lines) - len(batch.y)
        except (InputError, TypeError, pa.ArrowException):
            return None
        if (infinite := np.isinf(values)).any():
            values[infinite] = np.nan
            self.counts[_INFINITE] += int(infinite.sum())
        batch.x = Matrix([column.name for column in self.fields], values.T, levels)
        return batch


def as_position(given: str | None) -> int | None:
    return int(given) if given and re.fullmatch(r"-?[0-9]{1,9}", given) else None
