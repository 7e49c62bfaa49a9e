"""The passive-aggressive step (PA-I): the least that wins a sample by a margin of 1."""

import math

from pocketron.learning.kernel.columns import BIAS, NO_LABEL, Arrays, Floats, Integers
from pocketron.learning.kernel.compiling import inlined
from pocketron.learning.kernel.scaling import scaled_for_learning


@inlined
def step_size(
    arrays: Arrays, label: int, rival: int, most: float, slots: Integers, values: Floats
) -> float:
    rules = arrays.rules[0]
    margin, square = _lead(arrays, BIAS, label, rival), rules.bias_input
    for i in range(len(slots)):
        if not math.isnan(values[i]):
            value = scaled_for_learning(rules, arrays.scalers[slots[i]], values[i])
            margin += _lead(arrays, slots[i], label, rival) * value
            square += value * value
    vectors_moved = 2.0 if rules.multiclass and rival != NO_LABEL else 1.0
    return min(most, float((1.0 - margin) / (vectors_moved * square))) if square > 0 else 0.0


@inlined
def _lead(arrays: Arrays, slot: int, label: int, rival: int) -> float:
    """One feature's current weight toward `label` and away from `rival`."""
    weights = arrays.weights[slot]
    if not arrays.rules[0].multiclass:
        return float(weights[0].current if label == 1 else -weights[0].current)
    return float(weights[label].current - (0.0 if rival == NO_LABEL else weights[rival].current))
