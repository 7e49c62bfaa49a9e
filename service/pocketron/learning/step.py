"""All that happens to one sample, in order. It serves the class, the service and a replay alike.

A late label is judged by what was said when its sample was predicted. Judged by what would be said
now, whichever follows the latest labels would look best.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from pocketron.learning import sample as reading
from pocketron.learning.compiled.arrays import NO_LABEL, Floats, Integers, Record, Records
from pocketron.learning.compiled.compiling import compiled, entry_point, inlined
from pocketron.learning.compiled.pointers import call
from pocketron.learning.learner import BLEND, Learner, serving
from pocketron.learning.metrics import calibration, curve, ranking, scoreboard
from pocketron.learning.metrics.scoreboard import COMMONEST, DECAY, LOSS_DECAY, MIX, PREVIOUS
from pocketron.learning.mixing import mixer
from pocketron.learning.policies import decision
from pocketron.learning.rows import COUNT, NOT_GIVEN, NOTE, PLAIN, SERVING, TEACH, new_rows
from pocketron.learning.sample import SERVED, WORD, Sample, best_label
from pocketron.learning.statistics import label_counts, reports, sample_weights, words
from pocketron.limits import MAGNITUDE

TOO_LARGE, NO_ROOM = -2, -3  # answers for a lone sample that changed nothing
MISTAKE, WANTS_ROOM, SORTED = 1, 2, 4  # the news from one that was learned
NO_ROWS = new_rows([])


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
    if use >= BLEND:
        for label in range(sample.first_label, sample.end_label):
            sample.scores[SERVED, label] = self.mixer.chances[label]
    elif winner != NO_LABEL:
        calibration.serve(self.calibration, sample, use, winner)
    return decision.decide(self.decision, sample, winner, use < BLEND)


@compiled
def _recall(sample: Sample, said: Floats) -> int:
    """`said` is a width, and then rows of it. Labels that have come since get the row's least."""
    width = int(said[0])
    rows = min((len(said) - 1) // width, len(sample.scores))
    for row in range(rows):
        least = math.inf
        for label in range(sample.end_label):
            score = said[1 + row * width + label] if label < width else least
            sample.scores[row, label], least = score, min(least, score)
    return width


@inlined
def _loss(sample: Sample, chances: Floats, end: int) -> tuple[float, float]:
    """The true label's probability, and the loss that it adds.

    A label that could not be predicted counts as a fair guess, not as an endless loss.
    """
    first, label, replaces = sample.first_label, sample.label, sample.replaces
    chance = chances[label] if first <= label < end else 1.0 / max(end - first + 1, 2)
    return chance, -math.log(chance / (chances[replaces] if first <= replaces < end else 1.0))


@compiled
def _mark_sets(self: Learner, use: int, end: int, is_late: bool, has_said: bool) -> None:
    sample, errors = self.sample, self.perceptron.recent_errors
    _, served_loss = _loss(sample, sample.scores[SERVED], end)
    known = sample.first_label <= sample.label < end
    # Late labels come in large sorted batches, of which a short memory would see only the end.
    decay = LOSS_DECAY if has_said else DECAY
    perceptron = self.perceptron
    number = 1 + max(perceptron.samples, 0 if sample.mixed else sample.counts.total)
    for which in range(SERVED):
        winner = best_label(sample, sample.scores[which])
        wrong, loss = winner != sample.label, served_loss
        if known and perceptron.learns:
            loss = stands_for = calibration.due(sample, number, which, wrong)
            if stands_for:
                loss *= calibration.fit(self.calibration, sample, which, winner, stands_for)
        if perceptron.counts:
            # With nothing kept of what the sets said, a late label must not help to choose one.
            errors[which] = decay * errors[which] + (wrong and is_late == has_said)
            loss = served_loss if which == use and not has_said else loss
            scoreboard.mark(self.scoreboard, sample, which, winner, loss)


@compiled
def _mark_served(self: Learner, served: int, end: int, is_late: bool) -> None:
    sample, board, counts = self.sample, self.scoreboard, self.sample.counts
    _, loss = _loss(sample, sample.scores[SERVED], end)
    scoreboard.mark(board, sample, SERVED, served, loss)
    if sample.mixed and not self.mixer.on_trial:
        scoreboard.mark(board, sample, MIX, served, loss)
    share = label_counts.share_of(counts, sample.label, sample.end_label)
    if sample.replaces != NO_LABEL:
        share /= label_counts.share_of(counts, sample.replaces, sample.end_label)
    scoreboard.mark(board, sample, COMMONEST, counts.commonest, -math.log(share))
    scoreboard.mark(board, sample, PREVIOUS, counts.previous, 0.0)
    scoreboard.add_to_confusion(board, sample, served)
    label_counts.count(counts, sample.label, sample.replaces, is_late)


@compiled
def _teach_mixer(self: Learner, end: int) -> None:
    sample, known = self.sample, self.sample.first_label <= self.sample.label < end
    mixer.mark(self.mixer, sample)
    if self.mixer.on_trial:
        _, loss = _loss(sample, self.mixer.chances, end)
        winner = best_label(sample, self.mixer.logits)
        scoreboard.mark(self.scoreboard, sample, MIX, winner, loss)
        mixer.extend_trial(self.mixer, _loss(sample, sample.scores[SERVED], end)[1] - loss)
    if known and end - sample.first_label > 1 and not sample.is_wild:
        mixer.learn(self.mixer, sample)


@compiled
def _learn(
    self: Learner, row: Record, label: int, slots: Integers, values: Floats, said: Floats
) -> None:
    """After `_predict`, which gave the `label`."""
    sample, use, actions = self.sample, int(row.use), row.actions
    is_late, has_said = row.served != NOT_GIVEN, len(said) > 0
    served, replaces = row.served if is_late else label, int(row.replaces)
    end = _recall(sample, said) if has_said else sample.end_label if replaces == NO_LABEL else 0
    band = -1
    if not sample.multiclass and end - sample.first_label == 2:
        band = int(ranking.position_of(sample.scores[SERVED]))
    if actions & NOTE and band >= 0:
        ranking.add_prediction(self.ranking, band)
        decision.note(self.decision, self.ranking, served == 1)
    row.served = served
    if not actions & (TEACH | COUNT):
        return

    sample.label, sample.replaces = row.label, NO_LABEL
    row.chance = _loss(sample, sample.scores[SERVED], end)[0]
    weight = sample_weights.capped(self.sample_weights, row.weight)
    self.perceptron.rate = self.learning_rate * (weight if sample.scaler.scales else row.weight)
    # Alone, the perceptron answers, and so cannot wait for a label to be final.
    counts, learns = actions & COUNT != 0, actions & (COUNT if sample.mixed else TEACH) != 0
    self.perceptron.counts, self.perceptron.learns = counts, learns
    if counts or (learns and replaces == NO_LABEL):
        _mark_sets(self, use, end, is_late, has_said)
    sample.replaces = replaces
    if actions & TEACH:
        sample.weight = sample_weights.relative(self.sample_weights, weight)
        if not (self.mixer.has_provisional_labels or counts) and replaces == NO_LABEL:
            mixer.take_provisional_labels(self.mixer)
        sample.provisional = self.mixer.has_provisional_labels
        # A provisional label has the weight 1.
        sample.undone = (replaces != NO_LABEL) / (max(weight, 1.0) if sample.provisional else 1.0)
        has_outputs = len(said) == 1 + len(sample.scores) * end
        if sample.mixed and (has_outputs or not is_late):
            if has_outputs:
                mixer.mix(self.mixer, sample)
            _teach_mixer(self, end)
        if band >= 0:
            ranking.add_label(self.ranking, band, sample.label, replaces)
        _mark_served(self, served, end, is_late)
        if sample.mixed:
            reports.note(sample.reports, sample.counts, sample.label, replaces, row.position)

    self.steps += 1
    sample.has_new_features = sample.end_slot > sample.known_slots
    if sample.has_new_features:
        sample.known_slots = sample.end_slot
        reading.read(sample, slots, values)
    if actions & TEACH and replaces == NO_LABEL:
        reading.observe(sample)
    else:
        sample.has_first_values = False
    reading.scale(sample, True)
    if actions & TEACH and sample.mixed:
        if sample.words:
            words.weigh_for_learning(sample, replaces == NO_LABEL)
        reading.add_to_profiles(sample)
        for member in self.calls[1:]:
            call(member.learn, member.member, sample)
    self.perceptron.learns = learns or (sample.mixed and replaces != NO_LABEL)
    sample.replaces = NO_LABEL if counts and sample.mixed else replaces
    call(self.calls[0].learn, self.calls[0].member, sample)

    if self.scoreboard.scores[SERVED].samples >= (self.curve.count + 1) * self.curve.stride:
        drifts, flagged = self.perceptron.drift_count, decision.recent_flagged(self.decision)
        curve.add_point(self.curve, self.scoreboard, self.ranking, serving(self), drifts, flagged)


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
        _learn(self, row, label, own_slots, own_values, said[said_start : row.said_end])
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
    row.replaces, row.served, row.actions = NO_LABEL, NOT_GIVEN, PLAIN
    # A sample is often predicted, and learned straight after.
    if not (label != NO_LABEL and self.has_predicted and reading.is_same(sample, slots, values)):
        row.use = use
        self.predicted = _predict(self, row, slots, values)
    self.has_predicted = label == NO_LABEL and row.use == serving(self)
    if label == NO_LABEL:
        return self.predicted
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
