"""The perceptron's current and average weights, their scores divided by their usual size."""

import math

import numpy as np

from pocketron.learning.blend.sample import clipped
from pocketron.learning.blend.tables import NONE, Parts, State, Table, Voice
from pocketron.learning.kernel.columns import AVERAGE, BIAS, CURRENT, Arrays, Column
from pocketron.learning.kernel.compiling import compiled

VOICES = {"current": Voice(0.0, chases=True), "average": Voice(0.1)}
TABLES = {"score_sizes": Table((2,), [Column("size", "f8", (0, 1e250)), Column("count", "f8")])}
_SETS = CURRENT, AVERAGE


@compiled
def _size(arrays: Arrays, state: State, use: int) -> float:
    low = high = arrays.scores[use, 0]
    for label in range(1, state.now[0].labels):
        low, high = min(low, arrays.scores[use, label]), max(high, arrays.scores[use, label])
    return float(high - low)


@compiled
def say(arrays: Arrays, state: State, voice: int) -> None:
    for i in range(2):
        sizes = state.score_sizes[i]
        usual = (sizes.size + _size(arrays, state, _SETS[i])) / (sizes.count + 1.0)
        for label in range(state.now[0].labels):
            score = arrays.scores[_SETS[i], label] / usual if usual > 0 else 0.0
            # Far from the boundary, more score is less news.
            score = math.copysign(math.sqrt(abs(score) * math.sqrt(abs(score))), score)
            state.logits[voice + i, label].value = clipped(score, 3.0)


@compiled
def learn(arrays: Arrays, state: State, label: int, weight: float) -> None:
    memory = state.tuning[0].score_memory
    for i in range(2):
        sizes, size = state.score_sizes[i], _size(arrays, state, _SETS[i])
        if sizes.size > 0:  # a wild value must not silence the voice
            size = min(size, 10.0 * sizes.size / sizes.count)
        sizes.size = memory * sizes.size + size
        sizes.count = memory * sizes.count + 1.0


def parts(arrays: Arrays, state: State, vector: int, voice: int) -> Parts:
    sample = state.sample[: state.now["features"][0]]
    bias, *weights = arrays.weights_of(_SETS[voice], np.append(BIAS, sample["slot"]))[:, vector]
    scalers = arrays.scalers[sample["slot"]]
    amounts = (weights * (sample["value"] - scalers["center"]) * scalers["scale"]).tolist()
    return [(NONE, NONE, float(bias)), *((i, NONE, amount) for i, amount in enumerate(amounts))]


def mirror(state: State) -> None:
    """Sizes have no side."""
