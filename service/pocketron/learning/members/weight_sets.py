"""The perceptron's three sets of weights: the current ones, the pocket and the average.

Gallant's pocket holds the weights with the longest run of right predictions. A weight's `pocket`
holds only if it has changed since the pocket was taken, and else it equals `current`. The average
is kept likewise, as a `lag` behind `current`. So a sample touches only its own features' weights.
"""

import numpy as np

from pocketron.learning.columns import COUNT, SHARE, Floats, Integers, scratch, table
from pocketron.learning.indexes import AVERAGE, CURRENT, POCKET
from pocketron.learning.members.member import Member, Output
from pocketron.learning.sample import Sample
from pocketron.learning.statistics.label_counts import LabelCounts

WEIGHT = -1e170, 1e170
POCKET_PATIENCE = 4.0  # it lets go after so many mistakes within one run of the current weights
# The average restarts when its recent errors pass ratio * the current weights' + slack.
RESTART_RATIO, RESTART_SLACK = 1.25, 15.0
LATE_CLASS = 200  # one that first comes after so many samples has its own average

DRIFTS = "pocket let go", "average restarted"
POCKET_LET_GO, AVERAGE_RESTARTED = range(2)


class WeightSets(Member):
    saved = dict.fromkeys(
        (
            *("samples", "mistakes", "updates", "run", "drift_count"),
            *("pocket_run", "pocket_misses", "pocket_taken_at", "pocket_updates"),
            *("average_age", "average_updates"),
        ),
        COUNT,
    )

    def __init__(self, counts: LabelCounts, *outputs: Output) -> None:
        super().__init__(*outputs)
        self.counts = counts
        self.samples = self.mistakes = self.updates = 0
        self.current = table("slots", "vectors", bounds=WEIGHT, signed=True)
        self.pocket = table("slots", "vectors", bounds=WEIGHT, signed=True)
        self.lag = table("slots", "vectors", bounds=WEIGHT, signed=True)
        self.changed = table("slots", "vectors", kind="i8")  # `updates` when it last moved
        self.scores = scratch(3, "labels")  # by set, for the sample at hand
        self.recent_errors = table(3)

        self.run = 0.0  # right predictions by the current weights since their last mistake
        self.pocket_run = 0.0
        self.pocket_misses = 0.0  # the pocket's mistakes within the current run
        self.pocket_taken_at = 0
        self.pocket_updates = 0  # `updates` when the pocket was taken

        self.average_age = 0  # samples since the average started
        self.average_updates = 0  # `updates` when it started
        self.delay = table("labels", kind="i8")  # how much of that age came before the label
        self.seen = table("labels", kind="?", bounds=SHARE)

        self.drift_count = 0
        self.drift_samples = table(64, kind="i8")  # a ring
        self.drift_kinds = table(64, kind="i8", bounds=SHARE)

    def weights_of(self, which: int, slots: Integers) -> Floats:
        """One set's, on scaled values, by slot and vector."""
        weights = np.zeros((len(slots), self.current.shape[1]))
        self._fill(weights, which, slots)
        return weights

    def _fill(self, weights: Floats, which: int, slots: Integers) -> None:
        for place in range(len(slots)):
            for vector in range(weights.shape[1]):
                slot = slots[place]
                weights[place, vector] = self.current[slot, vector]
                if which == POCKET:
                    weights[place, vector] = self.pocket_of(slot, vector)
                elif which == AVERAGE:
                    weights[place, vector] -= self.lag_of(slot, vector) / max(
                        self.mass_of(vector), 1.0
                    )

    def disagreements(self) -> list[str]:
        stamps = np.max(self.changed), self.pocket_updates, self.average_updates
        faults = {
            "the counters": self.mistakes > self.samples,
            "the weights' stamps": max(stamps) > self.updates,
            "the classes' delays": np.max(self.delay) > self.average_age,
        }
        return [what for what, is_wrong in faults.items() if is_wrong]

    def pocket_of(self, slot: int, vector: int) -> float:
        pocket = float(self.pocket[slot, vector])
        current = float(self.current[slot, vector])
        return pocket if self.changed[slot, vector] > self.pocket_updates else current

    def lag_of(self, slot: int, vector: int) -> float:
        """How far the average trails the current weight, times the average's mass."""
        lag = float(self.lag[slot, vector])
        return lag if self.changed[slot, vector] > self.average_updates else 0.0

    def mass_of(self, vector: int) -> float:
        """The weights after the n-th sample count n times, so that the clumsy first ones fade."""
        age = self.average_age - self.delay[vector]
        return float(age * (age + 1.0) / 2.0)

    def score_sets(self, sample: Sample) -> None:
        """All three in one pass, for the known labels and for one that may be arriving."""
        for vector in range(min(sample.end_label + 1, self.current.shape[1])):
            current = pocket = lag = 0.0
            for place in range(sample.size + 1):
                slot = sample.slots[place]
                current += self.current[slot, vector] * sample.scaled[place]
                pocket += self.pocket_of(slot, vector) * sample.scaled[place]
                lag += self.lag_of(slot, vector) * sample.scaled[place]
            label = sample.first_vector + vector
            self.scores[CURRENT, label] = current
            self.scores[POCKET, label] = pocket
            self.scores[AVERAGE, label] = current - lag / max(self.mass_of(vector), 1.0)

    def move(self, sample: Sample, vector: int, step: float) -> None:
        """Add the sample to that vector of the current weights, so many times."""
        mass = self.mass_of(vector)
        for place in range(sample.size + 1):
            slot = sample.slots[place]
            change = step * sample.scaled[place]
            self.pocket[slot, vector] = self.pocket_of(slot, vector)
            self.lag[slot, vector] = self.lag_of(slot, vector) + change * mass
            self.current[slot, vector] += change
            self.changed[slot, vector] = self.updates

    def extend_run(self, pocket_missed: bool) -> None:
        self.run += 1
        self.pocket_misses += pocket_missed
        if self.run <= self.pocket_run:
            if self.pocket_misses < POCKET_PATIENCE:
                return
            self._note_drift(POCKET_LET_GO)
        self.pocket_run = self.run
        self.pocket_misses = 0.0
        if self.pocket_updates != self.updates:
            self.pocket_updates = self.updates
            self.pocket_taken_at = self.samples

    def add_class(self, label: int, multiclass: bool) -> None:
        """One that first comes late is averaged from then on, or its absence would outweigh it."""
        self.seen[label] = True
        if multiclass and self.samples > LATE_CLASS:
            self.delay[label] = self.average_age
            for slot in range(self.lag.shape[0]):
                self.lag[slot, label] = 0.0

    def advance_average(self) -> None:
        self.average_age += 1
        tolerated = RESTART_RATIO * self.recent_errors[CURRENT] + RESTART_SLACK
        if self.recent_errors[AVERAGE] > tolerated and not self.counts.sorted:
            self.average_age = 0
            self.average_updates = self.updates
            self.delay[:] = 0
            self.recent_errors[AVERAGE] = self.recent_errors[CURRENT]
            self._note_drift(AVERAGE_RESTARTED)

    def leader(self) -> int:
        """The set with the fewest recent errors."""
        best = AVERAGE if self.recent_errors[AVERAGE] < self.recent_errors[CURRENT] else CURRENT
        # An empty pocket can only have been right by luck.
        if self.pocket_run > 0 and self.recent_errors[POCKET] < self.recent_errors[best]:
            best = POCKET
        if (
            self.counts.imbalanced
        ):  # the average ranks rare labels best: a lead must be beyond chance
            lead = self.recent_errors[AVERAGE] - self.recent_errors[best]
            if self.counts.sorted or lead * lead <= 9.0 * self.recent_errors[AVERAGE]:
                return AVERAGE
        return best

    def _note_drift(self, kind: int) -> None:
        place = self.drift_count % len(self.drift_kinds)
        self.drift_samples[place] = self.samples
        self.drift_kinds[place] = kind
        self.drift_count += 1
