"""A source's messages as a table, whose columns get their kinds as a file's do."""

from contextlib import suppress
from types import SimpleNamespace
from typing import Any, cast

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading.batches import BadRow, Batch
from pocketron.cli.reading.records import SAMPLE_KEYS, Record, Records, decode_record
from pocketron.cli.reading.table import Column, Purpose
from pocketron.errors import InputError
from pocketron.learning.labels import Label
from pocketron.sources.contract import Message


class Messages(Records):
    def __init__(
        self, name: str, options: ReadOptions, purpose: Purpose, first: list[Message]
    ) -> None:
        super().__init__(cast(Any, SimpleNamespace(name=name)), options, purpose)
        self._as_strings = False
        records = []
        for message in first[:1000]:
            with suppress(InputError):
                records.append(self._decode(message))
        is_flat = purpose.id_column or any(it.startswith("x.") for it in purpose.fields)
        self._are_samples = (options.label == "y" and not is_flat) and any(
            isinstance(it.get("x"), dict) and it.keys() <= SAMPLE_KEYS for it in records[:1]
        )
        self.format = "{x, y} samples" if self._are_samples else "flat records"
        records = self._lift_named(self._inputs(records))
        # A field that is named may be one that the first records lack.
        titles = dict.fromkeys(key for record in records for key in record)
        known = {title.casefold() for title in titles} | ({"y"} if self._are_samples else set())
        titles |= dict.fromkeys(name for name in self._named() if name.casefold() not in known)
        self._take_columns(titles)
        self._find_kinds_in(records)

    def batches(self) -> Any:
        raise NotImplementedError("messages are read a chunk at a time")

    def read(self, messages: list[Message]) -> Batch:
        """Its `lines` are places in `messages`."""
        batch, records = Batch(), {}
        for place, message in enumerate(messages):
            try:
                records[place] = self._decode(message)
            except InputError as error:
                batch.bad.append(BadRow(place, error.reason))
        self._meet_new_fields(self._inputs([*records.values()]))
        for place, record in records.items():
            try:
                self._add(batch, record)
                batch.lines.append(place)
            except InputError as error:
                batch.bad.append(BadRow(place, error.reason))
        return batch

    def _meet_new_fields(self, records: list[Record]) -> None:
        for title in sorted(set().union(*records) - {column.title for column in self.columns}):
            self.columns.append(
                Column(len(self.columns), title, title, self.purpose.fields.get(title))
            )
            self.fields.append(self.columns[-1])
            self._by_title[title] = self.columns[-1]
        if any(column.kind is None for column in self.fields):
            self._find_kinds_in(records)

    def _decode(self, message: Message) -> Record:
        try:
            if isinstance(message.content, bytes):
                self._as_strings = False
                return decode_record(message.content.decode())
            self._as_strings = True
            return {key.decode(): value.decode() or None for key, value in message.content.items()}
        except UnicodeDecodeError:
            raise InputError("the record is not UTF-8") from None

    def _read_label(self, value: Any) -> Label:
        return (
            self.labels.read(value)
            if self._as_strings and isinstance(value, str)
            else super()._read_label(value)
        )
