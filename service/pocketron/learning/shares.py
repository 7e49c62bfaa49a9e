"""What each feature adds to a score, found by scoring it alone.

So no member has to say a second time, as weights, what its `score` does. The sample at hand is
lost.
"""

import numpy as np

from pocketron.learning.columns import Floats, Integers
from pocketron.learning.indexes import BIAS, LINEAR
from pocketron.learning.learner import Learner
from pocketron.learning.members.member import Member
from pocketron.learning.rows import let_others_run


def weights_of(learner: Learner, use: int, slots: Integers) -> Floats:
    """Of a set or of the linear mix, on scaled values, by slot and vector."""
    if use != LINEAR:
        return learner.perceptron.weights_of(use, slots)
    z = np.array([learner.scaler.z_of(slot, 1.0) for slot in slots.tolist()])
    return shares_of(learner, learner.members, -1, slots, np.ones(len(slots)), z)


def shares_of(
    learner: Learner, members: list[Member], row: int, slots: Integers, scaled: Floats, z: Floats
) -> Floats:
    """Of that row of scores, or else of the mix, by feature and vector. BIAS is the intercept."""
    sample = learner.sample
    sample.labels = max(sample.end_label, 1) if sample.multiclass else 2
    shares = np.zeros((len(slots), sample.labels))
    base = np.zeros((1, sample.labels))
    _score_alone(learner, members, row, np.array([BIAS]), np.zeros(1), np.zeros(1), base)
    _score_alone(learner, members, row, slots, scaled, z, shares)
    shares -= base * np.not_equal(slots, BIAS)[:, None]
    return shares if sample.multiclass else shares[:, 1:] - shares[:, :1]


def _score_alone(
    learner: Learner,
    members: list[Member],
    row: int,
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
        if row < 0:
            learner.mixer.mix(sample)
        for label in range(sample.labels):
            out[place, label] = (
                learner.mixer.logits[label] if row < 0 else sample.scores[row, label]
            )
        if place % 64 == 63:
            let_others_run()
