"""All that happens to one sample, in order."""

from pocketron.learning.kernel import (
    average,
    calibration,
    history,
    passive_aggressive,
    perceptron,
    pocket,
    sample_weights,
    scaling,
    scoreboard,
    sightings,
)
from pocketron.learning.kernel.columns import (
    AVERAGE,
    CURRENT,
    NO_LABEL,
    NOT_GIVEN,
    POCKET,
    Arrays,
    Floats,
    Integers,
)
from pocketron.learning.kernel.compiling import inlined
from pocketron.learning.kernel.scoring import best_label, rival_and_margin, score


@inlined
def learn_sample(
    arrays: Arrays, label: int, weight: float, given: int, slots: Integers, values: Floats
) -> None:
    """Predict, keep score, and then learn."""
    rules, progress = arrays.rules[0], arrays.progress[0]
    progress.samples += 1
    cost = scoreboard.class_cost(arrays, label)

    score(arrays, slots, values)
    _judge(arrays, label, given, cost)
    if arrays.classes[label].count == 1:
        average.welcome(arrays, label)
    rival, margin = rival_and_margin(arrays, CURRENT, label)
    if perceptron.is_mistake(margin):
        progress.mistakes += 1
        pocket.end_run(progress)
    else:
        pocket_margin = rival_and_margin(arrays, POCKET, label)[1]
        pocket.extend_run(arrays, perceptron.is_mistake(pocket_margin), cost)

    if rules.scale:
        scaling.observe(arrays, slots, values)
    elif rules.evicts:
        sightings.note_all(arrays, slots, values)
    rate = rules.learning_rate * sample_weights.tamed(rules, progress, weight) * cost
    if rules.passive_aggressive:
        step = passive_aggressive.step_size(arrays, label, rival, rate, slots, values)
    else:
        step = perceptron.step_size(margin, rate)
    if step > 0:
        perceptron.update(arrays, label, rival, step, slots, values)

    average.advance(arrays)
    if history.is_due(progress):
        history.note_point(arrays, scoreboard.in_use(progress, rules.use))


@inlined
def _judge(arrays: Arrays, label: int, given: int, cost: float) -> None:
    """Mark what each set predicted before it saw the label."""
    rules, progress = arrays.rules[0], arrays.progress[0]
    serving, served = scoreboard.in_use(progress, rules.use), given
    known = progress.first_label <= label < progress.end_label
    for use in (CURRENT, POCKET, AVERAGE):
        winner = best_label(progress, arrays.scores[use], NO_LABEL)
        scoreboard.mark_set(rules, progress, use, winner != label, cost)
        if known and calibration.is_due(rules, progress, use):
            calibration.calibrate(arrays, use, winner, label)
        if use == serving and given == NOT_GIVEN:
            served = winner
    scoreboard.mark_served(arrays, served, label)
