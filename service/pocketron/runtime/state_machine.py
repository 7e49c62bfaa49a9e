"""What applying a log produces: the model, and receipts for what it has already learned."""

import struct
from collections import OrderedDict
from typing import Any, Self

from msgspec import Struct

from pocketron.errors import InputError
from pocketron.learning import saving
from pocketron.learning.model import Model
from pocketron.runtime.garbage import drop_tracebacks
from pocketron.runtime.sealing import DIGEST_BYTES, seal, unseal

KEY_RECEIPT = struct.Struct(f"<{DIGEST_BYTES}sQ")  # the body's fingerprint, and `samples` after it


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
        packed, most = receipts or {}, model.edition.remembered_keys
        self.model = model
        self.keys = Receipts(packed.get("keys", b""), KEY_RECEIPT.size, most)
        self.tickets = Receipts(packed.get("tickets", b""), 0, most)
        # Ids whose labels were learned, for the store to be told. Not part of the state.
        self.unsettled: dict[str, bytes] = {}

    @classmethod
    def from_snapshot(cls, data: bytes) -> Self:
        return cls(*saving.from_binary(unseal(data)))

    @classmethod
    def from_export(cls, data: bytes) -> Self:
        return cls(*saving.from_json(data))

    def snapshot(self) -> bytes:
        return seal(saving.to_binary(self.model, self._receipts()))

    def export(self) -> bytes:
        return saving.to_json(self.model, self._receipts())

    def _receipts(self) -> dict[str, bytes]:
        tables = {"keys": self.keys, "tickets": self.tickets}
        return {name: table.pack() for name, table in tables.items() if table}

    @property
    def is_large(self) -> bool:
        """Whether describing or saving it would hold up other requests."""
        return self.model.arrays.weights.size + len(self.keys) + len(self.tickets) > 10_000

    def apply(self, record: "Record") -> Any:
        """The record's outcome, or the InputError with which it is refused."""
        try:
            return record.apply(self)
        except InputError as error:
            return error

    def check(self, record: "Record") -> bool | InputError:
        try:
            return record.check(self)
        except InputError as error:
            drop_tracebacks(error)
            return error


class Record(Struct, tag_field="kind", forbid_unknown_fields=True, omit_defaults=True):
    """One change to a model. It holds names and raw values, so it means the same on any worker."""

    def apply(self, machine: StateMachine) -> Any:
        """Make the change, or raise InputError and make none. Nothing else may decide which."""
        raise NotImplementedError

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
