"""What each feature adds to a score, found by scoring it alone.

So no member has to say a second time, as weights, what its `score` does. The sample at hand is
lost.
"""

import numpy as np

from pocketron.learning.columns import Floats, Integers
from pocketron.learning.indexes import BIAS, LINEAR, WORD
from pocketron.learning.learner import Learner
from pocketron.learning.members.member import Member
from pocketron.learning.rows import let_others_run


def weights_of(learner: Learner, use: int, slots: Integers) -> Floats:
    """Of a set or of the linear mix, on scaled values, by slot and vector."""
    if use != LINEAR:
        return learner.perceptron.weights_of(use, slots)
    z = np.array([learner.scaler.z_of(slot, 1.0) for slot in slots.tolist()])
    return shares_of(learner, learner.members, [-1], slots, np.ones(len(slots)), z)[:, 0]


def add_terms(learner: Learner, use: int, slots: list[int], values: list[float]) -> None:
    """Add the features of the sample that was encoded, each with what its weight multiplies."""
    learner.scale()
    sample = learner.sample
    for place in range(sample.size):
        is_discounted = use == LINEAR and sample.sorts[place] == WORD
        slots.append(sample.slots[place])
        values.append(sample.z[place] if is_discounted else sample.scaled[place])


def shares_of(
    learner: Learner,
    members: list[Member],
    rows: list[int],
    slots: Integers,
    scaled: Floats,
    z: Floats,
) -> Floats:
    """By feature, row of scores (-1 for the mix) and vector. BIAS is the intercept."""
    sample = learner.sample
    sample.labels = max(sample.end_label, 1) if sample.multiclass else 2
    wanted = np.array(rows)
    shares = np.zeros((len(slots), len(rows), sample.labels))
    base = np.zeros((1, len(rows), sample.labels))
    _score_alone(learner, members, wanted, np.array([BIAS]), np.zeros(1), np.zeros(1), base)
    _score_alone(learner, members, wanted, slots, scaled, z, shares)
    shares -= base * np.not_equal(slots, BIAS)[:, None, None]
    return shares if sample.multiclass else shares[..., 1:] - shares[..., :1]


def _score_alone(
    learner: Learner,
    members: list[Member],
    rows: Integers,
    slots: Integers,
    scaled: Floats,
    z: Floats,
    out: Floats,
) -> None:
    sample = learner.sample
    for place in range(len(slots)):
        sample.size = slots[place] != BIAS
        sample.slots[0] = slots[place]
        sample.sorts[0] = sample.sort_of[slots[place]]
        sample.values[0] = sample.priors[0] = 0.0
        learner.scaler.apply(sample, 1.0)
        if sample.size:
            sample.scaled[0] = scaled[place]
            sample.z[0] = z[place]
        for member in members:
            member.score(sample)
        for at in range(len(rows)):
            row = rows[at]
            if row < 0:
                learner.mixer.mix(sample)
            for label in range(sample.labels):
                out[place, at, label] = (
                    learner.mixer.logits[label] if row < 0 else sample.scores[row, label]
                )
        if place % 64 == 63:
            let_others_run()
