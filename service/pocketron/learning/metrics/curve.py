"""The learning curve over a model's whole life, as evenly spaced points."""

from pocketron.learning.compiled.arrays import Arrays, Records, Sizes, column, table
from pocketron.learning.compiled.compiling import compiled
from pocketron.learning.metrics.ranking import Ranking, areas
from pocketron.learning.metrics.scoreboard import MIX, Scoreboard
from pocketron.learning.sample import SERVED

POINTS = 256
MEASURES = "log_loss", "auc", "average_precision", "flagged"


class Curve(Arrays):
    count: int = column("i8", (0, POINTS - 1))
    stride: int = column("i8", (1, 2**53), initial=1)
    points: Records = table(
        ("points",),
        sample=column("i8"),
        use=column("i8", (0, 4)),
        drifts=column("i8"),
        accuracies=column(("f8", MIX)),
        # Recent figures of what was served, or -1 where there is none.
        **{name: column("f8", (-1, 1e30), initial=-1) for name in MEASURES},
    )

    def swap_labels(self) -> None:
        self.points["average_precision"] = self.points["flagged"] = -1

    def sizes(self, shared: Sizes) -> Sizes:
        return {"points": max(self.count, shared["points"])}


@compiled
def add_point(
    self: Curve, scoreboard: Scoreboard, ranking: Ranking, use: int, drifts: int, flagged: float
) -> None:
    """When there is no more room, every other point goes."""
    point, served = self.points[self.count], scoreboard.scores[SERVED]
    point.sample, point.use, point.drifts, point.flagged = served.samples, use, drifts, flagged
    for predictor in range(MIX):
        score = scoreboard.scores[predictor]
        point.accuracies[predictor] = 1.0 - score.recent_errors / max(score.recent_samples, 1.0)
    point.log_loss = served.recent_log_loss / served.recent_measured
    point.auc, point.average_precision = areas(ranking.recent)
    self.count += 1
    if self.count == POINTS:
        self.count //= 2
        self.stride *= 2
        for kept in range(self.count):
            self.points[kept] = self.points[2 * kept + 1]
