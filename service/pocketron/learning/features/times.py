"""Times and durations. A time's hour and weekday are in the offset that it is written in."""

import re
from typing import Literal

from pocketron.learning.features.kinds import NUMBER, TIME
from pocketron.learning.features.reading import Reading

Order = Literal["day-first", "month-first"]

CLOCK = re.compile(
    r"(?<!\d)(?P<hour>\d{1,3})(?P<rest>:[0-5]\d(?::(?:[0-5]\d|60))?(?:[.,]\d+)?)"
    r"(?:[ \u202f]?(?P<half>[ap]m)\b)?(?: ?(?:GMT|UTC)?(?P<zone>Z\b|[-+]\d\d(?::?\d\d)?))?"
    r"(?: ?(?-i:UTC|[A-Z]{1,3}[TK])| ?[(\[][\w /+-]+[)\]])?",  # a zone's name says no more
    re.ASCII | re.IGNORECASE,
)
_AMOUNT = r"(\d+(?:\.\d+)?)"
ISO_DURATION = re.compile(
    rf"P(?=T?\d)(?:{_AMOUNT}Y)?(?:{_AMOUNT}M)?(?:{_AMOUNT}W)?(?:{_AMOUNT}D)?"
    rf"(?:T(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?(?<![\dT])",
    re.ASCII,
)
DAYS_AND_CLOCK = re.compile(r"(-?\d+) days?,? \+?(\d\d?):(\d\d):(\d\d(?:\.\d+)?)", re.ASCII)

_MONTHS = "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DATES = [
    re.compile(rf"\s*{date}[\s,:T]*", re.ASCII | re.IGNORECASE).fullmatch
    for date in (
        r"(?!\d{4}\.\d+\.\d+$)(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        rf"{_WEEKDAY}{_DAY}(?:[-/.]|\.? ){_MONTH}(?:[-/.]|[.,]? ){_YEAR}",
        rf"{_WEEKDAY}{_MONTH}(?:[-/.]|\.? +){_DAY}(?:[-/.]|,? +){_YEAR}",
        # Either may be the month. With dots, it must not look like a version, such as 1.2.10.
        r"(?!\d\d?\.\d\.\d\d$|\d\.\d\d\.\d\d$)"
        r"(?P<day>\d\d?)(?P<either>[-/.]|\. )(?P<month>\d\d?)(?P=either)(?P<year>(?:19|20)?\d\d)",
    )
]

DAY = 86_400
_NO_DAY = -(10**9)
_UNITS = 365.2425 * DAY, 30.436875 * DAY, 7 * DAY, DAY, 3600, 60, 1
_WEEKDAYS = [f"weekday={day}" for day in ("Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed")]
_HOURS = [f"hour={hour}" for hour in range(24)]
_PARTS = [(hour, weekday) for weekday in _WEEKDAYS for hour in _HOURS]
_DAYS_BEFORE = 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365


def of_iso_time(text: str) -> Reading | None:
    """Not `datetime.fromisoformat`: what that accepts differs from one Python to the next.

    >>> time = of_iso_time("2026-01-04T23:30:00+02:00")
    >>> time.parts, time.seconds, of_iso_time("20260104T23").seconds
    (('hour=23', 'weekday=Sun'), 1767562200.0, 1767567600.0)
    """
    days = _days(text)
    if days == _NO_DAY:
        return None
    start = 11 if _at(text, 4) == "-" else 9  # of the clock
    has_t = _at(text, start - 1) in "Tt"
    weekday = (days % 7 + 7) % 7
    reading = Reading(TIME)
    reading.seconds = days * DAY
    if len(text) == 10 and start == 11:
        reading.parts = (_WEEKDAYS[weekday],)
    elif (has_t or (start == 11 and _at(text, 10) == " ")) and _add_clock(reading, text, start):
        reading.parts = _PARTS[24 * weekday + _pair(text, start)]
    else:
        return None
    reading.number = reading.seconds
    return reading


def _add_clock(reading: Reading, text: str, start: int) -> bool:
    """Whether the rest of the text is a clock, with or without a zone."""
    hour = _pair(text, start)
    minutes = _next_pair(text, start + 2)
    seconds = _next_pair(text, minutes + 2) if minutes else 0
    minute = _pair(text, minutes) if minutes else 0
    second = _pair(text, seconds) if seconds else 0
    if not (
        0 <= hour < 24 and minute < 60 and second <= 60 and (minutes or text[start - 1] != " ")
    ):
        return False
    reading.seconds += 3600 * hour + 60 * minute
    end = max(start, minutes, seconds) + 2
    if seconds and _at(text, end) in ".," and _digit(text, end + 1) >= 0:
        end += 1
        while _digit(text, end) >= 0:
            end += 1
        reading.seconds += float(text[seconds:end].replace(",", "."))
    else:
        reading.seconds += second
    end += _at(text, end) == " "
    if _at(text, end) in "+-":
        return _add_offset(reading, text, end + 1)
    return end + (_at(text, end) in "Zz") == len(text) or text[end:].lower() == "utc"


