"""The arrays that hold a model, laid out so that one feature's numbers sit side by side."""

from collections import defaultdict
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from pocketron.learning.editions import Edition
from pocketron.learning.kernel import (
    average,
    calibration,
    history,
    imbalance,
    log_loss,
    pocket,
    ranking,
    sample_weights,
    scaling,
    scoreboard,
    sightings,
    weights,
)
from pocketron.learning.kernel.columns import (
    AVERAGE,
    POCKET,
    SAID,
    USES,
    Column,
    Floats,
    Integers,
    Records,
    blank,
)
from pocketron.learning.settings import Settings

# Each has COLUMNS. It may have `mirror`, for when two labels change sides, and `agreements`,
# for what must hold in a model that is loaded.
PARTS: list[Any] = [
    weights,
    pocket,
    average,
    scaling,
    calibration,
    scoreboard,
    history,
    sample_weights,
    sightings,
    log_loss,
    ranking,
    imbalance,
]

TABLES: dict[str, list[Column]] = defaultdict(list)
for _part in PARTS:
    for _table, _columns in _part.COLUMNS.items():
        TABLES[_table] += _columns

_TYPES = {bool: "?", int: "i8", float: "f8"}


def rules_of(settings: Settings, edition: Edition) -> Records:
    textbook = not settings.scale and settings.use == "current"
    rules = msgspec.structs.asdict(edition) | {
        "passive_aggressive": settings.rule == "passive-aggressive",
        "multiclass": settings.multiclass,
        "evicts": edition.evicts and not textbook,
        "balanced": settings.class_weight == "balanced",
        "scale": settings.scale,
        "bias_input": float(settings.fit_bias),  # 1, or 0 to leave the intercept alone
        "threshold": -1.0 if settings.threshold is None else settings.threshold,
        "blends": settings.use == "blend",
        "use": USES[settings.use],
        "learning_rate": float(settings.learning_rate or 1),
    }
    return as_record(rules)


def as_record(constants: dict[str, Any]) -> Records:
    fields = [(name, _TYPES[type(value)]) for name, value in constants.items()]
    return np.array([tuple(constants.values())], np.dtype(fields, align=True))


class Arrays(NamedTuple):
    """There may be room for more slots and labels than the model has."""

    rules: Records  # one
    progress: Records  # one
    scalers: Records  # by slot
    weights: Records  # by slot and vector: one vector for two labels, else one for each
    classes: Records  # by label
    confusion: Integers  # by true label and served label; the last column counts "no answer"
    history: Records
    drifts: Records  # a ring
    ranking: Records
    scores: Floats  # scratch, by set and label

    @classmethod
    def blank(cls, settings: Settings, edition: Edition) -> Self:
        return cls(
            rules_of(settings, edition),
            blank(TABLES["progress"], 1),
            blank(TABLES["scalers"], 1),
            blank(TABLES["weights"], (1, 2 if settings.multiclass else 1)),
            blank(TABLES["classes"], 2),
            np.zeros((2, 3), np.int64),
            blank(TABLES["history"], history.POINTS),
            blank(TABLES["drifts"], history.DRIFT_EVENTS),
            blank(TABLES["ranking"], ranking.BINS),
            np.zeros((SAID + 1, 2)),
        )

    def with_room(self, slots: int, labels: int) -> Self:
        """These arrays, or larger copies if they lack room for so many slots and labels."""
        had_slots, had_labels = len(self.scalers), len(self.classes)
        if slots <= had_slots and labels <= had_labels:
            return self
        # A label more widens every row, so that should be seldom.
        slots = enough(had_slots, slots)
        labels = had_labels if labels <= had_labels else max(labels, min(2 * had_labels, 256))
        vectors = labels if self.rules["multiclass"][0] else 1
        confusion = np.zeros((labels, labels + 1), np.int64)
        confusion[:had_labels, :had_labels] = self.confusion[:, :-1]
        confusion[:had_labels, -1] = self.confusion[:, -1]
        return self._replace(
            scalers=grown(self.scalers, TABLES["scalers"], slots),
            weights=grown(self.weights, TABLES["weights"], slots, vectors),
            classes=grown(self.classes, TABLES["classes"], labels),
            confusion=confusion,
            scores=np.zeros((SAID + 1, labels)),
        )

    def move_slots(self, sources: list[int], targets: list[int], size: int) -> None:
        """Follow the feature table, which has moved these features and now has `size` slots."""
        for name, records in ("scalers", self.scalers), ("weights", self.weights):
            move_rows(records, TABLES[name], sources, targets, size)

    def mirror(self, initial_weights: Floats) -> None:
        """The only label so far belongs on the other side: turn around all that it taught."""
        for part in PARTS:
            if hasattr(part, "mirror"):
                part.mirror(self, initial_weights)

    def disagreements(self) -> list[str]:
        checks = (part.agreements(self) for part in PARTS if hasattr(part, "agreements"))
        return [what for check in checks for what, holds in check.items() if not holds]

    def weights_of(self, use: int, slots: slice | Integers) -> Floats:
        """One set's weights on scaled values, by slot and vector."""
        if use == POCKET:
            return pocket.weights_of(self, self.weights[slots])
        if use == AVERAGE:
            return average.weights_of(self, self.weights[slots])
        return np.array(self.weights[slots]["current"])


def enough(had: int, needed: int) -> int:
    """Growing by half at least keeps the cost of all the copying in proportion."""
    return had if needed <= had else max(needed, had * 3 // 2)


def move_rows(
    records: Records, columns: list[Column], sources: list[int], targets: list[int], size: int
) -> None:
    whole = records.view(f"V{records.itemsize}")
    whole[targets] = whole[sources]
    whole[size:] = blank(columns, 1).view(whole.dtype)


def grown(records: Records, columns: list[Column], *shape: int) -> Records:
    if shape == records.shape:
        return records
    larger = blank(columns, shape)
    whole = f"V{records.itemsize}"  # NumPy would copy records field by field, many times slower
    larger.view(whole)[tuple(map(slice, records.shape))] = records.view(whole)
    return larger
