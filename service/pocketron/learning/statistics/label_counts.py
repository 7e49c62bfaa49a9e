"""How common each label is, whether one crowds out the rest, and whether those come in runs."""

from pocketron.learning.compiled.arrays import (
    NO_LABEL,
    POSITIVE,
    Arrays,
    Floats,
    Integers,
    column,
    table,
)
from pocketron.learning.compiled.compiling import compiled, inlined
from pocketron.learning.statistics.scaler import HORIZON

RARE_SHARE = 0.15  # of the labels other than the commonest, together
RARE_AFTER = 200
SORTED_SHARE, RUN_RATE = 0.6, 1 / 16
LEAST_APART, CHANCE_APART = 0.2, 1.5  # of labels' mean positions, as a share of the stream


class LabelCounts(Arrays):
    total: int = column("i8")
    counts: Integers = table(("labels",), column("i8", additive=True))
    positions: Floats = table(("labels",), column("f8", POSITIVE, additive=True))  # their sum
    commonest: int = column("i8", (NO_LABEL, 255), initial=NO_LABEL, is_label=True)
    previous: int = column("i8", (NO_LABEL, 255), initial=NO_LABEL, is_label=True)
    others: float = column("f8", (0, 1))  # the recent share of labels but the commonest
    in_runs: float = column("f8", (0, 1))  # of those, the share that follow their like
    imbalanced: bool = column("?")
    sorted: bool = column("?")  # imbalanced, with the rare labels in runs
    late: bool = column("?")  # the latest label was

    def drop_label(self, label: int, into: int) -> None:
        super().drop_label(label, into)
        self.total = int(self.counts.sum())
        self.commonest = int(self.counts.argmax()) if self.total else NO_LABEL


@inlined
def share_of(self: LabelCounts, label: int, labels: int) -> float:
    return float((self.counts[label] + 1.0) / (self.total + max(labels, 2)))


@compiled
def count(self: LabelCounts, label: int, replaces: int, late: bool) -> None:
    other, rate = label != self.commonest, 1.0 / min(self.total + 1.0, HORIZON)
    if replaces == NO_LABEL:
        self.total += 1
        self.positions[label] += self.total
        self.others += rate * (other - self.others)
        # A late label's place in line does no harm, since it is judged by what was said.
        follows = label == self.previous and not late
        self.in_runs += other * RUN_RATE * (follows - self.in_runs)
        self.previous, self.late = label, late
    else:
        self.others = max(
            0.0, min(self.others + rate * (other - (replaces != self.commonest)), 1.0)
        )
        self.counts[replaces] = max(self.counts[replaces] - 1, 0)
    self.counts[label] += 1
    self.imbalanced = self.total >= RARE_AFTER and self.others < RARE_SHARE
    self.sorted = self.imbalanced and self.in_runs > SORTED_SHARE
    if self.commonest == NO_LABEL or self.counts[label] > self.counts[self.commonest]:
        self.commonest = label


@compiled
def moves_with_time(self: LabelCounts) -> bool:
    """Whether some labels came much earlier than others, as in a file sorted by what matters."""
    middle, apart = self.positions.sum() / max(self.total, 1), 0.0
    for label in range(len(self.counts)):
        apart += abs(self.positions[label] - middle * self.counts[label])
    rarer = self.total - self.counts[self.commonest]
    least = LEAST_APART * rarer + CHANCE_APART * rarer**0.5
    return bool(not self.late and apart > self.total * least)
