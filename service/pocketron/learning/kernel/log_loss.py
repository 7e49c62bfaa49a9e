"""Log loss, over a model's life and of late.

It is exact for what was served. The baseline, and a set that is not being served, have theirs
estimated from the samples that probabilities are fitted on.
"""

import math

from pocketron.learning.kernel.calibration import due
from pocketron.learning.kernel.columns import COMMONEST, SERVED, Arrays, Column, Record
from pocketron.learning.kernel.compiling import inlined

_SUM = (0, 1e30)

COLUMNS = {
    "progress": [
        Column("log_losses", ("f8", COMMONEST + 1), _SUM, since=2),
        Column("recent_log_losses", ("f8", COMMONEST + 1), _SUM, since=2),
        Column("measured", "i8", since=2),
        Column("recent_measured", "f8", since=2),
    ]
}


@inlined
def mark(progress: Record, predictor: int, loss: float) -> None:
    progress.log_losses[predictor] += loss
    progress.recent_log_losses[predictor] += loss


@inlined
def mark_served(arrays: Arrays, serving: int, label: int, chance: float) -> None:
    """Also for the set that served, if any, and for the baseline of each label's share so far."""
    rules, progress, loss = arrays.rules[0], arrays.progress[0], -math.log(chance)
    mark(progress, SERVED, loss)
    if serving < SERVED:
        mark(progress, serving, loss)
    stands_for = due(rules, progress, COMMONEST, label != progress.commonest_label)
    if stands_for:
        labels = max(progress.end_label, 2)
        share = (arrays.classes[label].count + 1.0) / (progress.samples - 1.0 + labels)
        mark(progress, COMMONEST, -math.log(share) * stands_for)
    progress.measured += 1
    progress.recent_measured = rules.loss_decay * (progress.recent_measured + 1.0)
    for predictor in range(COMMONEST + 1):
        progress.recent_log_losses[predictor] *= rules.loss_decay
