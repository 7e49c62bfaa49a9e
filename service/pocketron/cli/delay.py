"""Labels that come some rows or some time after their predictions, as they would on a server."""

import itertools
import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pocketron.cli.warm_up import WarmUp
from pocketron.learning.batch import Answer, Batch, Matrix
from pocketron.learning.entities.draft import History
from pocketron.learning.entities.history import Entities, joined
from pocketron.learning.labels import Label
from pocketron.learning.model import Model, Outcome
from pocketron.learning.turns import Turns, interleaved


@dataclass(slots=True)
class _Predicted:
    x: Any
    y: Label
    w: Any
    answer: Answer
    history: History | None
    position: int
    is_reported: bool = False


# A row, its label and weight, and the label that this replaces.
_Sample = tuple[_Predicted, Any, Any, Label | None]


class Delay:
    """A row's label comes once a clock has gone on by `span`, or for speed up to a hundredth more.

    Where the model has a default label, only the other labels come, and rows are learned in turn.
    """

    def __init__(
        self, span: float, entities: Entities | None = None, warm_up: WarmUp | None = None
    ) -> None:
        self._span = span
        self._entities = entities or Entities()
        self._warm_up = warm_up or WarmUp(0)
        self._turns = Turns()
        self._due: deque[float] = deque()  # when each of the unlabelled gets its label
        self._unlabelled: deque[_Predicted] = deque()
        self._queued: deque[_Predicted] = deque()
        self._late: deque[_Predicted] = deque()

    def take(self, model: Model, batch: Batch, clock: Sequence[float]) -> Iterable[Outcome]:
        """Predict rows that were checked, some at a time. The `clock` never goes back."""
        xs = batch.xs.records() if isinstance(batch.xs, Matrix) else batch.xs
        ys = list(batch.labels)
        ws = [1.0] * len(xs) if batch.weights is None else batch.weights
        slack = self._span // 100
        start = 0
        while start < len(xs):
            if self._due and self._due[0] + slack <= clock[start]:
                self.label(model, _take_until(self._due, clock[start]))
                self.take_due_turns(model)
            next_due = self._due[0] if self._due else clock[start] + self._span
            end = bisect_left(clock, next_due + slack, start + 1)
            for label in dict.fromkeys(ys[start:end]):  # or a third could be refused too late
                model.admit(label)
            self._due += (time + self._span for time in clock[start:end])
            yield self.predict(model, xs[start:end], ys[start:end], ws[start:end])
            start = end

    def finish(self, model: Model) -> None:
        self.label(model, len(self._unlabelled))
        self._take_turns(model, len(self._queued), late_share=1.0)

    def predict(self, model: Model, xs: Any, ys: Iterable[Label], ws: Iterable[Any]) -> Outcome:
        events = self._entities.read(xs)
        xs = joined(model, xs, events)
        outcome, answers = model.answer(xs)
        self._entities.enter(events)
        histories = events.histories or itertools.repeat(None)
        positions = itertools.count(self._turns.predictions)
        rows = [*map(_Predicted, xs, ys, ws, answers, histories, positions)]
        self._turns.predictions += len(rows)
        self._unlabelled += rows
        self._queued += rows if model.settings.default_label is not None else ()
        return outcome

    def take_due_turns(self, model: Model) -> None:
        self._take_turns(model, self._turns.due(model.samples) - self._turns.taken)

    def label(self, model: Model, count: int) -> None:
        """The labels of the oldest rows come."""
        rows, default = _first(self._unlabelled, count), model.settings.default_label
        if default is None:
            self._learn(model, [(row, row.y, row.w, None) for row in rows])
            self._entities.enter_labels(model, [(row.history, row.y, None) for row in rows])
        else:
            index = model.labels.index
            self._report(model, [row for row in rows if index(row.y) != index(default)])

    def _report(self, model: Model, rows: list[_Predicted]) -> None:
        labelled = []
        for row in rows:
            row.is_reported = True
            self._turns.note_report(row.position)
            is_late = row.position < self._turns.taken
            self._late += [row] if is_late else ()
            labelled.append((row.history, row.y, model.settings.default_label if is_late else None))
        self._entities.enter_labels(model, labelled)

    def _take_turns(self, model: Model, count: int, late_share: float | None = None) -> None:
        default, share = model.settings.default_label, late_share or self._turns.late_share(count)
        in_turn: list[_Sample] = [
            (row, row.y, row.w, None) if row.is_reported else (row, default, 1.0, None)
            for row in _first(self._queued, count)
        ]
        late = _first(self._late, math.ceil(share * len(self._late)))
        self._turns.taken += count
        self._learn(model, interleaved(in_turn, [(row, row.y, row.w, default) for row in late]))
        silent = ((row.history, y, None) for row, y, _, _ in in_turn if not row.is_reported)
        self._entities.enter_labels(model, silent)

    def _learn(self, model: Model, samples: Iterable[_Sample]) -> None:
        if samples := list(samples):
            rows, labels, weights, replaced = zip(*samples, strict=True)
            given = (row.answer._replace(replaces=y) for row, y in zip(rows, replaced, strict=True))
            batch = Batch([row.x for row in rows], labels, weights, dict(enumerate(given)))
            for start, end in self._warm_up.stretches(model, [row.position for row in rows]):
                model.learn(batch.between(start, end))


def _first(rows: deque[_Predicted], count: int) -> list[_Predicted]:
    return [rows.popleft() for _ in range(count)]


def _take_until(times: deque[float], now: float) -> int:
    """Gives how many there were."""
    size = len(times)
    while times and times[0] <= now:
        times.popleft()
    return size - len(times)
