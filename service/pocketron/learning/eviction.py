"""Which features make way when the table is nearly full.

It is decided at fixed sample counts and from counts alone, so every worker decides alike, however
the samples were batched.
"""

import numpy as np

from pocketron import limits
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.learner import Learner
from pocketron.learning.settings import Settings

CROWDED_SHARE, SWEPT_SHARE = 0.875, 0.75
MOST_SIGHTINGS = 4


def interval(max_features: int) -> int:
    """Samples from one sweep to the next: few enough that the last eighth seldom fills."""
    return max(64, min(max_features // 32, 4096))


def sweep(table: FeatureTable, learner: Learner, settings: Settings) -> None:
    """Each sighting, up to a few, buys a feature more idle time. The textbook's never go."""
    fullness = max(len(table.slots) / table.room, table.name_bytes / limits.MODEL_NAME_BYTES)
    if fullness <= CROWDED_SHARE or (settings.use == "current" and not settings.scale):
        return
    first = 1 + len(settings.initial_weights or ())
    idle = learner.scaler.clock - learner.scaler.seen_at[first : len(table.names)]
    candidates = np.flatnonzero(idle >= interval(settings.max_features))
    sightings = learner.scaler.count[first + candidates].clip(1, MOST_SIGHTINGS)
    surplus = len(table.slots) - int(len(table.slots) * SWEPT_SHARE / fullness)
    stalest = candidates[np.argsort(-idle[candidates] / sightings, kind="stable")[:surplus]]
    drop(table, learner, (first + stalest).tolist())
    learner.evicted += len(stalest)


def drop(table: FeatureTable, learner: Learner, slots: list[int]) -> None:
    if slots:
        sources, targets = table.remove(slots)
        for part in learner.parts.values():
            part.move_slots(sources, targets, len(table.names))
