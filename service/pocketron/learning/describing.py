"""Reports on a model's progress: its state, metrics and history."""

from itertools import islice
from statistics import fmean
from typing import Any, cast

from pocketron import limits
from pocketron.learning import reports
from pocketron.learning.labels import Label
from pocketron.learning.memory import CONTESTANTS, DRIFTS, SETS
from pocketron.learning.model import Model


def set_name(use: int) -> reports.WeightSet:
    return cast(reports.WeightSet, SETS[use])


def state(model: Model, name: str | None = None, most_fields: int | None = None) -> reports.State:
    progress, table = model.memory.progress[0], model.features
    run = float(progress["pocket_run"])
    return reports.State(
        name=name,
        config=model.settings,
        labels=labels_seen(model),
        positive=None if model.labels.multiclass or not model.labels.known else model.answers[1],
        use=set_name(model.resolve()),
        counters=counters(model),
        metrics=metrics(model),
        pocket=reports.Pocket(
            int(run) if run.is_integer() else run, int(progress["pocket_taken_at"])
        ),
        fields={
            field: reports.Field(kind, table.made[field])
            for field, kind in islice(table.kinds.items(), most_fields)
        },
        features=reports.FeatureCount(
            len(table.slots),
            len(table.slots) >= table.room or table.name_bytes >= limits.MODEL_NAME_BYTES,
        ),
        drift=_drift_events(model),
    )


def labels_seen(model: Model) -> list[Label]:
    return [label for index, label in model.labels.shown if model.memory.label_counts[index]]


def counters(model: Model) -> reports.Counters:
    return reports.Counters(*model.memory.progress[["samples", "mistakes", "updates"]][0].tolist())


def score(model: Model, contestant: str) -> reports.Score:
    progress, index = model.memory.progress[0], CONTESTANTS.index(contestant)
    errors = int(progress["errors"][index])
    if not model.samples:
        return reports.Score(errors, None, None)
    recent = float(progress["recent_errors"][index] / progress["recent_samples"])
    return reports.Score(errors, 1 - errors / model.samples, 1 - recent)


def metrics(model: Model) -> reports.Metrics:
    return reports.Metrics(
        _served(model),
        **{name: score(model, name) for name in SETS},
        baselines=reports.Baselines(score(model, "commonest"), score(model, "previous")),
    )


def _served(model: Model) -> reports.ServedScore:
    confusion, shown = model.memory.confusion, model.labels.shown
    indexes = [index for index, _ in shown]
    classes = []
    for index, label in shown:
        right = int(confusion[index, index])
        true, answered = int(confusion[index].sum()), int(confusion[:, index].sum())
        shares = _ratio(right, answered), _ratio(right, true), _ratio(2 * right, true + answered)
        classes.append(reports.ClassScore(label, true, *shares))
    seen = [each for each in classes if each.samples]
    positive = [each for index, each in zip(indexes, classes, strict=True) if index == 1]
    headline = seen if model.labels.multiclass else positive
    overall = score(model, "served")
    return reports.ServedScore(
        overall.errors,
        overall.accuracy,
        overall.recent_accuracy,
        precision=_mean([each.precision for each in headline]),
        recall=_mean([each.recall for each in headline]),
        f1=_mean([each.f1 for each in headline]),
        balanced_accuracy=_mean([each.recall for each in seen]),
        confusion=reports.Confusion(
            labels=[label for _, label in shown],
            counts=confusion[indexes][:, indexes].tolist(),
            unanswered=int(confusion[:, -1].sum()),
        ),
        classes=classes,
    )


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _mean(shares: list[float | None]) -> float | None:
    """A class that was never answered counts as 0, so that ignoring it does not flatter."""
    if all(share is None for share in shares):
        return None
    return fmean(share or 0.0 for share in shares)


def _drift_events(model: Model) -> list[reports.DriftEvent]:
    ring, total = model.memory.drifts.tolist(), int(model.memory.progress["drifts"][0])
    events = (ring[number % len(ring)] for number in range(max(total - len(ring), 0), total))
    return [reports.DriftEvent(sample, cast(Any, DRIFTS[kind])) for sample, kind in events]


def history(model: Model) -> reports.History:
    """Evenly spaced points over the model's life, and last the present."""
    progress = model.memory.progress[0]
    points = [
        reports.HistoryPoint(sample, set_name(use), drifts, *accuracies.tolist())
        for sample, use, drifts, accuracies in (
            model.memory.history[: progress["history_points"]].tolist()
        )
    ]
    if points and points[-1].sample < model.samples:
        now = (1 - progress["recent_errors"] / progress["recent_samples"]).tolist()
        use, drifts = set_name(model.resolve()), int(progress["drifts"])
        points.append(reports.HistoryPoint(model.samples, use, drifts, *now))
    return reports.History(points, _drift_events(model))
