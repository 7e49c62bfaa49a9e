"""From the perceptron's scores to probabilities: a softmax whose slope is fitted as samples come.

For two labels that is a logistic curve through zero, so the likelier label is the predicted one.
Each side of zero has its own slope, since a perceptron is seldom equally sure of both. Where
a rare label comes late or sorted, scores say less, and so the winner also gets an offset.
It is negative on a side that has mostly been wrong, and then the other label may be the likelier.
"""

import math

from pocketron.learning.columns import table
from pocketron.learning.indexes import SERVED, SETS
from pocketron.learning.metrics.constants import DECAY, LOWEST_LOGIT
from pocketron.learning.part import Part
from pocketron.learning.sample import Sample
from pocketron.learning.statistics.label_counts import LabelCounts

FLAT_LOGIT, FLAT_GROWTH = 1e-3, 1.05  # one this small says only that the slope may be far too low
LARGEST_CHANGE = 0.3
IMBALANCED_FORGETTING = 0.005  # with each error that is expected
# Slopes are fitted on every young sample, and then on a prime stride, to see cycling labels.
YOUNG_SAMPLES, STRIDE = 4096, 11


class Calibration(Part):
    def __init__(self, counts: LabelCounts) -> None:
        self.counts = counts
        # By set, and by side of zero.
        self.slope = table(len(SETS), 2, bounds=(0, 1e150))
        self.curvature = table(len(SETS), 2)
        self.offset = table(len(SETS), 2, bounds=(-10, 10))
        self.offset_curvature = table(len(SETS), 2)
        self.cross_curvature = table(len(SETS), 2)

    def swap_labels(self) -> None:
        for _, _, sides in self.tables():
            sides[...] = sides[:, ::-1].copy()

    def _slope(self, which: int, side: int) -> float:
        """A side that has never won borrows the other's."""
        return float(self.slope[which, side if self.slope[which, side] > 0 else 1 - side])

    def serve(self, sample: Sample, which: int, winner: int) -> None:
        """Write a set's probabilities as those that are served."""
        side = 0 if sample.multiclass else winner
        slope = self._slope(which, side)
        total = 0.0
        for label in range(sample.first_label, sample.end_label):
            odds = 1.0
            if label != winner:
                distance = _distance(sample.scores[which, winner] - sample.scores[which, label])
                # Until a slope is fitted, any lead counts as a modest one.
                logit = -slope * distance if slope > 0 else -1.0 * (distance > 0)
                odds = math.exp(max(logit - self.offset[which, side], LOWEST_LOGIT))
            sample.scores[SERVED, label] = odds
            total += odds
        for label in range(sample.first_label, sample.end_label):
            sample.scores[SERVED, label] /= total

    def stands_for(self, samples: int, which: int, is_wrong: bool) -> float:
        """How many samples this one counts as in the fit, or 0 to pass it over.

        A step costs as much as scoring, and once a slope is found it changes slowly. But where
        errors are rare, each of them counts.
        """
        if samples < YOUNG_SAMPLES or (self.counts.imbalanced and is_wrong):
            return 1.0
        return STRIDE if samples % STRIDE == which else 0

    def fit(self, sample: Sample, which: int, winner: int, weight: float) -> float:
        """Take one Newton step on the log loss, and give that loss. Scores may be of any size."""
        side = 0 if sample.multiclass else winner
        slope = self._slope(which, side)
        offset = self.offset[which, side]
        total = 1.0
        mean = square = true_logit = farthest = 0.0
        for label in range(sample.first_label, sample.end_label):
            if label != winner:
                distance = _distance(sample.scores[which, winner] - sample.scores[which, label])
                logit = max(-slope * distance, LOWEST_LOGIT + offset)
                odds = math.exp(logit - offset)
                total += odds
                mean += odds * logit
                square += odds * logit * logit
                true_logit = logit if label == sample.label else true_logit
                farthest = max(farthest, distance)
        loss = math.log(total) - true_logit + (0.0 if sample.label == winner else offset)
        if farthest < 1e-100:
            return float(loss)
        if self.slope[which, side] == 0:
            self.curvature[which, side] = 1.0
        if slope == 0:
            slope = 1.0 / farthest
        elif slope * farthest < FLAT_LOGIT:
            slope *= FLAT_GROWTH
        else:
            mean /= total
            gradient = true_logit - mean
            curvature = max(square / total - mean * mean, 1e-12)
            if self.counts.imbalanced or offset:  # the offset and the slope move together
                chance = 1.0 / total
                self._add_curvatures(which, side, weight, chance, mean, curvature)
                surprise = (sample.label == winner) - chance
                step = self._step_both(sample, which, side, weight * gradient, weight * surprise)
            else:
                self.curvature[which, side] = DECAY * self.curvature[which, side] + curvature
                step = gradient / self.curvature[which, side]
            slope *= 1.0 + max(-LARGEST_CHANGE, min(step, LARGEST_CHANGE))
        self.slope[which, side] = min(slope, 1e150)
        return float(loss)

    def _add_curvatures(
        self, which: int, side: int, weight: float, chance: float, mean: float, curvature: float
    ) -> None:
        kept = 1.0 - IMBALANCED_FORGETTING * weight * (1.0 - chance)
        self.curvature[which, side] = kept * self.curvature[which, side] + weight * curvature
        self.offset_curvature[which, side] *= kept
        self.offset_curvature[which, side] += weight * chance * (1 - chance)
        self.cross_curvature[which, side] *= kept
        self.cross_curvature[which, side] -= weight * chance * mean

    def _step_both(
        self, sample: Sample, which: int, side: int, gradient: float, surprise: float
    ) -> float:
        """Move the offset, and give the step that is left for the slope."""
        before = self.offset[which, side]
        of_slope = self.curvature[which, side] + 1.0
        between = self.cross_curvature[which, side]
        if self.counts.late or self.counts.sorted or before:
            determinant = max(
                of_slope * (self.offset_curvature[which, side] + 1.0) - between**2, 1.0
            )
            step = max(-0.5, min((of_slope * surprise - between * gradient) / determinant, 0.5))
            self.offset[which, side] = max(
                0.0 if sample.multiclass else -10.0, min(before + step, 10.0)
            )
        return float((gradient - between * (self.offset[which, side] - before)) / of_slope)


def _distance(gap: float) -> float:
    """To the power 3/4: far from the boundary, more score is less news."""
    return math.sqrt(gap * math.sqrt(gap))
