"""Gradient-boosted trees as plain arrays. They are fitted anew as the stream grows."""

import warnings
from typing import Any

import numpy as np

from pocketron.learning.columns import COUNT, LABEL, SHARE, SIZE, Floats, Sizes, table
from pocketron.learning.indexes import NO_LABEL, OUTPUTS
from pocketron.learning.members import boosting
from pocketron.learning.members.boosting import MOST_TREES, NODES, Fit, Kept
from pocketron.learning.members.member import Member, Output, Shares, titled
from pocketron.learning.members.reservoir import LOST_BITS, Reservoir
from pocketron.learning.members.window import CATEGORIES, NUMBERS
from pocketron.learning.sample import Sample

FIRST_FIT, LONGEST_WAIT, LOOK_EVERY = 1000, 16_000, 100  # samples
# The stream grows by a share between fits: the less, the more the trees weigh in the mix.
LEAST_GROWTH, MOST_GROWTH, WEIGHT_AT_DOUBLING = 0.25, 4.0, 0.05
LARGEST_VALUE = 1e4
NO_CODE = -1


class Trees(Member):
    saved = {"count": (0, MOST_TREES), "fitted_at": COUNT, "is_due": SHARE}

    def __init__(self, reservoir: Reservoir) -> None:
        super().__init__(Output("trees", 0.0, relative=True))
        self.reservoir = reservoir
        self.mixer: Any = None  # which is made once the members are
        self.count = 0
        self.fitted_at = 0  # in the reservoir's samples
        self.is_due = False
        # As in a `Fit`.
        self.labels = table("trees", kind="i4", bounds=LABEL)
        self.columns = table("trees", NODES, kind="u1", bounds=(0, NUMBERS + CATEGORIES - 1))
        self.thresholds = table("trees", NODES, bounds=SIZE)
        self.links = table("trees", NODES, kind="u1", bounds=(0, NODES - 2))
        self.values = table("trees", NODES, kind="f4", bounds=(-LARGEST_VALUE, LARGEST_VALUE))

    def sizes(self, shared: Sizes) -> Sizes:
        return {"trees": self.count}

    def disagreements(self) -> list[str]:
        links = np.asarray(self.links)
        goes_down = ((links == 0) | (links > np.arange(NODES))).all()
        return [] if goes_down and self.reservoir.can_have(self.labels) else ["the trees"]

    def score(self, sample: Sample) -> None:
        for label in range(sample.labels):
            sample.scores[self.row, label] = 0.0
        if self.count:
            self.reservoir.lay_out(sample)
        for tree in range(self.count):
            node = 0
            while self.links[tree, node]:
                node = self._child(tree, node)
            label = self.labels[tree]
            if not sample.multiclass:
                sample.scores[self.row, 1] += self._sign(label) * self.values[tree, node]
            elif 0 <= label < sample.labels:
                sample.scores[self.row, label] += self.values[tree, node]

    def learn(self, sample: Sample) -> None:
        samples = self.reservoir.samples
        if samples >= FIRST_FIT and samples % LOOK_EVERY == 0:
            self.is_due |= samples >= self.fitted_at + self._wait()

    def _wait(self) -> float:
        weight = self.mixer.weights[self.row - OUTPUTS]
        growth = WEIGHT_AT_DOUBLING / max(weight, WEIGHT_AT_DOUBLING / MOST_GROWTH)
        return float(min(max(growth, LEAST_GROWTH) * self.fitted_at, max(growth, 1) * LONGEST_WAIT))

    def _sign(self, label: int) -> float:
        """Of two labels only the second is scored, and they may have changed sides."""
        return 1.0 if label else -1.0

    def _child(self, tree: int, node: int) -> int:
        column = self.columns[tree, node]
        value = self.reservoir.values[column]
        threshold = self.thresholds[tree, node]
        is_second = (value > threshold) | ((value < threshold) & (column >= NUMBERS))
        child: int = self.links[tree, node] + is_second
        return child

    def explain(self, sample: Sample, output: int, vector: int) -> Shares:
        """Each split on a sample's path gives its field the change of value from there on."""
        places = np.asarray(self.reservoir.places)
        places[:] = titled("(absent fields)")
        self.reservoir.lay_out(sample)
        shares = np.zeros(len(places) + 1)
        self._follow_paths(sample, vector, shares)
        used = np.flatnonzero(shares)
        return shares[used], np.append(places, sample.size)[used].repeat(2).reshape(-1, 2)

    def _follow_paths(self, sample: Sample, vector: int, shares: Floats) -> None:
        """Add up the changes by column, and after those the roots' values."""
        for tree in range(self.count):
            label = self.labels[tree]
            sign = float(label == vector) if sample.multiclass else self._sign(label)
            shares[len(shares) - 1] += sign * self.values[tree, 0]
            node = 0
            while sign and self.links[tree, node]:
                child = self._child(tree, node)
                change = float(self.values[tree, child]) - float(self.values[tree, node])
                shares[self.columns[tree, node]] += sign * change
                node = child

    def drop_label(self, label: int, into: int) -> None:
        """Its trees tell it from `into` too, so they go."""
        super().drop_label(label, NO_LABEL)
        self._hurry()

    def drop_samples(self, keys: list[int], origin: int) -> bool:
        """As the window does, and the splits on these categories. The next fit ends the rest."""
        rows = self.reservoir.rows
        self.reservoir.drop_samples(keys, origin)
        thresholds = np.asarray(self.thresholds)
        has_code = np.isin(thresholds, [key >> LOST_BITS for key in keys])
        thresholds[np.greater_equal(self.columns, NUMBERS) & has_code] = NO_CODE
        if self.reservoir.rows < rows:
            self._hurry()
        return self.reservoir.rows < rows

    def _hurry(self) -> None:
        self.is_due = self.reservoir.samples >= FIRST_FIT

    def kept(self) -> Kept:
        """A copy."""
        rows = self.reservoir.rows
        return Kept(*[getattr(self.reservoir, name)[:rows].copy() for name in Kept._fields])

    def take(self, fit: Fit) -> None:
        self.count = len(fit.labels)
        self.make_room({})
        for name, array in fit._asdict().items():
            getattr(self, name)[: self.count] = array

    def refit(self) -> None:
        """If it is due, here and now. A failure must not leave a batch half learned."""
        if not self.is_due:
            return
        self.is_due = False
        self.fitted_at = self.reservoir.samples
        try:
            self.take(boosting.fit(self.kept()))
        except Exception as error:
            warnings.warn(f"the trees could not be refitted: {error!r}", RuntimeWarning, 2)