def _add_offset(reading: Reading, text: str, start: int) -> bool:
    """Its seconds, if it has any, are left out."""
    minutes = _next_pair(text, start + 2)
    seconds = _next_pair(text, minutes + 2) if minutes else 0
    offset = 3600 * _pair(text, start) + (60 * _pair(text, minutes) if minutes else 0)
    reading.seconds -= offset if text[start - 1] == "+" else -offset
    return _pair(text, start) >= 0 and max(start, minutes, seconds) + 2 == len(text)


def _next_pair(text: str, place: int) -> int:
    """Where two more digits are, with or without a colon before them; or 0."""
    place += _at(text, place) == ":"
    return place if _pair(text, place) >= 0 else 0


def _pair(text: str, place: int) -> int:
    """The number that two digits make. It is negative if they are not there."""
    return 10 * _digit(text, place) + _digit(text, place + 1)


def _digit(text: str, place: int) -> int:
    digit = ord(_at(text, place)) - ord("0")
    return digit if 0 <= digit <= 9 else -100


def _at(text: str, place: int) -> str:
    return text[place] if place < len(text) else "\0"


def of_unix_time(number: float) -> Reading:
    """In seconds, or in milliseconds if as seconds it would be after the year 5000."""
    reading = Reading(TIME, number)
    reading.seconds = number if abs(number) < 1e11 else number / 1000
    days, hour = divmod(int(reading.seconds // 3600), 24)
    reading.parts = _HOURS[hour], _WEEKDAYS[days % 7]
    return reading


def as_iso(text: str) -> dict[Order, str]:
    """What a date, with or without a clock, is under each order of day and month that fits.

    >>> as_iso("3/13/2026 7:05 PM"), as_iso("01/Mar/2026:09:30:00 +0100")["day-first"]
    ({'month-first': '2026-03-13T19:05'}, '2026-03-01T09:30:00+0100')
    """
    clock = CLOCK.search(text)
    rest = f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text
    date = next(filter(None, [match(rest) for match in _DATES]), None)
    if not date:
        return {}
    year, day = int(date["year"]), int(date["day"])
    year += 0 if len(date["year"]) > 2 else 1900 if year > 68 else 2000
    written = date["month"].lower()
    month = int(written) if written.isdigit() else _MONTHS.index(written) + 1
    orders: dict[Order, str] = {
        "day-first": f"{year:04}-{month:02}-{day:02}",
        "month-first": f"{year:04}-{day:02}-{month:02}",
    }
    if "either" not in date.groupdict():
        orders["month-first"] = orders["day-first"]
    time = f"T{_hour(clock):02}{clock['rest']}{clock['zone'] or ''}" if clock else ""
    return {order: iso + time for order, iso in orders.items() if of_iso_time(iso + time)}


def of_clock(clock: re.Match[str]) -> Reading:
    """It may be a duration or a time of day, and so is both.

    >>> of_clock(CLOCK.fullmatch("41:07")).number, of_clock(CLOCK.fullmatch("9:30 pm")).parts
    (2467.0, ('hour=21',))
    """
    hour = _hour(clock)
    reading = Reading(NUMBER, hour, clock[0])
    for part in clock["rest"][1:].replace(",", ".").split(":"):
        reading.number = 60 * reading.number + float(part)
    reading.parts = (_HOURS[hour],) if hour < 24 else ()
    return reading


def of_duration(match: re.Match[str]) -> Reading:
    """Its groups are amounts of ever smaller units, down to seconds."""
    amounts = zip(reversed(match.groups("0")), reversed(_UNITS), strict=False)
    return Reading(NUMBER, sum([float(amount) * unit for amount, unit in amounts]), match[0])


def _hour(clock: re.Match[str]) -> int:
    hour, half = int(clock["hour"]), clock["half"]
    return hour % 12 + 12 * (half.lower() == "pm") if half else hour


def _days(text: str) -> int:
    """Since 1970, if the text starts with an ISO date."""
    dash = _at(text, 4) == "-"
    year = 100 * _pair(text, 0) + _pair(text, 2)
    month = _pair(text, 4 + dash)
    if year < 1 or _pair(text, 2) < 0 or not 1 <= month <= 12 or (dash and _at(text, 7) != "-"):
        return _NO_DAY
    day = _pair(text, 6 + 2 * dash)
    leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    before = _DAYS_BEFORE[month - 1]
    length = _DAYS_BEFORE[month] - before
    if not 1 <= day <= length + (leap and month == 2):
        return _NO_DAY
    past = year - 1
    days = 365 * past + past // 4 - past // 100 + past // 400
    return days + before + (leap and month > 2) + day - 719_163
