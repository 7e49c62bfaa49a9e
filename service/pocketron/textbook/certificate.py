"""Will the perceptron ever stop? Separability, the best margin, and the bound on updates.

Take the signed rows `y * (x, 1)`. Either some weights score them all above 0, or some mix of them
adds up to zero, never both (Gordan). The point of their convex hull nearest the origin settles
which, and its length is the best margin. SciPy finds it; nothing it finds is believed unchecked.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lstsq
from scipy.optimize import nnls

from pocketron.textbook.dataset import (
    Dataset,
    Floats,
    Integers,
    read_switch,
    read_weights,
    with_constant,
)

EPSILON = float(np.finfo(np.float64).eps)
TOUCHING = 1e-14  # a mix this near zero, relative to its rows, is zero but for rounding
MOST_ROUNDS = 200


@dataclass(frozen=True, eq=False)
class Certificate:
    """`separable` is True, False, or None for undecided; only True comes with a margin.

    With a bias, the radius and the margin are those of the rows with a constant 1 appended.
    """

    separable: bool | None
    radius: float
    margin: float | None = None  # that of the separator below, measured on the rows
    margin_ceiling: float | None = None  # no separator has more
    weights: Floats | None = None  # with the bias, a vector of length 1
    bias: float | None = None
    support: tuple[int, ...] = ()  # the rows that fix the margin, or that cannot be separated
    features: tuple[str, ...] = ()

    @property
    def verdict(self) -> str:
        return {True: "separable", False: "not separable", None: "undecided"}[self.separable]

    @property
    def bound(self) -> float | None:
        """The most updates that the perceptron can make from a zero start: (R / rho)^2."""
        return self.bound_from(None)

    def bound_from(self, initial_weights: Any, initial_bias: float = 0.0) -> float | None:
        """The same from any start: the largest t with (w0 . u + t rho)^2 <= |w0|^2 + t R^2."""
        if self.margin is None or self.weights is None or self.bias is None:
            return None
        start = read_weights(initial_weights, initial_bias, self.features)
        unit = np.append(self.weights, self.bias)
        along = float(start @ unit)
        across = math.hypot(*(start - along * unit))
        ratio = self.radius / self.margin
        middle = ratio * ratio / 2 - along / self.margin
        if not math.isfinite(middle):
            return math.inf
        return middle + math.hypot(middle, across / self.margin)


class _Answer(NamedTuple):
    """What the solver says, unchecked."""

    weights: Floats  # a separator, if there is one
    support: Integers
    shares: Floats  # of the support's rows in the mix nearest zero; they add up to 1


class _Rescaled(NamedTuple):
    signed: Floats
    centers: Floats
    units: Floats
    lengths: Floats


def certify(X: Any, y: Any, fit_bias: bool = True) -> Certificate:
    """Say whether a hyperplane separates the two labels and, if one does, by how much.

    >>> corners = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> round(certify(corners, [0, 0, 0, 1]).bound), certify(corners, [0, 1, 1, 0]).verdict
    (51, 'not separable')
    """
    fit_bias = read_switch("fit_bias", fit_bias)
    data = Dataset.read(X, y)
    signed = data.signed_rows() if fit_bias else data.signed_rows()[:, :-1]
    scale = float(np.abs(signed).max()) or 1.0  # so that tiny rows' squares do not vanish
    radius = scale * float(np.linalg.norm(signed / scale, axis=1).max())

    ceiling = radius
    for answer in _answers(data, signed, radius, fit_bias):
        mix = answer.shares @ signed[answer.support]
        ceiling = min(ceiling, math.hypot(*mix) + EPSILON * radius)
        if (unit := _checked_separator(signed, answer.weights)) is not None:
            margin = float((signed @ unit).min())
            return Certificate(
                separable=True,
                radius=radius,
                margin=margin,
                margin_ceiling=max(ceiling, margin),
                weights=unit[: len(data.features)],
                bias=float(unit[-1]) if fit_bias else 0.0,
                support=tuple(sorted(answer.support.tolist())),
                features=data.features,
            )
        if overlap := _checked_overlap(data, answer.support, fit_bias):
            return Certificate(False, radius, support=overlap, features=data.features)
    return Certificate(None, radius, features=data.features)


def _answers(data: Dataset, signed: Floats, radius: float, fit_bias: bool) -> Iterator[_Answer]:
    """Solve for the rows as they are; then in units that keep separability but not the margin."""
    yield from _nearest_point(signed / (radius or 1.0))

    easy = _rescale(data.rows, data.signs, fit_bias)
    for weights, support, shares in _nearest_point(easy.signed):
        with np.errstate(all="ignore"):  # what overflows here fails the check
            weights[: len(easy.units)] /= easy.units
            if fit_bias:
                weights[-1] -= weights[:-1] @ easy.centers
        shares = shares / easy.lengths[support]
        yield _Answer(weights, support, shares / shares.sum())


def _rescale(rows: Floats, signs: Floats, fit_bias: bool) -> _Rescaled:
    """Bring each column's typical value near 1, then each row to length 1."""
    centers = np.median(rows, axis=0) if fit_bias else np.zeros(rows.shape[1])
    centred = rows - centers
    units = np.array([_typical(sizes[sizes > 0]) for sizes in np.abs(centred).T])
    signed = (with_constant(centred / units) if fit_bias else centred / units) * signs[:, None]
    lengths = np.linalg.norm(signed, axis=1)
    lengths[lengths == 0] = 1.0
    return _Rescaled(signed / lengths[:, None], centers, units, lengths)


