"""What the service needs from a store. One suite of tests holds every store to it.

A store keeps, for each model, a log, the latest snapshot, a summary, checkpoints, and the
pending late labels. It treats their contents as bytes, unless they are a `Reference`. Any call may
raise `UnavailableError`, after which a write may or may not have happened.
"""

from typing import NamedTuple, Protocol

from pocketron.store.contract.blobs import Blobs
from pocketron.store.contract.log import TOKEN_BYTES, Log, Summary, damaged
from pocketron.store.contract.pending import PendingSamples

__all__ = ["TOKEN_BYTES", "Remark", "Store", "Summary", "damaged"]


class Remark(NamedTuple):
    """For the log."""

    event: str
    detail: str


class Store(Protocol):
    description: str  # safe to print: it holds no password
    log: Log
    blobs: Blobs
    pending: PendingSamples

    async def probe(self, name: str | None = None) -> None:
        """Raise unless the store takes writes now: for this model, or for all."""

    async def remarks(self) -> list[Remark]:
        """What its owner should know of its set-up. It is asked often, and may do chores then."""

    async def flush(self) -> None:
        """Wait a while for what any worker has erased to leave the store's files, if it can."""

    async def close(self) -> None: ...
