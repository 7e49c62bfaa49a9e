"""When a file's rows happen, counted in rows or by their time field."""

import math
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from pocketron.errors import InputError, quote
from pocketron.learning.batch import Inputs, Matrix
from pocketron.learning.entities.reading import Reader, read_event
from pocketron.learning.features import grammar
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.settings import Kind

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}


class Span(NamedTuple):
    """A date is in seconds since 1970."""

    size: float
    unit: Literal["rows", "seconds", "date"]


def read_span(text: str, flag: str, takes_dates: bool = False) -> Span:
    """
    >>> read_span("1.5h", "--label-delay")
    Span(size=5400.0, unit='seconds')
    """
    if re.fullmatch(r"[0-9]{1,15}", text):
        return Span(int(text), "rows")
    if match := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)([smhdw])", text):
        return Span(float(match[1]) * _SECONDS[match[2]], "seconds")
    is_iso = takes_dates and re.match(r"[0-9]{4}-", text)
    if is_iso and not math.isnan(seconds := grammar.read(text).seconds):
        return Span(seconds, "date")
    raise InputError(
        f"{flag} is {quote(text)}; give a number of rows, or a time in s, m, h, d or w, such as 7d"
        + ", or a date such as 2026-03-01" * takes_dates
    )


class Clock(NamedTuple):
    """It never goes back. A row that is a little late comes at the latest time."""

    most_late: float = math.inf
    latest: float = -math.inf
    reader: Reader = Reader()

    def read(self, xs: Inputs, kinds: Mapping[str, Kind]) -> tuple[list[float], "Clock"]:
        """Each row's time, and the clock after them."""
        samples = FeatureTable(0, dict(kinds), scale=True).reader
        reader, latest = self.reader.following([]), self.latest
        times: list[float] = []
        for x in xs.records() if isinstance(xs, Matrix) else xs:
            samples.read(x)
            time = read_event(reader, samples.fields)[1]
            if reader.time_field is None:
                raise InputError(
                    "it has no time, or none that runs forward; name that column with --time",
                    len(times),
                )
            if time < latest - self.most_late:  # it would be predicted with labels from its future
                raise InputError(
                    f"its {quote(reader.time_field)} is before an earlier row's by more than "
                    "--label-delay; sort the file by time, or mend the time that is wrong",
                    len(times),
                )
            latest = max(latest, time)
            times.append(latest)
        return times, Clock(self.most_late, latest, reader)
