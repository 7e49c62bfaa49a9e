"""How well a model has predicted each sample before learning it."""

from statistics import fmean

import numpy as np
from msgspec import UNSET, UnsetType
from msgspec.structs import astuple

from pocketron.errors import InputError
from pocketron.learning.columns import Array
from pocketron.learning.indexes import MIX, PREDICTORS, SETS, USES
from pocketron.learning.metrics.constants import FLAGGED, KINDS, THRESHOLDS, UNSURE
from pocketron.learning.metrics.ranking import areas
from pocketron.learning.model import Model
from pocketron.learning.reports import types

_LEAST_LABELS = 10  # of each kind for recall, and among those flagged for precision
_IS_UNSURE = np.arange(KINDS) & UNSURE > 0


def score(model: Model, predictor: str) -> types.LossScore:
    board, row = model.learner.scoreboard, PREDICTORS.index(predictor)
    return types.LossScore(
        int(board.errors[row]),
        _share_right(board.errors[row], board.samples[row]),
        _share_right(board.recent_errors[row], board.recent_samples[row]),
        _ratio(board.log_loss[row], board.measured[row]),
        _ratio(board.recent_log_loss[row], board.recent_measured[row]),
    )


def metrics(model: Model) -> types.Metrics:
    mix = {USES[model.learner.use]: score(model, "mix")} if model.learner.sample.mixed else {}
    previous = types.Score(*astuple(score(model, "previous"))[:3])
    found = types.Metrics(
        _served(model),
        baselines=types.Baselines(score(model, "commonest"), previous),
        **{name: score(model, name) for name in SETS} | mix,  # type: ignore[arg-type]
    )
    found.covers = covers(model)
    if model.settings.min_probability is not None:
        answers = model.learner.decision.coverage.recent_answers
        found.served.recent_unsure = _ratio(answers[_IS_UNSURE].sum(), answers.sum())
        found.sure = _part_score(model, ~_IS_UNSURE)
        found.unsure = _part_score(model, _IS_UNSURE)
    return found


def covers(model: Model) -> types.Covers:
    """Not all, if the answers that are neither flagged nor unsure have under half their share."""
    coverage = model.learner.decision.coverage
    labelled, answered = coverage.recent_samples, coverage.recent_answers
    expected = labelled.sum() * (_ratio(answered[0], answered.sum()) or 0.0)
    unlabelled = coverage.answers[0] - coverage.samples[0]
    is_fair = min(expected, unlabelled) < _LEAST_LABELS or 2 * labelled[0] >= expected
    if is_fair or model.settings.default_label is not None:  # silence is a label too
        return "all"
    return "flagged" if labelled[FLAGGED] > labelled[UNSURE] else "unsure"


def _part_score(model: Model, kinds: Array) -> types.PartScore:
    coverage = model.learner.decision.coverage
    samples, errors = int(coverage.samples[kinds].sum()), int(coverage.errors[kinds].sum())
    recent = coverage.recent_samples[kinds].sum()
    lately = _share_right(coverage.recent_errors[kinds].sum(), recent) if recent > 0.5 else None
    return types.PartScore(errors, _share_right(errors, samples), lately, samples)


def members(model: Model) -> list[types.Member] | UnsetType:
    learner, mixer = model.learner, model.learner.mixer
    samples = learner.scoreboard.recent_samples[MIX]
    errors = mixer.recent_errors.clip(0, samples)
    # One that has never told labels apart, as word means with no text, still has its first weight.
    has_spoken = (mixer.curvature.diagonal() > 0) | (not mixer.samples)
    weights = np.where(has_spoken, mixer.weights_in_use(learner.sample), 0.0).tolist()
    return [
        types.Member(name, weight, _share_right(wrong, samples))
        for name, weight, wrong in zip(mixer.names, weights, errors, strict=True)
    ] or UNSET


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
        served.recent_flagged = model.learner.decision.recent_flagged
    return served


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _share_right(errors: float, samples: float) -> float | None:
    return float(1 - errors / samples) if samples else None


def _mean(shares: list[float | None]) -> float | None:
    """A class that was never answered counts as 0, so that ignoring it does not flatter."""
    if all(share is None for share in shares):
        return None
    return fmean(share or 0.0 for share in shares)
