"""Votes of the nearest among the latest samples: once nearly evenly, once sharply by distance."""

import math

import numpy as np

from pocketron.learning.columns import scratch
from pocketron.learning.indexes import CATEGORY, NUMBER
from pocketron.learning.members.member import Output, Shares, titled
from pocketron.learning.members.window import Window, capacity_for
from pocketron.learning.sample import Sample
from pocketron.learning.statistics.profiles import Profiles
from pocketron.learning.statistics.scaler import Scaler

NEAREST = 11
LEAST_RELEVANCE = 0.02
FARTHEST = 6.0  # deviations, in one number
STRAIGHTNESS = 2.0  # a gap counts as gap * (gap + straightness)
SHARPNESS, SHARP_SMOOTHING = 12.0, 0.15  # of the second vote; both are 1 in the first


class Neighbors(Window):
    def __init__(self, profiles: Profiles, scaler: Scaler, voters: int) -> None:
        even = Output("neighbors", 0.2, relative=True, follows_latest=True)
        sharp = Output("nearest neighbors", 0.4, relative=True, follows_latest=True)
        super().__init__(profiles, scaler, capacity_for(voters), even, sharp)
        self.voters = voters  # the latest so many of the window
        self.distances = scratch("kept", kind="f4")
        self.found = 0
        self.nearest_distances = scratch(NEAREST + 1)
        self.nearest_rows = scratch(NEAREST + 1, kind="i8")

    def score(self, sample: Sample) -> None:
        self._find_nearest(sample)
        self._vote(sample, self.row, 1.0, 1.0)
        self._vote(sample, self.row + 1, SHARPNESS, SHARP_SMOOTHING)

    def explain(self, sample: Sample, output: int, vector: int) -> Shares:
        return np.ones(1), np.full((1, 2), titled("(similar samples)"))

    def _vote(self, sample: Sample, output_row: int, sharpness: float, smoothing: float) -> None:
        for label in range(sample.labels):
            sample.scores[output_row, label] = 0.0
        for rank in range(self.found):
            reach = self.nearest_distances[self.found - 1] - self.nearest_distances[0]
            beyond = (self.nearest_distances[rank] - self.nearest_distances[0]) / (reach + 1e-9)
            row = self.nearest_rows[rank]
            if 0 <= self.labels[row] < sample.labels:
                vote = self.weights[row] * math.exp(-sharpness * beyond)
                sample.scores[output_row, self.labels[row]] += vote
        self.votes_to_logits(sample, output_row, smoothing)

    def _find_nearest(self, sample: Sample) -> None:
        """From the newest back, so that of equally near samples the later ones win."""
        self.found = 0
        latest = self.samples - 1
        left = min(self.samples, self.voters)
        while left:  # twice, where they wrap around the ring
            end = latest % self.capacity + 1
            start = max(end - left, 0)
            if not self._measure(sample, start, end):
                break
            for row in range(end - 1, start - 1, -1):
                if (
                    self.found < NEAREST
                    or self.distances[row] < self.nearest_distances[NEAREST - 1]
                ):
                    self._insert(row)
            latest -= end - start
            left -= end - start

    def _insert(self, row: int) -> None:
        rank = self.found
        while rank and self.nearest_distances[rank - 1] > self.distances[row]:
            self.nearest_distances[rank] = self.nearest_distances[rank - 1]
            self.nearest_rows[rank] = self.nearest_rows[rank - 1]
            rank -= 1
        self.nearest_distances[rank] = self.distances[row]
        self.nearest_rows[rank] = row
        self.found = min(self.found + 1, NEAREST)

    def _measure(self, sample: Sample, start: int, end: int) -> bool:
        """The distances to these rows, a column at a time. False if no feature has a column."""
        for row in range(start, end):
            self.distances[row] = 0
        total = numbers = 0.0
        for place in range(sample.size):
            if sample.sorts[place] == NUMBER:
                total += self.profiles.relevance[sample.slots[place]]
                numbers += 1
        column = -1
        has_measured = False
        for place in range(sample.size):
            slot = sample.slots[place]
            column = self.column_of(sample.sorts[place], sample.field_of[slot], column)
            if column >= 0 and sample.sorts[place] == CATEGORY:
                key = sample.key_of[slot]
                for row in range(start, end):
                    self.distances[row] += self.categories[column, row] != key
                has_measured = True
            elif column >= 0 and self.scaler.variance[slot] > 1e-60:
                relevance = self.profiles.relevance[slot] + LEAST_RELEVANCE
                weight = relevance / (total / numbers + LEAST_RELEVANCE)
                scale = 1.0 / math.sqrt(self.scaler.variance[slot])
                self._add_gaps(column, sample.values[place], scale, weight, start, end)
                has_measured = True
        return has_measured

    def _add_gaps(
        self, column: int, value: float, scale: float, weight: float, start: int, end: int
    ) -> None:
        """In single precision, which the processor does many rows at a time."""
        farthest = FARTHEST
        straightness = STRAIGHTNESS
        for row in range(start, end):
            gap = min(abs(self.numbers[column, row] - value) * scale, farthest)
            self.distances[row] += weight * gap * (gap + straightness)
