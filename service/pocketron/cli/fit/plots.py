"""Pictures of a fit: a still of its outcome, or an animation of its updates."""

import io
import warnings
from typing import Literal

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from pocketron.cli.fit.plane import Plane
from pocketron.cli.fit.style import (
    CURRENT,
    FAINT,
    NEGATIVE,
    POCKET,
    POSITIVE,
    STYLE,
    Moment,
    caption,
    errors_by_update,
)
from pocketron.textbook.fit_result import FitResult, Trace

MOST_FRAMES = 40
MOST_STEPS = 600  # a longer run's errors are drawn as a band from lowest to highest
MOST_BARS = 14


def render(result: FitResult, headline: str, kind: str) -> bytes:
    """The bytes of a "png", "svg", "pdf" or "gif" file, for a fit that kept its trace."""
    output = io.BytesIO()
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        picture = Picture(result, headline)
        if kind == "gif":
            _animate(picture, output)
        else:
            picture.draw(Moment.at_end(result))
            picture.figure.savefig(output, format=kind, dpi=120)
    return output.getvalue()


class Picture:
    """Two panels: the plane (or the weights, if there are not two features), and the errors."""

    def __init__(self, result: FitResult, headline: str) -> None:
        if result.trace is None:
            raise ValueError("only a fit with trace=True can be drawn")
        self.result, self.trace = result, result.trace
        self.headline = headline
        self.errors = errors_by_update(self.trace)
        self.plane = Plane(result) if len(result.features) == 2 else None
        self.figure = Figure(figsize=(10.5, 6), dpi=84)
        # Placed by hand, so that nothing shifts between the frames of an animation.
        self.left = self.figure.add_axes(
            (0.08, 0.2, 0.384, 0.672) if self.plane else (0.19, 0.2, 0.274, 0.672)
        )
        self.right = self.figure.add_axes((0.565, 0.2, 0.405, 0.672))
        self.title = self.figure.text(0.025, 0.945, "", weight="bold")

    def draw(self, moment: Moment) -> None:
        self.left.clear()
        self.right.clear()
        title = self._title(moment)
        self.title.set(text=title, size=min(13, 1100 / len(title)))
        if self.plane:
            self.plane.draw(self.left, moment)
        else:
            self._weights(self.left, moment)
        self._errors(self.right, moment)
        for axes in self.left, self.right:
            legend = axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.135), ncols=3)
            for handle in legend.legend_handles:
                if isinstance(handle, PathCollection):  # however small a crowd's dots are
                    handle.set(sizes=np.clip(handle.get_sizes(), 36, 90), alpha=1)

    def _title(self, moment: Moment) -> str:
        if moment.final:
            return self.headline
        if moment.row is None:
            return "The start"
        signed_score = self.trace.signed_scores[moment.update - 1] + 0.0
        return (
            f"Update {moment.update:,} of {self.result.updates:,}: "
            f"row {moment.row:,} had y * score = {signed_score:.3g}"
        )

    def _errors(self, axes: Axes, moment: Moment) -> None:
        errors = self.errors[: moment.update + 1]
        pocket = np.minimum.accumulate(errors)
        standing = "ending at" if moment.final else "now"
        name = f"current, {standing} {errors[-1]:,.0f}"
        if len(self.errors) <= MOST_STEPS:
            dots = "o" if len(self.errors) <= 50 else ""
            axes.plot(errors, color=CURRENT, lw=1.1, marker=dots, ms=4, label=name, zorder=3)
        else:
            starts = np.arange(0, len(errors), len(self.errors) // (MOST_STEPS // 2))
            lowest, highest = (
                np.append(ends, ends[-1])
                for ends in (
                    extreme.reduceat(errors, starts) for extreme in (np.minimum, np.maximum)
                )
            )
            edges = np.append(starts, moment.update)
            axes.fill_between(
                edges, lowest, highest, step="post", color=CURRENT, alpha=0.4, lw=0, label=name
            )
        gains = np.flatnonzero(np.diff(pocket))
        bends = np.unique([0, *gains, *(gains + 1), moment.update])
        name = f"pocket, {standing} {pocket[-1]:,.0f}"
        axes.plot(bends, pocket[bends], color=POCKET, lw=3, label=name)
        for level, colour in (pocket[-1], POCKET), (errors[-1], CURRENT):
            size = 8 if colour == POCKET else 5
            axes.plot(moment.update, level, "o", color=colour, ms=size, zorder=4)

        most, last = max(self.errors.max(), 1), max(self.result.updates, 1)
        axes.set_title(f"Errors on all {len(self.result.data.rows):,} rows")
        axes.set(xlabel="update", xlim=(-0.03 * last, 1.03 * last))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        if most > 200 and self.result.pocket_errors < most / 30:
            axes.set_yscale("symlog", linthresh=1, linscale=0.4)
            axes.set(ylabel="errors (log scale)", ylim=(-0.2, 1.3 * most))
        else:
            axes.set(ylabel="errors", ylim=(-0.04 * most, 1.06 * most))
            axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_major_formatter("{x:,.0f}")
        _lighten(axes, grid="y")

    def _weights(self, axes: Axes, moment: Moment) -> None:
        result = self.result
        largest = np.sort(np.argsort(-np.abs(result.pocket_weights), kind="stable")[:MOST_BARS])
        shown = np.append(largest, len(result.features))
        values = (moment.pocket if moment.final else moment.current)[shown]
        places = np.arange(len(shown))
        for label, colour, sizes in (
            (result.classes[1], POSITIVE, values.clip(min=0)),
            (result.classes[0], NEGATIVE, values.clip(max=0)),
        ):
            axes.barh(places, sizes, 0.6, color=colour, label=f"toward {caption(label, 14)}")
        for place, value in enumerate(values):  # on the side free of the bar
            side = "right" if value > 0 else "left"
            axes.text(0, place, f"  {value + 0.0:.4g}  ", ha=side, va="center", size=8.5)
        names = [result.features[index] for index in largest]
        names = [f"feature {name}" if name.isdigit() else caption(name, 22) for name in names]
        axes.set_yticks(places, [*names, "bias"])
        reach = 1.1 * (np.abs(values).max() or 1.0)
        if not moment.final:  # one scale for the whole animation, so that growth shows
            weights = np.abs(self.trace.weights[:, largest]).max(initial=0)
            reach = max(reach, 1.1 * weights, 1.1 * np.abs(self.trace.biases).max(initial=0))
        axes.set(xlabel="weight", xlim=(-reach, reach), ylim=(len(shown) - 0.4, -0.6))
        axes.locator_params(axis="x", nbins=5)
        axes.axvline(0, color=CURRENT, lw=0.8)
        title = "The pocket's weights" if moment.final else "The current weights"
        if len(largest) < len(result.features):
            title += f": {len(largest)} of {len(result.features):,}"
        axes.set_title(title)
        _lighten(axes, grid="x")


def updates_to_show(trace: Trace) -> list[int]:
    """All of a short run. Of a long one: its first updates, the pocket's last gains, a spread."""
    if len(trace) <= MOST_FRAMES:
        return list(range(len(trace) + 1))
    third = MOST_FRAMES // 3
    gains = np.flatnonzero(np.diff(np.minimum.accumulate(errors_by_update(trace)))) + 1
    spread = np.linspace(third, len(trace), third).round().astype(int)
    return sorted({*range(third), *gains[-third:].tolist(), *spread.tolist()})


def _animate(picture: Picture, output: io.BytesIO) -> None:
    canvas = FigureCanvasAgg(picture.figure)
    moments = [Moment.after(picture.trace, update) for update in updates_to_show(picture.trace)]
    frames = []
    for moment in [*moments, Moment.at_end(picture.result)]:
        picture.draw(moment)
        canvas.draw()  # type: ignore[no-untyped-call]
        pixels = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
        frames.append(pixels[:, :, :3].copy())
    # One palette for all, or the tints flicker.
    palette = Image.fromarray(np.vstack(frames[-2:])).quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    step_ms = 1100 if len(moments) <= 12 else 500
    durations = [step_ms] * len(moments) + [4000]
    first.save(output, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


def _lighten(axes: Axes, grid: Literal["x", "y"]) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis=grid, color=FAINT)
    axes.set_axisbelow(True)
