"""What every kind of file becomes: columns with their roles, and batches of rows."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading.cells import Labels, Numbers, fold, tidy
from pocketron.cli.reading.source import Source
from pocketron.cli.terminal import listing
from pocketron.errors import InputError, quote
from pocketron.learning.batch import Inputs, Matrix
from pocketron.learning.features import times
from pocketron.learning.labels import Label
from pocketron.learning.settings import Kind

BATCH_ROWS = 5000  # when rows are Python objects
_FLAGGED: tuple[Kind, ...] = ("number", "category", "text", "time", "ignore")


@dataclass(frozen=True)
class Purpose:
    """What the rows are for, and what the model that will get them knows already."""

    labelled: bool = True
    id_column: str | None = None
    fields: Mapping[str, Kind] = field(default_factory=dict)
    labels: Sequence[Label] = ()
    in_order: bool = True  # whether the order of the rows matters


class BadRow(NamedTuple):
    line: int
    reason: str


@dataclass
class Batch:
    """Good rows, by column where they are plain enough, and the bad rows found among them."""

    lines: Any = field(default_factory=list)  # a list or a range
    x: Any = field(
        default_factory=list
    )  # a list of samples or an Arrow table of doubles and dictionaries
    y: Any = field(default_factory=list)  # a list or an array; empty when there are no labels
    extras: list[dict[str, Any]] = field(default_factory=list)  # "id" and "w", if rows have them
    bad: list[BadRow] = field(default_factory=list)
    fraction_read: float | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> "Batch":
        return Batch(self.lines[rows], self.x[rows], self.y[rows], self.extras[rows])

    def inputs(self) -> Inputs:
        """The rows as a model takes them."""
        return self.x if isinstance(self.x, list) else self._matrix()

    def _matrix(self) -> Matrix:
        columns, levels = [], {}
        for name, column in zip(self.x.column_names, self.x.columns, strict=True):
            if pa.types.is_dictionary(column.type):
                coded = column.combine_chunks()
                levels[name] = [cell.strip() or None for cell in coded.dictionary.to_pylist()]
                column = coded.indices
            columns.append(column)
        # By way of a tensor, since Arrow's to_numpy imports pandas, which takes a while.
        table = pa.Table.from_arrays(columns, names=self.x.column_names)
        parts = (part.to_tensor(null_to_nan=True) for part in table.to_batches())
        values = np.concatenate([np.asarray(part, np.float64) for part in parts])
        return Matrix(self.x.column_names, values, levels)

    def samples(self) -> list[dict[str, Any]]:
        """The rows as the service takes them."""
        xs = self.x if isinstance(self.x, list) else self._matrix().records()
        samples = [{} if x is None else {"x": x} for x in xs]
        labels = self.y if isinstance(self.y, list) else self.y.tolist()
        for sample, label in zip(samples, labels, strict=False):
            sample["y"] = label
        for sample, extra in zip(samples, self.extras, strict=False):
            sample.update(extra)
        return samples


@dataclass
class Column:
    position: int
    title: str | None  # as the file names it
    name: str = ""  # as the model names it
    kind: Kind | None = None  # None until a value shows it
    flagged: bool = False
    lookalikes: tuple[str, str] | None = None
    _values: dict[str, str] = field(default_factory=dict)
    _seen: set[str] = field(default_factory=set)

    def watch(self, value: str) -> None:
        """Look out for two categories that may be one, such as 'Oslo' and 'OSLO'."""
        if self.kind == "category" and value not in self._seen and len(self._seen) < 1000:
            self._seen.add(value)
            other = self._values.setdefault(fold(value).strip().rstrip("."), value)
            if tidy(other) != tidy(value):
                self.lookalikes = other, value

    def __str__(self) -> str:
        return f"column {quote(self.title) if self.title else self.position}"


class Table(ABC):
    """An open file. `format` and `remarks` say what was understood of it."""

    format = ""
    unit = "line"

    def __init__(self, source: Source, options: ReadOptions, purpose: Purpose) -> None:
        self.source, self.options, self.purpose = source, options, purpose
        self.columns: list[Column] = []
        self.fields: list[Column] = []
        self.label: Column | None = None
        self.id: Column | None = None
        self.labels = Labels(purpose.labels)
        self._numbers = Numbers(options.decimal, "", ())
        self.remarks: list[str] = []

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
        return remarks + [
            f"{column} has {' and '.join(map(quote, column.lookalikes))}, "
            "which count as different categories"
            for column in self.fields
            if column.lookalikes
        ]

    def declarations(self) -> dict[str, Kind]:
        """The kinds that a new model has to be told, because the values would not show them."""
        return {c.name: c.kind for c in self.fields if c.kind and (c.flagged or c.kind == "text")}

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
        if label is not None and label.flagged and label.kind in ("text", "ignore"):
            raise InputError(f"{label} is the label and --{label.kind}; give another --label")
        self.label = label
        others = [column for column in columns if column is not label and column is not self.id]
        if self.id and label and self.purpose.labelled:  # late labels: the server has the fields
            for column in others:
                column.kind = "ignore"
            return
        self._choose_fields(others)
        if not self.fields:
            raise InputError(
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
                    "and a field keeps its kind"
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
        raise InputError(
            f"{flag} {quote(given)} is not a column; give a position from 0 to {width - 1}"
            + (f" or one of {titles}" if titles else ", as the file has no header")
        )

    def _read_number(self, column: Column, cell: str) -> float | None:
        try:
            return self._numbers.read(cell)
        except InputError as error:
            raise InputError(f"{quote(cell)} in {column} {error.reason}") from None

    def _read_labels(self, column: pa.ChunkedArray) -> Any:
        """Read each distinct label once, and give them all as an array."""
        coded = column.combine_chunks()
        coded = coded if pa.types.is_dictionary(coded.type) else coded.dictionary_encode()
        if coded.null_count:
            raise InputError("the label is missing")
        labels = [self.labels.read(str(value)) for value in coded.dictionary.to_pylist()]
        codes: Any = np.from_dlpack(coded.indices)
        plain = {type(label) for label in labels} in ({int}, {bool})
        return np.array(labels, dtype=None if plain else object).take(codes)


def in_batches(
    rows: Iterable[tuple[int, Any]], add: Callable[[Batch, Any], None]
) -> Iterator[Batch]:
    """`add` puts a numbered row's values in the batch, or raises and puts none."""
    rows = iter(rows)
    while part := list(islice(rows, BATCH_ROWS)):
        batch = Batch()
        for line, row in part:
            try:
                add(batch, row)
                batch.lines.append(line)
            except InputError as error:
                batch.bad.append(BadRow(line, error.reason))
        yield batch


def as_position(given: str | None) -> int | None:
    return int(given) if given and re.fullmatch(r"-?[0-9]{1,9}", given) else None


def kind_of_words(values: Iterable[str]) -> Kind | None:
    """Text if the values run to several words and seldom repeat; else a time or a category."""
    filled = [value for value in values if value]
    if not filled:
        return None
    if len(times.of_text(filled[0])) == 2:  # as the model will decide
        return "time"
    wordy = sum(len(value.split()) for value in filled) >= 4 * len(filled)
    return "text" if wordy and 2 * len(set(filled)) > len(filled) else "category"
