"""Votes of the nearest among the latest samples: once nearly evenly, once sharply by distance."""

import math

import numpy as np

from pocketron.learning.compiled.arrays import Floats, Records, scratch, table
from pocketron.learning.compiled.compiling import compiled
from pocketron.learning.members import window
from pocketron.learning.members.member import Output, Shares
from pocketron.learning.members.window import Window
from pocketron.learning.sample import CATEGORY, NUMBER, Sample

NEAREST = 11
LEAST_RELEVANCE = 0.02
FARTHEST = 6.0  # deviations, in one number
STRAIGHTNESS = 2.0  # a gap counts as gap * (gap + straightness)
SHARPNESS, SMOOTHING = (1.0, 12.0), (1.0, 0.15)  # of the two votes


class Neighbors(Window):
    outputs = (
        Output("neighbors", 0.2, relative=True, follows_latest=True),
        Output("nearest neighbors", 0.4, relative=True, follows_latest=True),
    )

    voters: int = scratch("i8")  # the latest so many of the window
    distances: Floats = table(("kept",), scratch("f4"))
    nearest: Records = table((NEAREST + 1,), distance=scratch("f8"), row=scratch("i8"))

    def __init__(self, voters: int) -> None:
        super().__init__(voters=voters, capacity=window.capacity_for(voters))

    def score(self, sample: Sample) -> None:
        nearest = self.nearest[: _find_nearest(self, sample)]
        for output in range(2):
            votes = sample.scores[self.row + output]
            for label in range(sample.labels):
                votes[label] = 0.0
            for each in nearest:
                kept, reach = self.kept[each.row], nearest[-1].distance - nearest[0].distance
                beyond = (each.distance - nearest[0].distance) / (reach + 1e-9)
                if 0 <= kept.label < sample.labels:
                    votes[kept.label] += kept.weight * math.exp(-SHARPNESS[output] * beyond)
            window.votes_to_logits(sample, votes, SMOOTHING[output])

    def learn(self, sample: Sample) -> None:
        if self.capacity:
            window.keep(self, sample)

    def explain(self, sample: Sample, output: int, vector: int) -> Shares:
        return [("(similar samples)", 1.0)]


@compiled
def _measure(self: Neighbors, sample: Sample, start: int, end: int) -> bool:
    """The distances to these rows, many at a time."""
    distances, overall, measured = self.distances[start:end], sample.profiles.features, False
    for row in range(len(distances)):
        distances[row] = 0
    total, count, at = 0.0, 0.0, -1
    for feature in sample.features[: sample.size]:
        if feature.sort == NUMBER:
            total += overall[feature.slot].relevance
            count += 1
    for feature in sample.features[: sample.size]:
        about, variance = sample.about[feature.slot], sample.scaler.features[feature.slot].variance
        at = window.column_of(self, feature.sort, about.field, at)
        if at >= 0 and feature.sort == CATEGORY:
            keys, key = self.categories[at, start:end], about.key
            for row in range(len(distances)):
                distances[row] += np.float32(keys[row] != key)
            measured = True
        elif at >= 0 and variance > 1e-60:
            relevance = overall[feature.slot].relevance
            weight = np.float32((relevance + LEAST_RELEVANCE) / (total / count + LEAST_RELEVANCE))
            values, value = self.numbers[at, start:end], np.float32(feature.value)
            scale = np.float32(1.0 / math.sqrt(variance))
            for row in range(len(distances)):
                gap = min(abs(values[row] - value) * scale, np.float32(FARTHEST))
                distances[row] += weight * gap * (gap + np.float32(STRAIGHTNESS))
            measured = True
    return measured


@compiled
def _find_nearest(self: Neighbors, sample: Sample) -> int:
    """From the newest back, so that of equally near samples the later ones win."""
    nearest, distances, found, bar = self.nearest, self.distances, 0, math.inf
    latest, left = self.samples - 1, min(self.samples, self.voters)
    while left:  # twice, where they wrap around the ring
        end = latest % self.capacity + 1
        start = max(end - left, 0)
        if not _measure(self, sample, start, end):
            break
        for row in range(end - 1, start - 1, -1):
            distance = distances[np.uint32(row)]
            if distance < bar:
                place = found
                while place and nearest[place - 1].distance > distance:
                    nearest[place] = nearest[place - 1]
                    place -= 1
                nearest[place].distance, nearest[place].row = distance, row
                found = min(found + 1, NEAREST)
                bar = nearest[NEAREST - 1].distance if found == NEAREST else bar
        latest, left = latest - (end - start), left - (end - start)
    return found
