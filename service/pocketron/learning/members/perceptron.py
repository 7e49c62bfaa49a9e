"""The perceptron: on a mistake, move the weights toward the sample."""

import math

from pocketron.learning.compiled.arrays import (
    NO_LABEL,
    Floats,
    Integers,
    Record,
    Records,
    column,
    scratch,
    table,
)
from pocketron.learning.compiled.compiling import compiled, inlined
from pocketron.learning.members import weight_sets
from pocketron.learning.members.member import Output
from pocketron.learning.members.weight_sets import WeightSets, lag_of, mass_of, pocket_of
from pocketron.learning.sample import AVERAGE, CURRENT, POCKET, WORD, Sample, best_label, clipped

LARGEST_STEP = 4.0  # learning sees no scaled value beyond this, however wild
SPREAD_MEMORY = 0.99
_MIXED = CURRENT, AVERAGE


class Perceptron(WeightSets):
    outputs = Output("current", 0.0, follows_latest=True), Output("average", 0.1)

    passive_aggressive: bool = scratch("?")
    rate: float = scratch("f8")  # the learning rate, times the weight of the sample at hand
    scores: Floats = table((3, "labels"), scratch("f8"))
    # How far apart scores usually are, by which they become logits.
    spreads: Records = table((2,), total=column("f8", (0, 1e250)), count=column("f8"))

    def learn(self, sample: Sample) -> None:
        """After `score`."""
        rival, margin = _rival_and_margin(self, sample, CURRENT)
        _keep_score(self, sample, is_mistake=margin <= 0)
        if self.passive_aggressive:
            step = _passive_aggressive_step(self, sample, rival)
        else:
            step = self.rate if margin <= 0 else 0.0
        if step > 0:  # w += step * y * x. With many labels, the rival's vector loses as much.
            self.updates += 1
            if not sample.multiclass:
                _add(self, sample, 0, step if sample.label == 1 else -step)
            else:
                _add(self, sample, sample.label, step)
                if rival != NO_LABEL:
                    _add(self, sample, rival, -step)
        weight_sets.advance_average(self, sample.counts.sorted)

    def score(self, sample: Sample) -> None:
        """By all three sets in one pass, for the known labels and for one that may be arriving."""
        for vector in range(min(sample.end_label + 1, self.sets.shape[1])):
            current = pocket = lag = 0.0
            for feature in sample.features[: sample.size + 1]:
                weight = self.sets[feature.slot, vector]
                current += weight.current * feature.scaled
                pocket += pocket_of(self, weight) * feature.scaled
                lag += lag_of(self, weight) * feature.scaled
            label = sample.first_vector + vector
            self.scores[CURRENT, label], self.scores[POCKET, label] = current, pocket
            self.scores[AVERAGE, label] = current - lag / max(mass_of(self, vector), 1.0)
        for label in range(sample.labels):
            for which in (CURRENT, POCKET, AVERAGE):
                sample.scores[which, label] = self.scores[which, label]
        if sample.mixed:
            _write_logits(self, sample)

    def weights(self, sample: Sample, output: int, slots: Integers) -> Floats:
        total, count = self.spreads[output].tolist()
        return self.weights_of(_MIXED[output], slots) * (count / total if total > 1e-100 else 0.0)


@inlined
def count_sample(self: Perceptron, sample: Sample) -> None:
    """After `score`."""
    self.samples += 1
    self.mistakes += _rival_and_margin(self, sample, CURRENT)[1] <= 0


@compiled
def _keep_score(self: Perceptron, sample: Sample, is_mistake: bool) -> None:
    if not self.classes[sample.label].seen:
        weight_sets.add_class(self, sample.label, sample.multiclass)
    if is_mistake:
        self.run = self.pocket_misses = 0.0
    else:
        weight_sets.extend_run(self, _rival_and_margin(self, sample, POCKET)[1] <= 0)
    for output in range(2 * sample.mixed):
        usual, spread = self.spreads[output], _spread(self, sample, _MIXED[output])
        if usual.total > 0:  # a wild value must not silence it
            spread = min(spread, 10.0 * usual.total / usual.count)
        usual.total = SPREAD_MEMORY * usual.total + spread
        usual.count = SPREAD_MEMORY * usual.count + 1.0


@compiled
def _rival_and_margin(self: Perceptron, sample: Sample, which: int) -> tuple[int, float]:
    """The strongest wrong label, and by how much the true one beats it; for two, `y * score`."""
    scores, label = self.scores[which], sample.label
    rival = best_label(sample, scores, label) if sample.multiclass else 1 - label
    return rival, scores[label] - (0.0 if rival == NO_LABEL else scores[rival])


@inlined
def _input(sample: Sample, feature: Record) -> float:
    return float(clipped(feature.scaled, LARGEST_STEP) if sample.scaler.scales else feature.value)


@compiled
def _add(self: Perceptron, sample: Sample, vector: int, step: float) -> None:
    mass = mass_of(self, vector)
    for feature in sample.features[: sample.size + 1]:
        change = step * _input(sample, feature)
        weight_sets.move(self, self.sets[feature.slot, vector], change, mass)


@compiled
def _passive_aggressive_step(self: Perceptron, sample: Sample, rival: int) -> float:
    """PA-I: the least that wins the sample by a margin of 1."""
    label, margin, square = sample.label, 0.0, 0.0
    for place in range(-1, sample.size):  # the intercept first
        feature = sample.features[place if place >= 0 else sample.size]
        weights, value = self.sets[feature.slot], _input(sample, feature)
        if sample.multiclass:
            lead = weights[label].current - (0.0 if rival == NO_LABEL else weights[rival].current)
        else:
            lead = weights[0].current if label == 1 else -weights[0].current
        margin += lead * (value if place >= 0 else 1.0)
        square += value * value
    vectors_moved = 2.0 if sample.multiclass and rival != NO_LABEL else 1.0
    return min(self.rate, (1.0 - margin) / (vectors_moved * square)) if square > 0 else 0.0


@compiled
def _spread(self: Perceptron, sample: Sample, which: int) -> float:
    low = high = self.scores[which, 0]
    for score in self.scores[which, 1 : sample.labels]:
        low, high = min(low, score), max(high, score)
    return float(high - low)


@compiled
def _padding(self: Perceptron, sample: Sample, which: int, vector: int) -> float:
    """The part of a score that the mix leaves out."""
    total, lagging = 0.0, (which == AVERAGE) / max(mass_of(self, vector), 1.0)
    for feature in sample.features[: sample.size]:
        if feature.sort == WORD:
            weight = self.sets[feature.slot, vector]
            total += (weight.current - lagging * lag_of(self, weight)) * (
                feature.scaled - feature.z
            )
    return total


@compiled
def _write_logits(self: Perceptron, sample: Sample) -> None:
    for output in range(2):
        total, count = self.spreads[output].total, self.spreads[output].count
        if not sample.linear:
            total, count = total + _spread(self, sample, _MIXED[output]), count + 1.0
        unit = count / total if total > 1e-100 else 0.0
        for label in range(sample.labels):
            logit = self.scores[_MIXED[output], label] * unit
            if sample.is_padded and label >= sample.first_vector:
                logit -= _padding(self, sample, _MIXED[output], label - sample.first_vector) * unit
            if not sample.linear:  # far from the boundary, more score is less news
                size = math.sqrt(abs(logit) * math.sqrt(abs(logit)))
                logit = math.copysign(min(size, 3.0), logit)
            sample.scores[self.row + output, label] = logit
