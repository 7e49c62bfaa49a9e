"""What applying a log produces: the model, and receipts for what it has already learned.

Applying is deterministic and total. Every worker gives each lesson the same outcome, and a
refused lesson changes nothing.
"""

import struct
from collections import OrderedDict
from typing import NamedTuple, Self

from pocketron import limits
from pocketron.errors import InputError
from pocketron.learning import saving
from pocketron.learning.batch import Batch, Matrix
from pocketron.learning.model import Model
from pocketron.runtime.lessons import DIGEST_BYTES, Lesson, seal, unseal

_KEY_RECEIPT = struct.Struct(f"<{DIGEST_BYTES}sQ")  # the body's fingerprint, and `samples` after it


class Outcome(NamedTuple):
    learned: int
    mistakes: int
    samples: int
    duplicate: bool
    rows_left_out: list[int]


class Receipts(OrderedDict[bytes, bytes]):
    """The latest digests, each with a value of fixed size."""

    @classmethod
    def unpack(cls, data: bytes, value_bytes: int) -> Self:
        size = DIGEST_BYTES + value_bytes
        if len(data) % size or len(data) > size * limits.REMEMBERED_KEYS:
            raise InputError("the export is inconsistent: its 'receipts' have the wrong length")
        return cls(struct.iter_unpack(f"{DIGEST_BYTES}s{value_bytes}s", data))

    def pack(self) -> bytes:
        return b"".join(map(bytes.__add__, self, self.values()))

    def add(self, digest: bytes, value: bytes = b"") -> None:
        self[digest] = value
        if len(self) > limits.REMEMBERED_KEYS:
            self.popitem(last=False)


class Ledger:
    def __init__(self, model: Model, receipts: dict[str, bytes] | None = None) -> None:
        self.model = model
        self._keys = Receipts.unpack((receipts or {}).get("keys", b""), _KEY_RECEIPT.size)
        self._tickets = Receipts.unpack((receipts or {}).get("tickets", b""), 0)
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
        tables = {"keys": self._keys, "tickets": self._tickets}
        return {name: table.pack() for name, table in tables.items() if table}

    @property
    def is_large(self) -> bool:
        """Whether describing or saving it would hold up other requests."""
        return self.model.memory.weights.size + len(self._keys) + len(self._tickets) > 10_000

    def apply(self, lesson: Lesson) -> Outcome | InputError:
        if lesson.key and (receipt := self._keys.get(lesson.key)):
            fingerprint, samples = _KEY_RECEIPT.unpack(receipt)
            if fingerprint != lesson.fingerprint:
                return InputError(
                    "this Idempotency-Key was already used with another body; "
                    "resend the same bytes, or use a new key"
                )
            return Outcome(0, 0, samples, True, [])
        try:
            mistakes, left_out = self._learn_late(lesson) if lesson.late else self._learn(lesson)
        except InputError as error:
            return error
        samples = self.model.samples
        if lesson.key:
            self._keys.add(lesson.key, _KEY_RECEIPT.pack(lesson.fingerprint, samples))
        return Outcome(len(lesson.batch.xs) - len(left_out), mistakes, samples, False, left_out)

    def _learn(self, lesson: Lesson) -> tuple[int, list[int]]:
        xs, labels, weights, _ = lesson.batch
        if len(labels) > 1 or isinstance(xs, Matrix):
            return self.model.learn(lesson.batch), []
        try:
            return self.model.learn_one(
                xs[0], labels[0], 1.0 if weights is None else weights[0]
            ), []
        except InputError as error:
            raise error.at(0) from None

    def _learn_late(self, lesson: Lesson) -> tuple[int, list[int]]:
        """Learn all rows but the late labels that are unknown or were learned before."""
        xs, labels, weights, _ = lesson.batch
        fresh = {
            late.ticket: late
            for late in reversed(lesson.late)
            if late.ticket and late.ticket not in self._tickets
        }
        given = {late.row: late.given for late in fresh.values()}
        left_out = {late.row for late in lesson.late} - given.keys()
        rows = [row for row in range(len(labels)) if row not in left_out]
        records = xs.records() if isinstance(xs, Matrix) else xs
        batch = Batch(
            [records[row] for row in rows],
            [labels[row] for row in rows],
            None if weights is None else [weights[row] for row in rows],
            {place: given[row] for place, row in enumerate(rows) if row in given},
        )
        try:
            mistakes = self.model.learn(batch)
        except InputError as error:
            raise error.at(None if error.index is None else rows[error.index]) from None
        for late in reversed(fresh.values()):
            self._tickets.add(late.ticket)
            self.unsettled[late.id] = late.ticket
        return mistakes, sorted(left_out)
