"""Rows that were read, with their lines, and the rows that could not be."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from pocketron.cli.reading.cells import NoLabel
from pocketron.errors import InputError
from pocketron.learning.batch import Matrix
from pocketron.learning.labels import Label

BATCH_ROWS = 5000  # when rows are Python objects


class NoRow(NoLabel):
    """A record that holds no row, such as Debezium's for a delete."""


class BadRow(NamedTuple):
    line: int
    reason: str


@dataclass
class Batch:
    """Good rows, by column where they are plain enough, and the bad rows found among them."""

    lines: Any = field(default_factory=list)  # a list or a range
    x: Any = field(default_factory=list)  # a list of samples, or a Matrix
    y: Any = field(default_factory=list)  # a list or an array; empty when there are no labels
    extras: list[dict[str, Any]] = field(default_factory=list)  # "id" and "w", if rows have them
    bad: list[BadRow] = field(default_factory=list)
    unlabelled: int = 0  # rows that were passed over
    fraction_read: float | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> "Batch":
        return Batch(self.lines[rows], self.x[rows], self.y[rows], self.extras[rows])

    def labels(self) -> list[Label]:
        return self.y if isinstance(self.y, list) else self.y.tolist()

    def samples(self) -> list[dict[str, Any]]:
        """The rows as the service takes them."""
        xs = self.x.records() if isinstance(self.x, Matrix) else self.x
        samples = [{} if x is None else {"x": x} for x in xs]
        for sample, label in zip(samples, self.labels(), strict=False):
            sample["y"] = label
        for sample, extra in zip(samples, self.extras, strict=False):
            sample.update(extra)
        return samples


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
            except NoLabel:
                batch.unlabelled += 1
            except InputError as error:
                batch.bad.append(BadRow(line, error.reason))
        yield batch
