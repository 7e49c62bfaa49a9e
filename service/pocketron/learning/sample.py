"""The sample at hand as members see it, with what is known of the stream, and their answers."""

import math

import numpy as np

from pocketron.learning.compiled.arrays import (
    NO_LABEL,
    Arrays,
    Floats,
    Integers,
    Records,
    column,
    part,
    scratch,
    table,
)
from pocketron.learning.compiled.compiling import compiled, inlined
from pocketron.learning.statistics import profiles, scaler
from pocketron.learning.statistics.label_counts import LabelCounts, moves_with_time
from pocketron.learning.statistics.profiles import Profiles
from pocketron.learning.statistics.scaler import DEVIATION_SIZE, Scaler

BIAS = 0  # the slot of the intercept; features take the slots after it
NUMBER, CATEGORY, WORD, INTERCEPT = range(4)  # the sorts of feature

# The rows of `scores`: the perceptron's sets of weights, the probabilities that are served, and
# from `OUTPUTS` on, the members' logits.
CURRENT, POCKET, AVERAGE, SERVED, OUTPUTS = range(5)
SETS = "current", "pocket", "average"

LARGEST_Z = 5.0
WILD_Z = 30.0  # what the linear mix serves is not clipped, but it learns from nothing beyond this
PRIORS = np.array([0.15, 0.25, 0.25, 0.5])  # a weight's variance before any sample, by its sort


class Sample(Arrays):
    """With two labels there is one vector of weights: it scores label 1, and label 0 gets 0."""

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
        z=scratch("f8"),  # the value as the mix's members see it
        prior=scratch("f8"),
        rarity=scratch("f8"),  # of a word, in learning
        is_first=scratch("?"),  # of a number, in learning: all that was known of it is void
    )
    end_slot: int = scratch("i8")  # after its last, known or not
    words: int = scratch("i8")
    is_padded: bool = scratch("?")  # so its words' `z` are less than their values
    is_wild: bool = scratch("?")
    labels: int = scratch("i8")  # that get a score
    first_vector: int = scratch("i8")  # the first of them that has weights
    scores: Floats = table(("rows", "labels"), scratch("f8"))

    label: int = scratch("i8")
    weight: float = scratch("f8")  # beside the other samples'
    has_new_features: bool = scratch("?")  # which its prediction lacked
    has_first_values: bool = scratch("?")  # some feature `is_first`
    wants_room: bool = scratch("?")  # a member sets it, to have `make_room` called after this one


@inlined
def clipped(value: float, most: float) -> float:
    return max(-most, min(value, most))


@compiled
def read(self: Sample, slots: Integers, values: Floats) -> None:
    """Only the known slots: a prediction lacks the features that its sample brings."""
    size, features, end, known = np.uint32(0), self.features, 0, self.known_slots
    for i in range(len(slots)):
        slot, value = np.uint32(slots[i]), values[i]  # unsigned, to spare the check for a sign
        end = max(end, slots[i] + 1)
        if not math.isnan(value) and slot < known:
            feature, size = features[size], np.uint32(size + 1)
            feature.slot, feature.value, feature.scaled = slot, value, value
    self.size, self.end_slot = int(size), end
    bias = features[size]
    bias.slot, bias.sort, bias.z, bias.prior = BIAS, INTERCEPT, self.bias_input, PRIORS[INTERCEPT]
    for feature in features[: size if self.mixed else 0]:
        feature.sort = self.about[feature.slot].sort
        feature.prior = PRIORS[feature.sort]


@compiled
def scale(self: Sample, for_learning: bool) -> None:
    """After `read`, and again once the scaler has seen the values."""
    features, stats_of = self.features[: self.size], self.scaler.features
    words, widest = 0, 0.0
    if self.linear:
        for feature in features:
            stats = stats_of[feature.slot]
            feature.scaled = scaled = (feature.value - stats.center) * stats.scale
            feature.z = z = scaled * (1.0 / DEVIATION_SIZE if stats.dense else 1.0)
            words, widest = words + (feature.sort == WORD), max(widest, abs(z))
    elif self.mixed or self.scaler.scales:
        for feature in features:
            stats, value = stats_of[feature.slot], feature.value
            feature.scaled = (value - stats.center) * stats.scale
            if self.mixed:
                is_number, words = feature.sort == NUMBER, words + (feature.sort == WORD)
                feature.z = scaler.z_score(stats, value, for_learning) if is_number else value
    self.words, self.is_padded = words, False
    self.is_wild = widest > WILD_Z and self.scaler.scales
    bias = self.features[self.size]
    bias.value = bias.scaled = self.bias_input if for_learning else 1.0
    self.labels = max(self.end_label, self.label + 1 if for_learning else 0)
    self.labels = self.labels if self.multiclass else 2


@compiled
def is_same(self: Sample, slots: Integers, values: Floats) -> bool:
    """Whether reading these for a prediction would give the features at hand."""
    size, end, same = 0, 0, True
    for i in range(len(slots)):
        end = max(end, slots[i] + 1)
        if not math.isnan(values[i]) and slots[i] < self.known_slots:
            feature, size = self.features[size], size + 1
            same &= feature.slot == slots[i] and feature.value == values[i]
    self.end_slot = end
    return same and size == self.size


@compiled
def read_for_learning(self: Sample, slots: Integers, values: Floats) -> None:
    """After its prediction: with the features that it brings, by a scaler that has seen it."""
    self.has_new_features = self.end_slot > self.known_slots
    if self.has_new_features:
        self.known_slots = self.end_slot
        read(self, slots, values)
    _observe(self)
    scale(self, True)


@compiled
def _observe(self: Sample) -> None:
    """Let the scaler see the values."""
    self.scaler.clock += 1
    if self.scaler.clock & (scaler.BLOCK - 1) == 0:
        self.scaler.keeps_trends = moves_with_time(self.counts)
    stats_of, clock, has_first_values = self.scaler.features, self.scaler.clock, False
    keeps_statistics = self.scaler.scales or (self.mixed and not self.linear)
    for feature in self.features[: self.size]:
        stats = stats_of[feature.slot]
        if keeps_statistics and not stats.fixed:
            feature.is_first = scaler.observe(self.scaler, stats, feature.value)
            has_first_values |= feature.is_first
        else:  # for eviction
            feature.is_first = False
            stats.count += 1
            stats.seen_at = clock
    self.has_first_values = has_first_values


@inlined
def is_code(self: Sample, place: int) -> bool:
    """Whether this category only repeats the whole number before it."""
    feature, before = self.features[place], self.features[max(place - 1, 0)]
    is_pair = feature.sort == CATEGORY and before.sort == NUMBER
    return bool(is_pair and self.about[feature.slot].field == self.about[before.slot].field)


@compiled
def add_to_profiles(self: Sample) -> None:
    totals, by_label = self.profiles.totals, self.profiles.by_label
    totals[self.label] += self.weight
    self.profiles.samples += 1
    features, overall = self.features[: self.size], self.profiles.features
    label, weight = np.uint32(self.label), self.weight
    for feature in features[: self.size * self.has_first_values]:
        if feature.is_first:
            for profile in by_label[feature.slot]:
                profile.count = 0.0
    for feature in features:
        profile = by_label[feature.slot, label]
        profile.count += weight
        overall[feature.slot].seen += 1
        if feature.sort == NUMBER:
            profiles.add_value(profile, clipped(feature.z, LARGEST_Z), weight)
    for feature in features[: self.size * (not self.linear)]:
        if feature.sort == NUMBER:
            own = by_label[feature.slot, : self.labels]
            overall[feature.slot].relevance = profiles.relevance(own)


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
