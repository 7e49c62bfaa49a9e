"""What applying a log produces: the model, its challenger, and receipts for what was learned."""

import struct
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pocketron import limits
from pocketron.errors import InputError, PocketronError
from pocketron.learning import saving
from pocketron.learning.entities.history import Entities
from pocketron.learning.model import Model
from pocketron.learning.reports import types
from pocketron.learning.reports.metrics import score
from pocketron.learning.reports.state import state
from pocketron.learning.reports.verdicts import Served
from pocketron.runtime.challenger import Challenger
from pocketron.runtime.choices import ChoiceCounts
from pocketron.runtime.garbage import drop_tracebacks
from pocketron.runtime.ids import HeldLabel, Ids, TurnQueue
from pocketron.runtime.receipts import Receipts
from pocketron.runtime.sealing import DIGEST_BYTES, seal, unseal

KEY_RECEIPT = struct.Struct(f"<{DIGEST_BYTES}sQ")  # the body's fingerprint, and `samples` after it
_MOST_CHANGES = 100
_HUGE_BYTES = 8 * limits.MIB


class Traffic(Struct):
    """What an import keeps of the model that it replaces, whose ids still get turns and labels."""

    turns: TurnQueue = msgspec.field(default_factory=TurnQueue)
    choices: ChoiceCounts = msgspec.field(default_factory=ChoiceCounts)
    held: dict[str, HeldLabel] = {}


class Kept(NamedTuple):
    """What a checkpoint holds."""

    model: Model
    entity_labels: dict[str, bytes]


