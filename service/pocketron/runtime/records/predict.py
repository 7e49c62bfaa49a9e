"""The record that predicts samples with ids. Where there is a default label, they get a turn.

Its place in the log makes it happen once, and alike on every worker.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Self

import msgspec

from pocketron.errors import InputError, naming_rows
from pocketron.learning.changing import check_default_label
from pocketron.learning.entities.history import joined
from pocketron.learning.labels import Label
from pocketron.learning.model import Model, Outcome
from pocketron.learning.reports.flags import flags_of, probabilities_of
from pocketron.runtime.ids import ASKED, Asked, Choice, Remembered, Unstored, id_taken, ticket_of
from pocketron.runtime.sealing import digest
from pocketron.runtime.state_machine import Record, StateMachine

# Only the worker that was asked makes replies, from how the model has just answered.
Replier = Callable[[Model, list[Any], Outcome], list[Any]]


class Question(NamedTuple):
    id: str
    x: bytes  # JSON
    digest: bytes  # of all that was asked
    choice: Choice | None = None


class Answered(NamedTuple):
    rows: list[int]  # those that were new; the rest are repeats
    replies: list[Any]
    unstored: list[Unstored]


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

    @cached_property
    def _id_digests(self) -> list[bytes]:
        return [digest(question.id.encode()) for question in self.questions]

    def check(self, machine: StateMachine) -> bool:
        rows, xs = self._new(machine)
        with naming_rows(rows):
            machine.model.runner.check(xs, False)
        return False

    def apply(self, machine: StateMachine) -> Answered:
        (rows, xs), model, ids = self._new(machine), machine.model, machine.ids
        if not rows:
            return Answered([], [], [])
        with naming_rows(rows):
            sent, events = xs, machine.entities.read(xs)
        xs = joined(model, sent, events)
        assumed = _assumed(model, model.settings.default_label)
        with naming_rows(rows):
            outcome, served = model.answer(xs)
        answers = [
            [Remembered(machine.number, label, said or b"", assumed)] for label, said, _ in served
        ]
        probabilities = probabilities_of(model, outcome)
        flags = {} if self.questions[0].choice else flags_of(model, xs, outcome)
        replier: Replier | None = vars(self).get("replier")
        replies = replier(model, xs, outcome) if replier else [None] * len(rows)
        if rival := machine.challenger:
            _assumed(rival.model, assumed)
            own = rival.answer(joined(rival.model, sent, events))
            for said, answer in zip(answers, own, strict=True):
                said += [answer] if answer else []

        machine.entities.enter(events)
        first, unstored = ids.new_events(self.time, len(rows), machine.models), []
        expires = self.time + (model.settings.pending_seconds or self.seconds)
        if assumed is not None:
            ids.queue.start, ids.queue.end = ids.queue.start or first, first + len(rows)
        for event, (row, said) in enumerate(zip(rows, answers, strict=True), first):
            sample_id, x, body, choice = self.questions[row]
            ids.asked.add(self._id_digests[row], ASKED.pack(body, event, expires))
            history = events.histories[event - first] if events.histories else None
            asked = Asked(x, said, event, choice, history, None, ids.queue.predictions)
            asked.probability = probabilities[event - first]
            asked.flag = flags.get(event - first)
            ids.queue.predictions += assumed is not None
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
            if receipt := ids.asked.get(self._id_digests[row]):
                earlier, event, expires = ASKED.unpack(receipt)
                _, settled = ids.latest(ticket_of(event), None)
                same, waits = body.startswith(earlier), settled is None or settled.is_queued
                if (expires > self.time or (waits and machine.keeps_overdue)) and (same or waits):
                    bodies.setdefault(sample_id, earlier)
            if sample_id not in bodies:
                bodies[sample_id] = body
                rows.append(row)
            elif not body.startswith(bodies[sample_id]):
                raise id_taken(sample_id)
        return rows, self._xs if len(rows) == len(self._xs) else [self._xs[row] for row in rows]


def _assumed(model: Model, default: Label | None) -> Label | None:
    """The default label, which the model knows from now on; None if it cannot be one of its own."""
    if default is None:
        return None
    try:
        check_default_label(model, default)
        model.admit(default)
    except InputError:
        return None
    return default
