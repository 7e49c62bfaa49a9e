"""A whole file as one matrix, its features made and named as the streaming learner's are."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pocketron import limits
from pocketron.cli.feeding import Feed
from pocketron.cli.options import ReadOptions
from pocketron.cli.reading import Batch, Purpose, Table, open_table
from pocketron.cli.terminal import count, note
from pocketron.errors import InputError, quote
from pocketron.learning.batch import Inputs, Matrix
from pocketron.learning.labels import Label
from pocketron.learning.model import Model
from pocketron.learning.settings import Kind, read_settings
from pocketron.textbook.dataset import Floats, NamedRows

MOST_CELLS = 25_000_000  # rows times features; a fit holds about five copies of them
BATCH_ROWS = 50_000


@dataclass(frozen=True)
class WholeFile:
    X: NamedRows
    y: list[Label]
    kinds: dict[str, Kind]
    name: str
    lines: list[int]  # where in the file each row is
    unit: str


def read_whole(path: str, options: ReadOptions, skip_bad: bool) -> WholeFile:
    with open_table(path, options, Purpose(in_order=False)) as table:
        collector = _Collector(table)
        feed = Feed(table, collector.add, verb="read", most=BATCH_ROWS, skip_bad=skip_bad)
        feed.run()
        if feed.interrupted:
            raise KeyboardInterrupt
        if feed.unlabelled:
            note(f"passed over {count(feed.unlabelled, 'row')} with no label")
        if feed.skipped:
            note(f"skipped {count(feed.skipped, 'bad row')}")
        return collector.finish()


class _Collector:
    def __init__(self, table: Table) -> None:
        self.table = table
        if table.options.entity:
            raise InputError("a history needs a stream; give --entity to `pocketron evaluate`")
        settings = {"scale": False, "use": "current", "max_features": limits.MAX_FEATURES}
        # A matrix needs one kind for each column, and the export reads values by the same.
        kinds = {c.name: c.kind for c in table.fields if c.kind and (c.flagged or c.kind != "time")}
        self.model = Model(read_settings(settings | {"fields": kinds}))
        self.features = self.model.features
        self.parts: list[tuple[Any, Any, Any]] = []  # rows, slots and the values at them
        self.labels: list[Label] = []
        self.lines: list[int] = []
        self.list_length: int | None = None

    def add(self, batch: Batch) -> None:
        for index, extra in enumerate(batch.extras):
            if extra.get("w", 1) != 1:
                raise InputError("the textbook rule takes no weight 'w'; leave it out", index)
        length = self.list_length if isinstance(batch.x, Matrix) else self._even_length(batch.x)
        self.parts.append(self._encode(batch.x))
        self.list_length = length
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
        kinds = features.kinds

        def place(name: str) -> tuple[int, str]:
            column = places.get(features.owner(name) or "", len(places))
            return column, "" if name in kinds else name

        names = tuple(sorted(features.slots, key=place))
        rows = rows[:, [features.slots[name] for name in names]]
        self._note_gaps(np.isnan(rows) & [kinds.get(name) == "number" for name in names], names)
        rows[np.isnan(rows)] = 0.0
        self._note_sizes(rows, names)
        X = NamedRows(rows, names)
        return WholeFile(X, self.labels, kinds, table.source.name, self.lines, table.unit)

    def _encode(self, inputs: Inputs) -> tuple[Any, Any, Any]:
        self.model.runner.check(inputs, True)
        rows = np.arange(len(self.lines), len(self.lines) + len(inputs))
        if isinstance(inputs, Matrix) and not inputs.levels:  # each number is its own feature
            filled = np.flatnonzero(~np.isnan(inputs.values).all(axis=0))
            names = [inputs.names[column] for column in filled.tolist()]
            self._encode_one(dict.fromkeys(names, 0.0))
            own = np.array([self.features.slots[name] for name in names], int)
            return rows[:, None], own, inputs.values[:, filled]
        records = inputs.records() if isinstance(inputs, Matrix) else inputs
        slots, values = zip(*map(self._encode_one, records), strict=True)
        return rows.repeat([*map(len, slots)]), np.concatenate(slots), np.concatenate(values)

    def _encode_one(self, x: Any) -> tuple[Any, Any]:
        """The slots of its features, and their values."""
        self.model.read(x)
        self.model.encoder.encode(False)
        self.model.encoder.learn(True)
        sample = self.model.learner.sample
        return np.array(sample.slots[: sample.size]), np.array(sample.values[: sample.size])

    def _even_length(self, xs: list[Any]) -> int | None:
        """That of every row that is a list."""
        length = self.list_length
        for index, x in enumerate(xs):
            if isinstance(x, list):
                if length not in (None, len(x)):
                    found = f"this one has {count(len(x), 'value')} and the first has {length:,}"
                    raise InputError(f"the rows are ragged: {found}", index)
                length = len(x)
        return length

    def _note_gaps(self, gaps: Any, names: tuple[str, ...]) -> None:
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
            for column in self.table.fields:
                if column.name == names[sizes.argmax()]:
                    note(
                        f"note: {quote(column.name)} dwarfs the other columns, and so decides "
                        f"nearly alone; if it is an id, give --ignore {column.argument}"
                    )
