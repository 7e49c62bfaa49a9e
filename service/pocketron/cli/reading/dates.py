"""Dates that start with a day or a month, rewritten as ISO 8601 for the model to read."""

import re
from typing import Literal

from pocketron.errors import InputError
from pocketron.learning.features.times import LOOSE_CLOCK, MONTHS, padded

Order = Literal["day-first", "month-first"]

ADVICE = "give --dates day-first or --dates month-first, or --category if these are not dates"

_PART = rf"\d\d?(?:st|nd|rd|th)?|(?:{'|'.join(MONTHS)})[a-z]{{0,6}}"
match = re.compile(
    r"(?!\d\d?\.\d\.\d\d$|\d\.\d\d\.\d\d$)"  # a version, such as 1.2.10
    rf"(?P<first>{_PART})(?P<mark>[-/.]|\.? )(?P<second>{_PART})(?:(?P=mark)|[.,]? )"
    r"(?P<year>(?:19|20)?\d\d)"
    rf"(?:(?:,? +|T)(?P<clock>{LOOSE_CLOCK}))?",
    re.ASCII | re.IGNORECASE,
).fullmatch


class Dates:
    """One column's. The first date that can be read in only one order settles it."""

    def __init__(self, order: Order | None) -> None:
        self.order = order
        self.doubt: str | None = None  # a date that the order would decide

    def watch(self, cell: str) -> None:
        if self.order is None and (date := match(cell)):
            if len(found := _readings(date)) == 1:
                self.order = next(iter(found))
            elif len(set(found.values())) == 2:
                self.doubt = self.doubt or cell

    def read(self, cell: str) -> str:
        """
        >>> Dates(None).read("3/13/2026 7:05 PM"), Dates("day-first").read("1.3.2026")
        ('2026-03-13T19:05', '2026-03-01')
        """
        self.watch(cell)
        if not (date := match(cell)) or not (found := _readings(date)):
            return cell
        if self.order is None and len(set(found.values())) == 2:
            raise InputError(f"may start with the day or the month; {ADVICE}")
        if self.order and self.order not in found:
            raise InputError(f"is not {self.order}, as the column's other dates are; correct it")
        month, day = found[self.order or next(iter(found))]
        year = int(date["year"])
        year += 0 if year > 99 else 1900 if year > 68 else 2000
        return padded(f"{year}-{month:02}-{day:02}T{date['clock'] or ''}".removesuffix("T"))


def is_date(cell: str) -> bool:
    return bool((date := match(cell)) and _readings(date))


def _readings(date: re.Match[str]) -> dict[Order, tuple[int, int]]:
    """The month and the day under each order that is possible. A month's name allows both."""
    parts = date["first"].lower(), date["second"].lower()
    a, b = (MONTHS.index(it[:3]) + 1 if it.isalpha() else int(it.rstrip("stndrh")) for it in parts)
    found: dict[Order, tuple[int, int]] = {"day-first": (b, a), "month-first": (a, b)}
    if parts[0].isalpha() or parts[1].isalpha():
        found = dict.fromkeys(found, (a, b) if parts[0].isalpha() else (b, a))
    elif date["mark"] == " ":
        return {}
    return {order: it for order, it in found.items() if 1 <= it[0] <= 12 and 1 <= it[1] <= 31}
