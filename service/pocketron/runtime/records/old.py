"""Entries in the formats of earlier releases. What they accepted or refused then, they do now."""

from typing import Any

import msgspec

from pocketron.errors import InputError
from pocketron.learning.changing import changed, check_default_label
from pocketron.learning.labels import Label
from pocketron.learning.model import Model
from pocketron.learning.saving.old import said_in_format_2
from pocketron.learning.settings import as_dict, read_settings
from pocketron.runtime.records import changes
from pocketron.runtime.records.learn import LateLabel, Learn, Outcome, Packed
from pocketron.runtime.state_machine import Record, StateMachine

# Format 1 had one kind of record and no tags: the stored samples, and then the rest of `Learn`.
_Format1 = tuple[Any, bytes, list[Label], list[float] | None, bytes, bytes, list[LateLabel]]


class OldLearn(Learn, tag="learn"):
    def __post_init__(self) -> None:
        self.late = [
            late._replace(
                answers=[it._replace(said=said_in_format_2(it.said)) for it in late.answers]
            )
            for late in self.late
        ]

    def apply(self, machine: StateMachine) -> Outcome:
        tables = [model.features for model in machine.models]
        for table in tables:
            table.first_value_decides = True
        try:
            return super().apply(machine)
        finally:
            for table in tables:
                table.first_value_decides = False


class OldPatch(changes.Patch, tag="settings"):
    def verify(self) -> None:
        changes.Patch(self._without_edition, time=self.time).verify()

    def make(self, machine: StateMachine) -> None:
        if self.settings.get("edition", 1) not in (1, 2):
            raise InputError("there is no such edition")
        model = changed(machine.model, self._without_edition)
        for field, had in machine.model.features.kinds.items():
            if had != (kind := model.features.kinds[field]) and "ignore" not in (had, kind):
                raise InputError("a field could not change its kind then")
        if not model.labels.multiclass:
            check_default_label(model, model.settings.default_label)
        machine.model = model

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


KINDS: list[type[Record]] = [
    OldLearn,
    OldPatch,
    OldStartChallenger,
    changes.Checkpoint,
    changes.Rollback,
    changes.Promote,
    changes.DropChallenger,
]


def decode_format_1(data: memoryview) -> list[Record]:
    stored = msgspec.msgpack.decode(data, type=list[_Format1])
    return [OldLearn(Packed.from_stored(each[:2]), *each[2:]) for each in stored]
