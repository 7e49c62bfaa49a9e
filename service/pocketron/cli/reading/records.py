"""Rows that map names to values, and the files of JSON that hold them."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, count, islice
from typing import Any

import msgspec

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading.batches import Batch, in_batches
from pocketron.cli.reading.cells import NoLabel
from pocketron.cli.reading.source import Block, Source, numbered_lines
from pocketron.cli.reading.table import Column, Purpose, Table, as_position
from pocketron.errors import InputError, quote
from pocketron.learning.labels import Label, read_label

Record = dict[str, Any]
HEAD_RECORDS = 1000

SAMPLE_KEYS = {"x", "y", "w", "id"}
_BETWEEN_ITEMS = re.compile(r"\s*(,?)\s*")


class Records(Table):
    _paths: list[str] = []  # noqa: RUF012
    _are_samples = False  # as the service takes them, and not flat

    def _lift_named(self, records: list[Record]) -> list[Record]:
        """A flag may name a value inside an object, as `meta.urgent`. That becomes a column."""
        self._paths = [name for name in self._named() if "." in name]
        titles = set().union(*records)
        records = [*map(self._lifted, records)]
        self._paths = sorted(set().union(*records) - titles)
        return records

    def _lifted(self, record: Record) -> Record:
        for path in self._paths:
            *parents, key = path.split(".")
            inner: Any = record
            for parent in parents:
                inner = inner.get(parent) if isinstance(inner, dict) else None
            if isinstance(inner, dict) and key in inner:
                record[path] = inner.pop(key)
        return record

    def _find_kinds_in(self, records: list[Record]) -> None:
        values: dict[str | None, list[Any]] = {}
        for record in records:
            for title, value in record.items():
                values.setdefault(title, []).append(value)
        self._find_kinds(lambda column: values.get(column.title, []))

    def _read_label(self, value: Any) -> Label:
        if value is None or value != value:
            raise NoLabel(f"the label, {self.label or 'y'}, is missing")
        if isinstance(value, dict) and value and self.label:
            inner = f"{self.label.title}.{next(reversed(value))}"
            raise InputError(f"the label is an object; name a value in it, as in --label {inner}")
        if not isinstance(value, str):
            return read_label(value)
        label = self.labels.read(value)
        return label if isinstance(label, str) else value.strip().lower()

    def _add_record(self, batch: Batch, record: Record) -> None:
        record = self._lifted(record)
        label, id = (record.get(c.title or "") if c else None for c in (self.label, self.id))
        y = [self._read_label(label)] if self.label and self.purpose.labelled else []
        if self.id and id is None:
            raise InputError(f"the id, {self.id}, is missing")
        batch.x.append(None if self.id and y else self._features(record))
        batch.y += y
        if self.id:
            batch.extras.append({"id": id})

    def _add_sample(self, batch: Batch, sample: Record) -> None:
        if stray := sample.keys() - SAMPLE_KEYS:
            raise InputError(f"{quote(min(stray))} is not a key of a sample: x, y, w or id")
        x = sample.get("x")
        if x is None and (sample.get("id") is None or not self.purpose.labelled):
            raise InputError("the sample has no 'x'")
        x = self._features(self._lifted(x)) if isinstance(x, dict) else x
        if self.purpose.labelled:
            batch.y.append(self._read_label(sample.get("y")))
            kept = ["w"] if x is not None else ["w", "id"]
        else:
            kept = ["id"] if self.purpose.id_column else []
            if kept and sample.get("id") is None:
                raise InputError("the sample has no 'id'")
        batch.extras.append({key: sample[key] for key in kept if sample.get(key) is not None})
        batch.x.append(x)

    def _take_columns(self, titles: Iterable[str]) -> None:
        columns = [Column(at, title) for at, title in enumerate(titles)]
        if self._are_samples:
            self.columns = columns
            self._apply_flags()
            self._choose_fields(columns)
        else:
            self._assign_roles(columns)

    def _inputs(self, records: list[Record]) -> list[Record]:
        if not self._are_samples:
            return records
        return [x for record in records if isinstance(x := record.get("x"), dict)]

    def _add(self, batch: Batch, record: Record) -> None:
        (self._add_sample if self._are_samples else self._add_record)(batch, record)

    @cached_property
    def _by_title(self) -> dict[str | None, Column]:
        return {column.title: column for column in self.columns}

    def _features(self, record: Record) -> Record:
        """Keys that no earlier row had are fields too."""
        x = {}
        for title, value in record.items():
            if (column := self._by_title.get(title)) is None:
                x[title] = value
            elif column.kind != "ignore" and column is not self.label and column is not self.id:
                x[column.name] = self._read(column, value) if type(value) is str else value
        return self._finite(x)


class Json(Records):
    """JSON Lines, or one array."""

    def __init__(
        self, source: Source, options: ReadOptions, purpose: Purpose, blocks: Iterator[Block]
    ) -> None:
        super().__init__(source, options, purpose)
        first = next(blocks)
        self._blocks = chain([first], blocks)
        self._items: Iterator[tuple[int, Any]] | None = None
        if is_array := first.text.lstrip().startswith("["):
            items = enumerate(_items("".join(block.text for block in self._blocks)), 1)
            head = list(islice(items, HEAD_RECORDS))
            self._items, self.unit = chain(head, items), "record"
        else:
            head = list(islice(numbered_lines(first), HEAD_RECORDS))
        self._decode = _as_record if is_array else decode_record
        records = self._decode_head(head)
        self._are_samples = options.label in (None, "y") and _is_sample(records[0])
        self.format = "a JSON array, " if is_array else "JSON Lines, "
        self.format += "{x, y} samples" if self._are_samples else "flat records"
        records = self._lift_named(self._inputs(records))
        last = [] if self._are_samples else self._usual_last_key(records)
        titles = [*dict.fromkeys(k for record in records for k in record if k not in last), *last]
        if source.is_pipe:  # its first records may be few, and lack a key that is to be ignored
            known = {title.casefold() for title in titles}
            ignored = [part for given in options.ignore or () for part in given.split(",")]
            titles += (
                it for it in ignored if it.casefold() not in known and as_position(it) is None
            )
        self._take_columns(titles)
        self._find_kinds_in(records)

    def _decode_head(self, head: list[tuple[int, Any]]) -> list[Record]:
        records = []
        for _, item in head:
            with suppress(InputError):
                records.append(self._decode(item))
        if not records:
            try:
                self._decode(head[0][1])
            except InputError as error:
                raise InputError(f"{self.unit} {head[0][0]:,}: {error.reason}") from None
        return records

    def _usual_last_key(self, records: list[Record]) -> list[str]:
        """It is the default label, so keys that only some records have go before it."""
        keys = ([key for key in record if key not in self._paths] for record in records)
        endings = Counter(each[-1] for each in keys if each).most_common(1)
        needed = self.purpose.labelled and self.options.label is None
        if needed and endings and 2 * endings[0][1] <= len(records):
            raise InputError("its records end in different keys; name the label with --label")
        return [key for key, _ in endings]

    def batches(self) -> Iterator[Batch]:
        for rows in [self._items] if self._items else map(numbered_lines, self._blocks):
            yield from in_batches(rows, lambda batch, item: self._add(batch, self._decode(item)))


def decode_record(text: str) -> Record:
    try:
        if "NaN" in text or "Infinity" in text:  # not JSON, but it is what Python writes
            return msgspec.convert(json.loads(text), dict)
        return msgspec.json.decode(text, type=dict)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"it is not one whole JSON object ({error}); JSON Lines has one on each line"
        ) from None


def _items(text: str) -> Iterator[Any]:
    """An array's, one at a time, since as objects they take many times the text's memory."""
    decode, at = json.JSONDecoder().raw_decode, text.index("[") + 1
    for number in count(1):
        gap: Any = _BETWEEN_ITEMS.match(text, at)
        if text.startswith("]", at := gap.end()) and not text[at + 1 :].strip():
            return
        try:
            if number > 1 and not gap[1]:
                raise json.JSONDecodeError("Expecting ',' or the end", text, at)
            item, at = decode(text, at)
        except (ValueError, RecursionError) as error:
            raise InputError(f"record {number:,} is not JSON ({error})") from None
        yield item


def _as_record(item: Any) -> Record:
    if not isinstance(item, dict):
        raise InputError(f"it is {quote(item)}, not an object")
    return item


def _is_sample(record: Record) -> bool:
    return isinstance(record.get("x"), dict | list) or {"id", "y"} == record.keys() - {"w"}
