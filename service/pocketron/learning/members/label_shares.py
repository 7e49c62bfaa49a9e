"""What the labels alone suggest: how common each is, and which have come lately."""

import math

from pocketron.learning.columns import POSITIVE, table
from pocketron.learning.members.member import BASE_RATE, Member, Output
from pocketron.learning.sample import Sample

COMMON_MEMORY, LATEST_MEMORY = 0.9999, 0.3


class LabelShares(Member):
    def __init__(self) -> None:
        super().__init__(Output(BASE_RATE, 1.0), Output("latest labels", 0.0, follows_latest=True))
        self.common = table("labels", bounds=POSITIVE, additive=True)
        self.latest = table("labels", bounds=POSITIVE, additive=True)

    def score(self, sample: Sample) -> None:
        for label in range(sample.labels):
            sample.scores[self.row, label] = sample.bias_input * math.log(self.common[label] + 0.5)
            sample.scores[self.row + 1, label] = sample.bias_input * 2.0 * self.latest[label]

    def learn(self, sample: Sample) -> None:
        for label in range(sample.labels):
            self.common[label] *= COMMON_MEMORY
            self.latest[label] *= LATEST_MEMORY
        self.common[sample.label] += sample.weight
        self.latest[sample.label] += 1.0 - LATEST_MEMORY
