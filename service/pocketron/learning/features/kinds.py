"""How a value is read in a field of a fixed kind: declared, or decided by its first value.

A number is one feature with a value. All else gives indicators: features that are 1 when present.
"""

import math
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from hashlib import blake2b

from msgspec import Struct

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning.features import times, unicode
from pocketron.learning.features.values import Scalar, Value, misfit, too_large, too_many_features
from pocketron.learning.settings import Kind

LONGEST_CATEGORY = 100
# An entity's features, in order. One for each number follows, as in "card.amount_vs_usual".
HISTORY = "new", "count", "last_hour", "last_day", "age", "gap"
TRUTHS = {"true": 1.0, "false": 0.0}
GAPS = frozenset(
    {"", "?", "-", "--", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"}
)
GAPS |= {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")}
_MOST_SECONDS = 1e11  # the year 5138; as milliseconds, 1973
_normalize = partial(unicodedata.normalize, "NFKC")


class Reading(Struct, gc=False):
    """A value's features, in an order that the value alone decides."""

    kind: Kind | None  # None for a gap
    number: float = math.nan
    categories: Sequence[str] = ()  # each is named as in "country=NZ"
    parts: Sequence[str] = ()  # each is named as in "at.hour=23"
    text: str = ""  # whose words are features
    time: str = ""  # from which the sample's other times are measured


NOTHING = Reading(None)


def forgiven(kind: Kind, text: str) -> str:
    """Other spellings of what a declared number or time takes."""
    if text.strip().lower() in GAPS and "inf" not in text.lower():
        return ""
    return times.padded(text) if kind == "time" else text


def infer_kind(value: Value) -> Kind:
    if isinstance(value, str) and len(times.of_text(value)) == 2:
        return "time"
    return "category" if isinstance(value, str | list) else "number"


def read_number(field: str, value: Value) -> float:
    """Blank text is absent, which the learner spells NaN."""
    if isinstance(value, list):
        raise misfit(field, value, "number")
    if isinstance(value, str):
        text = value.strip().lower()
        if not text:
            return math.nan
        try:
            number = TRUTHS[text] if text in TRUTHS else float(text)
        except ValueError:
            number = math.nan
        if number != number or "_" in text or unicode.has_later(value):
            raise misfit(field, value, "number")
        value = number
    if not -limits.MAGNITUDE <= value <= limits.MAGNITUDE:
        raise too_large(field, value)
    return float(value)


def read_categories(field: str, value: Value) -> Reading:
    if isinstance(value, str):
        return Reading("category", math.nan, [value])
    distinct = {tidy(text): text for text in sorted(_texts(field, value))}
    return Reading("category", math.nan, [*distinct.values()])


def read_words(field: str, value: Value) -> Reading:
    text = value if isinstance(value, str) else "\n".join(_texts(field, value))
    return Reading("text", text=text)


def read_time(field: str, value: Value) -> Reading:
    if isinstance(value, str) and ((found := times.of_text(value)) or not value.strip()):
        return Reading("time", parts=found)
    try:
        seconds = math.nan if isinstance(value, bool) else read_number(field, value)
    except InputError:
        seconds = math.nan
    if not abs(seconds) < _MOST_SECONDS:
        hint = "; if those are milliseconds, divide by 1,000" if seconds >= _MOST_SECONDS else ""
        raise InputError(
            f"field {quote(field)} is of kind 'time', and {quote(value)} does not fit; "
            f"send ISO 8601, such as 2026-01-31T23:30:00Z, or Unix seconds{hint}"
        )
    return Reading("time", parts=times.of_unix_seconds(seconds))


def read_time_or_category(field: str, value: Value) -> Reading:
    """For a field that was only guessed to be a time, and so must take all that a category does."""
    if isinstance(value, str) and (found := times.of_text(value)):
        return Reading("time", parts=found)
    return read_categories(field, value)


READERS: dict[Kind, Callable[[str, Value], Reading]] = {
    "number": lambda field, value: Reading("number", read_number(field, value)),
    "ignore": lambda field, value: NOTHING,
    "entity": lambda field, value: NOTHING,  # only its history gives features
    "category": read_categories,
    "text": read_words,
    "time": read_time,
}


def tidy(category: str) -> str:
    return (category if category.isascii() else unicode.apply(_normalize, category)).strip()


def shortened(field: str, text: str) -> str:
    """A long category or word is named by its start and a digest."""
    try:
        encoded = text.encode()
    except UnicodeEncodeError:
        raise InputError(f"field {quote(field)} holds text that is not valid Unicode") from None
    if len(text) <= LONGEST_CATEGORY:
        return text
    end = "…" + blake2b(encoded, digest_size=8).hexdigest()
    return text[: LONGEST_CATEGORY - len(end)] + end


def _texts(field: str, value: Value) -> dict[str, None]:
    texts: dict[str, None] = {}
    for item in value if isinstance(value, list) else [value]:
        texts[_as_text(field, item)] = None
        if len(texts) > limits.SAMPLE_FEATURES:
            raise too_many_features()
    return texts


def _as_text(field: str, value: Scalar) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    read_number(field, value)
    return str(int(value) if value == int(value) else value)