def _typical(sizes: Floats) -> float:
    """The median, but never so small that dividing the largest by it could overflow."""
    if not len(sizes):
        return 1.0
    return float(max(np.quantile(sizes, 0.5, method="lower"), sizes.max() * 1e-100))


def _nearest_point(signed: Floats) -> Iterator[_Answer]:
    """Solve on a few rows, add those inside the margin, and repeat. Yields one answer or none."""
    size, width = signed.shape
    batch = min(size, max(4 * width, 200))
    working = np.linspace(0, size - 1, batch).astype(np.int64)
    for _ in range(MOST_ROUNDS):
        mix = _nearest_mix(signed[working])
        if mix is None:
            return
        support, shares = working[mix > 0], mix[mix > 0]
        # The mix itself points along the separator, but on a thin margin it is mostly rounding.
        # The shortest weights that score its rows 1 point the same way, and are accurate.
        weights = _least_squares(signed[support], np.ones(len(support)))
        scores = signed @ weights
        if not scores[working].min() > 0:
            break
        scores[working] = np.inf
        inside = np.argsort(scores)[:batch]
        inside = inside[scores[inside] < 1 - 1e-10]
        if not len(inside):
            break
        working = np.concatenate([working, inside])
    yield _Answer(weights, support, shares)


def _nearest_mix(signed: Floats) -> Floats | None:
    """The shares of the rows in the point of their hull nearest zero (Lawson and Hanson)."""
    system = np.vstack([signed.T, np.ones(len(signed))])
    target = np.zeros(len(system))
    target[-1] = 1.0
    try:
        shares: Floats = nnls(system, target, maxiter=30 * len(signed))[0]
    except RuntimeError:  # out of iterations
        return None
    return shares / shares.sum() if 0 < shares.sum() < math.inf else None


def _least_squares(system: Floats, target: Floats) -> Floats:
    shortest: Floats = lstsq(system, target, lapack_driver="gelsy")[0]
    return shortest


def _checked_separator(signed: Floats, weights: Floats) -> Floats | None:
    """`weights` at length 1, if they score every row above 0 by more than rounding could."""
    length = math.hypot(*weights)
    if not 0 < length < math.inf:
        return None
    unit = weights / length
    rounding = EPSILON * len(unit) * (np.abs(signed) @ np.abs(unit))
    return unit if (signed @ unit > rounding).all() else None


def _checked_overlap(data: Dataset, support: Integers, fit_bias: bool) -> tuple[int, ...]:
    """Those of the `support` rows whose mix is zero in every column, if there are any.

    They are measured in their own units: no far row or large offset can hide a gap between them.
    """
    while len(support):
        rows = _rescale(data.rows[support], data.signs[support], fit_bias).signed
        shares = _nearest_mix(rows)
        if shares is None:
            break
        needed = shares > 100 * TOUCHING
        if not needed.all():
            support = support[needed]
            continue
        # One step of refinement, so that a column of small terms cancels as well as the others.
        system = np.vstack([rows.T, np.ones(len(rows))])
        shares = shares - _least_squares(system, np.append(shares @ rows, 0.0))
        cancels = np.abs(shares @ rows) <= TOUCHING * (shares @ np.abs(rows))
        return tuple(sorted(support.tolist())) if cancels.all() and shares.min() > 0 else ()
    return ()
