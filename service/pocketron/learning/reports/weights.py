"""A model's weights, in the units of the user's values."""

from itertools import compress
from typing import Any

import numpy as np
from msgspec import UNSET

from pocketron.learning.learner import BLEND
from pocketron.learning.model import Model
from pocketron.learning.reports import privacy, types
from pocketron.learning.sample import BIAS
from pocketron.learning.settings import Use


def weights(
    model: Model,
    use: Use | None = None,
    top: int | None = None,
    each_way: bool = False,
    restricted: bool = False,
) -> types.Weights | types.MulticlassWeights:
    """One set of weights in the user's units: all of them, or the `top` strongest.

    With `each_way`, that is the `top` strongest positive ones and as many negative ones.
    If they are `restricted`, the rare features count as one.
    """
    chosen, names = model.resolve(use), model.features.names
    if chosen == BLEND:  # which has no one set of weights, so the perceptron's best stands in
        chosen = model.resolve("auto")
    scaled = model.learner.weights_of(chosen, np.arange(len(names)))
    scalers = model.learner.sample.scaler.features[: len(names)]
    in_units, center = scaled * scalers["scale"][:, None], scalers["center"]
    if restricted:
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

    if not model.labels.multiclass:
        return types.Weights(types.set_name(chosen), centers=centers, **describe(0))
    classes = [types.ClassWeights(label, **describe(i)) for i, label in model.labels.shown]
    return types.MulticlassWeights(types.set_name(chosen), centers, classes)
