"""The records that change a live model: its settings, a rollback, and its challenger."""

from datetime import UTC, datetime
from typing import Any, ClassVar

import msgspec

from pocketron.errors import ConflictError, NotFoundError
from pocketron.learning import saving
from pocketron.learning.changing import changed
from pocketron.learning.editions import EDITIONS
from pocketron.learning.model import Model
from pocketron.learning.reports import types
from pocketron.learning.settings import as_dict, read_settings
from pocketron.runtime.challenger import Challenger
from pocketron.runtime.state_machine import Record, StateMachine

_LONGEST_DETAIL = 200
# They are about the ids that both models share, so a promotion should not drop them unasked.
_INHERITED = "pending_seconds", "default_label"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Change(Record, kw_only=True):
    """It has the time at which a worker made it, since applying may not read a clock."""

    time: str

    is_slow: ClassVar[bool] = True

    def apply(self, machine: StateMachine) -> Any:
        samples, outcome = machine.model.samples, self.make(machine)
        machine.changes.append(types.Change(samples, self.time, self.name, self.detail))
        return outcome

    def make(self, machine: StateMachine) -> Any:
        raise NotImplementedError

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def detail(self) -> str:
        return ""


class Patch(Change, tag="settings"):
    settings: dict[str, Any]

    def check(self, machine: StateMachine) -> bool:
        changed(machine.model, self.settings)
        return True

    def make(self, machine: StateMachine) -> None:
        machine.model = changed(machine.model, self.settings)

    @property
    def detail(self) -> str:
        return _brief(self.settings)


class Checkpoint(Change, tag="checkpoint"):
    """Gives the model as it is here, for the worker that made the record to store."""

    checkpoint: str

    def make(self, machine: StateMachine) -> tuple[int, bytes]:
        return machine.model.samples, saving.to_binary(machine.model)

    @property
    def detail(self) -> str:
        return self.checkpoint


class Rollback(Change, tag="rollback"):
    """It holds the whole model, since the checkpoint may be gone when the log is replayed."""

    checkpoint: str
    model: memoryview

    def make(self, machine: StateMachine) -> Model:
        """Gives the model that it replaces."""
        left, machine.model = machine.model, saving.model_from_binary(self.model)
        if machine.challenger:
            machine.challenger.restart_comparison()
        return left

    @property
    def detail(self) -> str:
        return self.checkpoint


class StartChallenger(Change, tag="challenger"):
    settings: dict[str, Any]
    edition: int

    def check(self, machine: StateMachine) -> bool:
        self._wanted(machine)
        return True

    def make(self, machine: StateMachine) -> bool:
        """False if there is one with these settings already."""
        model = self._wanted(machine)
        if machine.challenger:
            return False
        machine.models_made += 1
        machine.challenger = Challenger(model, machine.models_made)
        return True

    def _wanted(self, machine: StateMachine) -> Model:
        inherited = {name: getattr(machine.model.settings, name) for name in _INHERITED}
        settings, rival = read_settings(inherited | self.settings), machine.challenger
        if rival and as_dict(rival.model.settings) != as_dict(settings):
            raise ConflictError("the model has a challenger with other settings; delete that first")
        return Model(settings, EDITIONS[self.edition])

    @property
    def detail(self) -> str:
        return _brief(self.settings)


class _OnChallenger(Change):
    def check(self, machine: StateMachine) -> bool:
        challenger_of(machine)
        return True


class Promote(_OnChallenger, tag="promotion"):
    def make(self, machine: StateMachine) -> None:
        machine.model, machine.number = challenger_of(machine).swap(machine.model, machine.number)


class DropChallenger(_OnChallenger, tag="challenger dropped"):
    def make(self, machine: StateMachine) -> None:
        challenger_of(machine)
        machine.challenger = None


def challenger_of(machine: StateMachine) -> Challenger:
    if machine.challenger is None:
        raise NotFoundError("the model has no challenger; start one first")
    return machine.challenger


def _brief(settings: dict[str, Any]) -> str:
    text = ", ".join(f"{name}={msgspec.json.encode(it).decode()}" for name, it in settings.items())
    return text if len(text) <= _LONGEST_DETAIL else text[:_LONGEST_DETAIL] + "…"
