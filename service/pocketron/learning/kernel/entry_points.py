"""The ways into the kernel. They serve the class, the service and the replay of a log alike.

The rows of a matrix share one list of slots, and sparse rows each have their own.
"""

import numpy as np

from pocketron.learning.editions import Edition
from pocketron.learning.kernel import ranking
from pocketron.learning.kernel.arrays import Arrays
from pocketron.learning.kernel.calibration import fill_probabilities
from pocketron.learning.kernel.columns import (
    CHANCES,
    NO_LABEL,
    NOT_GIVEN,
    ROW,
    Floats,
    Integers,
    Records,
)
from pocketron.learning.kernel.compiling import entry_point, inlined
from pocketron.learning.kernel.judging import decide
from pocketron.learning.kernel.scoreboard import in_use
from pocketron.learning.kernel.scoring import best_label, score
from pocketron.learning.kernel.step import learn_sample
from pocketron.learning.settings import Settings

TOO_LARGE = -2  # the answer for a lone sample with a value past the limit; nothing was changed

_ARRAYS = Arrays.blank(Settings(), Edition())
_ROWS, _SLOTS, _VALUES = np.zeros(0, ROW), np.zeros(0, np.int64), np.zeros(0)


@inlined
def _any_too_large(values: Floats, most: float) -> bool:
    found = False
    for i in range(len(values)):
        found |= abs(values[i]) > most
    return found


@inlined
def _predict(arrays: Arrays, use: int, slots: Integers, values: Floats, chances: Floats) -> int:
    """The label to serve. Probabilities are found if there is room for them, or they decide."""
    rules, progress = arrays.rules[0], arrays.progress[0]
    score(arrays, slots, values)
    winner = best_label(progress, arrays.scores[use], NO_LABEL)
    if winner == NO_LABEL:
        return winner
    if not (len(chances) or rules.threshold >= 0 or progress.head_starts[use, min(winner, 1)] < 0):
        return winner
    chances = chances if len(chances) else arrays.scores[CHANCES]
    fill_probabilities(arrays, use, arrays.scores[use], winner, chances)
    return decide(rules, progress, winner, chances)


@entry_point(_ARRAYS, _ROWS, _SLOTS, _VALUES, _VALUES, nogil=True)
def learn(arrays: Arrays, rows: Records, slots: Integers, values: Floats, said: Floats) -> int:
    """Learn the rows in order, and count the mistakes among them."""
    before, start, said_start = arrays.progress[0].mistakes, 0, 0
    for i in range(len(rows)):
        row = rows[i]
        own_slots = slots[start : row.end] if len(slots) == len(values) else slots
        own_values, own_said = values[start : row.end], said[said_start : row.said_end]
        row.given, row.chance = learn_sample(
            arrays, row.label, row.weight, row.given, own_said, own_slots, own_values
        )
        start, said_start = row.end, row.said_end
    return int(arrays.progress[0].mistakes - before)


@entry_point(_ARRAYS, 0, 0.0, _SLOTS, _VALUES)
def learn_one(arrays: Arrays, label: int, weight: float, slots: Integers, values: Floats) -> int:
    """1 for a mistake, else 0."""
    before = arrays.progress[0].mistakes
    if _any_too_large(values, arrays.rules[0].magnitude):
        return TOO_LARGE
    learn_sample(arrays, label, weight, NOT_GIVEN, values[:0], slots, values)
    return int(arrays.progress[0].mistakes - before)


@entry_point(_ARRAYS, 0, _ROWS, _SLOTS, _VALUES, np.zeros((0, 0)))
def predict(
    arrays: Arrays, use: int, rows: Records, slots: Integers, values: Floats, probabilities: Floats
) -> None:
    """Write each row's prediction into its `label`, and its probabilities."""
    use, start = in_use(arrays.progress[0], use), 0
    for i in range(len(rows)):
        row = rows[i]
        own_slots = slots[start : row.end] if len(slots) == len(values) else slots
        row.label = _predict(arrays, use, own_slots, values[start : row.end], probabilities[i])
        start = row.end


@entry_point(_ARRAYS, 0, _SLOTS, _VALUES, _VALUES)
def predict_one(
    arrays: Arrays, use: int, slots: Integers, values: Floats, probabilities: Floats
) -> tuple[int, float]:
    """The label and the score, and also the probabilities if there is room for them."""
    use = in_use(arrays.progress[0], use)
    if _any_too_large(values, arrays.rules[0].magnitude):
        return TOO_LARGE, 0.0
    winner = _predict(arrays, use, slots, values, probabilities)
    return winner, arrays.scores[use, max(winner, 0) if arrays.rules[0].multiclass else 1]


@entry_point(_ARRAYS, True)
def areas(arrays: Arrays, recent: bool) -> tuple[float, float]:
    return ranking.areas(arrays, recent)


@entry_point(_ARRAYS, 0)
def resolve(arrays: Arrays, use: int) -> int:
    """The set that `use` stands for at this moment."""
    return in_use(arrays.progress[0], use)


@entry_point(_VALUES, 0.0)
def any_too_large(values: Floats, most: float) -> bool:
    return _any_too_large(values, most)
