"""How reports come, where silence counts as the usual label: how late, and how many at once."""

import math

from pocketron.learning.compiled.arrays import NO_LABEL, POSITIVE, SIZE, Arrays, column
from pocketron.learning.compiled.compiling import compiled, inlined
from pocketron.learning.statistics.label_counts import LabelCounts

# Of the reports that a silence leads one to expect, since they may also have stopped.
DUE_SHARE = 0.5


class Reports(Arrays):
    batch: float = column("f8", POSITIVE)  # corrections that came far faster than their samples
    due: float = column("f8", POSITIVE)  # rarer labels that would have come since the last did
    largest_batch: float = column("f8", POSITIVE)
    corrections: int = column("i8")
    delay: float = column("f8", POSITIVE)  # their mean, in samples
    positions: float = column("f8", SIZE)  # the sum of those of the samples with a rarer label
    outstanding: float = column("f8", POSITIVE)  # the log of all reports over those that are in


@inlined
def batch_share(self: Reports, counts: LabelCounts) -> float:
    """How much of what is known of the rarer labels can come in one batch of corrections."""
    return min((self.largest_batch + 1.0) / (_rarer(counts) + 1.0), 1.0)


@inlined
def _rarer(counts: LabelCounts) -> int:
    return int(counts.total - counts.counts[counts.commonest])


@compiled
def note(self: Reports, counts: LabelCounts, label: int, replaces: int, position: int) -> None:
    """After the counts have taken the label. A `position` below 0 is not known."""
    total, rarer = max(counts.total, 1), _rarer(counts)
    if replaces == NO_LABEL:
        self.batch = max(self.batch - 2.0 * rarer / total, 0.0) if self.batch else 0.0
        self.positions += (label != counts.commonest) * total
    else:
        position = position if 0 <= position < total else total
        self.batch, self.corrections = self.batch + 1.0, self.corrections + 1
        self.delay += (total - position - self.delay) / self.corrections
        self.positions += ((label != counts.commonest) - (replaces != counts.commonest)) * position
    self.due = self.due + rarer / total if label == counts.commonest else 0.0
    self.largest_batch = max(self.largest_batch, self.batch, DUE_SHARE * self.due)
    if not self.delay:
        return
    # Reports that are complete up to some sample lie half way there, on average; one more is taken
    # to lie in the middle. They also lie early if their rate has fallen, so their delay bounds it.
    complete = (2.0 * max(self.positions, 0.0) + total) / (rarer + 1.0)
    self.outstanding = max(math.log(total / max(complete, total - 2.0 * self.delay)), 0.0)
