"""How well a model has predicted each sample before learning it."""

from statistics import fmean

from pocketron.learning.kernel.columns import PREDICTORS, SETS
from pocketron.learning.model import Model
from pocketron.learning.reports import types


def score(model: Model, predictor: str) -> types.Score:
    progress, index = model.arrays.progress[0], PREDICTORS.index(predictor)
    errors = int(progress["errors"][index])
    if not model.samples:
        return types.Score(errors, None, None)
    recent = float(progress["recent_errors"][index] / progress["recent_samples"])
    return types.Score(errors, 1 - errors / model.samples, 1 - recent)


def metrics(model: Model) -> types.Metrics:
    return types.Metrics(
        _served(model),
        **{name: score(model, name) for name in SETS},
        baselines=types.Baselines(score(model, "commonest"), score(model, "previous")),
    )


def _served(model: Model) -> types.ServedScore:
    confusion, shown = model.arrays.confusion, model.labels.shown
    indexes = [index for index, _ in shown]
    classes = []
    for index, label in shown:
        right = int(confusion[index, index])
        true, answered = int(confusion[index].sum()), int(confusion[:, index].sum())
        shares = _ratio(right, answered), _ratio(right, true), _ratio(2 * right, true + answered)
        classes.append(types.ClassScore(label, true, *shares))
    seen = [each for each in classes if each.samples]
    positive = [each for index, each in zip(indexes, classes, strict=True) if index == 1]
    headline = seen if model.labels.multiclass else positive
    overall = score(model, "served")
    return types.ServedScore(
        overall.errors,
        overall.accuracy,
        overall.recent_accuracy,
        precision=_mean([each.precision for each in headline]),
        recall=_mean([each.recall for each in headline]),
        f1=_mean([each.f1 for each in headline]),
        balanced_accuracy=_mean([each.recall for each in seen]),
        confusion=types.Confusion(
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
