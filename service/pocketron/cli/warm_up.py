"""Metrics that leave out a file's first rows, although the model learns from them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from pocketron.learning.columns import Array
from pocketron.learning.model import Model

_BY_LABEL = "confusion", "unanswered"


class WarmUp:
    """Late labels of its `rows` come among those of later ones, so one cut would not do."""

    def __init__(self, rows: float) -> None:
        self.rows = rows  # infinite until the first row that is scored
        self._is_scoring = False
        self._scored: Counter[tuple[str, tuple[Any, ...]]] = Counter()

    def stretches(self, model: Model, positions: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Of rows that are all scored, or none. The caller learns each before it takes the next."""
        start = 0
        for is_scored, stretch in groupby(positions, lambda position: position >= self.rows):
            self._switch(model, is_scored)
            end = start + sum(1 for _ in stretch)
            yield start, end
            start = end

    def leave_out(self, model: Model) -> None:
        """Of the model's totals. It is then good only for its metrics."""
        self._switch(model, False)
        totals = _totals(model)
        for table in totals.values():
            table[...] = 0
        for (name, place), total in self._scored.items():
            if totals[name].size:  # a model that has gained a third label ranks no more
                index = tuple(map(model.labels.index, place)) if name in _BY_LABEL else place
                totals[name][index] = total

    def _switch(self, model: Model, is_scoring: bool) -> None:
        if is_scoring == self._is_scoring:
            return
        self._is_scoring = is_scoring
        for name, table in _totals(model).items():
            for index in map(tuple, np.argwhere(table).tolist()):
                # A label's index can change when another comes.
                place = tuple(model.answers[at] for at in index) if name in _BY_LABEL else index
                self._scored[name, place] += -table[index] if is_scoring else table[index]


def _totals(model: Model) -> dict[str, Array]:
    board = model.learner.scoreboard
    names = "samples", "errors", "measured", "log_loss", *_BY_LABEL
    coverage = model.learner.decision.coverage
    return {name: getattr(board, name) for name in names} | {
        "ranking": model.learner.ranking.ever,
        "samples by kind": coverage.samples,
        "errors by kind": coverage.errors,
    }
