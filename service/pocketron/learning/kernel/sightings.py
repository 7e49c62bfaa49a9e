"""When and how often each feature was seen, by which the stale ones are evicted.

Scaling keeps the same two columns for the numbers that it scales.
"""

import math

import numpy as np

from pocketron.learning.kernel.columns import Arrays, Column, Floats, Integers, Record
from pocketron.learning.kernel.compiling import inlined

COLUMNS = {"progress": [Column("evicted", "i8", since=2)]}


@inlined
def note(scaler: Record, sample: int) -> None:
    scaler.count += 1
    scaler.seen_at = sample


@inlined
def note_all(arrays: Arrays, slots: Integers, values: Floats) -> None:
    for i in range(len(slots)):
        if not math.isnan(values[i]):
            note(arrays.scalers[np.uint64(slots[i])], arrays.progress[0].samples)
