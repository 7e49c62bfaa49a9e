"""How a part of the kernel declares what it keeps, and the constants that the parts share."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from pocketron.learning.kernel.arrays import Arrays as Arrays
else:
    Arrays = Any  # it is made from the parts, so they cannot import it

Records = NDArray[Any]
Record = Any  # one element of a structured array; compiled code reads its fields as attributes
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# Who is scored on every sample: the three sets of weights, what was served, and two baselines.
PREDICTORS = ("current", "pocket", "average", "served", "commonest", "previous")
CURRENT, POCKET, AVERAGE, SERVED, COMMONEST, PREVIOUS = range(6)
SETS = PREDICTORS[:3]
AUTO, BLEND = -1, 3
USES = {"auto": AUTO, "current": CURRENT, "pocket": POCKET, "average": AVERAGE, "blend": BLEND}
# After the sets, rows of `scores` hold the served probabilities, and what a set said earlier.
CHANCES, SAID = 3, 4

BIAS = 0  # the slot of the intercept; features take the slots after it
NO_LABEL = -1
NOT_GIVEN = -2

# Wide enough for any state that learning can reach, and narrow enough that no score overflows.
COUNT, VALUE, WEIGHT = (0, 2**53), (-2e30, 2e30), (-1e170, 1e170)


class Column(NamedTuple):
    """The table that it is in says how it grows: by slot, by vector or by label."""

    name: str
    type: Any  # as NumPy spells it, such as "f8" or ("f8", 3)
    bounds: tuple[float, float] = COUNT  # what a saved model may hold
    initial: float = 0  # in a new row, and in a model saved before there was such a column
    since: int | None = 1  # the first format that saves it; None if it is worked out on loading


def record_type(columns: list[Column]) -> np.dtype[Any]:
    return np.dtype([(column.name, column.type) for column in columns], align=True)


def blank(columns: list[Column], shape: int | tuple[int, ...]) -> Records:
    records = np.zeros(shape, record_type(columns))
    for column in columns:
        if column.initial:
            records[column.name] = column.initial
    return records


# A sample's values end at `end`. For a late label, `given` is the label that was served, and
# `said_end` is where what the predictors said of it ends. Learning leaves what was served in
# `given`, and in `chance` the probability that the true label had.
ROW = np.dtype(
    [
        ("end", "i8"),
        ("said_end", "i8"),
        ("weight", "f8"),
        ("label", "i4"),
        ("given", "i4"),
        ("chance", "f8"),
    ]
)
