"""What the labels alone suggest: how common each is, and which have come lately."""

import math

import numpy as np

from pocketron.learning.compiled.arrays import POSITIVE, Floats, Integers, Records, column, table
from pocketron.learning.members.member import BASE_RATE, Member, Output, by_vector
from pocketron.learning.sample import BIAS, Sample

COMMON_MEMORY, LATEST_MEMORY = 0.9999, 0.3


class LabelShares(Member):
    outputs = Output(BASE_RATE, 1.0), Output("latest labels", 0.0, follows_latest=True)

    shares: Records = table(
        ("labels",),
        common=column("f8", POSITIVE, additive=True),
        latest=column("f8", POSITIVE, additive=True),
    )

    def score(self, sample: Sample) -> None:
        for label in range(sample.labels):
            share = self.shares[label]
            sample.scores[self.row, label] = sample.bias_input * math.log(share.common + 0.5)
            sample.scores[self.row + 1, label] = sample.bias_input * 2.0 * share.latest

    def learn(self, sample: Sample) -> None:
        for share in self.shares[: sample.labels]:
            share.common *= COMMON_MEMORY
            share.latest *= LATEST_MEMORY
        self.shares[sample.label].latest += 1.0 - LATEST_MEMORY
        self.shares[sample.label].common += sample.weight

    def weights(self, sample: Sample, output: int, slots: Integers) -> Floats:
        logits = 2.0 * self.shares["latest"] if output else np.log(self.shares["common"] + 0.5)
        return by_vector(sample, np.outer(slots == BIAS, sample.bias_input * logits))
