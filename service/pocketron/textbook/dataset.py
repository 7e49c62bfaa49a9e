"""A whole data set as the textbook wants it: a matrix of numbers and a sign for each row."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning.frames import all_numbers, as_frame, as_matrix
from pocketron.learning.labels import Label, identity, in_order, read_label

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


class NamedRows(NamedTuple):
    """A matrix with names for its columns, for callers that have no data frame."""

    rows: Floats
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Dataset:
    rows: Floats
    signs: Floats  # -1 or +1 for each row
    features: tuple[str, ...]
    classes: tuple[Label, Label]  # negative, positive

    @classmethod
    def read(cls, X: Any, y: Any) -> Self:
        rows, features = read_rows(X)
        if not len(rows):
            raise InputError("there are no rows; give at least one row of each of two labels")
        if not features:
            raise InputError("the rows have no features; give at least one number in each")
        labels = _as_list(y, "y", "one label for each row")
        if len(labels) != len(rows):
            raise InputError(f"X has {len(rows):,} rows but y has {len(labels):,} labels")
        signs, classes = _read_signs(labels)
        return cls(rows, signs, features, classes)

    def signed_rows(self) -> Floats:
        """Each row with a 1 appended for the bias, times its sign: what an update adds.

        Its dot product with the weights and bias is `y * score`.
        """
        return with_constant(self.rows) * self.signs[:, None]


def with_constant(rows: Floats) -> Floats:
    extended = np.ones((len(rows), rows.shape[1] + 1))
    extended[:, :-1] = rows
    return extended


def read_rows(X: Any, features: tuple[str, ...] | None = None) -> tuple[Floats, tuple[str, ...]]:
    """Give `X` as a matrix with its column names; with `features`, as those columns.

    >>> read_rows([{"a": 1, "b": True}, {"b": 2.5}])[0].tolist()
    [[1.0, 1.0], [0.0, 2.5]]
    """
    table, names = _as_table(X, features)
    if not len(table):
        return np.empty((0, len(features or ()))), features or ()
    width = len(table[0])
    if features is not None and width != len(features):
        raise InputError(f"the rows have {width} features but the fit has {len(features)}")
    names = features or names or _positions(width)
    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        rows = table.astype(np.float64)
        if (np.abs(rows) <= limits.MAGNITUDE).all():
            return rows, names
    return np.array([_read_row(row, names, index) for index, row in enumerate(table)]), names


def read_weights(weights: Any, bias: Any, features: tuple[str, ...]) -> Floats:
    """Give a list or a map of weights, then the bias, as one vector."""
    if weights is None:
        weights = {}
    if isinstance(weights, Mapping):
        by_name = {str(name): weight for name, weight in weights.items()}
        if unknown := by_name.keys() - set(features):
            raise InputError(f"'initial_weights' names {quote(min(unknown))}, which is no feature")
        weights = [by_name.get(name, 0.0) for name in features]
    weights = _as_list(weights, "'initial_weights'", "one weight for each feature")
    if len(weights) != len(features):
        raise InputError(
            f"'initial_weights' has {len(weights)} weights for {len(features)} features"
        )
    for what, values in ("an initial weight", weights), ("'initial_bias'", [bias]):
        for value in values:
            if fault := _fault(value):
                raise InputError(f"{what} {fault}")
    return np.array([*weights, bias], dtype=np.float64)


def read_switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"'{name}' is {quote(value)}; give True or False")
    return bool(value)


def _positions(width: int) -> tuple[str, ...]:
    return tuple(map(str, range(width)))


def _as_table(X: Any, features: tuple[str, ...] | None) -> tuple[Any, tuple[str, ...]]:
    """Rows that can be indexed, and their columns' names where they have any."""
    if isinstance(X, NamedRows):
        return X
    if (frame := as_frame(X)) is not None:
        return _from_frame(frame, features)
    if hasattr(X, "toarray"):  # a SciPy sparse matrix
        X = X.toarray()
    if isinstance(X, np.ndarray) and X.ndim == 2:
        return (X.tolist() if np.ma.is_masked(X) else np.asarray(X)), ()
    rows = _as_list(X, "X", "rows of numbers")
    if rows and all(isinstance(row, Mapping) for row in rows):
        named = [{str(name): value for name, value in row.items()} for row in rows]
        names = tuple(dict.fromkeys(name for row in named for name in row))
        if features is not None and (unknown := set(names) - set(features)):
            raise InputError(f"the fit has no feature {quote(min(unknown))}")
        return [[row.get(name, 0.0) for name in features or names] for row in named], names
    for index, row in enumerate(rows):
        try:
            rows[index] = _as_list(row, "the row", "numbers, even for one feature")
        except InputError as error:
            raise error.at(index) from None
    return rows, ()


