"""The record that learns one request's samples, each at most once."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from pocketron.errors import ConflictError, InputError, MovedOnError, naming_rows, quote
from pocketron.learning.batch import Batch, Inputs, Matrix
from pocketron.learning.entities.history import Events
from pocketron.learning.labels import Label
from pocketron.learning.reports.warnings import new_warnings
from pocketron.runtime.ids import HeldLabel, Unstored
from pocketron.runtime.records import settling
from pocketron.runtime.records.settling import LateLabel
from pocketron.runtime.records.teaching import LateSample, teach
from pocketron.runtime.state_machine import KEY_RECEIPT, Record, StateMachine

_MATRIX_SPEED = 16
_MOST_SOURCES = 4096


class _Stored(NamedTuple):
    names: list[str] | None
    data: bytes
    levels: dict[str, list[Any]] | None = None
    is_array: bool = False


class Packed:
    """Samples' `x`, written as JSON, or as a matrix's names, little-endian doubles and levels."""

    def __init__(self, xs: Inputs) -> None:
        self.xs = xs

    def to_stored(self) -> tuple[Any, ...]:
        if isinstance(xs := self.xs, Matrix):
            return xs.names, np.ascontiguousarray(xs.values, "<f8").data, xs.levels, xs.is_array
        return None, msgspec.json.encode(xs)

    @classmethod
    def from_stored(cls, stored: Any) -> Self:
        names, data, levels, is_array = msgspec.convert(stored, _Stored)
        if names is None:
            return cls(msgspec.json.decode(data))
        values = np.frombuffer(data, "<f8").reshape(-1, len(names))
        return cls(Matrix(names, values, levels, is_array))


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
    corrected_rows: Sequence[int] = ()
    unstored: list[Unstored] | None = None
    warnings: Sequence[str] = ()


class Learn(Record, tag="learn"):
    inputs: Packed
    labels: list[Label]
    weights: list[float] | None = None
    key: bytes = b""  # a digest of the idempotency key
    fingerprint: bytes = b""  # a digest of the body that came with the key
    late: Sequence[LateLabel] = ()
    progress: Progress | None = None
    time: float = 0.0
    is_real: bool = True  # or else they stand in for labels that never came
    held: HeldLabel | None = None  # which it teaches, unless that was undone

    def apply(self, machine: StateMachine) -> Outcome:
        if self.key and (repeat := self._repeat(machine)):
            return repeat
        if self.progress:
            _check_progress(machine, self.progress)
        if self.held and machine.ids.held.get(self.late[0].id) != self.held:
            raise ConflictError("the label is no longer held")
        model, rival = machine.model, machine.challenger
        if self._is_lone and not rival:
            try:
                mistakes = machine.entities.learn_one(model, *self._lone_sample())
            except InputError as error:
                raise error.at(0) from None
            return self._finish(machine, Outcome(1, mistakes, model.samples, False))

        plan = self._plan(machine)
        queued = [row for row, own in plan.settlings.items() if own.is_queued]
        if queued:  # they are learned later, and can only be refused now
            self._check(machine, plan)
        rows, batch, late = self._batch(plan, queued)
        events = self._events(machine, rows, batch, late)
        with naming_rows(rows):
            mistakes = teach(machine, batch, events, late)
        for label in dict.fromkeys(self.labels[row] for row in queued):
            for taught in machine.models:
                with suppress(InputError):  # only a challenger can still refuse it
                    taught.admit(label)
        unstored = settling.settle(machine, plan, self.is_real, self.time) if self.late else None
        corrected = [row for row, own in plan.settlings.items() if own.sample.earlier]
        weightless = self.weights.count(0.0) if self.weights else 0
        learned = len(self.labels) - weightless - len(plan.left_out) - len(corrected)
        counts = learned, mistakes, model.samples, False
        outcome = Outcome(*counts, plan.left_out, plan.conflicting, corrected, unstored)
        return self._finish(machine, outcome)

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
        return self._check(machine, self._plan(machine))

    def _plan(self, machine: StateMachine) -> settling.Plan:
        late = [late for late in self.late if not self.weights or self.weights[late.row]]
        return settling.plan(machine, late, self.labels, self.weights, self.is_real)

    def _check(self, machine: StateMachine, plan: settling.Plan) -> bool:
        rows, batch, _ = self._batch(plan, ())
        with naming_rows(rows):
            return machine.model.check(batch)

    @property
    def tickets(self) -> list[bytes]:
        return [late.ticket for late in self.late]

    @property
    def creates_model(self) -> bool:
        if self.progress and not self.late:  # even past bad records alone, it must be kept
            return True
        return len(self.labels) > sum(not late.ticket for late in self.late)

    @property
    def speed(self) -> int:
        xs = self.inputs.xs
        return _MATRIX_SPEED if isinstance(xs, Matrix) and not xs.levels else 1

    @property
    def _is_lone(self) -> bool:
        is_plain = not (self.late or isinstance(self.inputs.xs, Matrix))
        return len(self.labels) == 1 and is_plain and self.weights != [0.0]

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

    def _events(
        self, machine: StateMachine, rows: Sequence[int], batch: Batch, late: dict[int, LateSample]
    ) -> Events:
        """A late label is no event, and has the history that its prediction had."""
        if not (late and machine.entities.fields):
            with naming_rows(rows):
                return machine.entities.read_labelled(machine.model, batch.xs, batch.labels)
        fresh = [at for at in range(len(rows)) if at not in late]
        xs: Any = batch.xs
        own = Batch([xs[at] for at in fresh], [batch.labels[at] for at in fresh])
        events = self._events(machine, [rows[at] for at in fresh], own, {})
        new = iter(events.histories)
        histories = [late[at].asked.history if at in late else next(new) for at in range(len(rows))]
        return msgspec.structs.replace(events, histories=histories)

    def _batch(
        self, plan: settling.Plan, queued: Sequence[int]
    ) -> tuple[Sequence[int], Batch, dict[int, LateSample]]:
        """The rows that teach something now; and the late ones among them, by their new places."""
        xs, labels, weights = self.inputs.xs, self.labels, self.weights
        if not self.late:
            return *Batch(xs, labels, weights).weighty(), {}
        late = {row: own.sample for row, own in plan.settlings.items() if own.is_news}
        left_out = {*plan.left_out, *queued, *plan.settlings.keys() - late.keys()}
        left_out.update(row for row, weight in enumerate(weights or ()) if not weight)
        rows = [row for row in range(len(labels)) if row not in left_out]
        own = [late[row].x if row in late else xs[row] for row in rows]  # type: ignore[index]
        batch = Batch(
            own, [labels[row] for row in rows], weights and [weights[row] for row in rows]
        )
        return rows, batch, {at: late[row] for at, row in enumerate(rows) if row in late}


def _check_progress(machine: StateMachine, progress: Progress) -> None:
    if (position := machine.sources.get(progress.source)) != progress.after:
        raise MovedOnError(
            f"the model's position in {quote(progress.source)} is {quote(position)}, "
            f"not {quote(progress.after)}; read on from there"
        )
    if position is None and len(machine.sources) >= _MOST_SOURCES:
        raise InputError(f"the model has its limit of {_MOST_SOURCES:,} streams and partitions")
