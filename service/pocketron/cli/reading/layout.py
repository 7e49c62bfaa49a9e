"""Work out from a delimited file's first rows its separator, its title and its header."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading.cells import is_missing, is_number, mostly_numbers
from pocketron.cli.reading.rows import SPACE, Row, split_rows
from pocketron.cli.reading.source import Block
from pocketron.cli.reading.table import as_position
from pocketron.errors import InputError, quote

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", SPACE: "space"}
ONE_COLUMN = "\x1f"  # a separator that text does not hold
HEAD_ROWS = 1000


@dataclass(frozen=True)
class Layout:
    separator: str
    quote: str
    width: int
    titles: list[Row]
    header: Row | None
    first_line: int  # of the data
    body: list[list[str]]  # the first rows of data

    def column(self, position: int) -> list[str]:
        return [cells[position] for cells in self.body]


def find_layout(head: Block, options: ReadOptions, names: Collection[str]) -> Layout | None:
    """`names` are column names to expect, in lower case. None means that there is no row."""
    if "\0" in head.text[:100_000]:
        raise InputError("it is not text; save it as CSV, or give --encoding utf-16 if it is that")
    mark = options.quote or _find_quote(head)
    separator = _named_separator(options.separator) or _find_separator(head, mark, names)
    rows = split_rows(head, separator, mark, most=HEAD_ROWS)[0]
    if not rows:
        return None
    usual = _usual_width(rows)
    width = max(_filled_width(row.cells) for row in rows if len(row.cells) == usual)
    top = max(0, [len(row.cells) for row in rows].index(usual) - 1)
    if _lacks_only_row_names(head, rows[top:], width):
        rows[top] = rows[top]._replace(cells=["", *rows[top].cells])
    # A few rows may spill into columns that the rest leave empty.
    filled = int(median_high(_filled_width(row.cells) for row in rows if len(row.cells) == usual))
    start = next((at for at, row in enumerate(rows) if not _is_title(row, rows, width, filled)), 0)
    while options.header is not False and (
        _is_wide_title(rows[start:], width, options, names) or _label_follows(rows[start:], options)
    ):
        start += 1
    titles, first = rows[:start], rows[start]
    body = [row.cells for row in rows[start + 1 :] if fits(row.cells, width)]
    has_header = options.header
    if has_header is None:
        has_header = fits(first.cells, width) and _is_header(first, body, width, options, names)
    if not has_header:
        if options.header is None and titles:
            _refuse_uneven_header(titles[-1], width)
        body = [first.cells, *body] if fits(first.cells, width) else body
        return Layout(separator, mark, width, titles, None, first.line, body)
    if not fits(first.cells, width):
        _refuse_uneven_header(first, width)
    body = [cells for cells in body if cells != first.cells]
    last = first
    while _words_follow([first, *rows[(start := start + 1) :]], width):
        last, body = rows[start], body[1:]
        titles.append(last)
    spans = sum(cell.count("\n") for cell in last.cells)
    return Layout(separator, mark, width, titles, first, last.line + 1 + spans, body)


def fits(cells: list[str], width: int) -> bool:
    """Spreadsheets leave empty cells at the end of a row; those do no harm."""
    return len(cells) >= width and not any(cells[width:])


def _named_separator(given: str | None) -> str | None:
    by_name = {name: separator for separator, name in SEPARATORS.items()} | {"\\t": "\t"}
    if given is None or given in by_name:
        return by_name.get(given or "")
    if len(given) != 1 or given in '"\r\n':
        raise InputError(f"--separator is {quote(given)}; give one character, 'tab' or 'space'")
    return given


def _find_quote(head: Block) -> str:
    """A single quote if it encloses whole cells, and hardly any cell opens in another way."""
    top = head.text[: head.text.find("\n", 100_000) + 1 or None]
    opened = re.findall(r"(?m)(?:^|[,;|]) *(?:\"|('(?:[^'\n]|'')*+' *(?=[,;|]|$))|')", top)
    is_single = sum(map(bool, opened)) > 0.9 * len(opened)
    return "'" if is_single and top.count("\t") < top.count("\n") / 2 else '"'


def _find_separator(head: Block, mark: str, names: Collection[str]) -> str:
    """Choose the one that gives even rows and leaves no other separator inside the cells."""
    lines = head.text.split("\n", 100)[:-1]
    if next((line.strip().casefold() for line in lines if line.strip()), "") in names:
        return ONE_COLUMN
    scores = {}
    for separator in SEPARATORS:
        rows = split_rows(head, separator, mark, most=100)[0]
        width = _usual_width(rows) if rows else 0
        even = [row.cells for row in rows if len(row.cells) == width and not row.fault]
        if width > 1 and even:
            cells = [cell for row in even for cell in row[:50]]
            scores[separator] = len(even) / len(rows) + sum(map(_is_whole, cells)) / len(cells)
            scores[separator] -= any(row.fault for row in rows)  # a quoted cell ends at another
    if scores.keys() - {SPACE} and not _spaces_split_numbers(lines):
        scores.pop(SPACE, None)  # the spaces are those between words
    return max(scores, key=scores.__getitem__, default=ONE_COLUMN)


def _spaces_split_numbers(lines: list[str]) -> bool:
    rows = [line.split() for line in lines]
    return 2 * sum(sum(map(is_number, cells[:50])) >= 2 for cells in rows) >= sum(map(bool, rows))


def _is_whole(cell: str) -> bool:
    if is_number(cell) or cell[:1] + cell[-1:] in ("[]", "{}"):
        return True
    parts = cell.split()
    return not re.search(r"[\t;,|]", cell) and not (len(parts) > 1 and all(map(is_number, parts)))


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def _filled_width(cells: list[str]) -> int:
    return max(at for at, cell in enumerate(cells) if cell) + 1


def _lacks_only_row_names(head: Block, rows: list[Row], width: int) -> bool:
    """R writes no name above its first column, whose values count up, or are quoted and unique."""
    first, *others = (row.cells for row in rows)
    if len(first) != width - 1 or not all(first) or any(map(is_number, first)) or len(others) < 2:
        return False
    names = [cells[0] for cells in others]
    if all(line.startswith('"') for line in head.text.split("\n", 3)[:3] if line):
        return len({*names}) == len(names)
    return all(map(str.isdecimal, names)) and all(float(a) < float(b) for a, b in pairwise(names))


def _is_title(row: Row, rows: list[Row], width: int, usually_filled: int) -> bool:
    cells = row.cells
    if cells[0].startswith("#") and len(cells[0]) > 1 and not fits(cells, width):
        return True
    filled = [cell for cell in cells if cell]
    if 2 * sum(map(is_number, filled)) > len(filled):
        return False
    if not fits(cells, width):
        return True
    if _filled_width(cells) > (usually_filled - 1) // 2 + (usually_filled == 2):
        return False
    # Mostly empty. It is a row with gaps if a full row begins as it does.
    return not any(other.cells[0] == cells[0] and all(other.cells[:width]) for other in rows)


def _words_follow(rows: list[Row], width: int) -> bool:
    """Whether the second row is no data: it has no value seen below, above numbers or choices."""
    if len(rows) < 5 or rows[1].cells == rows[0].cells or not fits(rows[1].cells, width):
        return False
    below = [row.cells for row in rows[2:100] if fits(row.cells, width)]
    above_numbers = []
    above_choices = 0
    for at, cell in enumerate(rows[1].cells[:width]):
        column = [cells[at].casefold() for cells in below if cells != rows[1].cells]
        if is_number(cell) or (cell.casefold() in column and not is_missing(cell)):
            return False
        if mostly_numbers(column):
            above_numbers.append(cell)
        above_choices += not is_missing(cell) and (mostly_numbers(column) or _are_choices(column))
    if above_choices >= 3:  # as below a survey's questions
        return True
    only_dashes = set(rows[1].cells) <= {"-", ""}
    return len(above_numbers) >= 2 and (only_dashes or not all(map(is_missing, above_numbers)))


def _are_choices(column: list[str]) -> bool:
    return 0 < 10 * len({*column}) <= len(column)


def _is_wide_title(
    rows: list[Row], width: int, options: ReadOptions, names: Collection[str]
) -> bool:
    """Two rows of words above the data are a title and a header, or a header and its units."""
    if not _words_follow(rows, width):
        return False
    upper, lower = rows[0].cells[:width], rows[1].cells[:width]
    if all(map(is_number, filter(None, upper))):  # data, with a bad row after it
        return False
    upper_likeness, lower_likeness = (_likeness_to_header(row, names) for row in (upper, lower))
    if upper_likeness != lower_likeness or options.header:
        return upper_likeness < lower_likeness
    raise InputError(
        f"line {rows[0].line:,} or line {rows[1].line:,} could be the header; give --skip-lines "
        f"{rows[1].line - 1} if the first is a title, or --header if the second holds units"
    )


def _label_follows(rows: list[Row], options: ReadOptions) -> bool:
    """Whether the second row alone has the label's name."""
    if not options.label or as_position(options.label) is not None:
        return False
    name = options.label.casefold()
    return [at for at, row in enumerate(rows[:100]) if name in map(str.casefold, row.cells)] == [1]


