"""Users' files as batches of samples. Importing this loads Arrow, so commands do it late."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading.delimited import Delimited
from pocketron.cli.reading.records import JsonLines, Parquet
from pocketron.cli.reading.source import READ_ERRORS, Source
from pocketron.cli.reading.table import BadRow, Batch, Purpose, Table, listing
from pocketron.cli.terminal import count, note
from pocketron.errors import InputError, quote
from pocketron.learning.labels import Label

__all__ = ["BadRow", "Batch", "NumericTable", "Purpose", "Table", "open_table", "read_numbers"]

_UNREAD = {
    b"PK\x03\x04": "a workbook or a zip archive; save the sheet as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "a workbook; save the sheet as CSV",
    b"BZh9": "compressed with bzip2; pipe it in: bzcat FILE | pocketron ... -",
    b"\xfd7zXZ": "compressed with xz; pipe it in: xzcat FILE | pocketron ... -",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; pipe it in: zstdcat FILE | pocketron ... -",
}


@contextmanager
def open_table(path: str, options: ReadOptions, purpose: Purpose) -> Iterator[Table]:
    """Open a file and say on stderr what was understood of it."""
    with ExitStack() as cleanup:
        with _naming(path):
            source = cleanup.enter_context(closing(Source(path)))
            table = _choose_reader(source, options, purpose, cleanup)
        _describe(table)
        yield table
        for spelled, label in list(table.labels.respelled.items())[:10]:
            note(f"note: the label {quote(spelled)} was read as {quote(label)}")


def read_batches(table: Table) -> Iterator[Batch]:
    with _naming(table.source.name):
        yield from table.batches()


def locate(table: Table, bad: BadRow) -> str:
    return f"{table.source.name}, {table.unit} {bad.line}: {bad.reason}"


@contextmanager
def _naming(path: str) -> Iterator[None]:
    name = "standard input" if path == "-" else path
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error.reason}") from None
    except (*READ_ERRORS, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise InputError(f"cannot read {name}: {cause}") from None


def _choose_reader(
    source: Source, options: ReadOptions, purpose: Purpose, cleanup: ExitStack
) -> Table:
    if source.start.startswith(b"PAR1\x15"):
        return Parquet(source, options, purpose, cleanup)
    for start, what in _UNREAD.items():
        if source.start.startswith(start):
            raise InputError(f"it is {what}")
    blocks = source.blocks(options.encoding, options.skip_lines)
    first = next((block for block in blocks if not block.text.isspace()), None)
    if first is None:
        raise InputError("it has no rows")
    opening = "".join(first.text[:1000].split())
    if opening.startswith("[{"):
        raise InputError("it is one JSON array; make it JSON Lines: jq -c '.[]' FILE")
    reader = JsonLines if opening.startswith("{") else Delimited
    return reader(source, options, purpose, chain([first], blocks))


def _describe(table: Table) -> None:
    note(f"{table.source.name}: {table.format}")
    if table.label:
        note(f"  {'label':<10}{table.label}")
    if table.id:
        note(f"  {'id':<10}{table.id}")
    others = [c for c in table.columns if c is not table.label and c is not table.id]
    for kind in ("number", "category", "text", None, "ignore"):
        if chosen := [column for column in others if column.kind == kind]:
            names = listing(column.title or str(column.position) for column in chosen)
            note(f"  {kind or 'other':<10}{count(len(chosen), 'column')}: {names}")
    for remark in table.remarks:
        note(f"note: {remark}")


@dataclass(frozen=True)
class NumericTable:
    """A whole file of numbers. `lines[i]` is the `unit` (line or row) that `X[i]` came from."""

    X: NDArray[np.float64]
    y: list[Label]
    names: list[str]
    lines: list[int]
    unit: str


def read_numbers(path: str, options: ReadOptions) -> NumericTable:
    """Read a file in which every field of every row is a number, or say where one is not."""
    with open_table(path, options, Purpose()) as table:
        for column in table.fields:
            if column.kind not in ("number", None):
                raise InputError(
                    f"{table.source.name}: {column} does not hold numbers; "
                    f"leave it out with --ignore {column.position}"
                )
        names = [column.name for column in table.fields]
        parts, lines = [], []
        labels: list[Label] = []
        for batch in read_batches(table):
            if batch.bad:
                raise InputError(locate(table, batch.bad[0]))
            if not len(batch):
                continue
            if not names and isinstance(batch.x[0], list):
                names = [str(at) for at in range(len(batch.x[0]))]
            parts.append(_as_matrix(table, batch, names))
            labels += batch.y if isinstance(batch.y, list) else batch.y.tolist()
            lines += batch.lines
        if not lines:
            raise InputError(f"{table.source.name}: it has no rows")
        return NumericTable(np.concatenate(parts), labels, names, lines, table.unit)


def _as_matrix(table: Table, batch: Batch, names: list[str]) -> NDArray[np.float64]:
    def number(value: Any) -> float:
        return value if isinstance(value, int | float) and abs(value) < 1e300 else np.nan

    if isinstance(batch.x, list):
        rows = []
        for line, x in zip(batch.lines, batch.x, strict=True):
            x = {str(at): value for at, value in enumerate(x)} if isinstance(x, list) else x
            if not isinstance(x, dict) or x.keys() - names:
                raise InputError(locate(table, BadRow(line, "its fields are not the first row's")))
            rows.append([number(x.get(name)) for name in names])
        matrix = np.array(rows, dtype=np.float64)
    else:
        matrix = np.column_stack([np.asarray(column, dtype=np.float64) for column in batch.x])
    for row, at in np.argwhere(~np.isfinite(matrix))[:1]:
        reason = f"field {quote(names[at])} is not a finite number; every cell needs one"
        raise InputError(locate(table, BadRow(batch.lines[row], reason)))
    return matrix
