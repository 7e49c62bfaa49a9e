"""The keys under which the store lists flagged and unsure answers, one for each order.

A key is its order, its group, and its *place*: a rank and the prediction's event. A label moves an
id to another group and keeps its places, so a reader who goes on from a place misses none.
"""

import struct
from typing import Literal, NamedTuple, get_args

from pocketron.learning.reports.flags import Flag

Order = Literal["probability", "doubt", "time"]
ORDERS: tuple[Order, ...] = get_args(Order)

PLACE = struct.Struct(">dQ")  # the bytes of numbers that are not negative sort as the numbers do
_KEYS = struct.Struct(">BBQQ BBdQ BBdQ")
_ONE = int.from_bytes(struct.pack(">d", 1.0))


class Group(NamedTuple):
    flagged: bool
    unsure: bool
    labelled: bool


GROUPS = [
    Group(flagged, unsure, labelled)
    for labelled in (False, True)
    for flagged, unsure in ((True, False), (False, True), (True, True))
]


def keys(flag: Flag, labelled: bool, probability: float | None, event: int) -> bytes:
    group = GROUPS.index((flag.flagged, flag.unsure, labelled))  # type: ignore[arg-type]
    # Taken from 1 as a number, small probabilities would all be equal.
    falling = _ONE - int.from_bytes(struct.pack(">d", min(probability or 0.0, 1.0)))
    sureness = flag.likeliest[0][1] if len(flag.likeliest) > 1 else 0.0
    return _KEYS.pack(0, group, falling, event, 1, group, sureness, event, 2, group, 0.0, event)
