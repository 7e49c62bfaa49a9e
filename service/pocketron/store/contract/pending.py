"""Samples that were predicted with an id: those that wait for their labels, and the latest settled.

The log decides what becomes of an id. The store keeps the outcome, so that no worker has to.
"""

from enum import IntEnum
from typing import NamedTuple, Protocol

PENDING_OVERHEAD_BYTES = 280  # about what a store spends on a record, beyond its bytes
QUEUED_BYTES = 1024 * 1024
SEARCHED_AT_ONCE = 500
# A key lists an id. Its first byte says which of the id's three keys it is, and the first two
# name its list.
KEY_BYTES = 18
TICKET_PREFIX = bytes(8)  # before a time. Tickets that lack it are random, from format 2 or before


class Stage(IntEnum):
    WAITING = 0
    LABELLED = 1  # only the latest `SETTLED_IDS` stay known
    DEFAULTED = 2
    REPORTED = 3  # it has its label, and is kept until the model has learned that


class Pending(NamedTuple):
    ticket: bytes  # each version of an id's record has a greater one
    digest: bytes  # of what was asked
    payload: bytes  # empty if an earlier release settled it

    def size(self, sample_id: str) -> int:
        return len(sample_id.encode()) + sum(map(len, self)) + PENDING_OVERHEAD_BYTES


class Version(NamedTuple):
    id: str
    record: Pending
    stage: Stage
    seconds: float  # from now, until it expires. Settling an id never brings that forward
    predicted: int = 0  # the time in its first ticket, by which a reported one keeps its place
    keys: bytes = b""  # three, joined, if it is listed


class Room(NamedTuple):
    used: int  # bytes, by ids that wait
    free: float  # in the whole store


class Waiting(NamedTuple):
    ids: int  # whose time has not run out
    oldest_ticket: bytes  # of those, or empty if only random ones are left
    least_seconds_left: float | None  # if the first to expire has a random ticket
    unlabelled: int  # ever remembered, less those whose labels came


class Queued(NamedTuple):
    """Records with their ids, in the order in which they were predicted."""

    in_turn: list[tuple[str, Pending]]
    late: list[tuple[str, Pending]]
    end: int  # when the first was predicted that did not fit in turn; or the `end` that was given


class Upcoming(NamedTuple):
    expiry_seconds: float | None  # until the first waiting id expires; below 0 if it has
    first_reported: int | None  # when the oldest reported id was predicted


class PendingSamples(Protocol):
    async def put(self, name: str, versions: list[Version], keep_overdue: bool) -> None:
        """Keep each, in order, unless a later one is there, or the model is not.

        Some of those whose time has run out go, but for waiting ones that are kept.
        """

    async def recall(
        self, name: str, ids: list[str], overdue_too: bool, durable: bool = True
    ) -> list[Pending | None]:
        """The record of each id, or None where it is unknown or has expired.

        Unless `durable`, the answer may come from a primary whose latest writes will be lost.
        """

    async def overdue(self, name: str, most: int) -> list[str]:
        """Waiting ids whose time has run out, the oldest first."""

    async def queued(self, name: str, start: int, end: int, most: int, late_share: float) -> Queued:
        """The first waiting or reported ids that were predicted from `start` and before `end`.

        The late ones are that share of the reported ids from before `start`, rounded up. Each list
        stops at `most`, or once it has `QUEUED_BYTES`.
        """

    async def listed(self, name: str, starts: list[bytes], most: int) -> list[tuple[bytes, str]]:
        """For each start, the next keys of its list with their ids, which may have expired."""

    async def search(
        self, name: str, needles: list[bytes], cursor: str
    ) -> tuple[list[tuple[str, Pending]], str]:
        """One short step through all records: those that hold any needle, and the next cursor.

        The first cursor and the last are empty. A record may be found twice.
        """

    async def erase(self, name: str, tickets: list[tuple[str, bytes]], floor: int) -> None:
        """Remove each id that has this ticket.

        All versions from before the time `floor` must have been put. From now until the model is
        replaced, `put` ignores those of ids that are gone, so that a slow worker revives none.
        """

    async def upcoming(self, name: str) -> Upcoming: ...

    async def forget_labelled(self, name: str) -> bool:
        """Make room by forgetting the oldest ids whose labels were learned. False if none were."""

    async def room(self, name: str) -> Room: ...

    async def waiting(self, name: str) -> Waiting: ...
