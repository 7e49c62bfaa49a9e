"""Two features as a plane: the rows, the boundary, its half-planes, weights and margin."""

import math

import numpy as np
from matplotlib.axes import Axes

from pocketron.cli.fit.style import (
    CURRENT,
    INK,
    MISTAKE,
    NEGATIVE,
    POCKET,
    POSITIVE,
    Moment,
    caption,
)
from pocketron.textbook.dataset import Floats
from pocketron.textbook.fit_result import FitResult

MOST_STRETCH = 5  # features whose spans differ by more get a scale each


class Plane:
    """Draws one fit at any moment, always on the same window."""

    def __init__(self, result: FitResult) -> None:
        self.result = result
        self.rows = result.data.rows
        low, high = self.rows.min(axis=0), self.rows.max(axis=0)
        self.center, spans = (low + high) / 2, high - low
        spans[spans == 0] = spans.max() or 1.0
        self.to_scale = spans.max() <= MOST_STRETCH * spans.min()
        reach = 0.62 * (np.full(2, spans.max()) if self.to_scale else spans)
        self.reach = np.maximum(reach, 1e-12 * np.abs(self.center))
        self.corners = self.center + self.reach * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        self.dot = float(np.clip(420 / math.sqrt(len(self.rows)), 4, 62))

    def draw(self, axes: Axes, moment: Moment) -> None:
        shown = moment.pocket if moment.final else moment.current
        self._frame(axes)
        self._half_planes(axes, shown)
        self._rows(axes)
        if moment.final:
            self._outcome(axes, moment)
        else:
            self._step(axes, moment)
        self._arrow(axes, shown)

    def _frame(self, axes: Axes) -> None:
        (left, bottom), (right, top) = self.corners[0], self.corners[2]
        across, up = (
            f"feature {name}" if name.isdigit() else caption(name, 28)
            for name in self.result.features
        )
        if not self.to_scale:
            across += " (each axis has its own scale)"
        axes.set(xlim=(left, right), ylim=(bottom, top), xlabel=across, ylabel=up)
        axes.set_box_aspect(1)
        axes.locator_params(nbins=6)

    def _half_planes(self, axes: Axes, vector: Floats) -> None:
        for sign, colour in (1, POSITIVE), (-1, NEGATIVE):
            if vector.any() or sign < 0:  # a score of 0 predicts the negative label
                axes.fill(*_clip(self.corners, sign * vector).T, color=colour, alpha=0.1, lw=0)

    def _rows(self, axes: Axes) -> None:
        negative, positive = self.result.classes
        few = len(self.rows) <= 500
        for sign, label, colour, shape in (
            (1, positive, POSITIVE, "o"),
            (-1, negative, NEGATIVE, "s"),
        ):
            x, y = self.rows[self.result.data.signs == sign].T
            axes.scatter(
                x,
                y,
                s=self.dot * (1 if sign > 0 else 0.85),
                marker=shape,
                color=colour,
                edgecolors="white",
                linewidths=0.6 if few else 0,
                alpha=1 if few else 0.5,
                zorder=3,
                rasterized=not few,
                label=f"label {caption(label, 16)}",
            )

    def _step(self, axes: Axes, moment: Moment) -> None:
        axes.set_title("The current weights")
        self._line(axes, moment.current, "current", INK, width=2)
        if moment.before is not None and moment.row is not None:
            self._line(axes, moment.before, "before the update", CURRENT, style="--")
            self._ring(axes, moment.row, MISTAKE, "the mistake")
        self._line(axes, moment.pocket, "pocket", POCKET, width=5, alpha=0.35)

    def _outcome(self, axes: Axes, moment: Moment) -> None:
        result, vector = self.result, moment.pocket
        axes.set_title(f"The pocket: w = ({vector[0]:.4g}, {vector[1]:.4g}), b = {vector[2]:.6g}")
        self._line(axes, vector, "boundary", POCKET, width=2)
        if not np.array_equal(moment.current, vector):
            self._line(axes, moment.current, "last weights", CURRENT, style="--")
        wrong = (result.scores(self.rows) > 0) != (result.data.signs > 0)
        if 0 < wrong.sum() <= 200:
            size = self.dot * 0.55
            x, y = self.rows[wrong].T
            axes.scatter(x, y, s=size, marker="x", color=INK, lw=1, zorder=4, label="error")
        if not vector[:2].any():
            return

        closest = result.closest
        if not wrong.any():
            shift = np.array([0, 0, closest.score])
            band = _clip(_clip(self.corners, vector + shift), shift - vector)
            axes.fill(
                *band.T, color=POCKET, alpha=0.2, lw=0, label=f"margin {closest.distance:.3g}"
            )
        if self.to_scale:
            point = self.rows[closest.row]
            axes.plot(*np.array([point, _foot(point, vector)]).T, color=MISTAKE, lw=1.4, zorder=5)
        self._ring(axes, closest.row, MISTAKE, f"closest: row {closest.row:,}")

    def _line(
        self,
        axes: Axes,
        vector: Floats,
        label: str,
        colour: str,
        style: str = "-",
        width: float = 1.3,
        alpha: float = 1,
    ) -> None:
        ends = _crossings(self.corners, vector)
        if len(ends):
            axes.plot(*ends.T, c=colour, ls=style, lw=width, alpha=alpha, zorder=3.5, label=label)

    def _ring(self, axes: Axes, row: int, colour: str, label: str) -> None:
        size = (math.sqrt(self.dot) + 7) ** 2
        x, y = self.rows[row]
        axes.scatter(x, y, s=size, fc="none", ec=colour, lw=1.8, zorder=6, label=label)

    def _arrow(self, axes: Axes, vector: Floats) -> None:
        """`w` stands on the boundary and points to the positive side. Only its direction counts."""
        ends = _crossings(self.corners, vector)
        if len(ends) < 2:
            return
        on_screen = vector[:2] * self.reach  # square to the boundary, whatever the axes' scales
        step = 0.3 * self.reach * (on_screen / math.hypot(*on_screen))
        tail = self._clear_place(ends, step)
        arrow = {"arrowstyle": "-|>", "color": INK, "lw": 1.8, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", tuple(tail + step), tuple(tail), arrowprops=arrow, zorder=7)
        x, y = tail + 1.2 * step
        axes.text(x, y, "w", ha="center", va="center", weight="bold", zorder=7, clip_on=True)

    def _clear_place(self, ends: Floats, step: Floats) -> Floats:
        """A point on the boundary from which the arrow stays in view and hides few rows."""
        sample = self.rows[:: len(self.rows) // 500 + 1] / self.reach

        def room(tail: Floats) -> float:
            shaft = tail + np.outer([0, 0.6, 1.25], step)
            to_edge = 1 - np.abs((shaft - self.center) / self.reach).max()
            to_rows = np.linalg.norm(sample[:, None] - shaft / self.reach, axis=2).min()
            return float(min(to_edge, to_rows, 0.12))

        shares = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.12, 0.88)
        place: Floats = max((ends[0] + share * (ends[-1] - ends[0]) for share in shares), key=room)
        return place


def _foot(point: Floats, vector: Floats) -> Floats:
    """The point of the boundary nearest to `point`."""
    unit = vector / math.hypot(*vector[:2])
    foot: Floats = point - (point @ unit[:2] + unit[2]) * unit[:2]
    return foot


def _clip(polygon: Floats, vector: Floats) -> Floats:
    """The part of a convex polygon that scores 0 or more."""
    scores = polygon @ vector[:2] + vector[2]
    kept = []
    for index, corner in enumerate(polygon):
        if (scores[index - 1] < 0) != (scores[index] < 0):
            kept.append(_between(polygon, scores, index))
        if scores[index] >= 0:
            kept.append(corner)
    return np.reshape(kept, (-1, 2))


def _crossings(polygon: Floats, vector: Floats) -> Floats:
    """Where the boundary enters and leaves a convex polygon; nothing if it misses."""
    scores = polygon @ vector[:2] + vector[2]
    edges = np.flatnonzero((scores < 0) != (np.roll(scores, 1) < 0))
    return np.reshape([_between(polygon, scores, int(index)) for index in edges], (-1, 2))


def _between(polygon: Floats, scores: Floats, index: int) -> Floats:
    share = scores[index - 1] / (scores[index - 1] - scores[index])
    point: Floats = polygon[index - 1] + share * (polygon[index] - polygon[index - 1])
    return point
