"""One weight for each of the members' outputs, fitted to the log loss by an online Newton step."""

import math
from collections.abc import Sequence

import numpy as np

from pocketron.learning.columns import COUNT, POSITIVE, SHARE, SIZE, Sizes, scratch, table
from pocketron.learning.indexes import NO_LABEL, OUTPUTS
from pocketron.learning.members.member import BASE_RATE, Output
from pocketron.learning.metrics.constants import DECAY, LOWEST_LOGIT
from pocketron.learning.part import Part
from pocketron.learning.sample import Sample
from pocketron.learning.statistics.label_counts import LabelCounts

PRIOR = 0.1
LASTING_PRIOR = 0.4  # looser, or members that repeat each other would keep too much weight
FORGETTING = 0.003  # with each error that is expected
LARGEST_STEP = 0.5
YOUNG_SAMPLES, STEP_EVERY = 1024, 5  # after those, a step is small, and so can wait for others
WIDEST_SPREAD = 30.0  # of one output's logits, in learning: one odd sample must not stall the mixer
SHIFT_RATE = 0.1
LEAST_MEMORY = 2.0  # in lags: a mixer that forgot sooner would chase what is already past
TRIAL_MEMORY, TRIAL_LEAD = 0.998, 5.0  # in log likelihood


class Mixer(Part):
    saved = {"samples": COUNT, "evidence": POSITIVE, "on_trial": SHARE, "lead": SIZE}

    def __init__(self, outputs: Sequence[Output], counts: LabelCounts) -> None:
        self.counts = counts
        self.names = [output.name for output in outputs]
        self.size = len(outputs)
        self.base_rate = self.names.index(BASE_RATE) if BASE_RATE in self.names else 0
        self.relative = np.array([output.relative for output in outputs], float)
        self.follows_latest = np.array([output.follows_latest for output in outputs], bool)
        self.has_base_rate = np.array([output.has_base_rate for output in outputs], float)
        self.first_weights = np.array([output.weight for output in outputs], float)

        self.weights = table("outputs", bounds=SIZE)
        self.recent_errors = table("outputs", bounds=POSITIVE)
        self.gradient = table("outputs", bounds=SIZE)  # since the last step
        self.curvature = table("outputs", "outputs", bounds=SIZE)
        self.shifts = table("labels", bounds=SIZE)  # from late samples' logits to today's level
        self.samples = 0
        self.evidence = 0.0  # since the last step
        # Members that join a trained perceptron let it answer until they lead it.
        self.on_trial = False
        self.lead = 0.0

        self.is_heard = scratch("outputs", kind="?")
        self.logits = scratch("labels")
        self.chances = scratch("labels")
        self.todays_chances = scratch("labels")
        self.usual = scratch("labels")
        self.centred = scratch("labels", "outputs")
        self.system = scratch("outputs", "outputs")
        self.steps = scratch("outputs")
        self.is_held = scratch("outputs", kind="?")
        self.make_room({"labels": 0})
        np.copyto(np.asarray(self.weights), self.first_weights)

    def sizes(self, shared: Sizes) -> Sizes:
        return {**shared, "outputs": self.size}

    def take_over(self, earlier: "Mixer") -> None:
        """From the mixer of some of these outputs."""
        places = [self.names.index(name) for name in earlier.names]
        weights, errors, curvature = map(
            np.asarray, (self.weights, self.recent_errors, self.curvature)
        )
        weights[...] = 0
        weights[places] = earlier.weights
        errors[...] = np.max(earlier.recent_errors)
        errors[places] = earlier.recent_errors
        # Newcomers start as sure of 0 as the others are of their weights, or noise would move them.
        np.fill_diagonal(curvature, np.max(earlier.curvature))
        curvature[np.ix_(places, places)] = earlier.curvature
        for name in self.saved:
            setattr(self, name, getattr(earlier, name))

    def weights_in_use(self, sample: Sample) -> list[float]:
        """As they count now, on the outputs as the members give them."""
        self._choose_outputs(sample)
        weights = [self.is_heard[output] * self.weights[output] for output in range(self.size)]
        for output in range(self.size):
            weights[self.base_rate] -= self.has_base_rate[output] * weights[output]
        return weights

    def _choose_outputs(self, sample: Sample) -> None:
        """Labels that come in runs mislead those that follow the latest. Labels that come one
        after another mislead all but those that only count.
        """
        is_one_run_each = self.counts.is_one_run_each(sample.end_label)
        for output in range(self.size):
            if self.follows_latest[output]:
                self.is_heard[output] = not (is_one_run_each or self.counts.sorted)
            else:
                only_counts = self.relative[output] or output == self.base_rate
                self.is_heard[output] = only_counts or not is_one_run_each

    def _logit(self, sample: Sample, output: int, label: int) -> float:
        """With a rare label's base rate left in, any change of a weight would move all the odds."""
        base_rate = self.has_base_rate[output] * sample.scores[OUTPUTS + self.base_rate, label]
        return float(sample.scores[OUTPUTS + output, label] - base_rate)

    def mix(self, sample: Sample) -> None:
        self._find_logits(sample)
        self._find_chances(sample)

    def mix_again(self, sample: Sample) -> None:
        """With the scores that a late sample got, but at the level that today's give it.

        Members have since mended their own level. To mend it here too would make it swing.
        """
        self._find_logits(sample)
        for label in range(sample.first_label, sample.end_label):
            self.todays_chances[label] = self.chances[label]
            self.logits[label] += self.shifts[label]
        self._find_chances(sample)
        for label in range(sample.first_label, sample.end_label):
            self.shifts[label] += SHIFT_RATE * (self.todays_chances[label] - self.chances[label])

    def _find_logits(self, sample: Sample) -> None:
        self._choose_outputs(sample)
        for label in range(sample.labels):
            logit = 0.0
            for output in range(self.size):
                if self.is_heard[output]:
                    logit += self.weights[output] * self._logit(sample, output, label)
            self.logits[label] = logit

    def _find_chances(self, sample: Sample) -> None:
        best = self.winner(sample)
        total = 0.0
        for label in range(sample.first_label, sample.end_label):
            behind = self.logits[label] - self.logits[best]
            self.chances[label] = math.exp(max(behind, LOWEST_LOGIT)) if behind else 1.0
            total += self.chances[label]
        for label in range(sample.first_label, sample.end_label):
            self.chances[label] /= total

    def winner(self, sample: Sample) -> int:
        best = sample.first_label if sample.end_label else NO_LABEL
        for label in range(sample.first_label + 1, sample.end_label):
            best = label if self.logits[label] > self.logits[best] else best
        return best

    def mark(self, sample: Sample) -> None:
        """Count each output's errors."""
        decay = DECAY if sample.replaces == NO_LABEL else 1.0
        for label in range(sample.first_label, sample.end_label):
            self.usual[label] = math.log(self.counts.share_of(label, sample.end_label))
        for output in range(self.size):
            guess = NO_LABEL
            best = 0.0
            for label in range(sample.first_label, sample.end_label):
                logit = (
                    sample.scores[OUTPUTS + output, label]
                    + self.relative[output] * self.usual[label]
                )
                is_best = logit > best or label == sample.first_label
                guess = label if is_best else guess
                best = logit if is_best else best
            errors = decay * self.recent_errors[output] + sample.added_errors(guess)
            self.recent_errors[output] = max(errors, 0.0)

    def extend_trial(self, loss_saved: float) -> None:
        self.lead = TRIAL_MEMORY * self.lead + loss_saved
        self.on_trial = self.lead < TRIAL_LEAD

    def learn(self, sample: Sample, lag: int) -> None:
        """After `mix`. The lag is how many samples were learned since this one was predicted."""
        labels = sample.end_label
        for output in range(self.size):
            self._centre(sample, output)
            self.gradient[output] += sample.weight * self.centred[sample.label, output]
        for label in range(labels):
            weight = sample.weight * self.chances[label]
            # Forgetting follows the evidence, which is thin if the model is sure or a label rare.
            self.evidence += weight * (1.0 - self.chances[label])
            if labels == 2:  # their rows are in proportion, so the less likely can stand for both
                if label != (self.chances[1] < self.chances[0]):
                    continue
                weight /= self.chances[1 - label]
            for output in range(self.size):
                factor = weight * self.centred[label, output]
                for other in range(output + 1):
                    self.curvature[output, other] += factor * self.centred[label, other]
        self.samples += 1
        if self.samples < YOUNG_SAMPLES or self.samples % STEP_EVERY == 0:
            self._take_step(lag)

    def _centre(self, sample: Sample, output: int) -> None:
        """An output's logits, less what the mix expects of them."""
        expected = 0.0
        for label in range(sample.end_label):
            self.centred[label, output] = self._logit(sample, output, label)
            expected += self.chances[label] * self.centred[label, output]
        widest = WIDEST_SPREAD
        for label in range(sample.end_label):
            widest = max(widest, abs(self.centred[label, output] - expected))
        unit = self.is_heard[output] * (WIDEST_SPREAD / widest if widest > WIDEST_SPREAD else 1.0)
        for label in range(sample.end_label):
            self.centred[label, output] = unit * (self.centred[label, output] - expected)

    def _take_step(self, lag: int) -> None:
        """No weight turns against the latest samples: a lesson would then teach its opposite."""
        kept = 1.0 - min(FORGETTING * self.evidence, 0.5)
        if lag:
            kept = max(kept, 1.0 - STEP_EVERY / (LEAST_MEMORY * lag))
        self.evidence = 0.0
        for output in range(self.size):
            self.is_held[output] = False
            # What is forgotten gives way to the prior, or weights that cancel would wander off.
            distance = self.weights[output] - self.first_weights[output]
            self.gradient[output] -= (1.0 - kept) * distance / LASTING_PRIOR
        for _ in range(2):  # again, if some must stop at 0, so that the others do not count on them
            self._find_step()
            is_free = True
            for output in range(self.size):
                if self.follows_latest[output] and self.weights[output] + self.steps[output] < 0:
                    self.is_held[output] = True
                    is_free = False
            if is_free:
                break
        for output in range(self.size):
            step = max(-LARGEST_STEP, min(self.steps[output], LARGEST_STEP))
            self.weights[output] = 0.0 if self.is_held[output] else self.weights[output] + step
            self.gradient[output] = 0.0
            for other in range(output + 1):
                self.curvature[output, other] *= kept
                self.curvature[other, output] = self.curvature[output, other]

    def _find_step(self) -> None:
        """By elimination on the lower half: the matrix is positive definite, so needs no pivots."""
        for row in range(self.size):
            for column in range(row + 1):
                self.system[row, column] = self.curvature[row, column]
            self.system[row, row] = self.system[row, row] * (1.0 + 1e-9) + 1.0 / PRIOR
            self.steps[row] = self.gradient[row]
        for pivot in range(self.size):
            inverse = 0.0 if self.is_held[pivot] else 1.0 / max(self.system[pivot, pivot], 1.0)
            self.system[pivot, pivot] = inverse
            for row in range(pivot + 1, self.size):
                factor = self.system[row, pivot] * inverse
                self.steps[row] -= factor * self.steps[pivot]
                for column in range(pivot + 1, row + 1):
                    self.system[row, column] -= factor * self.system[column, pivot]
        for pivot in range(self.size - 1, -1, -1):
            rest = self.steps[pivot]
            for row in range(pivot + 1, self.size):
                rest -= self.system[row, pivot] * self.steps[row]
            self.steps[pivot] = rest * self.system[pivot, pivot]
