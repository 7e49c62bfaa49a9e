"""A bounded sample of the whole stream, for the trees to be fitted to.

Every sample enters. When it is full, the labels with the most rows are thinned, and the rows that
stay take on the weight of those that go. So a rare label is kept whole, and no time or label counts
for more than it should.
"""

import numpy as np

from pocketron.learning.columns import COUNT, LABEL, POSITIVE, SIZE, Array, Sizes, scratch, table
from pocketron.learning.indexes import NO_LABEL, NUMBER
from pocketron.learning.members.member import Member
from pocketron.learning.members.thinning import thinned_weights
from pocketron.learning.members.window import CATEGORIES, NUMBERS, Window, room_for
from pocketron.learning.sample import Sample

MOST_ROWS, ROWS_A_NEIGHBOR = 32_000, 32
LOST_BITS = 8  # of a category's key, so that single precision holds the rest as its code
ABSENT = -(2.0**100)  # below any number, so that a split can set it apart


class Reservoir(Member):
    """Its fields have the window's columns."""

    saved = {"samples": COUNT, "rows": (0, MOST_ROWS)}

    def __init__(self, window: Window, neighbors: int) -> None:
        super().__init__()
        self.window = window
        self.capacity = min(ROWS_A_NEIGHBOR * neighbors, MOST_ROWS)
        self.samples = self.rows = 0
        self.numbers = table("rows", "number columns", kind="f4", bounds=SIZE, initial=ABSENT)
        self.codes = table("rows", "category columns", kind="f4", bounds=SIZE, initial=ABSENT)
        self.labels = table("rows", kind="i4", bounds=LABEL)
        self.weights = table("rows", bounds=POSITIVE)
        self.origins = table("rows", kind="i8", bounds=COUNT, sparse=True)

        # The sample at hand by column, categories after numbers, and its feature behind each.
        self.values = scratch(NUMBERS + CATEGORIES, kind="f4")
        self.places = scratch(NUMBERS + CATEGORIES, kind="i8")

    def sizes(self, shared: Sizes) -> Sizes:
        return {**self.window.sizes(shared), "rows": self.rows}

    def make_room(self, shared: Sizes) -> None:
        rows = self.rows
        self.rows = max(rows, min(room_for(rows), self.capacity))
        super().make_room(shared)
        self.rows = rows

    def disagreements(self) -> list[str]:
        is_wrong = self.rows >= max(self.capacity, 1) or not self.can_have(self.labels)
        return ["the kept samples"] if is_wrong else []

    def can_have(self, labels: Array) -> bool:
        return bool(np.less(labels, len(self.window.profiles.totals)).all())

    def lay_out(self, sample: Sample) -> None:
        self.values[:] = ABSENT
        column = -1
        for place in range(sample.size):
            slot = sample.slots[place]
            column = self.window.column_of(sample.sorts[place], sample.field_of[slot], column)
            if column >= 0 and sample.sorts[place] == NUMBER:
                self.values[column] = sample.values[place]
                self.places[column] = place
            elif column >= 0:
                self.values[NUMBERS + column] = sample.key_of[slot] >> LOST_BITS
                self.places[NUMBERS + column] = place

    def learn(self, sample: Sample) -> None:
        """After the window has taken the sample."""
        numbers = self.window.number_columns
        categories = self.window.category_columns
        if not (self.capacity and numbers + categories):
            return
        row = self.rows
        is_narrow = self.numbers.shape[1] < numbers or self.codes.shape[1] < categories
        if is_narrow or row == self.labels.shape[0]:
            self.make_room({})
        self.lay_out(sample)
        for column in range(numbers):
            self.numbers[row, column] = self.values[column]
        for column in range(categories):
            self.codes[row, column] = self.values[NUMBERS + column]
        self.labels[row] = sample.label
        self.weights[row] = sample.weight
        self.origins[row] = sample.origin
        self.samples += 1
        self.rows += 1
        if self.rows == self.capacity:
            self._keep(thinned_weights(np.asarray(self.labels), np.asarray(self.weights)))

    def drop_label(self, label: int, into: int) -> None:
        super().drop_label(label, into)
        self._drop(np.equal(self.labels, NO_LABEL))

    def drop_samples(self, keys: list[int], origin: int) -> None:
        """Erase those that have any of these categories, or this origin."""
        has_category = np.isin(self.codes, [key >> LOST_BITS for key in keys]).any(axis=1)
        self._drop(has_category | np.equal(self.origins, origin))

    def _drop(self, is_dropped: Array) -> None:
        self._keep(np.where(is_dropped, 0.0, self.weights)[: self.rows])

    def _keep(self, weights: Array) -> None:
        """The rows that still have any."""
        kept = np.flatnonzero(weights)
        self.rows = len(kept)
        np.asarray(self.weights)[: len(weights)] = weights
        for _, column, array in self.tables():
            if column.bounds:
                array[: self.rows] = array[kept]
                array[self.rows :] = column.initial