def _likeness_to_header(cells: list[str], names: Collection[str]) -> tuple[bool, bool]:
    """An expected name counts most. Titles and units tend to have gaps, brackets or repeats."""
    is_plain = not any(is_missing(cell) or cell[0] in "([" for cell in cells[1:])
    return any(cell.casefold() in names for cell in cells), is_plain and len({*cells}) == len(cells)


def _refuse_uneven_header(row: Row, width: int) -> None:
    if (cells := _filled_width(row.cells)) > max(1, width // 2):
        raise InputError(
            f"line {row.line:,} has {cells} cells and the rows below it have {width}; "
            "if it is the header, name each column in it, and put cells that hold the separator in "
            f"double quotes or give --quote; if it is only a title, give --skip-lines {row.line}"
        )


def _is_header(
    row: Row, body: list[list[str]], width: int, options: ReadOptions, names: Collection[str]
) -> bool:
    first = row.cells[:width]
    if any(cell.casefold() in names for cell in first):
        return True
    if 10 * body.count(row.cells) <= len(body):  # seldom enough for the header of a joined file
        body = [cells for cells in body if cells != row.cells]
    columns = [[cells[at].casefold() for cells in body] for at in range(width)]
    recurs = [cell.casefold() in column for cell, column in zip(first, columns, strict=True)]
    above_numbers = [
        is_number(cell)
        for cell, column in zip(first, columns, strict=True)
        if not is_missing(cell) and mostly_numbers(column[:100] or [cell])
    ]
    if not above_numbers:  # only words: names do not come again, and are short or ask for a choice
        repeated = any(again for again, cell in zip(recurs, first, strict=True) if cell)
        wordy = (column for cell, column in zip(first, columns, strict=True) if cell.count(" ") > 3)
        return not repeated and all(map(_are_choices, wordy))
    if not any(above_numbers):
        return True
    label = as_position(options.label)
    label = label if label is not None and -width <= label < width else -1
    if recurs[label]:
        return False
    numbered = [cell for cell in first if cell.isdigit()]  # as pandas names unnamed columns
    if numbered == [str(at) for at in range(max(3, len(numbered)))]:
        return True
    if not all(above_numbers):  # years may be names; other numbers are a row with a bad cell
        return not is_number(first[label]) or len(numbered) == sum(map(is_number, first))
    if len(body) >= 5 * len(set(columns[label])) > 0 and not (
        is_number(first[label]) or is_missing(first[label])
    ):
        raise InputError(
            f"line {row.line:,} holds numbers, but {quote(first[label])} comes in no row "
            "below it; say which it is with --header or --no-header"
        )
    return False
