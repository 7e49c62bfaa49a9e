"""Which features make way when the table is nearly full.

It is decided at fixed sample counts and from counts alone, so every worker decides alike, however
the samples were batched.
"""

import numpy as np

from pocketron.learning.features.table import FeatureTable
from pocketron.learning.kernel.arrays import Arrays


def interval(table: FeatureTable, max_features: int) -> int:
    """Samples from one sweep to the next: few enough that the last eighth seldom fills."""
    return max(64, min(max_features // 32, table.edition.sweep_interval))


def is_crowded(table: FeatureTable) -> bool:
    share = table.edition.crowded_share
    return (
        len(table.slots) > share * table.room
        or table.name_bytes > share * table.edition.model_name_bytes
    )


def stalest(table: FeatureTable, arrays: Arrays, kept: int, least_idle: int) -> list[int]:
    """Slots to free, none of the first `kept`. Each sighting, up to a few, buys more idle time."""
    edition, used = table.edition, len(table.slots)
    scalers = arrays.scalers[kept : len(table.names)]
    idle = arrays.progress["samples"][0] - scalers["seen_at"]
    candidates = np.flatnonzero(idle >= least_idle)
    staleness = idle[candidates] / np.clip(scalers["count"][candidates], 1, edition.most_sightings)
    fullness = max(used / table.room, table.name_bytes / edition.model_name_bytes)
    surplus = used - int(used * edition.swept_share / fullness)
    chosen = candidates[np.argsort(-staleness, kind="stable")[:surplus]]
    return list((chosen + kept).tolist())
