"""One weight for each voice, fitted to the log loss by an online Newton step."""

import math

from pocketron.learning.blend.tables import MOST_VOICES, POSITIVE, SIZE, State, Table, scratch
from pocketron.learning.kernel.columns import Column
from pocketron.learning.kernel.compiling import compiled

TABLES = {
    "logits": scratch((MOST_VOICES, "labels"), value="f8"),
    "mixed": scratch(("labels",), logit="f8", chance="f8"),
    "voices": Table(
        (MOST_VOICES,),
        [
            Column("weight", "f8", SIZE),
            Column("relative", "?"),
            Column("chases", "?"),
            Column("recent_errors", "f8", POSITIVE),
        ],
    ),
    "curvature": Table((MOST_VOICES, MOST_VOICES), [Column("value", "f8", SIZE)]),
    "system": scratch((MOST_VOICES, MOST_VOICES + 2), value="f8"),
}


@compiled
def mix(state: State, voices: int, first: int, end: int) -> None:
    """Probabilities are for the labels from `first` up to but not including `end`."""
    best, total = -math.inf, 0.0
    for label in range(state.now[0].labels):
        logit = 0.0
        for voice in range(voices):
            logit += state.voices[voice].weight * state.logits[voice, label].value
        state.mixed[label].logit = logit
        best = max(best, logit) if first <= label < end else best
    for each in state.mixed[first:end]:
        each.chance = math.exp(max(each.logit - best, -16.0))
        total += each.chance
    for each in state.mixed[first:end]:
        each.chance /= total


@compiled
def mute_chasers(state: State, voices: int) -> None:
    for voice in range(voices):
        for label in range(state.now[0].labels if state.voices[voice].chases else 0):
            state.logits[voice, label].value = 0.0


@compiled
def learn(state: State, voices: int, labels: int, truth: int, weight: float) -> None:
    """After `mix`. The last two columns of `system` hold the gradient and each voice's mean."""
    tuning, system, logits = state.tuning[0], state.system, state.logits
    gradient, mean, sure = voices, voices + 1, 0.0
    for label in range(labels):
        sure += state.mixed[label].chance ** 2
    for i in range(voices):
        expected = 0.0
        for label in range(labels):
            expected += state.mixed[label].chance * logits[i, label].value
        system[i, mean].value = expected
        system[i, gradient].value = weight * (logits[i, truth].value - expected)
    # Forgetting follows the evidence, which is thin when the model is sure or positives are rare.
    kept = 1.0 - min(tuning.mixer_forgetting * weight * (1.0 - sure), 0.5)
    for i in range(voices):
        for j in range(i + 1):
            covariance = 0.0
            for label in range(labels):
                one = logits[i, label].value - system[i, mean].value
                other = logits[j, label].value - system[j, mean].value
                covariance += state.mixed[label].chance * one * other
            curvature = state.curvature[i, j]
            curvature.value = kept * curvature.value + weight * covariance
            system[i, j].value = system[j, i].value = curvature.value
        system[i, i].value = system[i, i].value * (1.0 + 1e-9) + 1.0 / tuning.mixer_prior
    _solve(state, voices)
    for i in range(voices):
        step = max(-tuning.largest_step, min(system[i, gradient].value, tuning.largest_step))
        state.voices[i].weight += step


@compiled
def _solve(state: State, size: int) -> None:
    """Gaussian elimination, which needs no pivoting for a positive definite matrix."""
    system = state.system
    for i in range(size):
        for j in range(i + 1, size):
            factor = system[j, i].value / system[i, i].value
            for k in range(i + 1, size + 1):
                system[j, k].value -= factor * system[i, k].value
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            system[i, size].value -= system[i, j].value * system[j, size].value
        system[i, size].value /= system[i, i].value
