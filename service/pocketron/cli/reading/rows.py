"""Delimited text as rows of cells, each with its line in the file."""

import csv
import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from pocketron import limits
from pocketron.cli.reading.source import Block

SPACE = " "  # as a separator, any run of spaces and tabs
_ESCAPES = {quote: re.compile(rf"\\(?:(\\)|({quote}))") for quote in "\"'"}

# A quote that is still open after this much is taken for a slip.
csv.field_size_limit(limits.REQUEST_BYTES)


class Row(NamedTuple):
    line: int
    cells: list[str]
    fault: str = ""


def split_rows(
    block: Block,
    separator: str,
    quote: str,
    more: bool = False,
    most: int | None = None,
    before: Sequence[list[str]] = (),
) -> tuple[list[Row], Block | None]:
    """Give the rows that hold anything and, if `more` text follows, the row that it will finish.

    `before` are the cells of some earlier rows.
    """
    lines = block.text.split("\n")[:-1]
    rows: list[Row] = []
    at = 0
    while at < len(lines) and len(rows) != most:
        span, fault = 1, ""
        cells = _split_plainly(lines[at], separator)
        if quote in lines[at]:
            quoted, span = _split_quoted(lines, at, separator, quote)
            if span == 0 and more:
                return rows, Block(block.line + at, "\n".join(lines[at:]) + "\n")
            if quoted is not None and span > 1:
                usual = before or [row.cells for row in rows[-20:]] or [quoted]
                quoted = None if _are_rows(lines[at : at + span], separator, usual) else quoted
            if quoted is not None:
                cells = quoted
            else:
                span = 1
                # Tab-separated files often hold raw text, in which a quote is just a quote.
                fault = "" if separator == "\t" else f"a quote ({quote}) is opened and not closed"
        cells = [cell.strip() for cell in cells]
        if any(cells):
            rows.append(Row(block.line + at, cells, fault))
        at += span
    return rows, None


def _split_plainly(line: str, separator: str) -> list[str]:
    return line.split(None if separator == SPACE else separator)


def _are_rows(lines: list[str], separator: str, usual: Sequence[list[str]]) -> bool:
    """Whether lines between two quotes are rows of their own, so that the quotes are no pair."""
    rows = [_split_plainly(line, separator) for line in lines if line]
    alike = [cells for cells in rows if len(cells) == len(usual[-1])]
    if separator != "\t":  # prose has commas too, but does not begin or end as other rows do
        starts, ends = ({cells[at] for cells in usual} - {""} for at in (0, -1))
        alike = [it for it in alike if it[0].strip() in starts or it[-1].strip() in ends]
        alike = alike if len(alike) > 2 and len(usual[-1]) > 1 else []
    return 2 * len(alike) > len(rows)


def _split_quoted(
    lines: list[str], at: int, separator: str, quote: str
) -> tuple[list[str] | None, int]:
    """Give the cells and the lines they span; a span of 0 means that the text ran out."""
    read = partial(csv.reader, delimiter=separator, quotechar=quote, skipinitialspace=True)
    is_odd = lines[at].count(quote) % 2 == 1
    is_cut = False
    # MySQL writes \" where the standard has "". A row is read so if it makes no sense otherwise.
    for is_escaped in False, True:
        texts = (lines[place] + "\n" for place in range(at, len(lines)))
        if separator == SPACE:
            texts = (text.replace("\t", " ").strip() + "\n" for text in texts)
        if is_escaped:
            texts = (_ESCAPES[quote].sub(r"\1\2\2", text) for text in texts)
        reader = read(texts, strict=True)
        try:
            cells = next(reader)
        except csv.Error as error:
            is_cut |= "end of data" in str(error) and (not is_escaped or "\\" + quote in lines[at])
            continue
        if is_escaped or reader.line_num > 1 or not (is_odd and "\\\n" in "\n".join(cells)):
            return cells, reader.line_num
    if not (is_cut or is_odd or separator == "\t"):  # padding after a closing quote
        return next(read([lines[at]])), 1
    return None, 0 if is_cut else 1
