"""Reading a sample's `x`: its nesting undone, and each value read as its field's kind."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any, SupportsFloat

import numpy as np

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning.settings import Kind
from pocketron.learning.text import words

Scalar = bool | int | float | str
Value = Scalar | list[Scalar]

_SCALARS = frozenset({bool, int, float, str})
_TRUTHS = {"true": 1.0, "false": 0.0}


def in_field_order(names: Iterable[str]) -> list[str]:
    """The order in which sums run. Short names go first, so that "2" comes before "10"."""
    return sorted(sorted(names), key=len)


def flatten(x: Any, kinds: Mapping[str, Kind]) -> dict[str, Value]:
    """The fields that are present and not ignored.

    >>> flatten({"a": {"b": 1}, "c": [2, None, 3], "tags": ["x", "y"]}, {"c.2": "ignore"})
    {'a.b': 1, 'c.0': 2, 'tags': ['x', 'y']}
    """
    if type(x) is not dict:
        x = _plain("x", x)
        if not isinstance(x, dict | list):
            raise InputError(f"'x' is {quote(x)}; give an object or a list of features")
    flat: dict[str, Value] = {}
    _flatten_into(flat, x, kinds, prefix="", depth=1)
    return flat


def _flatten_into(
    flat: dict[str, Value],
    container: dict[Any, Any] | list[Any],
    kinds: Mapping[str, Kind],
    prefix: str,
    depth: int,
) -> None:
    if depth > limits.NESTING:
        raise too_deep()
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        field = f"{prefix}{key}"
        kind = kinds.get(field)
        if kind == "ignore":
            continue
        if type(value) not in _SCALARS:
            value = _plain(field, value)
            if isinstance(value, list) and (members := _members(field, value, kind)) is not None:
                value = members or None
            elif isinstance(value, dict | list):
                if kind is not None and value:
                    raise _misfit(field, value, kind)
                _flatten_into(flat, value, kinds, f"{field}.", depth + 1)
                continue
        if value is None or value != value:
            continue
        if field in flat:
            raise InputError(f"field {quote(field)} is given twice; rename one of the two")
        flat[field] = value
        if len(flat) > limits.SAMPLE_FEATURES:
            raise too_many_features()


def _members(field: str, items: list[Any], kind: Kind | None) -> list[Scalar] | None:
    """The list as categories or pieces of text, or None if its items are fields of their own."""
    allowed, present = _SCALARS if kind in ("category", "text") else {str}, []
    for item in items:
        if (item := _plain(field, item)) is not None and item == item:
            if type(item) not in allowed:
                return None
            present.append(item)
    return present


def _plain(field: str, value: Any) -> Any:
    """Turn what Python and data frames offer into JSON's few types."""
    if value is None or type(value) in _SCALARS or type(value) in (dict, list):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas, which need not be installed
        return None
    if isinstance(value, str):
        return str.__str__(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, np.ndarray | np.generic) and value.dtype.char not in "gG":
        return _plain(field, value.tolist())
    if hasattr(value, "items"):
        return dict(value.items())
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, SupportsFloat):
        return float(value)
    raise InputError(
        f"field {quote(field)} holds a {type(value).__name__}; give a number, a boolean, "
        "a string, a list or an object, or declare the field as 'ignore'"
    )


def read_number(field: str, value: Value) -> float:
    """The value of a number field. Blank text is absent, which the kernel spells NaN."""
    if isinstance(value, list):
        raise _misfit(field, value, "number")
    if isinstance(value, str):
        text = value.strip().lower()
        if not text:
            return np.nan
        try:
            number = _TRUTHS[text] if text in _TRUTHS else float(text)
        except ValueError:
            number = np.nan
        if number != number or "_" in text:
            raise _misfit(field, value, "number")
        value = number
    if not -limits.MAGNITUDE <= value <= limits.MAGNITUDE:
        raise too_large(field, value)
    return float(value)


def read_indicators(field: str, value: Value, kind: Kind) -> list[str]:
    """The categories or words that a value holds, in an order that the value alone decides."""
    if isinstance(value, str):
        return words(value) if kind == "text" else [value]
    texts: dict[str, None] = {}
    for item in value if isinstance(value, list) else [value]:
        texts[_as_text(field, item)] = None
        if len(texts) > limits.SAMPLE_FEATURES:
            raise too_many_features()
    return words("\n".join(texts)) if kind == "text" else sorted(texts)


def _as_text(field: str, value: Scalar) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    read_number(field, value)
    return str(int(value) if value == int(value) else value)


def _misfit(field: str, value: object, kind: Kind) -> InputError:
    containers: dict[type, str] = {dict: "an object", list: "a list"}
    shown = containers.get(type(value)) or quote(value)
    return InputError(
        f"field {quote(field)} is of kind '{kind}', and {shown} does not fit; send a value that "
        "does, or null, or make a model that declares another kind in 'fields'"
    )


def too_large(field: str, value: float) -> InputError:
    return InputError(f"field {quote(field)} is {quote(value)}, over the limit of 1e30 in size")


def too_deep() -> InputError:
    return InputError(f"'x' is nested deeper than the limit of {limits.NESTING}; flatten it")


def too_many_features() -> InputError:
    return InputError(
        f"'x' makes more than the limit of {limits.SAMPLE_FEATURES:,} features; "
        "shorten it, or declare fields as 'ignore'"
    )
