"""A model's weights, in the units of the user's values."""

from itertools import compress
from typing import Any

import numpy as np
from msgspec import UNSET

from pocketron.learning.indexes import BIAS, BLEND
from pocketron.learning.model import Model
from pocketron.learning.reports import privacy, types
from pocketron.learning.settings import Use
from pocketron.limits import MAGNITUDE


def weights(
    model: Model,
    use: Use | None = None,
    top: int | None = None,
    each_way: bool = False,
    restricted: bool = False,
) -> types.Weights | types.MulticlassWeights:
    """One set of weights in the user's units: all of them, or the `top` strongest.

    With `each_way`, that is the `top` strongest positive ones and as many negative ones.
    If they are `restricted`, the rare features count as one, and there are no ranges, whose
    ends are single samples' values.
    """
    chosen, names = model.resolve(use), model.features.names
    if chosen == BLEND:  # which has no one set of weights, so the perceptron's best stands in
        chosen = model.resolve("auto")
    scaler, size = model.learner.scaler, len(names)
    scaled = model.weights(chosen)
    in_units, center = scaled, np.zeros(size)
    if scaler.scales:
        in_units, center = scaled * scaler.scale[:size, None], scaler.center[:size]
    bounded = np.flatnonzero(scaler.scales & (np.abs(scaler.high[:size]) <= 100 * MAGNITUDE))
    ranges = {names[slot]: (scaler.lowest(slot), scaler.highest(slot)) for slot in bounded.tolist()}
    if restricted:
        ranges = {}
        is_rare = privacy.are_rare(model, np.arange(len(names)))
        is_rare[BIAS] = False
        if is_rare.any():
            names = [*compress(names, ~is_rare), privacy.RARE_FEATURES]
            center = np.append(center[~is_rare], 0.0)
            scaled, in_units = (
                np.vstack([table[~is_rare], table[is_rare].sum(axis=0)])
                for table in (scaled, in_units)
            )
    centers: dict[str, float] = {}

    def describe(vector: int) -> dict[str, Any]:
        strengths, slots = scaled[:, vector], np.arange(1, len(names))
        if top is not None:
            slots = slots[np.argsort(-np.abs(strengths[1:]), kind="stable")]
            signs = np.sign(strengths[slots])
            ways = [slots[signs > 0], slots[signs < 0]] if each_way else [slots]
            slots = np.concatenate([way[:top] for way in ways])
        features = [names[slot] for slot in slots.tolist()]

        def by_feature(numbers: Any) -> dict[str, float]:
            return dict(zip(features, numbers[slots].tolist(), strict=True))

        centers.update(by_feature(center))
        return {
            "bias": float(strengths[BIAS]),
            "weights": by_feature(in_units[:, vector]),
            "strengths": UNSET if top is None else by_feature(strengths),
        }

    def listed() -> dict[str, tuple[float, float]]:
        return {name: own for name, own in ranges.items() if name in centers}

    if not model.labels.multiclass:
        described = describe(0)
        return types.Weights(types.set_name(chosen), centers=centers, ranges=listed(), **described)
    classes = [types.ClassWeights(label, **describe(i)) for i, label in model.labels.shown]
    return types.MulticlassWeights(types.set_name(chosen), centers, listed(), classes)
