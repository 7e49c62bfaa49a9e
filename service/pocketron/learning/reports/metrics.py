"""How well a model has predicted each sample before learning it."""

from statistics import fmean

import numpy as np
from msgspec import UNSET, UnsetType
from msgspec.structs import astuple

from pocketron.errors import InputError
from pocketron.learning.compiled.arrays import Floats
from pocketron.learning.compiled.compiling import in_python
from pocketron.learning.learner import USES
from pocketron.learning.metrics.ranking import THRESHOLDS
from pocketron.learning.metrics.scoreboard import MIX, PREDICTORS
from pocketron.learning.model import Model
from pocketron.learning.policies import decision
from pocketron.learning.reports import types
from pocketron.learning.sample import SETS

_LEAST_LABELS = 10  # of each kind for recall, and among those flagged for precision


def score(model: Model, predictor: str) -> types.LossScore:
    it = model.learner.scoreboard.scores[PREDICTORS.index(predictor)]
    return types.LossScore(
        int(it["errors"]),
        _share_right(it["errors"], it["samples"]),
        _share_right(it["recent_errors"], it["recent_samples"]),
        _ratio(it["log_loss"], it["measured"]),
        _ratio(it["recent_log_loss"], it["recent_measured"]),
    )


def metrics(model: Model) -> types.Metrics:
    mix = {USES[model.learner.use]: score(model, "mix")} if model.learner.sample.mixed else {}
    previous = types.Score(*astuple(score(model, "previous"))[:3])
    return types.Metrics(
        _served(model),
        baselines=types.Baselines(score(model, "commonest"), previous),
        **{name: score(model, name) for name in SETS} | mix,
    )


def members(model: Model) -> list[types.Member] | UnsetType:
    learner, mixer = model.learner, model.learner.mixer
    samples = learner.scoreboard.scores["recent_samples"][MIX]
    errors = mixer.outputs["recent_errors"].clip(0, samples)
    # One that has never told labels apart, as word means with no text, still has its first weight.
    has_spoken = (mixer.curvature.diagonal() > 0) | (not mixer.samples)
    weights = np.where(has_spoken, mixer.weights(learner.sample), 0.0).tolist()
    return [
        types.Member(name, weight, _share_right(wrong, samples))
        for name, weight, wrong in zip(mixer.names, weights, errors, strict=True)
    ] or UNSET


def areas(counts: Floats) -> tuple[float | None, float | None]:
    """AUC and average precision, from counts by rising probability and by true label."""
    negatives, positives = counts[::-1].T.astype(float)
    if not (negatives.any() and positives.any()):
        return None, None
    caught = positives.cumsum()
    auc = negatives @ (caught - positives / 2) / (caught[-1] * negatives.sum())
    precision = positives @ (caught / (caught + negatives.cumsum()).clip(1e-9)) / caught[-1]
    return min(float(auc), 1.0), min(float(precision), 1.0)


def recent_flagged(model: Model) -> float | None:
    return _or_none(in_python(decision.recent_flagged)(model.learner.decision))


def threshold_in_use(model: Model) -> float | None:
    return _or_none(in_python(decision.threshold_in_use)(model.learner.decision))


def thresholds(model: Model) -> types.Thresholds:
    """One for each band of probability that recent predictions fell in."""
    if model.settings.multiclass:
        raise InputError("thresholds are for two-label models only")
    ranking = model.learner.ranking
    labelled = ranking.recent.astype(float)
    # A model from before predictions were counted has only those that got labels.
    predicted = ranking.predicted.astype(float) if ranking.predictions else labelled.sum(axis=1)
    flagged, above = predicted[::-1].cumsum()[::-1], labelled[::-1].cumsum(axis=0)[::-1]
    known, caught = above.sum(axis=1), above[:, 1]
    enough = above[0].min() >= _LEAST_LABELS
    return types.Thresholds(
        [
            types.Threshold(
                float(THRESHOLDS[band]),
                float(flagged[band] / flagged[0]),
                _ratio(caught[band], known[band])
                if enough and known[band] >= _LEAST_LABELS
                else None,
                _ratio(caught[band], caught[0]) if enough else None,
            )
            for band in np.flatnonzero(predicted)
        ]
    )


def _served(model: Model) -> types.ServedScore:
    board, shown = model.learner.scoreboard, model.labels.shown
    confusion = board.confusion
    indexes = [index for index, _ in shown]
    classes = []
    for index, label in shown:
        right = int(confusion[index, index])
        true = int(confusion[index].sum() + board.unanswered[index])
        answered = int(confusion[:, index].sum())
        shares = _ratio(right, answered), _ratio(right, true), _ratio(2 * right, true + answered)
        classes.append(types.ClassScore(label, true, *shares))
    seen = [each for each in classes if each.samples]
    positive = [each for index, each in zip(indexes, classes, strict=True) if index == 1]
    headline = seen if model.labels.multiclass else positive
    served = types.ServedScore(  # type: ignore[misc]
        *astuple(score(model, "served")),
        precision=_mean([each.precision for each in headline]),
        recall=_mean([each.recall for each in headline]),
        f1=_mean([each.f1 for each in headline]),
        balanced_accuracy=_mean([each.recall for each in seen]),
        confusion=types.Confusion(
            labels=[label for _, label in shown],
            counts=confusion[indexes][:, indexes].tolist(),
            unanswered=int(board.unanswered.sum()),
        ),
        classes=classes,
    )
    if not model.labels.multiclass:
        served.auc, served.average_precision = areas(model.learner.ranking.ever)
        served.recent_flagged = recent_flagged(model)
    return served


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _share_right(errors: float, samples: float) -> float | None:
    return float(1 - errors / samples) if samples else None


def _or_none(value: float) -> float | None:
    return None if value == decision.NONE else value


def _mean(shares: list[float | None]) -> float | None:
    """A class that was never answered counts as 0, so that ignoring it does not flatter."""
    if all(share is None for share in shares):
        return None
    return fmean(share or 0.0 for share in shares)
