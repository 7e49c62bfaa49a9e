"""The records that change a live model: its settings, a rollback, and its challenger."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, ClassVar, Self

import msgspec

from pocketron.errors import ConflictError, InputError, NotFoundError, quote
from pocketron.learning import saving
from pocketron.learning.changing import in_place_of, patched, with_sides_of, without_label
from pocketron.learning.entities.forgetting import Value, forget_value
from pocketron.learning.entities.history import new_salt
from pocketron.learning.labels import Label, LabelSet
from pocketron.learning.model import Model
from pocketron.learning.reports import types
from pocketron.learning.settings import Settings, as_dict, read_setting, read_settings
from pocketron.runtime.challenger import Challenger
from pocketron.runtime.state_machine import Kept, Record, StateMachine

_LONGEST_DETAIL = 200
# They are about the samples and the ids that both models get.
_INHERITED = (
    "fields",
    "classes",
    "multiclass",
    "pending_seconds",
    "default_label",
    "max_entities",
    "history_delay",
    "min_probability",
)


def now() -> str:
    return written(datetime.now(UTC))


def written(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Change(Record, kw_only=True):
    """It has the time at which a worker made it, since applying may not read a clock."""

    time: str
    key: str | None = None  # the name of the caller's
    salt: bytes = msgspec.field(default_factory=new_salt)  # in case it brings the first entity

    is_slow: ClassVar[bool] = True

    def apply(self, machine: StateMachine) -> Any:
        samples = machine.model.samples
        with machine.keeping_totals():
            outcome = self.make(machine)
        machine.entities.serve(machine.models, self.salt)
        machine.changes.append(types.Change(samples, self.time, self.name, self.detail, self.key))
        return outcome

    def make(self, machine: StateMachine) -> Any:
        raise NotImplementedError

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def detail(self) -> str:
        return ""


class _OfSettings(Change):
    settings: dict[str, Any]

    def verify(self) -> None:
        for name, value in self.settings.items():
            read_setting(name, value)


class Patch(_OfSettings, tag="settings"):
    def check(self, machine: StateMachine) -> bool:
        patched(machine.model, self.settings)
        return True

    def make(self, machine: StateMachine) -> None:
        machine.model = patched(machine.model, self.settings)
        if (rival := machine.challenger) and self.settings.get("classes"):
            before = rival.model.labels.indexes
            rival.model = with_sides_of(rival.model, machine.model.labels)
            if rival.model.labels.indexes != before:  # its outcomes hold labels by their sides
                rival.restart_comparison()

    @property
    def detail(self) -> str:
        return _brief(self.settings)


class Checkpoint(Change, tag="checkpoint"):
    """Gives the model as it is here, for the worker that made the record to store."""

    checkpoint: str

    def make(self, machine: StateMachine) -> tuple[int, bytes]:
        return machine.model.samples, saving.to_binary(*machine.kept())

    @property
    def detail(self) -> str:
        return self.checkpoint


class Accept(Change, tag="accepted"):
    """The owner says that what the alarms have found is as it should be."""

    def make(self, machine: StateMachine) -> None:
        for model in machine.models:
            model.learner.detector.accept()
            model.learner.watch.accept()


class Rollback(Change, tag="rollback"):
    """It holds the whole model, since the checkpoint may be gone when the log is replayed."""

    checkpoint: str
    model: memoryview
    number: int | None = None  # of the champion that it was

    def verify(self) -> None:
        saving.version_of(self.model)

    def check(self, machine: StateMachine) -> bool:
        self.verify()
        return False

    def make(self, machine: StateMachine) -> Kept:
        """Gives the model that it replaces."""
        left = machine.kept()
        model, labels = saving.from_binary(self.model)
        machine.model = self._restored(model, machine.model)
        machine.entities.restore_labels(labels)
        machine.ids.forget_unseen(machine.model)
        machine.number = machine.number if self.number is None else self.number
        if machine.challenger:
            machine.challenger.restart_comparison()
        return left

    def _restored(self, model: Model, live: Model) -> Model:
        return in_place_of(model, live.settings, live.labels)

    @property
    def detail(self) -> str:
        return self.checkpoint


class StartChallenger(_OfSettings, tag="challenger"):
    """It holds every setting, so that no later change of a default can change its replay."""

    own: Sequence[str] = ()  # those that were given

    @classmethod
    def beside(cls, champion: Settings, given: dict[str, Any], key: str | None = None) -> Self:
        settings = {name: getattr(champion, name) for name in _INHERITED} | given
        if given.get("fields"):
            settings["fields"] = {**(champion.fields or {}), **given["fields"]}
        return cls(as_dict(read_settings(settings)), [*given], time=now(), key=key)

    def check(self, machine: StateMachine) -> bool:
        self._wanted(machine)
        return True

    def make(self, machine: StateMachine) -> bool:
        """False if there is one with these settings already."""
        model = self._wanted(machine)
        if machine.challenger:
            return False
        machine.models_made += 1
        machine.challenger = Challenger(model, machine.models_made, self.own)
        return True

    def _wanted(self, machine: StateMachine) -> Model:
        model, rival = self._model(machine), machine.challenger
        if rival and as_dict(rival.model.settings) != as_dict(model.settings):
            raise ConflictError("the model has a challenger with other settings; delete that first")
        return model

    def _model(self, machine: StateMachine) -> Model:
        model, labels = Model(read_settings(self.settings)), machine.model.labels
        if "default_label" not in self.own and not labels.closed:
            model = with_sides_of(model, labels)
        if not model.labels.indexes and not model.labels.multiclass:
            # Or it would refuse every sample, and nobody would be told why.
            model.check_sides(LabelSet(labels.known, labels.multiclass, closed=False))
        return model

    @property
    def detail(self) -> str:
        return _brief({name: self.settings[name] for name in self.own})


class Promote(Change, tag="promotion"):
    challenger: int | None = None  # the id of the one that is meant
    force: bool = False

    def check(self, machine: StateMachine) -> bool:
        rival = challenger_of(machine, self.challenger)
        if rival.obstacle and not self.force:
            raise ConflictError(
                f"the challenger is not fit to serve: {rival.obstacle}; ?force=true promotes it"
            )
        return True

    def make(self, machine: StateMachine) -> None:
        self.check(machine)
        rival, live = challenger_of(machine), machine.model
        machine.models_made += 1
        model, machine.number = rival.swap(machine.model, machine.number, machine.models_made)
        machine.model = self._promoted(model, live, rival.own)

    def _promoted(self, model: Model, live: Model, own: Sequence[str]) -> Model:
        return in_place_of(model, live.settings, live.labels, own)


class DropChallenger(Change, tag="challenger dropped"):
    challenger: int | None = None

    def check(self, machine: StateMachine) -> bool:
        challenger_of(machine, self.challenger)
        return True

    def make(self, machine: StateMachine) -> None:
        self.check(machine)
        machine.challenger = None


class DropLabel(Change, tag="label dropped"):
    label: Label
    into: Label | None

    def check(self, machine: StateMachine) -> bool:
        without_label(machine.model, self.label, self.into)
        return True

    def make(self, machine: StateMachine) -> None:
        machine.model = self._without(machine.model)
        if rival := machine.challenger:
            with suppress(InputError, NotFoundError):  # it may never have had the label
                rival.model = self._without(rival.model)
            rival.restart_comparison()

    def _without(self, model: Model) -> Model:
        return without_label(model, self.label, self.into)

    @property
    def detail(self) -> str:
        return _brief({"label": self.label, "into": self.into})


class Forget(Change, tag="entity forgotten"):
    """It holds the value's salted hash and those of its words, and never the value."""

    field: str
    hash: bytes
    words: tuple[bytes, ...] = ()

    def make(self, machine: StateMachine) -> bool:
        entities = machine.entities
        value = value_of(machine, self.field, self.hash, self.words)
        was_kept = [forget_value(model, entities, value) for model in machine.models]
        machine.erasures += 1
        return entities.forget(self.hash) or any(was_kept)

    @property
    def detail(self) -> str:
        return self.field


class Upgrade(Record, tag="upgrade"):
    """It changes nothing. A worker of an earlier release cannot read it, and so stops there."""

    def apply(self, machine: StateMachine) -> None:
        pass


def value_of(machine: StateMachine, field: str, key: bytes, words: tuple[bytes, ...]) -> Value:
    serial = machine.entities.serial_of(key)
    if serial is None and field not in machine.entities.fields:
        raise NotFoundError(f"the model has no entity field {quote(field)}")
    return Value(field, key, serial, words)


def challenger_of(machine: StateMachine, meant: int | None = None) -> Challenger:
    if machine.challenger is None:
        raise NotFoundError("the model has no challenger; start one first")
    if meant not in (None, machine.challenger.id):
        raise ConflictError(
            f"challenger {meant} is no longer the challenger: it was promoted or "
            "dropped already; look at the comparison again"
        )
    return machine.challenger


def _brief(settings: dict[str, Any]) -> str:
    text = ", ".join(f"{name}={msgspec.json.encode(it).decode()}" for name, it in settings.items())
    return text if len(text) <= _LONGEST_DETAIL else text[:_LONGEST_DETAIL] + "…"
