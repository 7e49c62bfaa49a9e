"""A source's messages as a table, whose columns get their kinds as a file's do."""

from contextlib import suppress
from itertools import chain, islice
from types import SimpleNamespace
from typing import Any, cast

import msgspec

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading import debezium
from pocketron.cli.reading.batches import BadRow, Batch, NoRow
from pocketron.cli.reading.records import (
    HEAD_RECORDS,
    SAMPLE_KEYS,
    Record,
    Records,
    decode_record,
    is_sample,
)
from pocketron.cli.reading.table import Column, Purpose
from pocketron.errors import InputError, quote
from pocketron.learning.labels import Label
from pocketron.sources.contract import Message

_NULL = b"default"  # what Debezium Server writes to a Redis Stream for a tombstone


class Messages(Records):
    may_gain_fields = True

    def __init__(
        self, name: str, options: ReadOptions, purpose: Purpose, first: list[Message]
    ) -> None:
        super().__init__(cast(Any, SimpleNamespace(name=name)), options, purpose)
        self._as_strings = False
        decoded = []
        for message in first:
            with suppress(InputError):
                decoded.append(_decode(message))
        records = list(islice(self._unwrapped(decoded), HEAD_RECORDS))
        is_flat = purpose.id_column or any(name.startswith("x.") for name in purpose.fields)
        shapes = [is_sample(row) and row.keys() <= SAMPLE_KEYS for row in records if "y" in row]
        self._are_samples = options.label == "y" and not is_flat and 2 * sum(shapes) > len(shapes)
        self.format = "{x, y} samples" if self._are_samples else "flat records"
        records = self._lift_named(self._inputs(records))
        self._take_columns(dict.fromkeys(chain(*records, self._paths)))
        self._find_kinds_in(records)

    def batches(self) -> Any:
        raise NotImplementedError("messages are read a chunk at a time")

    def read(self, messages: list[Message]) -> tuple[Batch, dict[int, str]]:
        """Its `lines` are places in `messages`. Also, what those are that were passed over."""
        batch, rows, passed = Batch(), {}, {}
        for place, message in enumerate(messages):
            try:
                if (row := self._row(_decode(message))) is None:
                    passed[place] = "deletes"
                else:
                    rows[place] = row
            except NoRow:
                passed[place] = "tombstones"
            except InputError as error:
                batch.bad.append(BadRow(place, message.fault or error.reason))
        self._meet_new_fields([*map(self._lifted, self._inputs([*rows.values()]))])
        add = self._add_sample if self._are_samples else self._add_record
        for place, row in rows.items():
            self._as_strings = _json(messages[place]) is None
            try:
                add(batch, row)
                batch.lines.append(place)
            except InputError as error:
                # A table's row is often written before its label is known.
                label = self.label.title if self.label and self._are_wrapped else None
                if label and label in row and row[label] is None:
                    passed[place] = "unlabelled"
                else:
                    batch.bad.append(BadRow(place, error.reason))
        return batch, passed

    def is_correction(self, message: Message) -> bool:
        value = (self._row(_decode(message)) or {}).get("correct")
        return value not in (None, "") and msgspec.convert(value, bool, strict=False)

    def _may_come(self, name: str, records: list[Record]) -> bool:
        return not (self._are_samples and name == "y")

    def _find(self, given: str, flag: str) -> Column:
        column = super()._find(given, flag)
        step = self._in_row(given).removeprefix(self._prefix).partition(".")[0]
        is_unseen = self._paths.get(column.title or "") is str.casefold
        if self._are_wrapped and is_unseen and step in debezium.ENVELOPE and flag != "--ignore":
            raise InputError(f"{flag} {quote(given)} is of the envelope; name a column of the row")
        return column

    def _meet_new_fields(self, records: list[Record]) -> None:
        for title in sorted(set().union(*records) - {column.title for column in self.columns}):
            self.columns.append(
                Column(len(self.columns), title, title, self.purpose.fields.get(title))
            )
            self.fields.append(self.columns[-1])
            self._by_title[title] = self.columns[-1]
        if any(column.kind is None for column in self.fields):
            self._find_kinds_in(records)

    def _read_label(self, value: Any) -> Label:
        return (
            self.labels.read(value)
            if self._as_strings and isinstance(value, str)
            else super()._read_label(value)
        )


def _json(message: Message) -> bytes | None:
    """None for an entry of fields. Debezium Server's have the row's key beside the JSON."""
    if isinstance(message.content, bytes):
        return message.content
    fields = message.content
    if len(fields) == 1 and _NULL in fields.values():
        return _NULL
    value = fields.get(b"value", b"")
    is_json = value == _NULL or value.startswith(b"{")
    has_key = fields.get(b"key", b"").startswith((b"{", _NULL))
    return value if is_json and has_key else None


def _decode(message: Message) -> Record:
    text = _json(message)
    if message.is_tombstone or text == _NULL:
        raise NoRow("it is a tombstone")
    try:
        if isinstance(message.content, dict) and text is None:
            return {key.decode(): value.decode() or None for key, value in message.content.items()}
        return decode_record((text or b"").decode())
    except UnicodeDecodeError:
        raise InputError("the record is not UTF-8") from None
    except InputError:
        raise InputError("it is not a JSON object") from None
