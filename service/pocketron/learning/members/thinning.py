"""Making room in a weighted sample, while each label's total weight stays right."""

import numpy as np

from pocketron.learning.columns import Array, Floats

KEPT_SHARE = 0.75
_GOLDEN = 2654435769


def thinned_weights(labels: Array, weights: Floats) -> Floats:
    """The rows' new weights, of which a quarter or more are 0.

    Older rows fade, all labels alike, and the more slowly the rarer the other labels are.

    >>> found = thinned_weights(np.array([1, 0, 0, 0, 0, 0, 0, 0]), np.ones(8)) / (1 - 1 / 16)
    >>> sorted(found[1:].round(1).tolist()), float(found[0])
    ([0.0, 0.0, 1.4, 1.4, 1.4, 1.4, 1.4], 1.0)
    """
    distinct, places, counts = np.unique(labels, return_inverse=True, return_counts=True)
    totals = np.bincount(places, weights)
    rare_share = 1.0 - totals.max() / max(totals.sum(), 1e-300)
    found: Floats = weights * (1.0 - 2 * (1.0 - KEPT_SHARE) * min(rare_share, 0.5))
    room = int(KEPT_SHARE * len(labels))
    for done, place in enumerate(np.argsort(counts, kind="stable").tolist()):
        quota = min(int(counts[place]), room // (len(distinct) - done))
        room -= quota
        found[places == place] = _resampled(found[places == place], quota)
    return found


def _resampled(weights: Floats, quota: int) -> Floats:
    """Rows that are lighter than some level stay by a chance in proportion, and rise to it."""
    if np.count_nonzero(weights) <= quota:
        return weights
    if not quota:
        return np.zeros(len(weights))
    ascending = np.sort(weights)
    levels = ascending.cumsum()[-quota:] / np.arange(1, quota + 1)
    level = levels.min()
    # In a scrambled order, or a stream with a period would lose one phase altogether.
    order = np.argsort(np.arange(len(weights), dtype=np.uint64) * _GOLDEN % 2**32)
    reached = np.floor(np.minimum(weights[order] / level, 1.0).cumsum() + 0.5)
    stays = np.zeros(len(weights), bool)
    stays[order] = np.diff(reached, prepend=0) > 0
    return np.where(stays, np.maximum(weights, level), 0.0)
