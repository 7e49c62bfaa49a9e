"""The reports. These are the service's replies, field for field."""

from typing import Literal, get_args

from msgspec import UNSET, Struct, UnsetType

from pocketron.learning.labels import Label
from pocketron.learning.settings import Kind, Settings

WeightSet = Literal["current", "pocket", "average", "blend", "linear"]
Covers = Literal["all", "flagged", "unsure"]

FieldChange = Literal["vanished", "kind", "unit"]

_NAMES: tuple[WeightSet, ...] = get_args(WeightSet)


def set_name(use: int) -> WeightSet:
    return _NAMES[use]


class Probability(Struct, gc=False):
    label: Label
    probability: float


class Explanation(Struct):
    """The bias and the contributions add up to the score."""

    bias: float
    contributions: dict[str, float]


class Prediction(Struct):
    """`score` is toward the positive label; with many classes it is the winner's."""

    label: Label | None
    score: float
    use: WeightSet
    samples: int
    stale: bool
    unknown_fields: list[str]
    probabilities: list[Probability]
    explanation: Explanation | UnsetType = UNSET
    id: str | int | UnsetType = UNSET
    unsure: bool | UnsetType = UNSET  # given a `min_probability`


class Counters(Struct):
    """A mistake is the textbook's: `y * score <= 0` for the current weights."""

    samples: int
    mistakes: int
    updates: int


class Score(Struct):
    """Errors are wrong labels, predicted before the sample was learned."""

    errors: int
    accuracy: float | None
    recent_accuracy: float | None


class LossScore(Score):
    log_loss: float | None
    recent_log_loss: float | None


class ClassScore(Struct):
    label: Label
    samples: int
    precision: float | None
    recall: float | None
    f1: float | None


class Confusion(Struct):
    """`counts[i][j]` samples had `labels[i]` and were served `labels[j]`."""

    labels: list[Label]
    counts: list[list[int]]
    unanswered: int


class ServedScore(LossScore):
    """Precision, recall and F1 are the positive label's; with many classes, means over them."""

    precision: float | None
    recall: float | None
    f1: float | None
    balanced_accuracy: float | None
    confusion: Confusion
    classes: list[ClassScore]
    auc: float | UnsetType | None = UNSET
    average_precision: float | UnsetType | None = UNSET
    recent_flagged: float | UnsetType | None = UNSET  # of predictions, labelled or not
    recent_unsure: float | UnsetType | None = UNSET  # likewise


class PartScore(Score):
    """Of the answers of one kind that got labels."""

    samples: int


class Baselines(Struct):
    """How always answering the commonest label so far, or the previous label, would have done."""

    commonest: LossScore
    previous: Score


class Metrics(Struct):
    """`covers` says which answers the recent labels were mostly of, and so these figures too."""

    served: ServedScore
    current: LossScore
    pocket: LossScore
    average: LossScore
    baselines: Baselines
    linear: LossScore | UnsetType = UNSET
    blend: LossScore | UnsetType = UNSET
    covers: Covers = "all"
    sure: PartScore | UnsetType = UNSET
    unsure: PartScore | UnsetType = UNSET


class Member(Struct):
    """One output of a member of the mix, and its weight there."""

    name: str
    weight: float
    recent_accuracy: float | None


class Threshold(Struct):
    """`flagged` is the share of recent predictions that reached this probability."""

    threshold: float
    flagged: float
    precision: float | None
    recall: float | None


class Thresholds(Struct):
    thresholds: list[Threshold]
    stale: bool = False


class Pocket(Struct):
    """The pocket's record run of right predictions, and the sample at which it was taken."""

    run: int | float
    taken_at: int


class Look(Struct):
    """The share of samples that have a field, and its typical values."""

    present: float
    kind: Kind | None = None
    quartiles: list[float] | None = None
    common: list[str] = []


class Field(Struct):
    kind: Kind
    features: int
    usual: Look | None = None
    recent: Look | None = None
    changed: FieldChange | None = None


class FeatureCount(Struct):
    """Once the table is `full`, stale features are evicted, or new ones share hashed slots."""

    count: int
    full: bool
    evicted: int


class DriftEvent(Struct):
    sample: int
    event: Literal["pocket let go", "average restarted"]


class Choices(Struct):
    """The positive label's `rate` among those chosen, and an estimate of it for random choices."""

    count: int
    rate: float | None
    rate_at_random: float | None
    explored: float


class Entities(Struct):
    """`held` counts the histories: of each of the `fields`' values, and of `pairs` of values."""

    held: int
    max_entities: int
    fields: dict[str, int]
    pairs: int
    numbers: list[str]  # those that are compared with what is usual
    time_field: str | None  # of the latest event


class Verdict(Struct):
    """An answer for people. `about` names the part of the model where to act on it."""

    tone: Literal["good", "neutral", "warning", "bad", "step"]
    answer: str
    reason: str
    about: str | None = None


class Verdicts(Struct):
    """`changed_at` is the sample near which the labels changed, until that is accepted.

    With `can_accept`, the trouble goes if it is accepted.
    """

    quality: Verdict
    trouble: Verdict
    advice: Verdict
    by_auc: bool
    changed_at: int | None
    can_accept: bool


class State(Struct):
    name: str | None
    config: Settings
    labels: list[Label]
    positive: Label | None
    use: WeightSet
    counters: Counters
    metrics: Metrics
    pocket: Pocket
    fields: dict[str, Field]
    features: FeatureCount
    drift: list[DriftEvent]
    warnings: list[str]
    verdicts: Verdicts
    threshold_in_use: float | None = None
    members: list[Member] | UnsetType = UNSET
    choices: Choices | UnsetType = UNSET
    entities: Entities | UnsetType = UNSET
    rare_fields: int | UnsetType = UNSET  # left out of `fields`, for a key that may not see them
    sources: dict[str, str | int] = {}  # a served model's position in each stream or partition
    stale: bool = False


class Weights(Struct):
    """score = bias + the sum of weight * (value - center) over the features present.

    A value outside its feature's range counts as the nearest in it.
    With `top`, `strengths` gives the weights on scaled values, by which features are ranked.
    """

    use: WeightSet
    bias: float
    weights: dict[str, float]
    centers: dict[str, float]
    ranges: dict[str, tuple[float, float]]
    strengths: dict[str, float] | UnsetType = UNSET
    stale: bool = False


class ClassWeights(Struct):
    label: Label
    bias: float
    weights: dict[str, float]
    strengths: dict[str, float] | UnsetType = UNSET


class MulticlassWeights(Struct):
    use: WeightSet
    centers: dict[str, float]
    ranges: dict[str, tuple[float, float]]
    classes: list[ClassWeights]
    stale: bool = False


class HistoryPoint(Struct):
    """Recent metrics at one sample, and the number of drift events up to it."""

    sample: int
    use: WeightSet
    drifts: int
    current: float
    pocket: float
    average: float
    served: float
    commonest: float
    previous: float
    log_loss: float | None
    auc: float | None
    average_precision: float | None
    flagged: float | None


class Change(Struct):
    """Something that was done to a served model, when it had learned so many samples."""

    samples: int
    time: str
    change: str
    detail: str
    key: str | None = None  # the name of the one that made it


class History(Struct):
    points: list[HistoryPoint]
    drift: list[DriftEvent]
    changes: list[Change] = []
    generation: int | UnsetType = UNSET  # it rises when the model is made anew, or imported
    stale: bool = False
