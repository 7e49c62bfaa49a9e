"""Which option to pick: mostly the best, and the others less the further behind they are.

This is SquareCB (Foster and Rakhlin, 2020).
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from pocketron import limits
from pocketron.errors import InputError, TooLargeError, quote

GREED = 30.0
MOST_SAMPLES = 100_000  # that add to the greed, so that it never stops exploring
_TEXT_A_VALUE = 32  # characters


def chances(probabilities: list[float], samples: int) -> list[float]:
    greed, best = GREED * math.sqrt(min(samples, MOST_SAMPLES)), max(probabilities)
    others = [(it < best) / (len(probabilities) + greed * (best - it)) for it in probabilities]
    left = (1.0 - sum(others)) / probabilities.count(best)  # which equals share
    return [it or left for it in others]


def pick(chances: list[float], draw: float) -> int:
    """`draw` is uniform, from 0 to 1."""
    return min(bisect_right([*accumulate(chances)], draw), len(chances) - 1)


def check_repeats(visits: Sequence[tuple[Any, Any]], added: int = 0) -> None:
    """For where `x` is read again with each option, which gains so many `added` features."""
    _check_size(sum((_size(x) + added) * len(options) for x, options in visits))


def _size(value: Any, depth: int = 0) -> int:
    """In values, with gaps and unknown ones, since they take as long to read. So does text."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, str):
        return 1 + len(value) // _TEXT_A_VALUE
    if not isinstance(value, Mapping | list | tuple | set) or depth > limits.NESTING:
        return 1
    names = 0
    if isinstance(value, Mapping):
        names, value = len("".join(map(str, value))) // limits.NAME_BYTES, value.values()
    return max(names + sum(_size(item, depth + 1) for item in value), 1)


def _check_size(features: int) -> None:
    if features > limits.OPTION_FEATURES:
        raise TooLargeError(
            f"the options, each with its 'x', are over the limit of {limits.OPTION_FEATURES:,} "
            "features; send fewer at a time"
        )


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
        if not isinstance(option, dict | Mapping):
            raise InputError(f"option {place} is {quote(option)}; give an object of its features")
        if not x.keys().isdisjoint(option):
            field = quote(next(name for name in option if name in x))
            raise InputError(f"field {field} is both in 'x' and in option {place}; rename one")
