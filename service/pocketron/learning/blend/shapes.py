"""A Bayesian model over curves and pairs: a bent line for each number, and features two at a time.

Its weights share one hashed table, so its memory is fixed.
"""

import math

import numpy as np

from pocketron.learning.blend import bayes
from pocketron.learning.blend.sample import clipped
from pocketron.learning.blend.tables import (
    CATEGORY,
    NONE,
    NUMBER,
    POSITIVE,
    SIZE,
    Parts,
    State,
    Table,
    Voice,
    scratch,
)
from pocketron.learning.kernel.columns import Arrays, Column
from pocketron.learning.kernel.compiling import compiled, inlined

CELLS = 1 << 19
MOST_LABELS = 256
MOST_CURVES = 128
MOST_PAIRED = 24
MOST_PAIRS = MOST_PAIRED * (MOST_PAIRED - 1) // 2
GATES = 4096

VOICES = {"shapes": Voice(0.3)}
TABLES = {
    "shapes": Table((CELLS + MOST_LABELS,), bayes.CELL),
    # How much each pair of fields matters, learned too, so that idle pairs add little noise.
    # A pair's value is 1 plus the excess.
    "gates": Table((GATES,), [Column("excess", "f8", SIZE), Column("squares", "f8", POSITIVE)]),
    "shape_terms": bayes.terms(more=1 + 4 * MOST_CURVES + MOST_PAIRS),
    "paired": scratch((MOST_PAIRED,), key="i8", place="i8", rank="f8"),
    "shape_counts": scratch((1,), terms="i8", singles="i8"),
}


@inlined
def _mixed(first: int, second: int) -> int:
    key = (np.uint64(first) * np.uint64(0x9E3779B97F4A7C15)) ^ np.uint64(second)
    key *= np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(29))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(key >> np.uint64(32)))


@inlined
def _add(state: State, key: int, x: float, prior: float, first: int, second: int) -> None:
    term = state.shape_terms[state.shape_counts[0].terms]
    term.at, term.x, term.prior = key & (CELLS - 1), x, prior
    term.first, term.second = first, second
    state.shape_counts[0].terms += 1


@inlined
def _add_knots(state: State, key: int, position: float, prior: float, place: int) -> None:
    below = math.floor(position)
    _add(state, _mixed(key, below + 1000), 1.0 - (position - below), prior, place, NONE)
    _add(state, _mixed(key, below + 1001), position - below, prior, place, NONE)


@inlined
def _offer(state: State, count: int, most: int, key: int, place: int, rank: float) -> int:
    """Keep the `most` features of highest rank for pairing."""
    at = count
    if count == most:
        at = 0
        for other in range(1, count):
            at = other if state.paired[other].rank < state.paired[at].rank else at
        if rank <= state.paired[at].rank:
            return count
    entry = state.paired[at]
    entry.key, entry.place, entry.rank = key, place, rank
    return max(count, at + 1)


@inlined
def _gate(state: State, first: int, second: int) -> int:
    one = state.features[state.sample[first].slot].field
    other = state.features[state.sample[second].slot].field
    return _mixed(min(one, other), max(one, other)) & (GATES - 1)


@compiled
def say(arrays: Arrays, state: State, voice: int) -> None:
    tuning, now, counts = state.tuning[0], state.now[0], state.shape_counts[0]
    counts.terms = curves = paired = 0
    most = min(MOST_PAIRED, int(math.sqrt(tuning.pair_work / max(now.labels - now.first, 1))))
    _add(state, 0, arrays.rules[0].bias_input, tuning.bias_prior, NONE, NONE)
    for place in range(now.features):
        feature = state.sample[place]
        key = int(state.features[feature.slot].key)
        if feature.sort == CATEGORY:
            _add(state, _mixed(key, 0), 1.0, tuning.category_prior, place, NONE)
            if state.relevance[feature.slot].seen >= tuning.least_sightings:
                paired = _offer(state, paired, most, key, place, 1.0)
        elif feature.sort == NUMBER:
            z = clipped(feature.z, tuning.largest_z)
            _add(state, _mixed(key, 0), z, tuning.number_prior, place, NONE)
            if curves < MOST_CURVES:
                curves += 1
                bent = math.asinh(feature.z)
                _add_knots(state, key, bent * tuning.coarse_knots, tuning.coarse_prior, place)
                _add_knots(
                    state, _mixed(key, 1), bent * tuning.fine_knots, tuning.fine_prior, place
                )
                bin_key = _mixed(key, math.floor(z * tuning.bins) + 2000)
                rank = state.relevance[feature.slot].value
                paired = _offer(state, paired, most, bin_key, place, rank)
    counts.singles = counts.terms
    for i in range(paired):
        for j in range(i):
            one, other = state.paired[i], state.paired[j]
            key = _mixed(min(one.key, other.key), max(one.key, other.key))
            gate = state.gates[_gate(state, one.place, other.place)]
            _add(state, key, 1.0 + gate.excess, tuning.pair_prior / paired, other.place, one.place)
    bayes.say(state, state.shapes, state.shape_terms[: counts.terms], state.beliefs[2], voice)


@compiled
def learn(arrays: Arrays, state: State, label: int, weight: float) -> None:
    tuning, now, counts = state.tuning[0], state.now[0], state.shape_counts[0]
    terms, beliefs = state.shape_terms[: counts.terms], state.beliefs[2]
    bayes.find_steps(state, beliefs, label, weight)
    for term in terms[counts.singles :]:
        gradient = 0.0
        for each in range(now.first, now.labels):
            gradient += beliefs[each].gain * state.shapes[term.at + each - now.first].mean
        gate = state.gates[_gate(state, term.first, term.second)]
        gate.squares = gate.squares * tuning.gate_memory + gradient * gradient
        step = tuning.gate_rate * gradient / math.sqrt(gate.squares + tuning.gate_floor)
        gate.excess = max(tuning.least_gate - 1.0, min(gate.excess + step, tuning.most_gate - 1.0))
    bayes.take_steps(state, state.shapes, terms, beliefs, tuning.steady_forgetting)


def parts(arrays: Arrays, state: State, vector: int, voice: int) -> Parts:
    return bayes.parts(state.shapes, state.shape_terms[: state.shape_counts["terms"][0]], vector)


def mirror(state: State) -> None:
    state.shapes["mean"] *= -1
