"""What could be one person's data: a name that few samples had, or an entity's history."""

import numpy as np
from numpy.typing import NDArray

from pocketron.learning.columns import Integers
from pocketron.learning.model import Model

LEAST_SAMPLES = 10
RARE_FEATURES, RARE_FIELDS, HISTORY = "(rare features)", "(rare fields)", "(history)"


def are_rare(model: Model, slots: Integers) -> NDArray[np.bool_]:
    return np.asarray(model.learner.scaler.count[slots] < LEAST_SAMPLES)


def general_names(model: Model, slots: Integers) -> list[str | None]:
    """For each feature of one sample, the name that it is summed under, if its own is private."""
    table, found = model.features, list[str | None]()
    for slot, is_rare in zip(slots.tolist(), are_rare(model, slots).tolist(), strict=True):
        name = table.names[slot]
        if table.entity_of(name) or table.entity_of(table.owner(name) or ""):
            found.append(HISTORY)
        else:
            found.append(RARE_FEATURES if is_rare and slot else None)
    return found


class CommonFields:
    """Those that were declared, or that enough samples have had."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def __contains__(self, field: object) -> bool:
        return isinstance(field, str) and (self._is_common(field) or self._is_common(f"{field}.0"))

    def _is_common(self, name: str) -> bool:
        table = self._model.features
        field = table.fields.get(name)
        return name in table.declared or (field is not None and field.values >= LEAST_SAMPLES)
