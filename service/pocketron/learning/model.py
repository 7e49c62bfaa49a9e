"""A model: its settings, labels, features and arrays. It learns a batch whole or not at all."""

import threading
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning import eviction, said
from pocketron.learning.batch import Batch, Inputs, factorize, read_weight, read_weights
from pocketron.learning.blend.blend import Blend
from pocketron.learning.editions import Edition, latest
from pocketron.learning.features.encoder import Encoded, Encoder
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.kernel import entry_points as kernel
from pocketron.learning.kernel.arrays import Arrays
from pocketron.learning.kernel.columns import AUTO, BIAS, BLEND, USES, Floats, Integers, Records
from pocketron.learning.kernel.imbalance import comes_sorted
from pocketron.learning.labels import Label, LabelSet
from pocketron.learning.settings import Settings, Use

_NOTHING = np.zeros(0)


class Verdict(NamedTuple):
    winner: int  # the index of a label
    score: float
    probabilities: list[float]  # by label
    unknown_fields: list[str]
    use: int  # the set of weights, or the blend, that answered
    slots: Integers
    values: Floats  # good until the next sample


class _Part(NamedTuple):
    """A stretch of a batch, and the labels that are known once it is learned."""

    encoded: Encoded
    said: Floats
    labels: LabelSet


