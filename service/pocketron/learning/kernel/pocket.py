"""Gallant's pocket: the weights with the longest run of right predictions, until they go stale.

A weight's `pocket` holds only if it has changed since the pocket was taken, and else it equals
`current`. Taking the pocket therefore touches no weight.
"""

import numpy as np

from pocketron.learning.kernel.columns import WEIGHT, Arrays, Column, Floats, Record, Records
from pocketron.learning.kernel.compiling import inlined
from pocketron.learning.kernel.history import POCKET_LET_GO, note_drift

COLUMNS = {
    "progress": [
        Column("run", "f8"),  # right predictions by the current weights since their last mistake
        Column("pocket_run", "f8"),
        Column("pocket_misses", "f8"),  # the pocket's mistakes within the current run
        Column("pocket_taken_at", "i8"),
        Column("pocket_updates", "i8"),  # `updates` when the pocket was taken
    ],
    "weights": [Column("pocket", "f8", WEIGHT)],
}


@inlined
def end_run(progress: Record) -> None:
    progress.run = 0.0
    progress.pocket_misses = 0.0


@inlined
def extend_run(arrays: Arrays, pocket_missed: bool, cost: float) -> None:
    progress, patience = arrays.progress[0], arrays.rules[0].pocket_patience
    progress.run += cost
    if pocket_missed:
        # However much a rare label weighs, one miss is no sign of drift.
        progress.pocket_misses += min(cost, patience / 2)
    if progress.run <= progress.pocket_run:
        if progress.pocket_misses < patience:
            return
        note_drift(arrays, POCKET_LET_GO)
    progress.pocket_run = progress.run
    progress.pocket_misses = 0.0
    if progress.pocket_updates != progress.updates:
        progress.pocket_updates = progress.updates
        progress.pocket_taken_at = progress.samples


@inlined
def weight_of(progress: Record, weight: Record) -> float:
    pocket, current = weight.pocket, weight.current
    return float(pocket if weight.changed > progress.pocket_updates else current)


def weights_of(arrays: Arrays, weights: Records) -> Floats:
    left_behind = weights["changed"] > arrays.progress["pocket_updates"][0]
    return np.where(left_behind, weights["pocket"], weights["current"])


def mirror(arrays: Arrays, initial: Floats) -> None:
    arrays.weights["pocket"] = 2 * initial - arrays.weights["pocket"]
