"""A workbook's sheet as CSV text, so that its title, header and cells are read as a CSV's are."""

import csv
import io
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from pocketron.cli.reading.batches import BATCH_ROWS
from pocketron.cli.reading.source import Block, Source
from pocketron.cli.terminal import listing, note
from pocketron.errors import InputError, quote


def sheet_blocks(source: Source, name: str | None, skip_lines: int) -> Iterator[Block]:
    """The sheet of this name, or else the first that shows anything. A line is a row."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(source.stream.read()))
        names = [it.name for it in book.sheets_metadata if it.visible == SheetVisibleEnum.Visible]
        if name is not None and name not in book.sheet_names:
            raise InputError(f"it has no sheet {quote(name)}, only {listing(map(quote, names))}")
        sheets = map(book.get_sheet_by_name, names if name is None else [name])
        sheet = next((sheet for sheet in sheets if sheet.start), None)
    except CalamineError as error:
        raise InputError(
            f"it is no workbook that can be read ({error}); if it is an archive, unpack it"
        ) from None
    if sheet is None:
        return
    if name is None and len(names) > 1:
        note(f"note: reading the sheet {quote(sheet.name)}; --sheet takes one of {listing(names)}")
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
