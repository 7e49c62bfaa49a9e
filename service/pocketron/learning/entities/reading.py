"""What a history needs of a sample: its entities' values, its numbers and its time."""

import math
import re
import struct
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, Self

from msgspec import Meta, Struct

from pocketron import limits
from pocketron.learning.entities.table import DAY, NUMBERS
from pocketron.learning.features import habits, times
from pocketron.learning.features.kinds import GAPS, tidy
from pocketron.learning.features.values import SCALARS, flatten
from pocketron.learning.settings import Kind, Number

_EPOCH = times.seconds_of("1970-01-01")
_PLAIN = SCALARS | {type(None)}
_READ = None, "number", "time"
_ABSENT = (math.nan,) * NUMBERS
_named = frozenset({str}).issuperset
_pack = struct.Struct(f"{2 + NUMBERS}d").pack
_to_the_second = re.compile(
    r"(.{13}):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)(Z?|[-+].{5})"
).fullmatch
_is_named_as_time = re.compile(
    r"(?i:(?:^|[\W_])(?:t|ts|at|when|epoch|created)|time|stamp|date)(?:_?(?:m?s|Ms|utc))?$|[a-z]At$"
).search
_UNIX = 1e9, 4e9  # seconds, from 2001 to 2096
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

    def read(self, x: Any, kinds: Mapping[str, Kind], now: float | None) -> tuple[Any, bytes]:
        """Its fields by name, and the end of an EVENT."""
        if not (
            type(x) is dict and _PLAIN.issuperset(map(type, x.values())) and _named(map(type, x))
        ):
            x = flatten(x, kinds).fields
        numbers: dict[str, float] = {}
        best: tuple[int, float, str | None] = 0, 0.0, None
        for field, value in x.items():
            if (kind := kinds.get(field)) not in _READ:
                continue
            if type(value) is str:
                if not (habits.may_be_number_or_time(value) or value[:1] in " tTfF"):
                    continue
                value, kind = _number_or_time(field, value, kind)
            if type(value) in SCALARS and abs(value) <= limits.MAGNITUDE:
                if kind is None and value > _UNIX[0] and (seconds := _unix_time(field, value)):
                    value, kind = seconds, "time"
                if kind == "time":
                    best = max(best, (self._rank(field, value, field in kinds), value + 0.0, field))
                else:
                    numbers[field] = value
        if len(self.numbers) < NUMBERS and numbers.keys() - self.numbers:
            # Whole numbers go last, since many are codes.
            fields = sorted(numbers, key=lambda field: (numbers[field] % 1 == 0, field))
            self.numbers = self.following(fields).numbers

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


def _unix_time(field: str, value: float) -> float:
    """In seconds or milliseconds, or else 0. Only its name tells it from an id."""
    seconds = value if value < _UNIX[1] else value / 1000
    return seconds if _UNIX[0] < seconds < _UNIX[1] and _is_named_as_time(field) else 0.0


def _number_or_time(field: str, text: str, kind: Kind | None) -> tuple[float, Kind | None]:
    if (found := _to_the_second(text)) and (hour := _start_of_hour(found[1], found[4])):
        return hour + 60 * int(found[2]) + float(found[3]) - _EPOCH, "time"  # only sooner
    reading = habits.read(field, text, habits.BARE)
    return (
        (times.seconds_of(reading.time) - _EPOCH, "time")
        if reading.time
        else (reading.number, kind)
    )


@lru_cache(maxsize=64)
def _start_of_hour(hour: str, offset: str) -> float:
    return times.seconds_of(text) if times.of_text(text := f"{hour}:00{offset}") else 0.0


def as_bytes(value: Any) -> bytes:
    """One spelling, whether it came in JSON, a file or a frame. Empty for a gap.

    >>> [*map(as_bytes, [17, 17.0, " 17", "17.0", ["17"], "017", "N/A", None])]
    [b'17', b'17', b'17', b'17', b'17', b'017', b'', b'']
    """
    if type(value) is list:
        return b"\n".join(map(as_bytes, value))
    if type(value) is not str:
        value = str(int(value) if type(value) is float and value.is_integer() else value).lower()
    if not (value.isascii() and value.isalnum()):
        value = tidy(value)
        value = value[:-2] if value.endswith(".0") and value[:-2].isdigit() else value
    return b"" if value.lower() in GAPS else value.encode("utf-8", "surrogatepass")
