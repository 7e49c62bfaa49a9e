"""Naive Bayes. Numbers follow Student's t, whose tails forgive an odd value."""

import math

from pocketron.learning.compiled.arrays import Floats, Record, scratch, table
from pocketron.learning.compiled.compiling import compiled
from pocketron.learning.members.member import Member, Output, Shares
from pocketron.learning.sample import LARGEST_Z, NUMBER, WORD, Sample, clipped

TAILS, LEAST_VARIANCE, SMOOTHING = 16.0, 0.01, 0.5


class NaiveBayes(Member):
    outputs = (Output("naive Bayes", 0.2, relative=True),)

    evidence: Floats = table(("features", "labels"), scratch("f4"))

    def score(self, sample: Sample) -> None:
        size = 0.0
        for place in range(sample.size):
            feature = sample.features[place]
            share = clipped(feature.z, 1.0) if sample.is_padded and feature.sort == WORD else 1.0
            _weigh(sample, feature, share, self.evidence[place])
            size += share
        for label in range(sample.labels):
            total = 0.0
            for place in range(sample.size):
                total += self.evidence[place, label]
            # Features are never as independent as it takes them to be.
            sample.scores[self.row, label] = total / math.sqrt(max(size, 1.0))

    def learn(self, sample: Sample) -> None:
        """The profiles are all that it needs."""

    def explain(self, sample: Sample, output: int, vector: int) -> Shares:
        evidence = self.evidence[: sample.size]
        shares = evidence[:, vector] if sample.multiclass else evidence[:, 1] - evidence[:, 0]
        return (((place,), share) for place, share in enumerate(shares.tolist()))


@compiled
def _weigh(sample: Sample, feature: Record, share: float, evidence: Floats) -> None:
    """For each label, the log of how much likelier the feature is with it than in general."""
    profiles, totals = sample.profiles.by_label[feature.slot], sample.profiles.totals
    if feature.sort == NUMBER:
        z = clipped(feature.z, LARGEST_Z)
        usual = 1.0 + z * z / TAILS
        for label in range(sample.labels):
            profile = profiles[label]
            trust = profile.count / (profile.count + 1.0)
            mean = trust * profile.mean
            variance = max(trust * profile.square + 1.0 - trust - mean * mean, 0.0) + LEAST_VARIANCE
            misfit = 1.0 + (z - mean) ** 2 / (TAILS * variance)
            evidence[label] = 0.5 * ((TAILS + 1.0) * math.log(usual / misfit) - math.log(variance))
        return
    seen = samples = 0.0
    for label in range(sample.labels):
        seen += profiles[label].count
        samples += totals[label]
    for label in range(sample.labels):
        expected = totals[label] * seen / samples if samples else 0.0
        evidence[label] = share * math.log(
            (profiles[label].count + SMOOTHING) / (expected + SMOOTHING)
        )
