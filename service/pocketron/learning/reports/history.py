"""A model's learning curve and its drift events."""

from typing import Any, cast

from pocketron.learning.kernel.history import DRIFTS
from pocketron.learning.model import Model
from pocketron.learning.reports import types
from pocketron.learning.reports.metrics import areas, loss_score


def drift_events(model: Model) -> list[types.DriftEvent]:
    ring, total = model.arrays.drifts.tolist(), int(model.arrays.progress["drifts"][0])
    events = (ring[number % len(ring)] for number in range(max(total - len(ring), 0), total))
    return [types.DriftEvent(sample, cast(Any, DRIFTS[kind])) for sample, kind in events]


def history(model: Model) -> types.History:
    """Evenly spaced points over the model's life, and last the present."""
    progress = model.arrays.progress[0]
    points = [
        types.HistoryPoint(
            sample,
            types.set_name(use),
            drifts,
            *accuracies.tolist(),
            *(None if it < 0 else it for it in ranked),
        )
        for sample, use, drifts, accuracies, *ranked in (
            model.arrays.history[: progress["history_points"]].tolist()
        )
    ]
    if points and points[-1].sample < model.samples:
        now = (1 - progress["recent_errors"] / progress["recent_samples"]).tolist()
        use, drifts = types.set_name(model.resolve()), int(progress["drifts"])
        now += [loss_score(model, "served").recent_log_loss, *areas(model, recent=True)]
        points.append(types.HistoryPoint(model.samples, use, drifts, *now))
    return types.History(points, drift_events(model))
