"""A Bayesian model over curves and pairs: a bent line for each number, and features two at a time.

Its weights share one hashed table, so its memory is bounded. While they are few, a far smaller
table holds them by their keys.
"""

import math

import numpy as np

from pocketron.learning.compiled.arrays import (
    KEY,
    POSITIVE,
    SIZE,
    Integers,
    Records,
    Sizes,
    column,
    scratch,
    table,
)
from pocketron.learning.compiled.compiling import compiled, inlined
from pocketron.learning.members import bayes
from pocketron.learning.members.bayes import Bayesian
from pocketron.learning.members.member import Output, Shares, hashed
from pocketron.learning.sample import (
    CATEGORY,
    INTERCEPT,
    LARGEST_Z,
    NUMBER,
    PRIORS,
    Sample,
    clipped,
)

CELLS, FEW_CELLS, FEW_LABELS, MOST_LABELS = 1 << 19, 1 << 15, 4, 256

FORGETTING = 5e-4
MOST_CURVES = 128
COARSE_KNOTS, FINE_KNOTS, BINS = 1.5, 5.0, 1.3  # per deviation
COARSE_PRIOR, FINE_PRIOR = 0.2, 0.1

MOST_PAIRED = 24
PAIR_PRIOR = 0.3  # shared among the paired features
PAIR_WORK = 16_384.0  # twice the most pairs times labels in a sample
LEAST_SIGHTINGS = 5.0  # before a category is paired
GATES, GATE_RATE, GATE_FLOOR, GATE_MEMORY, LEAST_GATE, MOST_GATE = 4096, 0.05, 0.01, 0.9999, 0.1, 6

_NONE = -1


class Shapes(Bayesian):
    outputs = (Output("shapes", 0.2, has_base_rate=True),)

    # A key's cells run on, one a label, into those of the keys after it.
    cells: Records = bayes.cells("cells", 1, sparse=True)
    is_large: bool = column("?")
    keys_used: int = column("i8")
    keys: Integers = table(("keys",), column("u4", KEY), sparse=True)  # each plus 1
    # How much each pair of fields matters, learned too, so that idle pairs add little noise.
    # A pair's value is 1 plus the excess.
    gates: Records = table(
        (GATES,), sparse=True, excess=column("f8", SIZE), squares=column("f8", POSITIVE)
    )

    width: int = scratch("i8")  # of a key's cells in the small table
    is_full: bool = scratch("?")
    count: int = scratch("i8")  # of terms
    # `first` and `second` are the places in the sample of the features behind a term.
    terms: Records = table(
        ("terms",),
        key=scratch("u4"),
        slot=scratch("u4"),
        sort=scratch("u4"),
        z=scratch("f8"),
        prior=scratch("f8"),
        first=scratch("i4"),
        second=scratch("i4"),
        gate=scratch("u2"),
    )
    paired: Records = table(
        (MOST_PAIRED,),
        key=scratch("i8"),
        field=scratch("i8"),
        place=scratch("i8"),
        rank=scratch("f8"),
    )

    def __init__(self, multiclass: bool) -> None:
        super().__init__(forgetting=FORGETTING, largest_z=math.inf)
        self.width = FEW_LABELS if multiclass else 1

    def sizes(self, shared: Sizes) -> Sizes:
        return {
            **shared,
            "cells": (CELLS if self.is_large else FEW_CELLS) + MOST_LABELS,
            "keys": FEW_CELLS // self.width,
            "terms": shared["features"] + 4 * MOST_CURVES + MOST_PAIRED**2 // 2,
        }

    def make_room(self, shared: Sizes) -> None:
        if self.is_full:
            used, vectors = np.flatnonzero(self.keys), np.arange(self.width)
            learned = self.cells[used[:, None] * self.width + vectors]
            self.cells = np.zeros((CELLS + MOST_LABELS, 1), self.cells.dtype)
            self.cells[(self.keys[used, None] - 1) % CELLS + vectors] = learned
            self.keys[:], self.is_large, self.is_full = 0, True, False
        super().make_room(shared)

    def drop_label(self, label: int, into: int) -> None:
        """Labels' cells overlap in a hashed table, so they cannot move down: it starts afresh."""
        self.cells[:] = 0

    def score(self, sample: Sample) -> None:
        _find_terms(self, sample, False)
        _find_cells(self, False)
        bayes.write_logits(self, sample, self.cells, self.terms[: self.count])

    def learn(self, sample: Sample) -> None:
        too_wide = not self.is_large and sample.labels - sample.first_vector > self.width
        if not too_wide:
            if sample.has_new_features or sample.has_first_values:  # else the score's will do
                _find_terms(self, sample, True)
            _find_cells(self, True)
            terms = self.terms[: self.count]
            bayes.find_steps(self, sample, self.cells, terms)
            _learn_gates(self, sample, terms)
            bayes.take_steps(self, sample, self.cells, terms)
            bayes.follow_shares(sample, self.cells, terms[0].slot)
        if too_wide or (not self.is_large and 2 * self.keys_used > len(self.keys)):
            self.is_full = sample.wants_room = True

    def explain(self, sample: Sample, output: int, vector: int) -> Shares:
        terms = self.terms[: self.count]
        shares = (self.cells["mean"][terms["slot"] + vector, 0] * terms["z"]).tolist()
        for (first, second), share in zip(terms[["first", "second"]].tolist(), shares, strict=True):
            if second == _NONE or share:
                yield (first,) if second == _NONE else (first, second), share


