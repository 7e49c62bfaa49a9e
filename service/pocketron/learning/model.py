"""A model learns samples and predicts them. It takes a batch whole or not at all."""

import threading
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from pocketron import limits
from pocketron.errors import InputError
from pocketron.learning import eviction, said, step
from pocketron.learning.batch import Answer, Batch, Inputs, read_weight
from pocketron.learning.compiled.arrays import NO_LABEL, Floats, Integers, Records
from pocketron.learning.compiled.compiling import is_compiled
from pocketron.learning.features import placing
from pocketron.learning.labels import Label
from pocketron.learning.learner import BLEND, USES
from pocketron.learning.policies import choosing
from pocketron.learning.preparing import NOTHING_SAID, Stretch, prepare
from pocketron.learning.rows import SERVING, Encoded, new_rows
from pocketron.learning.sample import SERVED
from pocketron.learning.settings import Settings, Use
from pocketron.learning.vocabulary import Vocabulary

Spans = list[tuple[int, int]]  # each from its start to before its end

_LEAST_ALIKE = 20


class Outcome(NamedTuple):
    """How each sample of a batch was predicted."""

    mistakes: int
    rows: Records
    scores: Floats  # by sample, row of scores, and label; with no rows unless they were asked for


class Model(Vocabulary):
    """Threads that share a model hold its `lock` around every use."""

    def __init__(self, settings: Settings, is_new: bool = True) -> None:
        super().__init__(settings)
        self.lock = threading.Lock()
        self.warnings_told: set[object] = set()
        # Of a served model: the events of its log that it took in, and those whose turns it took.
        self.events: Spans = []
        self.turns: Spans = []
        self._checked: tuple[Inputs, int, list[Stretch]] | None = None  # to spare reading it again
        self._run_one: Callable[..., int] | None = None
        if is_new and settings.default_label is not None:
            self.admit(settings.default_label)

    @property
    def samples(self) -> int:
        return self.learner.perceptron.samples

    @property
    def has_one_side(self) -> bool:
        """Whether late labels come, all alike, and nothing says what it means when none does."""
        counts, settings = self.learner.sample.counts, self.settings
        if not counts.late or settings.multiclass or settings.default_label is not None:
            return False
        return bool(counts.counts.max() == counts.total >= _LEAST_ALIKE)

    @property
    def is_compiled(self) -> bool:
        return bool(self._run_one) or (is_compiled(step.run_one) and self.learner.is_compiled)

    def compile(self) -> Callable[..., int]:
        """This takes some seconds after installing, and next to none from then on."""
        if self._run_one is None:
            self.learner.compile()
            placing.entry_points()
            self._run_one = step.entry_points()[1]
        return self._run_one

    def learn_one(self, x: Any, y: Any, w: Any = 1.0) -> int:
        """Learn one sample as `learn` would, only sooner. Gives 1 for a mistake, else 0."""
        if type(w) is not float or not 0 < w <= limits.MAGNITUDE:
            w = read_weight(w)
        try:
            label = self.label_indexes[y]
        except (KeyError, TypeError):
            try:
                return self.learn(Batch([x], [y], [w]))
            except InputError as error:
                raise error.at(None) from None
        try:
            slots, values = self.encoder.sample(x)
        except BaseException:
            self.undo_growth()
            raise
        if self.features.has_grown:
            self.keep_growth()
        run = self._run_one or self.compile()
        if news := run(self.learner.address, SERVING, label, w, slots, values):
            if news < 0:
                news = self._run_again(news, SERVING, label, w, slots, values)
            if news & step.WANTS_ROOM:
                self.learner.grow()
            if news & step.SORTED:
                self._look_at_labels()
        if self.is_crowded:
            self.sweep_if_due()
        return news & step.MISTAKE

    def learn(self, batch: Batch) -> int:
        """Learn the samples in order, or refuse them all. Gives the number of mistakes."""
        return sum(each.mistakes for each in self._learn(batch))

    def learn_rows(self, batch: Batch) -> Outcome:
        return _joined(self._learn(batch))

    def answer(self, xs: Inputs) -> tuple[Outcome, list[Answer]]:
        """Predict samples whose labels come later."""
        encoded = self.encoder.batch(xs, grow=False)
        encoded.rows["is_noted"] = True
        outcome = self._run(encoded, kept_rows=len(self.learner.sample.scores))
        labels = (self.answers[served] for served in outcome.rows["served"].tolist())
        return outcome, [*map(Answer, labels, said.pack(outcome.scores, self.labels, self.samples))]

    def check(self, batch: Batch) -> bool:
        """Refuse the batch as `learn` would. True if it brings a new label or field."""
        fields = len(self.features.kinds)
        try:
            stretches = prepare(self, batch)
            new_label = any(each.labels is not self.labels for each in stretches)
            if not (new_label or self.features.has_grown):
                self._checked = batch.xs, self.version, stretches
            return new_label or len(self.features.kinds) > fields
        finally:
            self.undo_growth()

    def check_one(self, x: Any, y: Label, w: float) -> bool:
        """As `check`, only sooner."""
        if y not in self.label_indexes:
            return self.check(Batch([x], [y], [w]))
        unknown: list[str] = []
        self.encoder.checked(x, unknown)
        return bool(unknown)

    def predict_one(self, x: Any, unknown: list[str], use: int = SERVING) -> Label | None:
        """Leaves the rest of the prediction in the learner, and fills in the `unknown` fields."""
        slots, values = self.encoder.sample(x, unknown)
        run = self._run_one or self.compile()
        if (winner := run(self.learner.address, use, NO_LABEL, 1.0, slots, values)) < NO_LABEL:
            winner = self._run_again(winner, use, NO_LABEL, 1.0, slots, values)
        return self.answers[winner]

    def predict(self, xs: Inputs) -> tuple[list[Label | None], Floats]:
        """Each sample's label, and the probabilities by sample and label."""
        _, rows, scores = self._run(self.encoder.batch(xs, grow=False), kept_rows=SERVED + 1)
        return [self.answers[winner] for winner in rows["served"].tolist()], scores[:, SERVED]

    def score_options(self, visits: Sequence[tuple[Any, Any]]) -> list[list[float]]:
        """For each `x` and its options, the positive label's probability with each of them."""
        if self.labels.multiclass:
            raise InputError("choosing is for two-label models only")
        self.labels.check_sides(self.settings.default_label, "choose")
        shared = self.encoder.batch([dict(x) for x, _ in visits], grow=False)
        ends = [*accumulate(len(options) for _, options in visits)]
        try:
            own = self.encoder.batch([dict(it) for _, some in visits for it in some], grow=False)
        except InputError as error:
            visit = bisect_right(ends, index := error.index or 0)
            place = index - [0, *ends][visit]
            raise InputError(f"option {place}: {error.reason}").at(visit) from None
        joined = choosing.join(shared, own, np.diff(ends, prepend=0))
        if [*self.features.kinds.values()].count("time") > 1:  # for the distances between them
            choosing.check_repeats(visits)
            joined = self.encoder.batch([{**x, **it} for x, some in visits for it in some], False)
        found = self._run(joined, kept_rows=SERVED + 1).scores[:, SERVED, 1].tolist()
        return [found[start:end] for start, end in pairwise([0, *ends])]

    def scores_alone(self, slots: Integers, values: Floats, use: int) -> Floats:
        """Of two labels: the score with no feature, and then with each of these alone."""
        rows = new_rows(np.arange(len(slots) + 1))
        rows["use"] = use
        return self._run(Encoded(rows, slots, values)).rows["score"]

    def resolve(self, use: Use | None = None) -> int:
        """What `use`, or else the model's own setting, stands for now."""
        own = self.learner.use
        if use is None or (use == "auto" and USES[own] == "linear") or use == USES[own]:
            return self.learner.serving
        if use == "auto":
            return self.learner.leading_set
        if USES.index(use) >= BLEND:
            raise InputError(f"this model has no {use} mix; set its 'use' to '{use}' first")
        return USES.index(use)

    def become(self, other: "Model") -> None:
        """Take another's place, for threads that hold this object and wait for its lock."""
        vars(self).update(vars(other), lock=self.lock)

    def _learn(self, batch: Batch) -> list[Outcome]:
        (xs, version, stretches), self._checked = self._checked or (None, 0, []), None
        try:
            if xs is not batch.xs or version != self.version or batch.given:
                stretches = prepare(self, batch)
        except BaseException:
            self.undo_growth()
            raise
        size, every = len(batch.xs), self.sweep_every
        sweeps = range(every - self.learner.steps % every, size, every)
        if sweeps and self.evicts and eviction.is_crowded(self.features):
            self.undo_growth()  # a sweep moves slots, so what follows it must be read anew
            parts = (batch.between(*cut) for cut in pairwise([0, *sweeps, size]))
            return [each for part in parts for each in self._learn(part)]
        self.keep_growth()
        outcomes = []
        for encoded, earlier, labels in stretches:
            if labels is not self.labels:
                self.make_way_for(labels)
            outcomes.append(self._run(encoded, earlier))
            if labels is not self.labels:
                self.know(labels)
        self._look_at_labels()
        if self.is_crowded and size:
            self.sweep_if_due()
        return outcomes

    def _run(self, encoded: Encoded, earlier: Floats = NOTHING_SAID, kept_rows: int = 0) -> Outcome:
        self.compile()
        (rows, slots, values), learner, done = encoded, self.learner, 0
        scores = np.zeros((len(rows), kept_rows, max(len(self.labels.known), 2)))
        before = learner.perceptron.mistakes
        while done < len(rows):
            done = step.entry_points()[0](
                learner.address, rows, done, slots, values, earlier, scores
            )
            if learner.sample.wants_room:
                learner.grow({"features": 1 + int(np.diff(rows["end"], prepend=0).max())})
        return Outcome(learner.perceptron.mistakes - before, rows, scores)

    def _run_again(
        self, trouble: int, use: int, label: int, w: float, slots: Integers, values: Floats
    ) -> int:
        if trouble == step.TOO_LARGE:
            raise self.encoder.too_large(slots, values)
        self.learner.grow({"features": 1 + len(values)})
        return self.compile()(self.learner.address, use, label, w, slots, values)

    def _look_at_labels(self) -> None:
        is_sorted, told = self.learner.sample.counts.sorted, self.warnings_told
        if (is_sorted and "sorted" not in told) or (self.has_one_side and "one side" not in told):
            self.notes.has_news = True


def _joined(outcomes: list[Outcome]) -> Outcome:
    if len(outcomes) == 1:
        return outcomes[0]
    if not outcomes:
        return Outcome(0, step.NO_ROWS, np.zeros((0, SERVED + 1, 2)))
    mistakes, rows, scores = zip(*outcomes, strict=True)
    return Outcome(sum(mistakes), np.concatenate(rows), scores[0])
