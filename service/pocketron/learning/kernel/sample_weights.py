"""A sample weighs at most so many times the heaviest of late, so that a wild weight can heal."""

from pocketron.learning.kernel.columns import Column, Record
from pocketron.learning.kernel.compiling import inlined

COLUMNS = {"progress": [Column("heaviest", "f8", (0, 2e30), initial=1, since=2)]}


@inlined
def tamed(rules: Record, progress: Record, weight: float) -> float:
    if rules.heals and rules.scale:
        weight = min(weight, rules.weight_rise * progress.heaviest)
        progress.heaviest = max(weight, progress.heaviest * rules.weight_fade)
    return weight
