"""Times and durations. A time's hour and weekday are in the offset that it is written in."""

import re
from typing import Literal

from pocketron.learning.features.kinds import NUMBER, TIME
from pocketron.learning.features.reading import Reading

Order = Literal["day-first", "month-first"]

# Not `datetime.fromisoformat`: what that accepts differs from one Python to the next.
ISO_TIME = re.compile(
    r"(?:\d{4}-\d\d-\d\d|\d{8}(?=T))"
    r"(?:[T ](?:[01]\d|2[0-3])(?::?[0-5]\d(?::?(?:[0-5]\d|60)(?:[.,]\d+)?)?|(?<=T..))"
    r" ?(?:Z|UTC|[-+]\d\d(?::?\d\d(?::?\d\d)?)?)?)?",
    re.ASCII | re.IGNORECASE,
)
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
_UNITS = 365.2425 * DAY, 30.436875 * DAY, 7 * DAY, DAY, 3600, 60, 1
_WEEKDAYS = [f"weekday={day}" for day in ("Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed")]
_HOURS = [f"hour={hour}" for hour in range(24)]
_DAYS_BEFORE = 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365


def of_iso_time(match: re.Match[str]) -> Reading | None:
    """
    >>> time = of_iso_time(ISO_TIME.fullmatch("2026-01-04T23:30:00+02:00"))
    >>> time.parts, time.seconds
    (('hour=23', 'weekday=Sun'), 1767562200.0)
    """
    text = match.string
    days = _days(text)
    if days is None:
        return None
    reading = Reading(TIME)
    reading.seconds = days * DAY
    weekday = _WEEKDAYS[days % 7]
    start = 11 if text[4] == "-" else 9  # of the clock
    if len(text) < start:
        reading.parts = (weekday,)
    else:
        reading.parts = _HOURS[_pair(text, start)], weekday
        _add_clock(reading, text, start)
    reading.number = reading.seconds
    return reading


def _add_clock(reading: Reading, text: str, start: int) -> None:
    """Of a time that is known to be ISO 8601."""
    end = start
    while end < len(text) and text[end] in "0123456789:.,":
        end += 1
    reading.seconds += _hours_and_minutes(text, start, end)
    second = start + 4 + (start + 2 < end and text[start + 2] == ":")
    second += second < end and text[second] == ":"
    if second + 2 == end:
        reading.seconds += _pair(text, second)
    elif second < end:
        reading.seconds += float(text[second:end].replace(",", "."))
    sign = end + (end < len(text) and text[end] == " ")
    if sign < len(text) and text[sign] in "+-":
        offset = _hours_and_minutes(text, sign + 1, len(text))
        reading.seconds -= offset if text[sign] == "+" else -offset


def _hours_and_minutes(text: str, start: int, end: int) -> int:
    """In seconds."""
    minutes = _pair(text, start + 2 + (text[start + 2] == ":")) if start + 2 < end else 0
    return 3600 * _pair(text, start) + 60 * minutes


def _pair(text: str, place: int) -> int:
    """The number that two digits make."""
    return 10 * (ord(text[place]) - ord("0")) + ord(text[place + 1]) - ord("0")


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
    fits = {order: iso + time for order, iso in orders.items() if _days(iso) is not None}
    return {order: iso for order, iso in fits.items() if ISO_TIME.fullmatch(iso)}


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


def _days(date: str) -> int | None:
    """Since 1970, if there is such a date as the ISO time starts with."""
    dash = date[4] == "-"
    year = 100 * _pair(date, 0) + _pair(date, 2)
    month = _pair(date, 4 + dash)
    day = _pair(date, 6 + 2 * dash)
    leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    if not (year and 1 <= month <= 12):
        return None
    before = _DAYS_BEFORE[month - 1]
    length = _DAYS_BEFORE[month] - before
    if not 1 <= day <= length + (leap and month == 2):
        return None
    past = year - 1
    days = 365 * past + past // 4 - past // 100 + past // 400
    return days + before + (leap and month > 2) + day - 719_163
