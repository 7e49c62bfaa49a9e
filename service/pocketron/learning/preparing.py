"""Reading a whole batch before any of it is learned, which leaves its new features on trial."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pocketron import limits
from pocketron.errors import InputError
from pocketron.learning import said
from pocketron.learning.batch import Batch, factorize, read_weights
from pocketron.learning.compiled.arrays import Floats
from pocketron.learning.features.encoder import SETTLING_ROWS
from pocketron.learning.labels import Label, LabelSet
from pocketron.learning.rows import Encoded
from pocketron.learning.vocabulary import Vocabulary

NOTHING_SAID = np.zeros(0)


class Stretch(NamedTuple):
    """Of a batch, with the labels that are known once it is learned."""

    encoded: Encoded
    said: Floats
    labels: LabelSet


def prepare(model: Vocabulary, batch: Batch) -> list[Stretch]:
    size = len(batch.xs)
    if len(batch.labels) != size or (batch.weights is not None and len(batch.weights) != size):
        raise InputError(f"there are {size:,} samples, but not as many labels or weights")
    weights = None if batch.weights is None else read_weights(batch.weights)
    distinct, codes = factorize(batch.labels, limits.CLASSES)
    arrivals = _arrivals(model, distinct)

    # A sample that brings a new label is a stretch of its own: it is predicted without that label.
    settling = [SETTLING_ROWS] * (size > 8 * SETTLING_ROWS)  # the rest can then stay in columns
    cuts = sorted({0, size, *settling, *arrivals, *(row + 1 for row in arrivals)})
    stretches, labels = [], model.labels
    for start, end in pairwise(cuts):
        late = batch.between(start, end).given if batch.given else None
        repeats = {row for row, it in (late or {}).items() if it.replaces is not None}
        try:
            if start in arrivals:
                model.leave_room_for(labels := arrivals[start])
            encoded = model.encoder.batch(batch.xs[start:end], grow=True, repeats=repeats)
        except InputError as error:
            raise error.at(None if error.index is None else start + error.index) from None
        indexes = np.array([labels.index(label) or 0 for _, label in distinct], np.int16)
        encoded.rows["label"] = indexes[codes[start:end]]
        encoded.rows["is_noted"] = True
        if weights is not None:
            encoded.rows["weight"] = weights[start:end]
        earlier = said.attach(encoded.rows, late, labels) if late else NOTHING_SAID
        stretches.append(Stretch(encoded, earlier, labels))
    return stretches


def _arrivals(model: Vocabulary, distinct: list[tuple[int, Label]]) -> dict[int, LabelSet]:
    """For each row that brings a new label, the labels known from then on."""
    labels, arrivals = model.labels, {}
    for row, label in distinct:
        if labels.index(label) is None:
            try:
                labels = arrivals[row] = labels.admitting(label, model.settings.default_label)
            except InputError as error:
                raise error.at(row) from None
    if arrivals:
        model.check_sides(labels)
    return arrivals
