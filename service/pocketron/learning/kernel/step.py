"""All that happens to one sample, in order."""

from pocketron.learning.kernel import (
    average,
    history,
    judging,
    passive_aggressive,
    perceptron,
    pocket,
    sample_weights,
    scaling,
    scoreboard,
    sightings,
)
from pocketron.learning.kernel.columns import CURRENT, POCKET, Arrays, Floats, Integers
from pocketron.learning.kernel.compiling import inlined
from pocketron.learning.kernel.scoring import rival_and_margin, score


@inlined
def learn_sample(
    arrays: Arrays,
    label: int,
    weight: float,
    given: int,
    said: Floats,
    slots: Integers,
    values: Floats,
) -> tuple[int, float]:
    """Predict, keep score, and then learn. Gives what `judge` does."""
    rules, progress = arrays.rules[0], arrays.progress[0]
    progress.samples += 1
    cost = scoreboard.class_cost(arrays, label)

    score(arrays, slots, values)
    served = judging.judge(arrays, label, given, said, cost)
    if arrays.classes[label].count == 1:
        average.welcome(arrays, label)
    rival, margin = rival_and_margin(arrays, CURRENT, label)
    if perceptron.is_mistake(margin):
        progress.mistakes += 1
        pocket.end_run(progress)
    else:
        pocket_margin = rival_and_margin(arrays, POCKET, label)[1]
        pocket.extend_run(arrays, perceptron.is_mistake(pocket_margin), cost)

    if rules.scale or rules.blends:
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
    return served
