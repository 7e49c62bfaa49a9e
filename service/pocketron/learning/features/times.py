"""The hour and the weekday of a time, in the offset that it is written in."""

import re
from functools import lru_cache
from typing import Any

# Not `datetime.fromisoformat`: what that accepts differs from one Python to the next.
_match = re.compile(
    r"\s*(\d{4}-\d\d-\d\d|\d{8}(?=T))"
    r"(?:[T ]([01]\d|2[0-3])(?::?[0-5]\d(?::?(?:[0-5]\d|60)(?:[.,]\d+)?)?|(?<=T..))"
    r" ?(?:Z|UTC|[-+]\d\d(?::?\d\d){0,2})?)?\s*",
    re.ASCII | re.IGNORECASE,
).fullmatch

_WEEKDAYS = [f"weekday={day}" for day in ("Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed")]
_HOURS = {f"{hour:02}": f"hour={hour}" for hour in range(24)}
_DAYS_BEFORE = 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365


def of_text(text: str) -> list[str]:
    """For ISO 8601 text. A date alone has no hour, and what is no time has nothing.

    >>> of_text("2026-01-04T23:30:00+02:00"), of_text("2026-01-04"), of_text("2026-02-30")
    (['hour=23', 'weekday=Sun'], ['weekday=Sun'], [])
    """
    if not (match := _match(text)) or not (weekday := _weekday(match[1])):
        return []
    return [_HOURS[match[2]], weekday] if match[2] else [weekday]


def of_unix_seconds(seconds: float) -> list[str]:
    """
    >>> of_unix_seconds(1767569400)
    ['hour=23', 'weekday=Sun']
    """
    days, hour = divmod(int(seconds // 3600), 24)
    return [f"hour={hour}", _WEEKDAYS[days % 7]]


def iso_text(time: Any) -> str:
    """As JSON encoders spell it, so that the class and the client send the same."""
    text: str = time.isoformat()
    return text.removesuffix("+00:00") + "Z" if text.endswith("+00:00") else text


def as_datetime(times: Any) -> Any:
    """NumPy's time, or an array of them, as Python's."""
    finer_than_python = times.dtype.name.endswith(("[ns]", "[ps]", "[fs]", "[as]"))
    return (times.astype("datetime64[us]") if finer_than_python else times).tolist()


@lru_cache(maxsize=4096)
def _weekday(date: str) -> str | None:
    digits = date.replace("-", "")
    year, month, day = int(digits[:4]), int(digits[4:6]), int(digits[6:])
    leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    if not (year and 1 <= month <= 12):
        return None
    if not 1 <= day <= _DAYS_BEFORE[month] - _DAYS_BEFORE[month - 1] + (leap and month == 2):
        return None
    past = year - 1
    days = 365 * past + past // 4 - past // 100 + past // 400
    days += _DAYS_BEFORE[month - 1] + (leap and month > 2) + day
    return _WEEKDAYS[(days + 3) % 7]  # the first day of year 1 was a Monday
