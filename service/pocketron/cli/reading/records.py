"""Files whose values carry their own types: JSON Lines and Parquet."""

import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import msgspec
import pyarrow as pa
from pyarrow.types import is_floating, is_integer

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading.cells import mostly_numbers
from pocketron.cli.reading.source import Block, Source
from pocketron.cli.reading.table import (
    BATCH_ROWS,
    Batch,
    Column,
    Purpose,
    Table,
    as_position,
    in_batches,
    kind_of_words,
)
from pocketron.errors import InputError, quote
from pocketron.learning.labels import Label, read_label

Record = dict[str, Any]
_SAMPLE_KEYS = {"x", "y", "w", "id"}
_STRINGS = pa.string(), pa.large_string()


class Records(Table):
    """Rows that map names to values."""

    def _find_kinds(self, records: list[Record]) -> None:
        for column in self.fields:
            values = [v for record in records if (v := record.get(column.title or "")) is not None]
            plain = values and all(isinstance(value, str | int | float) for value in values)
            if column.kind is None and plain:
                words = [str(value).strip() for value in values]
                column.kind = "number" if mostly_numbers(words) else kind_of_words(words)
                # Left to itself, a model would go by the first value's type.
                column.flagged = column.kind == "category" and not isinstance(values[0], str)

    def _read_label(self, value: Any) -> Label:
        if not isinstance(value, str):
            return read_label(value)
        label = self.labels.read(value)
        return label if isinstance(label, str) else value.strip().lower()

    def _add_record(self, batch: Batch, record: Record) -> None:
        label, id = (record.get(c.title or "") if c else None for c in (self.label, self.id))
        x = None if self.id and self.purpose.labelled else self._features(record)
        if self.id and id is None:
            raise InputError(f"the id, {self.id}, is missing")
        if self.label and self.purpose.labelled:
            if label is None:
                raise InputError(f"the label, {self.label}, is missing")
            batch.y.append(self._read_label(label))
        if self.id:
            batch.extras.append({"id": id})
        batch.x.append(x)

    def _features(self, record: Record) -> Record:
        """Keys that no earlier row had are fields too."""
        for column in self.columns:
            if column.kind == "ignore" or column is self.label or column is self.id:
                record.pop(column.title or "", None)
                continue
            if isinstance(value := record.get(column.title or ""), str):
                column.watch(value)
                if column.kind == "number":
                    record[column.title or ""] = self._read_number(column, value.strip())
            if column.name != column.title and column.title in record:
                record[column.name] = record.pop(column.title)
        return record


class JsonLines(Records):
    def __init__(
        self, source: Source, options: ReadOptions, purpose: Purpose, blocks: Iterator[Block]
    ) -> None:
        super().__init__(source, options, purpose)
        first = next(blocks)
        self._blocks = chain([first], blocks)
        records = []
        for _, text in islice(numbered_lines(first), 1000):
            with suppress(InputError):
                records.append(decode_record(text))
        if not records:
            line, text = next(numbered_lines(first))
            try:
                decode_record(text)
            except InputError as error:
                raise InputError(f"line {line:,}: {error.reason}") from None
        self._are_samples = options.label in (None, "y") and _is_sample(records[0])
        self.format = "JSON Lines, " + ("{x, y} samples" if self._are_samples else "flat records")
        if self._are_samples:
            records = [x for record in records if isinstance(x := record.get("x"), dict)]
        last = [] if self._are_samples else self._usual_last_key(records)
        titles = [*dict.fromkeys(k for record in records for k in record if k not in last), *last]
        if source.is_pipe:  # its first records may be few, and lack a key that is to be ignored
            known = {title.casefold() for title in titles}
            ignored = [part for given in options.ignore or () for part in given.split(",")]
            titles += (
                it for it in ignored if it.casefold() not in known and as_position(it) is None
            )
        columns = [Column(at, title) for at, title in enumerate(titles)]
        if self._are_samples:
            self.columns = columns
            self._apply_flags()
            self._choose_fields(columns)
        else:
            self._assign_roles(columns)
        self._find_kinds(records)

    def _usual_last_key(self, records: list[Record]) -> list[str]:
        """It is the default label, so keys that only some records have go before it."""
        endings = Counter(next(reversed(record)) for record in records if record).most_common(1)
        needed = self.purpose.labelled and self.options.label is None
        if needed and endings and 2 * endings[0][1] <= len(records):
            raise InputError("its records end in different keys; name the label with --label")
        return [key for key, _ in endings]

    def batches(self) -> Iterator[Batch]:
        add = self._add_sample if self._are_samples else self._add_record
        for block in self._blocks:
            yield from in_batches(
                numbered_lines(block), lambda batch, text: add(batch, decode_record(text))
            )

    def _add_sample(self, batch: Batch, sample: Record) -> None:
        if stray := sample.keys() - _SAMPLE_KEYS:
            raise InputError(f"{quote(min(stray))} is not a key of a sample: x, y, w or id")
        x = sample.get("x")
        if x is None and (sample.get("id") is None or not self.purpose.labelled):
            raise InputError("the sample has no 'x'")
        x = self._features(x) if isinstance(x, dict) else x
        if self.purpose.labelled:
            batch.y.append(self._read_label(sample.get("y")))
            kept = ["w"] if x is not None else ["w", "id"]
        else:
            kept = ["id"] if self.purpose.id_column else []
            if kept and sample.get("id") is None:
                raise InputError("the sample has no 'id'")
        batch.extras.append({key: sample[key] for key in kept if sample.get(key) is not None})
        batch.x.append(x)


