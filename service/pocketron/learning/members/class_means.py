"""Which label's mean sample this one is most like. It is crude, but the first to learn.

The first output is a naive Bayes model whose labels share one variance. The second is the cosine of
the sample's words with each label's. In both, a word counts by its inverse document frequency.
"""

import math

from pocketron.learning.columns import COUNT, POSITIVE, table
from pocketron.learning.indexes import CATEGORY, NUMBER, WORD
from pocketron.learning.members.member import Member, Output
from pocketron.learning.sample import Sample
from pocketron.learning.statistics.profiles import Profiles

SMOOTHING, WORD_SMOOTHING = 0.5, 0.1
WORD_EVIDENCE = 0.1
SATURATION = 4.0  # a word that a label has had so often counts half of the most
WORD_UNIT = 10.0  # the logit of a cosine of 1
MEMORY = 200.0  # of the usual size of a sample
RECOUNT_GROWTH, LONGEST_RECOUNT = 0.05, 4096


class ClassMeans(Member):
    saved = dict.fromkeys(("samples", "next_recount", "usual_features", "usual_length"), COUNT)

    def __init__(self, profiles: Profiles) -> None:
        fields = Output("class means", 0.3, relative=True)
        super().__init__(fields, Output("word means", 0.5, relative=True))
        self.profiles = profiles
        self.samples = self.next_recount = 0
        self.usual_features = 0.0  # that are no words, in a sample
        self.usual_length = 0.0  # of a sample's words, as a vector
        # The squared lengths of each label's numbers and words. Both are counted anew now and then.
        self.number_squares = table("labels", bounds=POSITIVE)
        self.word_squares = table("labels", bounds=POSITIVE, additive=True)

    def score(self, sample: Sample) -> None:
        unit = 1.0 / math.sqrt(self.usual_features + 1.0)
        total = 0.0
        for label in range(sample.labels):
            score = -0.5 * sample.bias_input * self.number_squares[label]
            for place in range(sample.size):
                if sample.sorts[place] == NUMBER:
                    score += sample.z[place] * self._mean(sample.slots[place], label)
            sample.scores[self.row, label] = unit * score
            sample.scores[self.row + 1, label] = 0.0
            total += self.profiles.totals[label]
        for label in range(sample.first_vector, sample.labels if total else 0):
            self._add_categories(sample, label, unit, total)
        for place in range(sample.size if total and sample.words else 0):
            if sample.sorts[place] == WORD:
                self._add_word(sample, place, total)
        for label in range(sample.labels if sample.words else 0):
            size = (self.usual_length + 1.0) * math.sqrt(self.word_squares[label] + 1.0)
            sample.scores[self.row + 1, label] *= WORD_UNIT / size

    def _add_word(self, sample: Sample, place: int, total: float) -> None:
        slot = sample.slots[place]
        rarity = self.profiles.rarity(slot)
        weight = rarity * rarity * rarity * sample.z[place]
        for label in range(sample.labels):
            sample.scores[self.row + 1, label] += weight * _saturated(
                self.profiles.counts[slot, label]
            )
        for label in range(sample.first_vector, sample.labels):
            evidence = math.log(self._lift(sample, slot, label, WORD_SMOOTHING, total))
            sample.scores[self.row, label] += WORD_EVIDENCE * rarity * sample.z[place] * evidence

    def _add_categories(self, sample: Sample, label: int, unit: float, total: float) -> None:
        """Lifts are multiplied where they can be, since one logarithm then does for all."""
        product = 1.0
        evidence = 0.0
        for place in range(sample.size):
            if sample.sorts[place] == CATEGORY:
                lift = self._lift(sample, sample.slots[place], label, SMOOTHING, total)
                if sample.z[place] == 1.0 and 1e-100 < product < 1e100:
                    product *= lift
                else:
                    evidence += sample.z[place] * math.log(lift)
        evidence += math.log(product) if product != 1.0 else 0.0
        sample.scores[self.row, label] += unit * evidence

    def _lift(self, sample: Sample, slot: int, label: int, smoothing: float, total: float) -> float:
        """How much likelier a feature is with a label than in general, or than with the other."""
        share = self.profiles.seen[slot] * (1.0 / total)
        found = self.profiles.counts[slot, label] + smoothing
        expected = self.profiles.totals[label] * share + smoothing
        if not sample.multiclass:
            found *= self.profiles.totals[0] * share + smoothing
            expected *= self.profiles.counts[slot, 0] + smoothing
        return float(found / expected)

    def learn(self, sample: Sample) -> None:
        self.samples += 1
        length = 0.0
        for place in range(sample.size if sample.words else 0):
            if sample.sorts[place] == WORD:
                count = self.profiles.counts[sample.slots[place], sample.label]
                rise = _saturated(count) ** 2 - _saturated(max(count - sample.weight, 0.0)) ** 2
                self.word_squares[sample.label] += self.profiles.rarities[place] ** 2 * max(
                    rise, 0.0
                )
                length += self.profiles.rarities[place] ** 2
        rate = 1.0 / min(self.samples, MEMORY)
        self.usual_features += rate * (sample.size - sample.words - self.usual_features)
        self.usual_length += rate * (math.sqrt(length) - self.usual_length)
        if self.samples >= self.next_recount:
            self.next_recount = self.samples + min(
                int(RECOUNT_GROWTH * self.samples), LONGEST_RECOUNT
            )
            self._recount(sample)

    def _mean(self, slot: int, label: int) -> float:
        """Drawn toward the mean of all labels while it rests on few values."""
        count = self.profiles.counts[slot, label]
        return float(self.profiles.means[slot, label] * count / (count + 1.0))

    def _recount(self, sample: Sample) -> None:
        for label in range(sample.labels):
            self.number_squares[label] = self.word_squares[label] = 0.0
        for slot in range(1, len(sample.sort_of)):
            if sample.sort_of[slot] == NUMBER and self.profiles.seen[slot]:
                presence = min(self.profiles.seen[slot] / max(self.profiles.samples, 1.0), 1.0)
                for label in range(sample.labels):
                    self.number_squares[label] += presence * self._mean(slot, label) ** 2
            elif sample.sort_of[slot] == WORD:
                rarity = self.profiles.rarity(slot)
                for label in range(sample.labels):
                    count = self.profiles.counts[slot, label]
                    self.word_squares[label] += (rarity * _saturated(count)) ** 2


def _saturated(count: float) -> float:
    return count * (1.0 + SATURATION) / (count + SATURATION)
