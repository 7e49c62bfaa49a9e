"""The perceptron's rule, with its pocket and its average. It is compiled into the kernel.

A sample is `slots` and `values`, side by side; NaN is an absent value. Scores are kept by label.
With two labels there is one vector: it scores label 1, and label 0 always scores zero.
"""

import math

import numpy as np

from pocketron.learning.compiling import inlined
from pocketron.learning.memory import (
    AVERAGE,
    AVERAGE_RESTARTED,
    BIAS,
    CURRENT,
    NO_LABEL,
    NOT_GIVEN,
    POCKET,
    POCKET_LET_GO,
    Floats,
    Integers,
    Memory,
    Record,
)
from pocketron.learning.probability import calibrate, is_time_to_calibrate
from pocketron.learning.scaling import observe, scaled, scaled_for_learning
from pocketron.learning.scoreboard import (
    class_cost,
    in_use,
    mark,
    mark_served,
    note_drift,
    note_history,
)


@inlined
def learn_sample(
    memory: Memory, label: int, weight: float, given: int, slots: Integers, values: Floats
) -> None:
    """Predict, keep score, and on a mistake move the weights toward the sample."""
    rules, progress = memory.rules[0], memory.progress[0]
    progress.samples += 1
    cost = class_cost(memory, label)

    score(memory, slots, values)
    _judge(memory, label, given, cost)
    rival, margin = _contest(memory, CURRENT, label)
    progress.mistakes += margin <= 0
    _tend_pocket(memory, margin > 0, label, cost)
    if rules.scale:
        _observe(memory, slots, values)

    step = rules.learning_rate * weight * cost
    if rules.passive_aggressive:
        step = min(step, _step_to_unit_margin(memory, label, rival, slots, values))
    elif margin > 0:
        step = 0.0
    if step > 0:
        progress.updates += 1
        if rules.multiclass:
            _add(memory, label, step, slots, values)
            if rival != NO_LABEL:
                _add(memory, rival, -step, slots, values)
        else:
            _add(memory, 0, step if label == 1 else -step, slots, values)

    _tend_average(memory)
    note_history(memory)


@inlined
def score(memory: Memory, slots: Integers, values: Floats) -> None:
    """Fill `memory.scores` for all three sets of weights in one pass."""
    rules, progress = memory.rules[0], memory.progress[0]
    first_scored = 0 if rules.multiclass else 1
    both_behind = max(progress.pocket_updates, progress.average_updates)
    for vector in range(memory.weights.shape[1]):
        current = pocket = lag = 0.0
        for i in range(len(slots)):
            if not math.isnan(values[i]):
                slot = np.uint64(slots[i])  # unsigned, to spare the check for a negative index
                weight = memory.weights[slot, vector]
                value = scaled(memory.scalers[slot], values[i]) if rules.scale else values[i]
                current += weight.current * value
                if weight.changed > both_behind:  # the usual case, spared two comparisons
                    pocket += weight.pocket * value
                    lag += weight.lag * value
                else:
                    pocket += _pocket_of(progress, weight) * value
                    lag += _lag_of(progress, weight) * value
        bias, label = memory.weights[BIAS, vector], first_scored + vector
        current += bias.current
        lag += _lag_of(progress, bias)
        memory.scores[CURRENT, label] = current
        memory.scores[POCKET, label] = pocket + _pocket_of(progress, bias)
        memory.scores[AVERAGE, label] = current - lag / max(_average_mass(progress), 1.0)


@inlined
def _add(memory: Memory, vector: int, step: float, slots: Integers, values: Floats) -> None:
    """Add `step` times the sample to one vector."""
    rules, progress = memory.rules[0], memory.progress[0]
    for i in range(len(slots)):
        if not math.isnan(values[i]):
            slot = np.uint64(slots[i])
            value = scaled_for_learning(rules, memory.scalers[slot], values[i])
            _move(progress, memory.weights[slot, vector], step * value)
    _move(progress, memory.weights[BIAS, vector], step * rules.bias_input)


@inlined
def _move(progress: Record, weight: Record, change: float) -> None:
    weight.pocket = _pocket_of(progress, weight)
    weight.lag = _lag_of(progress, weight) + change * _average_mass(progress)
    weight.current += change
    weight.changed = progress.updates


@inlined
def _pocket_of(progress: Record, weight: Record) -> float:
    pocket, current = weight.pocket, weight.current
    return float(pocket if weight.changed > progress.pocket_updates else current)


@inlined
def _lag_of(progress: Record, weight: Record) -> float:
    """How far the average trails the current weight, times the average's mass."""
    lag = weight.lag
    return float(lag if weight.changed > progress.average_updates else 0.0)


