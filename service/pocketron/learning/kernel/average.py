"""The average of the weights so far, which starts again when it falls far behind them.

It is kept as a `lag` behind `current`, which holds only if the weight has changed since the
average started. Neither a sample nor a restart therefore touches other weights.
"""

import numpy as np

from pocketron.learning.kernel.columns import (
    AVERAGE,
    CURRENT,
    WEIGHT,
    Arrays,
    Column,
    Floats,
    Record,
    Records,
)
from pocketron.learning.kernel.compiling import inlined
from pocketron.learning.kernel.history import AVERAGE_RESTARTED, note_drift

COLUMNS = {
    "progress": [
        Column("average_age", "i8"),  # samples since the average started
        Column("average_updates", "i8"),  # `updates` when it started
    ],
    "weights": [Column("lag", "f8", WEIGHT)],
    "classes": [Column("delay", "i8", since=2)],  # how much of that age came before the class
}


@inlined
def advance(arrays: Arrays) -> None:
    rules, progress = arrays.rules[0], arrays.progress[0]
    progress.average_age += 1
    tolerated = rules.restart_ratio * progress.losses[CURRENT] + rules.restart_slack
    if progress.losses[AVERAGE] > tolerated and not progress.sorted:
        progress.average_age = 0
        for label in range(len(arrays.classes)):
            arrays.classes[label].delay = 0
        progress.average_updates = progress.updates
        progress.losses[AVERAGE] = progress.losses[CURRENT]
        note_drift(arrays, AVERAGE_RESTARTED)


@inlined
def welcome(arrays: Arrays, label: int) -> None:
    """A class that first comes late is averaged from then on, or its absence would outweigh it."""
    rules, progress = arrays.rules[0], arrays.progress[0]
    if rules.multiclass and progress.samples > rules.late_class > 0:
        arrays.classes[label].delay = progress.average_age
        for slot in range(len(arrays.weights)):
            arrays.weights[slot, label].lag = 0.0


@inlined
def mass(arrays: Arrays, vector: int) -> float:
    """The weights after the n-th sample count n times, so that the clumsy first ones fade."""
    age = arrays.progress[0].average_age - arrays.classes[vector].delay
    return float(age * (age + 1.0) / 2.0)


@inlined
def lag_of(progress: Record, weight: Record) -> float:
    """How far the average trails the current weight, times the average's mass."""
    lag = weight.lag
    return float(lag if weight.changed > progress.average_updates else 0.0)


def weights_of(arrays: Arrays, weights: Records) -> Floats:
    progress = arrays.progress[0]
    age = (progress["average_age"] - arrays.classes["delay"][: weights.shape[1]]).astype(float)
    lag = np.where(weights["changed"] > progress["average_updates"], weights["lag"], 0.0)
    return np.asarray(weights["current"] - lag / np.maximum(age * (age + 1) / 2, 1.0))


def agreements(arrays: Arrays) -> dict[str, bool]:
    return {
        "the classes' delays": arrays.classes["delay"].max() <= arrays.progress["average_age"][0]
    }


def mirror(arrays: Arrays, initial: Floats) -> None:
    arrays.weights["lag"] = 0.0 - arrays.weights["lag"]
