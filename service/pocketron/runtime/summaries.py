"""The readable digest of a model that the store keeps beside its log."""

import msgspec
from msgspec import UNSET, Struct, UnsetType

from pocketron.learning.labels import Label
from pocketron.learning.reports import state, types
from pocketron.learning.reports.metrics import areas, recent_flagged, score
from pocketron.learning.reports.verdicts import headline, verdicts
from pocketron.learning.reports.weights import weights as weights_of
from pocketron.runtime.state_machine import StateMachine
from pocketron.store.contract import Summary

_MOST_WEIGHTS = 10_000


class Overview(Struct):
    """A model's line in the list. With an `error`, the figures are the last that were known."""

    name: str
    samples: int = 0
    mistakes: int = 0
    errors: int = 0
    accuracy: float | None = None
    recent_accuracy: float | None = None
    recent_baseline: float | None = None
    use: types.WeightSet = "current"
    labels: list[Label] = []
    log_loss: float | None = None
    recent_log_loss: float | None = None
    auc: float | None = None
    average_precision: float | None = None
    default_label: Label | None = None
    pending_seconds: float | None = None
    recent_flagged: float | None = None
    choices: types.Choices | None = None
    totals: list[int] = []  # of the first three figures; a rollback does not lower them
    verdict: types.Verdict | None = None  # which an earlier release did not store
    error: str | UnsetType = UNSET


def overview(name: str, machine: StateMachine) -> Overview:
    model = machine.model
    counters, served = state.counters(model), score(model, "served")
    baselines = [score(model, rule).recent_accuracy for rule in ("commonest", "previous")]
    auc, average_precision = areas(model.learner.ranking.ever)
    return Overview(
        name,
        counters.samples,
        counters.mistakes,
        served.errors,
        served.accuracy,
        served.recent_accuracy,
        max((accuracy for accuracy in baselines if accuracy is not None), default=None),
        types.set_name(model.resolve()),
        state.labels_seen(model),
        served.log_loss,
        served.recent_log_loss,
        auc,
        average_precision,
        model.settings.default_label,
        model.settings.pending_seconds,
        recent_flagged(model),
        machine.choices.report(),
        machine.totals,
        headline(verdicts(model, machine.changes)),
    )


def summarize(name: str, machine: StateMachine) -> Summary:
    """Each value is JSON. A large model shows only its strongest weights."""
    model = machine.model
    vectors = max(len(model.labels.known), 2) if model.labels.multiclass else 1
    pocket = weights_of(model, "pocket", top=_MOST_WEIGHTS // vectors)
    bias: object
    weights: object
    if isinstance(pocket, types.Weights):
        bias, weights = pocket.bias, pocket.weights
    else:
        bias = [{"label": each.label, "bias": each.bias} for each in pocket.classes]
        weights = [{"label": each.label, "weights": each.weights} for each in pocket.classes]
    fields = msgspec.structs.asdict(state.counters(model)) | {
        "pocket_bias": bias,
        "pocket_weights": weights,
        "centers": {feature: center for feature, center in pocket.centers.items() if center},
        "overview": overview(name, machine),
    }
    return {field: msgspec.json.encode(value).decode() for field, value in fields.items()}
