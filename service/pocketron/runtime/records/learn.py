"""The record that learns one request's samples, each at most once."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from pocketron.errors import InputError, MovedOnError, quote
from pocketron.learning.batch import Answer, Batch, Inputs, Matrix
from pocketron.learning.labels import Label, identity
from pocketron.learning.reports.warnings import new_warnings
from pocketron.runtime.state_machine import KEY_RECEIPT, UNKNOWN_LABEL, Record, StateMachine

_MATRIX_SPEED = 16
_MOST_SOURCES = 4096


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


class Remembered(NamedTuple):
    """What the champion or the challenger, by its number, answered when an id was predicted."""

    number: int
    label: Label | None
    said: bytes


class LateLabel(NamedTuple):
    """A row that completes a remembered prediction. With no ticket, the row is to be left out."""

    row: int
    id: str
    ticket: bytes
    given: Label | None
    answers: Sequence[Remembered] = ()
    spent: bytes = b""  # the ticket that the id had, if the store knows that it was learned

    def answer_of(self, number: int) -> Answer | None:
        return next((Answer(*each[1:]) for each in self.answers if each.number == number), None)


class Progress(NamedTuple):
    """The stretch of a source that a request covers."""

    source: str
    after: str | int | None
    position: str | int


class Outcome(NamedTuple):
    learned: int
    mistakes: int
    samples: int
    duplicate: bool
    rows_left_out: Sequence[int] = ()
    conflicting_rows: Sequence[int] = ()
    warnings: Sequence[str] = ()


class Learn(Record, tag="learn"):
    inputs: Packed
    labels: list[Label]
    weights: list[float] | None = None
    key: bytes = b""  # a digest of the idempotency key
    fingerprint: bytes = b""  # a digest of the body that came with the key
    late: Sequence[LateLabel] = ()
    progress: Progress | None = None

    def apply(self, machine: StateMachine) -> Outcome:
        if self.key and (repeat := self._repeat(machine)):
            return repeat
        if self.progress:
            _check_progress(machine, self.progress)
        model, rival = machine.model, machine.challenger
        if self._is_lone and not rival:
            try:
                mistakes = model.learn_one(*self._lone_sample())
            except InputError as error:
                raise error.at(0) from None
            return self._finish(machine, Outcome(1, mistakes, model.samples, False))

        rows, fresh = self._rows_to_learn(machine)
        batch = self._batch(rows)
        answers = {at: it.answer_of(machine.number) or Answer(it.given) for at, it in fresh.items()}
        with _naming_rows(rows):
            if rival:
                mistakes, served, _ = model.learn_rows(batch._replace(given=answers))
            else:
                mistakes = model.learn(batch._replace(given=answers))
        if rival:
            # An id from before its time cannot say how it would have done then.
            own = {at: it for at, late in fresh.items() if (it := late.answer_of(rival.number))}
            comparable = [at in own or at not in fresh for at in range(len(rows))]
            rival.learn(batch._replace(given=own), served, comparable)
        for late in fresh.values():
            machine.tickets.add(late.ticket, self._label_digest(late))
            machine.unsettled[late.id] = late.ticket
        learned = {late.row for late in fresh.values()}
        left_out = [late for late in self.late if late.row not in learned]
        conflicts = [late.row for late in left_out if self._contradicts(machine, late)]
        counts = len(rows), mistakes, model.samples, False
        return self._finish(machine, Outcome(*counts, [late.row for late in left_out], conflicts))

    def check(self, machine: StateMachine) -> bool:
        if self.key and self._repeat(machine):
            return False
        if self.progress:
            _check_progress(machine, self.progress)
        if self._is_lone:
            try:
                return machine.model.check_one(*self._lone_sample())
            except InputError as error:
                raise error.at(0) from None
        rows, _ = self._rows_to_learn(machine)
        with _naming_rows(rows):
            return machine.model.check(self._batch(rows))

    @property
    def creates_model(self) -> bool:
        if self.progress and not self.late:  # even past bad records alone, it must be kept
            return True
        return len(self.labels) > sum(not late.ticket for late in self.late)

    @property
    def speed(self) -> int:
        return _MATRIX_SPEED if isinstance(self.inputs.xs, Matrix) else 1

    @property
    def _is_lone(self) -> bool:
        return len(self.labels) == 1 and not self.late and not isinstance(self.inputs.xs, Matrix)

    def _lone_sample(self) -> tuple[Any, Label, float]:
        return self.inputs.xs[0], self.labels[0], self.weights[0] if self.weights else 1.0  # type: ignore[index]

    def _repeat(self, machine: StateMachine) -> Outcome | None:
        if not (receipt := machine.keys.get(self.key)):
            return None
        fingerprint, samples = KEY_RECEIPT.unpack(receipt)
        if fingerprint != self.fingerprint:
            raise InputError(
                "this Idempotency-Key was already used with another body; "
                "resend the same bytes, or use a new key"
            )
        return Outcome(0, 0, samples, True)

    def _finish(self, machine: StateMachine, outcome: Outcome) -> Outcome:
        if self.progress:
            machine.sources[self.progress.source] = self.progress.position
        if self.key:
            machine.keys.add(self.key, KEY_RECEIPT.pack(self.fingerprint, outcome.samples))
        warnings = new_warnings(machine.model)
        return outcome._replace(warnings=warnings) if warnings else outcome

    def _rows_to_learn(self, machine: StateMachine) -> tuple[Sequence[int], dict[int, LateLabel]]:
        """All but late labels that are unknown or were learned; and the others, by new place."""
        if not self.late:
            return range(len(self.labels)), {}
        first = {
            late.ticket: late
            for late in reversed(self.late)
            if late.ticket and late.ticket not in machine.tickets
        }
        fresh = {late.row: late for late in first.values()}
        left_out = {late.row for late in self.late} - fresh.keys()
        rows = [row for row in range(len(self.labels)) if row not in left_out]
        return rows, {place: fresh[row] for place, row in enumerate(rows) if row in fresh}

    def _batch(self, rows: Sequence[int]) -> Batch:
        xs, labels, weights = self.inputs.xs, self.labels, self.weights
        if len(rows) == len(labels):
            return Batch(xs, labels, weights)
        records = xs.records() if isinstance(xs, Matrix) else xs
        kept_weights = weights and [weights[row] for row in rows]
        return Batch([records[row] for row in rows], [labels[row] for row in rows], kept_weights)

    def _label_digest(self, late: LateLabel) -> bytes:
        return zlib.crc32(ascii(identity(self.labels[late.row])).encode()).to_bytes(4)

    def _contradicts(self, machine: StateMachine, late: LateLabel) -> bool:
        learned = machine.tickets.get(late.ticket or late.spent, UNKNOWN_LABEL)
        return learned not in (UNKNOWN_LABEL, self._label_digest(late))


def _check_progress(machine: StateMachine, progress: Progress) -> None:
    if (position := machine.sources.get(progress.source)) != progress.after:
        raise MovedOnError(
            f"the model's position in {quote(progress.source)} is {quote(position)}, "
            f"not {quote(progress.after)}; read on from there"
        )
    if position is None and len(machine.sources) >= _MOST_SOURCES:
        raise InputError(f"the model has its limit of {_MOST_SOURCES:,} streams and partitions")


@contextmanager
def _naming_rows(rows: Sequence[int]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise error.at(None if error.index is None else rows[error.index]) from None
