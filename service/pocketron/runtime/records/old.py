"""Entries in the formats of earlier releases. What they accepted or refused then, they do now."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import msgspec

from pocketron.errors import InputError
from pocketron.learning import past_scores
from pocketron.learning.batch import Inputs, Matrix
from pocketron.learning.changing import (
    changed,
    check_default_label,
    with_default_side,
    with_live_settings,
)
from pocketron.learning.features.field import Field
from pocketron.learning.features.kinds import CATEGORY, NUMBER, UNDECLARED
from pocketron.learning.labels import Label, LabelSet, identity
from pocketron.learning.model import Model
from pocketron.learning.saving.old import said_in_format_2
from pocketron.learning.settings import as_dict, read_settings
from pocketron.runtime.ids import Asked, Remembered, canonical
from pocketron.runtime.records import changes
from pocketron.runtime.records.learn import Learn, Outcome, Packed, Progress
from pocketron.runtime.records.predict import Answered, Predict
from pocketron.runtime.records.settling import LateLabel
from pocketron.runtime.records.turn import Queued, Turn
from pocketron.runtime.sealing import digest
from pocketron.runtime.state_machine import Record, StateMachine

_Answers = Sequence[tuple[int, Label | None, bytes]]


def _keep_sides(model: Model, has_chosen: bool = False) -> Model:
    """Until format 4 a model acted on its positive label, even if the alphabet had picked it."""
    labels, settings = model.labels, model.settings
    acts = has_chosen or settings.threshold is not None or settings.flag_share is not None
    if acts and len(labels.indexes) == 2 and labels.negative is None and not labels.multiclass:
        model.know(LabelSet(labels.known, False, labels.closed, labels.known[0]))
    return model


@contextmanager
def _taking_any_sides(machine: StateMachine) -> Iterator[None]:
    """Hide the settings for which a new label would be refused. Their learners still have them."""
    hidden = [(model, model.settings) for model in machine.models if len(model.labels.indexes) < 2]
    for model, settings in hidden:
        model.settings = replace(settings, threshold=None, flag_share=None)
    try:
        yield
    finally:
        for model, settings in hidden:
            model.settings = settings
            _keep_sides(model)


class Learn3(Learn, tag="learn"):
    def __post_init__(self) -> None:
        self.late = [
            late._replace(asked=late.asked and _from_format_3(late.asked)) for late in self.late
        ]

    def apply(self, machine: StateMachine) -> Outcome:
        with _taking_any_sides(machine):
            return super().apply(machine)


class Predict3(Predict, tag="predict"):
    def apply(self, machine: StateMachine) -> Answered:
        """Each had its turn at once, and its position was among the samples."""
        queue = machine.ids.queue
        if machine.keeps_overdue:
            queue.predictions = queue.taken = max(queue.predictions, machine.model.samples)
        answered = super().apply(machine)
        if queue.length:
            rows = [Queued(own.id, own.ticket, own.digest, own.asked) for own in answered.unstored]
            turn = Turn(
                queue.start, queue.end, queue.predictions, rows, [], self.time, self.seconds
            )
            turn.apply(machine)
        _keep_sides(machine.model, any(question.choice for question in self.questions))
        return answered


class Patch3(changes.Patch, tag="settings"):
    def make(self, machine: StateMachine) -> None:
        machine.model = _keep_sides(with_default_side(machine.model, self.settings))


class Rollback3(changes.Rollback, tag="rollback"):
    def _restored(self, model: Model, live: Model) -> Model:
        return _keep_sides(with_live_settings(model, live.settings, (), with_default_side))


class StartChallenger3(changes.StartChallenger, tag="challenger"):
    def _model(self, machine: StateMachine) -> Model:
        return Model(read_settings(self.settings))


class Promote3(changes.Promote, tag="promotion"):
    def _promoted(self, model: Model, live: Model, own: Sequence[str]) -> Model:
        return _keep_sides(with_live_settings(model, live.settings, own, with_default_side))


class DropLabel3(changes.DropLabel, tag="label dropped"):
    def _without(self, model: Model) -> Model:
        known = model.labels.indexes
        if len(known) <= 2 or (self.into is not None and identity(self.into) not in known):
            raise InputError("a model had to keep two labels then, and could rename none")
        return super()._without(model)


class _LateLabel(NamedTuple):
    row: int
    id: str
    ticket: bytes
    given: Label | None
    answers: _Answers = ()
    spent: bytes = b""


# Format 1 had one kind of record and no tags: the stored samples, and then the rest of `OldLearn`.
_Format1 = tuple[Any, bytes, list[Label], list[float] | None, bytes, bytes, list[_LateLabel]]


class OldLearn(Record, tag="learn"):
    inputs: Packed
    labels: list[Label]
    weights: list[float] | None = None
    key: bytes = b""
    fingerprint: bytes = b""
    late: Sequence[_LateLabel] = ()
    progress: Progress | None = None

    def apply(self, machine: StateMachine) -> Outcome:
        late = []
        for row, sample_id, ticket, given, answers, _ in self.late:
            x = canonical(self.inputs.xs[row])  # type: ignore[index]
            asked = _asked(x, given, answers) if ticket else None
            late.append(LateLabel(row, sample_id, ticket, digest(x), asked))
        record = Learn3(
            self.inputs, self.labels, self.weights, self.key, self.fingerprint, late, self.progress
        )
        new = [_fix_kinds(model, self.inputs.xs) for model in machine.models]
        try:
            return record.apply(machine)
        finally:
            for field in chain.from_iterable(new):
                field.declared = field.declared if field.is_known else UNDECLARED


def _fix_kinds(model: Model, xs: Inputs) -> list[Field]:
    """A new field then took its first value's kind for good, and refused what did not fit."""
    new = []
    for x in xs.records() if isinstance(xs, Matrix) else xs:
        with suppress(InputError):  # applying it will say so
            model.read(x)
        for field in model.features.reader.fields:
            is_text = field.value is not None or (field.reading and field.reading.categories)
            is_time = is_text and field.reading and len(field.reading.parts) == 2
            if field.declared == UNDECLARED and not (field.is_known or is_time):
                field.declared = CATEGORY if is_text else NUMBER
                new.append(field)
    return new


