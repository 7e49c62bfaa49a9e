"""CSV and its relatives.

A plain block goes through Arrow's reader and stays in columns. Any other block is
read row by row, which accepts more spellings and knows the line of each fault.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading import cells
from pocketron.cli.reading.layout import HEAD_LINES, SEPARATORS, Layout, find_layout, fits
from pocketron.cli.reading.rows import SPACE, Row, split_rows
from pocketron.cli.reading.source import Block, Source
from pocketron.cli.reading.table import (
    Batch,
    Column,
    Purpose,
    Table,
    as_position,
    in_batches,
    kind_of_words,
)
from pocketron.cli.terminal import count, listing
from pocketron.errors import InputError, quote
from pocketron.learning.labels import identity

_OTHER_TIME = re.compile(r"\w+[-/. ]\w+[-/., ]+\d+,? \d\d?:\d\d.{0,12}")
_CODE = re.compile("0[0-9]{2,}")


class Delimited(Table):
    def __init__(
        self, source: Source, options: ReadOptions, purpose: Purpose, blocks: Iterator[Block]
    ) -> None:
        super().__init__(source, options, purpose)
        self._layout, self._blocks = self._find_layout(blocks)
        layout = self._layout
        titles = layout.header.cells if layout.header else [None] * layout.width
        columns = [Column(at, titles[at] or None) for at in range(layout.width)]
        if lines := [str(row.line) for row in layout.titles]:
            self.remarks.append(f"passed over as a title or units: line {listing(lines)}")
        if layout.header and not titles[0]:
            columns[0].kind = "ignore"
            self.remarks.append("column 0 has no name and is taken for row numbers")
        for column in reversed(columns[1:] if layout.header else []):
            if column.title or 10 * sum(map(bool, layout.column(column.position))) > len(
                layout.body
            ):
                break
            column.kind = "ignore"
            self.remarks.append(f"{column} has no name and is nearly empty, so it is left out")
        self._assign_roles(columns, None if purpose.labelled else self._find_spare_label(columns))
        for column in self.fields:
            self._find_kind(column, layout.column(column.position))
        numeric = [column.position for column in self.fields if column.kind == "number"]
        first_cells = (row[at] for row in layout.body[:200] for at in numeric)
        self._numbers = cells.Numbers(options.decimal, layout.separator, first_cells)
        if self.label:  # the commonest spelling of a label is the one kept
            for cell, _ in Counter(layout.column(self.label.position)).most_common():
                with suppress(InputError):
                    self.labels.read(cell)
        name = SEPARATORS.get(layout.separator, quote(layout.separator))
        self.format = ", ".join(
            ["one column" if layout.width == 1 else f"{name}-separated"]
            + ["with a header" if layout.header else "no header"]
            + ["decimal commas"] * (self._numbers.decimal == "comma")
        )

    def _find_layout(self, blocks: Iterator[Block]) -> tuple[Layout, Iterator[Block]]:
        """Read on until there is a row of data, which on a pipe may take more than one block."""
        given = [self.options.label, self.purpose.id_column, *self.purpose.fields]
        given += [*(self.options.text or ()), *(self.options.category or ())]
        given += self.options.time or ()
        names = {name.casefold() for name in given if name and as_position(name) is None}
        head, layout = None, None
        for block in blocks:
            head = Block(head.line, head.text + block.text, block.end) if head else block
            lines = head.text.split("\n", HEAD_LINES)
            layout = find_layout(
                Block(head.line, "\n".join(lines[:-1]) + "\n"), self.options, names
            )
            if layout and layout.body:
                skip = layout.first_line - head.line
                data = Block(layout.first_line, head.text.split("\n", skip)[-1], head.end)
                return layout, chain([data], blocks)
            if len(lines) > HEAD_LINES:
                raise InputError(f"its first {HEAD_LINES:,} lines hold no table; give --skip-lines")
        raise InputError(
            "it has a header and no row that fits it; if that line is data, give --no-header"
            if layout
            else "it has no rows"
        )

    def _find_spare_label(self, columns: list[Column]) -> Column | None:
        """In a file to predict, a last or first column to spare that holds only labels or gaps."""
        needed = max((as_position(name) or 0 for name in self.purpose.fields), default=0) + 1
        if self._layout.header or len(columns) <= needed + bool(self.purpose.id_column):
            return None
        known = {identity(label) for label in self.purpose.labels}
        read = cells.Labels(self.purpose.labels).read
        for column in (columns[-1], columns[0]):
            filled = set(self._layout.column(column.position)) - cells.NO_LABEL
            with suppress(InputError):
                if {identity(read(cell)) for cell in filled} <= known:
                    return column
        return None

    def _find_kind(self, column: Column, values: list[str]) -> None:
        if column.kind is not None or all(map(cells.is_missing, values)):
            return
        filled = [value for value in values if not cells.is_missing(value)]
        # A stray word among numbers is a bad row, but many different ones make a column of codes.
        strays = {value for value in filled[:200] if not cells.is_number(value)}
        has_codes = len(strays) >= max(2, len(filled[:200]) / 5)
        is_numeric = cells.mostly_numbers(filled[:200]) and not has_codes
        column.kind = "number" if is_numeric else kind_of_words(values)
        number = next(filter(cells.is_number, filled[:200]), None)
        if column.kind == "number" and (code := next(filter(_CODE.fullmatch, filled), None)):
            self.remarks.append(
                f"{column} is read as a number, but {quote(code)} looks like a code; "
                "consider --category"
            )
        elif column.kind in ("category", "text") and all(map(_OTHER_TIME.fullmatch, filled[:20])):
            self.remarks.append(
                f"{column} holds times such as {quote(filled[0])}, but is read as a {column.kind}; "
                "write them in ISO 8601, as 2026-01-31T23:30, to learn from the hour and weekday"
            )
        elif column.kind == "category" and number:
            self.remarks.append(
                f"{column} is read as a category, but holds numbers such as {quote(number)}; "
                "that is right for codes, but if its words stand for gaps, empty those cells"
            )
        elif column.kind == "category" and len(set(filled)) > max(20, len(filled) / 2):
            self.remarks.append(
                f"{column} is read as a category, but its values, such as {quote(filled[0])}, "
                "seldom repeat; consider --ignore or --text"
            )

    def batches(self) -> Iterator[Batch]:
        separator = self._layout.separator
        # On a pipe, a line of raw text that opens with a quote must not wait for the next line.
        wait = not (self.source.is_pipe and separator == "\t")
        unfinished = None
        for block in self._blocks:
            if unfinished:
                block = Block(unfinished.line, unfinished.text + block.text)
            elif batch := self._read_columns(block):
                yield batch
                continue
            rows, unfinished = split_rows(block, separator, more=wait)
            yield from self._read_rows(rows)
        if unfinished:
            yield from self._read_rows(split_rows(unfinished, separator)[0])

    def _read_columns(self, block: Block) -> Batch | None:
        """Give None unless the block is so plain that reading it by rows would give the same."""
        separator, text, decimal = self._layout.separator, block.text, self._numbers.decimal
        if (
            self.id
            or any(column.kind is None for column in self.fields)
            or (decimal is None and "." in text)
            or ('"' in text and (separator in ("\t", SPACE) or text.count('"') % 2))
            or (separator == SPACE and len(self.fields) + bool(self.label) < len(self.columns))
            or not (self.label and self.purpose.labelled and separator.isascii())
        ):
            return None
        data = (text.replace("\t", " ") if separator == SPACE else text).encode()
        label = str(self.label.position)
        words = {str(c.position): c for c in self.fields if c.kind != "number"}
        types = {str(column.position): pa.float64() for column in self.fields}
        types |= dict.fromkeys([*words, label], pa.dictionary(pa.int32(), pa.string()))
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(column_names=[str(c.position) for c in self.columns]),
                arrow_csv.ParseOptions(delimiter=separator),
                arrow_csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=["?", "NA", "N/A", "null", *[""] * (separator != SPACE)],
                    decimal_point="," if decimal == "comma" else ".",
                ),
            )
            distinct = {
                name: [cell for part in table[name].chunks for cell in part.dictionary.to_pylist()]
                for name in (*words, label)
            }
            spelled = [*chain(*distinct.values())]
            if (
                '"' in "".join(spelled)
                or (separator == SPACE and "" in spelled)
                or any(map(self._is_label_title, distinct[label]))
            ):
                return None
            labels = self._read_labels(table[label])
        except (pa.ArrowInvalid, InputError):
            return None
        if len(table) != block.end - block.line:  # blank lines, or a row of several lines
            return None
        for name, column in words.items():
            for cell in distinct[name]:
                column.watch(cell.strip())
        x = table.drop_columns(label).rename_columns([column.name for column in self.fields])
        return Batch(range(block.line, block.end), x, labels)

    def _is_label_title(self, cell: str) -> bool:
        return self.label is not None and cell.strip() == self.label.title

    def _read_rows(self, rows: list[Row]) -> Iterator[Batch]:
        header = self._layout.header.cells if self._layout.header else None
        # The header comes again where files were joined end to end.
        return in_batches(((row.line, row) for row in rows if row.cells != header), self._add_row)

    def _add_row(self, batch: Batch, row: Row) -> None:
        width = self._layout.width
        if row.fault or not fits(row.cells, width):
            raise InputError(
                row.fault or f"the row has {count(len(row.cells), 'cell')}, not {width}"
            )
        x: dict[str, Any] = {}
        for column in self.fields:
            cell = row.cells[column.position]
            if column.kind is None and not cells.is_missing(cell):
                column.kind = "number" if cells.is_number(cell) else "category"
            if column.kind == "number":
                x[column.name] = self._read_number(column, cell)
            else:
                x[column.name] = cell if cell and column.kind else None
                column.watch(cell)
        if self.label and self.purpose.labelled:
            batch.y.append(self.labels.read(row.cells[self.label.position]))
        if self.id:
            batch.extras.append({"id": row.cells[self.id.position]})
        batch.x.append(None if self.id and self.purpose.labelled else x)
