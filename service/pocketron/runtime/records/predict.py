"""The record that predicts samples with ids. Where there is a default label, it also learns that.

Its place in the log makes it happen once, and alike on every worker.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import msgspec
import numpy as np

from pocketron.errors import InputError
from pocketron.learning.batch import Batch
from pocketron.learning.changing import check_default_label
from pocketron.learning.compiled.arrays import Records
from pocketron.learning.entities.history import joined
from pocketron.learning.labels import Label
from pocketron.learning.model import Model, Outcome
from pocketron.runtime.ids import ASKED, Asked, Choice, Remembered, Unstored, id_taken, ticket_of
from pocketron.runtime.records.errors import naming_rows
from pocketron.runtime.sealing import digest
from pocketron.runtime.state_machine import Record, StateMachine

Take = Callable[[list[Any]], Outcome]


class Question(NamedTuple):
    id: str
    x: bytes  # JSON
    digest: bytes  # of all that was asked
    choice: Choice | None = None


class Answered(NamedTuple):
    rows: list[int]  # those that were new; the rest are repeats
    replies: list[Any]
    unstored: list[Unstored]


class Replier(Protocol):
    """Only the worker that was asked makes replies, and calls `take` to have the model answer."""

    @property
    def one_by_one(self) -> bool: ...

    def reply(self, model: Model, xs: list[Any], take: Take) -> list[Any]: ...


class Predict(Record, tag="predict", dict=True):
    questions: list[Question]
    time: float
    seconds: float  # for which each waits, unless its model says

    def replying(self, replier: Replier | None) -> Self:
        vars(self)["replier"] = replier
        return self

    @cached_property
    def _xs(self) -> list[Any]:
        return [msgspec.json.decode(each.x) for each in self.questions]

    def check(self, machine: StateMachine) -> bool:
        rows, xs = self._new(machine)
        with naming_rows(rows):
            return _check(machine.model, xs)

    def apply(self, machine: StateMachine) -> Answered:
        (rows, xs), model, ids = self._new(machine), machine.model, machine.ids
        if not rows:
            return Answered([], [], [])
        with naming_rows(rows):
            sent, events = xs, machine.entities.read(xs, self.time)
        xs = joined(model, sent, events)
        assumed = _assumed(model, model.settings.default_label)
        answers: list[list[Remembered]] = []
        served: list[Records] = []

        def take(some: list[Any]) -> Outcome:
            outcome, said = model.answer(some, assumed)
            answers.extend(
                [Remembered(machine.number, it.label, it.said or b"", assumed)] for it in said
            )
            served.append(outcome.rows)
            return outcome

        replier: Replier | None = vars(self).get("replier")
        with naming_rows(rows):
            if replier and replier.one_by_one:
                _check(model, xs)
            replies = replier.reply(model, xs, take) if replier else [None] * len(take(xs).rows)
        if rival := machine.challenger:
            xs = joined(rival.model, sent, events)
            own = rival.answer(xs, _assumed(rival.model, assumed), np.concatenate(served))
            for said, answer in zip(answers, own, strict=True):
                said += [answer] if answer else []

        machine.entities.enter(events)
        first, unstored = ids.new_events(self.time, len(rows), machine.models), []
        expires = self.time + (model.settings.pending_seconds or self.seconds)
        for event, (row, said) in enumerate(zip(rows, answers, strict=True), first):
            sample_id, x, body, choice = self.questions[row]
            ids.asked.add(digest(sample_id.encode()), ASKED.pack(body, event, expires))
            history = events.histories[event - first] if events.histories else None
            asked = Asked(x, said, event, choice, history)
            unstored.append(Unstored(sample_id, body, asked, expires))
            if choice:
                machine.choices.add(choice)
            if choice and assumed is not None:
                machine.choices.label(choice, model.labels.index(assumed) == 1, None)
        ids.unstored.append(unstored)
        return Answered(rows, replies, unstored)

    def _new(self, machine: StateMachine) -> tuple[list[int], list[Any]]:
        """The store was asked first, so this is about ids that it had not yet been told of."""
        ids, rows = machine.ids, []
        bodies: dict[str, bytes] = {}
        for row, (sample_id, _, body, _) in enumerate(self.questions):
            if receipt := ids.asked.get(digest(sample_id.encode())):
                earlier, event, expires = ASKED.unpack(receipt)
                same, waits = body.startswith(earlier), ticket_of(event) not in ids.spent
                if (expires > self.time or (waits and machine.keeps_overdue)) and (same or waits):
                    bodies.setdefault(sample_id, earlier)
            if sample_id not in bodies:
                bodies[sample_id] = body
                rows.append(row)
            elif not body.startswith(bodies[sample_id]):
                raise id_taken(sample_id)
        return rows, self._xs if len(rows) == len(self._xs) else [self._xs[row] for row in rows]


def _check(model: Model, xs: list[Any]) -> bool:
    """Refuse them as the model would."""
    default = model.settings.default_label
    if default is None or not _can_learn(model, default):
        model.encoder.batch(xs, grow=False)
        return False
    return model.check(Batch(xs, [default] * len(xs)))


def _can_learn(model: Model, default: Label) -> bool:
    with suppress(InputError):
        check_default_label(model, default)
        return True
    return False


def _assumed(model: Model, default: Label | None) -> Label | None:
    if default is None or not _can_learn(model, default):
        return None
    model.admit(default)
    return default
