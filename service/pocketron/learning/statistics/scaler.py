"""Running statistics that put each number on a common scale as it streams in."""

import math
from collections.abc import Iterator

from pocketron.learning.compiled.arrays import (
    POSITIVE,
    SIZE,
    Arrays,
    Record,
    Records,
    column,
    scratch,
    table,
)
from pocketron.learning.compiled.compiling import compiled, inlined

DEVIATION_SIZE = 0.5  # which is what a yes-or-no feature's is at most
FIRST_VALUE_SIZE = 0.1  # it says nothing of the spread, so it teaches little
HORIZON = 5000.0  # means and variances follow about this many of the latest values
LEAST_SPREAD = 1e-30  # a smaller one counts as none, so that no scale overflows
# A number is centred once it comes every `DENSE_GAP` samples, until only every `SPARSE_GAP`.
DENSE_GAP, SPARSE_GAP, GAP_MEMORY = 3.0, 5.0, 64
IDLE_COUNT = 32  # equal values in a row, from the first sample on, that make a constant
# After so many values one more moves a scale very little, so only some of them set it anew.
SETTLED_COUNT, RESCALE_EVERY = 1024, 16

WARM_UP = 4  # values before any can be called wild
STALE_SPAN = 0.05  # statistics start over when a block spans less than this of a deviation
BLOCK, WATCHED_BLOCKS = 64, 8
VARIANCE_JUMP = 4.5  # from block to block; a steady trend gives 4 at most
WATCHED_SPAN = 2.0  # in deviations; 64 Gaussian values span nearly 5


class Scaler(Arrays):
    scales: bool = scratch("?")  # if not, the statistics are only for the blend
    has_intercept: bool = scratch("?")
    clock: int = column("i8")  # samples observed
    features: Records = table(
        ("slots",),
        center=column("f8", SIZE),
        scale=column("f8", POSITIVE, initial=1),
        fixed=column("?"),  # categories and words need no scaling
        dense=column("?"),
        watched=column("i4"),  # blocks to go, after a jump in the variance
        count=column("i8"),
        seen_at=column("i8"),
        mean=column("f8", SIZE),
        variance=column("f8", (0, 1e62)),
        gap=column("f8"),  # the usual number of samples from one value to the next
        low=column("f8", SIZE),  # the range of the values in this block
        high=column("f8", SIZE),
        earlier_variance=column("f8", (0, 1e62)),  # as the block began
    )

    def disagreements(self) -> Iterator[str]:
        if self.features["seen_at"].max() > self.clock:
            yield "the scaler's stamps"


@inlined
def observe(scaler: Scaler, stats: Record, value: float) -> None:
    if stats.variance == 0 and stats.center != 0 and value != stats.mean:
        stats.count = 0  # a constant has changed, as a year does
    if stats.count < SETTLED_COUNT or stats.watched:
        _forget_if_stale(stats, value)
    stats.count += 1
    count = min(float(stats.count), HORIZON)
    rate = 1.0 / count

    distance = value - stats.mean
    wild = distance * distance > stats.variance * count
    if wild and stats.variance > 0 and stats.count > WARM_UP:
        # One wild value may double the variance, no more.
        distance = math.copysign(math.sqrt(stats.variance * count), distance)
    stats.mean += rate * distance
    stats.variance = (1.0 - rate) * (stats.variance + rate * distance * distance)

    if scaler.clock - stats.seen_at > 1 or stats.gap != 1:
        gap = float(min(scaler.clock - stats.seen_at, GAP_MEMORY))
        stats.gap += (gap - stats.gap) * max(rate, 1.0 / GAP_MEMORY)
    stats.seen_at = scaler.clock
    if wild or stats.count < SETTLED_COUNT or stats.count & (RESCALE_EVERY - 1) == 0:
        _rescale(stats, scaler.scales, scaler.has_intercept)


@inlined
def z_score(stats: Record, value: float, is_observed: bool) -> float:
    """By statistics that include this value, so that a young feature's are not far off."""
    rate = 0.0 if is_observed else 1.0 / min(stats.count + 1.0, HORIZON)
    distance = value - stats.mean
    mean = stats.mean + rate * distance
    variance = (1.0 - rate) * (stats.variance + rate * distance * distance)
    if stats.dense or stats.count == is_observed:
        return float((value - mean) / math.sqrt(variance)) if variance > 1e-60 else 0.0
    square = variance + mean * mean
    return float(value / math.sqrt(square)) if square > 1e-60 else 0.0


@compiled
def _rescale(stats: Record, scales: bool, has_intercept: bool) -> None:
    stats.dense = stats.gap < (SPARSE_GAP if stats.dense else DENSE_GAP)
    if scales and stats.dense and stats.variance > LEAST_SPREAD * LEAST_SPREAD:
        stats.center = stats.mean
        stats.scale = DEVIATION_SIZE / math.sqrt(stats.variance)
    elif scales:
        # Centring a sparse or constant feature would erase the news that it is present.
        size = math.sqrt(stats.variance + stats.mean * stats.mean)
        unit = FIRST_VALUE_SIZE if stats.dense and stats.count == 1 else 1.0
        # But one that is always there must not stand in for the intercept, since it may change.
        is_idle = stats.gap == 1 and (stats.count == IDLE_COUNT or stats.center == stats.mean)
        stats.center = stats.mean if is_idle and has_intercept else 0.0
        stats.scale = unit / size if size > LEAST_SPREAD else 1.0
    if _ends_block(stats.count):
        if stats.variance > VARIANCE_JUMP * stats.earlier_variance and stats.count > 4 * WARM_UP:
            if not stats.watched and stats.count >= SETTLED_COUNT:
                stats.low = stats.high = 0.0  # nothing has kept them up
            stats.watched = WATCHED_BLOCKS
        stats.earlier_variance = stats.variance


@inlined
def _ends_block(count: int) -> bool:
    """Blocks of values double in length, and then stay at `BLOCK`."""
    return count & (min(count, BLOCK) - 1) == 0


@compiled
def _forget_if_stale(stats: Record, value: float) -> None:
    """Start over if the spread is owed to values now gone, such as wild ones."""
    if not _ends_block(stats.count):
        stats.low = min(stats.low, value)
        stats.high = max(stats.high, value)
        return
    span, least = stats.high - stats.low, STALE_SPAN
    if stats.watched and stats.count > BLOCK and span > 0:
        stats.watched -= 1
        least = WATCHED_SPAN if stats.watched < WATCHED_BLOCKS - 1 else least
    if stats.count > WARM_UP and 0 < span < least * math.sqrt(stats.variance):
        stats.count = stats.watched = 0
        stats.mean = stats.variance = 0.0
    stats.low = stats.high = value
