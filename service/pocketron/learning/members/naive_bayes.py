"""Naive Bayes. Numbers follow Student's t, whose tails forgive an odd value."""

import math

from pocketron.learning.indexes import NUMBER, WORD
from pocketron.learning.members.member import Member, Output
from pocketron.learning.sample import Sample
from pocketron.learning.statistics.profiles import Profiles

TAILS, LEAST_VARIANCE, SMOOTHING, LARGEST_Z = 16.0, 0.01, 0.5, 5.0


class NaiveBayes(Member):
    """For each label, a feature adds the log of how much likelier it is than in general."""

    def __init__(self, profiles: Profiles) -> None:
        super().__init__(Output("naive Bayes", 0.2, relative=True))
        self.profiles = profiles

    def score(self, sample: Sample) -> None:
        size = 0.0
        for label in range(sample.labels):
            sample.scores[self.row, label] = 0.0
        for place in range(sample.size):
            share = sample.z[place] if sample.is_padded and sample.sorts[place] == WORD else 1.0
            size += share
            if sample.sorts[place] == NUMBER:
                self._add_number(sample, sample.slots[place], sample.z[place])
            else:
                self._add_category(sample, sample.slots[place], share)
        for label in range(sample.labels):
            # Features are never as independent as it takes them to be.
            sample.scores[self.row, label] /= math.sqrt(max(size, 1.0))

    def _add_number(self, sample: Sample, slot: int, z: float) -> None:
        z = max(-LARGEST_Z, min(z, LARGEST_Z))
        usual = 1.0 + z * z / TAILS
        for label in range(sample.labels):
            count = self.profiles.counts[slot, label]
            trust = count / (count + 1.0)
            mean = trust * self.profiles.means[slot, label]
            square = trust * self.profiles.squares[slot, label] + 1.0 - trust
            variance = max(square - mean * mean, 0.0) + LEAST_VARIANCE
            misfit = 1.0 + (z - mean) ** 2 / (TAILS * variance)
            evidence = (TAILS + 1.0) * math.log(usual / misfit) - math.log(variance)
            sample.scores[self.row, label] += 0.5 * evidence

    def _add_category(self, sample: Sample, slot: int, share: float) -> None:
        seen = samples = 0.0
        for label in range(sample.labels):
            seen += self.profiles.counts[slot, label]
            samples += self.profiles.totals[label]
        for label in range(sample.labels):
            expected = self.profiles.totals[label] * seen / samples if samples else 0.0
            ratio = (self.profiles.counts[slot, label] + SMOOTHING) / (expected + SMOOTHING)
            sample.scores[self.row, label] += share * math.log(ratio)
