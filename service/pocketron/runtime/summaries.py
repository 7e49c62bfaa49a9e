"""The readable digest of a model that the store keeps beside its log."""

from weakref import WeakSet

import msgspec
from msgspec import UNSET, Struct, UnsetType

from pocketron.learning.labels import Label
from pocketron.learning.metrics.ranking import areas
from pocketron.learning.model import Model
from pocketron.learning.reports import state, types
from pocketron.learning.reports.metrics import score
from pocketron.learning.reports.verdicts import headline, verdicts
from pocketron.learning.reports.weights import weights as weights_of
from pocketron.runtime.events import log_crash
from pocketron.runtime.state_machine import StateMachine
from pocketron.store.contract import Summary

_MOST_WEIGHTS = 10_000
UNDESCRIBED = "the model could not be described; the server's log says where"

_reported: WeakSet[StateMachine] = WeakSet()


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
    """One that is sure to go into JSON, along with those of other models."""
    try:
        return msgspec.json.decode(msgspec.json.encode(_overview(name, machine)), type=Overview)
    except Exception as error:
        _report(error, name, machine)
    settings = machine.model.settings  # by these, workers know whose ids to settle
    return Overview(
        name,
        machine.model.samples,
        default_label=settings.default_label,
        pending_seconds=settings.pending_seconds,
        error=UNDESCRIBED,
    )


def summarize(name: str, machine: StateMachine) -> Summary:
    """Each value is JSON. A fault here must not keep the model from being stored."""
    summary = {"overview": msgspec.json.encode(overview(name, machine)).decode()}
    try:
        for field, value in _figures(machine.model).items():
            summary[field] = msgspec.json.encode(value).decode()
    except Exception as error:
        _report(error, name, machine)
    return summary


def _report(error: Exception, name: str, machine: StateMachine) -> None:
    """Once, though a summary is made several times a second."""
    if machine not in _reported:
        _reported.add(machine)
        log_crash(error, model=name)


def _overview(name: str, machine: StateMachine) -> Overview:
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
        model.learner.decision.recent_flagged,
        machine.choices.report(),
        machine.totals,
        headline(verdicts(model, machine.served(with_rival=False))),
    )


def _figures(model: Model) -> dict[str, object]:
    """A large model shows only its strongest weights."""
    vectors = max(len(model.labels.known), 2) if model.labels.multiclass else 1
    pocket = weights_of(model, "pocket", top=_MOST_WEIGHTS // vectors)
    bias: object
    weights: object
    if isinstance(pocket, types.Weights):
        bias, weights = pocket.bias, pocket.weights
    else:
        bias = [{"label": each.label, "bias": each.bias} for each in pocket.classes]
        weights = [{"label": each.label, "weights": each.weights} for each in pocket.classes]
    return msgspec.structs.asdict(state.counters(model)) | {
        "pocket_bias": bias,
        "pocket_weights": weights,
        "centers": {feature: center for feature, center in pocket.centers.items() if center},
        "ranges": pocket.ranges,
    }
