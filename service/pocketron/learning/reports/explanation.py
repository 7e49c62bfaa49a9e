"""Each feature's share of a score."""

import math
from collections import defaultdict

import numpy as np

from pocketron.learning.columns import Array
from pocketron.learning.indexes import AVERAGE, BLEND, CURRENT, LINEAR, OUTPUTS, WORD
from pocketron.learning.labels import Label
from pocketron.learning.members.member import TITLES, Member, Shares
from pocketron.learning.model import Model
from pocketron.learning.reports import privacy, types
from pocketron.learning.shares import shares_of

_LEAST_TOTAL = 1e-9  # of shares, beside their sizes; with less they cancel out


def explanation(
    model: Model, use: int, label: Label | None, score: float, restricted: bool
) -> types.Explanation:
    """Of the sample just predicted, which the learner no longer holds afterwards."""
    shares = contributions(model, use, label, restricted)
    bias = shares.pop("", 0.0)  # the intercept's slot has no name
    bias = score - math.fsum(shares.values()) if use == BLEND else bias
    return types.Explanation(bias, dict(sorted(shares.items(), key=lambda share: -abs(share[1]))))


def contributions(
    model: Model, use: int, label: Label | None, restricted: bool = False, most: int | None = None
) -> dict[str, float]:
    """By name, with the intercept's. With `most`, only so many, the strongest first."""
    sample = model.learner.sample
    slots = sample.slots[: sample.size + 1].copy()
    names = [*map(model.features.names.__getitem__, slots.tolist()), *TITLES]
    general = privacy.general_names(model, slots) if restricted else []
    general += [None] * (len(names) - len(general))
    vector = model.labels.index(label) or 0 if sample.multiclass and label is not None else 0
    model.runner.has_predicted = False
    shares, places = _of_blend(model, vector) if use == BLEND else _of_line(model, use, vector)
    kept = slice(None) if most is None else np.argsort(-np.abs(shares), kind="stable")[:most]
    found: defaultdict[str, float] = defaultdict(float)  # hashed features can share a slot
    for share, (first, second) in zip(shares[kept].tolist(), places[kept].tolist(), strict=True):
        name = names[first] if first == second else f"{names[first]} & {names[second]}"
        found[general[first] or general[second] or name] += share
    return found


def _features(model: Model, is_mix: bool) -> list[Array]:
    """A mix counts the words of a padded text for less."""
    sample = model.learner.sample
    size = sample.size + 1
    slots, scaled, z = (column[:size].copy() for column in (sample.slots, sample.scaled, sample.z))
    return [slots, np.where(sample.sorts[:size] == WORD, z, scaled) if is_mix else scaled, z]


def _by_place(shares: Array) -> Shares:
    return shares, np.arange(len(shares)).repeat(2).reshape(-1, 2)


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
    told: list[Shares] = []
    plain: dict[int, Member] = {}  # by row, those to which each feature adds its own share
    for member in learner.members:
        for output in range(len(member.outputs)):
            row = member.row + output
            if (own := member.explain(sample, output, vector)) is None:
                plain[row] = member
            elif amount := amounts[row - OUTPUTS]:
                shares, places = own
                if abs(total := shares.sum()) > _LEAST_TOTAL * np.abs(shares).sum():
                    told.append((shares * (amount / total), places))

    perceptron, rows = learner.perceptron, [*plain]
    by_output = shares_of(learner, [*dict.fromkeys(plain.values())], rows, *features)[..., vector]
    for output, which in enumerate((CURRENT, AVERAGE)):  # its logits are out of proportion
        weights = perceptron.weights_of(which, features[0])[:, vector]
        by_output[:, rows.index(perceptron.row + output)] = weights * features[1]
    totals = by_output.sum(axis=0)
    counts = np.abs(totals) > _LEAST_TOTAL * np.abs(by_output).sum(axis=0)
    factors = amounts[np.subtract(rows, OUTPUTS)][counts] / totals[counts]
    return _added((by_output[:, counts] * factors).sum(axis=1), told)


def _added(by_place: Array, told: list[Shares]) -> Shares:
    """With one share for each feature, and for each title and pair that has any."""
    shares = np.concatenate([np.zeros(0), *(shares for shares, _ in told)])
    places = np.concatenate([np.zeros((0, 2), int), *(places for _, places in told)])
    is_pair = places[:, 0] != places[:, 1]
    features = len(by_place)
    single = np.concatenate([by_place, np.zeros(len(TITLES))])
    np.add.at(single, places[~is_pair, 0], shares[~is_pair])
    shares = np.concatenate([single, shares[is_pair]])
    places = np.concatenate([_by_place(single)[1], places[is_pair]])
    kept = (shares != 0) | (np.arange(len(shares)) < features)
    return shares[kept], places[kept]
