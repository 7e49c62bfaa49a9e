"""Naive Bayes: crude, but the first to learn. It also finds which numbers tell labels apart."""

import math

from pocketron.learning.blend.sample import clipped
from pocketron.learning.blend.tables import NONE, NUMBER, POSITIVE, SIZE, Parts, State, Table, Voice
from pocketron.learning.kernel.columns import Arrays, Column
from pocketron.learning.kernel.compiling import compiled, inlined

VOICES = {"naive Bayes": Voice(0.4, relative=True)}
TABLES = {
    "profiles": Table(
        ("slots", "labels"),
        [
            Column("count", "f4", POSITIVE),
            Column("mean", "f4", SIZE),
            Column("square", "f4", POSITIVE),
        ],
    ),
    # The share of a number's variance that lies between the labels.
    "relevance": Table(("slots",), [Column("value", "f4", POSITIVE), Column("seen", "f4")]),
    "totals": Table(("labels",), [Column("samples", "f8", POSITIVE)]),
}


@compiled
def _add_evidence(state: State, place: int, voice: int) -> None:
    """For each label, the log of how much likelier the feature is with it than in general."""
    tuning, labels, feature = state.tuning[0], state.now[0].labels, state.sample[place]
    profiles = state.profiles[feature.slot]
    if feature.sort == NUMBER:
        z = clipped(feature.z, tuning.largest_z)
        for label in range(labels):
            profile = profiles[label]
            trust = profile.count / (profile.count + 1.0)
            mean = trust * profile.mean
            variance = trust * profile.square + 1.0 - trust - mean * mean + tuning.least_variance
            misfit = math.log(1.0 + (z - mean) ** 2 / (tuning.tails * variance))
            usual = math.log(1.0 + z * z / tuning.tails)
            evidence = (tuning.tails + 1.0) * (usual - misfit) - math.log(variance)
            state.logits[voice, label].value += 0.5 * evidence
        return
    seen = samples = 0.0
    for label in range(labels):
        seen += profiles[label].count
        samples += state.totals[label].samples
    for label in range(labels if seen else 0):
        expected = state.totals[label].samples * seen / samples
        ratio = (profiles[label].count + tuning.smoothing) / (expected + tuning.smoothing)
        state.logits[voice, label].value += math.log(ratio)


@inlined
def _standing(state: State, voice: int) -> float:
    """Of the label that is being explained."""
    now, logits = state.now[0], state.logits[voice]
    return float(logits[1].value - logits[0].value if now.first else logits[now.explained].value)


@compiled
def say(arrays: Arrays, state: State, voice: int) -> None:
    now = state.now[0]
    for label in range(now.labels):
        state.logits[voice, label].value = 0.0
    for place in range(now.features):
        before = _standing(state, voice)
        _add_evidence(state, place, voice)
        state.sample[place].evidence = _standing(state, voice) - before
    for label in range(now.labels):  # features are never as independent as it takes them to be
        state.logits[voice, label].value /= math.sqrt(max(now.features, 1))


@inlined
def _relevance(state: State, slot: int) -> float:
    count = total = between = square = 0.0
    for profile in state.profiles[slot, : state.now[0].labels]:
        count += profile.count
        total += profile.count * profile.mean
        between += profile.count * profile.mean * profile.mean
        square += profile.count * profile.square
    overall = total * total / count
    return max(0.0, (between - overall) / (square - overall + 1.0))


@compiled
def learn(arrays: Arrays, state: State, label: int, weight: float) -> None:
    tuning = state.tuning[0]
    state.totals[label].samples += weight
    for feature in state.sample[: state.now[0].features]:
        profile = state.profiles[feature.slot, label]
        profile.count += weight
        state.relevance[feature.slot].seen += 1
        if feature.sort == NUMBER and profile.count > 0:
            z = clipped(feature.z, tuning.largest_z)
            rate = min(weight / min(profile.count, tuning.profile_memory), 1.0)
            profile.mean += rate * (z - profile.mean)
            profile.square += rate * (z * z - profile.square)
            state.relevance[feature.slot].value = _relevance(state, feature.slot)


def parts(arrays: Arrays, state: State, vector: int, voice: int) -> Parts:
    evidence = state.sample["evidence"][: state.now["features"][0]].tolist()
    return ((place, NONE, amount) for place, amount in enumerate(evidence))


def mirror(state: State) -> None:
    state.profiles[:] = state.profiles[:, [1, 0]]
    state.totals[:] = state.totals[[1, 0]]
