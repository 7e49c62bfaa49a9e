"""How rare each word of a text is, and what it counts for in a text that is padded."""

import math

from pocketron.learning.compiled.compiling import compiled, inlined
from pocketron.learning.sample import WORD, Sample

RARE_PRIOR = 3.0  # the variance of a new word's weight; a common word's is far less
LENGTH_MEMORY = 2000.0
# A text is padded if it has more words than this, and so many deviations more than is usual.
LEAST_PADDED, PADDED_DEVIATIONS, LEAST_TEXTS = 64.0, 3.0, 100


@inlined
def rarity(samples: float, seen: float) -> float:
    """The inverse document frequency."""
    return max(math.log((samples + 1.0) / (seen + 1.0)), 0.0) + 1.0


@compiled
def weigh_for_learning(sample: Sample) -> None:
    """Before the profiles take the sample. A rare word's weight is the less known."""
    profiles = sample.profiles
    rarest = rarity(profiles.samples, 0.0)
    for feature in sample.features[: sample.size]:
        if feature.sort == WORD:
            feature.rarity = rarity(profiles.samples, profiles.features[feature.slot].seen)
            share = feature.rarity / rarest
            feature.prior = RARE_PRIOR * share * math.sqrt(share)
    profiles.texts += 1
    rate, length = 1.0 / min(profiles.texts, LENGTH_MEMORY), math.log(sample.words)
    gap = length - profiles.log_length
    profiles.log_length += rate * gap
    profiles.length_variance = (1.0 - rate) * (profiles.length_variance + rate * gap * gap)


@compiled
def discount_padding(sample: Sample) -> None:
    """Take a text far longer than any usual one as a usual one, hidden among ordinary words.

    Each word then counts by the chance that it is no padding. That is high for a word which
    comes far more with some other label than with the commonest.
    """
    profiles, commonest = sample.profiles, sample.counts.commonest
    spread = PADDED_DEVIATIONS * math.sqrt(profiles.length_variance)
    longest = max(math.exp(profiles.log_length + spread), LEAST_PADDED)
    if sample.words <= longest or profiles.texts < LEAST_TEXTS or commonest < 0:
        return
    sample.is_padded, totals = True, profiles.totals
    own = max(math.exp(profiles.log_length) / sample.words, (longest / sample.words) ** 4)
    for feature in sample.features[: sample.size]:
        if feature.sort == WORD:
            counts, unseen, most = (
                profiles.by_label[feature.slot],
                1.0 / (profiles.samples + 1),
                0.0,
            )
            for label in range(sample.labels):
                most = max(most, counts[label].count / (totals[label] + 1.0))
            odds = own * most / (counts[commonest].count / (totals[commonest] + 1.0) + unseen)
            feature.z *= max(own, odds / (odds + 1.0 - own))
