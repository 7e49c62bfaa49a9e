"""Which label's mean sample this one is most like. It is crude, but the first to learn.

The first output is a naive Bayes model whose labels share one variance. The second is the cosine of
the sample's words with each label's. In both, a word counts by its inverse document frequency.
"""

import math
from typing import Any

import numpy as np

from pocketron.learning.compiled.arrays import (
    POSITIVE,
    Floats,
    Integers,
    Record,
    Records,
    column,
    table,
)
from pocketron.learning.compiled.compiling import compiled, in_python, inlined
from pocketron.learning.members.member import Member, Output, by_vector, z_units
from pocketron.learning.sample import BIAS, CATEGORY, NUMBER, WORD, Sample
from pocketron.learning.statistics import words

SMOOTHING, WORD_SMOOTHING = 0.5, 0.1
WORD_EVIDENCE = 0.1
SATURATION = 4.0  # a word that a label has had so often counts half of the most
WORD_UNIT = 10.0  # the logit of a cosine of 1
MEMORY = 200.0  # of the usual size of a sample
RECOUNT_GROWTH, LONGEST_RECOUNT = 0.05, 4096


class ClassMeans(Member):
    outputs = Output("class means", 0.3, relative=True), Output("word means", 0.5, relative=True)

    samples: int = column("i8")
    usual_features: float = column("f8", POSITIVE)  # that are no words, in a sample
    usual_length: float = column("f8", POSITIVE)  # of a sample's words, as a vector
    # The squared lengths of each label's numbers and words. Both are counted anew now and then.
    squares: Records = table(
        ("labels",), numbers=column("f8", POSITIVE), words=column("f8", POSITIVE, additive=True)
    )
    next_recount: int = column("i8")

    def score(self, sample: Sample) -> None:
        profiles, labels = sample.profiles, sample.labels
        fields, cosines = sample.scores[self.row], sample.scores[self.row + 1]
        total, unit = 0.0, 1.0 / math.sqrt(self.usual_features + 1.0)
        for label in range(labels):
            score = -0.5 * sample.bias_input * self.squares[label].numbers
            for feature in sample.features[: sample.size]:
                if feature.sort == NUMBER:
                    score += feature.z * _mean(profiles.by_label[feature.slot, np.uint32(label)])
            fields[label], cosines[label] = unit * score, 0.0
            total += profiles.totals[label]
        for feature in sample.features[: sample.size]:
            if feature.sort == NUMBER:
                continue
            by_label, seen = profiles.by_label[feature.slot], profiles.features[feature.slot].seen
            weight, smoothing = unit * feature.z, SMOOTHING
            if feature.sort == WORD:
                rarity = words.rarity(profiles.samples, seen)
                weight, smoothing = WORD_EVIDENCE * rarity * feature.z, WORD_SMOOTHING
                for label in range(labels):
                    cosines[label] += rarity**3 * feature.z * _saturated(by_label[label].count)
            for label in range(labels if total else 0):
                expected = profiles.totals[label] * seen / total
                ratio = (by_label[label].count + smoothing) / (expected + smoothing)
                fields[label] += weight * math.log(ratio)
        for label in range(labels if sample.words else 0):
            size = (self.usual_length + 1.0) * math.sqrt(self.squares[label].words + 1.0)
            cosines[label] *= WORD_UNIT / size

    def learn(self, sample: Sample) -> None:
        """The profiles have taken the sample already."""
        self.samples += 1
        square, own = 0.0, self.squares[sample.label]
        for feature in sample.features[: sample.size if sample.words else 0]:
            if feature.sort == WORD:
                count = sample.profiles.by_label[feature.slot, sample.label].count
                before = _saturated(max(count - sample.weight, 0.0))
                own.words += feature.rarity**2 * max(_saturated(count) ** 2 - before**2, 0.0)
                square += feature.rarity**2
        rate = 1.0 / min(self.samples, MEMORY)
        self.usual_features += rate * (sample.size - sample.words - self.usual_features)
        self.usual_length += rate * (math.sqrt(square) - self.usual_length)
        if self.samples >= self.next_recount:
            _recount(self, sample)

    def weights(self, sample: Sample, output: int, slots: Integers) -> Floats:
        profiles, sorts = sample.profiles, sample.about["sort"][slots, None]
        counts = profiles.by_label["count"][slots].astype(float)
        seen = profiles.features["seen"][slots, None].astype(float)
        rarity = np.log((profiles.samples + 1.0) / (seen + 1.0)).clip(0) + 1.0
        if output:
            size = (self.usual_length + 1.0) * np.sqrt(self.squares["words"] + 1.0)
            found = (sorts == WORD) * rarity**3 * in_python(_saturated)(counts) * WORD_UNIT / size
        else:
            total, unit = profiles.totals.sum(), 1.0 / math.sqrt(self.usual_features + 1.0)
            smoothing = np.where(sorts == WORD, WORD_SMOOTHING, SMOOTHING)
            expected = profiles.totals * seen / (total or 1.0)
            ratios = np.log((counts + smoothing) / (expected + smoothing)) * (total > 0)
            ratios *= np.where(sorts == WORD, WORD_EVIDENCE * rarity, unit)
            means = profiles.by_label["mean"][slots] * counts / (counts + 1.0)
            found = np.where(sorts == NUMBER, unit * means, ratios)
            found[slots == BIAS] = -0.5 * unit * sample.bias_input * self.squares["numbers"]
        return by_vector(sample, found * z_units(sample, slots))


@inlined
def _mean(profile: Record) -> float:
    """Drawn toward the mean of all labels while it rests on few values."""
    count = float(profile.count)
    return float(profile.mean * count / (count + 1.0))


@inlined
def _saturated(count: Any) -> Any:
    return count * (1.0 + SATURATION) / (count + SATURATION)


@compiled
def _recount(self: ClassMeans, sample: Sample) -> None:
    self.next_recount = self.samples + min(int(RECOUNT_GROWTH * self.samples), LONGEST_RECOUNT)
    squares, profiles = self.squares[: sample.labels], sample.profiles
    for each in squares:
        each.numbers = each.words = 0.0
    for slot in range(1, sample.known_slots):
        seen, sort = profiles.features[slot].seen, sample.about[slot].sort
        rarity = words.rarity(profiles.samples, seen)
        presence = min(seen / max(profiles.samples, 1.0), 1.0)
        for label in range(len(squares) if sort != CATEGORY else 0):
            profile = profiles.by_label[slot, label]
            if sort == NUMBER:
                squares[label].numbers += presence * _mean(profile) ** 2
            else:
                squares[label].words += (rarity * _saturated(profile.count)) ** 2
