"""A model's log, with its latest snapshot and its summary."""

from typing import Literal, NamedTuple, Protocol

from pocketron import limits
from pocketron.errors import ConflictError, DamagedError, LostError

TOKEN_BYTES = 16
PAGE_BYTES = 8 * limits.MIB
PAGE_ENTRIES = 2_000


class Position(NamedTuple):
    """A place in a log. A failover or a new model can reuse the number, but never the token."""

    number: int
    token: bytes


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


class Extent(NamedTuple):
    generation: int  # it rises when the model is deleted or replaced, and at no other time
    first: int  # the number of the oldest entry, or 0 with no log


Summary = dict[str, str]
Job = Literal["save", "fit"]


class Listing(NamedTuple):
    name: str
    overview: str  # the summary's field of that name
    behind: bool  # whether the log has grown since the summary


class Log(Protocol):
    async def create(
        self, name: str, token: bytes, snapshot: bytes, summary: Summary, replace: bool = False
    ) -> bool:
        """Start a log at `Position(1, token)`. False if the name is taken, unless replacing.

        Replacing keeps the pending ids and the checkpoints.
        """

    async def load(self, name: str) -> Snapshot | None:
        """The latest snapshot, or None if there is no such model."""

    async def last_snapshot(self, name: str) -> Snapshot | None:
        """Of a damaged model, whatever the state of its log. None if it cannot be found."""

    async def entries(self, name: str, after: int) -> list[Entry]:
        """Of a damaged model: a page of those that are left after this number, gaps and all."""

    async def exchange(
        self, name: str, after: Position, token: bytes = b"", payload: bytes = b""
    ) -> Page | None:
        """Read the entries after a position and, given a token, append one in the same step.

        The append happens only if the page is complete and no entry in it has that token. The
        new entry then ends the page, without its payload. None means that the log no longer has
        `after`, and that nothing was written.
        """

    async def save_snapshot(
        self, name: str, snapshot: Snapshot, least_backlog_bytes: int, erase: Summary | None = None
    ) -> bool:
        """Replace the snapshot and trim the log behind the old one, in one step.

        To `erase`, give the summary to go with it. Then neither the old one nor any payload up to
        the snapshot is left in the store's files.
        False, with nothing written, unless the position is in the log and later than the old
        snapshot's, and the backlog is still that large.
        """

    async def save_summary(self, name: str, position: Position, summary: Summary) -> None:
        """Replace the summary, if the position is in the log and later than the old one's."""

    async def delete(self, name: str) -> bool:
        """Remove all that belongs to a model. False if there was none."""

    async def extent(self, name: str) -> Extent:
        """To tell why the log no longer has a position."""

    async def mark_lost(self, name: str, generation: int) -> bool:
        """If it is gone though not deleted, `load` says so until it is deleted or replaced.

        False if it is not gone, or was marked already.
        """

    async def listings(self, after: str = "", limit: int = limits.MODELS) -> list[Listing]:
        """The models, by name."""

    async def claim(self, name: str, seconds: float, job: Job = "save") -> bool:
        """False while an earlier claim to that job lasts. It spares workers from all doing it."""


def damaged(name: str, what: str) -> DamagedError:
    return DamagedError(
        f"model '{name}' is out of service: {what}. Its stored data is left as it is; roll back "
        "to a checkpoint, restore the store from a backup, import an export with ?replace=true, "
        "or delete the model"
    )


def lost(name: str) -> LostError:
    return LostError(
        f"the store has lost model '{name}': it was evicted or flushed, or never reached the disk. "
        "Roll back to its checkpoint before-store-went-back-…, restore the store, import an "
        "export with ?replace=true, or delete the model to start afresh"
    )


def too_many_models() -> ConflictError:
    return ConflictError(f"the store is at its limit of {limits.MODELS:,} models; delete one")