def _from_frame(
    frame: "nw.DataFrame[Any]", features: tuple[str, ...] | None
) -> tuple[Any, tuple[str, ...]]:
    names = tuple(map(str, frame.columns))
    # A fit on unnamed rows takes a named frame's columns in their order.
    if features and (features != _positions(len(features)) or set(features) == set(names)):
        if missing := set(features) - set(names):
            raise InputError(f"the data frame has no column {quote(min(missing))}")
        frame, names = frame[:, [names.index(name) for name in features]], features
    if names and all_numbers(frame):
        return as_matrix(frame), names
    return frame.rows() or [()] * len(frame), names


def _as_list(values: Any, what: str, content: str) -> list[Any]:
    if isinstance(values, list | tuple):
        return list(values)
    native = nw.from_native(values, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(native, nw.DataFrame):
        values = native.to_numpy()
    elif isinstance(native, nw.Series):
        return native.to_list()
    if isinstance(values, np.ndarray) and values.ndim:
        flat = values.ravel() if values.shape[1:] == (1,) else values
        return list(flat) if flat.dtype.kind in "mM" else list(flat.tolist())
    if isinstance(values, Iterable) and not isinstance(
        values, str | bytes | Mapping | Set | np.ndarray
    ):
        return list(values)
    raise InputError(f"{what} is {quote(values)}; give a list of {content}")


def _read_row(row: Any, names: tuple[str, ...], index: int) -> list[float]:
    if len(row) != len(names):
        raise InputError(
            f"the rows are ragged: this one has {len(row)} values and the first has {len(names)}",
            index,
        )
    for name, value in zip(names, row, strict=True):
        plain = type(value) in (float, int) and abs(value) <= limits.MAGNITUDE
        if not plain and (fault := _fault(value)):
            raise InputError(f"feature {quote(name)} {fault}", index)
    return [float(value) for value in row]


def _fault(value: Any) -> str | None:
    """Why `value` cannot be computed with, if it cannot."""
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    if isinstance(value, Decimal):
        value = float(value)
    if value is None or (isinstance(value, float) and value != value):
        return "is missing; give a number"
    if not isinstance(value, Real) or isinstance(value, np.timedelta64):
        return f"is {quote(value)}; give a number"
    if value < -limits.MAGNITUDE or not value <= limits.MAGNITUDE:
        return f"is {quote(value)}, over the limit of {limits.MAGNITUDE:g} in size"
    return None


def _read_signs(values: list[Any]) -> tuple[Floats, tuple[Label, Label]]:
    spellings: dict[int | str, Label] = {}
    identities = []
    for index, value in enumerate(values):
        try:
            label = read_label(value)
        except InputError as error:
            raise error.at(index) from None
        key = identity(label)
        if key not in spellings and len(spellings) == 2:
            known = " and ".join(map(quote, spellings.values()))
            raise InputError(
                f"{quote(label)} is a third label, after {known}; the textbook rule takes two",
                index,
            )
        spellings.setdefault(key, label)
        identities.append(key)
    if len(spellings) < 2:
        raise InputError(f"every row has the label {quote(label)}; give rows of two labels")
    negative, positive = in_order(spellings.values())
    positive_key = identity(positive)
    signs = np.array([1.0 if key == positive_key else -1.0 for key in identities])
    return signs, (negative, positive)
