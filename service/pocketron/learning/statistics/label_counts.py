"""How common each label is, whether one crowds out the rest, and whether those come in runs."""

import numpy as np

from pocketron.learning.columns import COUNT, LABEL, SHARE, table
from pocketron.learning.indexes import NO_LABEL
from pocketron.learning.part import Part

HORIZON = 5000.0
RARE_SHARE = 0.15  # of the labels other than the commonest, together
RARE_AFTER = 200
LEAST_RUN = 5
SORTED_SHARE, RUN_RATE = 0.6, 1.0 / 16


class LabelCounts(Part):
    saved = {
        **dict.fromkeys(("total", "changes"), COUNT),
        **dict.fromkeys(("commonest", "previous"), LABEL),
        **dict.fromkeys(("others", "in_runs", "imbalanced", "sorted", "late"), SHARE),
    }

    def __init__(self) -> None:
        self.total = 0
        self.changes = 0  # of label, from one sample to the next
        self.counts = table("labels", kind="i8", additive=True)
        self.commonest = self.previous = NO_LABEL
        self.others = 0.0  # the recent share of labels but the commonest
        self.in_runs = 0.0  # of those, the share that follow their like
        self.imbalanced = False
        self.sorted = False  # imbalanced, with the rare labels in runs
        self.late = False  # the latest label was

    def drop_label(self, label: int, into: int) -> None:
        super().drop_label(label, into)
        self.in_runs = 0.0  # the runs may have been that label's
        self.sorted = False
        self.total = int(np.sum(self.counts))
        self.commonest = int(np.argmax(self.counts)) if self.total else NO_LABEL

    def share_of(self, label: int, labels: int) -> float:
        return float((self.counts[label] + 1.0) / (self.total + max(labels, 2)))

    def is_one_run_each(self, labels: int) -> bool:
        """Whether the labels have come one after another, and so have hardly been told apart."""
        return self.changes <= labels and self.total > LEAST_RUN * self.changes

    def count(self, label: int, replaces: int, late: bool) -> None:
        is_other = label != self.commonest
        rate = 1.0 / min(self.total + 1.0, HORIZON)
        if replaces == NO_LABEL:
            self.total += 1
            self.others += rate * (is_other - self.others)
            # A late label's place in line does no harm, since it is judged by the scores it got.
            follows = label == self.previous and not late
            self.in_runs += is_other * RUN_RATE * (follows - self.in_runs)
            self.changes += label != self.previous
            self.previous = label
            self.late = late
        else:
            change = is_other - (replaces != self.commonest)
            self.others = max(0.0, min(self.others + rate * change, 1.0))
            self.counts[replaces] = max(self.counts[replaces] - 1, 0)
        self.counts[label] += 1
        self.imbalanced = self.total >= RARE_AFTER and self.others < RARE_SHARE
        self.sorted = self.imbalanced and self.in_runs > SORTED_SHARE
        if self.commonest == NO_LABEL or self.counts[label] > self.counts[self.commonest]:
            self.commonest = label
