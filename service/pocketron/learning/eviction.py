"""Which features make way when the table is nearly full.

It is decided at fixed sample counts and from counts alone, so every worker decides alike, however
the samples were batched.
"""

import numpy as np

from pocketron import limits
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.statistics.scaler import Scaler

CROWDED_SHARE, SWEPT_SHARE = 0.875, 0.75
MOST_SIGHTINGS = 4


def interval(max_features: int) -> int:
    """Samples from one sweep to the next: few enough that the last eighth seldom fills."""
    return max(64, min(max_features // 32, 4096))


def is_crowded(table: FeatureTable) -> bool:
    return _fullness(table) > CROWDED_SHARE


def stalest(table: FeatureTable, scaler: Scaler, kept: int, least_idle: int) -> list[int]:
    """Slots to free, none of the first `kept`. Each sighting, up to a few, buys more idle time."""
    used, stats = len(table.slots), scaler.features[kept : len(table.names)]
    idle = scaler.clock - stats["seen_at"]
    candidates = np.flatnonzero(idle >= least_idle)
    staleness = idle[candidates] / np.clip(stats["count"][candidates], 1, MOST_SIGHTINGS)
    surplus = used - int(used * SWEPT_SHARE / _fullness(table))
    chosen = candidates[np.argsort(-staleness, kind="stable")[:surplus]]
    return list((chosen + kept).tolist())


def _fullness(table: FeatureTable) -> float:
    return max(len(table.slots) / table.room, table.name_bytes / limits.MODEL_NAME_BYTES)
