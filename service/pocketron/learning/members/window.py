"""The latest samples, kept by column in a ring, for the neighbors and the forest."""

import math

from pocketron.learning.compiled.arrays import (
    KEY,
    NO_LABEL,
    POSITIVE,
    SIZE,
    Floats,
    Integers,
    Records,
    Sizes,
    column,
    scratch,
    table,
)
from pocketron.learning.compiled.compiling import compiled, inlined
from pocketron.learning.members.member import Member
from pocketron.learning.sample import CATEGORY, NUMBER, Sample, is_code

NUMBERS, CATEGORIES = 128, 32  # the first fields of each sort get a column
EVEN_SHARE = 0.1


def capacity_for(neighbors: int) -> int:
    """The forest looks further back than the neighbors."""
    return max(neighbors, min(4 * neighbors, 4096))


def room_for(samples: int) -> int:
    """It doubles as it fills, so that a young model is small."""
    return max(64, 1 << samples.bit_length())


class Window(Member):
    capacity: int = scratch("i8")
    samples: int = column("i8")  # the n-th is in row n % capacity
    number_columns: int = column("i8", (0, NUMBERS))
    category_columns: int = column("i8", (0, CATEGORIES))
    # By sort and column. `usual` stands in where a sample lacks the number.
    fields: Records = table(
        (2, NUMBERS), sparse=True, field=column("u4", KEY), usual=column("f4", SIZE)
    )
    numbers: Floats = table(("numbers", "kept"), column("f4", SIZE), sparse=True)
    categories: Integers = table(("categories", "kept"), column("u4", KEY), sparse=True)
    kept: Records = table(
        ("kept",),
        sparse=True,
        label=column("i4", (NO_LABEL, 255), is_label=True),
        weight=column("f4", POSITIVE),
    )

    def sizes(self, shared: Sizes) -> Sizes:
        return {
            "kept": min(room_for(self.samples), self.capacity),
            "numbers": min(self.number_columns + shared["number fields"], NUMBERS),
            "categories": min(self.category_columns + shared["category fields"], CATEGORIES),
        }


@inlined
def column_of(self: Window, sort: int, field: int, after: int) -> int:
    """The field's column, or -1. It is mostly the one `after` the last field's."""
    used = self.number_columns if sort == NUMBER else self.category_columns
    if sort > CATEGORY:
        return -1
    if after + 1 < used and self.fields[sort, after + 1].field == field:
        return after + 1
    for at in range(used):
        if self.fields[sort, at].field == field:
            return at
    return -1


@compiled
def keep(self: Window, sample: Sample) -> None:
    row, at = self.samples % self.capacity, -1
    self.samples += 1
    sample.wants_room |= self.samples & (self.samples - 1) == 0 and self.samples >= 64
    self.kept[row].label, self.kept[row].weight = sample.label, sample.weight
    for each in range(self.number_columns):
        self.numbers[each, row] = self.fields[NUMBER, each].usual
    for each in range(self.category_columns):
        self.categories[each, row] = 0
    for place in range(sample.size):
        if is_code(sample, place):  # it would only blur the number's distance
            continue
        feature = sample.features[place]
        about, stats = sample.about[feature.slot], sample.scaler.features[feature.slot]
        at = column_of(self, feature.sort, about.field, at)
        if at < 0 and feature.sort == NUMBER and self.number_columns < len(self.numbers):
            at, self.number_columns = self.number_columns, self.number_columns + 1
            for earlier in range(min(self.samples, self.capacity)):
                self.numbers[at, earlier] = feature.value  # so they are neither near nor far
        elif at < 0 and feature.sort == CATEGORY and self.category_columns < len(self.categories):
            at, self.category_columns = self.category_columns, self.category_columns + 1
        if at >= 0:
            self.fields[feature.sort, at].field = about.field
            if feature.sort == CATEGORY:
                self.categories[at, row] = about.key
            else:
                self.numbers[at, row] = feature.value
                self.fields[NUMBER, at].usual = stats.mean if stats.dense else 0.0


@compiled
def votes_to_logits(sample: Sample, votes: Floats, smoothing: float) -> None:
    """The log of how much commoner each label is among the votes than in general."""
    totals, labels, cast, samples = sample.profiles.totals, sample.labels, 0.0, 0.0
    for label in range(labels):
        cast += votes[label]
        samples += totals[label] + 1.0
    for label in range(labels):
        usual = (totals[label] + 1.0) / samples
        prior = smoothing * (EVEN_SHARE / labels + (1.0 - EVEN_SHARE) * usual)
        votes[label] = math.log((votes[label] + prior) / (cast * usual + prior))
