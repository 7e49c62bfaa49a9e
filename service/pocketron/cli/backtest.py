"""Models that predict the rows of a file before they learn them, and what they said."""

import csv
import io
import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec import to_builtins

from pocketron import limits
from pocketron.cli.clock import Clock, Span
from pocketron.cli.delay import Delay
from pocketron.cli.terminal import cell
from pocketron.cli.warm_up import WarmUp
from pocketron.errors import naming_rows
from pocketron.learning.batch import Batch, factorize
from pocketron.learning.changing import changed
from pocketron.learning.columns import Array
from pocketron.learning.entities.history import Entities, joined
from pocketron.learning.indexes import SERVED
from pocketron.learning.model import Model, Outcome
from pocketron.learning.reports.comparison import OUTCOME, compare
from pocketron.learning.reports.metrics import metrics
from pocketron.learning.reports.state import state
from pocketron.learning.saving import to_json
from pocketron.learning.settings import Settings

# The true label and the one given, each with the probability that it had; and that of all others.
_SAID = np.dtype([("y", "O"), ("chance", "f8"), ("label", "O"), ("given", "f8"), ("others", "f8")])


class Run:
    """One model's pass over the rows."""

    def __init__(self, settings: Settings, delay: Span, keeps_answers: bool) -> None:
        self.model = Model(settings)
        self.entities = Entities()
        self.entities.serve([self.model])
        self.warm_up = WarmUp(0)
        span = delay.size + (delay.unit == "rows")  # it comes after that many more predictions
        self.delay = Delay(span, self.entities, self.warm_up) if delay.size else None
        self._said: list[Array] | None = [] if keeps_answers else None

    def change(self, settings: dict[str, Any]) -> None:
        self.model = changed(self.model, settings)
        self.entities.serve([self.model])

    def check(self, batch: Batch) -> None:
        self.model.check(batch._replace(xs=self.entities.described(self.model, batch.xs)))

    def take(self, batch: Batch, positions: range, clock: Sequence[float]) -> None:
        if self.delay:
            outcomes = self.delay.take(self.model, batch, clock)
        else:
            outcomes = self._learn_at_once(batch, positions)
        start = 0
        for outcome in outcomes:
            end = start + len(outcome.rows)
            if self._said is not None:
                self._said.append(self._as_said(outcome, batch.labels[start:end]))
            start = end

    def _learn_at_once(self, batch: Batch, positions: range) -> Iterator[Outcome]:
        """In parts, within each of which the labels keep their indexes."""
        model, entities = self.model, self.entities
        for start, end in self.warm_up.stretches(model, positions):
            distinct, _ = factorize(batch.labels[start:end], limits.CLASSES)
            arrivals = [start + row for row, y in distinct if model.labels.index(y) is None]
            for cut in pairwise(sorted({start, *arrivals, end})):
                part = batch.between(*cut)
                events = entities.read_labelled(model, part.xs, part.labels)
                part = part._replace(xs=joined(model, part.xs, events))
                yield model.learn_rows(part, 0 if self._said is None else SERVED + 1)
                entities.enter(events)

    def _as_said(self, outcome: Outcome, ys: Any) -> Array:
        model, served = self.model, outcome.rows["served"]
        chances, rows = outcome.scores[:, SERVED].copy(), np.arange(len(served))
        answers = np.array(model.answers, object)
        distinct, places = factorize(ys, limits.CLASSES)
        true = np.array([model.labels.index(y) for _, y in distinct])[places]
        said = np.zeros(len(served), _SAID)
        said["y"], said["label"] = answers[true], answers[served]
        # As in the metrics, a label that could not be predicted counts as a fair guess.
        fair = 1 / np.maximum(np.count_nonzero(chances, axis=1) + 1, 2)
        said["chance"] = np.where(chances[rows, true] > 0, chances[rows, true], fair)
        said["given"] = np.where(served < 0, 0.5, chances[rows, served])
        chances[rows, served] = 0
        said["others"] = np.where(served < 0, 0.5, chances.sum(axis=1))
        return said

    def said(self) -> Array:
        return np.concatenate(self._said or [np.zeros(0, _SAID)])

    def is_positive(self, labels: Array) -> Array:
        positive = None if self.model.labels.multiclass else self.model.answers[1]
        return np.array([label is not None and label == positive for label in labels], bool)


