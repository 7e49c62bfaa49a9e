"""ARFF, which SciPy reads, and LIBSVM, which river does."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Any

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading.records import Records, numbered_lines
from pocketron.cli.reading.source import Block, Source
from pocketron.cli.reading.table import Batch, Column, Purpose, in_batches
from pocketron.errors import InputError, quote
from pocketron.learning.settings import Kind

_KINDS: dict[str, Kind] = {"numeric": "number", "nominal": "category", "date": "time"}


class Arff(Records):
    format = "ARFF"
    unit = "row"

    def __init__(
        self, source: Source, options: ReadOptions, purpose: Purpose, blocks: Iterator[Block]
    ) -> None:
        from scipy.io import arff

        super().__init__(source, options, purpose)
        try:
            self._rows, header = arff.loadarff(io.StringIO("".join(it.text for it in blocks)))
        except (
            arff.ArffError,
            ValueError,
            IndexError,
            NotImplementedError,
            StopIteration,
        ) as error:
            raise InputError(
                f"it is not ARFF that SciPy can read ({error}); save it as CSV"
            ) from None
        self._assign_roles([Column(at, title) for at, title in enumerate(header.names())])
        for column in self.fields:
            if column.kind is None:
                column.kind = _KINDS.get(header.types()[column.position])
                column.flagged = column.kind == "category"  # its values may look like numbers

    def batches(self) -> Iterator[Batch]:
        names = self._rows.dtype.names
        records = (dict(zip(names, map(_plain, row), strict=True)) for row in self._rows.tolist())
        return in_batches(enumerate(records, 1), self._add_record)


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return None if value == b"?" else value.decode()
    return None if value != value else value


class Libsvm(Records):
    format = "LIBSVM"

    def __init__(
        self, source: Source, options: ReadOptions, purpose: Purpose, blocks: Iterator[Block]
    ) -> None:
        super().__init__(source, options, purpose)
        self._blocks = blocks
        self.label = Column(0, None)

    def batches(self) -> Iterator[Batch]:
        lines = chain.from_iterable(map(numbered_lines, self._blocks))
        return in_batches(
            (it for it in lines if not it[1].lstrip().startswith("#")), self._add_line
        )

    def _add_line(self, batch: Batch, line: str) -> None:
        from river.stream import iter_libsvm

        label, *features = line.partition("#")[0].split()
        try:
            # river would take a row with no feature for a broken one, and "qid" for a feature.
            pairs = " ".join(it for it in features if not it.startswith("qid:"))
            x = next(iter_libsvm(io.StringIO(f"0 {pairs}")))[0] if pairs else {}
        except ValueError:
            raise InputError(f"{quote(line)} is not a label and then INDEX:NUMBER pairs") from None
        if self.purpose.labelled:
            batch.y.append(self.labels.read(label))
        batch.x.append(x)
