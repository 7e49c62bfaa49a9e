"""What Parquet files, Arrow streams and data frames have in common: maps, and pandas's index."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pocketron import limits
from pocketron.errors import InputError

_UNNAMED_INDEX = re.compile(r"__index_level_[0-9]+__")


def index_columns(names: Iterable[Any], metadata: Mapping[bytes, bytes] | None) -> set[str]:
    """The columns in which pandas stored its index. `metadata` is that of Arrow's schema."""
    try:
        listed = json.loads((metadata or {}).get(b"pandas", b"{}")).get("index_columns", ())
        named = {name for name in listed if isinstance(name, str)}  # a range has no column
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InputError("the schema's 'pandas' metadata is damaged; leave it out") from None
    return {name for name in names if name in named or _UNNAMED_INDEX.fullmatch(str(name))}


def maps_as_objects(value: Any, key_type: type = object, depth: int = 0) -> Any:
    """Arrow gives a map as a list of pairs, which would be learned by position.

    >>> maps_as_objects({"counts": [("a", 1), ("b", 2)], "path": [(0, 1)]}, key_type=str)
    {'counts': {'a': 1, 'b': 2}, 'path': [(0, 1)]}
    """
    if depth > limits.NESTING:  # the model will refuse it
        return value
    if type(value) is dict:
        return {key: maps_as_objects(item, key_type, depth + 1) for key, item in value.items()}
    is_array = type(value) is np.ndarray and value.dtype == object and value.ndim == 1
    if not (type(value) is list or is_array):
        return value
    pairs = (type(item) is tuple and len(item) == 2 for item in value)
    if len(value) and all(pairs) and all(isinstance(key, key_type) for key, _ in value):
        return maps_as_objects({str(as_text(key)): item for key, item in value}, key_type, depth)
    return [maps_as_objects(item, key_type, depth + 1) for item in value]


def as_text(value: Any) -> str | None:
    """Bytes that are not UTF-8 still tell one category from another."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else str(value)
