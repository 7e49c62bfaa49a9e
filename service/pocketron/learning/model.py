"""A model learns samples and predicts them. It takes a batch whole or not at all."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from pocketron import limits
from pocketron.errors import InputError
from pocketron.learning import past_scores, shares
from pocketron.learning.batch import Answer, Batch, Inputs, factorize, read_weight, read_weights
from pocketron.learning.columns import Array, Floats
from pocketron.learning.features.lazy import rows_of
from pocketron.learning.features.reader import Extended
from pocketron.learning.indexes import BLEND, SERVED, SERVING, USES
from pocketron.learning.labels import Label, LabelSet
from pocketron.learning.lock import Lock
from pocketron.learning.members.trees import Trees
from pocketron.learning.policies import choosing
from pocketron.learning.rows import new_rows
from pocketron.learning.settings import Settings, Use
from pocketron.learning.vocabulary import Vocabulary

Spans = list[tuple[int, int]]  # each from its start to before its end

_LEAST_ALIKE = 20
_NO_SCORES = np.zeros((0, 0, 0))


class Outcome(NamedTuple):
    """How each sample of a batch was predicted."""

    mistakes: int
    rows: Array
    scores: Floats  # by sample, row of scores, and label; empty unless they were asked for


class _Checked(NamedTuple):
    weights: Floats | None
    distinct: list[Label]
    places: Array  # of each row's label among those
    arrivals: dict[int, LabelSet]  # for each row that brings a new label, those known from then on
    has_new_fields: bool


class Model(Vocabulary):
    """Threads that share a model hold its `lock` around every use."""

    def __init__(self, settings: Settings, is_new: bool = True) -> None:
        super().__init__(settings)
        self.lock = Lock()
        self.warnings_told: set[object] = set()
        # Of a served model: the events of its log that it took in, and those whose turns it took.
        self.events: Spans = []
        self.turns: Spans = []
        self._readable: Inputs | None = None  # the last that were checked, to spare doing so again
        if is_new and settings.default_label is not None:
            self.admit(settings.default_label)

    @property
    def samples(self) -> int:
        return self.learner.perceptron.samples

    @property
    def trees(self) -> Trees | None:
        return cast("Trees | None", self.runner.trees)

    @property
    def has_one_side(self) -> bool:
        """Whether late labels come, all alike, and nothing says what it means when none does."""
        counts, settings = self.learner.counts, self.settings
        if not counts.late or settings.multiclass or settings.default_label is not None:
            return False
        return bool(counts.counts.max() == counts.total >= _LEAST_ALIKE)

    def learn_one(self, x: Any, y: Any, w: Any = 1.0) -> int:
        """Gives 1 for a mistake, else 0."""
        if (mistakes := self.runner.learn_one(x, y, w)) >= 0:
            return mistakes
        if not (w := read_weight(w)):
            return 0
        if (mistakes := self.runner.learn_one(x, y, w)) >= 0:
            return mistakes
        try:
            return self.learn(Batch([x], [y], [w]))
        except InputError as error:
            raise error.at(None) from None

    def learn(self, batch: Batch) -> int:
        """Learn the samples in order, or refuse them all. Gives the number of mistakes."""
        return self.learn_rows(batch).mistakes

    def learn_rows(self, batch: Batch, kept_rows: int = 0) -> Outcome:
        weights, distinct, places, arrivals, _ = self._check(batch)
        self._readable = None
        rows, mistakes = new_rows(len(places)), self.learner.perceptron.mistakes
        rows["is_noted"] = True
        rows["origin"] = batch.origins or 0
        rows["weight"] = 1.0 if weights is None else weights
        widest = max(len(labels.known) for labels in (self.labels, *arrivals.values()))
        scores = np.zeros((len(rows), kept_rows, max(widest, 2))) if kept_rows else _NO_SCORES
        # A sample that brings a new label is run alone, since it is predicted without that label.
        for start, end in pairwise(sorted({0, len(rows), *arrivals, *(at + 1 for at in arrivals)})):
            labels = arrivals.get(start, self.labels)
            self._leave_room(labels, arrivals)
            indexes = np.array([labels.index(label) or 0 for label in distinct])
            rows["label"][start:end] = indexes[places[start:end]]
            late = {at: given for at, given in (batch.given or {}).items() if start <= at < end}
            earlier = past_scores.attach(rows, late, labels)
            if start in arrivals:
                self.make_way_for(labels)
            self.runner.run(batch.xs, rows, start, end, earlier, scores)
            if start in arrivals:
                self.know(labels)
        self.notes.has_news |= self.has_one_side and "one side" not in self.warnings_told
        return Outcome(self.learner.perceptron.mistakes - mistakes, rows, scores)

    def _leave_room(self, labels: LabelSet, arrivals: dict[int, LabelSet]) -> None:
        """The batch's last label was accepted, and so must still fit when it comes."""
        if arrivals:
            self.leave_room_for(arrivals[max(arrivals)], share=1.0)
            room = self.features.room
            self.leave_room_for(labels)
            self.features.room = min(self.features.room, room)

    def check(self, batch: Batch) -> bool:
        """Refuse the batch as `learn` would. True if it brings a new label or field."""
        checked = self._check(batch)
        self._readable = batch.xs
        return bool(checked.arrivals) or checked.has_new_fields

    def check_one(self, x: Any, y: Label, w: float) -> bool:
        """As `check`, only sooner."""
        if y not in self.runner.label_indexes:
            return self.check(Batch([x], [y], [w]))
        return self.runner.check([x], True)

    def _check(self, batch: Batch) -> _Checked:
        size = len(batch.xs)
        if len(batch.labels) != size or (batch.weights is not None and len(batch.weights) != size):
            raise InputError(f"there are {size:,} samples, but not as many labels or weights")
        weights = None if batch.weights is None else read_weights(batch.weights)
        distinct, places = factorize(batch.labels, limits.CLASSES)
        labels, arrivals = self.labels, {}
        for row, label in distinct:
            if labels.index(label) is None:
                try:
                    labels = arrivals[row] = self.admitting(labels, label)
                except InputError as error:
                    raise error.at(row) from None
        if arrivals:
            self.check_sides(labels)
        has_new_fields = batch.xs is not self._readable and self.runner.check(batch.xs, True)
        return _Checked(weights, [label for _, label in distinct], places, arrivals, has_new_fields)

    def predict_one(self, x: Any, use: int = SERVING) -> Label | None:
        """Leaves the rest of the prediction in the learner."""
        return self.answers[self.runner.predict_one(x, use)]

    def read(self, x: Any) -> None:
        self.runner.has_predicted = False
        self.features.reader.read(x)

    def unknown_fields(self) -> list[str]:
        """Of the sample that was last read."""
        reader = self.features.reader
        if not (reader.has_unknown and self.features.takes_fields):
            return []
        unknown = (field.name for field in reader.fields if not field.is_known)
        # Of what a history adds, only an entity's absence says anything of the sample.
        is_added = self.features.entity_of
        return [name for name in unknown if name.endswith(".missing") or not is_added(name)]

    def predict(self, xs: Inputs) -> tuple[list[Label | None], Floats]:
        """Each sample's label, and the probabilities by sample and label."""
        _, rows, scores = self._predict(xs, SERVED + 1, is_noted=False)
        return [self.answers[winner] for winner in rows["served"].tolist()], scores[:, SERVED]

    def answer(self, xs: Inputs) -> tuple[Outcome, list[Answer]]:
        """Predict samples whose labels come later."""
        self.runner.check(xs, False)
        outcome = self._predict(xs, self.learner.room["rows"], is_noted=True)
        labels = (self.answers[served] for served in outcome.rows["served"].tolist())
        return outcome, [
            *map(Answer, labels, past_scores.pack(outcome.scores, self.labels, self.samples))
        ]

    def _predict(self, xs: Inputs, kept_rows: int, is_noted: bool) -> Outcome:
        rows = new_rows(len(xs))
        rows["is_noted"] = is_noted
        scores = np.zeros((len(xs), kept_rows, max(len(self.labels.known), 2)))
        self.runner.run(xs, rows, 0, len(xs), {}, scores)
        return Outcome(0, rows, scores)

    def score_options(self, visits: Sequence[tuple[Any, Any]]) -> list[list[float]]:
        """For each `x` and its options, the positive label's probability with each of them."""
        if self.labels.multiclass:
            raise InputError("choosing is for two-label models only")
        self.labels.check_sides(self.settings.default_label, "choose")
        self.runner.check([x for x, _ in visits], False)
        choosing.check_repeats(visits)
        starts = [0, *accumulate(len(options) for _, options in visits)]

        def whole(row: int) -> Any:
            visit = bisect_right(starts, row) - 1
            x, options = visits[visit]
            option = options[row - starts[visit]]
            return option if isinstance(option, Extended) else {**x, **option}

        try:
            found = self.predict(rows_of(whole, range(starts[-1])))[1][:, 1].tolist()
        except InputError as error:
            visit = bisect_right(starts, row := error.index or 0) - 1
            raise InputError(f"option {row - starts[visit]}: {error.reason}").at(visit) from None
        return [found[start:end] for start, end in pairwise(starts)]

    def weights(self, use: int) -> Floats:
        """Of a set or of the linear mix, on scaled values, by slot and vector."""
        self.runner.has_predicted = False
        return shares.weights_of(self.learner, use, np.arange(len(self.features.names)))

    def resolve(self, use: Use | None = None) -> int:
        """What `use`, or else the model's own setting, stands for now."""
        own = self.learner.use
        if use is None or (use == "auto" and USES[own] == "linear") or use == USES[own]:
            return self.learner.serving()
        if use == "auto":
            return self.learner.perceptron.leader()
        if USES.index(use) >= BLEND:
            raise InputError(f"this model has no {use} mix; set its 'use' to '{use}' first")
        return USES.index(use)

    def become(self, other: "Model") -> None:
        """Take another's place, for threads that hold this object and wait for its lock."""
        vars(self).update(vars(other), lock=self.lock)
