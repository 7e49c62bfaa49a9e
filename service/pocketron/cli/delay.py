"""Labels that come some rows after their predictions, as they would on a server."""

from collections import deque
from typing import Any, NamedTuple

from pocketron.learning.batch import Answer, Batch, Matrix
from pocketron.learning.labels import Label
from pocketron.learning.model import Model
from pocketron.learning.rows import COUNT, TEACH


class _Waiting(NamedTuple):
    x: Any
    y: Label
    w: Any
    answer: Answer


class Delay:
    """Each label comes after `rows` more predictions, or for speed up to a hundredth more."""

    def __init__(self, rows: int) -> None:
        self._rows, self._step = rows, max(1, rows // 100)
        self._waiting: deque[_Waiting] = deque()

    def take(self, model: Model, batch: Batch) -> None:
        """All of the batch, or none."""
        model.check(batch)
        xs = batch.xs.records() if isinstance(batch.xs, Matrix) else batch.xs
        ys = list(batch.labels)
        ws = [1.0] * len(xs) if batch.weights is None else batch.weights
        assumed, start = model.settings.default_label, 0
        while start < len(xs):
            end = start + self._rows + self._step - len(self._waiting)
            for label in dict.fromkeys(ys[start:end]):  # or a third could be refused too late
                model.admit(label)
            _, answers = model.answer(xs[start:end], assumed)
            self._waiting += map(_Waiting, xs[start:end], ys[start:end], ws[start:end], answers)
            if len(self._waiting) == self._rows + self._step:
                self._learn(model, self._step)
            start = end

    def finish(self, model: Model) -> None:
        self._learn(model, len(self._waiting))

    def _learn(self, model: Model, size: int) -> None:
        due = [self._waiting.popleft() for _ in range(size)]
        given = {row: _as_late(model, it) for row, it in enumerate(due)}
        model.learn(Batch([it.x for it in due], [it.y for it in due], [it.w for it in due], given))


def _as_late(model: Model, row: _Waiting) -> Answer:
    if (assumed := model.settings.default_label) is None:
        return row.answer
    differs = model.labels.index(assumed) != model.labels.index(row.y)
    return row.answer._replace(replaces=assumed, actions=COUNT | TEACH * differs)
