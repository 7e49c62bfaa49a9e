"""What the log has decided of predictions with ids. The store holds their samples."""

import struct
from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from pocketron.errors import ConflictError, quote
from pocketron.learning.labels import Label, label_checksum
from pocketron.learning.model import Model, Spans
from pocketron.learning.reports.flags import Flag
from pocketron.learning.turns import Count, Turns
from pocketron.runtime import ordering
from pocketron.runtime.receipts import Receipts
from pocketron.runtime.sealing import seal
from pocketron.store.contract.pending import TICKET_PREFIX, Pending, Stage, Version

FORMAT = 4
GRACE_SECONDS = 24 * 3600.0  # for which a settled id can still be put right, at least

ASKED = struct.Struct("<8sqd")  # of an id: how its digest begins, its event, and when it expires
SPENT = struct.Struct("<4s?q?4sq")  # of a ticket: a `Settled`
_SPENT_IN_FORMAT_3 = struct.Struct("<4s?q")
OPTION = struct.Struct("<ff")  # its probability and its chance
UNKNOWN_LABEL = bytes(4)  # format 1 kept no digest of a label
ERASED = b"\xff" * 4  # in the place of one


class Remembered(NamedTuple):
    """What the champion or the challenger, by its number, answered when an id was predicted."""

    number: int
    label: Label | None
    said: bytes
    assumed: Label | None = None  # the default label then, which its silence means


class Settled(NamedTuple):
    label: bytes  # its digest
    is_real: bool
    event: int
    is_queued: bool = False  # the label has yet to be learned
    # The last label that it was learned with, other than by silence at its turn, and that event.
    taught: bytes = UNKNOWN_LABEL
    taught_at: int = 0

    def as_taught(self) -> "Settled":
        return self._replace(is_queued=False, taught=self.label, taught_at=self.event)


class Report(NamedTuple):
    label: Label
    weight: float


class HeldLabel(NamedTuple):
    """A reviewer's label, which can be undone until it is taught."""

    label: Label
    until: float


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
    position: int = 0  # among the predictions that have turns
    report: Report | None = None  # while it is queued
    probability: float | None = None
    flag: Flag | None = None
    y: Label | None = None  # its real label, which a model that is rolled back may not know

    @property
    def assumed(self) -> Label | None:
        """None if there was no default label. Then it has no turn."""
        return self.answers[0].assumed

    @property
    def is_pending(self) -> bool:
        return self.settled is None or self.settled.is_queued

    @property
    def is_labelled(self) -> bool:
        return self.settled is not None and self.settled.is_real

    def keys(self) -> bytes:
        """By which the store lists it."""
        if self.flag is None:
            return b""
        return ordering.keys(self.flag, self.is_labelled, self.probability, self.event)


class TurnQueue(Turns):
    # The predictions that have not had their turn lie between these events; 0 before the first.
    start: Count = 0
    end: Count = 0
    reports: Count = 0  # that are queued
    forgotten: Sequence[tuple[int, int]] = ()  # events that a rollback went back past

    def holds(self, asked: Asked) -> bool:
        return asked.assumed is not None and 0 < self.start <= asked.event

    @property
    def length(self) -> int:
        return self.predictions - self.taken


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
        if self.asked.settled.is_queued:
            return Stage.REPORTED
        return Stage.LABELLED if self.asked.settled.is_real else Stage.DEFAULTED

    def version(self, now: float) -> Version:
        asked = self.asked
        record = Pending(self.ticket, self.digest, seal(msgspec.msgpack.encode(asked), FORMAT))
        return Version(self.id, record, self.stage, self.expires - now, asked.event, asked.keys())


class Ids:
    """An *event* is a prediction or a label of an id, numbered by its time in microseconds."""

    def __init__(self, packed: dict[str, bytes]) -> None:
        self.asked = Receipts(packed.get("asked", b""), ASKED.size)
        self.spent = Receipts(packed.get("settled", b""), SPENT.size)
        for name, size in ("tickets", 0), ("labels", 4):  # formats 1 and 2
            for ticket, label in Receipts(packed.get(name, b""), size).items():
                self.spent.add(ticket, SPENT.pack(*Settled(label, True, 1).as_taught()))
        for ticket, receipt in Receipts(packed.get("spent", b""), _SPENT_IN_FORMAT_3.size).items():
            settled = Settled(*_SPENT_IN_FORMAT_3.unpack(receipt))
            self.spent.add(ticket, SPENT.pack(*settled.as_taught()))
        self.queue = msgspec.json.decode(packed.get("queue", b"{}"), type=TurnQueue)
        self.next_event = int.from_bytes(packed.get("events", b"")[:7])
        self.held = msgspec.json.decode(packed.get("held", b"{}"), type=dict[str, HeldLabel])
        # What the store has yet to be told, by the record that decided it. Not part of the state.
        self.unstored: deque[list[Unstored]] = deque()
        self.unerased: list[tuple[list[tuple[str, bytes]], int]] = []  # each with its floor

    def pack(self) -> dict[str, bytes]:
        events = self.next_event.to_bytes(7) if self.next_event else b""
        return {
            "asked": self.asked.pack(),
            "settled": self.spent.pack(),
            "events": events,
            "queue": msgspec.json.encode(self.queue) if self.queue.predictions else b"",
        }

    def new_events(self, time: float, count: int, models: list[Model]) -> int:
        """Gives the number of the first. A model that is rolled back knows which ones it saw."""
        first = max(self.next_event, int(time * 1e6), 2)  # 1 is any of an earlier release
        for model in models if count else ():
            extend(model.events, self.next_event, first, first + count)
        self.next_event = first + count if count else self.next_event
        return first

    def forget_unseen(self, model: Model) -> None:
        """Void the queued reports that came after the checkpoint that it was restored from."""
        spans = [*(model.events or [(0, 0)]), (self.next_event, self.next_event)]
        if self.queue.predictions:
            self.queue.forgotten = [(end, start) for (_, end), (start, _) in pairwise(spans)]

    def latest(self, ticket: bytes, settled: Settled | None) -> tuple[bytes, Settled | None]:
        """The store may lag the log, so this follows an id from the ticket that it had there."""
        while receipt := self.spent.get(ticket):
            settled = Settled(*SPENT.unpack(receipt))
            ticket = ticket_of(settled.event)
        return ticket, settled

    def is_erased(self, ticket: bytes) -> bool:
        _, settled = self.latest(ticket, None)
        return settled is not None and settled.label == ERASED


def ticket_of(event: int) -> bytes:
    return TICKET_PREFIX + event.to_bytes(8)


def extend(spans: Spans, after: int, start: int, end: int) -> None:
    """Add a span. Nothing happened between `after` and `start`, so one that ends there goes on."""
    if spans and spans[-1][1] == after:
        spans[-1] = spans[-1][0], end
    else:
        spans.append((start, end))


def covers(spans: Sequence[tuple[int, int]], event: int) -> bool:
    return any(start <= event < end for start, end in spans)


def label_digest(label: Any) -> bytes:
    return label_checksum(label).to_bytes(4)


def label_of(model: Model, digest: bytes) -> Label | None:
    labels = [*model.labels.known, *(label for label, _ in model.labels.merged)]
    return next((y for y in labels if y is not None and label_digest(y) == digest), None)


def canonical(x: Any) -> bytes:
    return msgspec.json.encode(x, order="sorted")


def id_taken(sample_id: str) -> ConflictError:
    return ConflictError(f"the id {quote(sample_id)} is pending with another body; use a new id")
