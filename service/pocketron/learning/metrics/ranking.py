"""Counts of served probabilities in bands, from which come AUC, precision and thresholds."""

import math

import numpy as np

from pocketron.learning.columns import COUNT, Floats, table
from pocketron.learning.indexes import NO_LABEL, SERVED
from pocketron.learning.metrics.constants import (
    BANDS,
    BANDS_A_LOGIT,
    LABELLED_HALF_LIFE,
    PREDICTED_HALF_LIFE,
)
from pocketron.learning.part import Part
from pocketron.learning.sample import Sample


class Ranking(Part):
    """For two labels."""

    saved = dict.fromkeys(
        ("labelled", "labelled_halves_at", "predictions", "predicted_halves_at"), COUNT
    )

    def __init__(self) -> None:
        self.ever = table("bands", 2, sparse=True)  # by true label
        self.recent = table("bands", 2, kind="f4", sparse=True)
        self.labelled = self.labelled_halves_at = 0
        self.predicted = table("bands", kind="f4", sparse=True)  # labelled or not
        self.predictions = self.predicted_halves_at = 0

    def swap_labels(self) -> None:
        for _, _, counts in self.tables():
            counts[...] = np.flip(counts).copy()

    def band_of(self, sample: Sample, end_label: int) -> int:
        """Of the probability that was served; -1 unless there were two labels."""
        if sample.multiclass or end_label - sample.first_label != 2:
            return -1
        logit = math.log(sample.scores[SERVED, 1] / sample.scores[SERVED, 0])
        return int(max(0.0, min(logit * BANDS_A_LOGIT + BANDS // 2, BANDS - 1.0)))

    def recent_areas(self) -> tuple[float, float] | tuple[None, None]:
        counts = self.recent
        return areas_of(counts)

    def add_prediction(self, band: int) -> None:
        self.predicted[band] += 1
        self.predictions += 1
        if self.predictions >= self.predicted_halves_at:
            half_life = max(min(self.predictions // 8, PREDICTED_HALF_LIFE), 32)
            self.predicted_halves_at = self.predictions + half_life
            _halve(self.predicted)

    def add_label(self, band: int, label: int, replaces: int) -> None:
        self.ever[band, label] += 1
        self.recent[band, label] += 1
        if replaces != NO_LABEL:
            self.ever[band, replaces] = max(self.ever[band, replaces] - 1, 0)
            self.recent[band, replaces] = max(self.recent[band, replaces] - 1, 0)
            return
        self.labelled += 1
        if self.labelled >= self.labelled_halves_at:
            half_life = max(min(self.labelled // 3, LABELLED_HALF_LIFE), 32)
            self.labelled_halves_at = self.labelled + half_life
            _halve(self.recent[:, 0])
            _halve(self.recent[:, 1])


def _halve(counts: Floats) -> None:
    for band in range(len(counts)):
        counts[band] = counts[band] / 2 if counts[band] > 0.02 else 0.0


def areas(counts: Floats) -> tuple[float, float] | tuple[None, None]:
    """AUC and average precision, from counts by rising probability and by true label."""
    return areas_of(counts)


def areas_of(counts: Floats) -> tuple[float, float] | tuple[None, None]:
    negatives = positives = above = precisions = 0.0
    for band in range(len(counts) - 1, -1, -1):
        negative = counts[band, 0]
        positive = counts[band, 1]
        if negative or positive:
            above += negative * (positives + positive / 2)
            negatives += negative
            positives += positive
            precisions += positive * positives / (positives + negatives) if positive else 0.0
    if not negatives * positives:
        return None, None
    return min(above / (negatives * positives), 1.0), min(precisions / positives, 1.0)
