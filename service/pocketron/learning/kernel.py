"""The compiled kernel. This one serves the class, the service and the replay of a log.

The rows of a matrix share one list of slots, and sparse rows each have their own.
"""

import numpy as np

from pocketron import limits
from pocketron.learning.compiling import entry_point, inlined
from pocketron.learning.memory import NO_LABEL, NOT_GIVEN, ROW, Floats, Integers, Memory, Records
from pocketron.learning.probability import fill_probabilities
from pocketron.learning.rule import best_label, learn_sample, score
from pocketron.learning.scoreboard import in_use
from pocketron.learning.settings import Settings
from pocketron.learning.tuning import Tuning

TOO_LARGE = -2  # the answer for a lone sample with a value past the limit; nothing was changed

_MEMORY = Memory.blank(Settings(), Tuning())
_ROWS, _SLOTS, _VALUES = np.zeros(0, ROW), np.zeros(0, np.int64), np.zeros(0)


@inlined
def _any_too_large(values: Floats) -> bool:
    found = False
    for i in range(len(values)):
        found |= abs(values[i]) > limits.MAGNITUDE
    return found


@inlined
def _predict(memory: Memory, use: int, slots: Integers, values: Floats) -> int:
    score(memory, slots, values)
    return best_label(memory.progress[0], memory.scores[use], NO_LABEL)


@entry_point(_MEMORY, _ROWS, _SLOTS, _VALUES, nogil=True)
def learn(memory: Memory, rows: Records, slots: Integers, values: Floats) -> int:
    """Learn the rows in order, and count the mistakes among them."""
    before, start = memory.progress[0].mistakes, 0
    for i in range(len(rows)):
        row = rows[i]
        own_slots = slots[start : row.end] if len(slots) == len(values) else slots
        learn_sample(memory, row.label, row.weight, row.given, own_slots, values[start : row.end])
        start = row.end
    return int(memory.progress[0].mistakes - before)


@entry_point(_MEMORY, 0, 0.0, _SLOTS, _VALUES)
def learn_one(memory: Memory, label: int, weight: float, slots: Integers, values: Floats) -> int:
    """1 for a mistake, else 0."""
    before = memory.progress[0].mistakes
    if _any_too_large(values):
        return TOO_LARGE
    learn_sample(memory, label, weight, NOT_GIVEN, slots, values)
    return int(memory.progress[0].mistakes - before)


@entry_point(_MEMORY, 0, _ROWS, _SLOTS, _VALUES, np.zeros((0, 0)))
def predict(
    memory: Memory, use: int, rows: Records, slots: Integers, values: Floats, probabilities: Floats
) -> None:
    """Write each row's winner into its `label`, and its probabilities."""
    use, start = in_use(memory.progress[0], use), 0
    for i in range(len(rows)):
        row = rows[i]
        own_slots = slots[start : row.end] if len(slots) == len(values) else slots
        row.label = _predict(memory, use, own_slots, values[start : row.end])
        fill_probabilities(memory, use, row.label, probabilities[i])
        start = row.end


@entry_point(_MEMORY, 0, _SLOTS, _VALUES, _VALUES)
def predict_one(
    memory: Memory, use: int, slots: Integers, values: Floats, probabilities: Floats
) -> tuple[int, float]:
    """The winner and its score, and also the probabilities if there is room for them."""
    use = in_use(memory.progress[0], use)
    if _any_too_large(values):
        return TOO_LARGE, 0.0
    winner = _predict(memory, use, slots, values)
    if len(probabilities):
        fill_probabilities(memory, use, winner, probabilities)
    return winner, memory.scores[use, max(winner, 0) if memory.rules[0].multiclass else 1]


@entry_point(_MEMORY, 0)
def resolve(memory: Memory, use: int) -> int:
    """The set that `use` stands for at this moment."""
    return in_use(memory.progress[0], use)


@entry_point(_VALUES)
def any_too_large(values: Floats) -> bool:
    return _any_too_large(values)
