"""From scores to probabilities: a softmax whose slope is fitted as the samples come.

For two labels that is a logistic curve through zero, so the likelier label is the predicted one.
"""

import math

from pocketron.learning.compiling import inlined
from pocketron.learning.memory import Floats, Record

_LOWEST_LOGIT = -16.0  # nothing is called impossible
_FLAT = 1e-3  # a logit this small says nothing about the slope, except that it may be far too low
_LARGEST_CHANGE = 0.3
_FIRST_CURVATURE = 2.0


@inlined
def _logit(slope: float, score: float, best: float) -> float:
    return max(slope * (score - best), _LOWEST_LOGIT)


@inlined
def fill_probabilities(
    progress: Record, use: int, scores: Floats, winner: int, probabilities: Floats
) -> None:
    total = 0.0
    for label in range(progress.first_label, progress.end_label):
        probabilities[label] = math.exp(_logit(progress.slopes[use], scores[label], scores[winner]))
        total += probabilities[label]
    for label in range(progress.first_label, progress.end_label):
        probabilities[label] /= total


@inlined
def calibrate(
    rules: Record, progress: Record, use: int, scores: Floats, winner: int, truth: int
) -> None:
    """Take one Newton step on the log loss. Steps are relative, so scores may be of any size."""
    slope, best = progress.slopes[use], scores[winner]
    total, mean, square, spread = 1.0, 0.0, 0.0, 0.0
    for label in range(progress.first_label, progress.end_label):
        if label != winner:
            spread = max(spread, best - scores[label])
            logit = _logit(slope, scores[label], best)
            odds = math.exp(logit)
            total += odds
            mean += odds * logit
            square += odds * logit * logit
    if spread < 1e-150:
        return
    if slope == 0:
        slope = 1.0 / spread
        progress.curvatures[use] = _FIRST_CURVATURE
    elif slope * spread < _FLAT:
        slope *= 1.05
    else:
        mean /= total
        curvature = rules.decay * progress.curvatures[use] + square / total - mean * mean
        change = (_logit(slope, scores[truth], best) - mean) / max(curvature, 1e-12)
        factor = 1.0 + max(-_LARGEST_CHANGE, min(change, _LARGEST_CHANGE))
        slope *= factor
        progress.curvatures[use] = min(curvature * factor * factor, 1e12)
    progress.slopes[use] = min(slope, 1e150)
