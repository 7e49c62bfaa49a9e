"""Bayesian logistic regression, with a mean and a variance for each weight.

A weight that is well known moves little, so there is no learning rate. A member lists the sample's
*terms*. Each has a `z`, a `prior` variance, a `sort`, and a `slot` where its weights begin.
"""

import math

import numpy as np

from pocketron.learning.compiled.arrays import SIZE, Records, column, scratch, table
from pocketron.learning.compiled.compiling import compiled, inlined
from pocketron.learning.members.member import Member
from pocketron.learning.sample import Sample, clipped

STEADY_FORGETTING = 1.5e-4  # with each whole error, so that rare labels are remembered as long
DOUBT = 0.2  # in what is served
LEARNING_DOUBT, WORDS_DOUBT = 0.1, 0.05
LEAST_GRADIENT = 1e-4
SHARE_SMOOTHING = 2.0


def cells(*shape: int | str, sparse: bool = False) -> Records:
    """A weight's variance is its prior times `1 - known`."""
    mean, known = column("f4", SIZE, signed=True), column("f4", (0, 1))
    return table(shape, sparse=sparse, mean=mean, known=known)  # type: ignore[no-any-return]


class Bayesian(Member):
    forgetting: float = scratch("f8")
    largest_z: float = scratch("f8")
    beliefs: Records = table(
        ("labels",),
        **{name: scratch("f8") for name in ("score", "variance", "gain", "loss", "forgetting")},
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
    """One Newton step for each label's weights."""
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
    for label in range(sample.first_vector, sample.labels):
        belief = beliefs[label]
        chance = belief.gain / total
        error = (label == sample.label) - chance
        gradient = sample.weight * doubt * error
        curvature = sample.weight * doubt * doubt * (chance * (1.0 - chance))
        damping = 1.0 + curvature * belief.variance
        belief.gain = gradient / damping if abs(gradient) >= LEAST_GRADIENT else 0.0
        belief.loss = curvature / damping
        belief.forgetting = self.forgetting * abs(error)


@inlined
def follow_shares(sample: Sample, cells: Records, intercept: int) -> None:
    """Move the intercept with the labels' shares, or common features would learn a rare label's."""
    count = sample.profiles.totals[sample.label] + SHARE_SMOOTHING
    rise = sample.bias_input * math.log(count / max(count - sample.weight, SHARE_SMOOTHING))
    if sample.multiclass:
        cells[intercept, sample.label].mean += rise
    else:
        cells[intercept, 0].mean += rise if sample.label == 1 else -rise


@compiled
def take_steps(self: Bayesian, sample: Sample, cells: Records, terms: Records) -> None:
    first, most = sample.first_vector, self.largest_z
    for label in range(first, sample.labels):
        gain, loss = self.beliefs[label].gain, self.beliefs[label].loss
        kept = 1.0 - self.beliefs[label].forgetting
        vector = np.uint32(label - first)  # unsigned, to spare the check for a negative index
        for term in terms[: len(terms) if gain else 0]:
            cell, z = cells[term.slot, vector], clipped(term.z, most)
            unknown = 1.0 - cell.known
            reach = unknown * term.prior * z
            cell.mean += reach * gain
            cell.known = kept * (cell.known + unknown * reach * z * loss)
