"""From the perceptron's scores to probabilities: a softmax whose slope is fitted as samples come.

For two labels that is a logistic curve through zero, so the likelier label is the predicted one.
Each side of zero has its own slope, since a perceptron is seldom equally sure of both. Where
a rare label comes late or sorted, scores say less, and so the winner also gets an offset.
It is negative on a side that has mostly been wrong, and then the other label may be the likelier.
"""

import math

from pocketron.learning.compiled.arrays import Arrays, Record, Records, column, table
from pocketron.learning.compiled.compiling import compiled, inlined
from pocketron.learning.metrics.scoreboard import DECAY, LOWEST_LOGIT
from pocketron.learning.sample import SERVED, SETS, Sample, clipped

FLAT_LOGIT, FLAT_GROWTH = 1e-3, 1.05  # one this small says only that the slope may be far too low
LARGEST_CHANGE = 0.3
IMBALANCED_FORGETTING = 0.005  # with each error that is expected
# Slopes are fitted on every young sample, and then on a prime stride, to see cycling labels.
YOUNG_SAMPLES, STRIDE = 4096, 11


class Calibration(Arrays):
    sides: Records = table(  # by set, and by side of zero
        (len(SETS), 2),
        slope=column("f8", (0, 1e150)),
        curvature=column("f8"),
        offset=column("f8", (-10, 10)),
        offset_curvature=column("f8"),
        cross_curvature=column("f8"),
    )

    def swap_labels(self) -> None:
        self.sides[...] = self.sides[:, ::-1].copy()


@inlined
def _distance(best: float, score: float) -> float:
    """The gap to the power 3/4: far from the boundary, more score is less news."""
    return math.sqrt((best - score) * math.sqrt(best - score))


@inlined
def _fit_of(self: Calibration, sample: Sample, which: int, winner: int) -> tuple[int, float, float]:
    """The winner's side, its slope and its offset. One that has never won borrows a slope."""
    side = 0 if sample.multiclass else winner
    own = self.sides[which, side]
    slope = own.slope if own.slope > 0 else self.sides[which, 1 - side].slope
    return side, slope, own.offset


@compiled
def serve(self: Calibration, sample: Sample, which: int, winner: int) -> None:
    """Write a set's probabilities as those that are served."""
    scores, chances, total = sample.scores[which], sample.scores[SERVED], 0.0
    _, slope, offset = _fit_of(self, sample, which, winner)
    for label in range(sample.first_label, sample.end_label):
        chances[label] = 1.0
        if label != winner:
            distance = _distance(scores[winner], scores[label])
            # Until a slope is fitted, any lead counts as a modest one.
            logit = -slope * distance if slope > 0 else -1.0 * (distance > 0)
            chances[label] = math.exp(max(logit - offset, LOWEST_LOGIT))
        total += chances[label]
    for label in range(sample.first_label, sample.end_label):
        chances[label] /= total


@inlined
def due(sample: Sample, samples: int, which: int, wrong: bool) -> float:
    """How many samples this one stands for in the fit, or 0 to pass it over.

    A step costs as much as scoring, and once a slope is found it changes slowly. But where errors
    are rare, each of them counts.
    """
    if (samples < YOUNG_SAMPLES) | (sample.counts.imbalanced & wrong):
        return 1.0
    return float(STRIDE if samples % STRIDE == which else 0)


@compiled
def fit(self: Calibration, sample: Sample, which: int, winner: int, stands_for: float) -> float:
    """Take one Newton step on the log loss, and give that loss. Scores may be of any size."""
    side, slope, offset = _fit_of(self, sample, which, winner)
    own, scores = self.sides[which, side], sample.scores[which]
    total, mean, square, true_logit, farthest = 1.0, 0.0, 0.0, 0.0, 0.0
    for label in range(sample.first_label, sample.end_label):
        if label != winner:
            distance = _distance(scores[winner], scores[label])
            logit = max(-slope * distance, LOWEST_LOGIT + offset)
            odds = math.exp(logit - offset)
            total += odds
            mean += odds * logit
            square += odds * logit * logit
            true_logit = logit if label == sample.label else true_logit
            farthest = max(farthest, distance)
    loss = math.log(total) - true_logit + (0.0 if sample.label == winner else offset)
    if farthest < 1e-100:
        return loss
    if own.slope == 0:
        own.curvature = 1.0
    if slope == 0:
        slope = 1.0 / farthest
    elif slope * farthest < FLAT_LOGIT:
        slope *= FLAT_GROWTH
    else:
        mean /= total
        gradient, curvature = true_logit - mean, max(square / total - mean * mean, 1e-12)
        if sample.counts.imbalanced or offset:  # the offset and the slope move together
            chance = 1.0 / total
            kept = 1.0 - IMBALANCED_FORGETTING * stands_for * (1.0 - chance)
            own.curvature = kept * own.curvature + stands_for * curvature
            own.offset_curvature = kept * own.offset_curvature + stands_for * chance * (1 - chance)
            own.cross_curvature = kept * own.cross_curvature - stands_for * chance * mean
            surprise = (sample.label == winner) - chance
            moved = _move_offset(own, sample, stands_for * gradient, stands_for * surprise)
            step = (stands_for * gradient - own.cross_curvature * moved) / (own.curvature + 1.0)
        else:
            own.curvature = DECAY * own.curvature + curvature
            step = gradient / own.curvature
        slope *= 1.0 + clipped(step, LARGEST_CHANGE)
    own.slope = min(slope, 1e150)
    return loss


@inlined
def _move_offset(own: Record, sample: Sample, gradient: float, surprise: float) -> float:
    before, of_slope, between = own.offset, own.curvature + 1.0, own.cross_curvature
    if sample.counts.late or sample.counts.sorted or before:
        determinant = max(of_slope * (own.offset_curvature + 1.0) - between**2, 1.0)
        step = clipped((of_slope * surprise - between * gradient) / determinant, 0.5)
        own.offset = max(0.0 if sample.multiclass else -10.0, min(before + step, 10.0))
    return float(own.offset - before)
