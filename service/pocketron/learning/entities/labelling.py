"""How labels enter the histories: which count as positive, and those that are held back."""

from collections import deque
from functools import lru_cache
from typing import Annotated, NamedTuple

from msgspec import Meta

from pocketron.learning.entities.draft import EVENT, Draft, History, pasts
from pocketron.learning.entities.naming import label_name
from pocketron.learning.labels import Label, LabelSet, identity
from pocketron.learning.settings import Number

NO_SIDE = -1
Side = Annotated[int, Meta(ge=0, le=1)]


class Sides(NamedTuple):
    """One label's side; every other label has the other. So shares never change their sense."""

    label: Label
    side: Side


@lru_cache(maxsize=64)
def side_of(sides: Sides, label: Label | None, labels: LabelSet) -> int:
    if label is None:
        return NO_SIDE
    index = labels.index(label)
    is_same = identity(label) == identity(sides.label)
    is_same |= index is not None and index == labels.index(sides.label)  # it was renamed
    return sides.side if is_same else 1 - sides.side


def first_sides(labels: LabelSet, default: Label | None, first: Label) -> Sides:
    """As far as the model knows them when the first label comes."""
    if labels.multiclass:
        return Sides(first if default is None else default, 0)
    known = [Sides(label, side) for side, label in enumerate(labels.known) if label is not None]
    return known[0] if known else Sides(first, int(identity(first) == 1))


class Held(NamedTuple):
    """A label that came with its event, sooner than it would in live traffic."""

    time: Number
    side: Side
    name: Annotated[int, Meta(ge=0, lt=2**31)]
    events: list[Annotated[bytes, Meta(min_length=EVENT.size, max_length=EVENT.size)]]


class Holding:
    """Changes to the line of held labels, until they are `made`."""

    def __init__(self, line: deque[Held], seconds: float, most: int) -> None:
        self._line = line
        self._seconds = seconds
        self._most = most
        self._taken = 0
        self._added: deque[Held] = deque()

    def add(self, time: float, label: Label, side: int, history: History) -> None:
        events = [past[: EVENT.size] for past in pasts(history)]
        self._added.append(Held(time, side, label_name(label), events))

    def release(self, draft: Draft, now: float) -> None:
        while count := len(self._line) - self._taken + len(self._added):
            is_added = self._taken == len(self._line)
            first = self._added[0] if is_added else self._line[self._taken]
            if abs(now - first.time) < self._seconds and count <= self._most:
                return
            draft.label(first.events, first.side, NO_SIDE, first.name)
            if is_added:
                self._added.popleft()
            else:
                self._taken += 1

    def make(self) -> None:
        for _ in range(self._taken):
            self._line.popleft()
        self._line += self._added
