"""What a history needs of a sample: its entities' values, its numbers and its time."""

from typing import Annotated, Any, Self

from msgspec import Meta, Struct

from pocketron.learning.entities.table import NUMBERS
from pocketron.learning.features.field import Field
from pocketron.learning.features.grammar import GAPS
from pocketron.learning.features.kinds import ENTITY, NUMBER, TIME, tidy
from pocketron.learning.features.reading import NAN
from pocketron.learning.settings import Number

LEAST_SAMPLES = 8  # that have a number before it is followed, so that strays take no place
_MOST_CANDIDATES = 256
_MOST_TIMES, _DAY = 64, 86400.0
# An event's time hardly ever goes back by a day, and a date of birth does so every other sample.
_STEP_BACK, _MOST_VOTES, _DISTRUSTED = -3, 16, -8


class Reader(Struct, omit_defaults=True):
    """It learns which numbers to follow and which field is the time, from the samples alone."""

    numbers: Annotated[list[str], Meta(max_length=NUMBERS)] = []
    votes: dict[str, tuple[Number, int]] = {}  # of each time field, with its last value
    latest: tuple[Number, Number, Number] | None = None  # the times of the last events
    time_field: str | None = None
    candidates: dict[str, int] = {}  # the samples of each number that is not followed yet

    def following(self, fields: list[str]) -> Self:
        """A copy, which also follows these numbers if it has room."""
        numbers = [*dict.fromkeys(self.numbers + fields)][:NUMBERS] if fields else self.numbers
        return type(self)(
            numbers, self.votes.copy(), self.latest, self.time_field, self.candidates.copy()
        )

    def consider(self, numbers: dict[str, float]) -> None:
        if len(self.candidates) > _MOST_CANDIDATES:
            self.candidates.clear()
        # Whole numbers go last, since many are codes.
        names = sorted(numbers, key=lambda name: (not numbers[name] % 1, name))
        for name in names[: 2 * NUMBERS]:
            self.candidates[name] = self.candidates.get(name, 0) + 1
            if self.candidates[name] >= LEAST_SAMPLES and len(self.numbers) < NUMBERS:
                self.numbers = [*self.numbers, name]
                del self.candidates[name]


def read_event(
    reader: Reader, fields: list[Field]
) -> tuple[dict[str, Any], float, float, list[float]]:
    """Its entities' values, its time, the traffic's of late, and the followed numbers."""
    values = {}
    names = reader.numbers
    followed = [NAN] * len(names)
    others = {}
    rank = 0
    time = 0.0
    time_field = ""
    for field in fields:
        if field.declared == ENTITY:
            values[field.name] = field.value
        elif field.reading is None or field.reading.kind == NUMBER:
            if field.name in names:
                followed[names.index(field.name)] = field.number
            elif len(names) < NUMBERS:
                others[field.name] = field.number
        elif field.reading.kind == TIME:
            seconds = field.reading.seconds
            own = _rank(reader.votes, field.name, seconds, field.declared == TIME)
            if own > rank or (own == rank and (seconds, field.name) > (time, time_field)):
                rank = own
                time = seconds
                time_field = field.name
    if others:
        reader.consider(others)
        followed += [others[name] for name in reader.numbers[len(names) :]]

    reader.time_field = time_field if rank else None
    if not rank:  # each event takes a second
        time = reader.latest[2] + 1 if reader.latest else 1.0
    first, second, third = reader.latest or (time, time, time)
    reader.latest = second, third, time
    return values, time, max(min(first, second), min(max(first, second), third)), followed


def _rank(votes_of: dict[str, Any], field: str, time: float, is_declared: bool) -> int:
    """How likely it is the event's own time. Of two that are alike, the later one is."""
    last, votes = votes_of.get(field) or (time, 0)
    votes += _STEP_BACK if time < last - _DAY else time > last
    votes = max(-_MOST_VOTES, min(votes, _MOST_VOTES))
    if len(votes_of) < _MOST_TIMES or field in votes_of:
        votes_of[field] = time + 0.0, votes
    return 2 + 2 * is_declared + (votes > 0) if votes > _DISTRUSTED else is_declared


def as_bytes(value: Any) -> bytes:
    """One spelling, whether it came in JSON, a file or a frame. Empty for a gap.

    >>> [*map(as_bytes, [17, 17.0, " 17", "17.0", ["17"], "017", "N/A", None])]
    [b'17', b'17', b'17', b'17', b'17', b'017', b'', b'']
    """
    if type(value) is int:
        return b"%d" % value
    if value is None or value != value or value == {}:
        return b""
    if type(value) is list:
        return b"\n".join(map(as_bytes, value))
    if type(value) is not str:
        value = str(int(value) if type(value) is float and value.is_integer() else value).lower()
    if not (value.isascii() and value.isalnum()):
        value = tidy(value)
        whole = value.removesuffix(".0")
        value = whole if whole.isdigit() else value
    return b"" if value.lower() in GAPS else value.encode("utf-8", "surrogatepass")
