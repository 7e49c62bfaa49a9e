"""Formats with a sample on each line and no columns: LIBSVM and fastText."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterator
from itertools import chain
from typing import Any

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading.batches import Batch, in_batches
from pocketron.cli.reading.source import Block, Source, numbered_lines
from pocketron.cli.reading.table import Column, Purpose, Table
from pocketron.errors import InputError, quote

_PAIRS = re.compile(r"([-+]?[\w.]++(,\s*\d+)*+(?!:))?(\s*\b(\d+|qid):[-+.\w]++)++\s*(#.*)?")
_TIME_OF_DAY = re.compile(r"\S+\s+\d\d?:\d\d")
_MARKED_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


class _Lines(Table):
    def __init__(
        self, source: Source, options: ReadOptions, purpose: Purpose, blocks: Iterator[Block]
    ) -> None:
        super().__init__(source, options, purpose)
        self._lines = chain.from_iterable(map(numbered_lines, blocks))
        self.label = Column(0, None)
        if options.label not in (None, "0", "label"):
            raise InputError(f"it is {self.format}, where the label comes first; leave out --label")

    @abstractmethod
    def _split(self, line: str) -> tuple[list[str], dict[str, Any]]: ...

    def batches(self) -> Iterator[Batch]:
        return in_batches(self._lines, self._add_line)

    def _add_line(self, batch: Batch, line: str) -> None:
        labels, x = self._split(line)
        if self.purpose.labelled:
            batch.y.append(self.labels.read(labels[0] if labels else ""))
            self.counts["with several labels, of which the first was taken", "row"] += (
                len(labels) > 1
            )
        batch.x.append(x)


class Libsvm(_Lines):
    format = "LIBSVM"

    @staticmethod
    def fits(top: list[str]) -> bool:
        lines = [line for line in top if not line.startswith("#")]
        paired = [line for line in lines if ":" in line]
        fitting = [line for line in paired if _PAIRS.fullmatch(line)]
        return 2 * len(fitting) > len(paired) > len(lines) / 4 and not all(
            map(_TIME_OF_DAY.fullmatch, paired)
        )

    def batches(self) -> Iterator[Batch]:
        lines = (it for it in self._lines if not it[1].lstrip().startswith("#"))
        return in_batches(lines, self._add_line)

    def _split(self, line: str) -> tuple[list[str], dict[str, Any]]:
        parts = line.partition("#")[0].replace(", ", ",").split()
        labels = [] if ":" in parts[0] else parts.pop(0).split(",")
        try:
            x = {index: float(value) for index, value in (part.split(":") for part in parts)}
        except ValueError:
            raise InputError(f"{quote(line)} is not a label and then INDEX:NUMBER pairs") from None
        x.pop("qid", None)
        return labels, x if math.isfinite(sum(x.values())) else self._finite(x)


class FastText(_Lines):
    format = "fastText"

    def __init__(
        self, source: Source, options: ReadOptions, purpose: Purpose, blocks: Iterator[Block]
    ) -> None:
        super().__init__(source, options, purpose, blocks)
        self.columns = [Column(1, "text")]
        self._apply_flags()
        self.columns[0].kind = self.columns[0].kind or "text"
        self._choose_fields(self.columns)

    @staticmethod
    def fits(top: list[str]) -> bool:
        return 2 * sum(bool(_MARKED_LABEL.search(line)) for line in top) > len(top)

    def _split(self, line: str) -> tuple[list[str], dict[str, Any]]:
        text = _MARKED_LABEL.sub("", line).strip()
        return _MARKED_LABEL.findall(line), {column.name: text for column in self.fields}
