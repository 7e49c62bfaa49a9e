"""A model: its settings, labels, features and memory. It learns a batch whole or not at all."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning import kernel
from pocketron.learning.batch import (
    Batch,
    Inputs,
    Matrix,
    factorize,
    read_weight,
    read_weights,
)
from pocketron.learning.encoding import Encoded, encode, encode_one
from pocketron.learning.features import FeatureTable
from pocketron.learning.labels import Label, LabelSet
from pocketron.learning.layout import Layout
from pocketron.learning.memory import BIAS, NO_LABEL, USES, Floats, Integers, Memory
from pocketron.learning.settings import Settings, Use
from pocketron.learning.tuning import Tuning

_NO_PROBABILITIES = np.zeros(0)


class Verdict(NamedTuple):
    winner: int  # the index of a label
    score: float
    probabilities: list[float]  # by label
    unknown_fields: list[str]
    slots: Integers
    values: Floats  # good until the next sample


class Model:
    def __init__(self, settings: Settings, tuning: Tuning | None = None) -> None:
        self.settings = settings
        self.tuning = tuning or Tuning()
        self.features = FeatureTable(settings.max_features, self.tuning.hashed_slots)
        self.memory = Memory.blank(settings, self.tuning)
        self.layout: Layout | None = None
        self._use = USES[settings.use]
        self._last_keys: object = None

        for field, kind in (settings.fields or {}).items():
            self.features.declare(field, kind)
        classes = settings.classes or []
        self.know(LabelSet(classes, settings.multiclass, closed=bool(classes)))
        self.features.room = self.room_for_features(self.labels)
        self._set_initial_weights()

    @property
    def samples(self) -> int:
        return int(self.memory.progress["samples"][0])

    def learn_one(self, x: Any, y: Any, w: Any = 1.0) -> int:
        """Learn one sample as `learn` would, only sooner. Gives 1 for a mistake, else 0."""
        if type(w) is not float or not 0 < w <= limits.MAGNITUDE:
            w = read_weight(w)
        try:
            label = self._label_indexes[y]
        except (KeyError, TypeError):
            try:
                return self.learn(Batch([x], [y], [w]))
            except InputError as error:
                raise error.at(None) from None
        if (layout := self.layout) and (values := layout.read(x)) is not None:
            mistakes = kernel.learn_one(self.memory, label, w, layout.slots, values)
            if mistakes != kernel.TOO_LARGE:  # or else the general path names the field
                return mistakes
        with self.features.growing() as indicators:
            slots, values = encode_one(self.features, x)
        self._make_room(indicators)
        self._watch_for_layout(x)
        return kernel.learn_one(self.memory, label, w, slots, values)

    def learn(self, batch: Batch) -> int:
        """Learn the samples in order, or refuse them all. Gives the number of mistakes."""
        xs, size = self._packed(batch.xs), len(batch.xs)
        if len(batch.labels) != size or (batch.weights is not None and len(batch.weights) != size):
            raise InputError(f"there are {size:,} samples, but not as many labels or weights")
        weights = None if batch.weights is None else read_weights(batch.weights)
        distinct, codes = factorize(batch.labels)
        arrivals = self._arrivals(distinct)

        # A sample that brings a new label is a part of its own: it is predicted without that label.
        cuts = sorted({0, size, *arrivals, *(row + 1 for row in arrivals)})
        with self.features.growing() as indicators:
            parts = [self._encode_part(xs, *cut, arrivals.get(cut[0])) for cut in pairwise(cuts)]
        self._make_room(indicators)
        for x in () if isinstance(xs, Matrix) else xs[-2:]:
            self._watch_for_layout(x)

        mistakes = 0
        for (start, end), part in zip(pairwise(cuts), parts, strict=True):
            labels = arrivals.get(start, self.labels)
            self._prepare_for(labels)
            indexes = np.array([labels.index(label) or 0 for _, label in distinct], np.int32)
            part.rows["label"] = indexes[codes[start:end]]
            if weights is not None:
                part.rows["weight"] = weights[start:end]
            for row, given in (batch.given or {}).items():
                if start <= row < end:
                    index = None if given is None else labels.index(given)
                    part.rows["given"][row - start] = NO_LABEL if index is None else index
            mistakes += kernel.learn(self.memory, *part)
            if labels is not self.labels:
                self.know(labels)
        return mistakes

    def predict_label(self, x: Any) -> Label | None:
        """The label that `predict_one` would give, only sooner."""
        memory, use = self.memory, self._use
        if (layout := self.layout) and (values := layout.read(x)) is not None:
            winner, _ = kernel.predict_one(memory, use, layout.slots, values, _NO_PROBABILITIES)
            if winner != kernel.TOO_LARGE:
                return self.answers[winner]
        slots, values = encode_one(self.features, x, unknown=[])
        return self.answers[kernel.predict_one(memory, use, slots, values, _NO_PROBABILITIES)[0]]

    def predict_one(self, x: Any, use: int) -> Verdict:
        shares = np.zeros(len(self.memory.label_counts))
        if (layout := self.layout) and (values := layout.read(x)) is not None:
            winner, score = kernel.predict_one(self.memory, use, layout.slots, values, shares)
            if winner != kernel.TOO_LARGE:
                return Verdict(winner, score, shares.tolist(), [], layout.slots, values)
        unknown: list[str] = []
        slots, values = encode_one(self.features, x, unknown)
        winner, score = kernel.predict_one(self.memory, use, slots, values, shares)
        return Verdict(winner, score, shares.tolist(), unknown, slots, values)

    def predict(self, xs: Inputs) -> tuple[list[Label | None], Floats]:
        """Each sample's label, and the probabilities by sample and label."""
        encoded = encode(self.features, self._packed(xs), grow=False)
        probabilities = np.zeros((len(xs), len(self.memory.label_counts)))
        kernel.predict(self.memory, self._use, *encoded, probabilities)
        return [self.answers[winner] for winner in encoded.rows["label"].tolist()], probabilities

    def resolve(self, use: Use | None = None) -> int:
        """The set of weights that `use`, or else the model's own setting, stands for now."""
        return kernel.resolve(self.memory, self._use if use is None else USES[use])

    def know(self, labels: LabelSet) -> None:
        """Let these labels be predicted."""
        self.labels = labels
        self.answers = [*labels.known, None]  # so that NO_LABEL, -1, finds None
        self._label_indexes = {label: index for index, label in labels.shown}
        self._label_indexes.update(labels.indexes)
        self.memory = self.memory.with_room(len(self.features.names), len(labels.known))
        progress = self.memory.progress
        progress["first_label"] = min(labels.indexes.values(), default=0)
        progress["end_label"] = max(labels.indexes.values(), default=-1) + 1

    def _packed(self, xs: Inputs) -> Inputs:
        if self.layout is None or isinstance(xs, Matrix):
            return xs
        return self.layout.read_all(xs) or xs

    def _arrivals(self, distinct: list[tuple[int, Label]]) -> dict[int, LabelSet]:
        """For each row that brings a new label, the labels known from then on."""
        labels, arrivals = self.labels, {}
        for row, label in distinct:
            if labels.index(label) is None:
                try:
                    labels = arrivals[row] = labels.admitting(label)
                except InputError as error:
                    raise error.at(row) from None
        return arrivals

    def _encode_part(self, xs: Inputs, start: int, end: int, labels: LabelSet | None) -> Encoded:
        if labels is not None and labels.multiclass:
            named = len(self.features.slots) - self.tuning.hashed_slots
            if named * len(labels.known) > limits.MODEL_WEIGHTS:
                raise InputError(
                    f"the label {quote(labels.known[-1])} would take the model over the limit of "
                    f"{limits.MODEL_WEIGHTS:,} weights (classes times features); make a model "
                    "that declares its 'classes', or has a lower 'max_features'",
                    start,
                )
            self.features.room = self.room_for_features(labels)
        try:
            return encode(self.features, xs[start:end], grow=True)
        except InputError as error:
            raise error.at(None if error.index is None else start + error.index) from None

    def room_for_features(self, labels: LabelSet) -> int:
        """Features may fill half the limit on weights, which leaves room for classes to come."""
        vectors = max(len(labels.known), 1) if labels.multiclass else 1
        return min(self.settings.max_features, limits.MODEL_WEIGHTS // (2 * vectors))

    def _make_room(self, new_indicators: list[int]) -> None:
        if len(self.features.names) > len(self.memory.scalers):
            self.memory = self.memory.with_room(len(self.features.names), 0)
        if new_indicators:
            self.memory.scalers["fixed"][new_indicators] = True

    def _watch_for_layout(self, x: Any) -> None:
        """Two samples in a row with the same keys are worth a shortcut."""
        if type(x) in (dict, list):
            keys = frozenset(x) if type(x) is dict else len(x)
            if keys == self._last_keys:
                self.layout = Layout.of(self.features, x) or self.layout
            self._last_keys = keys

    def _prepare_for(self, labels: LabelSet) -> None:
        self.memory = self.memory.with_room(0, len(labels.known))
        if not labels.multiclass and not self.labels.indexes.items() <= labels.indexes.items():
            self._change_sides()

    def _change_sides(self) -> None:
        """The first label turned out to belong on the other side: mirror what it taught."""
        memory, progress = self.memory, self.memory.progress
        initial = np.zeros(memory.weights.shape)
        for slot, weight in self._initial_weights():
            initial[slot] = weight
        for name in ("current", "pocket"):
            memory.weights[name] = 2 * initial - memory.weights[name]
        memory.weights["lag"] = 0.0 - memory.weights["lag"]
        memory.confusion[:] = memory.confusion[::-1, [1, 0, 2]]
        memory.label_counts[:] = memory.label_counts[[1, 0]]
        for name in ("first_label", "commonest_label", "previous_label"):
            progress[name] = 1 - progress[name]
        progress["end_label"] = progress["first_label"] + 1

    def _initial_weights(self) -> list[tuple[int, float]]:
        named = (self.settings.initial_weights or {}).items()
        by_slot = [(self.features.slots[name], weight) for name, weight in named]
        return [(BIAS, self.settings.initial_bias), *by_slot]

    def _set_initial_weights(self) -> None:
        with self.features.growing() as indicators:
            for name in sorted(self.settings.initial_weights or ()):
                field, equals, _ = name.partition("=")
                if not equals or name in self.features.kinds:
                    field, equals = name, ""
                self.features.declare(field, "category" if equals else "number")
                self.features.add(name, field, indicator=bool(equals))
        self._make_room(indicators)
        for slot, weight in self._initial_weights():
            self.memory.weights["current"][slot] = weight