@inlined
def _add(self: Shapes, key: int, sort: int, z: float, prior: float, place: int) -> None:
    term = self.terms[self.count]
    term.key, term.sort, term.z, term.prior = key, sort, z, prior
    term.first, term.second = place, _NONE
    self.count += 1


@compiled
def _offer(self: Shapes, count: int, most: int, key: int, place: int, rank: float) -> int:
    """Keep the `most` features of highest rank for pairing."""
    at = count
    if count == most:
        at = 0
        for other in range(1, count):
            at = other if self.paired[other].rank < self.paired[at].rank else at
        if rank <= self.paired[at].rank:
            return count
    entry = self.paired[at]
    entry.key, entry.place, entry.rank = key, place, rank
    return max(count, at + 1)


@compiled
def _find_terms(self: Shapes, sample: Sample, is_counted: bool) -> None:
    self.count = curves = paired = 0
    vectors = max(sample.labels - sample.first_vector, 1)
    most = min(MOST_PAIRED, int(math.sqrt(PAIR_WORK / vectors)))
    _add(self, 0, INTERCEPT, sample.bias_input, PRIORS[INTERCEPT], sample.size)
    for place in range(sample.size):
        feature = sample.features[place]
        key, overall = int(sample.about[feature.slot].key), sample.profiles.features[feature.slot]
        z = clipped(feature.z, LARGEST_Z)
        if feature.sort == CATEGORY:
            _add(self, hashed(key, 0), CATEGORY, 1.0, feature.prior, place)
            if overall.seen >= LEAST_SIGHTINGS + is_counted:
                paired = _offer(self, paired, most, key, place, 1.0)
        elif feature.sort == NUMBER and sample.scaler.features[feature.slot].scale:
            _add(self, hashed(key, 0), NUMBER, z, feature.prior, place)
            if curves < MOST_CURVES:
                curves, bent = curves + 1, math.asinh(feature.z)
                for curve, knots, prior in (
                    (int(np.int64(key)), COARSE_KNOTS, COARSE_PRIOR),
                    (hashed(key, 1), FINE_KNOTS, FINE_PRIOR),
                ):
                    below = math.floor(bent * knots)
                    beyond = bent * knots - below
                    _add(self, hashed(curve, below + 1000), CATEGORY, 1.0 - beyond, prior, place)
                    _add(self, hashed(curve, below + 1001), CATEGORY, beyond, prior, place)
                bin_key = hashed(key, math.floor(z * BINS) + 2000)
                paired = _offer(self, paired, most, bin_key, place, overall.relevance)
    prior, terms, count = PAIR_PRIOR / max(paired, 1), self.terms, self.count
    for i in range(paired):
        one = self.paired[i]
        one.field = sample.about[sample.features[one.place].slot].field
        for other in self.paired[:i]:
            term, count = terms[np.uint32(count)], count + 1
            term.key = hashed(min(one.key, other.key), max(one.key, other.key))
            term.gate = hashed(min(one.field, other.field), max(one.field, other.field)) % GATES
            term.z, term.prior = 1.0 + self.gates[term.gate].excess, prior
            term.sort, term.first, term.second = CATEGORY, other.place, one.place
    self.count = count


@compiled
def _find_cells(self: Shapes, claim: bool) -> None:
    if self.is_large:
        for term in self.terms[: self.count]:
            term.slot = term.key & (CELLS - 1)
        return
    for term in self.terms[: self.count]:
        term.slot = _find(self, term.key, claim)
        if claim and term.slot == FEW_CELLS:
            term.z = 0.0  # those cells stand for every key that is missing, and must stay blank


@inlined
def _find(self: Shapes, key: int, claim: bool) -> int:
    """Where a key's cells are in the small table."""
    key, mask = (key & 0x7FFFFFFF) + 1, len(self.keys) - 1
    for step in range(64):
        at = (key + step) & mask
        if claim and not self.keys[at]:
            self.keys[at] = key
            self.keys_used += 1
        if self.keys[at] == key:
            return at * self.width
        if not self.keys[at]:
            break
    return FEW_CELLS


@compiled
def _learn_gates(self: Shapes, sample: Sample, terms: Records) -> None:
    for term in terms:
        if term.second != _NONE:
            gradient = 0.0
            for label in range(sample.first_vector, sample.labels):
                cell = self.cells[term.slot, np.uint32(label - sample.first_vector)]
                gradient += self.beliefs[label].gain * cell.mean
            gate = self.gates[term.gate]
            gate.squares = gate.squares * GATE_MEMORY + gradient * gradient
            step = GATE_RATE * gradient / math.sqrt(gate.squares + GATE_FLOOR)
            gate.excess = max(LEAST_GATE - 1.0, min(gate.excess + step, MOST_GATE - 1.0))
