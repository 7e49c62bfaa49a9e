"""Counts of served probabilities in bands, from which come AUC, precision and thresholds."""

import math

import numpy as np

from pocketron.learning.compiled.arrays import NO_LABEL, Arrays, Floats, column, table
from pocketron.learning.compiled.compiling import compiled, inlined

BANDS, BANDS_A_LOGIT = 768, 24  # even in log odds, from -16 to 16
THRESHOLDS = 1 / (1 + np.exp((BANDS // 2 - np.arange(BANDS)) / BANDS_A_LOGIT))  # where they begin
THRESHOLDS[0] = 0

# Recent counts halve at least this often, and sooner while the model is young and changes fast.
LABELLED_HALF_LIFE, PREDICTED_HALF_LIFE = 8192, 4096


class Ranking(Arrays):
    """For two labels."""

    ever: Floats = table(("bands", 2), column("f8"), sparse=True)  # by true label
    recent: Floats = table(("bands", 2), column("f4"), sparse=True)
    labelled: int = column("i8")
    labelled_halves_at: int = column("i8")
    # Predictions, labelled or not.
    predicted: Floats = table(("bands",), column("f4"), sparse=True)
    predictions: int = column("i8")
    predicted_halves_at: int = column("i8")

    def swap_labels(self) -> None:
        for _, counts in self.tables():
            counts[...] = np.flip(counts).copy()


@inlined
def position_of(chances: Floats) -> float:
    """Among the bands."""
    position = math.log(chances[1] / chances[0]) * BANDS_A_LOGIT + BANDS // 2
    return max(0.0, min(position, BANDS - 1.0))


@compiled
def add_prediction(self: Ranking, band: int) -> None:
    self.predicted[band] += 1
    self.predictions += 1
    if self.predictions >= self.predicted_halves_at:
        self.predicted_halves_at = self.predictions + _halve(
            self.predicted, min(self.predictions // 8, PREDICTED_HALF_LIFE)
        )


@compiled
def add_label(self: Ranking, band: int, label: int, replaces: int) -> None:
    self.ever[band, label] += 1
    self.recent[band, label] += 1
    if replaces != NO_LABEL:
        self.ever[band, replaces] = max(self.ever[band, replaces] - 1, 0)
        self.recent[band, replaces] = max(self.recent[band, replaces] - 1, 0)
        return
    self.labelled += 1
    if self.labelled >= self.labelled_halves_at:
        self.labelled_halves_at = self.labelled + _halve(
            self.recent.reshape(-1), min(self.labelled // 3, LABELLED_HALF_LIFE)
        )


@compiled
def _halve(counts: Floats, half_life: int) -> int:
    for i in range(len(counts)):
        counts[i] = counts[i] / 2 if counts[i] > 0.02 else 0.0
    return max(half_life, 32)


@compiled
def areas(counts: Floats) -> tuple[float, float]:
    """AUC and average precision, or -1 for each until both labels have come."""
    negatives = positives = above = precisions = 0.0
    for band in range(len(counts) - 1, -1, -1):
        negative, positive = counts[band][0], counts[band][1]
        above += negative * (positives + positive / 2)
        negatives += negative
        positives += positive
        precisions += positive * positives / (positives + negatives) if positive else 0.0
    if not negatives * positives:
        return -1.0, -1.0
    return min(above / (negatives * positives), 1.0), min(precisions / positives, 1.0)
