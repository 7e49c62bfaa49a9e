"""Bayesian logistic regression, with a mean and a variance for each weight.

A weight that is well known moves little, so there is no learning rate. A steady line hardly
forgets, and a quick one follows drift.

Each term is learned about its mean, with every sample counted by how unsure the line was of it.
Otherwise all the common terms would stand in for the intercept, and together chase its noise.
"""

import math

from pocketron.learning.columns import SHARE, SIZE, scratch, table
from pocketron.learning.members.member import Member, Output
from pocketron.learning.sample import Sample, Terms
from pocketron.learning.statistics.scaler import Scaler

DOUBT = 0.2  # in what is served
LEARNING_DOUBT, WORDS_DOUBT = 0.1, 0.05
LEAST_GRADIENT = 1e-4
SHARE_SMOOTHING = 2.0
MEMORY = 4096.0  # of the means, in the sum of the weights that samples have in them


class Line(Member):
    def __init__(self, output: Output, scaler: Scaler, forgetting: float) -> None:
        super().__init__(output)
        self.scaler = scaler
        self.profiles = self.scaler.profiles
        self.forgetting = forgetting  # with each whole error, so that rare labels last as long
        self.means = table("slots", "vectors", kind="f4", bounds=SIZE, signed=True)
        # A weight's variance is its prior times `1 - known`.
        self.known = table("slots", "vectors", kind="f4", bounds=SHARE)
        # Over the intercept's, a term's sum is its mean. With no rows, terms are taken as they are.
        self.sums = table("slots", "vectors", kind="f4", bounds=SIZE)
        # By label, for the sample at hand.
        self.logits = scratch("labels")
        self.variances = scratch("labels")
        self.errors = scratch("labels")
        self.gains = scratch("labels")  # how far a weight moves, for its variance and its term
        self.losses = scratch("labels")  # and how much its variance shrinks

    def score(self, sample: Sample) -> None:
        if not sample.linear:
            self.score_terms(sample, sample)
            return
        sample.scores[self.row, 0] = 0.0
        for vector in range(sample.labels - sample.first_vector):
            logit = 0.0
            for place in range(sample.size + 1):
                logit += self.means[sample.slots[place], vector] * sample.z[place]
            sample.scores[self.row, sample.first_vector + vector] = logit

    def learn(self, sample: Sample) -> None:
        for place in range(sample.size if self.scaler.has_rescaled else 0):
            # It is always at the top of its range, yet its mean is the middle.
            if self.scaler.keeps_rising(sample.slots[place]):
                for vector in range(self.sums.shape[1]):
                    self.sums[sample.slots[place], vector] = 0.0
        self.find_steps(sample, sample)
        self.take_steps(sample, sample)

    def forget(self, slot: int) -> None:
        for vector in range(self.means.shape[1]):
            self.means[slot, vector] = self.known[slot, vector] = self.sums[slot, vector] = 0.0

    def score_terms(self, sample: Sample, terms: Terms) -> None:
        damping = self._find_logits(sample, terms, DOUBT)
        for label in range(sample.labels):
            sample.scores[self.row, label] = damping * self.logits[label]

    def _find_logits(self, sample: Sample, terms: Terms, doubt: float) -> float:
        """Gives what makes them milder while weights are uncertain, by MacKay's approximation."""
        vectors = sample.labels - sample.first_vector
        self.logits[0] = total = 0.0
        for vector in range(vectors):
            logit = variance = 0.0
            for place in range(terms.size + 1):
                slot = terms.slots[place]
                z = terms.z[place]
                logit += self.means[slot, vector] * z
                variance += (1.0 - self.known[slot, vector]) * terms.priors[place] * z * z
            self.logits[sample.first_vector + vector] = logit
            self.variances[sample.first_vector + vector] = variance
            total += variance
        doubt *= 2.0 if sample.multiclass else 1.0
        return 1.0 / math.sqrt(1.0 + doubt * total / max(vectors, 1))

    def find_steps(self, sample: Sample, terms: Terms) -> None:
        """One Newton step for each label's weights."""
        doubt = LEARNING_DOUBT + (WORDS_DOUBT - LEARNING_DOUBT) * sample.words / max(sample.size, 1)
        damping = self._find_logits(sample, terms, doubt)
        best = self.logits[0]
        for label in range(sample.labels):
            best = max(best, self.logits[label])
        total = 0.0
        for label in range(sample.labels):
            behind = damping * (self.logits[label] - best)
            self.gains[label] = math.exp(behind) if behind else 1.0
            total += self.gains[label]
        for label in range(sample.first_vector, sample.labels):
            chance = self.gains[label] / total
            self.errors[label] = (label == sample.label) - chance
            gradient = sample.weight * damping * self.errors[label]
            curvature = sample.weight * damping * damping * (chance * (1.0 - chance))
            stiffness = 1.0 + curvature * self.variances[label]
            self.gains[label] = gradient / stiffness if abs(gradient) >= LEAST_GRADIENT else 0.0
            self.losses[label] = curvature / stiffness

    def take_steps(self, sample: Sample, terms: Terms) -> None:
        for label in range(sample.first_vector, sample.labels):
            if self.gains[label]:
                self._move(sample, terms, label)
        self._follow_shares(sample, terms.slots[terms.size])

    def _move(self, sample: Sample, terms: Terms, label: int) -> None:
        vector = label - sample.first_vector
        intercept = terms.slots[terms.size]
        gain = self.gains[label]
        loss = self.losses[label]
        error = abs(self.errors[label])
        kept = 1.0 - self.forgetting * error
        doubt = sample.weight * error * (1.0 - error)
        total = self.sums[intercept, vector] if self.sums.shape[0] else 0.0
        unit = sample.bias_input / (abs(total) + SHARE_SMOOTHING)
        shift = centre = 0.0
        for place in range(terms.size + 1):
            slot = terms.slots[place]
            if self.sums.shape[0]:
                centre = unit * self.sums[slot, vector] if place < terms.size else 0.0
                self.sums[slot, vector] += doubt * terms.z[place]
            z = terms.z[place] - centre
            unknown = 1.0 - self.known[slot, vector]
            reach = unknown * terms.priors[place] * z
            self.means[slot, vector] += reach * gain
            self.known[slot, vector] = kept * (1.0 - unknown * max(1.0 - reach * z * loss, 0.0))
            shift += reach * centre
        self.means[intercept, vector] -= shift * gain
        if total > MEMORY:
            for slot in range(self.sums.shape[0]):
                self.sums[slot, vector] *= 0.5

    def _follow_shares(self, sample: Sample, intercept: int) -> None:
        """Move the intercept with the labels' shares, or common features would learn those."""
        count = self.profiles.totals[sample.label] + SHARE_SMOOTHING
        rise = sample.bias_input * math.log(count / max(count - sample.weight, SHARE_SMOOTHING))
        if sample.multiclass:
            self.means[intercept, sample.label] += rise
        else:
            self.means[intercept, 0] += rise if sample.label == 1 else -rise
