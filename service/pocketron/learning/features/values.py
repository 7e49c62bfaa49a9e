"""What Python and data frames offer, as JSON's few types; and why a value may be refused."""

import numbers
from typing import Any

import numpy as np

from pocketron import limits
from pocketron.errors import InputError, quote

SCALARS = frozenset({bool, int, float, str})
WRITTEN_AS_TEXT = {"UUID", "IPv4Address", "IPv6Address", "Interval", "Period"}  # two are pandas's


def plain(field: str, value: Any) -> Any:
    if value is None or type(value) in SCALARS or type(value) in (dict, list):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas, which need not be installed
        return None
    if isinstance(value, str):
        return str.__str__(value)
    if hasattr(value, "total_seconds"):
        return value.total_seconds()
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "m":
        return np.divide(value, np.timedelta64(1, "s")).tolist()
    if hasattr(value, "isoformat"):
        return iso_text(value)
    if isinstance(value, np.datetime64):  # or nanoseconds make an integer
        return plain(field, as_datetime(value))
    if isinstance(value, np.ndarray | np.generic) and value.dtype.char not in "gG":
        return plain(field, value.tolist())
    if hasattr(value, "items"):
        return dict(value.items())
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, list | tuple):
        return list(value)
    if type(value).__name__ in WRITTEN_AS_TEXT:
        return str(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if hasattr(value, "__float__"):
        return float(value)
    raise InputError(
        f"field {quote(field)} holds a {type(value).__name__}; give a number, a boolean, "
        "a string, a list or an object, or declare the field as 'ignore'"
    )


def plain_throughout(value: Any) -> Any:
    if type(value := plain("x", value)) is dict:
        return {key: plain_throughout(item) for key, item in value.items()}
    return [*map(plain_throughout, value)] if type(value) is list else value


def iso_text(time: Any) -> str:
    """As JSON encoders spell it, so that the class and the client send the same."""
    text: str = time.isoformat()
    return text.removesuffix("+00:00") + "Z" if text.endswith("+00:00") else text


def as_datetime(times: Any) -> Any:
    """NumPy's time, or an array of them, as Python's."""
    finer_than_python = times.dtype.name.endswith(("[ns]", "[ps]", "[fs]", "[as]"))
    return (times.astype("datetime64[us]") if finer_than_python else times).tolist()


def check_unicode(field: str, text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"field {quote(field)} holds text that is not valid Unicode") from None


def misfit(field: str, value: object, kind: str) -> InputError:
    containers: dict[type, str] = {dict: "an object", list: "a list"}
    shown = containers.get(type(value)) or quote(value)
    cure = "a value that does, or null, or declare another kind in 'fields'"
    if kind == "time":
        cure = "ISO 8601, such as 2026-01-31T23:30:00Z, or Unix seconds or milliseconds"
    return InputError(
        f"field {quote(field)} is of kind '{kind}', and {shown} does not fit; send {cure}"
    )


def too_large(field: str, value: float) -> InputError:
    most = f"{limits.MAGNITUDE:g}".replace("+", "")
    return InputError(f"field {quote(field)} is {quote(value)}, over the limit of {most} in size")


def too_deep() -> InputError:
    return InputError(f"'x' is nested deeper than the limit of {limits.NESTING}; flatten it")


def too_many_features() -> InputError:
    return InputError(
        f"'x' makes more than the limit of {limits.SAMPLE_FEATURES:,} features; "
        "shorten it, or declare fields as 'ignore'"
    )


def too_many_words(field: str) -> InputError:
    return InputError(
        f"field {quote(field)} takes 'x' over the limit of {limits.SAMPLE_WORDS:,} distinct words; "
        "learn a part of the text"
    )