class OldPatch(changes.Patch, tag="settings"):
    def verify(self) -> None:
        changes.Patch(self._without_edition, time=self.time).verify()

    def make(self, machine: StateMachine) -> None:
        if self.settings.get("edition", 1) not in (1, 2):
            raise InputError("there is no such edition")
        model = changed(machine.model, self._without_edition)
        kinds = model.features.kinds
        for field, had in machine.model.features.kinds.items():
            if had != kinds[field] and "ignore" not in (had, kinds[field]):
                raise InputError("a field could not change its kind then")
        if not model.labels.multiclass:
            check_default_label(model, model.settings.default_label)
        machine.model = _keep_sides(model)

    @property
    def _without_edition(self) -> dict[str, Any]:
        return {name: it for name, it in self.settings.items() if name != "edition"}


class OldStartChallenger(changes.StartChallenger, tag="challenger", kw_only=True):
    """It holds only the settings that were given, so these are what the others were then."""

    edition: int

    def __post_init__(self) -> None:
        self.own = [*self.settings]

    def _model(self, machine: StateMachine) -> Model:
        champion = as_dict(machine.model.settings)
        inherited = {name: champion[name] for name in ("pending_seconds", "default_label")}
        defaults = {"max_features": 262_144, "neighbors": 1000, "multiclass": False}
        return Model(read_settings(defaults | inherited | self.settings), is_new=False)


class OldRollback(changes.Rollback, tag="rollback"):
    def _restored(self, model: Model, live: Model) -> Model:
        return model


class OldPromote(changes.Promote, tag="promotion"):
    def make(self, machine: StateMachine) -> None:
        rival = changes.challenger_of(machine)
        machine.model, machine.number = rival.swap(machine.model, machine.number, machine.number)


KINDS: dict[int, list[type[Record]]] = {  # by format
    2: [
        OldLearn,
        OldPatch,
        OldStartChallenger,
        changes.Checkpoint,
        OldRollback,
        OldPromote,
        changes.DropChallenger,
    ],
    3: [
        Learn3,
        Predict3,
        Patch3,
        changes.Checkpoint,
        Rollback3,
        StartChallenger3,
        Promote3,
        changes.DropChallenger,
        DropLabel3,
        changes.Forget,
        changes.Upgrade,
    ],
}


def decode_format_1(data: memoryview) -> list[Record]:
    stored = msgspec.msgpack.decode(data, type=list[_Format1])
    return [OldLearn(Packed.from_stored(each[:2]), *each[2:]) for each in stored]


def asked(number: int, data: memoryview) -> Asked:
    """A sample that a release of this format left waiting."""
    if number == 1:
        x, given = msgspec.json.decode(data, type=tuple[Any, Label | None])
        return _asked(canonical(x), given, ())
    if number == 3:
        return _from_format_3(msgspec.msgpack.decode(data, type=Asked))
    x, answers = msgspec.msgpack.decode(data, type=tuple[bytes, _Answers])
    return _asked(x, answers[0][1], answers)


def _from_format_3(old: Asked) -> Asked:
    """Its label was learned as soon as it came, and its position was among the samples."""
    served = old.answers[0].said
    position = max(past_scores.HEADER.unpack_from(served)[2], 0) if served else 0
    settled = old.settled and old.settled.as_taught()
    return msgspec.structs.replace(old, settled=settled, position=position)


def _asked(x: bytes, given: Label | None, answers: _Answers) -> Asked:
    remembered = [Remembered(number, label, said_in_format_2(it)) for number, label, it in answers]
    return Asked(x, remembered or [Remembered(-1, given, b"")])
