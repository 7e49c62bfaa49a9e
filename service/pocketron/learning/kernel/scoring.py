"""Scores by all three sets of weights, and which label they favour."""

import math

import numpy as np

from pocketron.learning.kernel import average, pocket
from pocketron.learning.kernel.columns import (
    AVERAGE,
    BIAS,
    CURRENT,
    NO_LABEL,
    POCKET,
    Arrays,
    Floats,
    Integers,
    Record,
)
from pocketron.learning.kernel.compiling import inlined
from pocketron.learning.kernel.scaling import scaled


@inlined
def score(arrays: Arrays, slots: Integers, values: Floats) -> None:
    """Fill `arrays.scores` in one pass, for the known labels and for one that is arriving."""
    rules, progress = arrays.rules[0], arrays.progress[0]
    first_scored = 0 if rules.multiclass else 1
    both_behind = max(progress.pocket_updates, progress.average_updates)
    for vector in range(min(progress.end_label + 1, arrays.weights.shape[1])):
        current = pocketed = lag = 0.0
        for i in range(len(slots)):
            if not math.isnan(values[i]):
                slot = np.uint64(slots[i])  # unsigned, to spare the check for a negative index
                weight = arrays.weights[slot, vector]
                value = scaled(arrays.scalers[slot], values[i]) if rules.scale else values[i]
                current += weight.current * value
                if weight.changed > both_behind:  # the usual case, spared two comparisons
                    pocketed += weight.pocket * value
                    lag += weight.lag * value
                else:
                    pocketed += pocket.weight_of(progress, weight) * value
                    lag += average.lag_of(progress, weight) * value
        bias, label = arrays.weights[BIAS, vector], first_scored + vector
        current += bias.current
        lag += average.lag_of(progress, bias)
        arrays.scores[CURRENT, label] = current
        arrays.scores[POCKET, label] = pocketed + pocket.weight_of(progress, bias)
        arrays.scores[AVERAGE, label] = current - lag / max(average.mass(arrays, vector), 1.0)


@inlined
def best_label(progress: Record, scores: Floats, barred: int) -> int:
    """The known label with the highest score, `barred` aside. A tie goes to the earlier one."""
    if len(scores) == 2 and progress.end_label - progress.first_label == 2 and barred == NO_LABEL:
        return int(scores[1] > scores[0])  # the usual case, with no branch to guess wrong
    winner = NO_LABEL
    for label in range(progress.first_label, progress.end_label):
        if label != barred and (winner == NO_LABEL or scores[label] > scores[winner]):
            winner = label
    return winner


@inlined
def rival_and_margin(arrays: Arrays, use: int, label: int) -> tuple[int, float]:
    """The strongest wrong label, and by how much the true one beats it."""
    scores, multiclass = arrays.scores[use], arrays.rules[0].multiclass
    rival = best_label(arrays.progress[0], scores, label) if multiclass else 1 - label
    return rival, scores[label] - (0.0 if rival == NO_LABEL else scores[rival])
