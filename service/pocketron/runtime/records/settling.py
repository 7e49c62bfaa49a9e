"""What a late label does: settle its id, put an earlier label right, or nothing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from pocketron.learning.batch import Answer
from pocketron.learning.labels import Label
from pocketron.learning.model import Model
from pocketron.learning.rows import COUNT, TEACH
from pocketron.runtime.ids import (
    GRACE_SECONDS,
    SPENT,
    UNKNOWN_LABEL,
    Asked,
    Settled,
    Unstored,
    has_seen,
    label_digest,
)
from pocketron.runtime.state_machine import StateMachine


class LateLabel(NamedTuple):
    """A row that names an id, with what the store had of it. An unknown id has no ticket."""

    row: int
    id: str
    ticket: bytes = b""
    digest: bytes = b""
    asked: Asked | None = None  # None too if an earlier release settled it
    correct: bool = False


class Settling(NamedTuple):
    late: LateLabel
    asked: Asked
    label: Label
    ticket: bytes  # the id's latest
    earlier: Settled | None  # what the label puts right

    @property
    def x(self) -> Any:
        return msgspec.json.decode(self.asked.x)

    def answer(self, model: Model, number: int, serves: bool = True) -> Answer:
        """For this model, which may be younger than the id, or have been rolled back since."""
        served = self.asked.answers[0]
        # A rollback over a promotion leaves both with one number.
        answers = self.asked.answers[:: 1 if serves else -1]
        own = next((it for it in answers if it.number == number), None)
        label, said = own[1:3] if own else (served.label, b"" if serves else None)
        counted, actions = None, COUNT
        if self.earlier and has_seen(model, self.earlier.event):
            counted, actions = _label_of(model, self.earlier.label), 0
        elif own and has_seen(model, self.asked.event):
            counted = own.assumed
        elif not own and served.assumed == self.label:
            # It assumes this label for the ids of its own time, and would have too many of them.
            return Answer(label, said, None, COUNT)
        if counted is None or (index := model.labels.index(counted)) is None:
            return Answer(label, said)
        differs = index != model.labels.index(self.label)
        return Answer(label, said, counted, actions | TEACH * differs)


class Plan(NamedTuple):
    settlings: dict[int, Settling]  # by row
    left_out: list[int]
    conflicting: list[int]
    outdated: list[tuple[LateLabel, Asked]]  # the store has yet to hear that they are settled


def plan(
    machine: StateMachine, lates: Sequence[LateLabel], labels: Sequence[Label], is_real: bool
) -> Plan:
    found, model = Plan({}, [], [], []), machine.model
    taken: dict[bytes, int] = {}  # the row whose label stands for an id, within this request
    for late in lates:
        label, asked = labels[late.row], late.asked
        ticket, earlier = machine.ids.latest(late.ticket, asked.settled if asked else None)
        settled = earlier
        if (row := taken.get(ticket)) is not None:
            settled = Settled(label_digest(labels[row]), is_real, 0)
        differs = settled is not None and not _is_same(model, settled.label, label)
        wins = differs and is_real and settled and (late.correct or not settled.is_real)
        if asked and (settled is None or wins):
            if row is not None:
                found.left_out.append(found.settlings.pop(row).late.row)
            found.settlings[late.row] = Settling(late, asked, label, ticket, earlier)
            taken[ticket] = late.row
        else:
            found.left_out.append(late.row)
            found.conflicting.extend([late.row] * differs)
            if asked and ticket != late.ticket and row is None:
                found.outdated.append((late, replace(asked, settled=settled)))
    found.left_out.sort()
    return found


def _is_same(model: Model, digest: bytes, label: Label) -> bool:
    """Labels that were merged are."""
    if digest in (UNKNOWN_LABEL, label_digest(label)):
        return True
    was = _label_of(model, digest) if model.labels.merged else None
    return was is not None and model.labels.index(was) == model.labels.index(label)


def settle(machine: StateMachine, plan: Plan, is_real: bool, time: float) -> list[Unstored]:
    """Once their labels are learned."""
    ids, model, settlings = machine.ids, machine.model, plan.settlings.values()
    unstored = [
        Unstored(it.id, it.digest, asked, time + GRACE_SECONDS) for it, asked in plan.outdated
    ]
    first = ids.new_events(time, len(settlings), machine.models)
    for event, (late, asked, label, ticket, earlier) in enumerate(settlings, first):
        index = model.labels.index(label) or 0
        settled = Settled(label_digest(model.answers[index]), is_real, event)
        ids.spent.add(ticket, SPENT.pack(*settled))
        unstored.append(
            Unstored(late.id, late.digest, replace(asked, settled=settled), time + GRACE_SECONDS)
        )
        if asked.choice:
            was = _label_of(model, earlier.label) if earlier else asked.answers[0].assumed
            was_positive = None if was is None else model.labels.index(was) == 1
            machine.choices.label(asked.choice, index == 1, was_positive)
    if unstored:
        ids.unstored.append(unstored)
    return unstored


def _label_of(model: Model, digest: bytes) -> Label | None:
    labels = [*model.labels.known, *(label for label, _ in model.labels.merged)]
    return next((it for it in labels if it is not None and label_digest(it) == digest), None)
