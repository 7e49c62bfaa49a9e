"""A batch as compiled code takes it: a row for each sample, beside its slots and values."""

from typing import NamedTuple

import numpy as np

from pocketron.learning.compiled.arrays import NO_LABEL, Floats, Integers, Records, whole

NOT_GIVEN = -2
SERVING = -1  # as a row's `use`: whatever answers at that moment

# A sample's values end at `end`, and what was said of it at `said_end`. With no `label` it is only
# predicted. A late label brings the label that was `served`, how many samples had been learned by
# then as its `position`, and any label that it `replaces`. A prediction that `is_noted` counts
# toward the share flagged. A row is left with what was served, the `use` and `score`, and its
# label's `chance`.
ROW = np.dtype(
    [
        *((name, "i8") for name in ("end", "said_end", "position")),
        *((name, "f8") for name in ("weight", "chance", "score")),
        *((name, "i2") for name in ("label", "replaces", "served")),
        ("use", "i1"),
        ("is_noted", "?"),
    ],
    align=True,
)
_PLAIN_ROW = np.array(
    [(0, 0, NOT_GIVEN, 1, 0, 0, NO_LABEL, NO_LABEL, NOT_GIVEN, SERVING, False)], ROW
)


class Encoded(NamedTuple):
    """The rows of a matrix share one list of slots. NaN is an absent value."""

    rows: Records
    slots: Integers
    values: Floats


def new_rows(ends: list[int] | Integers) -> Records:
    rows = whole(_PLAIN_ROW).repeat(len(ends)).view(ROW)
    rows["end"] = ends
    return rows
