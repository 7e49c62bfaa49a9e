"""Votes of the nearest among the latest samples: once nearly evenly, and once sharply by distance.

The samples are kept by column, so that the distances to all of them are found many at a time.
"""

import math

import numpy as np

from pocketron.learning.blend.tables import (
    CATEGORY,
    KEY,
    NONE,
    NUMBER,
    POSITIVE,
    SIMILAR,
    SIZE,
    WORD,
    Parts,
    State,
    Table,
    Voice,
    scratch,
)
from pocketron.learning.kernel.columns import Arrays, Column, Record
from pocketron.learning.kernel.compiling import compiled, inlined

NUMBERS, CATEGORIES = 128, 32  # the first fields of each sort get a column
NEAREST = 11

_VOICE = Voice(0.2, relative=True, chases=True)
VOICES = {"neighbors": _VOICE, "nearest neighbors": _VOICE}
TABLES = {
    "kept_numbers": Table((NUMBERS, "window"), [Column("value", "f4", SIZE)], private=True),
    "kept_categories": Table((CATEGORIES, "window"), [Column("key", "u4", KEY)], private=True),
    "kept_labels": Table(
        ("window",),
        [Column("label", "i4", (0, 255)), Column("weight", "f4", POSITIVE)],
        private=True,
    ),
    "kept": Table((1,), [Column("samples", "i8")], private=True),
    "columns": Table(
        (2, NUMBERS), [Column("field", "u4", KEY), Column("usual", "f4", SIZE)], private=True
    ),
    "distances": scratch(("window",), value="f4"),
    "nearest": scratch((NEAREST + 1,), distance="f8", row="i8"),
}


@inlined
def _column(state: State, feature: Record, claim: bool) -> int:
    """The feature's column, or -1."""
    about, sort = state.features[feature.slot], feature.sort
    if about.column == 0 and sort != WORD:
        for column in range(NUMBERS if sort == NUMBER else CATEGORIES):
            entry = state.columns[sort, column]
            if entry.field == 0:
                if not claim:
                    return -1
                entry.field = about.field
                if sort == NUMBER:  # earlier samples lacked it, and so are neither near nor far
                    for row in range(len(state.distances)):
                        state.kept_numbers[column, row].value = feature.value
            if entry.field == about.field:
                about.column = column + 1
                return column
        about.column = -1
    return int(max(about.column, 0) - 1)


@compiled
def _measure(arrays: Arrays, state: State, rows: int) -> bool:
    tuning, distances, measured = state.tuning[0], state.distances.view(np.float32)[:rows], False
    distances[:] = 0
    total = count = 0.0
    for feature in state.sample[: state.now[0].features]:
        if feature.sort == NUMBER:
            total += state.relevance[feature.slot].value
            count += 1
    for feature in state.sample[: state.now[0].features]:
        column, variance = _column(state, feature, False), arrays.scalers[feature.slot].variance
        if column >= 0 and feature.sort == CATEGORY:
            keys, key = (
                state.kept_categories[column].view(np.uint32),
                state.features[feature.slot].key,
            )
            for row in range(rows):
                distances[row] += np.float32(keys[row] != key)
            measured = True
        elif column >= 0 and variance > 1e-60:
            relevance = state.relevance[feature.slot].value
            share = (relevance + tuning.least_relevance) / (total / count + tuning.least_relevance)
            values, value = state.kept_numbers[column].view(np.float32), np.float32(feature.value)
            scale, weight = np.float32(1.0 / math.sqrt(variance)), np.float32(share)
            most, bend = np.float32(tuning.farthest), np.float32(tuning.straightness)
            for row in range(rows):
                gap = min(abs(values[row] - value) * scale, most)
                distances[row] += weight * gap * (gap + bend)
            measured = True
    return measured


@compiled
def _find_nearest(state: State, rows: int) -> int:
    """From the newest back, so that of equally near samples the later ones win."""
    nearest, found, bar = state.nearest, 0, math.inf
    distances, row = state.distances.view(np.float32), state.kept[0].samples % rows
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
def _vote(state: State, voice: int, found: int, sharpness: float, smoothing: float) -> None:
    """The log of how much commoner each label is among the nearest than in general."""
    logits, labels, nearest = state.logits[voice], state.now[0].labels, state.nearest
    reach, votes, samples = nearest[found - 1].distance - nearest[0].distance + 1e-9, 0.0, 0.0
    for each in nearest[:found]:
        kept = state.kept_labels[each.row]
        vote = kept.weight * math.exp(-sharpness * (each.distance - nearest[0].distance) / reach)
        if kept.label < labels:
            logits[kept.label].value += vote
            votes += vote
    for label in range(labels):
        samples += state.totals[label].samples + 1.0
    for label in range(labels):
        usual = (state.totals[label].samples + 1.0) / samples
        blended = state.tuning[0].even_share / labels + (1.0 - state.tuning[0].even_share) * usual
        prior = smoothing * blended
        logits[label].value = math.log((logits[label].value + prior) / (votes * usual + prior))


@compiled
def say(arrays: Arrays, state: State, voice: int) -> None:
    tuning, rows = state.tuning[0], min(state.kept[0].samples, len(state.distances))
    for label in range(state.now[0].labels):
        state.logits[voice, label].value = state.logits[voice + 1, label].value = 0.0
    if rows and _measure(arrays, state, rows):
        found = _find_nearest(state, rows)
        _vote(state, voice, found, tuning.soft_votes, tuning.soft_smoothing)
        _vote(state, voice + 1, found, tuning.sharp_votes, tuning.sharp_smoothing)


@compiled
def learn(arrays: Arrays, state: State, label: int, weight: float) -> None:
    if not len(state.distances):
        return
    row = state.kept[0].samples % len(state.distances)
    state.kept[0].samples += 1
    state.kept_labels[row].label, state.kept_labels[row].weight = label, weight
    for column in range(NUMBERS):
        if state.columns[NUMBER, column].field:
            state.kept_numbers[column, row].value = state.columns[NUMBER, column].usual
        if state.columns[CATEGORY, column].field and column < CATEGORIES:
            state.kept_categories[column, row].key = 0
    for feature in state.sample[: state.now[0].features]:
        column = _column(state, feature, True)
        if column >= 0 and feature.sort == CATEGORY:
            state.kept_categories[column, row].key = state.features[feature.slot].key
        elif column >= 0:
            state.kept_numbers[column, row].value = feature.value
            scaler = arrays.scalers[feature.slot]  # what stands in where a sample lacks it
            state.columns[NUMBER, column].usual = scaler.mean if scaler.dense else 0.0


def parts(arrays: Arrays, state: State, vector: int, voice: int) -> Parts:
    return [(SIMILAR, NONE, 1.0)]


def mirror(state: State) -> None:
    rows = slice(state.kept["samples"][0])
    state.kept_labels["label"][rows] = 1 - state.kept_labels["label"][rows]
