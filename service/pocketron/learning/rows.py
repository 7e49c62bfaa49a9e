"""What goes with each sample of a batch, and what is left of it."""

import numpy as np

from pocketron.learning.columns import Array
from pocketron.learning.indexes import NO_LABEL, NOT_GIVEN

# With no `label` a sample is only predicted. A prediction that `is_noted` counts toward the share
# flagged. The others are the attributes of a `Sample`, and runner.pxd lists them in this order.
ROW = np.dtype(
    [
        *((name, "i8") for name in ("label", "replaces", "served", "position", "use", "is_noted")),
        ("origin", "i8"),
        *((name, "f8") for name in ("weight", "chance", "score")),
    ]
)
_PLAIN_ROW = np.array([(NO_LABEL, NO_LABEL, NOT_GIVEN, NOT_GIVEN, 0, 0, 0, 1, 0, 0)], ROW).tobytes()


def new_rows(count: int) -> Array:
    return np.frombuffer(bytearray(_PLAIN_ROW) * count, ROW)


def let_others_run() -> None:
    """Compiled code keeps other threads waiting until it calls a function that is not compiled."""
