"""What could be one person's data: a name that few samples had, or an entity's history."""

from collections import defaultdict
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pocketron.learning.compiled.arrays import Integers
from pocketron.learning.model import Model

LEAST_SAMPLES = 10
RARE_FEATURES, RARE_FIELDS, HISTORY = "(rare features)", "(rare fields)", "(history)"


def are_rare(model: Model, slots: Integers) -> NDArray[np.bool_]:
    sample = model.learner.sample
    counts = sample.scaler.features["count"][slots]
    if sample.mixed:  # the scaler's count of a number may start over
        counts = np.maximum(counts, sample.profiles.features["seen"][slots])
    return np.asarray(counts < LEAST_SAMPLES)


def general_names(model: Model, slots: Integers) -> list[str | None]:
    """For each feature of one sample, the name that it is summed under, if its own is private."""
    table, found = model.features, list[str | None]()
    for slot, is_rare in zip(slots.tolist(), are_rare(model, slots).tolist(), strict=True):
        if table.entities and table.entity_of(table.names[slot]):
            found.append(HISTORY)
        else:
            found.append(RARE_FEATURES if is_rare and slot else None)
    return found


class CommonFields:
    """Those that were declared, or that enough samples are sure to have had."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def __contains__(self, field: object) -> bool:
        return isinstance(field, str) and (self._is_common(field) or self._is_common(f"{field}.0"))

    def _is_common(self, field: str) -> bool:
        table = self._model.features
        habit, slot = table.habits.get(field), table.slots.get(field)
        if field in table.declared or (habit and habit.votes >= LEAST_SAMPLES):
            return True
        if slot:
            return not are_rare(self._model, np.array([slot]))[0]
        return field in table.fixed and field in self._by_features

    @cached_property
    def _by_features(self) -> set[str | None]:
        """Nothing counts a fixed field's values, and one sample can give it many features."""
        table, found = self._model.features, set[str | None]()
        slots = np.arange(len(table.names))
        last_seen = self._model.learner.sample.scaler.features["seen_at"][slots].tolist()
        rare = are_rare(self._model, slots).tolist()
        samples: defaultdict[str | None, set[int]] = defaultdict(set)
        for name, seen_at, is_rare in zip(table.names, last_seen, rare, strict=True):
            if (field := table.owner(name)) not in found:
                samples[field].add(seen_at)
                if not is_rare or len(samples[field]) >= LEAST_SAMPLES:
                    found.add(field)
        return found
