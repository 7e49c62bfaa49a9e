"""When to learn a prediction whose silence means the default label: once a report is usually in.

Predictions wait in a queue, and are learned in the order in which they were made. So the model
sees an ordinary stream that runs a little behind. Ages and delays are counted in predictions.
"""

import math
from collections.abc import Sequence
from typing import Annotated, TypeVar

from msgspec import Meta, Struct

Item = TypeVar("Item")
Count = Annotated[int, Meta(ge=0, le=2**53)]

# Waiting costs little while the queue is at most this share of the samples learned, or once there
# are plenty of reports. Then a turn can come up to twice as late as the median report, unless
# nearly all are in sooner.
CHEAP_SHARE, NEARLY_ALL = 1 / 3, 0.9
SPREAD = 4  # reports that missed their turn are spread over the next 1/SPREAD of the queue
PAUSES_TO_WAIT = 2  # for the next reports
PAUSE_FADING = 0.1  # with each prediction
REMEMBERED_REPORTS = 1000
PLENTY_OF_REPORTS = REMEMBERED_REPORTS // 2  # as many are left when they are halved
LARGEST_STEP = 100  # turns that may wait for each other, since a few cost as much as one
_DIGITS = 4  # binary ones, to which a delay is rounded


class Turns(Struct):
    """A prediction's *position* is the number of those before it."""

    predictions: Count = 0
    taken: Count = 0  # the positions before this one have had their turn
    # How many reports came with each delay, since the position `watched_from`.
    delays: dict[Count, Annotated[float, Meta(ge=0, le=2**53)]] = {}
    watched_from: Count = 0
    reported_at: Count = 0  # how many predictions had been made when the latest report came
    pause: Annotated[float, Meta(ge=0, le=2**53)] = 0.0  # the longest between reports, of late

    def note_report(self, position: int) -> None:
        pause = self.predictions - max(self.reported_at, self.watched_from)
        self.pause = max(float(pause), self.pause - PAUSE_FADING * pause)
        self.reported_at = self.predictions
        delay = max(self.predictions - 1 - position, 0)
        delay -= delay % _precision(delay)
        self.delays[delay] = self.delays.get(delay, 0.0) + 1.0
        watched = self.predictions - self.watched_from
        if watched > SPREAD * max(self.delays) and sum(self.delays.values()) > REMEMBERED_REPORTS:
            # Halved, the same rates of reports hold for half as long a watch.
            self.delays = {key: count / 2 for key, count in self.delays.items() if count > 0.1}
            self.watched_from += watched // 2

    def age(self, samples: int) -> int | None:
        """At which a turn comes, for a model that has learned so many. None before any report."""
        if not self.delays:
            return None
        median, nearly_all = self._quantiles(0.5, NEARLY_ALL)
        is_plenty = sum(self.delays.values()) >= PLENTY_OF_REPORTS
        # A delay includes the wait for its batch, which `due` allows for anyway.
        cheap = max(int(CHEAP_SHARE * samples), is_plenty * (nearly_all - int(self.pause)))
        return max(median, min(cheap, 2 * median, nearly_all))

    def due(self, samples: int) -> int:
        """The position before which turns are due.

        Between two batches of reports silence says nothing, so turns wait for the next batch,
        unless that is overdue.
        """
        age = self.age(samples)
        now = max(self.reported_at, self.predictions - int(PAUSES_TO_WAIT * self.pause))
        end = 0 if age is None else now - age
        return end if end > self.taken + min(samples // LARGEST_STEP, LARGEST_STEP) else self.taken

    def late_share(self, turns: int) -> float:
        """Of the reports that missed their turn, the share to learn among so many turns."""
        return min(SPREAD * turns / max(self.predictions - self.taken, 1), 1.0)

    def _quantiles(self, *shares: float) -> list[int]:
        """Of the delays. A long one has had fewer chances to be seen, and so counts for more.

        One report more is taken to be still on its way, later than any that could be seen.
        """
        watched = max(self.predictions - self.watched_from, 1)
        rates = [
            (delay + _precision(delay) - 1, count / max(min(self.predictions - delay, watched), 1))
            for delay, count in sorted(self.delays.items())
        ]
        total = math.fsum(rate for _, rate in rates) + 1 / watched
        reached = 0.0
        found: list[int] = []
        for delay, rate in rates:
            reached += rate
            found += [delay for share in shares[len(found) :] if reached >= share * total]
        return found + [self.predictions] * (len(shares) - len(found))


def interleaved(in_turn: Sequence[Item], late: Sequence[Item]) -> list[Item]:
    """The late ones spread evenly among the others, so that a day's batch of reports is no run.

    >>> "".join(interleaved("abcdef", "XY"))
    'abXcdYef'
    """
    mixed: list[Item] = []
    start = 0
    for number, item in enumerate(late, 1):
        end = number * len(in_turn) // (len(late) + 1)
        mixed += [*in_turn[start:end], item]
        start = end
    return [*mixed, *in_turn[start:]]


def _precision(delay: int) -> int:
    return 1 << max(delay.bit_length() - _DIGITS, 0)
