"""Bayesian logistic regression, with a mean and a variance for each weight.

A weight that is well known moves little, so there is no learning rate. A member lists the sample's
*terms*. Each has a `z`, a `prior` variance, a `sort`, and a `slot` where its weights begin.

Provisional labels need steps of their own. A correction's gradient is the same whatever the
probability, so nothing holds back a batch of them, and every term would take the whole of it.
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
from pocketron.learning.sample import INTERCEPT, NUMBER, Sample, clipped
from pocketron.learning.statistics.reports import batch_share

STEADY_FORGETTING = 3e-5
DOUBT = 0.2  # in what is served
LEARNING_DOUBT, WORDS_DOUBT = 0.1, 0.05
LEAST_GRADIENT = 1e-4

PROVISIONAL_FORGETTING = 1e-7
LEAST_CURVATURE = 0.25  # of a correction, so that even a likely one slows the next
FIRST_CURVATURE = 0.2  # of the intercept, which is loose until corrections come
SMALLEST_BATCH = 10.0  # a lesser excess of corrections is chance
OVERLAP_DAMPING, NUMBER_DAMPING = 0.3, 0.5


def cells(*shape: int | str, sparse: bool = False) -> Records:
    """A weight's variance is its prior times `1 - known`."""
    mean, known = column("f4", SIZE, signed=True), column("f4", (0, 1))
    return table(shape, sparse=sparse, mean=mean, known=known)  # type: ignore[no-any-return]


class Bayesian(Member):
    # Over all samples. The gradient is only of provisional steps.
    sums: Records = table(
        ("vectors",), curvature=column("f8", POSITIVE), gradient=column("f8", SIZE, signed=True)
    )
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
    step toward the one and away from the other.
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
    is_new = sample.replaces == NO_LABEL
    for label in range(sample.first_vector, sample.labels):
        belief, is_true = beliefs[label], label == sample.label
        chance = belief.gain / total
        expected = sample.undone * (label == sample.replaces) + (1.0 - sample.undone) * chance
        gradient = sample.weight * doubt * (is_true - expected)
        curvature = sample.weight * doubt * doubt * (chance * (1.0 - chance))
        damping = 1.0 + curvature * belief.variance
        belief.gain = gradient / damping if abs(gradient) >= LEAST_GRADIENT else 0.0
        belief.loss = is_new * curvature / damping
        if sample.provisional:
            level_variance = _level_variance(self, label - sample.first_vector)
            belief.gain = gradient / (damping + curvature * level_variance)
            if not is_new and (is_true or label == sample.replaces):
                spread = max(abs(is_true - chance), LEAST_CURVATURE)
                belief.loss = sample.weight * doubt * doubt * spread


@compiled
def take_steps(self: Bayesian, sample: Sample, cells: Records, terms: Records) -> None:
    kept, first, most = 1.0 - self.forgetting, sample.first_vector, self.largest_z
    for label in range(first, sample.labels):
        if sample.provisional:
            _take_provisional_step(self, sample, cells, terms, label)
            continue
        gain, loss = self.beliefs[label].gain, self.beliefs[label].loss
        vector = np.uint32(label - first)  # unsigned, to spare the check for a negative index
        self.sums[vector].curvature += loss
        for term in terms[: len(terms) if gain else 0]:
            cell, z = cells[term.slot, vector], clipped(term.z, most)
            unknown = 1.0 - cell.known
            reach = unknown * term.prior * z
            cell.mean += reach * gain
            cell.known = kept * (cell.known + unknown * reach * z * loss)


@compiled
def _take_provisional_step(
    self: Bayesian, sample: Sample, cells: Records, terms: Records, label: int
) -> None:
    """With `care` near 0 it is the plain step. Near 1, it learns as counting would.

    Then corrections bring the curvature, so that the k-th moves a weight by 1/k. The intercept
    alone follows the label's share, and the terms only rank samples.
    """
    vector, overlap, intercept = np.uint32(label - sample.first_vector), 0.0, 0
    for term in terms:
        overlap += cells[term.slot, vector].known
        intercept = term.slot if term.sort == INTERCEPT else intercept
    share, is_new = batch_share(sample.reports, sample.counts), sample.replaces == NO_LABEL
    care, sums = 1.0 - (1.0 - share) / (1.0 + overlap * share), self.sums[vector]
    gain, whole = self.beliefs[label].gain, self.beliefs[label].loss
    loss = whole * (1.0 - care if is_new else care)

    # Corrections beyond those foreseen lift common values most, so later samples make up for them.
    excess = sums.gradient / (sample.reports.largest_batch + SMALLEST_BATCH)
    excess = is_new * sample.bias_input * care * clipped(excess, 1.0)
    step = gain * math.exp(-excess if gain > 0 else excess)
    sums.gradient += care * step
    step /= 1.0 + OVERLAP_DAMPING * overlap * share

    shared = 0.0  # how far the terms move the usual sample, in units of the level's variance
    for term in terms:
        cell, z = cells[term.slot, vector], clipped(term.z, self.largest_z)
        unknown = 1.0 - cell.known
        # A number that drifts through a long silence would otherwise stand in for the intercept.
        news = unknown * term.prior * z * z * (whole if is_new and term.sort == NUMBER else loss)
        own = step / math.sqrt(1.0 + news)
        if term.sort == NUMBER:
            own *= 1.0 - NUMBER_DAMPING * share  # the intercept cannot make up for it
        else:
            # A value that every report has had, such as the first weekday, tells nothing apart.
            presence = cell.known / (unknown * term.prior * sums.curvature + 1e-12)
            own *= 1.0 - share * min(presence, 1.0)
            shared += cell.known * min(z, 1.0) * own
        cell.mean += unknown * term.prior * z * own
        cell.known = (1.0 - PROVISIONAL_FORGETTING) * (cell.known + unknown * news / (1.0 + news))

    shift = _level_step(self, sample, label, loss) - shared * _level_variance(self, int(vector))
    cells[intercept, vector].mean += sample.bias_input * care * shift
    sums.curvature += loss


@inlined
def _level_step(self: Bayesian, sample: Sample, label: int, loss: float) -> float:
    counts, belief = sample.counts, self.beliefs[label]
    variance = _level_variance(self, label - sample.first_vector)
    step = belief.gain * (math.log1p(variance * loss) / loss if loss else variance)
    if sample.multiclass and label == counts.commonest:
        return 0.0  # the others move against it
    if sample.multiclass and label == sample.label and counts.counts[label] == 1:
        # A label that was unknown has not sunk through all the samples that lacked it.
        behind = self.beliefs[counts.commonest].score - belief.score
        step += behind + math.log(FIRST_CURVATURE / counts.total)
    return float(step)


@inlined
def _level_variance(self: Bayesian, vector: int) -> float:
    return float(1.0 / (FIRST_CURVATURE + self.sums[vector].curvature))
