"""Running statistics that put each number on a common scale as it streams in."""

import math

import numpy as np

from pocketron.learning.kernel.columns import VALUE, Arrays, Column, Floats, Integers, Record
from pocketron.learning.kernel.compiling import inlined

COLUMNS = {
    "scalers": [
        Column("center", "f8", VALUE),
        Column("scale", "f8", (0, 2e30), initial=1),
        Column("fixed", "?"),  # categories and words are 1 or absent, and need no scaling
        Column("dense", "?"),
        Column("count", "i8"),
        Column("mean", "f8", VALUE),
        Column("variance", "f8", (0, 1e62)),
        Column("seen_at", "i8"),
        Column("gap", "f8"),  # the usual number of samples from one value to the next
        Column("low", "f8", VALUE),  # the range of values since `count` was last a power of two
        Column("high", "f8", VALUE),
    ]
}


@inlined
def observe(arrays: Arrays, slots: Integers, values: Floats) -> None:
    for i in range(len(slots)):
        scaler = arrays.scalers[np.uint64(slots[i])]
        if not (scaler.fixed or math.isnan(values[i])):
            _take_in(arrays.rules[0], scaler, values[i], arrays.progress[0].samples)


@inlined
def _take_in(rules: Record, scaler: Record, value: float, sample: int) -> None:
    if scaler.count < rules.settled_count:
        _forget_if_stale(rules, scaler, value)
    scaler.count += 1
    count = float(scaler.count) if scaler.count < rules.horizon else rules.horizon
    rate = 1.0 / count

    distance = value - scaler.mean
    wild = distance * distance > scaler.variance * count
    if wild and scaler.variance > 0 and scaler.count > rules.warm_up:
        # One wild value may double the variance, no more.
        distance = math.copysign(math.sqrt(scaler.variance * count), distance)
    scaler.mean += rate * distance
    scaler.variance = (1.0 - rate) * (scaler.variance + rate * distance * distance)

    if sample - scaler.seen_at > 1 or scaler.gap != 1:
        gap = float(min(sample - scaler.seen_at, rules.gap_memory))
        scaler.gap += (gap - scaler.gap) * max(rate, 1.0 / rules.gap_memory)
    scaler.seen_at = sample
    if wild or scaler.count < rules.settled_count or scaler.count & (rules.rescale_every - 1) == 0:
        _rescale(rules, scaler)


@inlined
def _rescale(rules: Record, scaler: Record) -> None:
    scaler.dense = scaler.gap < (rules.sparse_gap if scaler.dense else rules.dense_gap)
    if scaler.dense and scaler.variance > rules.least_spread * rules.least_spread:
        scaler.center = scaler.mean
        scaler.scale = rules.deviation_size / math.sqrt(scaler.variance)
    else:
        # Centring a sparse or constant feature would erase the news that it is present.
        size = math.sqrt(scaler.variance + scaler.mean * scaler.mean)
        unit = rules.first_value_size if scaler.dense and scaler.count == 1 else 1.0
        scaler.center = 0.0
        scaler.scale = unit / size if size > rules.least_spread else 1.0


@inlined
def _forget_if_stale(rules: Record, scaler: Record, value: float) -> None:
    """Start over if the spread is owed to values long gone, such as a wild first one."""
    if scaler.count & (scaler.count - 1):
        scaler.low = min(scaler.low, value)
        scaler.high = max(scaler.high, value)
        return
    span = scaler.high - scaler.low
    if scaler.count > rules.warm_up and 0 < span < rules.stale_span * math.sqrt(scaler.variance):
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


def agreements(arrays: Arrays) -> dict[str, bool]:
    return {"the scalers' stamps": arrays.scalers["seen_at"].max() <= arrays.progress["samples"][0]}
