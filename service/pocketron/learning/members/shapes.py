"""A Bayesian model over curves and pairs: a bent line for each number, and features two at a time.

Its weights share one hashed table, so its memory is bounded. While they are few, a far smaller
table holds them by their keys.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pocketron.learning.columns import COUNT, KEY, POSITIVE, SHARE, SIZE, Sizes, scratch, table
from pocketron.learning.indexes import CATEGORY, NUMBER
from pocketron.learning.members.line import Line
from pocketron.learning.members.member import Output, Shares
from pocketron.learning.sample import Sample, Terms
from pocketron.learning.statistics.scaler import Scaler
from pocketron.limits import CLASSES, PAIRED_FEATURES

CELLS, FEW_CELLS, FEW_LABELS = 1 << 19, 1 << 15, 4

FORGETTING = 5e-4
LARGEST_Z = 5.0
MOST_CURVES = 128
COARSE_KNOTS, FINE_KNOTS, BINS = 1.5, 5.0, 1.3  # per deviation
COARSE_PRIOR, FINE_PRIOR = 0.2, 0.1

PAIR_PRIOR = 0.3  # shared among the paired features
PAIR_WORK = 16_384.0  # twice the most pairs times labels in a sample
LEAST_SIGHTINGS = 5.0  # before a category is paired
GATES, GATE_RATE, GATE_FLOOR, GATE_MEMORY, LEAST_GATE, MOST_GATE = 4096, 0.05, 0.01, 0.9999, 0.1, 6


class Shapes(Line):
    saved = {"is_large": SHARE, "keys_used": COUNT}

    def __init__(self, scaler: Scaler, multiclass: bool) -> None:
        super().__init__(Output("shapes", 0.2, has_base_rate=True), scaler, FORGETTING)
        # A key's cells run on, one a label, into those of the keys after it.
        self.cell_means = table("cells", kind="f4", bounds=SIZE, signed=True, sparse=True)
        self.cell_known = table("cells", kind="f4", bounds=SHARE, sparse=True)
        self.is_large = False
        self.width = FEW_LABELS if multiclass else 1  # of a key's cells in the small table
        self.keys_used = 0
        self.keys = table("keys", kind="u4", bounds=KEY, sparse=True)  # plus 1
        # How much each pair of fields matters, learned too, so that idle pairs add little noise.
        # A pair's value is 1 plus the excess.
        self.gate_excess = table(GATES, bounds=SIZE, sparse=True)
        self.gate_squares = table(GATES, bounds=POSITIVE, sparse=True)

        self.terms = Terms()
        self.term_keys = scratch("terms", kind="i8")
        self.term_gates = scratch("terms", kind="i8")
        self.term_places = scratch("terms", 2, kind="i8")  # of the one or two features behind it
        self.first_pair = 0  # among the terms
        self.paired = 0
        self.paired_keys = scratch(PAIRED_FEATURES, kind="i8")
        self.paired_places = scratch(PAIRED_FEATURES, kind="i8")
        self.paired_ranks = scratch(PAIRED_FEATURES)
        self.means = self.known = np.zeros((0, 0), np.float32)  # views of the cells, once there are
        self.sums = np.zeros((0, 0), np.float32)

    def sizes(self, shared: Sizes) -> Sizes:
        return {
            **shared,
            "cells": (CELLS if self.is_large else FEW_CELLS) + CLASSES,
            "keys": FEW_CELLS // self.width,
            "terms": shared["features"] + 4 * MOST_CURVES + PAIRED_FEATURES**2 // 2,
        }

    def make_room(self, shared: Sizes) -> None:
        super().make_room(shared)
        self.terms.make_room({"features": len(self.term_keys)})
        self.means = sliding_window_view(self.cell_means, CLASSES, writeable=True)
        self.known = sliding_window_view(self.cell_known, CLASSES, writeable=True)

    def _enlarge(self) -> None:
        keys = np.asarray(self.keys)
        used = np.flatnonzero(keys)[:, None]
        sources = used * self.width + np.arange(self.width)
        targets = (keys[used] - 1) % CELLS + np.arange(self.width)
        self.is_large = True
        self.make_room({"features": 0, "labels": 0})
        for cells in np.asarray(self.cell_means), np.asarray(self.cell_known):
            learned = cells[sources]
            cells[...] = 0
            cells[targets] = learned
        keys[...] = 0

    def drop_label(self, label: int, into: int) -> None:
        """Labels' cells overlap in a hashed table, so they cannot move down: it starts afresh."""
        self.cell_means[:] = 0
        self.cell_known[:] = 0

    def score(self, sample: Sample) -> None:
        self._find_terms(sample, 0)
        self._find_cells(False)
        self.score_terms(sample, self.terms)

    def learn(self, sample: Sample) -> None:
        is_too_narrow = sample.labels - sample.first_vector > self.width
        if not self.is_large and (is_too_narrow or 2 * self.keys_used > len(self.keys)):
            self._enlarge()
        if sample.has_changed:  # else the score's will do
            self._find_terms(sample, 1)
        self._find_cells(True)
        self.find_steps(sample, self.terms)
        self._learn_gates(sample)
        self.take_steps(sample, self.terms)

    def forget(self, slot: int) -> None:
        """Its weights are not by slot."""

    def explain(self, sample: Sample, output: int, vector: int) -> Shares:
        terms = slice(self.terms.size + 1)
        means = np.asarray(self.means)[np.asarray(self.terms.slots)[terms], vector]
        return means * np.asarray(self.terms.z)[terms], np.asarray(self.term_places)[terms]

    def _add(self, key: int, z: float, prior: float, place: int, other_place: int) -> None:
        term = self.terms.size
        self.terms.size += 1
        self.term_keys[term] = key
        self.terms.z[term] = z
        self.terms.priors[term] = prior
        self.term_places[term, 0] = place
        self.term_places[term, 1] = other_place

    def _find_terms(self, sample: Sample, own_sightings: int) -> None:
        self.terms.size = self.paired = curves = 0
        vectors = max(sample.labels - sample.first_vector, 1)
        most = int(min(PAIRED_FEATURES, math.sqrt(PAIR_WORK / vectors)))
        for place in range(sample.size):
            slot = sample.slots[place]
            key = sample.key_of[slot]
            if sample.sorts[place] == CATEGORY:
                self._add(self.hashed(key, 0), sample.z[place], sample.priors[place], place, place)
                if self.profiles.seen[slot] >= LEAST_SIGHTINGS + own_sightings:
                    self._offer(most, key, place, 1.0)
            elif sample.sorts[place] == NUMBER and self.scaler.scale[slot]:
                z = max(-LARGEST_Z, min(sample.z[place], LARGEST_Z))
                self._add(self.hashed(key, 0), z, sample.priors[place], place, place)
                # A clock's curve would only remember when each label came.
                if curves < MOST_CURVES and not self.scaler.keeps_rising(slot):
                    curves += 1
                    bent = math.asinh(self.scaler.unbounded_z(slot, sample.values[place]))
                    self._add_curve(key, bent * COARSE_KNOTS, COARSE_PRIOR, place)
                    self._add_curve(self.hashed(key, 1), bent * FINE_KNOTS, FINE_PRIOR, place)
                    in_bin = int(math.floor(z * BINS))
                    self._offer(
                        most, self.hashed(key, in_bin + 2000), place, self.profiles.relevance[slot]
                    )
        self._add_pairs(sample)
        last = sample.size
        self._add(0, sample.z[last], sample.priors[last], last, last)
        self.terms.size -= 1

    def _add_curve(self, curve: int, position: float, prior: float, place: int) -> None:
        """The knots on either side share the value."""
        knot = int(math.floor(position))
        self._add(self.hashed(curve, knot + 1000), 1.0 - (position - knot), prior, place, place)
        self._add(self.hashed(curve, knot + 1001), position - knot, prior, place, place)

    def _offer(self, most: int, key: int, place: int, rank: float) -> None:
        """Keep the `most` features of highest rank for pairing."""
        at = self.paired
        if at == most:
            at = 0
            for other in range(1, most):
                at = other if self.paired_ranks[other] < self.paired_ranks[at] else at
            if rank <= self.paired_ranks[at]:
                return
        self.paired = max(self.paired, at + 1)
        self.paired_keys[at] = key
        self.paired_places[at] = place
        self.paired_ranks[at] = rank

    def _add_pairs(self, sample: Sample) -> None:
        self.first_pair = self.terms.size
        prior = PAIR_PRIOR / max(self.paired, 1)
        for one in range(self.paired):
            place = self.paired_places[one]
            field = sample.field_of[sample.slots[place]]
            for other in range(one):
                other_place = self.paired_places[other]
                gate = self._pair_key(field, sample.field_of[sample.slots[other_place]]) & GATES - 1
                key = self._pair_key(self.paired_keys[one], self.paired_keys[other])
                self.term_gates[self.terms.size] = gate
                self._add(key, 1.0 + self.gate_excess[gate], prior, other_place, place)

    def _pair_key(self, one: int, other: int) -> int:
        return self.hashed(min(one, other), max(one, other))

    def _find_cells(self, claims: bool) -> None:
        for term in range(self.terms.size + 1):
            key = self.term_keys[term]
            self.terms.slots[term] = key & CELLS - 1 if self.is_large else self._find(key, claims)
            if claims and not self.is_large and self.terms.slots[term] == FEW_CELLS:
                self.terms.z[term] = 0.0  # those cells stand for every missing key, and stay blank

    def _find(self, key: int, claims: bool) -> int:
        """Where a key's cells are in the small table."""
        key = (key & 0x7FFFFFFF) + 1
        for step in range(64):
            at: int = (key + step) & (self.keys.shape[0] - 1)
            if claims and not self.keys[at]:
                self.keys[at] = key
                self.keys_used += 1
            if self.keys[at] == key:
                return at * self.width
            if not self.keys[at]:
                break
        return FEW_CELLS

    def _learn_gates(self, sample: Sample) -> None:
        for term in range(self.first_pair, self.terms.size):
            gradient = 0.0
            for label in range(sample.first_vector, sample.labels):
                weight = self.means[self.terms.slots[term], label - sample.first_vector]
                gradient += self.gains[label] * weight
            gate = self.term_gates[term]
            self.gate_squares[gate] = self.gate_squares[gate] * GATE_MEMORY + gradient * gradient
            step = GATE_RATE * gradient / math.sqrt(self.gate_squares[gate] + GATE_FLOOR)
            excess = self.gate_excess[gate] + step
            self.gate_excess[gate] = max(LEAST_GATE - 1.0, min(excess, MOST_GATE - 1.0))
