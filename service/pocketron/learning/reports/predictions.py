"""Predictions, with their reasons."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import UNSET

from pocketron.errors import InputError
from pocketron.learning.kernel.columns import BIAS
from pocketron.learning.model import Model, Verdict
from pocketron.learning.reports import types
from pocketron.learning.settings import Use


def predictions(
    model: Model,
    xs: Sequence[Any],
    use: Use | None = None,
    explain: bool = False,
    stale: bool = False,
) -> list[types.Prediction]:
    chosen, samples, shown = model.resolve(use), model.samples, model.labels.shown
    made: list[types.Prediction] = []
    for x in xs:
        try:
            verdict = model.predict_one(x, chosen)
        except InputError as error:
            raise error.at(len(made)) from None
        shares = verdict.probabilities
        made.append(
            types.Prediction(
                label=model.answers[verdict.winner],
                score=verdict.score,
                use=types.set_name(chosen),
                samples=samples,
                stale=stale,
                unknown_fields=verdict.unknown_fields,
                probabilities=[types.Probability(label, shares[i]) for i, label in shown],
                explanation=_explanation(model, verdict, chosen) if explain else UNSET,
            )
        )
    return made


def _explanation(model: Model, verdict: Verdict, use: int) -> types.Explanation:
    present = ~np.isnan(verdict.values)
    slots, values = verdict.slots[present], verdict.values[present]
    vector = max(verdict.winner, 0) if model.labels.multiclass else 0
    bias, *scaled = model.arrays.weights_of(use, np.append(BIAS, slots))[:, vector].tolist()
    scalers = model.arrays.scalers[slots]
    parts = scaled * ((values - scalers["center"]) * scalers["scale"])
    contributions: defaultdict[str, float] = defaultdict(float)
    for slot, part in zip(slots.tolist(), parts.tolist(), strict=True):
        contributions[model.features.names[slot]] += part  # hashed features can share a slot
    strongest_first = sorted(contributions.items(), key=lambda item: -abs(item[1]))
    return types.Explanation(bias, dict(strongest_first))
