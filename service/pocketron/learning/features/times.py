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
MONTHS = "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"
LOOSE_CLOCK = (
    r"(?P<hour>[0-9]{1,2})(?P<rest>:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?)"
    r"(?:[ \u202f]?(?P<half>[ap]m)\b)?(?: ?(?:GMT|UTC)?(?P<zone>Z\b|[-+]\d\d(?::?\d\d)?))?"
    r"(?: ?(?-i:UTC|[A-Z]{1,3}[TK])| ?[(\[][\w /+-]+[)\]])?"  # a zone's name says no more
)
_find_clock = re.compile(rf"(?<!\d){LOOSE_CLOCK}", re.ASCII | re.IGNORECASE).search
_MONTH = rf"(?P<month>{'|'.join(MONTHS)})[a-z]{{0,6}}"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_LOOSE_DATES = [
    re.compile(rf"\s*{it}[\s,:T]*", re.ASCII | re.IGNORECASE).fullmatch
    for it in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        rf"{_WEEKDAY}(?P<day>\d\d?)[-/ ]{_MONTH}[-/ ](?P<year>\d{{4}})",
        rf"{_WEEKDAY}{_MONTH} +(?P<day>\d\d?),? +(?P<year>\d{{4}})",
    )
]
_clock = re.compile(
    r"[T ](\d\d)(?::?(\d\d)(?::?(\d\d(?:[.,]\d+)?))?)? ?(?:([-+])(\d\d):?(\d\d)?)?",
    re.ASCII | re.IGNORECASE,
).match

_WEEKDAYS = [f"weekday={day}" for day in ("Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed")]
_HOURS = {f"{hour:02}": f"hour={hour}" for hour in range(24)}
_DAYS_BEFORE = 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365


def padded(text: str) -> str:
    """As ISO 8601, if it is a time in which day and month cannot be confused.

    >>> [*map(padded, ["2026/3/1 9:30 PM CET", "01/Mar/2026:09:30:00 +0100", "2026.3.1", "soon"])]
    ['2026-03-01T21:30', '2026-03-01T09:30:00+0100', '2026.3.1', 'soon']
    """
    if len(text) > 100 or of_text(text):
        return text
    clock = _find_clock(text)
    rest = f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text
    date = next(filter(None, (match(rest) for match in _LOOSE_DATES)), None)
    if not date or (not clock and "." in text):  # which may be a version
        return text
    month = date["month"] if date["month"].isdigit() else MONTHS.index(date["month"].lower()) + 1
    day = f"{date['year']}-{month:0>2}-{date['day']:0>2}"
    return f"{day}T{_hour(clock):02}{clock['rest']}{clock['zone'] or ''}" if clock else day


def of_clock(text: str) -> list[str]:
    """Of a time of day with no date.

    >>> of_clock("9:30 pm"), of_clock("03:33:29"), of_clock("45:10"), of_clock("at 9:30")
    (['hour=21'], ['hour=3'], [], [])
    """
    clock = _find_clock(text)
    return [f"hour={_hour(clock)}"] if clock and clock[0] == text and _hour(clock) < 24 else []


def _hour(clock: re.Match[str]) -> int:
    hour, half = int(clock["hour"]), clock["half"]
    return hour % 12 + 12 * (half.lower() == "pm") if half else hour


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
