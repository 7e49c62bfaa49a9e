"""What a string means. It is the same in JSON, in a data frame and in a cell of a file."""

import re
from collections.abc import Callable

import msgspec

from pocketron.learning.features import numerals, times, unicode
from pocketron.learning.features.kinds import (
    CATEGORY,
    GAP,
    LONGEST_CATEGORY,
    NESTED,
    NUMBER,
    TEXT,
    TIME,
    shortened,
    tidy,
)
from pocketron.learning.features.reading import Reading
from pocketron.limits import MAGNITUDE

SHORT = 40  # characters; a longer text hardly comes twice
TRUTHS = {"true": 1.0, "false": 0.0}
INFINITE = frozenset([sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")])
GAPS = INFINITE.union(
    ["", "?", "-", "--", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"]
)

_is_address = re.compile(r"://|^/[^/]|[a-z0-9]\.[a-z]{2,12}(?:[/?:]|$)", re.A | re.I).search
_is_bare = re.compile(r"[-+.0-9eE\s]+").fullmatch
_replace_digits = re.compile(r"\d").sub  # those of any script


def _code(match: re.Match[str]) -> Reading:
    return _words(match[0])


def _whole(match: re.Match[str]) -> Reading:
    """Its code keeps the digits that a double would lose."""
    return Reading(NUMBER, float(match[0]), str(int(match[0])))


def _decimal(match: re.Match[str]) -> Reading | None:
    return _either(Reading(NUMBER, float(match[0])), None)


def _numeral(match: re.Match[str]) -> Reading | None:
    """Among codes, "4K" and "1,2" keep their spelling."""
    worths = numerals.worths(match[0])
    is_code = "point" not in worths or (
        numerals.has_scale(match[0]) and len({*worths.values()}) == 1
    )
    code = match[0] if is_code else None
    readings = {mark: Reading(NUMBER, worth, code) for mark, worth in worths.items()}
    return _either(readings.get("point"), readings.get("comma"))


def _date(match: re.Match[str]) -> Reading | None:
    readings = {order: read(iso) for order, iso in times.as_iso(match[0]).items()}
    for reading in readings.values():
        reading.code = match[0]
    return _either(readings.get("month-first"), readings.get("day-first"))


def _either(usual: Reading | None, other: Reading | None) -> Reading | None:
    """One reading, which says under which of two conventions it holds."""
    if usual is not None and other is not None:
        usual.other = other if other.number != usual.number else None
    elif usual is not None:
        usual.convention = -1
    elif other is not None:
        other.convention = 1
    return usual or other


# The forms of a short string with a digit in it. The first that fits and gives a reading holds.
_FORMS: list[tuple[str | re.Pattern[str], Callable[[re.Match[str]], Reading | None]]] = [
    (r"[A-Za-z][a-z]?[-_]?[0-9]+|[-+]?0[0-9]+", _code),  # u17, 01234
    (r"[-+]?[0-9]+", _whole),  # 39
    (r"[-+]?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})(?:[eE][-+]?[0-9]+)?", _decimal),  # 2.5, but not 1.234
    (numerals.NUMERAL, _numeral),  # $1,200.50, (120.50), 52.3K, 12,5 %
    (times.CLOCK, times.of_clock),  # 9:30 pm, 00:03:20
    (times.ISO_DURATION, times.of_duration),  # PT3M20S
    (times.DAYS_AND_CLOCK, times.of_duration),  # 2 days, 3:00:00
    (r"(?:[A-Za-z]{3,9}\W+){0,2}[0-9].{4,}", _date),  # 3/13/2026, Sun, 1 March 2026 9:30
]
_MATCHERS = [(re.compile(pattern).fullmatch, read_form) for pattern, read_form in _FORMS]


def read(value: str) -> Reading:
    """A gap, a truth, JSON, an ISO time, one of the forms above, or else words.

    >>> [read(text).number for text in ["39", "$1,200.50", "50%", "(120.50)", "PT3M20S", "TRUE"]]
    [39.0, 1200.5, 0.5, -120.5, 200.0, 1.0]
    """
    text = tidy(value) if len(value) <= LONGEST_CATEGORY and not value.isascii() else value.strip()
    if len(text) <= 9:
        lower = text.lower()
        if lower in GAPS:
            return Reading(GAP, code=text or None)  # among categories, "NA" may be Namibia
        if lower in TRUTHS:
            return Reading(NUMBER, TRUTHS[lower])
    if text[0] in "[{" and text[len(text) - 1] in "]}":
        return _nested(text)
    if len(text) <= LONGEST_CATEGORY and _has_digit(text):
        if (reading := times.of_iso_time(text)) is not None:
            return reading
        for matcher, read_form in _MATCHERS:
            match = matcher(text)
            reading = read_form(match) if match else None
            if reading is not None and not abs(reading.number) > MAGNITUDE:
                return reading
    return _words(text)


def _has_digit(text: str) -> bool:
    for character in text:  # noqa: SIM110, since a plain loop compiles to C
        if "0" <= character <= "9":
            return True
    return False


def _nested(text: str) -> Reading:
    reading = _words(text)
    try:
        reading.nested = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return reading
    reading.kind = NESTED
    return reading


def _count_words(text: str) -> int:
    """Up to three."""
    count = 1
    was_between = False
    for character in text:
        is_between = character.isspace() or character in ",;|"
        count += is_between and not was_between
        if count == 3:
            break
        was_between = is_between
    return count


def _words(text: str) -> Reading:
    """Three words or more are a text, and so are an address and a long run with no spaces."""
    words = _count_words(text)
    is_unspaced = words < 3 and not text.isascii() and unicode.has_unspaced(text)
    is_address = words == 1 and not text.isalnum() and _is_address(text) is not None
    is_text = words > 2 or is_address or (is_unspaced and len(text) >= 8)
    reading = Reading(TEXT if is_text else CATEGORY)
    reading.text = text
    reading.is_phrase = is_text or is_unspaced or words > 1
    if len(text) <= SHORT or not (is_text or words > 1):
        reading.categories = (text if len(text) <= SHORT else shortened(tidy(text)),)
    return reading


def _ascii_digit(match: re.Match[str]) -> str:
    return str(int(match[0]))


def read_as(kind: int, value: str) -> Reading | None:
    """In a field that was declared. None if it does not fit."""
    if kind in (CATEGORY, TEXT):
        reading = Reading(kind)
        reading.categories = (shortened(tidy(value)),) if kind == CATEGORY else ()
        reading.text = value if kind == TEXT else None
        reading.is_phrase = kind == TEXT
        return reading
    if not value.isascii() and not unicode.has_later(value):
        value = _replace_digits(_ascii_digit, value)
    reading = read(value)
    if reading.kind == CATEGORY and (worths := numerals.worths(tidy(value))):  # such as "007"
        reading = Reading(NUMBER, max(worths.values(), key=abs))
    if reading.kind == GAP:
        return None if value.strip().lower() in INFINITE else Reading(GAP)
    if kind == TIME and reading.kind == NUMBER and _is_bare(value):
        return times.of_unix_time(reading.number) if abs(reading.number) < 1e14 else None
    return reading if reading.kind == kind else None
