"""Data frames, arrays and lists as samples and labels."""

from collections.abc import Mapping
from itertools import compress, pairwise
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from pocketron.errors import InputError
from pocketron.learning.batch import Inputs, Labels, Matrix, as_category, is_exact
from pocketron.learning.columns import Floats
from pocketron.learning.features.values import as_datetime
from pocketron.learning.settings import Kind
from pocketron.learning.tables import index_columns, maps_as_objects

MOST_FILLED = 256  # sparse data with no more columns is read as the dense would be


def as_frame(X: Any, label: str | None = None) -> nw.DataFrame[Any] | None:
    """Without the columns that hold a pandas index, unless one is the label."""
    if hasattr(X, "to_struct_array") and not hasattr(X, "to_batches"):  # Arrow's RecordBatch
        import pyarrow

        X = pyarrow.table(X)
    try:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
    except nw.exceptions.DuplicateError:
        raise InputError("two columns have the same name; rename one") from None
    if not isinstance(frame, nw.DataFrame):
        return None
    metadata = X.schema.metadata if frame.implementation.is_pyarrow() else None
    index = index_columns(frame.columns, metadata) - {label}
    return frame.drop(*index) if index else frame


def all_numbers(frame: nw.DataFrame[Any]) -> bool:
    return all(kind.is_numeric() or kind == nw.Boolean for kind in frame.schema.values())


def as_matrix(frame: nw.DataFrame[Any]) -> Floats:
    """A frame of numbers, with NaN for what is missing."""
    if frame.implementation.is_pandas_like():  # which would else give its own NA, as an object
        return np.asarray(frame.to_native().to_numpy(np.float64, na_value=np.nan))
    return np.asarray(frame.to_numpy(), np.float64)


def read_inputs(X: Any, kinds: Mapping[str, Kind], fills: bool = True) -> Inputs:
    """A matrix where every column is a number, since that is far quicker; else row by row."""

    def is_number(column: object) -> bool:
        return kinds.get(str(column), "number") == "number"

    if isinstance(X, list | tuple):
        return X
    if fills and len(getattr(X, "shape", ())) == 2 and X.shape[1] <= MOST_FILLED:
        X = X.toarray() if hasattr(X, "tocsr") else X
    elif (rows := _sparse_rows(X, kinds)) is not None:
        return rows
    if (frame := as_frame(X)) is not None:
        if ignored := [name for name in frame.columns if kinds.get(str(name)) == "ignore"]:
            if len(ignored) == len(frame.columns):
                return [{}] * len(frame)
            frame = frame.drop(ignored)
        if all_numbers(frame) and all(map(is_number, frame.columns)):
            values = as_matrix(frame)
            whole = [kind.is_integer() for kind in frame.schema.values()]
            if is_exact(values[:, whole]):
                return Matrix([str(name) for name in frame.columns], values)
        columns = [_cells(it, kinds.get(str(it.name))) for it in frame.iter_columns()]
        return [dict(zip(frame.columns, row, strict=True)) for row in zip(*columns, strict=True)]
    array = np.asarray(X)
    if array.ndim != 2:
        raise InputError("X must be a data frame, a two-dimensional array or a list of samples")
    if array.dtype.kind == "m":
        array = array / np.timedelta64(1, "s")
    is_plain = array.dtype.kind in "bf" or (array.dtype.kind in "iu" and is_exact(array))
    if is_plain and all(map(is_number, range(array.shape[1]))):
        names = [str(column) for column in range(array.shape[1])]
        return Matrix(names, array.astype(np.float64, copy=False), is_array=True)
    return list(as_datetime(array) if array.dtype.kind == "M" else array.tolist())


def _sparse_rows(X: Any, kinds: Mapping[str, Kind]) -> list[dict[Any, Any]] | None:
    """Of a SciPy matrix, or a pandas frame with sparse columns. What is not stored is absent."""
    if hasattr(X, "tocsr") and X.ndim == 2:
        matrix = X.tocsr(copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        ends, columns, values = (it.tolist() for it in (matrix.indptr, matrix.indices, matrix.data))
        return [dict(zip(columns[a:b], values[a:b], strict=True)) for a, b in pairwise(ends)]
    types = X.dtypes if hasattr(X, "iloc") and X.ndim == 2 else ()
    # A column that leaves out some other value than 0 or NaN is read as a dense one.
    sparse = [(fill := getattr(it, "fill_value", 1)) != fill or fill == 0 for it in types]
    if not any(sparse) or as_frame(X) is None:
        return None
    dense = X.loc[:, [not it for it in sparse]]
    rest = read_inputs(dense, kinds) if len(dense.columns) else [{} for _ in range(len(X))]
    rows = rest.records() if isinstance(rest, Matrix) else [dict(row) for row in rest]
    for name, column in compress(X.items(), sparse):
        stored = column.array
        for row, value in zip(
            stored.sp_index.indices.tolist(), stored.sp_values.tolist(), strict=True
        ):
            rows[row][name] = value or None
    return rows


def _cells(column: Any, kind: Kind | None) -> list[Any]:
    cells: list[Any] = column.to_list()
    if column.dtype == nw.Duration:
        return [it.total_seconds() if hasattr(it, "total_seconds") else None for it in cells]
    if column.dtype in (nw.Categorical, nw.Enum) and kind in (None, "category"):
        return [*map(as_category, cells)]
    if column.dtype.is_nested() or column.dtype in (nw.Object, nw.Unknown):
        # Among Python's own objects, pairs of numbers are more likely points than a map.
        key_type = str if column.dtype == nw.Object else object
        return [maps_as_objects(cell, key_type) for cell in cells]
    return cells


def read_column(values: Any, name: str, repeat: int | None = None) -> Labels:
    """A series, an array or a list; or with `repeat`, one value for every row."""
    if isinstance(values, list | tuple):
        return values
    series = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and (series.dtype == nw.String or series.null_count()):
        return series.to_list()
    array = np.asarray(values)
    if array.ndim == 0 and repeat is not None:
        return np.full(repeat, array)
    if array.ndim != 1:
        raise InputError(f"{name} must have one value for each sample")
    return array if array.dtype.kind in "biuf" else list(array.tolist())
