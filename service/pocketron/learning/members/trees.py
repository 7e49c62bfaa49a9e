"""Gradient-boosted trees as plain arrays. They are fitted anew as the stream grows."""

import warnings
from typing import Any

import numpy as np

from pocketron.learning.columns import COUNT, LABEL, SIZE, Floats, Sizes, table
from pocketron.learning.indexes import NO_LABEL, OUTPUTS
from pocketron.learning.members import boosting
from pocketron.learning.members.boosting import MOST_TREES, NODES, Fit, Kept
from pocketron.learning.members.member import Member, Output, Shares, titled
from pocketron.learning.members.reservoir import LOST_BITS, Reservoir
from pocketron.learning.members.window import CATEGORIES, NUMBERS
from pocketron.learning.sample import Sample

FIRST_FIT, LONGEST_WAIT = 1000, 16_000  # samples; in between, a fit is due whenever they double
USEFUL_WEIGHT, IDLE_WAITS = 0.2, 4  # with less weight in the mix, they wait so many times as long
LARGEST_VALUE = 1e4
NO_CODE = -1


class Trees(Member):
    saved = {"count": (0, MOST_TREES), "due_at": COUNT}

    def __init__(self, reservoir: Reservoir) -> None:
        super().__init__(Output("trees", 0.0, relative=True))
        self.reservoir = reservoir
        self.mixer: Any = None  # which is made once the members are
        self.count = 0
        self.due_at = FIRST_FIT  # in the reservoir's samples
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
        self.due_at = min(self.due_at, max(self.reservoir.samples, FIRST_FIT))

    @property
    def is_due(self) -> bool:
        return self.reservoir.samples >= self.due_at

    def next_due(self) -> int:
        """After a fit to the samples that are kept now."""
        samples = self.reservoir.samples
        is_idle = self.count and self.mixer.weights[self.row - OUTPUTS] < USEFUL_WEIGHT
        return samples + min(samples, LONGEST_WAIT) * (IDLE_WAITS if is_idle else 1)

    def kept(self) -> Kept:
        """A copy."""
        rows = self.reservoir.rows
        return Kept(*[getattr(self.reservoir, name)[:rows].copy() for name in Kept._fields])

    def take(self, fit: Fit, due_at: int) -> None:
        self.count = len(fit.labels)
        self.due_at = due_at
        self.make_room({})
        for name, array in fit._asdict().items():
            getattr(self, name)[: self.count] = array

    def refit(self) -> None:
        """If it is due, here and now. A failure must not leave a batch half learned."""
        if not self.is_due:
            return
        self.due_at = self.next_due()
        try:
            self.take(boosting.fit(self.kept()), self.due_at)
        except Exception as error:
            warnings.warn(f"the trees could not be refitted: {error!r}", RuntimeWarning, 2)
