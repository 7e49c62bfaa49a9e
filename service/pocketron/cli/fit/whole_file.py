"""A whole file as one matrix, its features made and named as the streaming learner's are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pocketron import limits
from pocketron.cli.options import ReadOptions
from pocketron.cli.reading import BadRow, Batch, Purpose, Table, locate, open_table, read_batches
from pocketron.cli.terminal import count, note
from pocketron.errors import InputError, quote
from pocketron.learning.batch import Inputs, Matrix
from pocketron.learning.labels import Label
from pocketron.learning.model import Model
from pocketron.learning.settings import Kind, read_settings
from pocketron.textbook.dataset import Floats, NamedRows

MOST_CELLS = 25_000_000  # rows times features; a fit holds about five copies of them


@dataclass(frozen=True)
class WholeFile:
    X: NamedRows
    y: list[Label]
    kinds: dict[str, Kind]
    name: str
    lines: list[int]  # where in the file each row is
    unit: str


def read_whole(path: str, options: ReadOptions, skip_bad: bool) -> WholeFile:
    with open_table(path, options, Purpose(in_order=False, scale=False)) as table:
        collector, bad, unlabelled = _Collector(table), [], 0
        for batch in read_batches(table):
            if batch.bad and not skip_bad:
                error = InputError(locate(table, batch.bad[0]))
                error.add_note("--skip-bad would count bad rows and go on")
                raise error
            bad += batch.bad
            unlabelled += batch.unlabelled
            collector.add(batch)
        if unlabelled:
            note(f"passed over {count(unlabelled, 'row')} with no label")
        if bad:
            note(f"skipped {count(len(bad), 'bad row')}, the first at {locate(table, bad[0])}")
        return collector.finish()


class _Collector:
    def __init__(self, table: Table) -> None:
        self.table = table
        if table.options.entity:
            raise InputError("a history needs a stream; give --entity to `pocketron evaluate`")
        settings = {"scale": False, "use": "current", "max_features": limits.MAX_FEATURES}
        model = Model(read_settings(settings | {"fields": table.declarations()}))
        self.features, self.encoder = model.features, model.encoder
        self.parts: list[tuple[Any, Any, Any]] = []  # rows, slots and the values at them
        self.labels: list[Label] = []
        self.lines: list[int] = []
        self.list_length: int | None = None

    def add(self, batch: Batch) -> None:
        for line, extra in zip(batch.lines, batch.extras, strict=False):
            if extra.get("w", 1) != 1:
                raise self._refusal(line, "the textbook rule takes no weight 'w'; leave it out")
        inputs = batch.x
        if not isinstance(inputs, Matrix):
            for line, x in zip(batch.lines, inputs, strict=True):
                self._check_length(x, line)
        self.parts.append(self._encode(inputs, batch.lines))
        self.labels += batch.labels()
        self.lines += batch.lines
        if len(self.lines) * len(self.features.slots) > MOST_CELLS:
            raise InputError(
                f"{self.table.source.name}: {count(len(self.lines), 'row')} of "
                f"{count(len(self.features.slots), 'feature')} pass the limit of {MOST_CELLS:,} "
                "cells; leave columns out with --ignore, or stream it with `pocketron evaluate`"
            )

    def finish(self) -> WholeFile:
        features, table = self.features, self.table
        rows = np.full((len(self.lines), len(features.names)), np.nan)
        for row, slot, values in self.parts:
            rows[row, slot] = values
        # Columns as the file has them, since --initial-weights and the plot's axes follow them.
        places = {column.name: place for place, column in enumerate(table.fields)}

        def place(name: str) -> tuple[int, str]:
            return places.get(
                features.owner(name) or "", len(places)
            ), "" if name in features.kinds else name

        names = tuple(sorted(features.slots, key=place))
        rows = rows[:, [features.slots[name] for name in names]]
        self._note_gaps(rows, names)
        rows[np.isnan(rows)] = 0.0
        self._note_sizes(rows, names)
        X = NamedRows(rows, names)
        return WholeFile(X, self.labels, features.kinds, table.source.name, self.lines, table.unit)

    def _encode(self, inputs: Inputs, lines: Sequence[int]) -> tuple[Any, Any, Any]:
        try:
            encoded, slots, values = self.encoder.batch(inputs, grow=True)
        except InputError as error:
            raise self._refusal(lines[error.index or 0], error.reason) from None
        rows = np.repeat(np.arange(len(encoded)), np.diff(encoded["end"], prepend=0))
        present = ~np.isnan(values)
        slots = np.resize(slots, len(values))
        return len(self.lines) + rows[present], slots[present], values[present]

    def _check_length(self, x: Any, line: int) -> None:
        if not isinstance(x, list):
            return
        if self.list_length not in (None, len(x)):
            raise self._refusal(
                line,
                f"the rows are ragged: this one has {count(len(x), 'value')} "
                f"and the first has {self.list_length:,}",
            )
        self.list_length = len(x)

    def _note_gaps(self, rows: Floats, names: tuple[str, ...]) -> None:
        gaps = np.isnan(rows) & [self.features.kinds.get(name) == "number" for name in names]
        if gaps.any():
            row, column = np.unravel_index(gaps.argmax(), gaps.shape)
            note(
                f"note: {count(int(gaps.sum()), 'missing number')} counted as 0, first for "
                f"{quote(names[column])} in {self.table.unit} {self.lines[row]}"
            )

    def _note_sizes(self, rows: Floats, names: tuple[str, ...]) -> None:
        """The textbook rule does not scale, so it hardly sees columns beside a far larger one."""
        sizes = np.abs(rows).mean(axis=0) if len(rows) else np.zeros(0)
        if len(sizes) > 1 and sizes.max() > 1000 * np.sort(sizes)[-2] > 0:
            name = names[sizes.argmax()]
            note(
                f"note: {quote(name)} dwarfs the other columns, and so decides nearly alone; "
                f"if it is an id, give --ignore {name}"
            )

    def _refusal(self, line: int, reason: str) -> InputError:
        return InputError(locate(self.table, BadRow(line, reason)))
