"""What a history needs of a sample: its entities' values, its numbers and its time."""

import math
import struct
from typing import Annotated, Any, Self

from msgspec import Meta, Struct

from pocketron.learning.entities.table import DAY, NUMBERS
from pocketron.learning.features.field import Field
from pocketron.learning.features.grammar import GAPS
from pocketron.learning.features.kinds import ENTITY, NUMBER, TIME, tidy
from pocketron.learning.settings import Number

_ABSENT = (math.nan,) * NUMBERS
_pack = struct.Struct(f"{2 + NUMBERS}d").pack
_MOST_TIMES = 64
# An event's time hardly ever goes back by a day, and a date of birth does so every other sample.
_STEP_BACK, _MOST_VOTES, _DISTRUSTED = -3, 16, -8


class Reader(Struct, omit_defaults=True):
    """It learns which numbers to follow and which field is the time, from the samples alone."""

    numbers: Annotated[list[str], Meta(max_length=NUMBERS)] = []
    votes: dict[str, tuple[Number, int]] = {}  # of each time field, with its last value
    latest: tuple[Number, Number, Number] | None = None  # the times of the last events
    time_field: str | None = None

    def following(self, fields: list[str]) -> Self:
        """A copy, which also follows these numbers if it has room."""
        numbers = [*dict.fromkeys(self.numbers + fields)][:NUMBERS] if fields else self.numbers
        return type(self)(numbers, self.votes.copy(), self.latest, self.time_field)

    def read(self, fields: list[Field], now: float | None) -> tuple[dict[str, Any], bytes]:
        """Its entities' values, and the end of an EVENT."""
        x: dict[str, Any] = {}
        numbers: dict[str, float] = {}
        best: tuple[int, float, str | None] = 0, 0.0, None
        for field in fields:
            reading = field.reading
            if field.declared == ENTITY:
                x[field.name] = field.value
            elif reading is None or reading.kind == NUMBER:
                numbers[field.name] = field.number
            elif reading.kind == TIME:
                rank = self._rank(field.name, reading.seconds, field.declared == TIME)
                best = max(best, (rank, reading.seconds, field.name))
        if len(self.numbers) < NUMBERS and numbers.keys() - self.numbers:
            # Whole numbers go last, since many are codes.
            names = sorted(numbers, key=lambda name: (numbers[name] % 1 == 0, name))
            self.numbers = self.following(names).numbers

        rank, time, self.time_field = best
        if not rank:  # with no clock either, each event takes a second
            time, self.time_field = now or (self.latest[2] + 1 if self.latest else 0.0), None
        before = self.latest or (time, time, time)
        self.latest = before[1], before[2], time
        followed = *map(numbers.get, self.numbers, _ABSENT), *_ABSENT[len(self.numbers) :]
        return x, _pack(time, sorted(before)[1], *followed)

    def _rank(self, field: str, time: float, is_declared: bool) -> int:
        """How likely it is the event's own time. Of two that are alike, the later one is."""
        last, votes = self.votes.get(field, (time, 0))
        votes += _STEP_BACK if time < last - DAY else time > last
        if abs(votes) > _MOST_VOTES:
            votes = _MOST_VOTES if votes > 0 else -_MOST_VOTES
        if len(self.votes) < _MOST_TIMES or field in self.votes:
            self.votes[field] = time + 0.0, votes
        return 2 + 2 * is_declared + (votes > 0) if votes > _DISTRUSTED else is_declared


def as_bytes(value: Any) -> bytes:
    """One spelling, whether it came in JSON, a file or a frame. Empty for a gap.

    >>> [*map(as_bytes, [17, 17.0, " 17", "17.0", ["17"], "017", "N/A", None])]
    [b'17', b'17', b'17', b'17', b'17', b'017', b'', b'']
    """
    if value is None or value != value or value == {}:
        return b""
    if type(value) is list:
        return b"\n".join(map(as_bytes, value))
    if type(value) is not str:
        value = str(int(value) if type(value) is float and value.is_integer() else value).lower()
    if not (value.isascii() and value.isalnum()):
        value = tidy(value)
        value = value[:-2] if value.endswith(".0") and value[:-2].isdigit() else value
    return b"" if value.lower() in GAPS else value.encode("utf-8", "surrogatepass")
