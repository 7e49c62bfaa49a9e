"""Marking what each predictor said of a sample before it saw the label.

For a late label that is what it said when it was asked. Judged by what it would say now, whichever
chases the latest labels would look best.
"""

import math

from pocketron.learning.kernel import calibration, imbalance, log_loss, ranking, scoreboard
from pocketron.learning.kernel.columns import (
    AVERAGE,
    BLEND,
    CHANCES,
    CURRENT,
    NO_LABEL,
    NOT_GIVEN,
    POCKET,
    SAID,
    SERVED,
    Arrays,
    Floats,
    Record,
)
from pocketron.learning.kernel.compiling import inlined
from pocketron.learning.kernel.scoring import best_label


@inlined
def decide(rules: Record, progress: Record, winner: int, chances: Floats) -> int:
    """The label to serve: by the threshold if there is one, and else the likeliest."""
    if rules.multiclass or progress.end_label - progress.first_label < 2:
        return winner
    if rules.threshold >= 0:
        return int(chances[1] >= rules.threshold)
    return 1 - winner if progress.lopsided and chances[winner] < 0.5 else winner


@inlined
def recall(said: Floats, row: int, into: Floats, known: int) -> None:
    """`said` is a width, and then rows of it. Labels that have come since get the row's least."""
    width = int(said[0])
    least = said[1 + row * width]
    for label in range(known):
        into[label] = said[1 + row * width + label] if label < width else least
        least = min(least, into[label])


@inlined
def judge(arrays: Arrays, label: int, given: int, said: Floats, cost: float) -> tuple[int, float]:
    """Gives the label that was served, and the probability that the true one had."""
    rules, progress, chances = arrays.rules[0], arrays.progress[0], arrays.scores[CHANCES]
    serving, served, late = scoreboard.in_use(progress, rules.use), given, len(said) > 0
    if serving == BLEND and given == NOT_GIVEN:  # which has left its probabilities too
        served = progress.blend_label
    end = int(said[0]) if late else progress.end_label
    known = progress.first_label <= label < end
    # A label that could not be predicted counts as a fair guess, not as an endless loss.
    guess = 1.0 / max(end - progress.first_label + 1, 2)
    # With nothing kept of what the sets said, a late label must not help to choose among them.
    blind = rules.judges_as_said and given != NOT_GIVEN and not late
    for use in (CURRENT, POCKET, AVERAGE):
        scores = arrays.scores[SAID if late else use]
        if late:
            recall(said, use, scores, progress.end_label)
        winner = best_label(progress, scores, NO_LABEL)
        if use == serving and winner != NO_LABEL:
            calibration.fill_probabilities(arrays, use, scores, winner, chances)
        if use == serving and given == NOT_GIVEN:
            served = decide(rules, progress, winner, chances)
        scoreboard.mark_set(rules, progress, use, winner != label, 0.0 if blind else cost, late)
        loss = 0.0 if known else -math.log(guess)
        stands_for = calibration.due(rules, progress, use, winner != label) if known else 0.0
        if stands_for:
            loss = calibration.calibrate(arrays, use, scores, winner, label, stands_for)
            loss *= stands_for
        log_loss.mark(progress, use, loss if late or use != serving else 0.0)
    if late:
        recall(said, CHANCES, chances, progress.end_label)
    chance = chances[label] if known else guess
    log_loss.mark_served(arrays, SERVED if late else serving, label, chance)
    if known and not rules.multiclass and progress.end_label - progress.first_label == 2:
        ranking.mark(arrays, label, chances[0], chances[1])
    imbalance.observe(rules, progress, label, late or blind)
    scoreboard.mark_served(arrays, served, label)
    return served, chance