class StateMachine:
    """Only records change it."""

    def __init__(self, model: Model, receipts: dict[str, bytes] | None = None) -> None:
        packed = receipts or {}
        self.model = model
        self.keys = Receipts(packed.get("keys", b""), KEY_RECEIPT.size)
        try:
            self.ids = Ids(packed)
            self.number, self.models_made, changes = msgspec.msgpack.decode(
                packed.get("changes", msgspec.msgpack.encode((0, 0, []))),
                type=tuple[int, int, list[types.Change]],
            )
            decode = msgspec.json.decode
            self.sources = decode(packed.get("sources", b"{}"), type=dict[str, str | int])
            self.choices = decode(packed.get("choices", b"{}"), type=ChoiceCounts)
            self._forgotten = decode(packed.get("forgotten", b"[0,0,0]"), type=tuple[int, int, int])
        except msgspec.DecodeError:
            raise InputError("the export is inconsistent: its 'receipts' cannot be read") from None
        self.changes = deque(changes, _MOST_CHANGES)
        self.challenger: Challenger | None = None
        self.entities = Entities(packed)
        self.entities.serve(self.models)
        self.is_old = False  # it rests on a snapshot of an earlier format. Not part of the state
        self.erasures = 0  # of records that the log must not keep. Likewise

    @classmethod
    def from_snapshot(cls, data: bytes) -> Self:
        document = unseal(data)
        model, receipts = saving.from_binary(document)
        machine = cls(model, receipts)
        machine.is_old = saving.version_of(document) < saving.old.latest_version()
        if machine.is_old and machine.keeps_overdue:  # its ids' positions were among its samples
            machine.ids.queue = TurnQueue(model.samples, model.samples, watched_from=model.samples)
        if "challenger" in receipts:
            machine.challenger = Challenger.unpack(receipts["challenger"])
            machine.entities.serve(machine.models)
        return machine

    @classmethod
    def from_export(cls, data: bytes, traffic: Traffic | None = None) -> Self:
        machine = cls(*saving.from_json(data))
        ids, model = machine.ids, machine.model
        ids.next_event = 0  # the model has missed whatever came after the export
        ids.asked = Ids({}).asked  # the store alone knows which of them wait here
        ids.held = traffic.held if traffic else {}
        if traffic and traffic.choices.count:
            machine.choices = traffic.choices
        if not (traffic and traffic.turns.predictions):  # its ids stayed behind
            ids.queue = replace(ids.queue, taken=ids.queue.predictions, start=0, end=0, reports=0)
            return machine
        ids.queue = live = traffic.turns
        ids.spent = Ids({}).spent  # the store knows best, and turns must agree with it
        # Any later turns that it has taken were another log's.
        model.turns = [
            (start, min(end, live.start)) for start, end in model.turns if start < live.start
        ]
        return machine

    def snapshot(self) -> bytes:
        rival = {"challenger": self.challenger.pack()} if self.challenger else {}
        held = {"held": msgspec.json.encode(self.ids.held)} if self.ids.held else {}
        return seal(saving.to_binary(self.model, self._receipts() | rival | held))

    def kept(self) -> Kept:
        return Kept(self.model, self.entities.saved_labels())

    def export(self) -> bytes:
        return saving.to_json(self.model, self._receipts())

    def state(self, name: str, most_fields: int | None = None) -> types.State:
        found = state(self.model, name, most_fields, self.served())
        found.sources, found.choices = self.sources, self.choices.report() or msgspec.UNSET
        found.entities = self.entities.report()
        return found

    def served(self, with_rival: bool = True) -> Served:
        """What the verdicts need beside the model."""
        challenger = self.challenger if with_rival else None
        rival = challenger.comparison(self.model, False) if challenger else None
        swaps = [done.change for done in self.changes if done.change in ("challenger", "promotion")]
        choices = self.choices
        return Served(rival, swaps[-1:] == ["promotion"], choices.report(), choices.gain_errors())

    def _receipts(self) -> dict[str, bytes]:
        changes = self.number, self.models_made, [*self.changes]
        parts = self.ids.pack() | {
            "keys": self.keys.pack(),
            "sources": msgspec.json.encode(self.sources) if self.sources else b"",
            "choices": msgspec.json.encode(self.choices) if self.choices != ChoiceCounts() else b"",
            "forgotten": msgspec.json.encode(self._forgotten) if any(self._forgotten) else b"",
            "changes": msgspec.msgpack.encode(changes) if self.changes else b"",
        }
        return {name: part for name, part in parts.items() if part} | self.entities.pack()

    @property
    def totals(self) -> list[int]:
        """Samples, mistakes and errors, with those taken back: a counter must not fall."""
        model = self.model
        own = model.samples, model.learner.perceptron.mistakes, score(model, "served").errors
        return [*map(sum, zip(own, self._forgotten, strict=True))]

    @contextmanager
    def keeping_totals(self, may_rise: bool = False) -> Iterator[None]:
        before = self.totals
        yield
        fallen = (old - new for old, new in zip(before, self.totals, strict=True))
        more = [max(it, 0) if may_rise else it for it in fallen]
        self._forgotten = tuple(map(sum, zip(self._forgotten, more, strict=True)))  # type: ignore[assignment]

    @property
    def is_large(self) -> bool:
        """Whether describing or saving it would hold up other requests."""
        receipts = len(self.keys) + len(self.ids.asked) + len(self.ids.spent)
        return self.size_bytes + 100 * receipts > limits.MIB or self.challenger is not None

    @property
    def size_bytes(self) -> int:
        """About as many as its snapshot has."""
        return sum(it.learner.size_bytes for it in self.models) + self.entities.table.held.nbytes

    @property
    def is_huge(self) -> bool:
        """Whether even one sample can take long, by making its arrays grow."""
        return self.size_bytes > _HUGE_BYTES

    @property
    def models(self) -> list[Model]:
        return [self.model, self.challenger.model] if self.challenger else [self.model]

    @property
    def keeps_overdue(self) -> bool:
        """Whether an id whose time has run out is still to be learned."""
        return self.model.settings.default_label is not None

    def apply(self, record: "Record") -> Any:
        """The record's outcome, or the error with which it is refused."""
        for model in self.models:
            model.runner.fits_trees = False  # they come as records
        # It read its samples from the store just before one of them was erased.
        self.erasures += any(map(self.ids.is_erased, record.tickets))
        try:
            return record.apply(self)
        except PocketronError as error:
            return error

    def check(self, record: "Record") -> bool | PocketronError:
        try:
            return record.check(self)
        except PocketronError as error:
            drop_tracebacks(error)
            return error


class Record(Struct, tag_field="kind", forbid_unknown_fields=True, omit_defaults=True):
    """One change to a model. It holds names and raw values, so it means the same on any worker."""

    is_slow: ClassVar[bool] = False  # however small it is

    def apply(self, machine: StateMachine) -> Any:
        """Make the change, or raise a PocketronError and make none, by the machine alone."""
        raise NotImplementedError

    def verify(self) -> None:
        """Raise if it holds what this release does not know, and so must not merely refuse."""

    def check(self, machine: StateMachine) -> bool:
        """Raise as `apply` would. True if a state that lags the log could easily judge wrong."""
        return False

    @property
    def tickets(self) -> Iterable[bytes]:
        """Of the remembered samples that it holds."""
        return ()

    @property
    def creates_model(self) -> bool:
        return False

    @property
    def speed(self) -> int:
        """How many times sooner it is applied than as many bytes of JSON samples."""
        return 1
