"""Reports on what a model believes: its weights, and its predictions with their reasons."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import UNSET

from pocketron.errors import InputError
from pocketron.learning import reports
from pocketron.learning.describing import set_name
from pocketron.learning.memory import BIAS
from pocketron.learning.model import Model, Verdict
from pocketron.learning.settings import Use


def weights(
    model: Model, use: Use | None = None, top: int | None = None, each_way: bool = False
) -> reports.Weights | reports.MulticlassWeights:
    """One set of weights in the user's units: all of them, or the `top` strongest.

    With `each_way`, that is the `top` strongest positive ones and as many negative ones.
    """
    chosen, names = model.resolve(use), model.features.names
    scaled = model.memory.weights_of(chosen, slice(len(names)))
    scalers = model.memory.scalers[: len(names)]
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

        centers.update(by_feature(scalers["center"]))
        return {
            "bias": float(strengths[BIAS]),
            "weights": by_feature(strengths * scalers["scale"]),
            "strengths": UNSET if top is None else by_feature(strengths),
        }

    if not model.labels.multiclass:
        return reports.Weights(set_name(chosen), centers=centers, **describe(0))
    classes = [reports.ClassWeights(label, **describe(i)) for i, label in model.labels.shown]
    return reports.MulticlassWeights(set_name(chosen), centers, classes)


def predictions(
    model: Model,
    xs: Sequence[Any],
    use: Use | None = None,
    explain: bool = False,
    stale: bool = False,
) -> list[reports.Prediction]:
    chosen, samples, shown = model.resolve(use), model.samples, model.labels.shown
    made: list[reports.Prediction] = []
    for x in xs:
        try:
            verdict = model.predict_one(x, chosen)
        except InputError as error:
            raise error.at(len(made)) from None
        shares = verdict.probabilities
        made.append(
            reports.Prediction(
                label=model.answers[verdict.winner],
                score=verdict.score,
                use=set_name(chosen),
                samples=samples,
                stale=stale,
                unknown_fields=verdict.unknown_fields,
                probabilities=[reports.Probability(label, shares[i]) for i, label in shown],
                explanation=_explanation(model, verdict, chosen) if explain else UNSET,
            )
        )
    return made


def _explanation(model: Model, verdict: Verdict, use: int) -> reports.Explanation:
    present = ~np.isnan(verdict.values)
    slots, values = verdict.slots[present], verdict.values[present]
    vector = max(verdict.winner, 0) if model.labels.multiclass else 0
    bias, *scaled = model.memory.weights_of(use, np.append(BIAS, slots))[:, vector].tolist()
    scalers = model.memory.scalers[slots]
    parts = scaled * ((values - scalers["center"]) * scalers["scale"])
    contributions: defaultdict[str, float] = defaultdict(float)
    for slot, part in zip(slots.tolist(), parts.tolist(), strict=True):
        contributions[model.features.names[slot]] += part  # hashed features can share a slot
    strongest_first = sorted(contributions.items(), key=lambda item: -abs(item[1]))
    return reports.Explanation(bias, dict(strongest_first))
