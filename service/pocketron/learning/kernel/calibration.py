"""From scores to probabilities: a softmax whose slope is fitted as the samples come.

For two labels that is a logistic curve through zero, so the likelier label is the predicted one.
Each side of zero has its own slope, since a perceptron is seldom equally sure of both. Where
a rare label comes late or sorted, scores say less, and so the winner also gets a head start.
It is negative on a side that has mostly been wrong, and then the other label may be the likelier.
"""

import math

import numpy as np

from pocketron.learning.kernel.columns import SETS, Arrays, Column, Floats, Record
from pocketron.learning.kernel.compiling import inlined

COLUMNS = {
    "progress": [  # by set and by side of zero
        Column("slopes", ("f8", (len(SETS), 2)), (0, 1e150)),
        Column("curvatures", ("f8", (len(SETS), 2))),
        Column("head_starts", ("f8", (len(SETS), 2)), (-10, 10), since=2),
        # The rest of the curvature: of the head start, and between it and the slope.
        Column("head_curvatures", ("f8", (len(SETS), 2, 2)), since=2),
    ]
}


@inlined
def _distance(best: float, score: float) -> float:
    """The gap to the power 3/4: far from the boundary, more score is less news."""
    return math.sqrt((best - score) * math.sqrt(best - score))


@inlined
def _side(arrays: Arrays, winner: int) -> int:
    return 0 if arrays.rules[0].multiclass else winner


@inlined
def _slope(arrays: Arrays, use: int, side: int) -> float:
    """A side that has never won borrows the other's."""
    slopes = arrays.progress[0].slopes
    return float(slopes[use, side] if slopes[use, side] > 0 else slopes[use, 1 - side])


@inlined
def _head_start(progress: Record, use: int, side: int) -> float:
    return float(progress.head_starts[use, side] if progress.lopsided else 0.0)


@inlined
def fill_probabilities(
    arrays: Arrays, use: int, scores: Floats, winner: int, probabilities: Floats
) -> None:
    progress, total = arrays.progress[0], 0.0
    slope = _slope(arrays, use, _side(arrays, winner))
    head_start = _head_start(progress, use, _side(arrays, winner))
    if len(scores) == 2 and progress.end_label - progress.first_label == 2 and slope > 0:
        # The usual case, with one exponential and no branch to guess wrong.
        logit = -slope * _distance(scores[winner], scores[1 - winner]) - head_start
        odds = math.exp(max(logit, arrays.rules[0].lowest_logit))
        probabilities[winner], probabilities[1 - winner] = 1.0 / (1.0 + odds), odds / (1.0 + odds)
        return
    for label in range(progress.first_label, progress.end_label):
        distance = _distance(scores[winner], scores[label])
        # Until a slope is fitted, any lead counts as a modest one.
        logit = -slope * distance if slope > 0 else -np.sign(distance)
        logit -= 0.0 if label == winner else head_start
        probabilities[label] = math.exp(max(logit, arrays.rules[0].lowest_logit))
        total += probabilities[label]
    for label in range(progress.first_label, progress.end_label):
        probabilities[label] /= total


@inlined
def due(rules: Record, progress: Record, use: int, wrong: bool) -> float:
    """How many samples this one stands for in the fit, or 0 to pass it over.

    A step costs as much as scoring, and once a slope is found it changes slowly. But where errors
    are rare, each of them counts.
    """
    if (progress.samples < rules.young_samples) | (
        progress.lopsided & wrong
    ):  # with no guess to miss
        return 1.0
    stride = rules.calibration_stride
    return float(stride if progress.samples % stride == use else 0)


@inlined
def calibrate(
    arrays: Arrays, use: int, scores: Floats, winner: int, truth: int, stands_for: float
) -> float:
    """Take one Newton step on the log loss, and give that loss. Scores may be of any size."""
    progress, side = arrays.progress[0], _side(arrays, winner)
    rules, slope = arrays.rules[0], _slope(arrays, use, side)
    head_start = _head_start(progress, use, side)
    total, mean, square, true_logit, farthest = 1.0, 0.0, 0.0, 0.0, 0.0
    for label in range(progress.first_label, progress.end_label):
        if label != winner:
            distance = _distance(scores[winner], scores[label])
            logit = max(-slope * distance, rules.lowest_logit + head_start)
            odds = math.exp(logit - head_start)
            total += odds
            mean += odds * logit
            square += odds * logit * logit
            true_logit = logit if label == truth else true_logit
            farthest = max(farthest, distance)
    loss = math.log(total) - true_logit + (0.0 if truth == winner else head_start)
    if farthest < 1e-100:
        return loss
    if progress.slopes[use, side] == 0:
        progress.curvatures[use, side] = rules.first_curvature
    if slope == 0:
        slope = 1.0 / farthest
    elif slope * farthest < rules.flat_logit:
        slope *= rules.flat_growth
    else:
        mean /= total
        gradient, curvature = true_logit - mean, max(square / total - mean * mean, 1e-12)
        if progress.lopsided:
            surprise = (truth == winner) - 1.0 / total
            step = _joint_step(
                rules, progress, use, side, stands_for, total, mean, gradient, curvature, surprise
            )
        else:
            progress.curvatures[use, side] = (
                rules.decay * progress.curvatures[use, side] + curvature
            )
            step = gradient / progress.curvatures[use, side]
        slope *= 1.0 + max(-rules.largest_slope_change, min(step, rules.largest_slope_change))
    progress.slopes[use, side] = min(slope, 1e150)
    return loss


@inlined
def _joint_step(
    rules: Record,
    progress: Record,
    use: int,
    side: int,
    weight: float,
    total: float,
    mean: float,
    gradient: float,
    curvature: float,
    surprise: float,
) -> float:
    """Move the head start, and give the slope's step that goes with that."""
    chance, others = 1.0 / total, progress.head_curvatures[use, side]
    kept = 1.0 - rules.lopsided_forgetting * weight * (1.0 - chance)
    of_slope = progress.curvatures[use, side] = (
        kept * progress.curvatures[use, side] + weight * curvature
    )
    others[0] = kept * others[0] + weight * chance * (1.0 - chance)
    others[1] = kept * others[1] - weight * chance * mean
    of_head, between, of_slope = others[0] + 1.0, others[1], of_slope + 1.0
    step = (of_slope * surprise - between * gradient) / max(of_slope * of_head - between**2, 1.0)
    before = progress.head_starts[use, side]
    after = max(
        0.0 if rules.multiclass else -10.0, min(before + max(-0.5, min(weight * step, 0.5)), 10.0)
    )
    after = after if progress.late or progress.sorted else before
    progress.head_starts[use, side] = after
    return float((weight * gradient - between * (after - before)) / of_slope)