def numbered_lines(block: Block) -> Iterator[tuple[int, str]]:
    return (pair for pair in enumerate(block.text.split("\n"), block.line) if pair[1].strip())


def decode_record(text: str) -> Record:
    try:
        if "NaN" in text:  # not JSON, but it is how Python writes a gap
            return msgspec.convert(json.loads(text), dict)
        return msgspec.json.decode(text, type=dict)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"it is not one whole JSON object ({error}); JSON Lines has one on each line"
        ) from None


def _is_sample(record: Record) -> bool:
    return isinstance(record.get("x"), dict | list) or {"id", "y"} == record.keys() - {"w"}


class Parquet(Records):
    format = "Parquet"
    unit = "row"

    def __init__(
        self, source: Source, options: ReadOptions, purpose: Purpose, cleanup: ExitStack
    ) -> None:
        from pyarrow import parquet

        super().__init__(source, options, purpose)
        if source.is_folder:
            from pyarrow import dataset

            parts = dataset.dataset(source.name, format="parquet", partitioning="hive")
            schema, self._rows = parts.schema, parts.count_rows()
            self._read = partial(parts.to_batches, use_threads=False)
        else:
            stream: Any = source.stream
            if source.is_pipe or source.is_zipped:  # Parquet's index is at its end
                stream = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                shutil.copyfileobj(source.stream, stream)
            file = parquet.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20)
            schema, self._rows, self._read = (
                file.schema_arrow,
                file.metadata.num_rows,
                file.iter_batches,
            )
        self._rows_read = 0
        if len(set(schema.names)) < len(schema.names):
            raise InputError("two columns have the same name; rename one")
        columns = [Column(at, title) for at, title in enumerate(schema.names)]
        for column in columns:
            if column.title in (schema.pandas_metadata or {}).get("index_columns", ()):
                column.kind = "ignore"
        self._assign_roles(columns)
        self._wanted = [c.title for c in (*self.fields, self.label, self.id) if c]
        head = next(filter(len, self._read(batch_size=1000, columns=self._wanted)), None)
        if head is None:
            raise InputError("it has no rows")
        self._find_kinds(_plain(head).to_pylist())

    @property
    def fraction_read(self) -> float:
        return float(self._rows_read / self._rows)

    def batches(self) -> Iterator[Batch]:
        rows = max(100, 500_000 // len(self._wanted))
        for part in filter(len, self._read(batch_size=rows, columns=self._wanted)):
            table = _plain(part)
            lines = range(self._rows_read + 1, self._rows_read + len(table) + 1)
            self._rows_read += len(table)
            batch = self._read_columns(table, lines)
            if batch is None:
                records = (r for rows in table.to_batches(BATCH_ROWS) for r in rows.to_pylist())
                yield from in_batches(zip(lines, records, strict=True), self._add_record)
            else:
                yield batch

    def _read_columns(self, table: pa.Table, lines: range) -> Batch | None:
        if self.id or not (self.label and self.purpose.labelled):
            return None
        columns = {}
        for column in self.fields:
            values = table.column(column.title)
            if column.kind == "number" and (is_integer(values.type) or is_floating(values.type)):
                columns[column.name] = values.cast(pa.float64(), safe=False)
            elif column.kind in ("category", "time") and values.type in _STRINGS:
                columns[column.name] = coded = values.combine_chunks().dictionary_encode()
                for cell in coded.dictionary.to_pylist():
                    if not cell or cell != cell.strip():  # in a batch of columns, that is a gap
                        return None
                    column.watch(cell)
            else:
                return None
        try:
            return Batch(
                lines, pa.table(columns), self._read_labels(table.column(self.label.title))
            )
        except (InputError, pa.ArrowNotImplementedError):
            return None


def _as_text(value: Any) -> str | None:
    """Of bytes or a UUID. Bytes that are not UTF-8 still tell one category from another."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else str(value)


def _plain(part: pa.RecordBatch) -> pa.Table:
    """Give the types that JSON lacks one that it has."""

    def plain(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_dictionary(kind):
            return plain(kind.value_type)
        if pa.types.is_decimal(kind) or pa.types.is_float16(kind):
            return pa.float64()
        return pa.string() if pa.types.is_temporal(kind) else kind

    table = pa.Table.from_batches([part])
    for at, column in enumerate(table.columns):
        kind = getattr(column.type, "storage_type", column.type)
        if (
            pa.types.is_binary(kind)
            or pa.types.is_large_binary(kind)
            or pa.types.is_fixed_size_binary(kind)
        ):
            texts = pa.array(map(_as_text, column.to_pylist()), pa.string())
            table = table.set_column(at, table.column_names[at], texts)
    return table.cast(pa.schema([(field.name, plain(field.type)) for field in table.schema]))
