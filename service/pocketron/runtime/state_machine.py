"""What applying a log produces: the model, its challenger, and receipts for what was learned."""

import struct
from collections import OrderedDict, deque
from typing import Any, ClassVar, Self

import msgspec
from msgspec import Struct

from pocketron import limits
from pocketron.errors import InputError, PocketronError
from pocketron.learning import saving
from pocketron.learning.model import Model
from pocketron.learning.reports.types import Change
from pocketron.runtime.challenger import Challenger
from pocketron.runtime.garbage import drop_tracebacks
from pocketron.runtime.sealing import DIGEST_BYTES, seal, unseal

KEY_RECEIPT = struct.Struct(f"<{DIGEST_BYTES}sQ")  # the body's fingerprint, and `samples` after it
UNKNOWN_LABEL = bytes(4)  # a ticket's receipt is a digest of its label, which format 1 lacks
_MOST_CHANGES = 100
_HUGE_BYTES = 8 * limits.MIB


class Receipts(OrderedDict[bytes, bytes]):
    """The latest digests, each with a value of fixed size."""

    def __init__(self, packed: bytes, value_bytes: int, most: int) -> None:
        size = DIGEST_BYTES + value_bytes
        if len(packed) % size or len(packed) > size * most:
            raise InputError("the export is inconsistent: its 'receipts' have the wrong length")
        super().__init__(struct.iter_unpack(f"{DIGEST_BYTES}s{value_bytes}s", packed))
        self._most = most

    def pack(self) -> bytes:
        return b"".join(map(bytes.__add__, self, self.values()))

    def add(self, digest: bytes, value: bytes = b"") -> None:
        self[digest] = value
        if len(self) > self._most:
            self.popitem(last=False)


class StateMachine:
    """Only records change it."""

    def __init__(self, model: Model, receipts: dict[str, bytes] | None = None) -> None:
        packed, most = receipts or {}, limits.REMEMBERED_KEYS
        self.model = model
        self.keys = Receipts(packed.get("keys", b""), KEY_RECEIPT.size, most)
        self.tickets = Receipts(packed.get("labels", b""), len(UNKNOWN_LABEL), most)
        self.tickets.update(
            dict.fromkeys(Receipts(packed.get("tickets", b""), 0, most), UNKNOWN_LABEL)
        )
        try:
            self.number, self.models_made, changes = msgspec.msgpack.decode(
                packed.get("changes", msgspec.msgpack.encode((0, 0, []))),
                type=tuple[int, int, list[Change]],
            )
            self.sources = msgspec.json.decode(
                packed.get("sources", b"{}"), type=dict[str, str | int]
            )
        except msgspec.DecodeError:
            raise InputError("the export is inconsistent: its 'receipts' cannot be read") from None
        self.changes = deque(changes, _MOST_CHANGES)
        self.challenger: Challenger | None = None
        # Ids whose labels were learned, for the store to be told. Not part of the state.
        self.unsettled: dict[str, bytes] = {}

    @classmethod
    def from_snapshot(cls, data: bytes) -> Self:
        model, receipts = saving.from_binary(unseal(data))
        machine = cls(model, receipts)
        if "challenger" in receipts:
            machine.challenger = Challenger.unpack(receipts["challenger"])
        return machine

    @classmethod
    def from_export(cls, data: bytes) -> Self:
        return cls(*saving.from_json(data))

    def snapshot(self) -> bytes:
        rival = {"challenger": self.challenger.pack()} if self.challenger else {}
        return seal(saving.to_binary(self.model, self._receipts() | rival))

    def export(self, private: bool = True) -> bytes:
        return saving.to_json(self.model, self._receipts())

    def _receipts(self) -> dict[str, bytes]:
        changes = self.number, self.models_made, [*self.changes]
        parts = {
            "keys": self.keys.pack(),
            "sources": msgspec.json.encode(self.sources) if self.sources else b"",
            "labels": self.tickets.pack(),
            "changes": msgspec.msgpack.encode(changes) if self.changes else b"",
        }
        return {name: part for name, part in parts.items() if part}

    @property
    def is_large(self) -> bool:
        """Whether describing or saving it would hold up other requests."""
        size = self.size_bytes + 100 * (len(self.keys) + len(self.tickets))
        return size > limits.MIB or self.challenger is not None

    @property
    def size_bytes(self) -> int:
        """About as many as its snapshot has."""
        return sum(it.learner.size_bytes for it in self.models)

    @property
    def is_huge(self) -> bool:
        """Whether even one sample can take long, by making its arrays grow."""
        return self.size_bytes > _HUGE_BYTES

    @property
    def must_compile(self) -> bool:
        return not all(model.is_compiled for model in self.models)

    @property
    def models(self) -> list[Model]:
        return [self.model, self.challenger.model] if self.challenger else [self.model]

    def apply(self, record: "Record") -> Any:
        """The record's outcome, or the error with which it is refused."""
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
    def creates_model(self) -> bool:
        return False

    @property
    def speed(self) -> int:
        """How many times sooner it is applied than as many bytes of JSON samples."""
        return 1
