"""A model's learning curve and its drift events."""

from typing import Any, cast

from pocketron.learning.members.weight_sets import DRIFTS
from pocketron.learning.metrics.scoreboard import MIX, PREDICTORS
from pocketron.learning.model import Model
from pocketron.learning.reports import types
from pocketron.learning.reports.metrics import areas, recent_flagged, score


def drift_events(model: Model) -> list[types.DriftEvent]:
    ring, total = model.learner.perceptron.drifts.tolist(), model.learner.perceptron.drift_count
    events = (ring[number % len(ring)] for number in range(max(total - len(ring), 0), total))
    return [types.DriftEvent(sample, cast(Any, DRIFTS[kind])) for sample, kind in events]


def history(model: Model) -> types.History:
    """Evenly spaced points over the model's life, and last the present."""
    learner = model.learner
    kept = learner.curve.points[: learner.curve.count].tolist()
    if kept and kept[-1][0] < model.samples:
        accuracies = [score(model, name).recent_accuracy or 0.0 for name in PREDICTORS[:MIX]]
        now = model.samples, learner.serving, learner.perceptron.drift_count, accuracies
        loss = score(model, "served").recent_log_loss
        kept.append((*now, loss, *areas(learner.ranking.recent), recent_flagged(model)))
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
