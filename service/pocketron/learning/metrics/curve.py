"""The learning curve over a model's whole life, as evenly spaced points."""

import numpy as np

from pocketron.learning.columns import COUNT, Sizes, table
from pocketron.learning.indexes import LINEAR, MIX, SERVED
from pocketron.learning.metrics.ranking import Ranking
from pocketron.learning.metrics.scoreboard import Scoreboard
from pocketron.learning.part import Part

POINTS = 256
MEASURE = -1, 1e30  # a recent figure of what was served, or -1 where there is none


class Curve(Part):
    saved = {"count": (0, POINTS - 1), "stride": (1, COUNT[1])}

    def __init__(self) -> None:
        self.count = 0
        self.stride = 1
        self.sample = table("points", kind="i8")
        self.use = table("points", kind="i8", bounds=(0, LINEAR))
        self.drifts = table("points", kind="i8")
        self.accuracies = table("points", MIX)
        self.log_loss = table("points", bounds=MEASURE, initial=-1)
        self.auc = table("points", bounds=MEASURE, initial=-1)
        self.average_precision = table("points", bounds=MEASURE, initial=-1)
        self.flagged = table("points", bounds=MEASURE, initial=-1)

    def swap_labels(self) -> None:
        self.average_precision[:] = -1
        self.flagged[:] = -1

    def sizes(self, shared: Sizes) -> Sizes:
        return {"points": max(self.count, shared["points"])}

    def add(
        self, board: Scoreboard, ranking: Ranking, use: int, drifts: int, flagged: float | None
    ) -> None:
        """When there is no more room, every other point goes."""
        point = self.count
        self.sample[point] = board.samples[SERVED]
        self.use[point] = use
        self.drifts[point] = drifts
        for predictor in range(MIX):
            wrong = board.recent_errors[predictor] / max(board.recent_samples[predictor], 1.0)
            self.accuracies[point, predictor] = 1.0 - wrong
        self.log_loss[point] = board.recent_log_loss[SERVED] / board.recent_measured[SERVED]
        auc, precision = ranking.recent_areas()
        self.auc[point] = -1 if auc is None else auc
        self.average_precision[point] = -1 if precision is None else precision
        self.flagged[point] = -1 if flagged is None else flagged
        self.count += 1
        if self.count == POINTS:
            self.count //= 2
            self.stride *= 2
            for _, _, column in self.tables():
                column[: self.count] = np.array(column[1::2])
