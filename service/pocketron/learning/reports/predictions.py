"""Predictions, with their reasons."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import UNSET

from pocketron.errors import InputError
from pocketron.learning import said
from pocketron.learning.batch import Answer
from pocketron.learning.blend.explaining import contributions as blend_contributions
from pocketron.learning.kernel.columns import BIAS, BLEND, SETS
from pocketron.learning.model import Model, Verdict
from pocketron.learning.reports import types
from pocketron.learning.settings import Use


def predictions(
    model: Model,
    xs: Sequence[Any],
    use: Use | None = None,
    explain: bool = False,
    stale: bool = False,
    top: int | None = None,
    answers: list[Answer] | None = None,
) -> list[types.Prediction]:
    """Given a list, it adds to it the `answers` that late labels are judged by."""
    chosen, samples, shown = model.resolve(use), model.samples, model.labels.shown
    made: list[types.Prediction] = []
    for x in xs:
        try:
            verdict = model.predict_one(x, chosen)
        except InputError as error:
            raise error.at(len(made)) from None
        probabilities = [types.Probability(label, verdict.probabilities[i]) for i, label in shown]
        if top is not None:
            probabilities = sorted(probabilities, key=lambda each: -each.probability)[:top]
        if answers is not None:
            answers.append(_answer(model, verdict, with_voices=chosen == BLEND))
        made.append(
            types.Prediction(
                label=model.answers[verdict.winner],
                score=verdict.score,
                use=types.set_name(chosen),
                samples=samples,
                stale=stale,
                unknown_fields=verdict.unknown_fields,
                probabilities=probabilities,
                explanation=_explanation(model, verdict) if explain else UNSET,
            )
        )
    return made


def _answer(model: Model, verdict: Verdict, with_voices: bool) -> Answer:
    rows: list[Any] = [model.arrays.scores[: len(SETS)], [verdict.probabilities]]
    if with_voices and model.blend:
        rows.append(model.blend.voices(len(verdict.probabilities)))
    return Answer(model.answers[verdict.winner], said.pack(np.concatenate(rows), model.labels))


def _explanation(model: Model, verdict: Verdict) -> types.Explanation:
    if verdict.use == BLEND and model.blend:
        label, state = max(verdict.winner, 0) if model.labels.multiclass else 1, model.blend.state
        state.now["explained"] = label
        shares = np.zeros(len(verdict.probabilities))
        model.blend.predict_one(model.arrays, verdict.slots, verdict.values, shares)
        by_name = blend_contributions(model.arrays, state, model.features.names, label)
        return _strongest_first(verdict.score - math.fsum(by_name.values()), by_name)
    present = ~np.isnan(verdict.values)
    slots, values = verdict.slots[present], verdict.values[present]
    vector = max(verdict.winner, 0) if model.labels.multiclass else 0
    bias, *scaled = model.arrays.weights_of(verdict.use, np.append(BIAS, slots))[:, vector].tolist()
    scalers = model.arrays.scalers[slots]
    parts = scaled * ((values - scalers["center"]) * scalers["scale"])
    contributions: defaultdict[str, float] = defaultdict(float)
    for slot, part in zip(slots.tolist(), parts.tolist(), strict=True):
        contributions[model.features.names[slot]] += part  # hashed features can share a slot
    return _strongest_first(bias, contributions)


def _strongest_first(bias: float, contributions: dict[str, float]) -> types.Explanation:
    return types.Explanation(bias, dict(sorted(contributions.items(), key=lambda it: -abs(it[1]))))
