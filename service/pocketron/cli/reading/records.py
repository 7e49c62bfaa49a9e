"""Rows that map names to values, and the files of JSON that hold them."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, count, tee
from typing import Any, NamedTuple

import msgspec

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading import debezium
from pocketron.cli.reading.batches import Batch, NoRow, in_batches
from pocketron.cli.reading.cells import NoLabel
from pocketron.cli.reading.source import FRAME, Block, Source, numbered_lines
from pocketron.cli.reading.table import Column, Purpose, Table, as_position
from pocketron.errors import InputError, quote
from pocketron.learning.labels import Label, read_label

Record = dict[str, Any]
HEAD_RECORDS = 1000

SAMPLE_KEYS = {"x", "y", "w", "id"}
_BETWEEN_ITEMS = re.compile(r"\s*(,?)\s*")


class Records(Table):
    _are_samples = False  # as the service takes them, and not flat
    _are_wrapped = False  # by Debezium or Kafka Connect

    def __init__(self, source: Source, options: ReadOptions, purpose: Purpose) -> None:
        super().__init__(source, options, purpose)
        self._paths: dict[str, Callable[[str], str]] = {}  # each with how to compare keys to it
        # A model that has learned only whole envelopes knows `amount` as `after.amount`.
        fields = purpose.fields
        is_whole = all(name.partition(".")[0] in debezium.ENVELOPE for name in fields)
        known = (
            prefix for prefix in debezium.PREFIXES for name in fields if name.startswith(prefix)
        )
        self._prefix = next(known, "") if is_whole else ""

    def _row(self, record: Record) -> Record | None:
        """None if it holds none."""
        if not debezium.is_wrapped(record):
            return record
        self._are_wrapped = True
        row = debezium.unwrap(record)
        return row and {self._prefix + name: value for name, value in row.items()}

    def _unwrapped(self, records: Iterable[Record]) -> Iterator[Record]:
        """Of the first records. A fault in one is named when its turn comes."""
        for record in records:
            with suppress(InputError):
                if (row := self._row(record)) is not None:
                    yield row

    def _in_row(self, name: str) -> str:
        """A flag may give the path to a row's column from the envelope, or only the column."""
        if not self._are_wrapped or as_position(name) is not None:
            return name
        prefixes = (prefix for prefix in debezium.PREFIXES if name.casefold().startswith(prefix))
        return self._prefix + name[len(next(prefixes, "")) :]

    def _named(self) -> list[str]:
        return [*map(self._in_row, super()._named())]

    def _find(self, given: str, flag: str) -> Column:
        return super()._find(self._in_row(given), flag)

    def _lift_named(self, records: list[Record]) -> list[Record]:
        """A flag may name a value inside an object, as `meta.urgent`. That becomes a column."""
        titles = {title.casefold() for title in set().union(*records)}
        for name in self._named():
            spellings = (str, str.casefold) if "." in name else ()
            places = (_place(record, name, spell) for spell in spellings for record in records)
            if place := next(filter(None, places), None):
                self._paths[place.path] = str
            elif name.casefold() not in titles and self._may_come(name, records):
                self._paths[name] = str.casefold
        return [*map(self._lifted, records)]

    def _may_come(self, name: str, records: list[Record]) -> bool:
        """Whether a name that the first records lack is a column, and not a slip."""
        ignored = {self._in_row(part) for part in ",".join(self.options.ignore or ()).split(",")}
        if name in ignored and (self.source.is_pipe or self._are_wrapped):
            return as_position(name) is None
        if "." not in name:
            return False
        parent = name.partition(".")[0]
        places = filter(None, (_place(record, parent, str.casefold) for record in records))
        values = [place.holder[place.key] for place in places]
        return bool(values) and (self.source.is_pipe or not any(values))

    def _lifted(self, record: Record) -> Record:
        for path, spell in self._paths.items():
            if path not in record and (place := _place(record, path, spell)):
                record[path] = place.holder.pop(place.key)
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
            inner = shlex.quote(f"{self.label.title}.{next(reversed(value))}")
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
        if (row := self._row(record)) is None:
            raise NoRow("it holds no row")
        (self._add_sample if self._are_samples else self._add_record)(batch, row)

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
    """JSON Lines, one array, or one object as pandas writes a frame."""

    def __init__(
        self, source: Source, options: ReadOptions, purpose: Purpose, blocks: Iterator[Block]
    ) -> None:
        super().__init__(source, options, purpose)
        first = next(blocks)
        self._blocks: Iterator[Block] = chain([first], blocks)
        self._items: Iterator[tuple[int, Any]] | None = None
        is_array = first.text.lstrip().startswith("[")
        frame = None if is_array else self._read_frame(first.text)
        self._decode = _as_record if is_array or frame else decode_record
        if is_array or frame:
            text = "".join(block.text for block in self._blocks)
            self._items, self.unit = enumerate(frame or _items(text), 1), "record"
            records = self._first_rows([enumerate(frame or _items(text), 1)])
        else:
            self._blocks, ahead = tee(self._blocks)
            records = self._first_rows(map(numbered_lines, ahead))
        self._are_samples = options.label in (None, "y") and is_sample(records[0])
        self.format = (
            "a JSON array, " if is_array else "a JSON object, " if frame else "JSON Lines, "
        )
        self.format += "{x, y} samples" if self._are_samples else "flat records"
        last = [] if self._are_samples else self._usual_last_key(records)
        records = self._lift_named(self._inputs(records))
        keys = dict.fromkeys(chain(*records, self._paths))
        self._take_columns([*(key for key in keys if key not in last), *last])
        self._find_kinds_in(records)

    def _read_frame(self, start: str) -> list[Record] | None:
        """Its rows, if the whole file is one."""
        if not FRAME.match(start):
            return None
        self._blocks, blocks = tee(self._blocks)
        texts = (block.text for block in blocks)
        with suppress(InputError, AttributeError, TypeError, ValueError):  # it has another shape
            text = "".join(texts) if start.lstrip().startswith("{\n") else next(texts)
            rows = _rows_of(decode_record(text))
            return rows if rows and not any(map(str.strip, texts)) else None
        return None

    def _first_rows(self, parts: Iterable[Iterable[tuple[int, Any]]]) -> list[Record]:
        """From the first part that has any, since a pipe's next may be long in coming."""
        for items in parts:
            rows, faults = [], []
            for line, item in items:
                try:
                    if (row := self._row(self._decode(item))) is not None:
                        rows.append(row)
                except InputError as error:
                    faults.append(f"{self.unit} {line:,}: {error.reason}")
                if len(rows) + len(faults) == HEAD_RECORDS:
                    break
            if rows:
                return rows
            if faults:
                raise InputError(faults[0])
        raise InputError("it has no rows")

    def _usual_last_key(self, records: list[Record]) -> list[str]:
        """It is the default label, so keys that only some records have go before it."""
        endings = Counter(next(reversed(record)) for record in records if record).most_common(1)
        needed = self.purpose.labelled and self.options.label is None
        if needed and endings and 2 * endings[0][1] <= len(records):
            raise InputError("its records end in different keys; name the label with --label")
        return [key for key, _ in endings]

    def batches(self) -> Iterator[Batch]:
        for rows in [self._items] if self._items else map(numbered_lines, self._blocks):
            yield from in_batches(rows, lambda batch, item: self._add(batch, self._decode(item)))


