"""What the service needs from a store. One suite of tests holds every store to it.

A store keeps, for each model, a log, the latest snapshot, a summary, checkpoints, and the
pending late labels. It treats their contents as bytes, unless they are a `Reference`. Any call may
raise `UnavailableError`, after which a write may or may not have happened.
"""

import re
from typing import NamedTuple, Protocol, Self

from pocketron import limits
from pocketron.errors import (
    BusyError,
    ConflictError,
    DamagedError,
    LostError,
    UnavailableError,
    quote,
)

TOKEN_BYTES = 16
PAGE_BYTES = 8 * limits.MIB
PAGE_ENTRIES = 2_000
PENDING_OVERHEAD_BYTES = 200  # about what a store spends on a pending record, beyond its bytes
DEFAULTED_SECONDS = 24 * 3600  # how long an id that got its default label is still known
LOOSE_PIECES_SECONDS = 120  # how long pieces that nothing holds last, from the latest that was put
PIECE_LOST = "lost a piece of a large value before the last one came"

_match_reference = re.compile(rb"pieces:([0-9a-f]+):([0-9]{1,9}):([0-9]{1,15})").fullmatch


class Position(NamedTuple):
    """A place in a log. A failover or a new model can reuse the number, but never the token."""

    number: int
    token: bytes


class Reference(NamedTuple):
    """Stands for a large value, as a snapshot, a checkpoint or a payload. See pieces.py.

    A write that brings one fails, with nothing written, unless all of its pieces are there.
    """

    value: str
    pieces: int
    size: int

    def encode(self) -> bytes:
        return f"pieces:{self.value}:{self.pieces}:{self.size}".encode()

    @classmethod
    def decode(cls, data: bytes) -> Self | None:
        found = _match_reference(data)
        return cls(found[1].decode(), int(found[2]), int(found[3])) if found else None


def size_of(data: bytes) -> int:
    reference = Reference.decode(data)
    return reference.size if reference else len(data)


class Entry(NamedTuple):
    position: Position
    payload: bytes


class Page(NamedTuple):
    entries: list[Entry]
    complete: bool  # whether it reaches the end of the log
    backlog_bytes: int  # appended since the latest snapshot


class Snapshot(NamedTuple):
    position: Position
    data: bytes


Summary = dict[str, str]


class Listing(NamedTuple):
    name: str
    overview: str  # the summary's field of that name
    behind: bool  # whether the log has grown since the summary


class Pending(NamedTuple):
    """A sample that waits for its label. Once that is learned, `payload` is empty."""

    ticket: bytes  # random; it tells this use of an id from an earlier one
    digest: bytes  # of the sample's x
    payload: bytes


class Waiting(NamedTuple):
    ids: int  # whose time has not run out
    least_seconds_left: float
    unlabelled: int  # ever remembered, less those whose labels came


class Remark(NamedTuple):
    """For the log, at start."""

    event: str
    detail: str


