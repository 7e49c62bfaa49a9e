"""CSV and its relatives.

A plain block goes through Arrow's reader and stays in columns. Any other block is
read row by row, which accepts more spellings and knows the line of each fault.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading import cells
from pocketron.cli.reading.batches import Batch, in_batches
from pocketron.cli.reading.layout import HEAD_ROWS, SEPARATORS, Layout, find_layout, fits
from pocketron.cli.reading.rows import SPACE, Row, split_rows
from pocketron.cli.reading.source import Block, Source
from pocketron.cli.reading.table import Column, OtherTable, Purpose, Table, as_position
from pocketron.cli.terminal import count, listing
from pocketron.errors import InputError, quote
from pocketron.learning import arrow
from pocketron.learning.batch import is_exact
from pocketron.learning.labels import identity

_NULLS = ["?", "NA", "N/A", "null"]
_WORDS = pa.dictionary(pa.int32(), pa.string())
_LEADING_ZERO = r"(^|[^-.0-9:/])-?0[0-9]+[^-.0-9:/]"  # as in "007", which is a code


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
        self._find_kinds(lambda column: layout.column(column.position))
        numeric = [column.position for column in self.fields if column.kind == "number"]
        first_cells = (row[at] for row in layout.body[:200] for at in numeric)
        self._numbers = cells.Numbers(options.decimal, layout.separator, first_cells)
        mark = {"point": ".", "comma": ","}.get(self._numbers.decimal or "")
        for column in self.fields:
            if mark and column.kind == "number" and not column.has_words:
                column.is_decimal = any(mark in cell for cell in layout.column(column.position))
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
        given = *self._named(), *self.purpose.fields
        names = {name.casefold() for name in given if as_position(name) is None}
        head, layout = None, None
        for block in blocks:
            head = Block(head.line, head.text + block.text, block.end) if head else block
            layout = find_layout(head, self.options, names)
            if layout and layout.body:
                skip = layout.first_line - head.line
                data = Block(layout.first_line, head.text.split("\n", skip)[-1], head.end)
                return layout, chain([data], blocks)
            if head.end - head.line > HEAD_ROWS:
                raise InputError(f"its first {HEAD_ROWS:,} lines hold no table; give --skip-lines")
        raise OtherTable(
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

    def batches(self) -> Iterator[Batch]:
        separator, mark = self._layout.separator, self._layout.quote
        # On a pipe, a line of raw text that opens with a quote must not wait for the next line.
        wait = not (self.source.is_pipe and separator == "\t")
        unfinished, usual = None, self._layout.body[:20]
        for block in self._blocks:
            if unfinished:
                block = Block(unfinished.line, unfinished.text + block.text)
            elif (batch := self._read_block(block)) is not None:
                yield batch
                continue
            rows, unfinished = split_rows(block, separator, mark, wait, before=usual)
            yield from self._read_rows(rows)
        if unfinished:
            yield from self._read_rows(split_rows(unfinished, separator, mark, before=usual)[0])

    def _read_block(self, block: Block) -> Batch | None:
        """Give None unless the block is so plain that reading it by rows would give the same."""
        separator, mark, text = self._layout.separator, self._layout.quote, block.text
        data = (text.replace("\t", " ") if separator == SPACE else text).encode()
        used = [*self.fields, self.label] if self.label else self.fields
        if (
            self.id
            or not separator.isascii()
            or text.startswith("\ufeff")  # which Arrow would drop
            or (mark in text and (separator == SPACE or not _quotes_fit(data, separator, mark)))
            or (separator == SPACE and len(used) < len(self.columns))
        ):
            return None
        table = self._parse(data, used, [c for c in used if c.is_decimal])
        if table is None or len(table) != block.end - block.line:  # as with blank lines
            return None
        arrays, may_be_empty = {}, True
        for column in used:
            array = table[str(column.position)].chunk(0)
            has_gap = bool(array.null_count)
            if array.type == _WORDS:
                spelled = compute.utf8_trim_whitespace(array.dictionary)
                has_gap = _holds(spelled, "^$")
                # The title comes again where files were joined.
                is_title = column is used[-1] and column.title in spelled.to_pylist()
                if is_title or (has_gap and separator == SPACE):
                    return None
                array = pa.DictionaryArray.from_arrays(array.indices, spelled, safe=False)
            arrays[column.position] = array
            may_be_empty &= has_gap
        if may_be_empty:  # a row of nothing but separators is no row
            return None
        return self._read_columns(arrays, range(block.line, block.end))

    def _parse(self, data: bytes, used: list[Column], doubles: list[Column]) -> pa.Table | None:
        """Arrow reads the `doubles` itself, if that gives what the model would make of them."""
        separator = self._layout.separator
        names = [str(column.position) for column in self.columns]
        types = {str(column.position): _WORDS for column in used}
        types |= {str(column.position): pa.float64() for column in doubles}
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(use_threads=False, block_size=len(data), column_names=names),
                arrow_csv.ParseOptions(delimiter=separator, quote_char=self._layout.quote),
                arrow_csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=_NULLS + [""] * (separator != SPACE),
                    decimal_point="," if self._numbers.decimal == "comma" else ".",
                ),
            ).combine_chunks()
        except pa.ArrowInvalid:
            return self._parse(data, used, []) if doubles else None
        numbers = [arrow.numbers(table[str(column.position)].chunk(0)) for column in doubles]
        if not all(map(is_exact, numbers)) or (
            any((np.trunc(values) == values).any() for values in numbers)
            and _holds(_as_array(data), _LEADING_ZERO)
        ):
            return self._parse(data, used, [])
        return table

    def _read(self, column: Column, cell: str) -> Any:
        return super()._read(column, cell) if cell else None

    def _read_rows(self, rows: list[Row]) -> Iterator[Batch]:
        header = self._layout.header.cells if self._layout.header else None
        # The header comes again where files were joined end to end.
        return in_batches(((row.line, row) for row in rows if row.cells != header), self._add_row)

    def _add_row(self, batch: Batch, row: Row) -> None:
        width = self._layout.width
        if row.fault or not fits(row.cells, width):
            hint = "; if ' quotes cells, give --quote \"'\"" * any(
                cell.startswith("'") for cell in row.cells
            )
            raise InputError(
                row.fault or f"the row has {count(len(row.cells), 'cell')}, not {width}{hint}"
            )
        y = []
        if self.label and self.purpose.labelled:
            y.append(self.labels.read(row.cells[self.label.position]))
        x = {column.name: self._read(column, row.cells[column.position]) for column in self.fields}
        batch.x.append(None if self.id and self.purpose.labelled else self._finite(x))
        batch.y += y
        if self.id:
            batch.extras.append({"id": row.cells[self.id.position]})


def _quotes_fit(data: bytes, separator: str, mark: str) -> bool:
    """Whether each cell that starts with a quote is one line, quoted as RFC 4180 says."""
    s, q = (f"\\x{{{ord(it):x}}}" for it in (separator, mark))
    cell = rf"{q}(?:[^{q}\n]|{q}{q})*{q}| *(?:[^ {q}{s}\n][^{s}\n]*)?"
    return _holds(_as_array(data), rf"^(?:(?:{cell})[{s}\n])*$")


def _as_array(data: bytes) -> pa.Array:
    ends = pa.py_buffer(np.array([0, len(data)], np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, pa.py_buffer(data)])


def _holds(cells: pa.Array, pattern: str) -> bool:
    """Not `compute.equal`, whose Python argument makes Arrow import pandas."""
    return bool(compute.match_substring_regex(cells, pattern).true_count)
