"""A sample's `x` as flat fields, each with a plain value."""

import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning.features.times import as_datetime, iso_text
from pocketron.learning.settings import Kind

Scalar = bool | int | float | str
Value = Scalar | list[Scalar]
IsSet = Callable[[str, list[Any]], bool]  # whether a field's list of numbers holds codes

SCALARS = frozenset({bool, int, float, str})
WRITTEN_AS_TEXT = {"UUID", "IPv4Address", "IPv6Address", "Interval", "Period"}  # two are pandas's
_MOST_LISTS = limits.SAMPLE_FEATURES  # of a sample, whose widths are noted


class Flat(NamedTuple):
    fields: dict[str, Value]
    lists: list[tuple[str, int]]  # those whose items became fields by position, with their widths


def in_field_order(names: Iterable[str]) -> list[str]:
    """The order in which sums run. Short names go first, so that "2" comes before "10"."""
    return sorted(sorted(names), key=len)


def flatten(x: Any, kinds: Mapping[str, Kind], is_set: IsSet = lambda field, items: False) -> Flat:
    """The fields that are present and not ignored. `kinds` are those that are fixed.

    >>> x = {"a": {"b": 1}, "c": [2, None, 3], "tags": ["x", "y"]}
    >>> flatten(x, {"c.2": "ignore"})
    Flat(fields={'a.b': 1, 'c.0': 2, 'tags': ['x', 'y']}, lists=[('c', 3)])
    """
    if type(x) is not dict:
        x = plain("x", x)
        if not isinstance(x, dict | list):
            raise InputError(f"'x' is {quote(x)}; give an object or a list of features")
    flat = Flat({}, [])
    _flatten_into(flat, x, kinds, is_set, prefix="", depth=1)
    return flat


def _flatten_into(
    flat: Flat,
    container: dict[Any, Any] | list[Any],
    kinds: Mapping[str, Kind],
    is_set: IsSet,
    prefix: str,
    depth: int,
) -> None:
    if depth > limits.NESTING:
        raise too_deep()
    if isinstance(container, list) and container and len(flat.lists) < _MOST_LISTS:
        flat.lists.append((prefix[:-1], len(container)))
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        field = f"{prefix}{key}"
        if len(field) > limits.NAME_BYTES:
            # It is refused unless it holds only gaps. Until then, each item would copy all of it.
            field = f"{field[: limits.NAME_BYTES]}…{len(flat.fields)}"
        kind = kinds.get(field)
        if kind == "ignore":
            continue
        if type(value) not in SCALARS:
            value = plain(field, value)
            members = _members(field, value, kind) if isinstance(value, list) else None
            if members is None and kind is None and type(value) is list and is_set(field, value):
                members = _members(field, value, "category")
            if members is not None:
                value = members or None
            elif isinstance(value, dict | list):
                if kind is not None and value:
                    raise misfit(field, value, kind)
                _flatten_into(flat, value, kinds, is_set, f"{field}.", depth + 1)
                continue
        if value is None or value != value:
            continue
        if field in flat.fields:
            raise InputError(f"field {quote(field)} is given twice; rename one of the two")
        flat.fields[field] = value
        if len(flat.fields) > limits.SAMPLE_FEATURES:
            raise too_many_features()


def _members(field: str, items: list[Any], kind: Kind | None) -> list[Scalar] | None:
    """The list as categories or pieces of text, or None if its items are fields of their own."""
    allowed, present = SCALARS if kind in ("category", "text", "time") else {str}, []
    for item in items:
        if (item := plain(field, item)) is not None and item == item:
            if type(item) not in allowed:
                return None
            present.append(item)
    return present


def plain(field: str, value: Any) -> Any:
    """Turn what Python and data frames offer into JSON's few types."""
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
    if isinstance(value, SupportsFloat):
        return float(value)
    raise InputError(
        f"field {quote(field)} holds a {type(value).__name__}; give a number, a boolean, "
        "a string, a list or an object, or declare the field as 'ignore'"
    )


def plain_throughout(value: Any) -> Any:
    if type(value := plain("x", value)) is dict:
        return {key: plain_throughout(item) for key, item in value.items()}
    return [*map(plain_throughout, value)] if type(value) is list else value


def misfit(field: str, value: object, kind: Kind) -> InputError:
    containers: dict[type, str] = {dict: "an object", list: "a list"}
    shown = containers.get(type(value)) or quote(value)
    return InputError(
        f"field {quote(field)} is of kind '{kind}', and {shown} does not fit; send a value that "
        "does, or null, or declare another kind in 'fields'"
    )


def any_too_large(values: NDArray[np.float64]) -> bool:
    return bool((values > limits.MAGNITUDE).any() or (values < -limits.MAGNITUDE).any())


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
