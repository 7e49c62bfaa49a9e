"""Votes of the nearest among the latest samples: once nearly evenly, and once sharply by distance.

The samples are kept by column, so that the distances to all of them are found many at a time.
"""

import math

import numpy as np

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
from pocketron.learning.members.member import Member, Output, Shares
from pocketron.learning.sample import CATEGORY, NUMBER, Sample

NUMBERS, CATEGORIES = 128, 32  # the first fields of each sort get a column
NEAREST = 11
LEAST_RELEVANCE = 0.02
FARTHEST = 6.0  # deviations, in one number
STRAIGHTNESS = 2.0  # a gap counts as gap * (gap + straightness)
SHARPNESS, SMOOTHING = (1.0, 12.0), (1.0, 0.15)  # of the two votes
EVEN_SHARE = 0.1


class Neighbors(Member):
    outputs = (
        Output("neighbors", 0.2, relative=True, follows_latest=True),
        Output("nearest neighbors", 0.2, relative=True, follows_latest=True),
    )

    window: int = scratch("i8")
    samples: int = column("i8")
    number_columns: int = column("i8", (0, NUMBERS))
    category_columns: int = column("i8", (0, CATEGORIES))
    # By sort and column. `usual` stands in where a sample lacks the number.
    fields: Records = table(
        (2, NUMBERS), sparse=True, field=column("u4", KEY), usual=column("f4", SIZE)
    )
    numbers: Floats = table(("numbers", "window"), column("f4", SIZE), sparse=True)
    categories: Integers = table(("categories", "window"), column("u4", KEY), sparse=True)
    kept: Records = table(
        ("window",),
        sparse=True,
        label=column("i4", (NO_LABEL, 255), is_label=True),
        weight=column("f4", POSITIVE),
    )
    distances: Floats = table(("window",), scratch("f4"))
    nearest: Records = table((NEAREST + 1,), distance=scratch("f8"), row=scratch("i8"))

    def sizes(self, shared: Sizes) -> Sizes:
        return {
            "window": self.window,
            "numbers": min(self.number_columns + shared["number fields"], NUMBERS),
            "categories": min(self.category_columns + shared["category fields"], CATEGORIES),
        }

    def score(self, sample: Sample) -> None:
        found = _find_nearest(self, sample)
        for output in range(2):
            _vote(self, sample, output, found)

    def learn(self, sample: Sample) -> None:
        if sample.replaces != NO_LABEL:
            for each in self.nearest[: _find_nearest(self, sample)]:
                if each.distance == 0 and self.kept[each.row].label == sample.replaces:
                    self.kept[each.row].label = sample.label
                    return
        if self.window:
            _keep(self, sample)

    def explain(self, sample: Sample, output: int, vector: int) -> Shares:
        return [("(similar samples)", 1.0)]


@inlined
def _column(self: Neighbors, sort: int, field: int) -> int:
    """The field's column, or -1."""
    used = self.number_columns if sort == NUMBER else self.category_columns
    for at in range(used if sort <= CATEGORY else 0):
        if self.fields[sort, at].field == field:
            return at
    return -1


@compiled
def _keep(self: Neighbors, sample: Sample) -> None:
    row = self.samples % self.window
    self.samples += 1
    self.kept[row].label, self.kept[row].weight = sample.label, sample.weight
    for at in range(self.number_columns):
        self.numbers[at, row] = self.fields[NUMBER, at].usual
    for at in range(self.category_columns):
        self.categories[at, row] = 0
    for feature in sample.features[: sample.size]:
        about, stats = sample.about[feature.slot], sample.scaler.features[feature.slot]
        at = _column(self, feature.sort, about.field)
        if at < 0 and feature.sort == NUMBER and self.number_columns < len(self.numbers):
            at, self.number_columns = self.number_columns, self.number_columns + 1
            for earlier in range(self.window):  # they lacked it, and so are neither near nor far
                self.numbers[at, earlier] = feature.value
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
def _measure(self: Neighbors, sample: Sample, rows: int) -> bool:
    distances, overall, measured = self.distances, sample.profiles.features, False
    for row in range(rows):
        distances[row] = 0
    total = count = 0.0
    for feature in sample.features[: sample.size]:
        if feature.sort == NUMBER:
            total += overall[feature.slot].relevance
            count += 1
    for feature in sample.features[: sample.size]:
        about, variance = sample.about[feature.slot], sample.scaler.features[feature.slot].variance
        at = _column(self, feature.sort, about.field)
        if at >= 0 and feature.sort == CATEGORY:
            keys, key = self.categories[at], about.key
            for row in range(rows):
                distances[row] += np.float32(keys[row] != key)
            measured = True
        elif at >= 0 and variance > 1e-60:
            relevance = overall[feature.slot].relevance
            weight = np.float32((relevance + LEAST_RELEVANCE) / (total / count + LEAST_RELEVANCE))
            values, value = self.numbers[at], np.float32(feature.value)
            scale = np.float32(1.0 / math.sqrt(variance))
            for row in range(rows):
                gap = min(abs(values[row] - value) * scale, np.float32(FARTHEST))
                distances[row] += weight * gap * (gap + np.float32(STRAIGHTNESS))
            measured = True
    return measured


@compiled
def _find_nearest(self: Neighbors, sample: Sample) -> int:
    """From the newest back, so that of equally near samples the later ones win."""
    rows = min(self.samples, self.window)
    if not (rows and _measure(self, sample, rows)):
        return 0
    nearest, distances, found, bar, row = (
        self.nearest,
        self.distances,
        0,
        math.inf,
        self.samples % rows,
    )
    for _ in range(rows):
        row = row - 1 if row else rows - 1
        if distances[row] < bar:
            place = found
            while place and nearest[place - 1].distance > distances[row]:
                nearest[place] = nearest[place - 1]
                place -= 1
            nearest[place].distance, nearest[place].row = distances[row], row
            found = min(found + 1, NEAREST)
            bar = nearest[NEAREST - 1].distance if found == NEAREST else bar
    return found


@compiled
def _vote(self: Neighbors, sample: Sample, output: int, found: int) -> None:
    """The log of how much commoner each label is among the nearest than in general."""
    logits, labels, nearest = sample.scores[self.row + output], sample.labels, self.nearest
    totals, votes, samples = sample.profiles.totals, 0.0, 0.0
    for label in range(labels):
        logits[label] = 0.0
        samples += totals[label] + 1.0
    for each in nearest[:found]:
        kept, reach = self.kept[each.row], nearest[found - 1].distance - nearest[0].distance + 1e-9
        beyond = (each.distance - nearest[0].distance) / reach
        if 0 <= kept.label < labels:
            vote = kept.weight * math.exp(-SHARPNESS[output] * beyond)
            logits[kept.label] += vote
            votes += vote
    for label in range(labels):
        usual = (totals[label] + 1.0) / samples
        prior = SMOOTHING[output] * (EVEN_SHARE / labels + (1.0 - EVEN_SHARE) * usual)
        logits[label] = math.log((logits[label] + prior) / (votes * usual + prior))
