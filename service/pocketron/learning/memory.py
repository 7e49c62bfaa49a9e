"""The arrays that hold a model, laid out so that one feature's numbers sit side by side."""

from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from pocketron.learning.settings import Settings
from pocketron.learning.tuning import Tuning

Records = NDArray[Any]
Record = Any  # one element of a structured array; compiled code reads its fields as attributes
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# Who is scored on every sample: the three sets of weights, what was served, and two baselines.
CONTESTANTS = ("current", "pocket", "average", "served", "commonest", "previous")
CURRENT, POCKET, AVERAGE, SERVED, COMMONEST, PREVIOUS = range(6)
SETS = CONTESTANTS[:3]
AUTO = -1
USES = {"auto": AUTO, "current": CURRENT, "pocket": POCKET, "average": AVERAGE}

DRIFTS = ("pocket let go", "average restarted")
POCKET_LET_GO, AVERAGE_RESTARTED = range(2)

BIAS = 0  # the slot of the intercept; features take the slots after it
NO_LABEL = -1
NOT_GIVEN = -2
HISTORY_POINTS = 256
DRIFT_EVENTS = 64


def _record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


RULES = _record(
    passive_aggressive="?",
    multiclass="?",
    balanced="?",
    scale="?",
    bias_input="f8",  # 1, or 0 to leave the intercept alone
    use="i8",
    learning_rate="f8",
    **dict.fromkeys(Tuning.__struct_fields__, "f8"),
)

PROGRESS = _record(
    samples="i8",
    mistakes="i8",
    updates="i8",
    # Labels from `first_label` up to but not including `end_label` may be predicted.
    first_label="i8",
    end_label="i8",
    run="f8",  # right predictions by the current weights since their last mistake
    pocket_run="f8",
    pocket_misses="f8",  # the pocket's mistakes within the current run
    pocket_taken_at="i8",
    pocket_updates="i8",  # `updates` when the pocket was taken
    average_age="i8",  # samples since the average started
    average_updates="i8",  # `updates` when it started
    losses=("f8", 3),  # recent errors, weighted by class, by which `auto` judges
    slopes=("f8", (3, 2)),  # by set and by side of zero
    curvatures=("f8", (3, 2)),
    errors=("i8", 6),
    recent_errors=("f8", 6),
    recent_samples="f8",
    commonest_label="i8",
    previous_label="i8",
    history_points="i8",
    history_stride="i8",
    drifts="i8",
)

SCALER = _record(
    center="f8",
    scale="f8",
    fixed="?",  # categories and words are 1 or absent, and need no scaling
    dense="?",
    count="i8",
    mean="f8",
    variance="f8",
    seen_at="i8",
    gap="f8",  # the usual number of samples from one value to the next
    low="f8",  # the range of values since `count` was last a power of two
    high="f8",
)

# `pocket` and `lag` hold only while `changed` is later than the pocket's and the average's start.
# Taking the pocket or restarting the average therefore touches no weight.
WEIGHT = _record(current="f8", pocket="f8", lag="f8", changed="i8")

POINT = _record(sample="i8", use="i8", drifts="i8", accuracies=("f8", 6))
DRIFT = _record(sample="i8", kind="i8")

# A sample's values end at `end`. `given` is the label that was served earlier, for a late label.
ROW = _record(end="i8", weight="f8", label="i4", given="i4")


class Memory(NamedTuple):
    rules: Records  # one
    progress: Records  # one
    scalers: Records  # by slot
    weights: Records  # by slot and vector: one vector for two labels, else one for each
    confusion: Integers  # by true label and served label; the last column counts "no answer"
    label_counts: Integers
    history: Records
    drifts: Records  # a ring
    scores: Floats  # scratch, by set and label

    @classmethod
    def blank(cls, settings: Settings, tuning: Tuning) -> Self:
        rules = _filled(
            1,
            RULES,
            passive_aggressive=settings.rule == "passive-aggressive",
            multiclass=settings.multiclass,
            balanced=settings.class_weight == "balanced",
            scale=settings.scale,
            bias_input=settings.fit_bias,
            use=USES[settings.use],
            learning_rate=settings.learning_rate or 1.0,
            **msgspec.structs.asdict(tuning),
        )
        return cls(
            rules,
            _filled(
                1, PROGRESS, commonest_label=NO_LABEL, previous_label=NO_LABEL, history_stride=1
            ),
            _filled(1, SCALER, scale=1),
            np.zeros((1, 2 if settings.multiclass else 1), WEIGHT),
            np.zeros((2, 3), np.int64),
            np.zeros(2, np.int64),
            np.zeros(HISTORY_POINTS, POINT),
            np.zeros(DRIFT_EVENTS, DRIFT),
            np.zeros((3, 2)),
        )

    def with_room(self, slots: int, labels: int) -> Self:
        """This memory, or a larger copy if it lacks room for so many slots and labels."""
        had_slots, had_labels = len(self.scalers), len(self.label_counts)
        if slots <= had_slots and labels <= had_labels:
            return self
        slots = had_slots if slots <= had_slots else max(slots, had_slots * 3 // 2)
        labels = max(labels, had_labels)
        scalers = _filled(slots, SCALER, scale=1)
        scalers[:had_slots] = self.scalers
        weights = np.zeros((slots, labels if self.rules["multiclass"][0] else 1), WEIGHT)
        weights[:had_slots, : self.weights.shape[1]] = self.weights
        confusion = np.zeros((labels, labels + 1), np.int64)
        confusion[:had_labels, :had_labels] = self.confusion[:, :-1]
        confusion[:had_labels, -1] = self.confusion[:, -1]
        return self._replace(
            scalers=scalers,
            weights=weights,
            confusion=confusion,
            label_counts=np.pad(self.label_counts, (0, labels - had_labels)),
            scores=np.zeros((3, labels)),
        )

    def weights_of(self, use: int, slots: slice | Integers) -> Floats:
        """One set's weights on scaled values, by slot and vector."""
        progress, weights = self.progress[0], self.weights[slots]
        if use == POCKET:
            left_behind = weights["changed"] > progress["pocket_updates"]
            return np.where(left_behind, weights["pocket"], weights["current"])
        if use == AVERAGE:
            age = float(progress["average_age"])
            lag = np.where(weights["changed"] > progress["average_updates"], weights["lag"], 0.0)
            return np.asarray(weights["current"] - lag / max(age * (age + 1) / 2, 1.0))
        return np.array(weights["current"])


def _filled(length: int, dtype: np.dtype[Any], **fields: Any) -> Records:
    records = np.zeros(length, dtype)
    for name, value in fields.items():
        records[name] = value
    return records