class _Place(NamedTuple):
    """Where a path's value is."""

    holder: Record
    key: str
    path: str  # as the record spells it


def _place(record: Record, path: str, spell: Callable[[str], str]) -> _Place | None:
    wanted = spell(path)
    for key, value in record.items():
        if spell(key) == wanted:
            return _Place(record, key, key)
        is_parent = isinstance(value, dict) and wanted.startswith(f"{spell(key)}.")
        if is_parent and (place := _place(value, wanted[len(spell(key)) + 1 :], spell)):
            return place._replace(path=f"{key}.{place.path}")
    return None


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


def _rows_of(frame: Record) -> list[Record]:
    if frame.keys() - {"index"} == {"columns", "data"}:
        return [dict(zip(frame["columns"], row, strict=True)) for row in frame["data"]]
    parts = [*frame.values()]
    first = parts[0]
    if len(parts) < 2 or any(part.keys() != first.keys() for part in parts):
        return []
    if not all(map(str.isdigit, first)):  # the rows are outermost
        return parts
    return [{title: column[place] for title, column in frame.items()} for place in first]


def _as_record(item: Any) -> Record:
    if not isinstance(item, dict):
        raise InputError(f"it is {quote(item)}, not an object")
    return item


def is_sample(record: Record) -> bool:
    return isinstance(record.get("x"), dict | list) or {"id", "y"} == record.keys() - {"w"}
