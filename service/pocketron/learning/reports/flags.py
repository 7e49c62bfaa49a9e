"""Which answers a person should look at, and why they were given."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pocketron.learning import shares
from pocketron.learning.columns import Array, Floats
from pocketron.learning.indexes import BLEND, SERVED
from pocketron.learning.labels import Label
from pocketron.learning.model import Model, Outcome
from pocketron.learning.reports.explanation import contributions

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
    listed = np.flatnonzero(flagged | unsure)
    if not len(listed):
        return {}
    find_reasons = _of_blend if model.resolve() == BLEND else _of_line
    reasons = find_reasons(model, [xs[row] for row in listed.tolist()], rows[listed])
    kinds = flagged[listed].tolist(), unsure[listed].tolist()
    flags = map(Flag, *kinds, reasons, _likeliest(model, chances[listed]))
    return dict(zip(listed.tolist(), flags, strict=True))


def _likeliest(model: Model, chances: Floats) -> list[list[tuple[Label, float]]]:
    labels = np.array([label for _, label in model.labels.shown], object)
    chances = chances[:, [index for index, _ in model.labels.shown]]
    order = np.argsort(-chances, kind="stable")[:, :MOST_LABELS]
    by_row = labels[order].tolist(), np.take_along_axis(chances, order, 1).tolist()
    return [*map(list, map(zip, *by_row))]


def _of_blend(model: Model, xs: list[Any], rows: Array) -> list[dict[str, float]]:
    found = []
    for x, served in zip(xs, rows["served"].tolist(), strict=True):
        model.predict_one(x)
        parts = contributions(model, BLEND, model.answers[served], most=MOST_REASONS + 1)
        named = [(name, share) for name, share in parts.items() if name and share]
        found.append(dict(named[:MOST_REASONS]))
    return found


def _of_line(model: Model, xs: list[Any], rows: Array) -> list[dict[str, float]]:
    """As `explanation` would give them, but each weight is found once for all the samples."""
    use, learner = model.resolve(), model.learner
    slots: list[int] = []
    values: list[float] = []
    starts = [0]
    for x in xs:
        model.read(x)
        model.encoder.encode(False)
        shares.add_terms(learner, use, slots, values)
        starts.append(len(slots))
    owners = np.repeat(np.arange(len(xs)), np.diff(starts))
    distinct, places = np.unique(np.array(slots, np.int64), return_inverse=True)
    vectors = rows["served"].clip(0)[owners] if model.labels.multiclass else 0
    parts = shares.weights_of(learner, use, distinct)[places, vectors] * values
    order = np.lexsort((-np.abs(parts), owners))
    ranks = np.arange(len(order)) - np.take(starts, owners)
    kept = order[(ranks < MOST_REASONS) & (parts[order] != 0)]
    found: list[dict[str, float]] = [{} for _ in xs]
    names = model.features.names
    for owner, place, part in zip(
        owners[kept].tolist(), kept.tolist(), parts[kept].tolist(), strict=True
    ):
        found[owner][names[slots[place]]] = part
    return found
