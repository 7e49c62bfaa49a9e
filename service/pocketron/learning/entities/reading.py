"""What a history needs of a sample: its entities' values, its numbers and its time."""

import math
from collections.abc import Mapping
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
_MAY_BE_READ = frozenset("0123456789+-.$€£¥ tTfF")  # how a number, a time or a truth can start
_MOST_TIMES = 64
# An event's time hardly ever goes back by a day, and a date of birth does so every other sample.
_STEP_BACK, _MOST_VOTES, _DISTRUSTED = -3, 16, -8


class Reader(Struct, omit_defaults=True):
    """It learns which numbers to follow and which field is the time, from the samples alone."""

    numbers: Annotated[list[str], Meta(max_length=NUMBERS)] = []
    votes: dict[str, tuple[Number, int]] = {}  # of each time field, with its last value
    latest: tuple[Number, Number, Number] | None = None  # the times of the last events
    time_field: str | None = None

    def copy(self) -> Self:
        return type(self)([*self.numbers], {**self.votes}, self.latest, self.time_field)

    def follow(self, fields: list[str]) -> None:
        self.numbers += [it for it in fields if it not in self.numbers]
        del self.numbers[NUMBERS:]

    def read(
        self, x: Any, kinds: Mapping[str, Kind], now: float | None
    ) -> tuple[dict[str, Any], list[float]]:
        """Its fields by name, and the end of an EVENT."""
        is_flat = type(x) is dict and _PLAIN.issuperset(map(type, x.values()))
        if not (is_flat and {str}.issuperset(map(type, x))):
            x = flatten(x, kinds).fields
        numbers, timed = {}, []
        for field, value in x.items():
            if (kind := kinds.get(field)) not in (None, "number", "time"):
                continue
            if type(value) is str:
                if value[:1] not in _MAY_BE_READ:
                    continue
                if times.of_text(text := value) or (
                    text := (reading := habits.read(field, value, habits.BARE)).time
                ):
                    timed.append(self._ranked(field, times.seconds_of(text) - _EPOCH, kind))
                    continue
                value = reading.number
            if type(value) in SCALARS and abs(value) <= limits.MAGNITUDE:
                if kind == "time":
                    timed.append(self._ranked(field, float(value), kind))
                else:
                    numbers[field] = value
        if len(self.numbers) < NUMBERS and numbers.keys() - self.numbers:
            # Whole numbers go last, since many are codes.
            self.follow(sorted(numbers, key=lambda field: (numbers[field] % 1 == 0, field)))

        rank, time, field = max(timed) if timed else (0, 0.0, None)
        if not rank:  # with no clock either, each event takes a second
            time, field = now or (self.latest[2] + 1 if self.latest else 0.0), None
        latest = self.latest or (time, time, time)
        self.latest, self.time_field = (latest[1], latest[2], time), field
        followed = [numbers.get(field, math.nan) for field in self.numbers]
        return x, [time, sorted(latest)[1], *followed, *[math.nan] * (NUMBERS - len(followed))]

    def _ranked(self, field: str, time: float, kind: Kind | None) -> tuple[int, float, str]:
        """By how likely it is the event's own time. Of two that are alike, the later one is."""
        last, votes = self.votes.get(field, (time, 0))
        votes += _STEP_BACK if time < last - DAY else time > last
        if len(self.votes) < _MOST_TIMES or field in self.votes:
            self.votes[field] = time, max(-_MOST_VOTES, min(votes, _MOST_VOTES))
        is_declared = kind == "time"
        return (
            (votes > _DISTRUSTED) * (2 + 2 * is_declared + (votes > 0)) or is_declared,
            time,
            field,
        )


def as_text(value: Any) -> str:
    """One spelling, whether it came in JSON, a file or a frame. Empty for a gap.

    >>> [*map(as_text, [17, 17.0, " 17", "17.0", ["17"], "017", "N/A", None])]
    ['17', '17', '17', '17', '17', '017', '', '']
    """
    if isinstance(value, list):
        return "\n".join(map(as_text, value))
    if type(value) is not str:
        value = str(int(value) if type(value) is float and value.is_integer() else value).lower()
    if (text := tidy(value)).endswith(".0") and text[:-2].isdigit():
        return text[:-2]
    return "" if text.lower() in GAPS else text
