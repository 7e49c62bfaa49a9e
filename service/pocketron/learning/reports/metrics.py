"""How well a model has predicted each sample before learning it."""

from statistics import fmean

import numpy as np
from msgspec import UNSET, UnsetType
from msgspec.structs import astuple

from pocketron.errors import InputError
from pocketron.learning.blend.state import VOICES
from pocketron.learning.kernel import entry_points as kernel
from pocketron.learning.kernel.columns import PREDICTORS, SETS, Record
from pocketron.learning.kernel.ranking import THRESHOLDS
from pocketron.learning.model import Model
from pocketron.learning.reports import types


def score(model: Model, predictor: str) -> types.Score:
    progress, index = model.arrays.progress[0], PREDICTORS.index(predictor)
    errors = int(progress["errors"][index])
    if not model.samples:
        return types.Score(errors, None, None)
    recent = float(progress["recent_errors"][index] / progress["recent_samples"])
    return types.Score(errors, 1 - errors / model.samples, 1 - recent)


def loss_score(model: Model, predictor: str) -> types.LossScore:
    progress, index = model.arrays.progress[0], PREDICTORS.index(predictor)
    plain = score(model, predictor)
    return types.LossScore(
        plain.errors,
        plain.accuracy,
        plain.recent_accuracy,
        _ratio(progress["log_losses"][index], progress["measured"]),
        _ratio(progress["recent_log_losses"][index], progress["recent_measured"]),
    )


def metrics(model: Model) -> types.Metrics:
    return types.Metrics(
        _served(model),
        **{name: loss_score(model, name) for name in SETS},
        baselines=types.Baselines(loss_score(model, "commonest"), score(model, "previous")),
        blend=UNSET if model.blend is None else _blend(model.blend.state.record[0]),
    )


def members(model: Model) -> list[types.Member] | UnsetType:
    if model.blend is None:
        return UNSET
    samples = model.blend.state.record["recent_samples"][0]
    return [
        types.Member(name, float(it["weight"]), _ratio(samples - it["recent_errors"], samples))
        for name, it in zip(VOICES, model.blend.state.voices, strict=False)
    ]


def areas(model: Model, recent: bool = False) -> list[float | None]:
    """AUC and average precision."""
    return [None if area < 0 else area for area in kernel.areas(model.arrays, recent)]


def thresholds(model: Model) -> types.Thresholds:
    """One for each band of probability that recent samples fell in."""
    if model.settings.multiclass:
        raise InputError("thresholds are for two-label models only")
    counts = model.arrays.ranking["recent"].astype(float)
    above = counts[::-1].cumsum(axis=0)[::-1]
    flagged, caught = above.sum(axis=1).tolist(), above[:, 1].tolist()
    return types.Thresholds(
        [
            types.Threshold(
                float(THRESHOLDS[band]),
                flagged[band] / flagged[0],
                caught[band] / flagged[band],
                _ratio(caught[band], caught[0]),
            )
            for band in np.flatnonzero(counts.sum(axis=1) > 0.01)
        ]
    )


def _blend(record: Record) -> types.LossScore:
    return types.LossScore(
        int(record["errors"]),
        _ratio(record["samples"] - record["errors"], record["samples"]),
        _ratio(record["recent_samples"] - record["recent_errors"], record["recent_samples"]),
        _ratio(record["log_loss"], record["measured"]),
        _ratio(record["recent_log_loss"], record["recent_measured"]),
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
    served = types.ServedScore(  # type: ignore[misc]
        *astuple(loss_score(model, "served")),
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
    if not model.labels.multiclass:
        served.auc, served.average_precision = areas(model)
    return served


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _mean(shares: list[float | None]) -> float | None:
    """A class that was never answered counts as 0, so that ignoring it does not flatter."""
    if all(share is None for share in shares):
        return None
    return fmean(share or 0.0 for share in shares)
