"""A model's learning curve and its drift events."""

from typing import Any, cast

from pocketron.learning.indexes import MIX, PREDICTORS
from pocketron.learning.members.weight_sets import DRIFTS
from pocketron.learning.metrics.ranking import areas
from pocketron.learning.model import Model
from pocketron.learning.reports import types
from pocketron.learning.reports.metrics import score

_COLUMNS = (
    "sample",
    "use",
    "drifts",
    "accuracies",
    "log_loss",
    "auc",
    "average_precision",
    "flagged",
)


def drift_events(model: Model) -> list[types.DriftEvent]:
    perceptron, total = model.learner.perceptron, model.learner.perceptron.drift_count
    ring = [*zip(perceptron.drift_samples.tolist(), perceptron.drift_kinds.tolist(), strict=True)]
    events = (ring[number % len(ring)] for number in range(max(total - len(ring), 0), total))
    return [types.DriftEvent(sample, cast(Any, DRIFTS[kind])) for sample, kind in events]


def history(model: Model) -> types.History:
    """Evenly spaced points over the model's life, and last the present."""
    learner = model.learner
    columns = (getattr(learner.curve, name)[: learner.curve.count].tolist() for name in _COLUMNS)
    kept = [*zip(*columns, strict=True)]
    if kept and kept[-1][0] < model.samples:
        accuracies = [score(model, name).recent_accuracy or 0.0 for name in PREDICTORS[:MIX]]
        now = model.samples, learner.serving(), learner.perceptron.drift_count, accuracies
        loss = score(model, "served").recent_log_loss
        kept.append(
            (
                *now,
                loss,
                *areas(learner.ranking.recent.astype(float)),
                model.learner.decision.recent_flagged,
            )
        )
    points = [
        types.HistoryPoint(
            sample,
            types.set_name(use),
            drifts,
            *map(float, accuracies),
            *(None if it is None or it < 0 else it for it in measures),
        )
        for sample, use, drifts, accuracies, *measures in kept
    ]
    return types.History(points, drift_events(model))
