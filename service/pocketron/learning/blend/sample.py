"""The sample as the members see it: its present features, with numbers as z-scores."""

import math

from pocketron.learning.blend.tables import NUMBER, POSITIVE, State, Table, scratch
from pocketron.learning.kernel.columns import Arrays, Column, Floats, Integers, Record
from pocketron.learning.kernel.compiling import compiled, inlined

MOST_FEATURES = 10_000

TABLES = {
    # Worked out from a feature's name. Hashes of names outlast a move to another slot.
    "features": scratch(("slots",), key="u4", field="u4", sort="i4", column="i4"),
    "sample": scratch((MOST_FEATURES,), slot="i8", value="f8", z="f8", sort="i8", evidence="f8"),
    "now": scratch((1,), features="i8", labels="i8", first="i8", explained="i8", predicted_at="i8"),
    "weighing": Table((1,), [Column("samples", "i8"), Column("mean", "f8", POSITIVE)]),
}


@compiled
def read(
    arrays: Arrays, state: State, slots: Integers, values: Floats, labels: int, new_too: bool
) -> bool:
    """True if it left out a feature that is new to the blend."""
    now, count, left_out = state.now[0], 0, False
    same = True
    for i in range(len(slots)):
        if math.isnan(values[i]):
            continue
        if not (new_too or state.relevance[slots[i]].seen):
            left_out = True
        else:
            feature = state.sample[count]
            same &= feature.slot == slots[i] and feature.value == values[i]
            feature.slot, feature.value = slots[i], values[i]
            feature.sort, feature.z = state.features[slots[i]].sort, values[i]
            if feature.sort == NUMBER:
                feature.z = _z_score(arrays.rules[0], arrays.scalers[slots[i]], values[i])
            count += 1
    if not (same and now.features == count):
        now.predicted_at = 0
    now.features = count
    now.labels = labels if arrays.rules[0].multiclass else 2
    now.first = 0 if arrays.rules[0].multiclass else 1  # of two labels, only one needs weights
    return left_out


@inlined
def _z_score(rules: Record, scaler: Record, value: float) -> float:
    """By statistics that include this value, so that a young feature's are not far off."""
    rate, distance = 1.0 / min(scaler.count + 1.0, rules.horizon), value - scaler.mean
    mean = scaler.mean + rate * distance
    variance = (1.0 - rate) * (scaler.variance + rate * distance * distance)
    if scaler.dense or scaler.count == 0:
        return float((value - mean) / math.sqrt(variance)) if variance > 1e-60 else 0.0
    square = variance + mean * mean  # centred, a sparse feature would not show that it is there
    return float(value / math.sqrt(square)) if square > 1e-60 else 0.0


@inlined
def clipped(value: float, most: float) -> float:
    return max(-most, min(value, most))


@inlined
def relative_weight(rules: Record, state: State, weight: float) -> float:
    """Members count evidence, so what matters is a sample's weight beside the others'."""
    weighing = state.weighing[0]
    weighing.samples += 1
    weighing.mean += (weight - weighing.mean) / min(weighing.samples, rules.horizon)
    return float(min(weight / weighing.mean, 100.0))
