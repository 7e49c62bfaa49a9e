"""The sample at hand as members see it, with what is known of the stream, and their answers."""

import math

from pocketron.learning.compiled.arrays import (
    NO_LABEL,
    Arrays,
    Floats,
    Integers,
    Record,
    Records,
    column,
    part,
    scratch,
    table,
)
from pocketron.learning.compiled.compiling import compiled, inlined
from pocketron.learning.statistics import profiles, scaler
from pocketron.learning.statistics.label_counts import LabelCounts
from pocketron.learning.statistics.profiles import Profiles
from pocketron.learning.statistics.scaler import DEVIATION_SIZE, Scaler

BIAS = 0  # the slot of the intercept; features take the slots after it
NUMBER, CATEGORY, WORD, INTERCEPT = range(4)  # the sorts of feature

# The rows of `scores`: the perceptron's sets of weights, the probabilities that are served, and
# from `OUTPUTS` on, the members' logits.
CURRENT, POCKET, AVERAGE, SERVED, OUTPUTS = range(5)
SETS = "current", "pocket", "average"

LARGEST_Z = 5.0


class Sample(Arrays):
    """With two labels there is one vector of weights: it scores label 1, and label 0 scores zero."""

    scaler: Scaler = part(Scaler)
    counts: LabelCounts = part(LabelCounts)
    profiles: Profiles = part(Profiles)

    multiclass: bool = scratch("?")
    mixed: bool = scratch("?")  # the perceptron is not the only member
    linear: bool = scratch("?")  # every logit must be linear in the values
    bias_input: float = scratch("f8")  # 1, or 0 to leave the intercept alone
    # Labels from `first_label` up to but not including `end_label` may be predicted.
    first_label: int = scratch("i8")
    end_label: int = scratch("i8")
    known_slots: int = scratch("i8")  # those after came with a later sample of the batch
    # Hashes of a feature's name and field, which outlast a move to another slot.
    about: Records = table(
        ("slots",), key=scratch("u4"), field=scratch("u4"), sort=column("u4", (0, WORD))
    )

    size: int = scratch("i8")  # of the features that are present; the intercept comes after them
    features: Records = table(
        ("features",),
        slot=scratch("u4"),
        sort=scratch("u4"),
        value=scratch("f8"),
        scaled=scratch("f8"),
        z=scratch("f8"),
    )
    labels: int = scratch("i8")  # that get a score
    first_vector: int = scratch("i8")  # the first of them that has weights
    scores: Floats = table(("rows", "labels"), scratch("f8"))

    label: int = scratch("i8")
    replaces: int = scratch("i8")  # the label that this sample was learned with before, if any
    weight: float = scratch("f8")  # beside the other samples'
    has_first_values: bool = scratch("?")  # of a number that is new, or whose statistics start over
    wants_room: bool = scratch("?")  # a member sets it, to have `make_room` called after this one


@inlined
def clipped(value: float, most: float) -> float:
    return max(-most, min(value, most))


@compiled
def read(self: Sample, slots: Integers, values: Floats, for_learning: bool) -> None:
    """A prediction knows neither this sample's label nor the features that it brings."""
    size, stats_of, features = 0, self.scaler.features, self.features
    for i in range(len(slots)):
        slot, value = slots[i] & 0xFFFFFFFF, values[i]  # the mask spares a check for a sign
        if math.isnan(value) or (slot >= self.known_slots and not for_learning):
            continue
        feature, stats = features[size], stats_of[slot]
        feature.slot, feature.sort, feature.value = slot, self.about[slot].sort, value
        feature.scaled = (value - stats.center) * stats.scale
        if self.linear:
            feature.z = feature.scaled / DEVIATION_SIZE if stats.dense else feature.scaled
        elif self.mixed:
            is_number = feature.sort == NUMBER
            feature.z = scaler.z_score(stats, value, for_learning) if is_number else value
        size += 1
    bias, self.size = features[size], size
    bias.slot, bias.sort, bias.z = BIAS, INTERCEPT, self.bias_input
    bias.value = bias.scaled = self.bias_input if for_learning else 1.0
    self.labels = max(self.end_label, self.label + 1 if for_learning else 0)
    self.labels = self.labels if self.multiclass else 2


@compiled
def is_same(self: Sample, slots: Integers, values: Floats) -> bool:
    """Whether reading these for a prediction would give the features at hand."""
    size, same = 0, True
    for i in range(len(slots)):
        if not math.isnan(values[i]) and slots[i] < self.known_slots:
            feature, size = self.features[size], size + 1
            same &= feature.slot == slots[i] and feature.value == values[i]
    return same and size == self.size


@compiled
def observe(self: Sample, slots: Integers, values: Floats) -> None:
    """Let the scaler see the values."""
    self.scaler.clock += 1
    keeps_statistics = self.scaler.scales or (self.mixed and not self.linear)
    for i in range(len(slots)):
        if not math.isnan(values[i]):
            stats = self.scaler.features[slots[i] & 0xFFFFFFFF]
            if keeps_statistics and not stats.fixed:
                scaler.observe(self.scaler, stats, values[i])
                self.has_first_values |= stats.count == 1
            else:  # for eviction
                stats.count += 1
                stats.seen_at = self.scaler.clock


@inlined
def is_first_value(self: Sample, feature: Record) -> bool:
    return bool(feature.sort == NUMBER and self.scaler.features[feature.slot].count == 1)


@compiled
def add_to_profiles(self: Sample) -> None:
    totals, by_label = self.profiles.totals, self.profiles.by_label
    totals[self.label] += self.weight
    if self.replaces != NO_LABEL:
        totals[self.replaces] = max(totals[self.replaces] - 1.0, 0.0)
    for feature in self.features[: self.size]:
        if self.has_first_values and is_first_value(self, feature):
            for profile in by_label[feature.slot]:
                profile.count = 0.0
        profile, overall = by_label[feature.slot, self.label], self.profiles.features[feature.slot]
        profile.count += self.weight
        if self.replaces == NO_LABEL:
            overall.seen += 1
        else:
            wrong = by_label[feature.slot, self.replaces]
            wrong.count = max(wrong.count - 1.0, 0.0)
        if feature.sort == NUMBER:
            profiles.add_value(profile, clipped(feature.z, LARGEST_Z), self.weight)
            if not self.linear:
                overall.relevance = profiles.relevance(by_label[feature.slot, : self.labels])


@inlined
def best_label(self: Sample, scores: Floats, barred: int = NO_LABEL) -> int:
    """The known label with the highest score, `barred` aside. A tie goes to the earlier one."""
    if self.end_label == 2 and self.first_label == 0 and barred == NO_LABEL:
        return int(scores[1] > scores[0])  # the usual case, with no branch to guess wrong
    winner = NO_LABEL
    for label in range(self.first_label, self.end_label):
        if label != barred and (winner == NO_LABEL or scores[label] > scores[winner]):
            winner = label
    return winner


@inlined
def added_errors(self: Sample, guess: int) -> int:
    """Of one who guessed this. A label that replaces another may also take an error away."""
    return (guess != self.label) - (self.replaces != NO_LABEL and guess != self.replaces)
