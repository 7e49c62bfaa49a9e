"""Samples that wait for their labels, by id."""

from typing import NamedTuple, Protocol

from pocketron.errors import BusyError, ConflictError, quote

PENDING_OVERHEAD_BYTES = 200  # about what a store spends on a pending record, beyond its bytes
DEFAULTED_SECONDS = 24 * 3600  # how long an id that got its default label is still known


class Pending(NamedTuple):
    """A sample that waits for its label. Once that is learned, `payload` is empty."""

    ticket: bytes  # random; it tells this use of an id from an earlier one
    digest: bytes  # of the sample's x
    payload: bytes


class Waiting(NamedTuple):
    ids: int  # whose time has not run out
    least_seconds_left: float
    unlabelled: int  # ever remembered, less those whose labels came


class PendingSamples(Protocol):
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


def id_taken(sample_id: str) -> ConflictError:
    return ConflictError(f"the id {quote(sample_id)} is pending with another 'x'; use a new id")


def too_many_pending(most_bytes: int) -> BusyError:
    return BusyError(
        f"the model's pending samples are at their limit of {most_bytes:,} bytes; "
        "send their labels, or wait for them to expire"
    )
