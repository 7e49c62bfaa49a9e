"""Delimited text as rows of cells, each with its line in the file."""

import csv
from typing import NamedTuple

from pocketron import limits
from pocketron.cli.reading.source import Block

SPACE = " "  # as a separator, any run of spaces and tabs
CELL_LINES = 1000  # a quote still open after this many lines is taken for a slip

csv.field_size_limit(limits.REQUEST_BYTES)


class Row(NamedTuple):
    line: int
    cells: list[str]
    fault: str = ""


def split_rows(block: Block, separator: str, more: bool = False) -> tuple[list[Row], Block | None]:
    """Give the rows that hold anything and, if `more` text follows, the row that it will finish."""
    lines = block.text.split("\n")[:-1]
    rows: list[Row] = []
    at = 0
    while at < len(lines):
        span, fault = 1, ""
        cells = _split_plainly(lines[at], separator)
        if '"' in lines[at]:
            quoted, span = _split_quoted(lines, at, separator)
            if span == 0 and more:
                return rows, Block(block.line + at, "\n".join(lines[at:]) + "\n")
            if separator == "\t" and span > 1 and _are_rows(lines[at : at + span]):
                quoted = None
            if quoted is not None:
                cells = quoted
            else:
                span = 1
                # Tab-separated files often hold raw text, in which a quote is just a quote.
                fault = "" if separator == "\t" else 'a quote (") is opened and not closed'
        cells = [cell.strip() for cell in cells]
        if any(cells):
            rows.append(Row(block.line + at, cells, fault))
        at += span
    return rows, None


def _split_plainly(line: str, separator: str) -> list[str]:
    return line.split(None if separator == SPACE else separator)


def _are_rows(lines: list[str]) -> bool:
    return len({line.count("\t") for line in lines if line}) == 1


def _split_quoted(lines: list[str], at: int, separator: str) -> tuple[list[str] | None, int]:
    """Give the cells and the lines they span; a span of 0 means that the text ran out."""
    places = range(at, min(at + CELL_LINES, len(lines)))
    texts = (lines[place] + "\n" for place in places)
    if separator == SPACE:
        texts = (text.replace("\t", " ").strip() + "\n" for text in texts)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error as error:
        if "end of data" in str(error):
            return None, int(len(places) == CELL_LINES)
    if separator != "\t" and lines[at].count('"') % 2 == 0:  # padding after a closing quote
        return next(csv.reader([lines[at]], delimiter=separator, skipinitialspace=True)), 1
    return None, 1
