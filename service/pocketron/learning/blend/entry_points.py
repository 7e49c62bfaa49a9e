"""The way into the compiled blend. There is one, since each would take as long again to compile."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from pocketron.learning.blend import mixer, sample, scoreboard
from pocketron.learning.blend.state import MEMBERS, VOICES, new_state
from pocketron.learning.blend.tables import State
from pocketron.learning.editions import Edition
from pocketron.learning.kernel.arrays import Arrays
from pocketron.learning.kernel.columns import (
    AUTO,
    BLEND,
    CHANCES,
    NO_LABEL,
    NOT_GIVEN,
    ROW,
    SAID,
    Floats,
    Integers,
    Record,
    Records,
)
from pocketron.learning.kernel.compiling import compiled, entry_point
from pocketron.learning.kernel.judging import decide, recall
from pocketron.learning.kernel.scoring import score
from pocketron.learning.kernel.step import learn_sample
from pocketron.learning.settings import Settings

Step = Callable[..., None]

_VOICES, _COMMON = len(VOICES), list(VOICES).index("common labels")


def _then(earlier: tuple[Step, Step, int], member: Any) -> tuple[Step, Step, int]:
    """Compiled code cannot loop over functions, so the members are chained."""
    (say_earlier, learn_earlier, voices), own_say, own_learn = earlier, member.say, member.learn

    @compiled
    def say(arrays: Arrays, state: State, voice: int) -> None:
        say_earlier(arrays, state, voice)
        own_say(arrays, state, voice + voices)

    @compiled
    def learn(arrays: Arrays, state: State, label: int, weight: float) -> None:
        learn_earlier(arrays, state, label, weight)
        own_learn(arrays, state, label, weight)

    return say, learn, voices + len(member.VOICES)


_FIRST = MEMBERS[0]
_say, _learn, _ = reduce(_then, MEMBERS[1:], (_FIRST.say, _FIRST.learn, len(_FIRST.VOICES)))


@compiled
def _choose(arrays: Arrays, state: State) -> int:
    """Mix the voices, and leave the probabilities where the kernel looks for them."""
    rules, progress, winner = arrays.rules[0], arrays.progress[0], NO_LABEL
    mixer.mix(state, _VOICES, progress.first_label, progress.end_label)
    for label in range(state.now[0].labels):
        mixed = state.mixed[label]
        arrays.scores[CHANCES, label] = mixed.chance
        if rules.balanced:  # the label that is furthest above its usual share
            mixed.logit -= math.log(state.shares[label].common + 0.5)
    for label in range(progress.first_label, progress.end_label):
        if winner == NO_LABEL or state.mixed[label].logit > state.mixed[winner].logit:
            winner = label
    return decide(rules, progress, winner, arrays.scores[CHANCES])


@compiled
def _hear(
    arrays: Arrays, state: State, slots: Integers, values: Floats, labels: int, new_too: Any
) -> bool:
    left_out = sample.read(arrays, state, slots, values, labels, new_too)
    now = state.now[0]
    if now.predicted_at == arrays.progress[0].samples + 1:
        now.predicted_at = 0
        return left_out  # a sample is often predicted, and learned straight after
    _say(arrays, state, np.int64(0))  # type: ignore[arg-type, unused-ignore]
    if arrays.progress[0].sorted:
        mixer.mute_chasers(state, _VOICES)
    return left_out


@compiled
def _judge(
    arrays: Arrays, state: State, row: Record, said: Floats, weight: float
) -> tuple[int, float]:
    """Mark the voices and fit the mixer. Gives the blend's label, and the true one's chance."""
    progress = arrays.progress[0]
    width = int(said[0]) if len(said) else progress.end_label
    has_voices = len(said) == 1 + (SAID + _VOICES) * width
    for voice in range(_VOICES if has_voices else 0):
        recall(said, SAID + voice, state.logits[voice].view(np.float64), progress.end_label)
    winner, chance = _choose(arrays, state), 0.0
    if has_voices or row.given == NOT_GIVEN:
        scoreboard.mark(arrays, state, _VOICES, _COMMON, winner, row.label)
        known = progress.first_label <= row.label < width
        chance = (
            state.mixed[row.label].chance
            if known
            else 1.0 / max(width - progress.first_label + 1, 2)
        )
        if known and progress.end_label - progress.first_label > 1:
            mixer.learn(state, _VOICES, progress.end_label, row.label, weight)
    return winner, chance


@entry_point(
    Arrays.blank(Settings(), Edition()),
    new_state({"slots": 1, "labels": 2, "vectors": 1, "window": 1}),
    np.zeros(0, ROW),
    np.zeros(0, np.int64),
    np.zeros(0),
    np.zeros(0),
    np.zeros((0, 0)),
    nogil=True,
)
def run(
    arrays: Arrays,
    state: State,
    rows: Records,
    slots: Integers,
    values: Floats,
    said: Floats,
    probabilities: Floats,
) -> int:
    """Learn the rows and count the perceptron's mistakes; or, given `probabilities`, predict."""
    rules, progress = arrays.rules[0], arrays.progress[0]
    before, start, said_start = progress.mistakes, 0, 0
    for i in range(len(rows)):
        row = rows[i]
        own_slots = slots[start : row.end] if len(slots) == len(values) else slots
        own_values, own_said = values[start : row.end], said[said_start : row.said_end]
        start, said_start = row.end, row.said_end
        if len(probabilities):
            state.now[0].predicted_at = 0
        score(arrays, own_slots, own_values)
        has_new = _hear(arrays, state, own_slots, own_values, progress.end_label, np.bool_(False))
        if len(probabilities):
            row.label = _choose(arrays, state)
            state.now[0].predicted_at = progress.samples + 1
            for label in range(progress.first_label, progress.end_label):
                probabilities[i, label] = state.mixed[label].chance
            continue

        weight, on_trial = (
            sample.relative_weight(rules, state, row.weight),
            state.record[0].on_trial,
        )
        winner, chance = _judge(arrays, state, row, own_said, weight)
        if has_new or row.label >= progress.end_label:  # which a prediction would not have had
            labels = max(progress.end_label, row.label + 1)
            _hear(arrays, state, own_slots, own_values, labels, np.bool_(True))
        rules.use = AUTO if on_trial else BLEND
        progress.blend_label = winner
        row.given, row.chance = learn_sample(
            arrays, row.label, row.weight, row.given, own_said, own_slots, own_values
        )
        rules.use = BLEND
        if chance:
            scoreboard.mark_chance(arrays, state, chance, row.chance)
        _learn(arrays, state, row.label, weight)
    return int(progress.mistakes - before)
