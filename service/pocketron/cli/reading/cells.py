"""What a file settles about its cells: the decimal mark, and the spelling of its labels."""

import re
from collections.abc import Iterable

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning.features import grammar, numerals
from pocketron.learning.features.grammar import GAPS, INFINITE, TRUTHS
from pocketron.learning.features.kinds import GAP, NUMBER, spelled, tidy
from pocketron.learning.labels import Label, read_label

NO_LABEL = GAPS - INFINITE - {"-", "--", ".", "none"}  # those may be classes

_MARKS: dict[int, numerals.Decimal] = {-1: "point", 1: "comma"}  # by a reading's convention
_WHOLE = re.compile(r"([-+]?(?:0|[1-9][0-9]{0,17}))(?:[.,]0{1,2}|\.0*)?")


class NoLabel(InputError):
    """A row of a file that has this fault is counted and passed over."""


def _worths(cell: str) -> list[float]:
    """None for "3M" or "4K", which as often name a column or a class."""
    text = tidy(cell[:200])
    return [] if numerals.has_scale(text) else [*numerals.worths(text).values()]


def is_number(cell: str) -> bool:
    return bool(_worths(cell)) or cell.lower() in TRUTHS or cell.lower() in INFINITE


def is_missing(cell: str) -> bool:
    return cell.lower() in GAPS and cell.lower() not in INFINITE


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Whether at least half of the cells that hold anything hold a number."""
    verdicts = [is_number(cell) for cell in cells if not is_missing(cell)]
    return any(verdicts) and 2 * sum(verdicts) >= len(verdicts)


class Numbers:
    """Reads a file's numbers. One decimal mark holds for the whole file, once a cell shows it."""

    def __init__(
        self, decimal: numerals.Decimal | None, separator: str, first_cells: Iterable[str]
    ) -> None:
        self._semicolons = separator == ";"
        if decimal is None:
            readings = map(grammar.read, first_cells)
            marks = [_MARKS.get(found.convention) for found in readings if found.kind == NUMBER]
            if any(marks) or separator == ",":
                decimal = max(_MARKS.values(), key=marks.count)
        self.decimal = decimal

    def read(self, cell: str) -> float | str | None:
        """A cell stays as it is, unless a plain number or a gap says all that it does."""
        reading = grammar.read(cell)
        if reading.kind == GAP:
            return float(cell) if cell.lower() in INFINITE else None
        if reading.kind != NUMBER:  # the model refuses a number past its limit, but not a word
            huge = [worth for worth in _worths(cell) if abs(worth) > limits.MAGNITUDE]
            return huge[0] if huge and not cell.isdigit() else cell
        mark = _MARKS.get(reading.convention)
        if self.decimal is None and reading.other and (self._semicolons or "," in cell):
            raise InputError(
                f"may be {reading.number:.15g} or {reading.other.number:.15g}; "
                "give --decimal point or --decimal comma"
            )
        self.decimal = self.decimal or ("point" if reading.other else mark)
        if mark not in (None, self.decimal):
            raise InputError(
                f"is not a number in a file with a decimal {self.decimal}; "
                "correct it, or give --category if the column holds no numbers"
            )
        if reading.other or mark == "comma":
            return (reading.other or reading).number if self.decimal == "comma" else reading.number
        return reading.number if reading.code in (None, spelled(reading.number)) else cell


def fold(word: str) -> str:
    """What spellings share that differ in letter case, a full stop or their Unicode form."""
    return tidy(word).casefold().removesuffix(".")


class Labels:
    """Reads a label column. Words that `fold` alike take the spelling met first."""

    def __init__(self, known: Iterable[Label]) -> None:
        self._read: dict[str, Label] = {label: label for label in known if isinstance(label, str)}
        self._spellings = {fold(label): label for label in reversed(self._read)}
        self.respelled: dict[str, str] = {}
        self.gaps: set[str] = set()

    def read(self, cell: str) -> Label:
        if cell not in self._read:
            if len(self._read) > 10_000:  # a column of ids, which the model will refuse
                return self._parse(cell.strip())
            label = self._parse(cell.strip())
            if isinstance(label, str):
                spelling = self._spellings.setdefault(fold(label), label)
                if spelling != label:
                    self.respelled[label] = spelling
                label = spelling
            self._read[cell] = label
        return self._read[cell]

    def distinct(self) -> set[Label]:
        return set(self._read.values())

    def _parse(self, cell: str) -> Label:
        if cell in self._read:
            return self._read[cell]
        if cell.lower() in NO_LABEL:
            self.gaps.add(cell)
            raise NoLabel(f"the label is missing{f' ({quote(cell)})' if cell else ''}")
        if cell.lower() in TRUTHS:
            return bool(TRUTHS[cell.lower()])
        if whole := _WHOLE.fullmatch(tidy(cell).replace("\u2212", "-")):
            return int(whole[1])
        if cell.isdigit() or "%" in cell or not (values := _worths(cell)):
            return read_label(cell)
        if (value := min(values, key=abs)).is_integer():
            return read_label(value)
        raise InputError(
            f"the label is {quote(cell)}, a fraction and not a class; "
            "name the label's column with --label"
        )
