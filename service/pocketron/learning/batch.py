"""Samples as they are handed to a model: by name, with no slots yet."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning.columns import Floats
from pocketron.learning.features.lazy import rows_of
from pocketron.learning.labels import Label, read_label

Labels = Sequence[Any] | NDArray[Any]


class Matrix:
    """Samples by column. NaN is an absent value.

    A column that has `levels` holds positions in that list of values. Any other holds numbers.
    """

    def __init__(
        self,
        names: Sequence[str],
        values: Floats,
        levels: Mapping[str, Sequence[Any]] | None = None,
        is_array: bool = False,
    ) -> None:
        self.names = names
        self.values = values
        self.levels = levels or {}
        self.is_array = is_array  # its names are only positions

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> "Matrix":
        return Matrix(self.names, self.values[rows], self.levels, self.is_array)

    def records(self) -> list[dict[str, Any]]:
        records = [dict(zip(self.names, row, strict=True)) for row in self.values.tolist()]
        for name, levels in self.levels.items():
            for record in records:
                record[name] = levels[int(code)] if (code := record[name]) == code else None
        return records


Inputs = Sequence[Any] | Matrix


def is_exact(whole: Any) -> bool:
    """Whether doubles can tell these whole numbers apart, which may be ids."""
    return not ((whole >= 2**53).any() or (whole <= -(2**53)).any())


def as_category(level: Any) -> Any:
    """A list of strings is a category, whatever they spell."""
    if isinstance(level, bool) or not isinstance(level, int | float) or level != level:
        return level
    return [str(int(level) if float(level).is_integer() else level)]


class Answer(NamedTuple):
    """What a model answered when it was asked about a sample whose label has come now."""

    label: Label | None
    said: bytes | None = b""  # see past_scores.py; None if it was not asked
    replaces: Label | None = None  # what the sample has counted as so far


class Batch(NamedTuple):
    xs: Inputs
    labels: Labels
    weights: Sequence[Any] | Floats | None = None
    given: dict[int, Answer] | None = None  # for late labels, by row
    origins: Sequence[int] = ()  # see `Sample`

    def between(self, start: int, end: int) -> "Batch":
        weights = None if self.weights is None else self.weights[start:end]
        given = {row - start: y for row, y in (self.given or {}).items() if start <= row < end}
        origins = self.origins[start:end]
        return Batch(self.xs[start:end], self.labels[start:end], weights, given, origins)

    def weighty(self) -> tuple[Sequence[int], "Batch"]:
        """The rows that weigh more than 0, and a batch of just those. The others teach nothing."""
        xs, labels, size = self.xs, self.labels, len(self.xs)
        if self.weights is None or not size == len(labels) == len(self.weights):
            return range(size), self
        weights = read_weights(self.weights)
        if weights.all():
            return range(size), self._replace(weights=weights)
        rows = np.flatnonzero(weights).tolist()
        if isinstance(xs, Matrix):
            xs = Matrix(xs.names, xs.values[rows], xs.levels, xs.is_array)
        else:
            xs = rows_of(lambda place: self.xs[rows[place]], range(len(rows)))  # type: ignore[index]
        return rows, Batch(xs, [labels[row] for row in rows], weights[rows])


def read_weight(weight: Any) -> float:
    is_number = hasattr(weight, "__float__") and not isinstance(weight, bool | str)
    if not (is_number and 0 <= weight <= limits.MAGNITUDE):
        raise InputError(f"the weight 'w' is {quote(weight)}; give a number from 0 to 1e30")
    return float(weight)


def read_weights(weights: Sequence[Any] | Floats) -> Floats:
    if isinstance(weights, np.ndarray) and weights.dtype.kind in "iuf":
        if ((weights >= 0) & (weights <= limits.MAGNITUDE)).all():
            return weights.astype(np.float64)
        weights = weights.tolist()
    checked: list[float] = []
    try:
        for weight in weights:
            checked.append(read_weight(weight))
    except InputError as error:
        raise error.at(len(checked)) from None
    return np.array(checked)


def factorize(labels: Labels, most: int) -> tuple[list[tuple[int, Label]], NDArray[np.int32]]:
    """The distinct labels, each with its first row, and for every row which of them it has.

    It may stop once there are more than `most`.

    >>> factorize(["b", "a", "b"], most=2)
    ([(0, 'b'), (1, 'a')], array([0, 1, 0], dtype=int32))
    """
    distinct: list[tuple[int, Label]] = []

    def add(row: int) -> int:
        try:
            distinct.append((row, read_label(labels[row])))
        except InputError as error:
            raise error.at(row) from None
        return len(distinct) - 1

    if isinstance(labels, np.ndarray) and labels.dtype.kind in "biuf":
        codes = np.full(len(labels), -1, np.int32)
        while len(codes) and len(distinct) <= most and codes[row := codes.argmin()] < 0:
            codes += (labels == labels[row]) * np.int32(add(int(row)) + 1)
        return distinct, codes

    labels, firsts = [*labels], [0]
    try:
        for label in dict.fromkeys(labels):
            firsts.append(labels.index(label, firsts[-1]))
    except TypeError:  # one has no hash, and yet may be a label
        return factorize([distinct[add(row)][1] for row in range(len(labels))], most)
    seen = {labels[row]: add(row) for row in firsts[1:]}
    return distinct, np.fromiter(map(seen.__getitem__, labels), np.int32, len(labels))
