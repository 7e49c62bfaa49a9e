"""Predictions, with their reasons."""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any

from msgspec import UNSET, UnsetType

from pocketron import limits
from pocketron.errors import InputError, TooLargeError
from pocketron.learning.indexes import SERVED
from pocketron.learning.model import Model, Outcome
from pocketron.learning.reports import types
from pocketron.learning.reports.explanation import explanation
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
        try:
            label = model.predict_one(x, chosen)
        except InputError as error:
            raise error.at(len(made)) from None
        score, chances = learner.sample.score, learner.sample.scores[SERVED].tolist()
        unsure = _is_unsure(model, chances)
        made.append(
            types.Prediction(
                label,
                score,
                types.set_name(chosen),
                samples,
                stale,
                _listed(model.unknown_fields(), batch_size or len(xs)),
                _probabilities(model, chances, top),
                explanation(model, chosen, label, score, restricted) if explain else UNSET,
                unsure=unsure,
            )
        )
    return made


def predictions_of(
    model: Model, xs: list[Any], outcome: Outcome, top: int | None
) -> list[types.Prediction]:
    """Of samples that the model has just answered."""
    unknown = []
    for x in xs:
        model.read(x)
        unknown.append(_listed(model.unknown_fields(), len(xs)))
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
            unsure=_is_unsure(model, chances),
        )
        for (served, score, use), chances, fields in zip(
            rows[["served", "score", "use"]].tolist(),
            scores[:, SERVED].tolist(),
            unknown,
            strict=True,
        )
    ]


def _is_unsure(model: Model, chances: list[float]) -> bool | UnsetType:
    """A model that knows under two labels has nothing to be sure by."""
    if (least := model.settings.min_probability) is None:
        return UNSET
    shown = model.labels.shown
    return len(shown) < 2 or max(chances[: len(shown)]) < least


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
            model.read(x)
            model.encoder.encode(False)
            features = model.learner.sample.size
            paired = min(features, limits.PAIRED_FEATURES) if model.settings.use == "blend" else 0
            size += features + paired * (paired - 1) // 2
        if size > limits.REPLY_CONTRIBUTIONS:
            raise TooLargeError(
                f"the explanations would be over the limit of {limits.REPLY_CONTRIBUTIONS:,} "
                "contributions; send the samples in parts"
            )


def _probabilities(model: Model, chances: list[float], top: int | None) -> list[types.Probability]:
    found = [types.Probability(label, chances[index]) for index, label in model.labels.shown]
    return found if top is None else sorted(found, key=lambda each: -each.probability)[:top]
