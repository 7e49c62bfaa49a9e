"""ARFF, dense or sparse. SciPy's reader takes neither sparse rows nor strings."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading.batches import Batch, in_batches
from pocketron.cli.reading.cells import is_number
from pocketron.cli.reading.records import HEAD_RECORDS, Record, Records
from pocketron.cli.reading.source import Block, Source, numbered_lines
from pocketron.cli.reading.table import Column, Purpose
from pocketron.cli.terminal import count
from pocketron.errors import InputError, quote

_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_VALUE = re.compile(rf"(?:^|,)((?:\s*+(?:\d+\s+)?(?:{_QUOTED}))?[^,]*)")
_MOST_FILLED = 256  # in a wider file, what a sparse row leaves out stays absent, as in LIBSVM


class Arff(Records):
    format = "ARFF"

    def __init__(
        self, source: Source, options: ReadOptions, purpose: Purpose, blocks: Iterator[Block]
    ) -> None:
        super().__init__(source, options, purpose)
        numbered = chain.from_iterable(map(numbered_lines, blocks))
        lines = ((at, text.strip()) for at, text in numbered if not text.lstrip().startswith("%"))
        levels = self._read_header(lines)
        self._titles = list(levels)
        self._assign_roles([Column(at, title) for at, title in enumerate(levels)])
        self._zeros = {
            title: values[0] if values else "0"
            for title, values in levels.items()
            if len(levels) <= _MOST_FILLED or (self.label and title == self.label.title)
        }
        for column in self.fields:
            values = levels[column.title or ""]
            if column.kind is None and any(map(is_number, values)) and {*values} != {"0", "1"}:
                column.kind, column.flagged = "category", True
        head, records = list(islice(lines, HEAD_RECORDS)), []
        for _, text in head:
            with suppress(InputError):
                records.append(self._split(text))
        self._lines = chain(head, lines)
        self._find_kinds_in(records)

    @staticmethod
    def fits(top: list[str]) -> bool:
        first = next((line for line in top if not line.startswith("%")), "@relation")
        return first.lower().startswith("@relation") and top[0].startswith(("%", "@"))

    def _read_header(self, lines: Iterator[tuple[int, str]]) -> dict[str, list[str]]:
        """Each attribute, with its values if it is nominal."""
        levels: dict[str, list[str]] = {}
        for line, text in lines:
            if text.lower().startswith("@data"):
                return levels
            if found := _ATTRIBUTE.match(text):
                title, kind = _unquoted(found[1]), found[2]
                if title in levels or kind.lower().startswith("relational"):
                    raise InputError(f"line {line:,}: {quote(title)} is relational or comes twice")
                values = _VALUE.findall(kind[1 : kind.rfind("}")]) if kind[0] == "{" else []
                levels[title] = [*map(_unquoted, values)]
        raise InputError("it has no line '@data', so it is not ARFF")

    def batches(self) -> Iterator[Batch]:
        return in_batches(self._lines, lambda batch, it: self._add_record(batch, self._split(it)))

    def _split(self, text: str) -> Record:
        titles = self._titles
        if text.startswith("{"):
            pairs = [it.split(None, 1) for it in _VALUE.findall(text[1:].removesuffix("}"))]
            try:
                given = {titles[int(at)]: value for at, value in filter(None, pairs)}
            except (ValueError, IndexError):
                raise InputError("it is not {INDEX VALUE, ...} with the header's indexes") from None
            return self._zeros | {title: _value(value) for title, value in given.items()}
        if len(values := _VALUE.findall(text)) != len(titles):
            raise InputError(f"the row has {count(len(values), 'value')}, not {len(titles)}")
        return dict(zip(titles, map(_value, values), strict=True))


def _value(text: str) -> str | None:
    return None if text.strip() == "?" else _unquoted(text)


def _unquoted(text: str) -> str:
    text = text.strip()
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "'\"":
        return text
    return re.sub(r"\\(.)", lambda it: " " if it[1] in "nrt" else it[1], text[1:-1])
