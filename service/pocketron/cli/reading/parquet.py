"""A Parquet file, or a folder of parts, each of which may have columns and types of its own."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice, product
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import parquet, types

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading.batches import BATCH_ROWS, Batch, in_batches
from pocketron.cli.reading.records import HEAD_RECORDS, Record, Records
from pocketron.cli.reading.source import Source
from pocketron.cli.reading.table import Column, Purpose
from pocketron.errors import InputError
from pocketron.learning.arrow import python_values
from pocketron.learning.tables import as_text, index_columns

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# Tables that keep deleted, replaced or uncommitted rows in their parts, by a file that each has.
_VERSIONED = {
    "_delta_log": "a Delta Lake table",
    "metadata/[v0-9]*.metadata.json*": "an Iceberg table",
    ".hoodie": "a Hudi table",
    "snapshot/snapshot-[0-9]*": "a Paimon table",
    "ducklake-*.parquet": "a DuckLake table",
    "delta_[0-9][0-9][0-9][0-9][0-9][0-9][0-9]_[0-9]*": "a transactional Hive table",
    "_spark_metadata": "the output of a Spark stream",
}


class Parquet(Records):
    format = "Parquet"
    unit = "row"

    def __init__(
        self, source: Source, options: ReadOptions, purpose: Purpose, cleanup: ExitStack
    ) -> None:
        super().__init__(source, options, purpose)
        stream: Any = source.stream
        if source.is_pipe or source.is_zipped:  # Parquet's index is at its end
            stream = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(source.stream, stream)
        self._parts = _parts(Path(source.name)) if source.is_folder else [(stream, {})]
        self._rows = self._rows_read = 0
        keys: dict[str, str | None] = {}
        names, indexes = [], set()
        for part, partition in self._parts:
            file = _open(part)
            schema = file.schema_arrow
            if len(set(schema.names)) < len(schema.names):
                raise InputError("two columns have the same name; rename one")
            keys |= partition
            names += [schema.names] if file.metadata.num_rows else []
            indexes |= index_columns(schema.names, schema.metadata)
            self._rows += file.metadata.num_rows
        if not self._rows:
            raise InputError("it has no rows")
        # The default label is the last column that every part stores.
        shared = set(names[0]).intersection(*names) - indexes
        last = [name for name in names[0] if name in shared][-1:]
        titles = [it for it in dict.fromkeys(chain(keys, *names)) if it not in last] + last
        ignored = indexes.union(*(given.split(",") for given in options.ignore or ()))
        self._wanted = [title for title in titles if title not in ignored - {options.label}]
        rows = chain.from_iterable(map(_records, self._tables(100)))
        head = self._lift_named(list(islice(self._unwrapped(rows), HEAD_RECORDS)))
        titles = [*dict.fromkeys(chain(*head))] if self._are_wrapped else titles
        lifted = [path for path in self._paths if path not in titles]
        self._is_flat = not (lifted or self._are_wrapped)
        columns = [Column(at, title) for at, title in enumerate(lifted + titles)]
        for column in columns:
            column.kind = "ignore" if column.title in indexes else None
        self._assign_roles(columns)
        self._find_kinds_in(head)

    @property
    def fraction_read(self) -> float:
        return float(self._rows_read / self._rows)

    def _tables(self, rows: int) -> Iterator[pa.Table]:
        for part, partition in self._parts:
            file = _open(part)
            stored = [title for title in self._wanted if title in file.schema_arrow.names]
            for batch in filter(len, file.iter_batches(batch_size=rows, columns=stored)):
                columns = {title: _plain(batch.column(title)) for title in stored}
                for title in self._wanted:
                    if title not in columns:
                        value = pa.scalar(partition.get(title), pa.string())
                        columns[title] = pa.repeat(value, len(batch))
                yield pa.table(columns)

    def batches(self) -> Iterator[Batch]:
        for table in self._tables(max(100, 500_000 // len(self._wanted))):
            lines = range(self._rows_read + 1, self._rows_read + len(table) + 1)
            self._rows_read += len(table)
            arrays = {
                column.position: table[column.title].combine_chunks()
                for column in self.columns
                if column.title in self._wanted
            }
            if self._is_flat and (batch := self._read_columns(arrays, lines)) is not None:
                yield batch
            else:
                records = chain.from_iterable(map(_records, table.to_batches(BATCH_ROWS)))
                yield from in_batches(zip(lines, records, strict=True), self._add)


def _records(table: Any) -> list[Record]:
    names = table.column_names
    rows = zip(*map(python_values, table.columns), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def _open(part: Any) -> Any:
    try:
        return parquet.ParquetFile(part, pre_buffer=False, buffer_size=1 << 20)
    except pa.ArrowException as error:
        name = part.name if isinstance(part, Path) else "it"
        raise InputError(f"{name} is damaged or cut short ({error})") from None


def _parts(folder: Path) -> list[tuple[Any, dict[str, str | None]]]:
    """The files in order, 2 before 10, each with the `key=value` folders that it is in."""

    def place(path: Path) -> list[Any]:
        pieces = re.split("([0-9]+)", path.as_posix())
        return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]

    parts = []
    for path in sorted(folder.rglob("*"), key=place):
        steps = path.relative_to(folder).parts
        if not path.is_file() or any(it.startswith(("_", ".")) and "=" not in it for it in steps):
            continue
        with path.open("rb") as file:
            if path.suffix != ".parquet" and file.read(4) != b"PAR1":
                continue
        pairs = (map(unquote, step.split("=", 1)) for step in steps[:-1] if "=" in step)
        keys = {key: None if it == "__HIVE_DEFAULT_PARTITION__" else it for key, it in pairs}
        parts.append((path, keys))
    _refuse_versioned({above for path, _ in parts for above in path.resolve().parents})
    return parts


def _refuse_versioned(folders: set[Path]) -> None:
    """These include the folders above the one given, which may be a table's partition."""
    for folder, (pattern, kind) in product(sorted(folders), _VERSIONED.items()):
        if any(folder.glob(pattern)):
            raise InputError(
                f"{folder} is {kind}, whose files also keep rows that were deleted, replaced or "
                "never committed; export its current rows to Parquet, and give that"
            )


def _plain(array: pa.Array) -> pa.Array:
    """Give the types that JSON lacks one that it has."""
    kind = getattr(array.type, "storage_type", array.type)
    if types.is_dictionary(kind):
        return _plain(array.dictionary_decode())
    if types.is_duration(kind):
        from pyarrow import compute

        ticks = array.cast(pa.int64()).cast(pa.float64(), safe=False)
        return compute.divide(ticks, float(_PER_SECOND[kind.unit]))
    if types.is_decimal(kind):  # by way of text, which rounds as a CSV's number does
        return array.cast(pa.string()).cast(pa.float64())
    if types.is_float16(kind):
        return array.cast(pa.float64())
    if types.is_binary(kind) or types.is_large_binary(kind) or types.is_fixed_size_binary(kind):
        return pa.array(map(as_text, array.to_pylist()), pa.string())
    return array.cast(pa.string()) if types.is_temporal(kind) else array
