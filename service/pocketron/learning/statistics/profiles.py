"""What each feature is like under each label, and so which numbers and words tell labels apart."""

import math

from pocketron.learning.columns import COUNT, POSITIVE, SIZE, scratch, table
from pocketron.learning.indexes import NUMBER, WORD
from pocketron.learning.part import Part
from pocketron.learning.sample import Sample

MEMORY = 1000.0
LARGEST_Z = 5.0
RARE_PRIOR = 3.0  # the variance of a new word's weight; a common word's is far less
LEAST_PADDED, PADDED_RATIO = 64.0, 6.0  # a text is padded if it has more words, and times the usual


class Profiles(Part):
    saved = {"samples": COUNT, "texts": COUNT, "log_length": (0, 20)}

    def __init__(self) -> None:
        self.samples = 0.0
        self.totals = table("labels", bounds=POSITIVE, additive=True)
        self.seen = table("slots", kind="f4")
        self.counts = table("slots", "labels", kind="f4", bounds=POSITIVE, additive=True)
        self.means = table("slots", "labels", kind="f4", bounds=SIZE)  # of a number's `z`
        self.squares = table("slots", "labels", kind="f4", bounds=POSITIVE)
        # The share of a number's variance that lies between the labels.
        self.relevance = table("slots", kind="f4", bounds=POSITIVE)
        # Of the samples with words: the mean of the log of how many.
        self.texts = 0
        self.log_length = 0.0
        self.rarities = scratch("features")  # of the words of the sample that is being learned

    def rarity(self, slot: int) -> float:
        """The inverse document frequency."""
        return max(math.log((self.samples + 1.0) / (self.seen[slot] + 1.0)), 0.0) + 1.0

    def rescale(self, slot: int, gain: float, shift: float) -> None:
        """A number's `z` is now the old one times `gain`, plus `shift`."""
        for label in range(self.counts.shape[1] if slot < self.counts.shape[0] else 0):
            if self.counts[slot, label]:
                mean = self.means[slot, label]
                variance = max(self.squares[slot, label] - mean * mean, 0.0) * gain * gain
                mean = max(-LARGEST_Z, min(gain * mean + shift, LARGEST_Z))
                self.means[slot, label] = mean
                self.squares[slot, label] = min(variance + mean * mean, LARGEST_Z * LARGEST_Z)

    def add(self, sample: Sample) -> None:
        if sample.words:
            self._add_text(sample)
        label = sample.label
        weight = sample.weight
        self.totals[label] += weight
        self.samples += 1
        for place in range(sample.size):
            slot = sample.slots[place]
            self.counts[slot, label] += weight
            self.seen[slot] += 1
            if sample.sorts[place] == NUMBER and self.counts[slot, label] > 0:
                z = max(-LARGEST_Z, min(sample.z[place], LARGEST_Z))
                rate = min(weight / min(self.counts[slot, label], MEMORY), 1.0)
                self.means[slot, label] += rate * (z - self.means[slot, label])
                self.squares[slot, label] += rate * (z * z - self.squares[slot, label])
                if not sample.linear:
                    self.relevance[slot] = self._relevance(slot, sample.labels)

    def _add_text(self, sample: Sample) -> None:
        """A rare word's weight is the less known."""
        rarest = math.log(self.samples + 1.0) + 1.0
        for place in range(sample.size):
            if sample.sorts[place] == WORD:
                self.rarities[place] = self.rarity(sample.slots[place])
                share = self.rarities[place] / rarest
                sample.priors[place] = RARE_PRIOR * share * math.sqrt(share)
        self.texts += 1
        self.log_length += (math.log(sample.words) - self.log_length) / min(self.texts, MEMORY)

    def _relevance(self, slot: int, labels: int) -> float:
        count = total = between = square = 0.0
        for label in range(labels):
            own_total = self.counts[slot, label] * self.means[slot, label]
            count += self.counts[slot, label]
            total += own_total
            between += own_total * self.means[slot, label]
            square += self.counts[slot, label] * self.squares[slot, label]
        overall = total * total / count if count else 0.0
        return max(0.0, (between - overall) / (max(square - overall, 0.0) + 1.0))

    def discount_padding(self, sample: Sample, commonest: int) -> None:
        """Take a text far longer than any usual one as a usual one, hidden among ordinary words.

        Each word then counts by the chance that it is no padding. That is high for a word which
        comes far more with some other label than with the commonest.
        """
        if sample.words <= LEAST_PADDED or not self.texts or commonest < 0:
            return
        longest = max(PADDED_RATIO * math.exp(self.log_length), LEAST_PADDED)
        if sample.words <= longest:
            return
        sample.is_padded = True
        own = max(math.exp(self.log_length) / sample.words, (longest / sample.words) ** 4)
        for place in range(sample.size):
            if sample.sorts[place] == WORD:
                slot = sample.slots[place]
                most = 0.0
                for label in range(sample.labels):
                    most = max(most, self.counts[slot, label] / (self.totals[label] + 1.0))
                usual = self.counts[slot, commonest] / (self.totals[commonest] + 1.0)
                odds = own * most / (usual + 1.0 / (self.samples + 1))
                sample.z[place] *= max(own, odds / (odds + 1.0 - own))
