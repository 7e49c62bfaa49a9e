"""Bayesian logistic regression, with a mean and a variance for each weight.

A weight that is well known moves little, so there is no learning rate. Callers list the sample's
*terms*, each with the place of its weights in their table: one a vector, side by side.
"""

import math

from pocketron.learning.blend.sample import MOST_FEATURES
from pocketron.learning.blend.tables import SIZE, Parts, State, Table, scratch
from pocketron.learning.kernel.columns import Column, Records
from pocketron.learning.kernel.compiling import compiled

CELL = [Column("mean", "f4", SIZE), Column("known", "f4", (0, 1))]  # variance = prior * (1 - known)

TABLES = {"beliefs": scratch((3, "labels"), score="f8", variance="f8", gain="f8", loss="f8")}


def terms(more: int) -> Table:
    """`first` and `second` are the places in the sample of the features behind a term."""
    return scratch((MOST_FEATURES + more,), at="i8", x="f8", prior="f8", first="i4", second="i4")


def parts(cells: Records, terms: Records, vector: int) -> Parts:
    amounts = cells["mean"][terms["at"] + vector] * terms["x"]
    return zip(terms["first"].tolist(), terms["second"].tolist(), amounts.tolist(), strict=True)


@compiled
def say(state: State, cells: Records, terms: Records, beliefs: Records, voice: int) -> None:
    now = state.now[0]
    for label in range(now.labels):
        beliefs[label].score = beliefs[label].variance = 0.0
    for label in range(now.first, now.labels):
        score = variance = 0.0
        for term in terms:
            cell = cells[term.at + label - now.first]
            score += cell.mean * term.x
            variance += (1.0 - cell.known) * term.prior * term.x * term.x
        beliefs[label].score, beliefs[label].variance = score, variance
    doubt = _doubt(state, beliefs)
    for label in range(now.labels):
        state.logits[voice, label].value = doubt * beliefs[label].score


@compiled
def _doubt(state: State, beliefs: Records) -> float:
    """Uncertain weights make for milder odds (MacKay's approximation)."""
    now, total = state.now[0], 0.0
    for label in range(now.first, now.labels):
        total += beliefs[label].variance
    share = state.tuning[0].doubt * (1.0 if now.first else 2.0)
    return 1.0 / math.sqrt(1.0 + share * total / max(now.labels - now.first, 1))


@compiled
def find_steps(state: State, beliefs: Records, truth: int, weight: float) -> None:
    """One Newton step for each label's weights, after `say`."""
    now, doubt, best, total = state.now[0], _doubt(state, beliefs), -math.inf, 0.0
    for label in range(now.labels):
        best = max(best, beliefs[label].score)
    for label in range(now.labels):
        beliefs[label].gain = math.exp(doubt * (beliefs[label].score - best))
        total += beliefs[label].gain
    for label in range(now.first, now.labels):
        belief = beliefs[label]
        chance = belief.gain / total
        gradient = weight * doubt * ((label == truth) - chance)
        curvature = weight * doubt * doubt * chance * (1.0 - chance)
        damping = 1.0 + curvature * belief.variance
        belief.gain, belief.loss = gradient / damping, curvature / damping
        if abs(gradient) < state.tuning[0].least_gradient:
            belief.gain = 0.0


@compiled
def take_steps(
    state: State, cells: Records, terms: Records, beliefs: Records, forgetting: float
) -> None:
    now = state.now[0]
    for label in range(now.first, now.labels):
        belief = beliefs[label]
        for term in terms[: len(terms) if belief.gain else 0]:
            cell = cells[term.at + label - now.first]
            unknown = 1.0 - cell.known
            reach = unknown * term.prior * term.x
            cell.mean += reach * belief.gain
            cell.known = (1.0 - forgetting) * (cell.known + unknown * reach * term.x * belief.loss)
