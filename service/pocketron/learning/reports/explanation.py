"""Each feature's share of a score."""

import math
from collections import defaultdict

import numpy as np

from pocketron.learning.columns import Array
from pocketron.learning.indexes import AVERAGE, BLEND, CURRENT, LINEAR, OUTPUTS, WORD
from pocketron.learning.labels import Label
from pocketron.learning.members.member import Member, Shares
from pocketron.learning.model import Model
from pocketron.learning.reports import privacy, types
from pocketron.learning.shares import shares_of

_LEAST_TOTAL = 1e-9  # of shares, beside their sizes; with less they cancel out


def explanation(
    model: Model, use: int, label: Label | None, score: float, restricted: bool
) -> types.Explanation:
    """Of the sample just predicted, which the learner no longer holds afterwards."""
    sample = model.learner.sample
    slots = sample.slots[: sample.size + 1].copy()
    names = [model.features.names[slot] for slot in slots.tolist()]
    general = privacy.general_names(model, slots) if restricted else [None] * len(names)
    vector = model.labels.index(label) or 0 if sample.multiclass and label is not None else 0
    model.runner.has_predicted = False
    shares: defaultdict[str, float] = defaultdict(float)  # hashed features can share a slot
    for places, share in _of_blend(model, vector) if use == BLEND else _of_line(model, use, vector):
        if isinstance(places, str):
            shares[places] += share
        elif len(places) == 1:
            shares[general[places[0]] or names[places[0]]] += share
        else:
            first, second = places
            shares[general[first] or general[second] or f"{names[first]} & {names[second]}"] += (
                share
            )
    bias = shares.pop("", 0.0)  # the intercept's slot has no name
    bias = score - math.fsum(shares.values()) if use == BLEND else bias
    return types.Explanation(bias, dict(sorted(shares.items(), key=lambda share: -abs(share[1]))))


def _features(model: Model, is_mix: bool) -> list[Array]:
    """A mix counts the words of a padded text for less."""
    sample = model.learner.sample
    size = sample.size + 1
    slots, scaled, z = (column[:size].copy() for column in (sample.slots, sample.scaled, sample.z))
    return [slots, np.where(sample.sorts[:size] == WORD, z, scaled) if is_mix else scaled, z]


def _by_place(shares: Array) -> Shares:
    return [((place,), share) for place, share in enumerate(shares.tolist())]


def _of_line(model: Model, use: int, vector: int) -> Shares:
    learner = model.learner
    slots, scaled, z = _features(model, use == LINEAR)
    if use != LINEAR:
        return _by_place(learner.perceptron.weights_of(use, slots)[:, vector] * scaled)
    return _by_place(shares_of(learner, learner.members, [-1], slots, scaled, z)[:, 0, vector])


def _of_blend(model: Model, vector: int) -> Shares:
    """Each output's part of the score is shared out in proportion to what it gives each feature."""
    learner, sample = model.learner, model.learner.sample
    features, logits = _features(model, True), sample.scores[OUTPUTS:]
    logits = logits[:, vector] if sample.multiclass else logits[:, 1] - logits[:, 0]
    amounts = logits * learner.mixer.weights_in_use(sample)
    found: Shares = []
    plain: dict[int, Member] = {}  # by row, those to which each feature adds its own share
    for member in learner.members:
        for output in range(len(member.outputs)):
            row = member.row + output
            if (shares := member.explain(sample, output, vector)) is None:
                plain[row] = member
                continue
            total, size = sum(share for _, share in shares), sum(abs(share) for _, share in shares)
            if (amount := float(amounts[row - OUTPUTS])) and abs(total) > _LEAST_TOTAL * size:
                found += [(places, amount * share / total) for places, share in shares]

    perceptron, rows = learner.perceptron, [*plain]
    by_output = shares_of(learner, [*dict.fromkeys(plain.values())], rows, *features)[..., vector]
    for output, which in enumerate((CURRENT, AVERAGE)):  # its logits are out of proportion
        weights = perceptron.weights_of(which, features[0])[:, vector]
        by_output[:, rows.index(perceptron.row + output)] = weights * features[1]
    totals = by_output.sum(axis=0)
    counts = np.abs(totals) > _LEAST_TOTAL * np.abs(by_output).sum(axis=0)
    factors = amounts[np.subtract(rows, OUTPUTS)][counts] / totals[counts]
    return _by_place((by_output[:, counts] * factors).sum(axis=1)) + found
