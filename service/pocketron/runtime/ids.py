"""What the log has decided of predictions with ids. The store holds their samples."""

import struct
import zlib
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from pocketron.errors import ConflictError, quote
from pocketron.learning.labels import Label, identity
from pocketron.learning.model import Model
from pocketron.runtime.receipts import Receipts
from pocketron.runtime.sealing import seal
from pocketron.store.contract.pending import TICKET_PREFIX, Pending, Stage

FORMAT = 3
GRACE_SECONDS = 24 * 3600.0  # for which a settled id can still be put right, at least

ASKED = struct.Struct("<8sqd")  # of an id: how its digest begins, its event, and when it expires
SPENT = struct.Struct("<4s?q")  # of a ticket: a `Settled`
OPTION = struct.Struct("<ff")  # its probability and its chance
UNKNOWN_LABEL = bytes(4)  # format 1 kept no digest of a label


class Remembered(NamedTuple):
    """What the champion or the challenger, by its number, answered when an id was predicted."""

    number: int
    label: Label | None
    said: bytes
    assumed: Label | None = None  # the default label, which it learned then


class Settled(NamedTuple):
    label: bytes  # its digest
    is_real: bool
    event: int


class Choice(NamedTuple):
    picked: int
    options: bytes

    @property
    def rows(self) -> list[tuple[float, float]]:
        return [*OPTION.iter_unpack(self.options)]


class Asked(Struct, array_like=True, omit_defaults=True, gc=False):
    """All that is kept of a prediction until its label comes, and for a while after."""

    x: bytes  # JSON
    answers: Sequence[Remembered]  # the one that was served first
    event: int = 0
    choice: Choice | None = None
    history: dict[str, bytes] | None = None  # the features of its entities, as they were then
    settled: Settled | None = None


class Unstored(NamedTuple):
    id: str
    digest: bytes
    asked: Asked
    expires: float

    @property
    def ticket(self) -> bytes:
        return ticket_of(self.asked.settled.event if self.asked.settled else self.asked.event)

    @property
    def stage(self) -> Stage:
        if self.asked.settled is None:
            return Stage.WAITING
        return Stage.LABELLED if self.asked.settled.is_real else Stage.DEFAULTED

    def record(self) -> Pending:
        return Pending(self.ticket, self.digest, seal(msgspec.msgpack.encode(self.asked), FORMAT))


class Ids:
    """An *event* is a prediction or a label of an id, numbered by its time in microseconds."""

    def __init__(self, packed: dict[str, bytes]) -> None:
        self.asked = Receipts(packed.get("asked", b""), ASKED.size)
        self.spent = Receipts(packed.get("spent", b""), SPENT.size)
        for name, size in ("tickets", 0), ("labels", 4):  # formats 1 and 2
            for ticket, label in Receipts(packed.get(name, b""), size).items():
                self.spent.add(ticket, SPENT.pack(label, True, 1))
        self.next_event = int.from_bytes(packed.get("events", b"")[:7])
        # What the store has yet to be told, by the record that decided it. Not part of the state.
        self.unstored: deque[list[Unstored]] = deque()

    def pack(self) -> dict[str, bytes]:
        events = self.next_event.to_bytes(7) if self.next_event else b""
        return {"asked": self.asked.pack(), "spent": self.spent.pack(), "events": events}

    def new_events(self, time: float, count: int, models: list[Model]) -> int:
        """Gives the number of the first. A model that is rolled back knows which ones it saw."""
        first = max(self.next_event, int(time * 1e6), 2)  # 1 is any of an earlier release
        for spans in (model.events for model in models if count):
            if spans and spans[-1][1] == self.next_event:
                spans[-1] = spans[-1][0], first + count
            else:
                spans.append((first, first + count))
        self.next_event = first + count if count else self.next_event
        return first

    def latest(self, ticket: bytes, settled: Settled | None) -> tuple[bytes, Settled | None]:
        """The store may lag the log, so this follows an id from the ticket that it had there."""
        while receipt := self.spent.get(ticket):
            settled = Settled(*SPENT.unpack(receipt))
            ticket = ticket_of(settled.event)
        return ticket, settled


def ticket_of(event: int) -> bytes:
    return TICKET_PREFIX + event.to_bytes(8)


def has_seen(model: Model, event: int) -> bool:
    return any(start <= event < end for start, end in model.events)


def label_digest(label: Any) -> bytes:
    return zlib.crc32(ascii(identity(label)).encode()).to_bytes(4)


def canonical(x: Any) -> bytes:
    return msgspec.json.encode(x, order="sorted")


def id_taken(sample_id: str) -> ConflictError:
    return ConflictError(f"the id {quote(sample_id)} is pending with another body; use a new id")
