"""Taking one value of an entity out of a model: its own weights, and the samples that are kept."""

import zlib
from typing import Any, NamedTuple

from pocketron.learning import eviction
from pocketron.learning.entities.history import Entities
from pocketron.learning.entities.naming import id_feature
from pocketron.learning.model import Model

_NO_ORIGIN = -1


class Value(NamedTuple):
    field: str
    key: bytes
    serial: int | None  # if it has a history
    words: tuple[bytes, ...]  # the keys of its words


def forget_value(model: Model, entities: Entities, value: Value) -> bool:
    """True if the model held anything of it."""
    table, prefix = model.features, f"{value.field}="
    # A model that had the field before it was an entity has the value itself: as a category, as
    # words, or among the statistics of a number.
    hashed = {
        name: entities.key(value.field, name.removeprefix(prefix))
        for name in table.slots
        if name.startswith(prefix)
    }
    names = [name for name, key in hashed.items() if key == value.key]
    names += [] if value.serial is None else [id_feature(value.field, value.serial)]
    keys = [zlib.crc32(name.encode()) for name in names]
    keepers: list[Any] = [model.learner.named_members.get(name) for name in ("neighbors", "trees")]
    had = [part.drop_samples(keys, value.serial or _NO_ORIGIN) for part in filter(None, keepers)]
    names += [name for name, key in hashed.items() if key in value.words and key != value.key]
    if value.field in table.slots:
        names.append(value.field)
        _clear_numbers(model, value.field)
    initial = model.settings.initial_weights or {}
    slots = [table.slots[name] for name in names if name in table.slots and name not in initial]
    model.runner.has_predicted = False
    eviction.drop(table, model.learner, slots)
    return bool(slots) or any(had)


def _clear_numbers(model: Model, field: str) -> None:
    """The values of a number that are kept apart from its slot."""
    scaler, watch = model.learner.scaler, model.learner.watch
    if (row := scaler.row[model.features.slots[field]]) >= 0:
        for _, column, array in scaler.distinct.tables():
            array[row] = column.initial
    if field in (watched := [*model.features.fields][: watch.count]):
        watch.restart(watched.index(field))
