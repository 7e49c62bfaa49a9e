"""Which option to pick: mostly the best, and the others less the further behind they are.

This is SquareCB (Foster and Rakhlin, 2020).
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning.compiled.arrays import Floats

GREED = 30.0
MOST_SAMPLES = 100_000  # that add to the greed, so that it never stops exploring


def chances(probabilities: Floats, samples: int) -> Floats:
    greed, best = GREED * math.sqrt(min(samples, MOST_SAMPLES)), probabilities.max()
    found: Floats = 1.0 / (len(probabilities) + greed * (best - probabilities))
    is_best = probabilities == best  # equals share what is left
    found[is_best] = (1.0 - found[~is_best].sum()) / is_best.sum()
    return found


def pick(chances: Floats, draw: float) -> int:
    """`draw` is uniform, from 0 to 1."""
    return min(int(np.searchsorted(chances.cumsum(), draw, "right")), len(chances) - 1)


def check_options(x: Any, options: Any) -> None:
    if not isinstance(x, Mapping):
        raise InputError(f"'x' is {quote(x)}; give an object of what all the options share")
    if not isinstance(options, list | tuple) or not options:
        raise InputError("there are no 'options'; give a list of objects, one for each")
    if len(options) > limits.OPTIONS:
        raise InputError(
            f"there are {len(options):,} 'options', over the limit of {limits.OPTIONS:,}"
        )
    for place, option in enumerate(options):
        if not isinstance(option, Mapping):
            raise InputError(f"option {place} is {quote(option)}; give an object of its features")
        if not x.keys().isdisjoint(option):
            field = quote(next(name for name in option if name in x))
            raise InputError(f"field {field} is both in 'x' and in option {place}; rename one")
