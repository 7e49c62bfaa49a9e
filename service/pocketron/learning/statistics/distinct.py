"""A few of each number's distinct values, of late. A value that keeps coming counts once.

Their quartiles say how far a number reaches, whatever codes and spikes are among its values. Those
that come again say whether its values are codes too.
"""

import math
from typing import Any

from pocketron.learning.columns import LABEL, POSITIVE, SIZE, Sizes, scratch, table
from pocketron.learning.indexes import SERVED
from pocketron.learning.part import Part
from pocketron.learning.sample import Sample
from pocketron.limits import SAMPLE_FEATURES

KEPT = 64  # a power of two
VALUES_A_REPEAT = 16  # values repeat if one in so many comes again
SURE_ERRORS = 3.0  # standard errors
_GOLDEN = 0x9E3779B97F4A7C15


class DistinctValues(Part):
    """Each number has a row, in which a value's hash gives its place."""

    saved = {"rows": (0, SAMPLE_FEATURES)}

    def __init__(self) -> None:
        self.rows = 0
        self.values = table("numbers", KEPT, bounds=SIZE, sparse=True)
        # How often each has come: never in an empty place, once, or more.
        self.sightings = table("numbers", KEPT, kind="u1", bounds=(0, 2), sparse=True)
        self.labels = table("numbers", KEPT, kind="i2", bounds=LABEL, sparse=True)  # its last
        self.novel = table("numbers", kind="i8")  # values that were not among those kept
        # How much more often than predicted a value has had its last label again, and the variance
        # of that by chance. They stop once they show that the exact value matters.
        self.agreement = table("numbers", bounds=SIZE)
        self.doubt = table("numbers", bounds=POSITIVE)
        # What `summarize` has last found.
        self.ordered = scratch(KEPT)
        self.count = 0
        self.are_codes = False
        self._bits: Any = {"whole": 0}  # a C union

    def sizes(self, shared: Sizes) -> Sizes:
        return {"numbers": max(self.rows, shared["numbers"])}

    def add_row(self) -> int:
        """Gives -1 if there is no room."""
        if self.rows == SAMPLE_FEATURES:
            return -1
        if self.rows == len(self.novel):
            self.make_room({"numbers": 2 * self.rows + 8})
        self.rows += 1
        return self.rows - 1

    def add(self, row: int, value: float, sample: Sample) -> bool:
        """Whether the row has changed enough to be summarized anew."""
        self._bits.number = value + 0.0  # which makes -0.0 plain zero
        place = (self._bits.whole ^ self._bits.whole >> 32) * _GOLDEN >> 40 & KEPT - 1
        if self.values[row, place] == value and self.sightings[row, place]:
            return self._add_repeat(row, place, sample)
        self.novel[row] += 1
        novel = self.novel[row]
        # Ever fewer are kept, until those in a row come from about the last 4,000.
        stride = KEPT
        while stride > 1 and stride * KEPT > 2 * novel:
            stride >>= 1
        if novel & (stride - 1) and self.sightings[row, place]:
            return False
        self.values[row, place] = value
        self.sightings[row, place] = 1
        self.labels[row, place] = sample.label
        return bool(novel < KEPT // 2 or novel & (16 * stride - 1) == 0)

    def _add_repeat(self, row: int, place: int, sample: Sample) -> bool:
        is_news = self.sightings[row, place] == 1
        last = self.labels[row, place]
        if sample.first_label <= last < sample.end_label and not self._value_matters(row):
            chance = sample.scores[SERVED, last]
            self.agreement[row] += (1.0 - chance) * ((last == sample.label) - chance)
            self.doubt[row] += (1.0 - chance) * (1.0 - chance) * (1.0 - chance) * chance
            is_news |= self._value_matters(row)
        self.sightings[row, place] = 2
        self.labels[row, place] = sample.label
        return bool(is_news)

    def _value_matters(self, row: int) -> bool:
        return bool(self.agreement[row] > SURE_ERRORS * math.sqrt(self.doubt[row] + 1.0))

    def summarize(self, row: int) -> None:
        """Values that repeat are codes if they are whole, or else once that is seen to help."""
        self.count = repeated = 0
        are_whole = True
        for place in range(KEPT):
            if self.sightings[row, place]:
                value = self.values[row, place]
                at = self.count
                while at and self.ordered[at - 1] > value:
                    self.ordered[at] = self.ordered[at - 1]
                    at -= 1
                self.ordered[at] = value
                self.count += 1
                repeated += self.sightings[row, place] - 1
                are_whole = are_whole and value == math.floor(value)
        do_repeat = self.count > 2 and VALUES_A_REPEAT * (repeated - 1) >= self.count
        self.are_codes = do_repeat and (are_whole or self._value_matters(row))
