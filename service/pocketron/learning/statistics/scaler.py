"""Running statistics that put each number on a common scale as it streams in.

A number that is constant, or runs ahead of its mean as a clock does, gets the scale 0. It would
stand in for the intercept, and then take it along when it is asked about ahead of its labels.
"""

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
MOST_VARIANCE = 1e62
# A number is centred once it comes every `DENSE_GAP` samples, until only every `SPARSE_GAP`.
DENSE_GAP, SPARSE_GAP, GAP_MEMORY = 3.0, 5.0, 64
RUN = 32  # equal values, after which more of them say nothing of the spread
# After so many values one more moves a scale very little, so only some of them set it anew.
SETTLED_COUNT, RESCALE_EVERY = 1024, 16

WARM_UP = 4  # values before any can be called wild
STALE_SPAN = 0.05  # statistics start over when a block spans less than this of a deviation
BLOCK, WATCHED_BLOCKS = 64, 8
VARIANCE_JUMP = 4.5  # from block to block; a steady trend gives 4 at most
WATCHED_SPAN = 2.0  # in deviations; 64 Gaussian values span nearly 5
FADING_TREND = 0.1  # the scale is 0 at twice this; a clock's trend is 0.75 or more


class Scaler(Arrays):
    scales: bool = scratch("?")  # if not, the statistics are only for the blend
    has_intercept: bool = scratch("?")
    clock: int = column("i8")  # samples observed
    keeps_trends: bool = column("?")  # since the labels have one too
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
        variance=column("f8", (0, MOST_VARIANCE)),
        gap=column("f8"),  # the usual number of samples from one value to the next
        low=column("f8", SIZE),  # the range of the values in this block
        high=column("f8", SIZE),
        earlier_variance=column("f8", (0, MOST_VARIANCE)),  # as the block began
        lagging_mean=column("f8", SIZE),  # follows the mean, as that follows the values
        trend=column("f8", (0, 1)),
    )

    def disagreements(self) -> Iterator[str]:
        if self.features["seen_at"].max() > self.clock:
            yield "the scaler's stamps"


@inlined
def observe(scaler: Scaler, stats: Record, value: float) -> bool:
    """Whether what was learned of the number is void: it is new, starts over, or is constant."""
    gap, stats.seen_at = scaler.clock - stats.seen_at, scaler.clock
    # Zeros always count, since they are what makes a rare flag or amount rare.
    if stats.count & (BLOCK - 1) == RUN and stats.low == stats.high == value != 0 and gap == 1:
        if scaler.clock & (BLOCK - 1) == 0:
            _follow_trend(scaler, stats)
            _rescale(scaler, stats)
        return False
    if _ends_block(stats.count):
        _start_block(scaler, stats, value)
    stats.low, stats.high = min(stats.low, value), max(stats.high, value)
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

    if gap > 1 or stats.gap != 1:
        stats.gap += (min(gap, GAP_MEMORY) - stats.gap) * max(rate, 1.0 / GAP_MEMORY)
    if wild or stats.count < SETTLED_COUNT or stats.count & (RESCALE_EVERY - 1) == 0:
        _rescale(scaler, stats)
    return bool(stats.count == 1 or not (stats.scale or stats.variance))


@inlined
def z_score(stats: Record, value: float, is_observed: bool) -> float:
    """By statistics that include this value, so that a young feature's are not far off."""
    rate = 0.0 if is_observed else 1.0 / min(stats.count + 1.0, HORIZON)
    distance = value - stats.mean
    mean = stats.mean + rate * distance
    variance = (1.0 - rate) * (stats.variance + rate * distance * distance)
    if stats.dense or stats.count == is_observed:
        is_scaled = variance > 1e-60 and stats.scale > 0
        return float(_fading(stats) * (value - mean) / math.sqrt(variance)) if is_scaled else 0.0
    square = variance + mean * mean
    return float(value / math.sqrt(square)) if square > 1e-60 else 0.0


@inlined
def _fading(stats: Record) -> float:
    """From 1 to 0 by degrees, so that the intercept can take over."""
    return float(max(0.0, min(2.0 - stats.trend / FADING_TREND, 1.0)))


@compiled
def _rescale(scaler: Scaler, stats: Record) -> None:
    stats.dense = stats.gap < (SPARSE_GAP if stats.dense else DENSE_GAP)
    if not scaler.scales:
        return
    if stats.dense and stats.variance > LEAST_SPREAD * LEAST_SPREAD:
        stats.center = stats.mean
        stats.scale = _fading(stats) * DEVIATION_SIZE / math.sqrt(stats.variance)
    elif stats.gap == 1 and stats.count == RUN and stats.mean and scaler.has_intercept:
        stats.center, stats.scale = stats.mean, 0.0
    else:  # centring a sparse feature would erase the news that it is present
        size = math.sqrt(stats.variance + stats.mean * stats.mean)
        unit = FIRST_VALUE_SIZE if stats.dense and stats.count == 1 else 1.0
        stats.center, stats.scale = 0.0, unit / size if size > LEAST_SPREAD else 1.0


@inlined
def _ends_block(count: int) -> bool:
    """Blocks of values double in length, and then stay at `BLOCK`."""
    return count & (min(count, BLOCK) - 1) == 0


@compiled
def _start_block(scaler: Scaler, stats: Record, value: float) -> None:
    rate = BLOCK / max(min(stats.count, HORIZON), BLOCK)
    stats.lagging_mean += rate * (stats.mean - stats.lagging_mean)
    if stats.count > BLOCK:
        _follow_trend(scaler, stats)
    may_be_stale = stats.count < SETTLED_COUNT or stats.watched > 0
    if stats.variance > VARIANCE_JUMP * stats.earlier_variance and stats.count > 4 * WARM_UP:
        stats.watched = WATCHED_BLOCKS
    stats.earlier_variance = stats.variance if stats.scale else MOST_VARIANCE
    if may_be_stale:
        _forget_if_stale(stats)
    stats.low = stats.high = value


@compiled
def _follow_trend(scaler: Scaler, stats: Record) -> None:
    """How far the mean has run on, beside how much the values vary, and most of all in a block."""
    spread = stats.variance + 2.0 * (stats.high - stats.low) ** 2
    lead = (stats.mean - stats.lagging_mean) ** 2 / spread if spread > 1e-60 else 0.0
    stats.trend += (min(lead, 1.0) - stats.trend) * BLOCK / HORIZON
    stats.trend *= not scaler.keeps_trends


@inlined
def _forget_if_stale(stats: Record) -> None:
    """Start over if the spread is owed to values now gone, such as wild ones."""
    span, least = stats.high - stats.low, STALE_SPAN
    if stats.watched and stats.count > BLOCK and span > 0:
        stats.watched -= 1
        least = WATCHED_SPAN if stats.watched < WATCHED_BLOCKS - 1 else least
    if stats.count > WARM_UP and 0 < span < least * math.sqrt(stats.variance):
        stats.count = stats.watched = 0
        stats.mean = stats.variance = 0.0