class Model:
    """Threads that share a model hold its `lock` around every use."""

    def __init__(self, settings: Settings, edition: Edition | None = None) -> None:
        self.settings = settings
        self.edition = edition or latest()
        self.features = FeatureTable(settings.max_features, self.edition, settings.fields or {})
        self.notes = self.features.notes
        self.encoder = Encoder(self.features)
        self.arrays = Arrays.blank(settings, self.edition)
        self.blend: Blend | None = None
        self.lock = threading.Lock()
        self._use = USES[settings.use]
        self._evicts = bool(self.arrays.rules["evicts"][0])
        self._sweep_every = eviction.interval(self.features, settings.max_features)
        self._is_crowded = False
        # The latest batch that was checked, already encoded, until its slots or labels may change.
        self._checked: tuple[Inputs, list[_Part]] | None = None
        self._next_look = 0  # the number of features at which warnings are next looked for
        self.warnings_told: set[object] = set()

        classes = settings.classes or []
        self.know(LabelSet(classes, settings.multiclass, closed=bool(classes)))
        self._set_initial_weights()
        if settings.use == "blend":
            self.blend = Blend(self.features, self.arrays, settings.neighbors)

    @property
    def samples(self) -> int:
        return int(self.arrays.progress["samples"][0])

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
        try:
            slots, values = self.encoder.sample(x)
        except BaseException:
            self._undo_growth()
            raise
        if self.features.has_grown:
            self.keep_growth()
        if self.blend is None:
            mistakes = kernel.learn_one(self.arrays, label, w, slots, values)
        elif kernel.any_too_large(values, self.edition.magnitude):
            mistakes = kernel.TOO_LARGE
        else:
            mistakes = self.blend.learn_one(self.arrays, label, w, slots, values)
        if mistakes:
            if mistakes == kernel.TOO_LARGE:
                raise self.encoder.too_large(slots, values)
            self._look_for_runs()
        if self._is_crowded:
            self._sweep_if_due()
        return mistakes

    def learn(self, batch: Batch) -> int:
        """Learn the samples in order, or refuse them all. Gives the number of mistakes."""
        return self.learn_rows(batch)[0]

    def learn_rows(self, batch: Batch) -> tuple[int, list[Records]]:
        """Also gives the kernel's rows, which say how each sample was predicted."""
        checked, self._checked = self._checked, None
        try:
            is_checked = checked and checked[0] is batch.xs and not batch.given
            parts = checked[1] if checked and is_checked else self._prepare(batch)
        except BaseException:
            self._undo_growth()
            raise
        size, every = len(batch.xs), self._sweep_every
        sweeps = range(every - self.samples % every, size, every)
        if sweeps and self._evicts and eviction.is_crowded(self.features):
            self._undo_growth()  # a sweep moves slots, so what follows it must be read anew
            done = [self.learn_rows(batch.between(*cut)) for cut in pairwise([0, *sweeps, size])]
            return sum(count for count, _ in done), [part for _, rows in done for part in rows]
        self.keep_growth()
        mistakes = 0
        learn = kernel.learn if self.blend is None else self.blend.learn
        for encoded, earlier, labels in parts:
            if labels is not self.labels:
                self._make_way_for(labels)
            mistakes += learn(self.arrays, *encoded, earlier)
            if labels is not self.labels:
                self.know(labels)
        self._look_for_runs()
        if self._is_crowded and size:
            self._sweep_if_due()
        return mistakes, [part.encoded.rows for part in parts]

    def check(self, batch: Batch) -> bool:
        """Refuse the batch as `learn` would. True if it brings a new label or field."""
        fields = len(self.features.kinds)
        try:
            parts = self._prepare(batch)
            new_label = any(part.labels is not self.labels for part in parts)
            if not (new_label or self.features.has_grown):
                self._checked = batch.xs, parts
            return new_label or len(self.features.kinds) > fields
        finally:
            self._undo_growth()

    def check_one(self, x: Any, y: Label, w: float) -> bool:
        """As `check`, only sooner."""
        if y not in self._label_indexes:
            return self.check(Batch([x], [y], [w]))
        unknown: list[str] = []
        self.encoder.checked(x, unknown)
        return bool(unknown)

    def predict_label(self, x: Any) -> Label | None:
        """The label that `predict_one` would give, only sooner."""
        if self.blend is not None:
            if self.blend.is_on_trial:
                return self.answers[self.predict_one(x, BLEND).winner]
            return self.answers[self.blend.predict_label(self.arrays, *self.encoder.checked(x, []))]
        slots, values = self.encoder.sample(x, [])
        winner, _ = kernel.predict_one(self.arrays, self._use, slots, values, _NOTHING)
        if winner == kernel.TOO_LARGE:
            raise self.encoder.too_large(slots, values)
        return self.answers[winner]

    def predict_one(self, x: Any, use: int) -> Verdict:
        unknown: list[str] = []
        slots, values = self.encoder.sample(x, unknown)
        shares = np.zeros(len(self.arrays.classes))
        if use == BLEND and self.blend:
            if kernel.any_too_large(values, self.edition.magnitude):
                raise self.encoder.too_large(slots, values)
            winner, score = self.blend.predict_one(self.arrays, slots, values, shares)
            if not self.blend.is_on_trial:
                return Verdict(winner, score, shares.tolist(), unknown, use, slots, values)
            use = self.resolve("auto")
        winner, score = kernel.predict_one(self.arrays, use, slots, values, shares)
        if winner == kernel.TOO_LARGE:
            raise self.encoder.too_large(slots, values)
        return Verdict(winner, score, shares.tolist(), unknown, use, slots, values)

    def predict(self, xs: Inputs) -> tuple[list[Label | None], Floats]:
        """Each sample's label, and the probabilities by sample and label."""
        encoded = self.encoder.batch(xs, grow=False)
        probabilities = np.zeros((len(xs), len(self.arrays.classes)))
        if self.blend and not self.blend.is_on_trial:
            self.blend.predict(self.arrays, *encoded, probabilities)
        else:
            kernel.predict(self.arrays, AUTO if self.blend else self._use, *encoded, probabilities)
        return [self.answers[winner] for winner in encoded.rows["label"].tolist()], probabilities

    def resolve(self, use: Use | None = None) -> int:
        """What `use`, or else the model's own setting, stands for now."""
        if use == "blend" and self.blend is None:
            raise InputError("this model has no blend; set its 'use' to 'blend' first")
        return kernel.resolve(self.arrays, self._use if use is None else USES[use])

    def become(self, other: "Model") -> None:
        """Take another's place, for threads that hold this object and wait for its lock."""
        vars(self).update(vars(other), lock=self.lock)

    def know(self, labels: LabelSet) -> None:
        """Let these labels be predicted."""
        self.labels, self._checked = labels, None
        self.answers = [*labels.known, None]  # so that NO_LABEL, -1, finds None
        self._label_indexes = {y: index for index, y in enumerate(labels.known) if y is not None}
        self._label_indexes.update(labels.indexes)
        self.features.room = self._room_for_features(labels)
        self._take_stock()
        self._make_room(len(labels.known))
        progress = self.arrays.progress
        progress["first_label"] = min(labels.indexes.values(), default=0)
        progress["end_label"] = max(labels.indexes.values(), default=-1) + 1

    def keep_growth(self) -> None:
        """Keep the features that were added to the table, and give them weights."""
        indicators = self.features.commit()
        if self.blend or len(self.features.names) > len(self.arrays.scalers):
            self._make_room()
        if indicators:  # they are in a row, unless new numbers came between them
            first, last = indicators[0], indicators[-1]
            rows = slice(first, last + 1) if last - first < len(indicators) else indicators
            self.arrays.scalers["fixed"][rows] = True
        self._take_stock()

    def _make_room(self, labels: int = 0) -> None:
        self.arrays = self.arrays.with_room(len(self.features.names), labels)
        if self.blend:
            self.blend.keep_up(self.arrays)

    def _look_for_runs(self) -> None:
        if "sorted" not in self.warnings_told and comes_sorted(self.arrays):
            self.notes.has_news = True

    def _take_stock(self) -> None:
        table, size = self.features, len(self.features.slots)
        self._is_crowded = self._evicts and eviction.is_crowded(table)
        if size >= self._next_look:
            self.notes.has_news = True
            self._next_look = size + min(size + 1, 16_384)
            if size < table.room:
                self._next_look = min(self._next_look, table.room)

    def _sweep_if_due(self) -> None:
        if self.samples % self._sweep_every == 0:
            kept = 1 + len(self.settings.initial_weights or ())
            stale = eviction.stalest(self.features, self.arrays, kept, self._sweep_every)
            if stale:
                moves = *self.features.remove(stale), len(self.features.names)
                self.arrays.move_slots(*moves)
                if self.blend:
                    self.blend.move_slots(*moves)
                self.arrays.progress["evicted"] += len(stale)
                self.encoder.drop_outdated_layouts()
                self._next_look, self._checked = 0, None
                self._take_stock()

    def _undo_growth(self) -> None:
        self.features.room = self._room_for_features(self.labels)
        if self.features.has_grown:
            self.features.undo()
            self.encoder.drop_outdated_layouts()

    def _prepare(self, batch: Batch) -> list[_Part]:
        """Read the whole batch, which leaves its new features on trial."""
        size = len(batch.xs)
        if len(batch.labels) != size or (batch.weights is not None and len(batch.weights) != size):
            raise InputError(f"there are {size:,} samples, but not as many labels or weights")
        weights = None if batch.weights is None else read_weights(batch.weights)
        distinct, codes = factorize(batch.labels, self.edition.classes)
        arrivals = self._arrivals(distinct)

        # A sample that brings a new label is a part of its own: it is predicted without that label.
        cuts = sorted({0, size, *arrivals, *(row + 1 for row in arrivals)})
        parts, labels = [], self.labels
        for start, end in pairwise(cuts):
            try:
                if start in arrivals:
                    self._leave_room_for(labels := arrivals[start])
                encoded = self.encoder.batch(batch.xs[start:end], grow=True)
            except InputError as error:
                raise error.at(None if error.index is None else start + error.index) from None
            indexes = np.array([labels.index(label) or 0 for _, label in distinct], np.int32)
            encoded.rows["label"] = indexes[codes[start:end]]
            if weights is not None:
                encoded.rows["weight"] = weights[start:end]
            late = batch.between(start, end).given if batch.given else None
            earlier = said.attach(encoded.rows, late, labels, self.edition) if late else _NOTHING
            parts.append(_Part(encoded, earlier, labels))
        return parts

    def _arrivals(self, distinct: list[tuple[int, Label]]) -> dict[int, LabelSet]:
        """For each row that brings a new label, the labels known from then on."""
        labels, arrivals = self.labels, {}
        for row, label in distinct:
            if labels.index(label) is None:
                try:
                    labels = arrivals[row] = labels.admitting(label, self.edition.classes)
                except InputError as error:
                    raise error.at(row) from None
        return arrivals

    def _leave_room_for(self, labels: LabelSet) -> None:
        named = len(self.features.slots) - self.edition.hashed_slots
        if labels.multiclass and named * len(labels.known) > self.edition.model_weights:
            raise InputError(
                f"the label {quote(labels.known[-1])} would take the model over the limit of "
                f"{self.edition.model_weights:,} weights (classes times features); make a model "
                "that declares its 'classes', or has a lower 'max_features'",
                0,
            )
        self.features.room = self._room_for_features(labels)

    def _room_for_features(self, labels: LabelSet) -> int:
        """Features may fill half the limit on weights, which leaves room for classes to come."""
        vectors = max(len(labels.known), 1) if labels.multiclass else 1
        return min(self.settings.max_features, self.edition.model_weights // (2 * vectors))

    def _make_way_for(self, labels: LabelSet) -> None:
        self._make_room(len(labels.known))
        if not labels.multiclass and not self.labels.indexes.items() <= labels.indexes.items():
            self.arrays.mirror(self._initial_weights())
            if self.blend:
                self.blend.mirror()

    def _initial_weights(self) -> Floats:
        initial = np.zeros(self.arrays.weights.shape)
        initial[BIAS] = self.settings.initial_bias
        for name, weight in (self.settings.initial_weights or {}).items():
            initial[self.features.slots[name]] = weight
        return initial

    def _set_initial_weights(self) -> None:
        for name in sorted(self.settings.initial_weights or ()):
            field, equals, _ = name.partition("=")
            if not equals or name in self.features.kinds:
                field, equals = name, ""
            self.features.declare(field, "category" if equals else "number")
            self.features.add(name, field, indicator=bool(equals))
        self.keep_growth()
        self.arrays.weights["current"] = self._initial_weights()
