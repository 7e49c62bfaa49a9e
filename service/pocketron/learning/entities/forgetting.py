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


def forget_value(model: Model, entities: Entities, value: Value) -> bool:
    """True if the model held anything of it."""
    table, prefix = model.features, f"{value.field}="
    # A model that had the field before it was an entity has the value itself, as a category.
    names = [
        name
        for name in table.slots
        if name.startswith(prefix) and entities.key(value.field, name[len(prefix) :]) == value.key
    ]
    names += [] if value.serial is None else [id_feature(value.field, value.serial)]
    keys = [zlib.crc32(name.encode()) for name in names]
    keepers: list[Any] = [model.learner.named_members.get(name) for name in ("neighbors", "trees")]
    had = [part.drop_samples(keys, value.serial or _NO_ORIGIN) for part in filter(None, keepers)]
    initial = model.settings.initial_weights or {}
    slots = [table.slots[name] for name in names if name in table.slots and name not in initial]
    model.runner.has_predicted = False
    eviction.drop(table, model.learner, slots)
    return bool(slots) or any(had)
