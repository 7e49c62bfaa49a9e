"""What `fit` returns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pocketron.errors import InputError, quote
from pocketron.learning.labels import Label
from pocketron.textbook.dataset import Dataset, Floats, Integers, read_rows, with_constant
from pocketron.textbook.loops import dot_rows

Stop = Literal["converged", "max_epochs", "max_updates", "interrupted"]


class Update(NamedTuple):
    """One update: the row at fault, its `y * score` before, and how things stand after."""

    row: int
    signed_score: float
    weights: Floats
    bias: float
    errors: int
    pocket_errors: int


class Closest(NamedTuple):
    """The row nearest the boundary: its `|score|`, and that over `|w|`, its true distance."""

    row: int
    score: float
    distance: float


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """Every update in order: a sequence of `Update`, and the same as one array for each field."""

    rows: Integers
    signed_scores: Floats
    errors: Integers
    initial_weights: Floats
    initial_bias: float
    initial_errors: int
    _data: Dataset
    _fit_bias: bool

    # The weights are replayed on demand: a long trace of wide rows would not hold them all.
    @cached_property
    def weights(self) -> Floats:
        steps = self._data.rows[self.rows] * self._data.signs[self.rows, None]
        return np.cumsum(np.vstack([self.initial_weights, steps]), axis=0)[1:]

    @cached_property
    def biases(self) -> Floats:
        steps = self._data.signs[self.rows] * self._fit_bias
        return np.cumsum(np.append(self.initial_bias, steps))[1:]

    @cached_property
    def pocket_errors(self) -> Integers:
        return np.minimum.accumulate(np.minimum(self.errors, self.initial_errors))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        return self._update(index, self.weights[index])

    def __iter__(self) -> Iterator[Update]:
        weights = self.initial_weights
        for index, row in enumerate(self.rows):
            weights = weights + self._data.signs[row] * self._data.rows[row]
            yield self._update(index, weights.copy())

    def __repr__(self) -> str:
        return f"<Trace of {len(self):,} updates>"

    def _update(self, index: int, weights: Floats) -> Update:
        return Update(
            row=int(self.rows[index]),
            signed_score=float(self.signed_scores[index]),
            weights=weights,
            bias=float(self.biases[index]),
            errors=int(self.errors[index]),
            pocket_errors=int(self.pocket_errors[index]),
        )


@dataclass(frozen=True, eq=False)
class FitResult:
    """The last weights, the best weights, and how the run ended."""

    stopped: Stop
    updates: int
    epochs: int
    weights: Floats
    bias: float
    errors: int
    pocket_weights: Floats
    pocket_bias: float
    pocket_errors: int
    pocket_update: int  # the update that made the pocket's weights; 0 for the starting ones
    trace: Trace | None = field(repr=False)
    data: Dataset = field(repr=False)

    @property
    def converged(self) -> bool:
        """Whether the last weights make no mistake on any row."""
        return self.stopped == "converged"

    @property
    def features(self) -> tuple[str, ...]:
        return self.data.features

    @property
    def classes(self) -> tuple[Label, Label]:
        """The negative label, then the positive."""
        return self.data.classes

    @cached_property
    def closest(self) -> Closest:
        """The row nearest the pocket's boundary. With no boundary (w = 0) its distance is inf."""
        sizes = np.abs(self.scores(self.data.rows))
        row = int(sizes.argmin())
        score, length = float(sizes[row]), math.hypot(*self.pocket_weights)
        return Closest(row, score, score / length if length else math.inf)

    def scores(self, X: Any, use: Literal["pocket", "current"] = "pocket") -> Floats:
        """`w . x + b` for each row, by the pocket's weights or the last ones."""
        if use == "pocket":
            weights = np.append(self.pocket_weights, self.pocket_bias)
        elif use == "current":
            weights = np.append(self.weights, self.bias)
        else:
            raise InputError(f"'use' is {quote(use)}; give 'pocket' or 'current'")
        return dot_rows(with_constant(read_rows(X, self.features)[0]), weights)

    def predict(self, X: Any, use: Literal["pocket", "current"] = "pocket") -> NDArray[Any]:
        """A label for each row. A score of exactly 0 predicts the negative label."""
        negative, positive = self.classes
        labels = np.array(self.classes, dtype=None if type(negative) is type(positive) else object)
        return labels[(self.scores(X, use) > 0).astype(np.intp)]
