"""Counts of served probabilities by label, from which come AUC, precision and thresholds."""

import math

import numpy as np

from pocketron.learning.kernel.columns import Arrays, Column
from pocketron.learning.kernel.compiling import inlined

BINS, BINS_A_LOGIT = 768, 24  # even in log odds, from -16 to 16
HALF_LIFE = 8192  # samples, for the recent counts

COLUMNS = {"ranking": [Column("ever", ("f8", 2), since=2), Column("recent", ("f4", 2), since=2)]}

THRESHOLDS = 1 / (1 + np.exp((BINS // 2 - np.arange(BINS)) / BINS_A_LOGIT))  # where bins begin
THRESHOLDS[0] = 0


@inlined
def mark(arrays: Arrays, label: int, negative: float, positive: float) -> None:
    position = math.log(positive / negative) * BINS_A_LOGIT + BINS // 2
    counts = arrays.ranking[int(max(0.0, min(position, BINS - 1.0)))]
    counts.ever[label] += 1
    counts.recent[label] += 1
    if arrays.progress[0].measured % HALF_LIFE == 0:
        for counts in arrays.ranking:
            counts.recent[0] /= 2
            counts.recent[1] /= 2


@inlined
def areas(arrays: Arrays, recent: bool) -> tuple[float, float]:
    """AUC and average precision, or -1 for each until both labels have come."""
    negatives = positives = above = precisions = 0.0
    for place in range(BINS - 1, -1, -1):
        counts = arrays.ranking[place]
        negative = counts.recent[0] if recent else counts.ever[0]
        positive = counts.recent[1] if recent else counts.ever[1]
        above += negative * (positives + positive / 2)
        negatives += negative
        positives += positive
        precisions += positive * positives / (positives + negatives) if positive else 0.0
    if not negatives * positives:
        return -1.0, -1.0
    return min(above / (negatives * positives), 1.0), min(precisions / positives, 1.0)