class Store(Protocol):
    description: str  # safe to print: it holds no password

    async def create(
        self, name: str, token: bytes, snapshot: bytes, summary: Summary, replace: bool = False
    ) -> bool:
        """Start a log at `Position(1, token)`. False if the name is taken, unless replacing.

        Replacing keeps the pending ids and the checkpoints.
        """

    async def load(self, name: str) -> Snapshot | None:
        """The latest snapshot, or None if there is no such model."""

    async def exchange(
        self, name: str, after: Position, token: bytes = b"", payload: bytes = b""
    ) -> Page | None:
        """Read the entries after a position and, given a token, append one in the same step.

        The append happens only if the page is complete and no entry in it has that token. The
        new entry then ends the page, without its payload. None means that the log no longer has
        `after`, and that nothing was written.
        """

    async def save_snapshot(self, name: str, snapshot: Snapshot, least_backlog_bytes: int) -> bool:
        """Replace the snapshot and trim the log behind the old one, in one step.

        False, with nothing written, unless the position is in the log and later than the old
        snapshot's, and the backlog is still that large.
        """

    async def save_summary(self, name: str, position: Position, summary: Summary) -> None:
        """Replace the summary, if the position is in the log and later than the old one's."""

    async def delete(self, name: str) -> bool:
        """Remove all that belongs to a model. False if there was none."""

    async def has_lost(self, name: str, unseen_seconds: float) -> bool:
        """Of a model that was there so long ago and is not now. False if it was deleted.

        Once true, `load` tells every worker, until the model is deleted or replaced.
        """

    async def listings(self, after: str = "", limit: int = limits.MODELS) -> list[Listing]:
        """The models, by name."""

    async def remember(
        self,
        name: str,
        records: dict[str, Pending],
        lifetime_seconds: float,
        most_bytes: int,
        keep_overdue: bool = False,
    ) -> bool:
        """Keep samples by id, all or none. False if there is no such model.

        A repeat with the same digest keeps its ticket, and stays settled if it was. Raises
        `ConflictError` for a waiting id with another digest, and `BusyError` past `most_bytes`,
        which only waiting ids count toward. Those whose time has run out go, unless kept.
        """

    async def recall(
        self, name: str, ids: list[str], overdue_too: bool = False
    ) -> list[Pending | None]:
        """The record of each id, or None where it is unknown or has expired."""

    async def settle(self, name: str, tickets: dict[str, bytes], labelled: bool = True) -> None:
        """Drop the payloads of ids that were learned, where the ticket still matches.

        They were `labelled`, or else their time ran out. The latest `SETTLED_IDS` stay known.
        """

    async def overdue(self, name: str, most: int) -> list[str]:
        """Unsettled ids whose time has run out, the oldest first."""

    async def waiting(self, name: str) -> Waiting: ...

    async def save_checkpoint(
        self, name: str, position: Position, checkpoint: str, about: bytes, data: bytes
    ) -> bool:
        """Add or replace one. False, with nothing written, unless the position is in the log."""

    async def checkpoints(self, name: str) -> list[bytes]:
        """The `about` of each."""

    async def load_checkpoint(self, name: str, checkpoint: str) -> bytes | None: ...

    async def drop_checkpoint(self, name: str, checkpoint: str) -> bool:
        """False if there was none."""

    async def put_piece(
        self, name: str, value: str, number: int, piece: bytes, bytes_left: int
    ) -> None:
        """Refused if what is left of the value, this piece included, would fill the store."""

    async def piece(self, name: str, value: str, number: int) -> bytes | None: ...

    async def drop_pieces(self, name: str, value: str) -> None:
        """Unless something holds them."""

    async def claim(self, name: str, seconds: float) -> bool:
        """False while an earlier claim lasts. It spares workers from all doing one long job."""

    async def probe(self, name: str | None = None) -> None:
        """Raise unless the store takes writes now: for this model, or for all."""

    async def warnings(self) -> list[str]:
        """The ways in which this store is set up to lose acknowledged samples."""

    async def remarks(self) -> list[Remark]:
        """What else its owner should know of its set-up."""

    async def close(self) -> None: ...


def damaged(name: str, what: str) -> DamagedError:
    return DamagedError(
        f"model '{name}' is out of service: {what}. Its stored data is left as it is; restore the "
        "store from a backup, import an export with ?replace=true, or delete the model"
    )


def lost(name: str) -> LostError:
    return LostError(
        f"the store has lost model '{name}': it was evicted or flushed, or never reached the disk. "
        "Restore the store; or export a worker's copy (?stale=true, or --stale) and import it "
        "in the model's place; or delete the model to start afresh"
    )


def no_room(store: str, size: int) -> UnavailableError:
    return UnavailableError(f"{store} is too full to take {size:,} more bytes")


def too_many_models() -> ConflictError:
    return ConflictError(f"the store is at its limit of {limits.MODELS:,} models; delete one")


def id_taken(sample_id: str) -> ConflictError:
    return ConflictError(f"the id {quote(sample_id)} is pending with another 'x'; use a new id")


def too_many_pending(most_bytes: int) -> BusyError:
    return BusyError(
        f"the model's pending samples are at their limit of {most_bytes:,} bytes; "
        "send their labels, or wait for them to expire"
    )
