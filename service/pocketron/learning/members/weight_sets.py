"""The perceptron's three sets of weights: the current ones, the pocket and the average.

Gallant's pocket holds the weights with the longest run of right predictions. A weight's `pocket`
holds only if it has changed since the pocket was taken, and else it equals `current`. The average
is kept likewise, as a `lag` behind `current`. So a sample touches only its own features' weights.
"""

from collections.abc import Iterator

import numpy as np

from pocketron.learning.compiled.arrays import Floats, Integers, Record, Records, column, table
from pocketron.learning.compiled.compiling import compiled, inlined
from pocketron.learning.members.member import Member
from pocketron.learning.sample import AVERAGE, CURRENT, POCKET
from pocketron.learning.statistics.label_counts import LabelCounts

WEIGHT = -1e170, 1e170
POCKET_PATIENCE = 4.0  # it lets go after so many mistakes within one run of the current weights
# The average restarts when its recent errors pass ratio * the current weights' + slack.
RESTART_RATIO, RESTART_SLACK = 1.25, 15.0
LATE_CLASS = 200  # one that first comes after so many samples has its own average

DRIFTS = "pocket let go", "average restarted"
POCKET_LET_GO, AVERAGE_RESTARTED = range(2)


class WeightSets(Member):
    samples: int = column("i8")
    mistakes: int = column("i8")
    updates: int = column("i8")
    sets: Records = table(
        ("slots", "vectors"),
        current=column("f8", WEIGHT, signed=True),
        pocket=column("f8", WEIGHT, signed=True),
        lag=column("f8", WEIGHT, signed=True),
        changed=column("i8"),  # `updates` when it last moved
    )
    recent_errors: Floats = table((3,), column("f8"))

    run: float = column("f8")  # right predictions by the current weights since their last mistake
    pocket_run: float = column("f8")
    pocket_misses: float = column("f8")  # the pocket's mistakes within the current run
    pocket_taken_at: int = column("i8")
    pocket_updates: int = column("i8")  # `updates` when the pocket was taken

    average_age: int = column("i8")  # samples since the average started
    average_updates: int = column("i8")  # `updates` when it started
    # `delay` is how much of that age came before the class.
    classes: Records = table(("labels",), delay=column("i8"), seen=column("?"))

    drift_count: int = column("i8")
    drifts: Records = table((64,), sample=column("i8"), kind=column("i8", (0, 1)))  # a ring

    def weights_of(self, which: int, slots: Integers | slice) -> Floats:
        """One set's, on scaled values, by slot and vector."""
        sets = self.sets[slots]
        if which == POCKET:
            return np.where(sets["changed"] > self.pocket_updates, sets["pocket"], sets["current"])
        if which == AVERAGE:
            age = (self.average_age - self.classes["delay"][: sets.shape[1]]).astype(float)
            lag = np.where(sets["changed"] > self.average_updates, sets["lag"], 0.0)
            return np.asarray(sets["current"] - lag / np.maximum(age * (age + 1) / 2, 1.0))
        return np.array(sets["current"])

    def disagreements(self) -> Iterator[str]:
        if self.mistakes > self.samples:
            yield "the counters"
        if (
            max(self.sets["changed"].max(), self.pocket_updates, self.average_updates)
            > self.updates
        ):
            yield "the weights' stamps"
        if self.classes["delay"].max() > self.average_age:
            yield "the classes' delays"


@inlined
def pocket_of(self: WeightSets, weight: Record) -> float:
    pocket, current = weight.pocket, weight.current
    return float(pocket if weight.changed > self.pocket_updates else current)


@inlined
def lag_of(self: WeightSets, weight: Record) -> float:
    """How far the average trails the current weight, times the average's mass."""
    lag = weight.lag
    return float(lag if weight.changed > self.average_updates else 0.0)


@inlined
def mass_of(self: WeightSets, vector: int) -> float:
    """The weights after the n-th sample count n times, so that the clumsy first ones fade."""
    age = self.average_age - self.classes[vector].delay
    return float(age * (age + 1.0) / 2.0)


@inlined
def move(self: WeightSets, weight: Record, change: float, mass: float) -> None:
    weight.pocket = pocket_of(self, weight)
    weight.lag = lag_of(self, weight) + change * mass
    weight.current += change
    weight.changed = self.updates


@compiled
def extend_run(self: WeightSets, pocket_missed: bool) -> None:
    self.run += 1
    self.pocket_misses += pocket_missed
    if self.run <= self.pocket_run:
        if self.pocket_misses < POCKET_PATIENCE:
            return
        _note_drift(self, POCKET_LET_GO)
    self.pocket_run, self.pocket_misses = self.run, 0.0
    if self.pocket_updates != self.updates:
        self.pocket_updates, self.pocket_taken_at = self.updates, self.samples


@compiled
def add_class(self: WeightSets, label: int, multiclass: bool) -> None:
    """A class that first comes late is averaged from then on, or its absence would outweigh it."""
    self.classes[label].seen = True
    if multiclass and self.samples > LATE_CLASS:
        self.classes[label].delay = self.average_age
        for slot in range(len(self.sets)):
            self.sets[slot, label].lag = 0.0


@compiled
def advance_average(self: WeightSets, labels_are_sorted: bool) -> None:
    self.average_age += 1
    tolerated = RESTART_RATIO * self.recent_errors[CURRENT] + RESTART_SLACK
    if self.recent_errors[AVERAGE] > tolerated and not labels_are_sorted:
        self.average_age, self.average_updates = 0, self.updates
        for each in self.classes:
            each.delay = 0
        self.recent_errors[AVERAGE] = self.recent_errors[CURRENT]
        _note_drift(self, AVERAGE_RESTARTED)


@inlined
def leader(self: WeightSets, counts: LabelCounts) -> int:
    """The set with the fewest recent errors."""
    errors = self.recent_errors
    best = AVERAGE if errors[AVERAGE] < errors[CURRENT] else CURRENT
    filled = self.pocket_run > 0  # an empty pocket can only have been right by luck
    best = POCKET if filled and errors[POCKET] < errors[best] else best
    if counts.imbalanced:  # the average ranks rare labels best, so a lead must be beyond chance
        lead = errors[AVERAGE] - errors[best]
        if counts.sorted or lead * lead <= 9.0 * errors[AVERAGE]:
            return AVERAGE
    return best


@inlined
def _note_drift(self: WeightSets, kind: int) -> None:
    event = self.drifts[self.drift_count % len(self.drifts)]
    event.sample, event.kind = self.samples, kind
    self.drift_count += 1
