"""A model's learning curve over its whole life, and its latest drift events."""

from pocketron.learning.kernel import ranking
from pocketron.learning.kernel.columns import PREDICTORS, SERVED, Arrays, Column, Record
from pocketron.learning.kernel.compiling import inlined

POINTS = 256
DRIFT_EVENTS = 64
DRIFTS = ("pocket let go", "average restarted")
POCKET_LET_GO, AVERAGE_RESTARTED = range(2)
RANKED = "log_loss", "auc", "average_precision"

COLUMNS = {
    "progress": [
        Column("history_points", "i8", (0, POINTS - 1)),
        Column("history_stride", "i8", (1, 2**53), initial=1),
        Column("drifts", "i8"),
    ],
    "history": [
        Column("sample", "i8"),
        Column("use", "i8", (0, 3)),
        Column("drifts", "i8"),
        Column("accuracies", ("f8", len(PREDICTORS))),
        # Recent figures of what was served, or -1 where there is none.
        *(Column(name, "f8", (-1, 1e30), initial=-1, since=2) for name in RANKED),
    ],
    "drifts": [Column("sample", "i8"), Column("kind", "i8", (0, len(DRIFTS) - 1))],
}


@inlined
def note_drift(arrays: Arrays, kind: int) -> None:
    progress = arrays.progress[0]
    event = arrays.drifts[progress.drifts % len(arrays.drifts)]
    event.sample = progress.samples
    event.kind = kind
    progress.drifts += 1


@inlined
def is_due(progress: Record) -> bool:
    return bool(progress.samples >= (progress.history_points + 1) * progress.history_stride)


@inlined
def note_point(arrays: Arrays, use: int) -> None:
    """Keep the points evenly spaced: when there is no more room, drop every other one."""
    progress, history = arrays.progress[0], arrays.history
    point = history[progress.history_points]
    point.sample = progress.samples
    point.use = use
    point.drifts = progress.drifts
    for predictor in range(len(point.accuracies)):
        wrong = progress.recent_errors[predictor] / progress.recent_samples
        point.accuracies[predictor] = 1.0 - wrong
    measured = progress.recent_measured
    point.log_loss = progress.recent_log_losses[SERVED] / measured if measured else -1.0
    point.auc, point.average_precision = ranking.areas(arrays, True)
    progress.history_points += 1
    if progress.history_points == len(history):
        progress.history_points //= 2
        progress.history_stride *= 2
        for kept in range(progress.history_points):
            history[kept] = history[2 * kept + 1]


def agreements(arrays: Arrays) -> dict[str, bool]:
    progress = arrays.progress[0]
    points = progress["samples"] // progress["history_stride"]
    return {"the history's points": progress["history_points"] == points}
