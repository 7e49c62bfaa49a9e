"""The current weights. Moving one also keeps its place in the pocket and the average."""

import math

import numpy as np

from pocketron.learning.kernel import average, pocket
from pocketron.learning.kernel.columns import (
    BIAS,
    WEIGHT,
    Arrays,
    Column,
    Floats,
    Integers,
    Record,
)
from pocketron.learning.kernel.compiling import inlined
from pocketron.learning.kernel.scaling import scaled_for_learning

COLUMNS = {
    "progress": [Column("samples", "i8"), Column("mistakes", "i8"), Column("updates", "i8")],
    "weights": [
        Column("current", "f8", WEIGHT),
        Column("changed", "i8"),  # `updates` when it last moved
    ],
}


@inlined
def add(arrays: Arrays, vector: int, step: float, slots: Integers, values: Floats) -> None:
    """Add `step` times the sample to one vector."""
    rules, progress, mass = arrays.rules[0], arrays.progress[0], average.mass(arrays, vector)
    for i in range(len(slots)):
        if not math.isnan(values[i]):
            slot = np.uint64(slots[i])
            value = scaled_for_learning(rules, arrays.scalers[slot], values[i])
            _move(progress, arrays.weights[slot, vector], step * value, mass)
    _move(progress, arrays.weights[BIAS, vector], step * rules.bias_input, mass)


@inlined
def _move(progress: Record, weight: Record, change: float, mass: float) -> None:
    weight.pocket = pocket.weight_of(progress, weight)
    weight.lag = average.lag_of(progress, weight) + change * mass
    weight.current += change
    weight.changed = progress.updates


def mirror(arrays: Arrays, initial: Floats) -> None:
    arrays.weights["current"] = 2 * initial - arrays.weights["current"]


def agreements(arrays: Arrays) -> dict[str, bool]:
    progress = arrays.progress[0]
    stamps = (
        arrays.weights["changed"].max(),
        progress["pocket_updates"],
        progress["average_updates"],
    )
    return {
        "the counters": max(progress["mistakes"], progress["updates"]) <= progress["samples"],
        "the weights' stamps": max(stamps) <= progress["updates"],
    }
