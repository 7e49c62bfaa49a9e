"""Which answers a person should look at, and why they were given."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from pocketron.learning.indexes import SERVED
from pocketron.learning.labels import Label
from pocketron.learning.model import Model, Outcome
from pocketron.learning.reports.explanation import explanation

MOST_REASONS = MOST_LABELS = 5


class Flag(NamedTuple):
    """What is kept of an answer that was flagged or unsure."""

    flagged: bool
    unsure: bool
    reasons: dict[str, float]
    likeliest: list[tuple[Label, float]]


def probabilities_of(model: Model, outcome: Outcome) -> list[float | None]:
    """Of the positive label; with many labels, of the one that was served."""
    served = outcome.rows["served"]
    if not model.labels.indexes:
        return [None] * len(served)
    columns = served if model.labels.multiclass else 1
    return [*outcome.scores[np.arange(len(served)), SERVED, columns].tolist()]


def flags_of(model: Model, xs: Sequence[Any], outcome: Outcome) -> dict[int, Flag]:
    """By row, for samples that the model has just answered."""
    rows, chances, labels = outcome.rows, outcome.scores[:, SERVED], model.labels
    default, least = model.settings.default_label, model.settings.min_probability
    usual = (None if default is None else labels.index(default)) if labels.multiclass else 0
    has_choice = len(labels.indexes) > 1
    flagged = (rows["served"] != usual) & (has_choice and usual is not None)
    unsure = chances.max(axis=1) * has_choice < (least or 0.0)
    found = {}
    for row in np.flatnonzero(flagged | unsure).tolist():
        served, score, use = rows[["served", "score", "use"]][row].tolist()
        model.predict_one(xs[row], use)
        shares = explanation(model, use, model.answers[served], score, False).contributions
        reasons = {name: share for name, share in islice(shares.items(), MOST_REASONS) if share}
        ranked = sorted(labels.shown, key=lambda shown: -chances[row, shown[0]])[:MOST_LABELS]
        likeliest = [(label, float(chances[row, index])) for index, label in ranked]
        found[row] = Flag(bool(flagged[row]), bool(unsure[row]), reasons, likeliest)
    return found
