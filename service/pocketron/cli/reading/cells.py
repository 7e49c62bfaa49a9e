"""Numbers and labels as people type them."""

import re
from collections.abc import Iterable
from typing import Literal

from pocketron.errors import InputError, quote
from pocketron.learning.features.numerals import MONEY
from pocketron.learning.features.grammar import GAPS
from pocketron.learning.features.kinds import tidy
from pocketron.learning.labels import Label, read_label

Decimal = Literal["point", "comma"]

NO_LABEL = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"})
TRUTHS = {"false": False, "true": True}

_INFINITE = {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")}
_SPACES = " '\u2019\u00a0\u202f"
_NUMBER = re.compile(
    rf"{MONEY}?\s*(?P<sign>[-+\u2212]?){MONEY}?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,{_SPACES}]{{0,400}}[0-9])?\.?)"
    rf"(?P<power>[eE][-+]?[0-9]+)?\s*(?:{MONEY}|(?P<percent>%))?"
)
_DIGITS: dict[Decimal, re.Pattern[str]] = {
    "point": re.compile(rf"([0-9]*|[1-9][0-9]{{0,2}}(?:[,{_SPACES}][0-9]{{3}})+)(?:\.([0-9]*))?"),
    "comma": re.compile(rf"([0-9]*|[1-9][0-9]{{0,2}}(?:[.{_SPACES}][0-9]{{3}})+)(?:,([0-9]*))?"),
}
_DEBIT = re.compile(rf"{MONEY}?\s*\((.+)\)|(.+)-")  # negative numbers, as accounts write them
_BYTE = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_is_ip_address = re.compile(rf"{_BYTE}(?:\.{_BYTE}){{3}}").fullmatch
_WIDE_DIGITS = {ord(narrow) + 0xFEE0: narrow for narrow in "0123456789.,+-"}
_WHOLE = re.compile(r"([-+]?(?:0|[1-9][0-9]{0,17}))(?:[.,]0{1,2}|\.0*)?")


class NoLabel(InputError):
    """A row of a file that has this fault is counted and passed over."""


def readings(cell: str) -> dict[Decimal, float]:
    """What `cell` is worth under each decimal mark that makes it a number.

    >>> readings("1,5"), readings("1,234"), readings("tall")
    ({'comma': 1.5}, {'point': 1234.0, 'comma': 1.234}, {})
    """
    found: dict[Decimal, float] = {}
    if not cell.isascii():
        cell = cell.translate(_WIDE_DIGITS)
    if debit := _DEBIT.fullmatch(cell):
        cell = "-" + (debit[1] or debit[2])
    if number := _NUMBER.fullmatch(cell):
        sign = "" if number["sign"] in ("", "+") else "-"
        for mark, pattern in _DIGITS.items():
            if parts := pattern.fullmatch(number["digits"]):
                whole = "".join(filter(str.isdigit, parts[1]))
                value = float(f"{sign}{whole}.{parts[2] or 0}{number['power'] or ''}")
                found[mark] = value / 100 if number["percent"] else value
    return found


def is_number(cell: str) -> bool:
    return (
        bool(readings(cell) and not _is_ip_address(cell))
        or cell.lower() in TRUTHS
        or cell.lower() in _INFINITE
    )


def is_code(cell: str) -> bool:
    """Digits that would not come back the same from a number."""
    return cell.isdigit() and (len(cell) > 15 or (cell[0] == "0" and len(cell) > 1))


def is_missing(cell: str) -> bool:
    return cell.lower() in GAPS and cell.lower() not in _INFINITE


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Whether at least half of the cells that hold anything hold a number."""
    verdicts = [is_number(cell) for cell in cells if not is_missing(cell)]
    return any(verdicts) and 2 * sum(verdicts) >= len(verdicts)


class Numbers:
    """Reads a file's numbers. One decimal mark holds for the whole file, once a cell shows it."""

    def __init__(self, decimal: Decimal | None, separator: str, first_cells: Iterable[str]) -> None:
        self._semicolons = separator == ";"
        if decimal is None:
            found = map(readings, first_cells)
            marks = [next(iter(values)) for values in found if len(values) == 1]
            marks = marks or (["point"] if separator == "," else [])
            decimal = max(_DIGITS, key=marks.count) if marks else None
        self.decimal = decimal

    def read(self, cell: str) -> float | str | None:
        """What is no number stays as it is."""
        if self.decimal == "point" and "_" not in cell:
            try:
                value = float(cell)
            except ValueError:
                pass
            else:
                return value if value == value else None
        if is_missing(cell):
            return None
        if cell.lower() in TRUTHS:
            return float(TRUTHS[cell.lower()])
        if not (values := readings(cell)):
            return float(cell) if cell.lower() in _INFINITE else cell
        if self.decimal is None:
            if len(values) == 2 and values["point"] == values["comma"]:
                return values["point"]
            if len(values) == 2 and (self._semicolons or "," in cell):
                raise InputError(
                    f"may be {values['point']:.15g} or {values['comma']:.15g}; "
                    "give --decimal point or --decimal comma"
                )
            self.decimal = next(iter(values))
        if self.decimal not in values:
            raise InputError(
                f"is not a number in a file with a decimal {self.decimal}; "
                "correct it, or give --decimal"
            )
        return values[self.decimal]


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
            return TRUTHS[cell.lower()]
        if whole := _WHOLE.fullmatch(cell.translate(_WIDE_DIGITS).replace("\u2212", "-")):
            return int(whole[1])
        if cell.isdigit() or "%" in cell or not (values := readings(cell)):
            return read_label(cell)
        if (value := min(values.values(), key=abs)).is_integer():
            return read_label(value)
        raise InputError(
            f"the label is {quote(cell)}, a fraction and not a class; "
            "name the label's column with --label"
        )
