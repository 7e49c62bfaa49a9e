"""All that happens to one sample, in order. It serves the class, the service and a replay alike."""

from functools import cache
from typing import Any

import numpy as np

from pocketron.learning import judging
from pocketron.learning import sample as reading
from pocketron.learning.compiled.arrays import NO_LABEL, Floats, Integers, Record, Records
from pocketron.learning.compiled.compiling import compiled, entry_point
from pocketron.learning.compiled.pointers import call
from pocketron.learning.learner import BLEND, Learner, serving
from pocketron.learning.metrics import calibration
from pocketron.learning.mixing import mixer
from pocketron.learning.policies import decision
from pocketron.learning.rows import NOT_GIVEN, SERVING, new_rows
from pocketron.learning.sample import SERVED, WORD, best_label
from pocketron.learning.statistics import sample_weights, words
from pocketron.limits import MAGNITUDE

TOO_LARGE, NO_ROOM = -2, -3  # answers for a lone sample that changed nothing
MISTAKE, WANTS_ROOM, SORTED = 1, 2, 4  # the news from one that was learned
NO_ROWS = new_rows([])
HEAVIEST_CORRECTION = 100.0


@compiled
def _predict(self: Learner, row: Record, slots: Integers, values: Floats) -> int:
    """The label to serve. Leaves every score, and the probabilities."""
    sample = self.sample
    use = row.use = serving(self) if row.use == SERVING else row.use
    reading.read(sample, slots, values)
    reading.scale(sample, False)
    if sample.words > words.LEAST_PADDED:
        words.discount_padding(sample)
    for member in self.calls:
        call(member.score, member.member, sample)
    for feature in sample.features[: sample.size if sample.is_padded and use >= BLEND else 0]:
        feature.scaled = feature.z if feature.sort == WORD else feature.scaled  # to explain by
    if sample.mixed:
        mixer.mix(self.mixer, sample)
    scores = self.mixer.logits if use >= BLEND else sample.scores[use]
    winner = best_label(sample, scores)
    row.score = scores[max(winner, 0)] if sample.multiclass else scores[1] - scores[0]
    if self.decision.default_label != NO_LABEL and not self.perceptron.samples:
        return decision.serve_default(self.decision, sample)
    if use >= BLEND:
        for label in range(sample.first_label, sample.end_label):
            sample.scores[SERVED, label] = self.mixer.chances[label]
    elif winner != NO_LABEL:
        calibration.serve(self.calibration, sample, use, winner)
    return decision.decide(self.decision, sample, winner, use < BLEND)


@compiled
def _learn(
    self: Learner, row: Record, predicted: int, slots: Integers, values: Floats, said: Floats
) -> None:
    """After `_predict`."""
    sample = self.sample
    sample.label = row.label
    known_labels = judging.judge(self, row, predicted, said)

    weight = sample_weights.capped(self.sample_weights, row.weight)
    self.perceptron.rate = self.learning_rate * (weight if sample.scaler.scales else row.weight)
    sample.weight = sample_weights.relative(self.sample_weights, weight)
    if row.replaces != NO_LABEL:
        # A correction is one more sample. With this weight, its pull also undoes the first label's.
        sample.weight /= max(1.0 - row.chance, 1.0 / HEAVIEST_CORRECTION)
    if sample.first_label <= row.label < known_labels and not sample.is_wild:
        mixer.learn(self.mixer, sample)

    self.steps += 1
    reading.read_for_learning(sample, slots, values)
    if sample.mixed:
        if sample.words:
            words.weigh_for_learning(sample)
        reading.add_to_profiles(sample)
    for member in self.calls:
        call(member.learn, member.member, sample)
    judging.extend_curve(self)


def run(
    self: Learner,
    rows: Records,
    at: int,
    slots: Integers,
    values: Floats,
    said: Floats,
    out: Floats,
) -> int:
    """Take the rows from `at`, and copy their scores `out`. It stops where more room is wanted."""
    sample, self.has_predicted = self.sample, False
    while at < len(rows):
        row = rows[at]
        start, said_start = (rows[at - 1].end, rows[at - 1].said_end) if at else (0, 0)
        sample.wants_room |= row.end - start >= len(sample.features)
        if sample.wants_room:
            break
        own_slots = slots[start : row.end] if len(slots) == len(values) else slots[:]
        own_values = values[start : row.end]
        label = _predict(self, row, own_slots, own_values)
        for kept in range(out.shape[1]):
            for each in range(sample.first_label, sample.end_label):
                out[at, kept, each] = sample.scores[kept, each]
        if row.is_noted:
            judging.note_prediction(self, label)
        if row.label != row.replaces:
            _learn(self, row, label, own_slots, own_values, said[said_start : row.said_end])
        elif row.served == NOT_GIVEN:
            row.served = label
        at += 1
    return at


def run_one(
    self: Learner, use: int, label: int, weight: float, slots: Integers, values: Floats
) -> int:
    """Gives the news from learning; or with no `label`, the label that `use` predicts."""
    sample, row, before = self.sample, self.row[0], self.perceptron.mistakes
    for value in values:
        if abs(value) > MAGNITUDE:
            return TOO_LARGE
    if len(values) >= len(sample.features):
        return NO_ROOM
    row.label, row.weight = label, weight
    row.replaces, row.served, row.position = NO_LABEL, NOT_GIVEN, NOT_GIVEN
    # A sample is often predicted, and learned straight after.
    if not (label != NO_LABEL and self.has_predicted and reading.is_same(sample, slots, values)):
        row.use = use
        self.predicted = _predict(self, row, slots, values)
    self.has_predicted = label == NO_LABEL and row.use == serving(self)
    if label == NO_LABEL:
        return self.predicted
    judging.note_prediction(self, self.predicted)
    _learn(self, row, self.predicted, slots, values, values[:0])
    news = self.perceptron.mistakes - before + WANTS_ROOM * sample.wants_room
    return int(news + SORTED * sample.counts.sorted)


@cache
def entry_points() -> tuple[Any, Any]:
    slots, values = np.zeros(0, np.int64), np.zeros(0)
    many = Learner, NO_ROWS, 0, slots, values, values, np.zeros((0, 0, 0))
    return entry_point(run, *many, nogil=True), entry_point(
        run_one, Learner, 0, 0, 0.0, slots, values
    )
