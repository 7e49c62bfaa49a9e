"""Predictions, with their reasons."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any

import numpy as np
from msgspec import UNSET

from pocketron import limits
from pocketron.errors import InputError, TooLargeError
from pocketron.learning.compiled.arrays import Floats
from pocketron.learning.labels import Label
from pocketron.learning.learner import BLEND, LINEAR
from pocketron.learning.members.shapes import MOST_PAIRED
from pocketron.learning.model import Model, Outcome
from pocketron.learning.reports import privacy, types
from pocketron.learning.sample import OUTPUTS, SERVED
from pocketron.learning.settings import Use

_NAME_OVERHEAD = 4  # its quotes and its comma


def predictions(
    model: Model,
    xs: Sequence[Any],
    use: Use | None = None,
    explain: bool = False,
    stale: bool = False,
    top: int | None = None,
    restricted: bool = False,
    batch_size: int | None = None,
) -> list[types.Prediction]:
    """If they are `restricted`, explanations hide what could be one person's data."""
    chosen, samples, learner = model.resolve(use), model.samples, model.learner
    made: list[types.Prediction] = []
    for x in xs:
        unknown: list[str] = []
        try:
            label = model.predict_one(x, unknown, chosen)
        except InputError as error:
            raise error.at(len(made)) from None
        score, chances = learner.row["score"].item(), learner.sample.scores[SERVED]
        made.append(
            types.Prediction(
                label,
                score,
                types.set_name(chosen),
                samples,
                stale,
                _listed(unknown, batch_size or len(xs)),
                _probabilities(model, chances, top),
                _explanation(model, chosen, label, score, restricted) if explain else UNSET,
            )
        )
    return made


def predictions_of(
    model: Model, xs: list[Any], outcome: Outcome, top: int | None
) -> list[types.Prediction]:
    """Of samples that the model has just answered."""
    unknown: list[list[str]] = [[] for _ in xs]
    for x, fields in zip(xs, unknown, strict=True):
        if type(x) is not dict or not x.keys() <= model.features.kinds.keys():
            model.encoder.sample(x, fields)
            fields[:] = _listed(fields, len(xs))
    samples, (_, rows, scores) = model.samples, outcome
    return [
        types.Prediction(
            model.answers[served],
            score,
            types.set_name(use),
            samples,
            False,
            fields,
            _probabilities(model, chances, top),
        )
        for (served, score, use), chances, fields in zip(
            rows[["served", "score", "use"]].tolist(), scores[:, SERVED], unknown, strict=True
        )
    ]


def _listed(unknown: list[str], samples: int) -> list[str]:
    """As many as fit a sample's share of the reply. A short list can make many long names."""
    if not unknown:
        return unknown
    ends = [*accumulate(len(field) + _NAME_OVERHEAD for field in unknown)]
    return unknown[: max(bisect_right(ends, limits.REQUEST_BYTES // samples), 1)]


def check_explanations(model: Model, xs: Sequence[Any]) -> None:
    """Before they are made. Each contribution may have a name far longer than what was sent."""
    size = 0
    for x in xs if len(xs) > 1 else ():
        with suppress(InputError):  # predicting it will say so
            features = len(model.encoder.sample(x, [])[1])
            paired = min(features, MOST_PAIRED) if model.settings.use == "blend" else 0
            size += features + paired * (paired - 1) // 2
        if size > limits.REPLY_CONTRIBUTIONS:
            raise TooLargeError(
                f"the explanations would be over the limit of {limits.REPLY_CONTRIBUTIONS:,} "
                "contributions; send the samples in parts"
            )


def _probabilities(model: Model, chances: Floats, top: int | None) -> list[types.Probability]:
    by_index = chances.tolist()
    found = [types.Probability(label, by_index[index]) for index, label in model.labels.shown]
    return found if top is None else sorted(found, key=lambda each: -each.probability)[:top]


def _explanation(
    model: Model, use: int, label: Label | None, score: float, restricted: bool
) -> types.Explanation:
    """Of the sample just predicted. A blend's has each feature's share of each output."""
    learner, sample = model.learner, model.learner.sample
    features = sample.features[: sample.size + 1]
    names = [model.features.names[slot] for slot in features["slot"].tolist()]
    general = privacy.general_names(model, features["slot"]) if restricted else [None] * len(names)
    vector = model.labels.index(label) or 0 if sample.multiclass and label is not None else 0
    shares: defaultdict[str, float] = defaultdict(float)  # hashed features can share a slot
    if use != BLEND:
        if use == LINEAR and not (sample.multiclass or sample.is_padded):
            # Far quicker than mixing all the members' weights.
            slots, values = features["slot"][:-1].astype(np.int64), features["value"][:-1].copy()
            bias, *scores = model.scores_alone(slots, values, use).tolist()
            amounts = [*(each - bias for each in scores), bias]
        else:
            weights = learner.weights_of(use, features["slot"])[:, vector]
            amounts = (weights * features["scaled"]).tolist()
        for hidden, name, amount in zip(general, names, amounts, strict=True):
            shares[hidden or name] += amount
    for row, (member, output, weight) in enumerate(learner.outputs() if use == BLEND else ()):
        logits = sample.scores[OUTPUTS + row]
        logit = logits[vector] if sample.multiclass else logits[1] - logits[0]
        parts = list(member.explain(sample, output, vector))
        total, size = sum(part for _, part in parts), sum(abs(part) for _, part in parts)
        for places, part in parts if logit and abs(total) > 1e-9 * size else ():
            if isinstance(places, str):
                title = places
            else:
                hidden = next((general[at] for at in places if general[at]), None)
                title = hidden or " & ".join(names[at] for at in places)
            shares[title] += float(weight * logit) * part / total
    bias = shares.pop("", 0.0)  # the intercept's slot has no name
    bias = score - math.fsum(shares.values()) if use == BLEND else bias
    return types.Explanation(bias, dict(sorted(shares.items(), key=lambda it: -abs(it[1]))))
