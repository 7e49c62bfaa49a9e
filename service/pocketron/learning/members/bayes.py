"""Bayesian logistic regression, with a mean and a variance for each weight.

A weight that is well known moves little, so there is no learning rate. A member lists the sample's
*terms*. Each has a `z`, a `prior` variance, and a `slot` where its weights begin.
"""

import math

import numpy as np

from pocketron.learning.compiled.arrays import (
    NO_LABEL,
    POSITIVE,
    SIZE,
    Records,
    column,
    scratch,
    table,
)
from pocketron.learning.compiled.compiling import compiled, inlined
from pocketron.learning.members.member import Member
from pocketron.learning.sample import Sample, clipped, foreseen

STEADY_FORGETTING = 3e-5
# Corrections come in batches, and nothing holds them back: each would swing weights that are loose.
PROVISIONAL_FORGETTING = 1e-7
DOUBT = 0.2  # in what is served
LEARNING_DOUBT, WORDS_DOUBT = 0.1, 0.05
LEAST_GRADIENT = 1e-4


def cells(*shape: int | str, sparse: bool = False) -> Records:
    """A weight's variance is its prior times `1 - known`."""
    mean, known = column("f4", SIZE, signed=True), column("f4", (0, 1))
    return table(shape, sparse=sparse, mean=mean, known=known)  # type: ignore[no-any-return]


class Bayesian(Member):
    awaited: float = column("f8", POSITIVE)  # corrections
    forgetting: float = scratch("f8")
    largest_z: float = scratch("f8")
    beliefs: Records = table(
        ("labels",), **{name: scratch("f8") for name in ("score", "variance", "gain", "loss")}
    )


@compiled
def believe(self: Bayesian, sample: Sample, cells: Records, terms: Records, doubt: float) -> float:
    """Find each label's score. Gives what makes its odds milder while the weights are uncertain.

    That is MacKay's approximation.
    """
    total, first, most = 0.0, sample.first_vector, self.largest_z
    self.beliefs[0].score = 0.0
    for label in range(first, sample.labels):
        score, variance, vector = 0.0, 0.0, np.uint32(label - first)
        for term in terms:
            cell, z = cells[term.slot, vector], clipped(term.z, most)
            score += cell.mean * z
            variance += (1.0 - cell.known) * term.prior * z * z
        self.beliefs[label].score, self.beliefs[label].variance = score, variance
        total += variance
    share = doubt * (1.0 if first else 2.0)
    return 1.0 / math.sqrt(1.0 + share * total / max(sample.labels - first, 1))


@inlined
def write_logits(self: Bayesian, sample: Sample, cells: Records, terms: Records) -> None:
    doubt = believe(self, sample, cells, terms, DOUBT)
    for label in range(sample.labels):
        sample.scores[self.row, label] = doubt * self.beliefs[label].score


@compiled
def find_steps(self: Bayesian, sample: Sample, cells: Records, terms: Records) -> None:
    """One Newton step for each label's weights.

    The gradients for two labels differ by the same whatever the probability, so a correction is a
    step toward the one and away from the other, with no second change of variance.
    """
    usual = LEARNING_DOUBT + (WORDS_DOUBT - LEARNING_DOUBT) * sample.words / max(sample.size, 1)
    doubt, beliefs, best, total = (
        believe(self, sample, cells, terms, usual),
        self.beliefs,
        -math.inf,
        0.0,
    )
    for label in range(sample.labels):
        best = max(best, beliefs[label].score)
    for label in range(sample.labels):
        behind = doubt * (beliefs[label].score - best)
        beliefs[label].gain = math.exp(behind) if behind else 1.0
        total += beliefs[label].gain
    is_new, extra = sample.replaces == NO_LABEL, 0.0
    if sample.provisional:
        self.awaited, extra = foreseen(sample, self.awaited, beliefs[sample.label].gain / total)
    for label in range(sample.first_vector, sample.labels):
        belief = beliefs[label]
        chance = belief.gain / total
        expected = chance if is_new else 1.0 * (label == sample.replaces)
        gradient = sample.weight * doubt * ((label == sample.label) - expected)
        spread = extra if extra and label == sample.label else chance * (1.0 - chance)
        curvature = sample.weight * doubt * doubt * spread
        damping = 1.0 + curvature * belief.variance
        belief.gain = gradient / damping if abs(gradient) >= LEAST_GRADIENT else 0.0
        belief.loss = (is_new or extra > 0) * curvature / damping


@compiled
def take_steps(self: Bayesian, sample: Sample, cells: Records, terms: Records) -> None:
    kept = 1.0 - (PROVISIONAL_FORGETTING if sample.provisional else self.forgetting)
    first, most = sample.first_vector, self.largest_z
    for label in range(first, sample.labels):
        gain, loss = self.beliefs[label].gain, self.beliefs[label].loss
        vector = np.uint32(label - first)  # unsigned, to spare the check for a negative index
        for term in terms[: len(terms) if gain else 0]:
            cell, z = cells[term.slot, vector], clipped(term.z, most)
            unknown = 1.0 - cell.known
            reach = unknown * term.prior * z
            cell.mean += reach * gain
            cell.known = kept * (cell.known + unknown * reach * z * loss)
