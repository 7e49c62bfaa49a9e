"""Counting how a sample was predicted, before it is learned.

A late label is judged by what was said when its sample was predicted. Judged by what would be said
now, whichever follows the latest labels would look best. A correction is no new sample: it moves
the counts from the label that it replaces.
"""

import math

from pocketron.learning.compiled.arrays import NO_LABEL, Floats, Record
from pocketron.learning.compiled.compiling import compiled, inlined
from pocketron.learning.learner import Learner, serving
from pocketron.learning.members.perceptron import count_sample
from pocketron.learning.metrics import calibration, curve, ranking, scoreboard
from pocketron.learning.metrics.scoreboard import COMMONEST, DECAY, LOSS_DECAY, MIX, PREVIOUS
from pocketron.learning.mixing import mixer
from pocketron.learning.policies import decision
from pocketron.learning.rows import NOT_GIVEN
from pocketron.learning.sample import OUTPUTS, SERVED, Sample, best_label
from pocketron.learning.statistics import label_counts


@compiled
def note_prediction(self: Learner, served: int) -> None:
    """Toward the share that is flagged, whether or not a label ever comes."""
    band = _band(self.sample, self.sample.end_label)
    if band >= 0:
        ranking.add_prediction(self.ranking, band)
        decision.note(self.decision, self.ranking, served == 1)


@compiled
def judge(self: Learner, row: Record, predicted: int, said: Floats) -> int:
    """Gives how many labels the members told apart, for the mixer to learn from; or 0."""
    sample = self.sample
    is_late, has_said = row.served != NOT_GIVEN, len(said) > 0
    row.served = row.served if is_late else predicted
    # What members said when they knew under half of what they do now is no guide to mixing them.
    is_dated = 2 * row.position < self.perceptron.samples
    end = (
        _recall(sample, said, OUTPUTS if is_dated else len(sample.scores))
        if has_said
        else sample.end_label
    )
    row.chance, loss = _loss(sample, row, sample.scores[SERVED], end)
    if row.replaces == NO_LABEL:
        self.lag = max(self.perceptron.samples - row.position, 0) if row.position >= 0 else 0

    _mark_sets(self, row, loss, end, is_late, has_said)
    has_outputs = is_dated or len(said) == 1 + len(sample.scores) * end if has_said else not is_late
    if sample.mixed and has_outputs:
        if has_said:
            mixer.mix(self.mixer, sample)
        _mark_members(self, row, loss, end)
    band = _band(sample, end)
    if band >= 0 and (has_said or not is_late):
        ranking.add_label(self.ranking, band, row.label, row.replaces)
    _mark_served(self, row, loss, is_late)
    return end if sample.mixed and has_outputs and end - sample.first_label > 1 else 0


@inlined
def extend_curve(self: Learner) -> None:
    if self.perceptron.samples >= (self.curve.count + 1) * self.curve.stride:
        drifts, flagged = self.perceptron.drift_count, decision.recent_flagged(self.decision)
        curve.add_point(self.curve, self.scoreboard, self.ranking, serving(self), drifts, flagged)


@inlined
def _band(sample: Sample, end: int) -> int:
    """Of the probability that was served; -1 unless there were two labels."""
    if sample.multiclass or end - sample.first_label != 2:
        return -1
    return int(ranking.position_of(sample.scores[SERVED]))


@compiled
def _recall(sample: Sample, said: Floats, most_rows: int) -> int:
    """`said` is a width, and then rows of it. Labels that have come since get the row's least.

    Gives the end of the labels that were known then and are now.
    """
    width = int(said[0])
    rows = min((len(said) - 1) // width, most_rows)
    for row in range(rows):
        least = math.inf
        for label in range(sample.end_label):
            score = said[1 + row * width + label] if label < width else least
            sample.scores[row, label], least = score, min(least, score)
    return min(width, sample.end_label)


@inlined
def _loss(sample: Sample, row: Record, chances: Floats, end: int) -> tuple[float, float]:
    """The true label's probability, and the loss that it adds."""
    chance = _chance(sample, chances, row.label, end)
    before = 1.0 if row.replaces == NO_LABEL else _chance(sample, chances, row.replaces, end)
    return chance, -math.log(chance / before)


@inlined
def _chance(sample: Sample, chances: Floats, label: int, end: int) -> float:
    """A label that could not be predicted counts as a fair guess, not as an endless loss."""
    first = sample.first_label
    return float(chances[label]) if first <= label < end else 1.0 / max(end - first + 1, 2)


@compiled
def _mark_sets(
    self: Learner, row: Record, served_loss: float, end: int, is_late: bool, has_said: bool
) -> None:
    sample, errors = self.sample, self.perceptron.recent_errors
    known = sample.first_label <= sample.label < end
    # Late labels can come in large sorted batches, of which a short memory would see only the end.
    decay = LOSS_DECAY if has_said else DECAY
    for which in range(SERVED):
        winner = best_label(sample, sample.scores[which])
        wrong, loss = winner != sample.label, served_loss
        if known:
            loss = stands_for = calibration.due(sample, self.perceptron.samples + 1, which, wrong)
            if stands_for:
                loss *= calibration.fit(self.calibration, sample, which, winner, stands_for)
        # With nothing kept of what the sets said, a late label must not help to choose one.
        errors[which] = decay * errors[which] + (wrong and is_late == has_said)
        loss = served_loss if which == row.use and not has_said else loss
        scoreboard.mark(self.scoreboard, row, which, winner, loss)


@compiled
def _mark_members(self: Learner, row: Record, served_loss: float, end: int) -> None:
    sample = self.sample
    mixer.mark(self.mixer, sample, row)
    if self.mixer.on_trial:
        _, loss = _loss(sample, row, self.mixer.chances, end)
        scoreboard.mark(self.scoreboard, row, MIX, best_label(sample, self.mixer.logits), loss)
        mixer.extend_trial(self.mixer, served_loss - loss)


@compiled
def _mark_served(self: Learner, row: Record, loss: float, is_late: bool) -> None:
    sample, board, counts = self.sample, self.scoreboard, self.sample.counts
    scoreboard.mark(board, row, SERVED, row.served, loss)
    if sample.mixed and not self.mixer.on_trial:
        scoreboard.mark(board, row, MIX, row.served, loss)
    share = label_counts.share_of(counts, row.label, sample.end_label)
    if row.replaces == NO_LABEL:
        count_sample(self.perceptron, sample)
    else:
        share /= label_counts.share_of(counts, row.replaces, sample.end_label)
    scoreboard.mark(board, row, COMMONEST, counts.commonest, -math.log(share))
    scoreboard.mark(board, row, PREVIOUS, counts.previous, 0.0)
    scoreboard.add_to_confusion(board, row, row.served)
    label_counts.count(counts, row.label, row.replaces, is_late)
