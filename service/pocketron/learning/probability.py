"""From scores to probabilities: a softmax whose slope is fitted as the samples come.

For two labels that is a logistic curve through zero, so the likelier label is the predicted one.
Each side of zero has its own slope, since a perceptron is seldom equally sure of both.
"""

import math

import numpy as np

from pocketron.learning.compiling import inlined
from pocketron.learning.memory import Floats, Memory, Record

_LOWEST_LOGIT = -16.0  # nothing is called impossible
_FLAT = 1e-3  # a logit this small says nothing about the slope, except that it may be far too low
_LARGEST_CHANGE = 0.3
_FIRST_CURVATURE = 1.0
_YOUNG_SAMPLES = 4096
_STRIDE = 11  # a prime, so that labels which alternate or cycle are all seen


@inlined
def _distance(best: float, score: float) -> float:
    """The gap to the power 3/4: far from the boundary, more score is less news."""
    return math.sqrt((best - score) * math.sqrt(best - score))


@inlined
def _side(memory: Memory, winner: int) -> int:
    return 0 if memory.rules[0].multiclass else winner


@inlined
def _slope(memory: Memory, use: int, side: int) -> float:
    """A side that has never won borrows the other's."""
    slopes = memory.progress[0].slopes
    return float(slopes[use, side] if slopes[use, side] > 0 else slopes[use, 1 - side])


@inlined
def fill_probabilities(memory: Memory, use: int, winner: int, probabilities: Floats) -> None:
    progress, scores, total = memory.progress[0], memory.scores[use], 0.0
    slope = _slope(memory, use, _side(memory, winner))
    for label in range(progress.first_label, progress.end_label):
        distance = _distance(scores[winner], scores[label])
        # Until a slope is fitted, any lead counts as a modest one.
        logit = -slope * distance if slope > 0 else -np.sign(distance)
        probabilities[label] = math.exp(max(logit, _LOWEST_LOGIT))
        total += probabilities[label]
    for label in range(progress.first_label, progress.end_label):
        probabilities[label] /= total


@inlined
def is_time_to_calibrate(progress: Record, use: int) -> bool:
    """A step costs as much as scoring, and once a slope is found it changes slowly."""
    return bool(progress.samples < _YOUNG_SAMPLES or progress.samples % _STRIDE == use)


@inlined
def calibrate(memory: Memory, use: int, winner: int, truth: int) -> None:
    """Take one Newton step on the log loss. Steps are relative, so scores may be of any size."""
    progress, scores, side = memory.progress[0], memory.scores[use], _side(memory, winner)
    slope = _slope(memory, use, side)
    total, mean, square, true_logit, farthest = 1.0, 0.0, 0.0, 0.0, 0.0
    for label in range(progress.first_label, progress.end_label):
        if label != winner:
            distance = _distance(scores[winner], scores[label])
            logit = max(-slope * distance, _LOWEST_LOGIT)
            odds = math.exp(logit)
            total += odds
            mean += odds * logit
            square += odds * logit * logit
            true_logit = logit if label == truth else true_logit
            farthest = max(farthest, distance)
    if farthest < 1e-100:
        return
    if progress.slopes[use, side] == 0:
        progress.curvatures[use, side] = _FIRST_CURVATURE
    if slope == 0:
        slope = 1.0 / farthest
    elif slope * farthest < _FLAT:
        slope *= 1.05
    else:
        mean /= total
        curvature = memory.rules[0].decay * progress.curvatures[use, side]
        curvature += max(square / total - mean * mean, 1e-12)
        slope *= 1.0 + max(-_LARGEST_CHANGE, min((true_logit - mean) / curvature, _LARGEST_CHANGE))
        progress.curvatures[use, side] = curvature
    progress.slopes[use, side] = min(slope, 1e150)
