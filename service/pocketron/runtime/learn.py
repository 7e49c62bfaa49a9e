"""The record that learns one request's samples, each at most once."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from pocketron.errors import InputError
from pocketron.learning.batch import Batch, Inputs, Matrix
from pocketron.learning.labels import Label
from pocketron.learning.reports.warnings import new_warnings
from pocketron.runtime.state_machine import KEY_RECEIPT, Record, StateMachine

_MATRIX_SPEED = 16


class Packed:
    """Samples' `x`, written as JSON, or as names and a matrix of little-endian doubles."""

    def __init__(self, xs: Inputs) -> None:
        self.xs = xs

    def to_stored(self) -> tuple[Sequence[str] | None, bytes]:
        if isinstance(self.xs, Matrix):
            return self.xs.names, self.xs.values.astype("<f8", copy=False).tobytes()
        return None, msgspec.json.encode(self.xs)

    @classmethod
    def from_stored(cls, stored: Any) -> Self:
        names, data = msgspec.convert(stored, tuple[list[str] | None, bytes])
        if names is None:
            return cls(msgspec.json.decode(data))
        return cls(Matrix(names, np.frombuffer(data, "<f8").reshape(-1, len(names))))


class LateLabel(NamedTuple):
    """A row that completes a remembered prediction. With no ticket, the row is to be left out."""

    row: int
    id: str
    ticket: bytes
    given: Label | None


class Outcome(NamedTuple):
    learned: int
    mistakes: int
    samples: int
    duplicate: bool
    rows_left_out: list[int]
    warnings: list[str]


class Learn(Record, tag="learn"):
    inputs: Packed
    labels: list[Label]
    weights: list[float] | None = None
    key: bytes = b""  # a digest of the idempotency key
    fingerprint: bytes = b""  # a digest of the body that came with the key
    late: Sequence[LateLabel] = ()

    def apply(self, machine: StateMachine) -> Outcome:
        if self.key and (repeat := self._repeat(machine)):
            return repeat
        model, fresh = machine.model, self._fresh_late_labels(machine)
        mistakes, left_out = self._run(model.learn, model.learn_one, fresh)
        for late in fresh:
            machine.tickets.add(late.ticket)
            machine.unsettled[late.id] = late.ticket
        samples = model.samples
        if self.key:
            machine.keys.add(self.key, KEY_RECEIPT.pack(self.fingerprint, samples))
        learned = len(self.labels) - len(left_out)
        return Outcome(learned, mistakes, samples, False, left_out, new_warnings(model))

    def check(self, machine: StateMachine) -> bool:
        if self.key and self._repeat(machine):
            return False
        model = machine.model
        return bool(self._run(model.check, model.check_one, self._fresh_late_labels(machine))[0])

    @property
    def creates_model(self) -> bool:
        return len(self.labels) > sum(not late.ticket for late in self.late)

    @property
    def speed(self) -> int:
        return _MATRIX_SPEED if isinstance(self.inputs.xs, Matrix) else 1

    def _repeat(self, machine: StateMachine) -> Outcome | None:
        if not (receipt := machine.keys.get(self.key)):
            return None
        fingerprint, samples = KEY_RECEIPT.unpack(receipt)
        if fingerprint != self.fingerprint:
            raise InputError(
                "this Idempotency-Key was already used with another body; "
                "resend the same bytes, or use a new key"
            )
        return Outcome(0, 0, samples, True, [], [])

    def _fresh_late_labels(self, machine: StateMachine) -> list[LateLabel]:
        """Those that are known, and were not learned before, here or in an earlier record."""
        if not self.late:
            return []
        first = {
            late.ticket: late
            for late in reversed(self.late)
            if late.ticket and late.ticket not in machine.tickets
        }
        return [*reversed(first.values())]

    def _run(
        self, many: Callable[[Batch], int], one: Callable[..., int], fresh: list[LateLabel]
    ) -> tuple[int, list[int]]:
        """Pass on the rows that count. Gives the result, and the rows that were left out."""
        xs, labels, weights = self.inputs.xs, self.labels, self.weights
        if not self.late:
            if len(labels) > 1 or isinstance(xs, Matrix):
                return many(Batch(xs, labels, weights)), []
            try:
                return one(xs[0], labels[0], 1.0 if weights is None else weights[0]), []
            except InputError as error:
                raise error.at(0) from None
        given = {late.row: late.given for late in fresh}
        left_out = {late.row for late in self.late} - given.keys()
        rows = [row for row in range(len(labels)) if row not in left_out]
        records = xs.records() if isinstance(xs, Matrix) else xs
        batch = Batch(
            [records[row] for row in rows],
            [labels[row] for row in rows],
            None if weights is None else [weights[row] for row in rows],
            {place: given[row] for place, row in enumerate(rows) if row in given},
        )
        try:
            return many(batch), sorted(left_out)
        except InputError as error:
            raise error.at(None if error.index is None else rows[error.index]) from None
