"""Arrow's arrays as the columns of a matrix."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from pocketron.learning.batch import as_category, is_exact
from pocketron.learning.features.values import plain_throughout
from pocketron.learning.tables import maps_as_objects


def is_text(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_plain(kind: Any) -> bool:
    is_number = types.is_integer(kind) or types.is_floating(kind)
    return is_number or is_text(kind) or kind in (pa.bool_(), pa.null())


def python_values(array: Any) -> list[Any]:
    values: list[Any] = array.to_pylist()
    return [*map(maps_as_objects, values)] if "map<" in str(array.type) else values


def decoded(column: Any) -> Any:
    """A dictionary's values row by row, and any text as one type."""
    kind = getattr(column.type, "value_type", None) if types.is_dictionary(column.type) else None
    if kind is not None:
        kind = pa.large_string() if is_text(kind) else kind
        parts = [it.dictionary.cast(kind).take(it.indices) for it in column.chunks]
        return pa.chunked_array(parts, kind)
    return column.cast(pa.large_string()) if types.is_string_view(column.type) else column


def read_column(column: Any, as_categories: bool = True) -> tuple[Any, list[Any] | None]:
    """Numbers, or else positions in a list of JSON's values. A dictionary holds categories."""
    are_categories = as_categories and types.is_dictionary(column.type)
    array = decoded(column).combine_chunks()
    if types.is_floating(kind := array.type) or types.is_integer(kind):
        values = numbers(array)
        if not are_categories and (types.is_floating(kind) or is_exact(values)):
            return values, None
    if getattr(kind, "unit", "") == "ns" and types.is_timestamp(kind):  # Python has none
        array = array.cast(pa.timestamp("us", kind.tz), safe=False)
    if is_text(kind):
        found, places = distinct(array)
        return places, [*found.to_pylist(), None]
    found, places = distinct(array) if is_plain(kind) else (array, np.arange(len(array)))
    levels = [*map(plain_throughout, python_values(found)), None]
    return places, [*map(as_category, levels)] if are_categories else levels


def distinct(array: Any) -> tuple[Any, Any]:
    """The values, and each row's place among them. A null's is one past the last."""
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    coded = array if types.is_dictionary(array.type) else array.dictionary_encode()
    places = np.fmin(numbers(coded.indices), len(coded.dictionary))
    return coded.dictionary, places.astype(np.int64)


def numbers(array: Any) -> Any:
    """By way of a tensor, since Arrow's to_numpy imports pandas, which takes a while."""
    doubles = pa.RecordBatch.from_arrays([array.cast(pa.float64(), safe=False)], names=[""])
    return np.asarray(doubles.to_tensor(null_to_nan=True)).ravel() if len(array) else np.zeros(0)