@inlined
def _average_mass(progress: Record) -> float:
    """The weights after the n-th sample count n times, so that the clumsy first ones fade."""
    return float(progress.average_age * (progress.average_age + 1.0) / 2.0)


@inlined
def best_label(progress: Record, scores: Floats, barred: int) -> int:
    """The known label with the highest score, `barred` aside. A tie goes to the earlier one."""
    if len(scores) == 2 and progress.end_label - progress.first_label == 2 and barred == NO_LABEL:
        return int(scores[1] > scores[0])  # the usual case, with no branch to guess wrong
    winner = NO_LABEL
    for label in range(progress.first_label, progress.end_label):
        if label != barred and (winner == NO_LABEL or scores[label] > scores[winner]):
            winner = label
    return winner


@inlined
def _contest(memory: Memory, use: int, label: int) -> tuple[int, float]:
    """The strongest wrong label, and by how much the true one beats it: `y * score` for two."""
    scores = memory.scores[use]
    rival = (
        best_label(memory.progress[0], scores, label) if memory.rules[0].multiclass else 1 - label
    )
    return rival, scores[label] - (0.0 if rival == NO_LABEL else scores[rival])


@inlined
def _judge(memory: Memory, label: int, given: int, cost: float) -> None:
    """Mark what each set predicted before it saw the label."""
    rules, progress = memory.rules[0], memory.progress[0]
    serving, served = in_use(progress, rules.use), given
    known = progress.first_label <= label < progress.end_label
    for use in (CURRENT, POCKET, AVERAGE):
        winner = best_label(progress, memory.scores[use], NO_LABEL)
        mark(rules, progress, use, winner != label)
        progress.losses[use] = rules.decay * progress.losses[use] + cost * (winner != label)
        if known and is_time_to_calibrate(progress, use):
            calibrate(memory, use, winner, label)
        if use == serving and given == NOT_GIVEN:
            served = winner
    mark_served(memory, served, label)


@inlined
def _tend_pocket(memory: Memory, right: bool, label: int, cost: float) -> None:
    """Gallant's pocket: keep the weights with the longest run, unless they have gone stale."""
    progress = memory.progress[0]
    if not right:
        progress.run = 0.0
        progress.pocket_misses = 0.0
        return
    progress.run += cost
    if _contest(memory, POCKET, label)[1] <= 0:
        # However much a rare label weighs, one miss is no sign of drift.
        progress.pocket_misses += min(cost, memory.rules[0].pocket_patience / 2)
    if progress.run <= progress.pocket_run:
        if progress.pocket_misses < memory.rules[0].pocket_patience:
            return
        note_drift(memory, POCKET_LET_GO)
    progress.pocket_run = progress.run
    progress.pocket_misses = 0.0
    if progress.pocket_updates != progress.updates:
        progress.pocket_updates = progress.updates
        progress.pocket_taken_at = progress.samples


@inlined
def _tend_average(memory: Memory) -> None:
    rules, progress = memory.rules[0], memory.progress[0]
    progress.average_age += 1
    tolerated = rules.restart_ratio * progress.losses[CURRENT] + rules.restart_slack
    if progress.losses[AVERAGE] > tolerated:
        progress.average_age = 0
        progress.average_updates = progress.updates
        progress.losses[AVERAGE] = progress.losses[CURRENT]
        note_drift(memory, AVERAGE_RESTARTED)


@inlined
def _observe(memory: Memory, slots: Integers, values: Floats) -> None:
    for i in range(len(slots)):
        scaler = memory.scalers[np.uint64(slots[i])]
        if not (scaler.fixed or math.isnan(values[i])):
            observe(memory.rules[0], scaler, values[i], memory.progress[0].samples)


@inlined
def _step_to_unit_margin(
    memory: Memory, label: int, rival: int, slots: Integers, values: Floats
) -> float:
    """The passive-aggressive step: the least that wins this sample by a margin of 1."""
    rules = memory.rules[0]
    margin, square = _lead(memory, BIAS, label, rival), rules.bias_input
    for i in range(len(slots)):
        if not math.isnan(values[i]):
            value = scaled_for_learning(rules, memory.scalers[slots[i]], values[i])
            margin += _lead(memory, slots[i], label, rival) * value
            square += value * value
    vectors_moved = 2.0 if rules.multiclass and rival != NO_LABEL else 1.0
    return float((1.0 - margin) / (vectors_moved * square)) if square > 0 else 0.0


@inlined
def _lead(memory: Memory, slot: int, label: int, rival: int) -> float:
    """One feature's current weight toward `label` and away from `rival`."""
    weights = memory.weights[slot]
    if not memory.rules[0].multiclass:
        return float(weights[0].current if label == 1 else -weights[0].current)
    return float(weights[label].current - (0.0 if rival == NO_LABEL else weights[rival].current))
