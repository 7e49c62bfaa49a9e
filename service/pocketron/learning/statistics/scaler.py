"""Running statistics that put each number on a common scale, which no wild value can upset.

A number's *fences* lie some way outside the quartiles of its distinct values. Its *range* is what
it has reached within them, and any value counts as the nearest in that range.
"""

import math

import numpy as np

from pocketron.learning.columns import COUNT, POSITIVE, SHARE, SIZE, scratch, table
from pocketron.learning.indexes import BIAS, INTERCEPT, NUMBER, WORD
from pocketron.learning.part import Part
from pocketron.learning.sample import Sample
from pocketron.learning.statistics.distinct import DistinctValues
from pocketron.learning.statistics.profiles import Profiles

DEVIATION_SIZE = 0.5  # which is what a yes-or-no feature's is at most
FIRST_VALUE_SIZE = 0.1  # it says nothing of the spread, so it teaches little
HORIZON = 5000.0  # means and variances follow about this many of the latest values
REACH = 3.0  # of the fences beyond the quartiles, in the distance between those
FARTHEST = 8.0  # deviations from the centre to the edge of a range
# A number is centred once it comes every `DENSE_GAP` samples, until only every `SPARSE_GAP`.
DENSE_GAP, SPARSE_GAP, GAP_MEMORY = 3.0, 5.0, 64.0
INTERCEPT_PRIOR = 0.5  # the variance of its weight

UNFENCED = -2  # in place of the row of a number that cannot be wild
UNBOUNDED = 1e33
_ANY = -UNBOUNDED, UNBOUNDED
LEAST_SPREAD = 1e-30  # a smaller one counts as none, so that no scale overflows
SETTLED = 1024.0  # after so many values, one more changes a scale little
RESCALE_EVERY = 16  # from then on; a power of two


