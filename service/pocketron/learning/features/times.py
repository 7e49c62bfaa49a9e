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
_loose = re.compile(r"\s*(\d{4})([-/])(\d\d?)\2(\d\d?)(?:([T ])(\d\d?)(:.*))?", re.ASCII).fullmatch
_clock = re.compile(
    r"[T ](\d\d)(?::?(\d\d)(?::?(\d\d(?:[.,]\d+)?))?)? ?(?:([-+])(\d\d):?(\d\d)?)?",
    re.ASCII | re.IGNORECASE,
).match

_WEEKDAYS = [f"weekday={day}" for day in ("Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed")]
_HOURS = {f"{hour:02}": f"hour={hour}" for hour in range(24)}
_DAYS_BEFORE = 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365


def padded(text: str) -> str:
    """
    >>> padded("2026/3/1 9:30"), padded("soon")
    ('2026-03-01 09:30', 'soon')
    """
    if of_text(text) or not (match := _loose(text)):
        return text
    year, _, month, day, mark, hour, rest = match.groups()
    return f"{year}-{month:0>2}-{day:0>2}" + (f"{mark}{hour:0>2}{rest}" if hour else "")


def of_text(text: str) -> list[str]:
    """For ISO 8601 text. A date alone has no hour, and what is no time has nothing.

    >>> of_text("2026-01-04T23:30:00+02:00"), of_text("2026-01-04"), of_text("2026-02-30")
    (['hour=23', 'weekday=Sun'], ['weekday=Sun'], [])
    """
    return _of_text(text) if len(text) < 64 else _of_text.__wrapped__(text)


@lru_cache(maxsize=4)  # a time is often predicted, and learned straight after
def _of_text(text: str) -> list[str]:
    if not (match := _match(text)) or not (days := _days(match[1])):
        return []
    weekday = _WEEKDAYS[(days + 3) % 7]  # the first day of year 1 was a Monday
    return [_HOURS[match[2]], weekday] if match[2] else [weekday]


def seconds_of(text: str) -> float:
    """Of text that `of_text` takes, from some day long ago. With no offset, it is taken for UTC.

    >>> seconds_of("2026-01-04T23:30:00+02:00") - seconds_of("2026-01-04")
    77400.0
    """
    date: Any = _match(text)
    seconds = 86400.0 * _days(date[1])
    if clock := _clock(text, date.end(1)):
        hour, minute, second, sign, hours_off, minutes_off = clock.groups("0")
        offset = int(f"{sign}1") * (60 * int(hours_off) + int(minutes_off))
        seconds += 3600 * int(hour) + 60 * (int(minute) - offset) + float(second.replace(",", "."))
    return seconds


def distance_name(first: str, second: str) -> str:
    return f"{second} - {first}"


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
def _days(date: str) -> int:
    """Counted from year 1, or 0 if there is no such date."""
    digits = date.replace("-", "")
    year, month, day = int(digits[:4]), int(digits[4:6]), int(digits[6:])
    leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    if not (year and 1 <= month <= 12):
        return 0
    if not 1 <= day <= _DAYS_BEFORE[month] - _DAYS_BEFORE[month - 1] + (leap and month == 2):
        return 0
    past = year - 1
    days = 365 * past + past // 4 - past // 100 + past // 400
    return days + _DAYS_BEFORE[month - 1] + (leap and month > 2) + day
