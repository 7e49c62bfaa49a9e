"""The latest samples, kept by column in a ring, for the neighbors and the forest."""

import math

import numpy as np

from pocketron.learning.columns import COUNT, KEY, LABEL, POSITIVE, SIZE, Sizes, table
from pocketron.learning.indexes import CATEGORY, NO_LABEL, NUMBER
from pocketron.learning.members.member import Member, Output
from pocketron.learning.sample import Sample
from pocketron.learning.statistics.profiles import Profiles
from pocketron.learning.statistics.scaler import Scaler

NUMBERS, CATEGORIES = 224, 32  # the first fields of each sort get a column
EVEN_SHARE = 0.1


def capacity_for(neighbors: int) -> int:
    """The forest looks further back than the neighbors."""
    return max(neighbors, min(4 * neighbors, 4096))


def room_for(samples: int) -> int:
    """It doubles as it fills, so that a young model is small."""
    return max(64, 1 << samples.bit_length())


class Window(Member):
    saved = {"samples": COUNT, "number_columns": (0, NUMBERS), "category_columns": (0, CATEGORIES)}

    def __init__(self, profiles: Profiles, scaler: Scaler, capacity: int, *outputs: Output) -> None:
        super().__init__(*outputs)
        self.profiles = profiles
        self.scaler = scaler
        self.capacity = capacity
        self.samples = 0  # the n-th is in row n % capacity
        self.number_columns = self.category_columns = 0
        # By sort and column. `usual` stands in where a sample lacks the number.
        self.fields = table(2, NUMBERS, kind="u4", bounds=KEY, sparse=True)
        self.usual = table(NUMBERS, kind="f4", bounds=SIZE, sparse=True)
        self.numbers = table("number columns", "kept", kind="f4", bounds=SIZE, sparse=True)
        self.categories = table("category columns", "kept", kind="u4", bounds=KEY, sparse=True)
        self.labels = table("kept", kind="i4", bounds=LABEL, sparse=True)
        self.weights = table("kept", kind="f4", bounds=POSITIVE, sparse=True)
        self.origins = table("kept", kind="i8", bounds=COUNT, sparse=True)

    def sizes(self, shared: Sizes) -> Sizes:
        return {
            "kept": min(room_for(self.samples), self.capacity),
            "number columns": self.number_columns,
            "category columns": self.category_columns,
        }

    def column_of(self, sort: int, field: int, after: int) -> int:
        """The field's column, or -1. It is mostly the one `after` the last field's."""
        used = self.number_columns if sort == NUMBER else self.category_columns
        if sort > CATEGORY:
            return -1
        if after + 1 < used and self.fields[sort, after + 1] == field:
            return after + 1
        for column in range(used):
            if self.fields[sort, column] == field:
                return column
        return -1

    def learn(self, sample: Sample) -> None:
        if not self.capacity:
            return
        row = self.samples % self.capacity
        self.samples += 1
        if self.samples & (self.samples - 1) == 0:
            self.make_room({})
        self.labels[row] = sample.label
        self.weights[row] = sample.weight
        self.origins[row] = sample.origin
        for column in range(self.number_columns):
            self.numbers[column, row] = self.usual[column]
        for column in range(self.category_columns):
            self.categories[column, row] = 0
        column = number_field = -1
        for place in range(sample.size):
            slot = sample.slots[place]
            sort = sample.sorts[place]
            field = sample.field_of[slot]
            if sort > CATEGORY or (sort == CATEGORY and field == number_field):
                continue  # a number's code would only blur its distance
            number_field = field if sort == NUMBER else -1
            column = self.column_of(sort, field, column)
            if column < 0:
                column = self._add_column(sort, field, sample.values[place])
            if column >= 0 and sort == CATEGORY:
                self.categories[column, row] = sample.key_of[slot]
            elif column >= 0:
                self.numbers[column, row] = sample.values[place]
                self.usual[column] = self.scaler.mean[slot] if self.scaler.dense[slot] else 0.0

    def drop_samples(self, keys: list[int], origin: int) -> bool:
        """Blank those that have any of these categories, or this origin. True if any did."""
        goes = np.isin(self.categories, keys).any(axis=0) | np.equal(self.origins, origin)
        np.asarray(self.labels)[goes] = NO_LABEL
        for name in "numbers", "categories", "weights", "origins":
            getattr(self, name)[..., goes] = 0
        return bool(goes.any())

    def _add_column(self, sort: int, field: int, value: float) -> int:
        """Gives -1 if there is no room."""
        column = self.number_columns if sort == NUMBER else self.category_columns
        if column == (NUMBERS if sort == NUMBER else CATEGORIES):
            return -1
        self.fields[sort, column] = field
        self.number_columns += sort == NUMBER
        self.category_columns += sort == CATEGORY
        self.make_room({})
        for row in range(min(self.samples, self.capacity) if sort == NUMBER else 0):
            self.numbers[column, row] = value  # so they are neither near nor far
        return column

    def votes_to_logits(self, sample: Sample, row: int, smoothing: float) -> None:
        """The log of how much commoner each label is among that row's votes than in general."""
        cast = samples = 0.0
        for label in range(sample.labels):
            cast += sample.scores[row, label]
            samples += self.profiles.totals[label] + 1.0
        for label in range(sample.labels):
            usual = (self.profiles.totals[label] + 1.0) / samples
            prior = smoothing * (EVEN_SHARE / sample.labels + (1.0 - EVEN_SHARE) * usual)
            votes = sample.scores[row, label]
            sample.scores[row, label] = math.log((votes + prior) / (cast * usual + prior))
