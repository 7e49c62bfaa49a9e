"""A workbook's sheet as CSV text, so that its title, header and cells are read as a CSV's are."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading.batches import BATCH_ROWS
from pocketron.cli.reading.delimited import Delimited
from pocketron.cli.reading.source import Block, Source
from pocketron.cli.reading.table import OtherTable, Purpose
from pocketron.cli.terminal import listing
from pocketron.errors import InputError, quote


def open_sheet(source: Source, options: ReadOptions, purpose: Purpose) -> Delimited:
    """The sheet that is named, or else the first with the columns of the flags and the model."""
    tables, faults = [], []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(source.stream.read()))
        shown = (
            sheet for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
        )
        names = [sheet.name for sheet in shown]
        if options.sheet not in (None, *book.sheet_names):
            others = listing(map(quote, names))
            raise InputError(f"it has no sheet {quote(options.sheet)}, only {others}")
        sheets = map(book.get_sheet_by_name, [options.sheet] if options.sheet else names)
        for sheet in (sheet for sheet in sheets if sheet.start):
            which = f"the sheet {quote(sheet.name)}; --sheet takes one of {listing(names)}"
            try:
                blocks = _blocks(sheet, options.skip_lines)
                table = Delimited(
                    source, replace(options, separator=",", quote='"'), purpose, blocks
                )
            except OtherTable as error:
                faults.append(error.reason + f". That is in {which}" * (len(names) > 1))
                continue
            table.options, table.unit = options, "row"
            table.format = table.format.replace("comma-separated", "a workbook")
            table.remarks += [f"reading {which}"] * (len(names) > 1 and not options.sheet)
            if not purpose.fields or any(column.name in purpose.fields for column in table.fields):
                return table
            tables.append(table)
    except CalamineError as error:
        raise InputError(
            f"it is no workbook that can be read ({error}); if it is an archive, unpack it"
        ) from None
    if not tables:
        raise InputError(faults[0] if faults else "it has no rows")
    return tables[0]


def _blocks(sheet: Any, skip_lines: int) -> Iterator[Block]:
    """A line is a row."""
    rows, line = islice(sheet.iter_rows(), skip_lines, None), skip_lines + 1
    while part := list(islice(rows, BATCH_ROWS)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in part)
        yield Block(line, text.getvalue(), line + len(part))
        line += len(part)


def _cell(value: Any) -> str:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return " ".join(str(value).splitlines())
