"""Running statistics that put each number on a common scale as it streams in."""

import math

from pocketron.learning.compiling import inlined
from pocketron.learning.memory import Record

_TINY = 1e-30  # a smaller spread counts as none, so that no scale overflows
_WARM_UP = 4  # values before any can be called wild
_GAP_MEMORY = 64
# After this many values one more moves a scale very little, so only every 16th sets it anew.
_SETTLED = 1024


@inlined
def observe(rules: Record, scaler: Record, value: float, sample: int) -> None:
    """Take in one value."""
    if scaler.count < _SETTLED:
        _forget_if_stale(rules, scaler, value)
    scaler.count += 1
    count = float(scaler.count) if scaler.count < rules.horizon else rules.horizon
    rate = 1.0 / count

    distance = value - scaler.mean
    wild = distance * distance > scaler.variance * count
    if wild and scaler.variance > 0 and scaler.count > _WARM_UP:
        # One wild value may double the variance, no more.
        distance = math.copysign(math.sqrt(scaler.variance * count), distance)
    scaler.mean += rate * distance
    scaler.variance = (1.0 - rate) * (scaler.variance + rate * distance * distance)

    if sample - scaler.seen_at > 1 or scaler.gap != 1:
        gap = float(min(sample - scaler.seen_at, _GAP_MEMORY))
        scaler.gap += (gap - scaler.gap) * max(rate, 1.0 / _GAP_MEMORY)
    scaler.seen_at = sample
    if wild or scaler.count < _SETTLED or scaler.count & 15 == 0:
        _rescale(rules, scaler)


@inlined
def _rescale(rules: Record, scaler: Record) -> None:
    scaler.dense = scaler.gap < (rules.sparse_gap if scaler.dense else rules.dense_gap)
    if scaler.dense and scaler.variance > _TINY * _TINY:
        scaler.center = scaler.mean
        scaler.scale = rules.deviation_size / math.sqrt(scaler.variance)
    else:
        # Centring a sparse or constant feature would erase the news that it is present.
        size = math.sqrt(scaler.variance + scaler.mean * scaler.mean)
        unit = rules.first_value_size if scaler.dense and scaler.count == 1 else 1.0
        scaler.center = 0.0
        scaler.scale = unit / size if size > _TINY else 1.0


@inlined
def _forget_if_stale(rules: Record, scaler: Record, value: float) -> None:
    """Start over if the spread is owed to values long gone, such as a wild first one."""
    if scaler.count & (scaler.count - 1):
        scaler.low = min(scaler.low, value)
        scaler.high = max(scaler.high, value)
        return
    span = scaler.high - scaler.low
    if scaler.count > _WARM_UP and 0 < span < rules.stale_span * math.sqrt(scaler.variance):
        scaler.count = 0
        scaler.mean = 0.0
        scaler.variance = 0.0
    scaler.low = value
    scaler.high = value


@inlined
def scaled(scaler: Record, value: float) -> float:
    return float((value - scaler.center) * scaler.scale)


@inlined
def scaled_for_learning(rules: Record, scaler: Record, value: float) -> float:
    if not rules.scale:
        return value
    return float(max(-rules.largest_step, min(scaled(scaler, value), rules.largest_step)))