class Scaler(Part):
    saved = {"clock": COUNT}

    def __init__(self, scales: bool, has_intercept: bool, profiles: Profiles) -> None:
        self.scales = scales  # if not, the statistics are only for the blend
        self.has_intercept = has_intercept
        self.profiles = profiles
        self.distinct = DistinctValues()
        self.tempers = False  # while a blend predicts
        self.clock = 0  # samples observed
        self.count = table("slots", kind="i8")
        self.seen_at = table("slots", kind="i8")
        # The rest is only for numbers.
        self.center = table("slots", bounds=SIZE)
        self.scale = table("slots", bounds=POSITIVE, initial=1)
        self.low = table("slots", bounds=_ANY, initial=-UNBOUNDED)
        self.high = table("slots", bounds=_ANY, initial=UNBOUNDED)
        self.lower_fence = table("slots", bounds=_ANY, initial=-UNBOUNDED)
        self.upper_fence = table("slots", bounds=_ANY, initial=UNBOUNDED)
        self.mean = table("slots", bounds=SIZE)
        self.variance = table("slots", bounds=(0, 1e62))
        self.averaged = table("slots")  # how many values those two count as
        self.gap = table("slots")  # the usual number of samples from one value to the next
        self.absences = table("slots", kind="i8")
        self.rises = table("slots", kind="i8")  # values above all before them
        self.dense = table("slots", kind="?", bounds=SHARE)
        self.is_time = table("slots", kind="?", bounds=SHARE)
        self.has_codes = table("slots", kind="?", bounds=SHARE)
        self.row = table("slots", kind="i4", bounds=(UNFENCED, 2**31), initial=-1)  # in `distinct`
        self.restarted = scratch("features", kind="i8")  # slots whose weights no longer hold
        self.restarts = 0
        self.has_rescaled = False  # a number of the sample last observed

    def disagreements(self) -> list[str]:
        is_wrong = np.max(self.seen_at) > self.clock or np.max(self.row) >= self.distinct.rows
        return ["the scaler's stamps"] if is_wrong else []

    def apply(self, sample: Sample, bias: float) -> None:
        """Give the sample's features their scaled values, and end them with the intercept's."""
        words = 0
        is_raw = not (self.scales or sample.mixed)  # so nothing asks for more than `scaled`
        for place in range(sample.size if is_raw else 0):
            sample.scaled[place] = sample.values[place]
        for place in range(0 if is_raw else sample.size):
            slot = sample.slots[place]
            scaled = value = sample.values[place]
            if self.averaged[slot]:
                held = max(self.lowest(slot), min(value, self.highest(slot)))
                scaled = (held - self.center[slot]) * self.scale[slot]
            sample.scaled[place] = scaled if self.scales else value
            sample.z[place] = self._tempered(slot, self.z_of(slot, scaled))
            words += sample.sorts[place] == WORD
        sample.words = words
        sample.is_padded = False
        self.add_intercept(sample, bias)

    def add_intercept(self, sample: Sample, bias: float) -> None:
        last = sample.size
        sample.slots[last] = BIAS
        sample.sorts[last] = INTERCEPT
        sample.values[last] = sample.scaled[last] = bias
        sample.z[last] = sample.bias_input
        sample.priors[last] = INTERCEPT_PRIOR

    def lowest(self, slot: int) -> float:
        """The range of a number that is not centred reaches as far on either side of zero."""
        if self.is_time[slot] and self.keeps_rising(slot):
            return self.highest(slot)  # every sample was the latest, so no slope was learned
        return float(self.low[slot] if self.center[slot] else min(self.low[slot], -self.high[slot]))

    def highest(self, slot: int) -> float:
        return float(
            self.high[slot] if self.center[slot] else max(self.high[slot], -self.low[slot])
        )

    def z_of(self, slot: int, scaled: float) -> float:
        """The value as the mix's members see it: in deviations."""
        return scaled * (1.0 / DEVIATION_SIZE) if self.dense[slot] else scaled

    def unbounded_z(self, slot: int, value: float) -> float:
        return self._tempered(slot, self.z_of(slot, (value - self.center[slot]) * self.scale[slot]))

    def _tempered(self, slot: int, z: float) -> float:
        """As by statistics that include the value, which are those that it is learned with."""
        if not (self.tempers and self.averaged[slot]):
            return z
        rate = 1.0 / min(self.averaged[slot] + 1.0, HORIZON)
        if self.dense[slot]:
            return z * math.sqrt((1.0 - rate) / (1.0 + rate * z * z))
        return z / math.sqrt(1.0 - rate + rate * z * z)

    def observe(self, sample: Sample) -> None:
        self.clock += 1
        self.restarts = 0
        self.has_rescaled = False
        is_followed = self.scales or (sample.mixed and not sample.linear)
        for place in range(sample.size):
            slot = sample.slots[place]
            if is_followed and (sample.sorts[place] == NUMBER or self.averaged[slot]):
                self._observe(sample, slot, sample.values[place])
            self.count[slot] += 1
            self.seen_at[slot] = self.clock

    def keeps_rising(self, slot: int) -> bool:
        """As a clock does. A value above its fences is then only later, and not wild."""
        return bool(2 * self.rises[slot] > self.count[slot] > RESCALE_EVERY)

    def _observe(self, sample: Sample, slot: int, value: float) -> None:
        was_constant = self.variance[slot] == 0
        if not self.averaged[slot]:
            self.mean[slot] = value
            self.gap[slot] = min(self.clock, GAP_MEMORY)
        else:
            gap = self.clock - self.seen_at[slot]
            self.absences[slot] += gap - 1
            if gap > 1 or self.gap[slot] != 1:
                rate = 1.0 / min(self.count[slot] + 1.0, GAP_MEMORY)
                self.gap[slot] += rate * (min(gap, GAP_MEMORY) - self.gap[slot])
        if self.high[slot] == UNBOUNDED:  # it has no range yet
            self.low[slot] = self.mean[slot] - FARTHEST * math.sqrt(self.variance[slot])
            self.high[slot] = self.mean[slot] + FARTHEST * math.sqrt(self.variance[slot])

        if self.row[slot] == -1 and value != self.mean[slot]:
            self._start_row(sample, slot)
        has_moved = self.row[slot] >= 0 and self.distinct.add(self.row[slot], value, sample)
        if has_moved:
            self._set_fences(slot)
        value = max(self.lower_fence[slot], min(value, self.upper_fence[slot]))
        if not self.low[slot] <= value <= self.high[slot]:
            self.rises[slot] += value > self.high[slot]
            self.low[slot] = min(self.low[slot], value)
            self.high[slot] = max(self.high[slot], value)
            has_moved = True

        self.averaged[slot] = min(self.averaged[slot] + 1.0, HORIZON)
        rate = 1.0 / self.averaged[slot]
        distance = value - self.mean[slot]
        self.mean[slot] += rate * distance
        self.variance[slot] = (1.0 - rate) * (self.variance[slot] + rate * distance * distance)
        is_young = self.averaged[slot] < SETTLED
        if has_moved or is_young or not (self.count[slot] + 1) & (RESCALE_EVERY - 1):
            self._rescale(slot)
        if was_constant and self.variance[slot] > 0 and self.dense[slot]:
            self.restarted[self.restarts] = slot
            self.restarts += 1

    def _start_row(self, sample: Sample, slot: int) -> None:
        """Only once a number varies, since the fields of a wide model are mostly constants."""
        self.row[slot] = self.distinct.add_row()
        if self.row[slot] >= 0 and not self.variance[slot]:  # else the mean is no value that it had
            self.distinct.add(self.row[slot], self.mean[slot], sample)

    def _set_fences(self, slot: int) -> None:
        """Statistics that lie outside the new fences came of values that are now wild."""
        distinct = self.distinct
        distinct.summarize(self.row[slot])
        count = distinct.count
        self.has_codes[slot] = distinct.are_codes
        lower = distinct.ordered[count // 4]
        upper = distinct.ordered[count - 1 - count // 4]
        if count < 4:
            return
        reach = REACH * (upper - lower) * (1.0 + 8.0 / count)  # the quartiles of a few are rough
        self.lower_fence[slot] = low = lower - reach
        self.upper_fence[slot] = high = upper + reach
        self.low[slot] = max(low, min(self.low[slot], lower))
        self.high[slot] = min(high, max(self.high[slot], upper))
        widest = (self.high[slot] - self.low[slot]) ** 2 / 4
        if self.variance[slot] > widest or not low <= self.mean[slot] <= high:
            self.mean[slot] = (lower + upper) / 2
            self.variance[slot] = (upper - lower) ** 2
            self.averaged[slot] = min(self.averaged[slot], count)

    def _rescale(self, slot: int) -> None:
        self.has_rescaled = True
        center_before = self.center[slot]
        unit_before = self.z_of(slot, self.scale[slot])
        self.dense[slot] = self.gap[slot] < (SPARSE_GAP if self.dense[slot] else DENSE_GAP)
        mean = self.mean[slot]
        spread = math.sqrt(self.variance[slot])
        # Centring erases the news that a number is present, unless it always is.
        is_centred = self.dense[slot] and (spread > LEAST_SPREAD or self._is_constant(slot))
        center = mean if is_centred else 0.0
        spread = spread if is_centred else math.sqrt(self.variance[slot] + mean * mean)
        spread = max(spread, max(self.high[slot] - center, center - self.low[slot]) / FARTHEST)
        unit = DEVIATION_SIZE if self.dense[slot] else 1.0
        unit *= FIRST_VALUE_SIZE if self.dense[slot] and not self.count[slot] else 1.0
        self.center[slot] = center
        self.scale[slot] = unit / spread if spread > LEAST_SPREAD else 0.0
        unit = self.z_of(slot, self.scale[slot])
        gain = unit / unit_before if unit_before else 0.0
        # A clock's profiles would fall ever further behind, where any gap between them looks huge.
        if not self.keeps_rising(slot):
            self.profiles.rescale(slot, gain, (center_before - center) * unit)

    def _is_constant(self, slot: int) -> bool:
        """So that it would only stand in for the intercept."""
        return bool(
            self.has_intercept and self.count[slot] >= RESCALE_EVERY and not self.absences[slot]
        )
