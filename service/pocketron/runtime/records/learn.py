"""The record that learns one request's samples, each at most once."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from pocketron.errors import InputError, MovedOnError, quote
from pocketron.learning.batch import Batch, Inputs, Matrix
from pocketron.learning.entities.history import Events, joined
from pocketron.learning.labels import Label
from pocketron.learning.reports.warnings import new_warnings
from pocketron.runtime.ids import Unstored
from pocketron.runtime.records import settling
from pocketron.runtime.records.errors import naming_rows
from pocketron.runtime.records.settling import LateLabel, Settling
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

    def apply(self, machine: StateMachine) -> Outcome:
        if self.key and (repeat := self._repeat(machine)):
            return repeat
        if self.progress:
            _check_progress(machine, self.progress)
        model, rival = machine.model, machine.challenger
        if self._is_lone and not rival:
            try:
                mistakes = machine.entities.learn_one(model, *self._lone_sample(), self.time)
            except InputError as error:
                raise error.at(0) from None
            return self._finish(machine, Outcome(1, mistakes, model.samples, False))

        plan = settling.plan(machine, self.late, self.labels, self.is_real)
        rows, batch, late = self._batch(plan)
        xs, events = batch.xs, self._events(machine, rows, batch.xs, late)
        given = {at: it.answer(model, machine.number) for at, it in late.items()}
        batch = batch._replace(xs=joined(model, xs, events), given=given)
        with naming_rows(rows), machine.keeping_totals(may_rise=True) if late else nullcontext():
            mistakes, served, _ = (
                model.learn_rows(batch) if rival else (model.learn(batch), None, 0)
            )
        if rival and served is not None:
            own = {at: it.answer(rival.model, rival.number, False) for at, it in late.items()}
            rival.learn(batch._replace(xs=joined(rival.model, xs, events)), model, served, own)
        machine.entities.enter(events)
        unstored = settling.settle(machine, plan, self.is_real, self.time) if self.late else None
        corrected = [it.late.row for it in late.values() if it.earlier]
        counts = len(rows) - len(corrected), mistakes, model.samples, False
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
        rows, batch, _ = self._batch(settling.plan(machine, self.late, self.labels, self.is_real))
        with naming_rows(rows):
            return machine.model.check(batch)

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

    def _events(
        self, machine: StateMachine, rows: Sequence[int], xs: Any, late: dict[int, Settling]
    ) -> Events:
        """A late label is no event, and has the history that its prediction had."""
        if not (late and machine.entities.fields):
            with naming_rows(rows):
                return machine.entities.read(xs, self.time)
        fresh = [at for at in range(len(rows)) if at not in late]
        events = self._events(machine, [rows[at] for at in fresh], [xs[at] for at in fresh], {})
        new = iter(events.histories)
        histories = [late[at].asked.history if at in late else next(new) for at in range(len(rows))]
        return msgspec.structs.replace(events, histories=histories)

    def _batch(self, plan: settling.Plan) -> tuple[Sequence[int], Batch, dict[int, Settling]]:
        """All rows but those left out; and the late ones among them, by their new places."""
        xs, labels, weights = self.inputs.xs, self.labels, self.weights
        if not self.late:
            return range(len(labels)), Batch(xs, labels, weights), {}
        left_out, late = set(plan.left_out), plan.settlings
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
