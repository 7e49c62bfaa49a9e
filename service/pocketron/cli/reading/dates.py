"""The order of day and month, which a column settles for all its dates."""

from pocketron.errors import InputError
from pocketron.learning.features import grammar, times
from pocketron.learning.features.kinds import TIME, tidy

ADVICE = "give --dates day-first or --dates month-first, or --category if these are not dates"
_ORDERS: dict[int, times.Order] = {-1: "month-first", 1: "day-first"}  # by a reading's convention


class Dates:
    """One column's. The first date that can be read in only one order settles it."""

    def __init__(self, order: times.Order | None) -> None:
        self.order = order
        self.doubt: str | None = None  # a date that the order would decide

    def watch(self, cell: str) -> None:
        if self.order is None and (reading := grammar.read(cell)).kind == TIME:
            self.order = _ORDERS.get(reading.convention)
            self.doubt = self.doubt or (cell if reading.other else None)

    def read(self, cell: str) -> str:
        """Only a date that could be two is rewritten.

        >>> Dates(None).read("3/13/2026 7:05 PM"), Dates("day-first").read("1.3.2026")
        ('3/13/2026 7:05 PM', '2026-03-01')
        """
        if times.of_iso_time(cell) or (reading := grammar.read(cell)).kind != TIME:
            return cell
        self.order = self.order or _ORDERS.get(reading.convention)
        if _ORDERS.get(reading.convention, self.order) != self.order:
            raise InputError(f"is not {self.order}, as the column's other dates are; correct it")
        if reading.other is None:
            return cell
        if self.order is None:
            raise InputError(f"may start with the day or the month; {ADVICE}")
        return times.as_iso(tidy(cell))[self.order]