class Backtest:
    """The first run is the model's, and a second one is compared with it."""

    def __init__(
        self, settings: list[Settings], delay: Span, score_from: Span, keeps_answers: bool
    ) -> None:
        self.runs = [Run(own, delay, keeps_answers) for own in settings]
        self.rows = 0
        self._lines: list[int] | None = [] if keeps_answers else None
        self._delay, self._score_from = delay, score_from
        self._clock = Clock(delay.size if delay.unit == "seconds" and delay.size else math.inf)
        self._set_warm_up(score_from.size if score_from.unit == "rows" else math.inf)
        self._is_plain = not (delay.size or keeps_answers or score_from != Span(0, "rows"))

    @property
    def unscored(self) -> int:
        return int(min(self.runs[0].warm_up.rows, self.rows))

    def take(self, batch: Batch, lines: Sequence[int]) -> None:
        """All of the rows, or none."""
        if self._is_plain:  # which needs no second reading
            self.runs[0].entities.learn(self.runs[0].model, batch)
            return
        rows, batch = batch.weighty()
        positions = range(self.rows, self.rows + len(rows))
        times: list[float] = []
        with naming_rows(rows):
            for run in self.runs:
                run.check(batch)
            if rows and {self._delay.unit, self._score_from.unit} != {"rows"}:
                kinds = self.runs[0].model.features.declared
                times, self._clock = self._clock.read(batch.xs, kinds)
                self._find_end_of_warm_up(times)
        for run in self.runs:
            run.take(batch, positions, positions if self._delay.unit == "rows" else times)
        self.rows += len(rows)
        if self._lines is not None:
            self._lines += (lines[row] for row in rows)

    def finish(self) -> None:
        for run in self.runs:
            if run.delay:
                run.delay.finish(run.model)

    def export(self) -> bytes:
        return to_json(self.runs[0].model, self.runs[0].entities.pack())

    def final_state(self) -> dict[str, Any]:
        """After any `export`, since it takes the warm-up out of the model's totals."""
        run = self.runs[0]
        found = state(run.model)
        found.entities = run.entities.report()
        if self.unscored:
            run.warm_up.leave_out(run.model)
            found.metrics = metrics(run.model)
        return dict(to_builtins(found))

    def comparison(self) -> dict[str, Any]:
        """Both by the first one's positive label."""
        first = self.runs[0]
        outcomes = np.zeros((self.rows - self.unscored, 2), OUTCOME)
        outcomes["count"] = 1
        for side, run in enumerate(self.runs):
            said = run.said()[self.unscored :]
            outcomes["chance"][:, side] = said["chance"]
            outcomes["wrong"][:, side] = said["label"] != said["y"]
        outcomes["label"] = first.is_positive(first.said()["y"][self.unscored :])[:, None]
        model, against, ahead = compare(outcomes, not first.model.labels.multiclass, True)
        names = {"champion": "model", "challenger": "against"}
        found = {"model": model, "against": against, "ahead": names.get(ahead or "")}
        return dict(to_builtins({"config": self.runs[1].model.settings} | found))

    def predictions(self, unit: str) -> bytes:
        """As CSV. The probability is the positive label's, or of many labels the given one's."""
        first = self.runs[0]
        columns: dict[str, Iterable[Any]] = {unit: self._lines or (), "y": first.said()["y"]}
        for prefix, run in zip(("", "against_"), self.runs, strict=False):
            said = run.said()
            is_given = first.is_positive(said["label"]) | first.model.labels.multiclass
            columns[prefix + "label"] = said["label"]
            chances = np.where(is_given, said["given"], said["others"])
            columns[prefix + "probability"] = chances.tolist()
        if self.unscored:
            columns["scored"] = (row >= self.unscored for row in range(self.rows))
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*(map(cell, column) for column in columns.values()), strict=True))
        return text.getvalue().encode()

    def _find_end_of_warm_up(self, times: list[float]) -> None:
        if self._score_from.unit == "seconds":  # from the first row on
            self._score_from = Span(times[0] + self._score_from.size, "date")
        if self.runs[0].warm_up.rows == math.inf and times[-1] >= self._score_from.size:
            self._set_warm_up(self.rows + bisect_left(times, self._score_from.size))

    def _set_warm_up(self, rows: float) -> None:
        for run in self.runs:
            run.warm_up.rows = rows
