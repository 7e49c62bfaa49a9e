"""How a value of each kind of field is read.

A number is one feature with a value. Every other kind gives indicators: features that are 1 when
present, named by a prefix and a text, such as "country=" and "NZ".
"""

import math
import unicodedata
from collections.abc import Callable
from functools import partial
from hashlib import blake2b

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning.features import times, unicode
from pocketron.learning.features.text import words
from pocketron.learning.features.values import Scalar, Value, misfit, too_large, too_many_features
from pocketron.learning.settings import Kind

Indicators = tuple[str, list[str]]  # in an order that the value alone decides

LONGEST_CATEGORY = 100
_TRUTHS = {"true": 1.0, "false": 0.0}
_MOST_SECONDS = 1e11  # the year 5138; as milliseconds, 1973
_normalize = partial(unicodedata.normalize, "NFKC")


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
            number = _TRUTHS[text] if text in _TRUTHS else float(text)
        except ValueError:
            number = math.nan
        if number != number or "_" in text or unicode.has_later(value):
            raise misfit(field, value, "number")
        value = number
    if not -limits.MAGNITUDE <= value <= limits.MAGNITUDE:
        raise too_large(field, value)
    return float(value)


def read_categories(field: str, value: Value) -> Indicators:
    if isinstance(value, str):
        return field + "=", [value]
    distinct = {tidy(text): text for text in sorted(_texts(field, value))}
    return field + "=", [*distinct.values()]


def read_words(field: str, value: Value) -> Indicators:
    text = value if isinstance(value, str) else "\n".join(_texts(field, value))
    return field + "=", words(text)


def read_time(field: str, value: Value) -> Indicators:
    if isinstance(value, str) and ((found := times.of_text(value)) or not value.strip()):
        return field + ".", found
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
    return field + ".", times.of_unix_seconds(seconds)


def read_time_or_category(field: str, value: Value) -> Indicators:
    """For a field that was only guessed to be a time, and so must take all that a category does."""
    if isinstance(value, str) and (found := times.of_text(value)):
        return field + ".", found
    return read_categories(field, value)


READERS: dict[Kind, Callable[[str, Value], Indicators]] = {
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
