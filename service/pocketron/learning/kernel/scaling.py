"""Running statistics that put each number on a common scale as it streams in."""

import math

import numpy as np

from pocketron.learning.kernel import sightings
from pocketron.learning.kernel.columns import VALUE, Arrays, Column, Floats, Integers, Record
from pocketron.learning.kernel.compiling import inlined

COLUMNS = {
    "scalers": [
        Column("center", "f8", VALUE),
        Column("scale", "f8", (0, 2e30), initial=1),
        Column("fixed", "?"),  # categories and words are 1 or absent, and need no scaling
        Column("dense", "?"),
        Column("watched", "i4", since=2),  # blocks to go, after a jump in the variance
        Column("count", "i8"),
        Column("mean", "f8", VALUE),
        Column("variance", "f8", (0, 1e62)),
        Column("seen_at", "i8"),
        Column("gap", "f8"),  # the usual number of samples from one value to the next
        Column("low", "f8", VALUE),  # the range of the values in this block
        Column("high", "f8", VALUE),
        Column("earlier_variance", "f8", (0, 1e62), since=2),  # as the block began
    ]
}


@inlined
def observe(arrays: Arrays, slots: Integers, values: Floats) -> None:
    rules, sample = arrays.rules[0], arrays.progress[0].samples
    for i in range(len(slots)):
        scaler = arrays.scalers[np.uint64(slots[i])]
        if math.isnan(values[i]):
            continue
        if not scaler.fixed:
            _take_in(rules, scaler, values[i], sample)
        elif rules.evicts:
            sightings.note(scaler, sample)


@inlined
def _take_in(rules: Record, scaler: Record, value: float, sample: int) -> None:
    if scaler.count < rules.settled_count or scaler.watched:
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
        if rules.heals and _ends_block(rules, scaler.count):
            _watch_if_jumped(rules, scaler)


@inlined
def _rescale(rules: Record, scaler: Record) -> None:
    scaler.dense = scaler.gap < (rules.sparse_gap if scaler.dense else rules.dense_gap)
    if not rules.scale:  # the statistics are only for the blend
        return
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
def _ends_block(rules: Record, count: int) -> bool:
    """Blocks of values double in length, and then stay at `watch_block`."""
    most = rules.watch_block if rules.heals else count
    return bool(count & (min(count, most) - 1) == 0)


@inlined
def _watch_if_jumped(rules: Record, scaler: Record) -> None:
    jumped = scaler.variance > rules.variance_jump * scaler.earlier_variance
    if jumped and scaler.count > 4 * rules.warm_up:
        if not scaler.watched and scaler.count >= rules.settled_count:
            scaler.low = scaler.high = 0.0  # nothing has kept them up
        scaler.watched = rules.watched_blocks
    scaler.earlier_variance = scaler.variance


@inlined
def _forget_if_stale(rules: Record, scaler: Record, value: float) -> None:
    """Start over if the spread is owed to values now gone, such as wild ones."""
    if not _ends_block(rules, scaler.count):
        scaler.low = min(scaler.low, value)
        scaler.high = max(scaler.high, value)
        return
    span, least = scaler.high - scaler.low, rules.stale_span
    if scaler.watched and scaler.count > rules.watch_block and span > 0:
        scaler.watched -= 1
        least = rules.watched_span if scaler.watched < rules.watched_blocks - 1 else least
    if scaler.count > rules.warm_up and 0 < span < least * math.sqrt(scaler.variance):
        scaler.count = scaler.watched = 0
        scaler.mean = scaler.variance = 0.0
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
