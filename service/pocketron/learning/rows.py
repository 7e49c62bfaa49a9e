"""A batch as compiled code takes it: a row for each sample, beside its slots and values."""

from typing import NamedTuple

import numpy as np

from pocketron.learning.compiled.arrays import NO_LABEL, Floats, Integers, Records, whole

# What a row does. A plain sample does all three, an id does them at different times, and a
# prediction without an id does none.
NOTE = 1  # its prediction counts toward the share that is flagged
TEACH = 2  # what answers takes its label, and so do the served metrics
COUNT = 4  # the counters take its label, and so does a perceptron that is in a mix
PLAIN = NOTE | TEACH | COUNT

NOT_GIVEN = -2
SERVING = -1  # as a row's `use`: whatever answers at that moment

# A sample's values end at `end`, and what was said of it at `said_end`. A late label brings the
# label that was `served`, and the `position` of its prediction among the samples. A row is left
# with what was served, the `use` and `score`, and its label's `chance`.
ROW = np.dtype(
    [
        *((name, "i8") for name in ("end", "said_end", "position")),
        *((name, "f8") for name in ("weight", "chance", "score")),
        *((name, "i2") for name in ("label", "replaces", "served")),
        *((name, "i1") for name in ("use", "actions")),
    ],
    align=True,
)
_PLAIN_ROW = np.array([(0, 0, NOT_GIVEN, 1, 0, 0, 0, NO_LABEL, NOT_GIVEN, SERVING, PLAIN)], ROW)


class Encoded(NamedTuple):
    """The rows of a matrix share one list of slots. NaN is an absent value."""

    rows: Records
    slots: Integers
    values: Floats


def new_rows(ends: list[int] | Integers) -> Records:
    rows = whole(_PLAIN_ROW).repeat(len(ends)).view(ROW)
    rows["end"] = ends
    return rows
