"""The pictures show the fit's own numbers, in the right places."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.path import Path
from matplotlib.text import Annotation
from PIL import Image
from pytest import approx

from pocketron import fit
from pocketron.cli.fit.plots import MOST_FRAMES, Picture, render, updates_to_show
from pocketron.cli.fit.style import NEGATIVE, POSITIVE, Moment

SEVEN = np.array([(-1, 3), (-1, -0.3), (3, -1), (0.7, 0.3), (0.5, 0.9), (0, 0.6), (0, 1.7)])
LABELS = np.array([-1, -1, 1, 1, 1, 1, -1])


def seven():
    return fit(SEVEN, LABELS, initial_weights=[0, 0.1], trace=True)


def clouds(width=2, **options):
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, width)) + y[:, None] * 2 / width
    return fit(X, y, trace=True, **options)


def drawn(result, moment=None):
    picture = Picture(result, "headline")
    picture.draw(moment or Moment.at_end(result))
    return picture


def labelled(axes, start):
    (artist,) = (each for each in axes.get_children() if str(each.get_label()).startswith(start))
    return artist


def test_the_plane_shows_the_boundary_its_sides_the_weights_the_margin_and_the_closest_row():
    result = seven()
    plane = drawn(result).left
    assert result.scores(labelled(plane, "boundary").get_xydata()) == approx([0, 0], abs=1e-9)

    sides = {to_hex(patch.get_facecolor()): Path(patch.get_xy()) for patch in plane.patches}
    assert sides[POSITIVE].contains_points(SEVEN).tolist() == (LABELS > 0).tolist()
    assert sides[NEGATIVE].contains_points(SEVEN).tolist() == (LABELS < 0).tolist()
    assert labelled(plane, "label 1").get_offsets().tolist() == SEVEN[LABELS > 0].tolist()

    (arrow,) = (each for each in plane.texts if isinstance(each, Annotation))
    along = np.subtract(arrow.xy, arrow.xyann)
    assert along / np.linalg.norm(along) == approx(np.array([2.7, -1.9]) / np.hypot(2.7, 1.9))
    assert np.ptp(plane.get_xlim()) == approx(np.ptp(plane.get_ylim()))

    edges = result.scores(labelled(plane, "margin 0.0394").get_xy())
    assert (edges.min(), edges.max()) == approx((-0.13, 0.13))
    assert labelled(plane, "closest: row 1").get_offsets().tolist() == [[-1, -0.3]]


def test_the_curves_are_the_errors_by_update():
    errors = drawn(seven()).right
    assert labelled(errors, "current").get_ydata().tolist() == [3, 3, 2, 1, 2, 2, 0]
    pocket = np.interp(range(7), *labelled(errors, "pocket").get_xydata().T)
    assert pocket.tolist() == [3, 3, 2, 1, 1, 1, 0]


def test_a_long_run_is_a_band_that_keeps_its_extremes_and_the_errors_are_marked():
    result = clouds(max_epochs=30)
    picture = drawn(result)
    heights = labelled(picture.right, "current").get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == (result.pocket_errors, result.trace.errors.max())
    assert len(labelled(picture.left, "error").get_offsets()) == result.pocket_errors


def test_a_frame_shows_the_mistake_and_the_lines_before_and_after_it():
    result = seven()
    picture = drawn(result, Moment.after(result.trace, 5))
    assert picture.title.get_text() == "Update 5 of 6: row 6 had y * score = -0.13"
    assert labelled(picture.left, "the mistake").get_offsets().tolist() == [[0, 1.7]]
    lines = {"before": (2.2, -1.1, 2), "current": (2.2, -2.8, 1), "pocket": (2.2, -1.7, 1)}
    for name, (*weights, bias) in lines.items():
        assert labelled(picture.left, name).get_xydata() @ weights == approx([-bias, -bias])


def test_other_widths_show_the_largest_weights():
    result = clouds(width=30, max_epochs=2)
    bars = drawn(result).left
    shown = sum(np.array([bar.get_width() for bar in each]) for each in bars.containers)
    assert sorted(abs(shown[:-1])) == approx(sorted(abs(result.pocket_weights))[-14:])
    assert shown[-1] == result.pocket_bias


def test_an_animation_has_the_start_each_update_and_the_outcome():
    with Image.open(io.BytesIO(render(seven(), "headline", "gif"))) as animation:
        assert (animation.format, animation.n_frames) == ("GIF", 8)


def test_a_long_animation_is_cut_short_but_keeps_the_pockets_moment():
    result = clouds(max_epochs=30)
    updates = updates_to_show(result.trace)
    assert len(updates) <= MOST_FRAMES < result.updates
    assert {0, 1, result.pocket_update, result.updates} <= set(updates)


@pytest.mark.filterwarnings("error::RuntimeWarning", "error:Glyph")
@pytest.mark.parametrize("kind", ["png", "gif"])
@pytest.mark.parametrize(
    "X",
    [
        [[1, 2], [1, 2]],
        [[0, 0], [0, 0]],
        [[5, 1], [5, -1]],
        [[1e30, 1e-30], [-1e30, 0]],
        [[1], [2]],
        pd.DataFrame({r"$\nonsense{$": [1, 2], "身長\x1b" * 99: [0, 9]}),
    ],
)
def test_awkward_data_still_draws(X, kind):
    result = fit(X, ["$_$", "_b"], max_updates=0 if kind == "png" else 1, trace=True)
    with Image.open(io.BytesIO(render(result, "headline", kind))) as picture:
        assert picture.format == kind.upper()
