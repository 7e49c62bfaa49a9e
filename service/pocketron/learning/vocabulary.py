"""A model's labels and features by name, kept in step with its learner's indexes and slots."""

import zlib

import numpy as np

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning import eviction
from pocketron.learning.compiled.arrays import NO_LABEL, Floats
from pocketron.learning.features.encoder import Encoder
from pocketron.learning.features.table import HASHED, HASHED_SLOTS, FeatureTable
from pocketron.learning.labels import Label, LabelSet
from pocketron.learning.learner import Learner
from pocketron.learning.sample import BIAS, CATEGORY, NUMBER, WORD
from pocketron.learning.settings import Settings


class Vocabulary:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.features = FeatureTable(settings.max_features, settings.fields or {}, settings.scale)
        self.notes = self.features.notes
        self.encoder = Encoder(self.features)
        self.learner = Learner(settings)
        self.sweep_every = eviction.interval(settings.max_features)
        self.evicts = settings.scale or settings.use != "current"  # the textbook's never does
        self.is_crowded = False
        self.version = 0  # counts what may give a sample other slots or its label another index
        self._next_look = 0  # the number of features at which warnings are next looked for
        self._hashed, self._fields = 1, {NUMBER: set[int](), CATEGORY: set[int](), WORD: set[int]()}

        classes = settings.classes or []
        self.know(LabelSet(classes, settings.multiclass, closed=bool(classes)))
        self._set_initial_weights()

    def know(self, labels: LabelSet) -> None:
        """Let these labels be predicted."""
        self.labels, self.version = labels, self.version + 1
        self.answers = [*labels.known, None]  # so that NO_LABEL, -1, finds None
        self.label_indexes = {y: index for index, y in enumerate(labels.known) if y is not None}
        self.label_indexes.update(labels.indexes)
        self.features.room = self._room_for_features(labels)
        self._take_stock()
        self.learner.grow({"labels": len(labels.known)})
        self.learner.has_predicted = False
        self.learner.sample.first_label = min(labels.indexes.values(), default=0)
        self.learner.sample.end_label = max(labels.indexes.values(), default=-1) + 1
        settings = self.settings
        is_blank = not (settings.initial_weights or settings.initial_bias)
        default = None if settings.default_label is None else labels.index(settings.default_label)
        self.learner.decision.default_label = (
            default if is_blank and default is not None else NO_LABEL
        )

    def admit(self, label: Label) -> None:
        """Know a label before any sample has it."""
        if self.labels.index(label) is None:
            labels = self.labels.admitting(label, self.settings.default_label)
            self.check_sides(labels)
            self.leave_room_for(labels)
            self.make_way_for(labels)
            self.know(labels)

    def check_sides(self, labels: LabelSet) -> None:
        """A threshold on the wrong one of "fraud" and "ok" would flag nearly everything."""
        for name in ("threshold", "flag_share"):
            if getattr(self.settings, name) is not None:
                labels.check_sides(self.settings.default_label, name)

    def leave_room_for(self, labels: LabelSet) -> None:
        named = len(self.features.slots) - HASHED_SLOTS
        if labels.multiclass and named * len(labels.known) > limits.MODEL_WEIGHTS:
            raise InputError(
                f"the label {quote(labels.known[-1])} would take the model over the limit of "
                f"{limits.MODEL_WEIGHTS:,} weights (classes times features); make a model "
                "that declares its 'classes', or has a lower 'max_features'",
                0,
            )
        self.features.room = self._room_for_features(labels)

    def make_way_for(self, labels: LabelSet) -> None:
        """Before the sample that brings one of these labels, which is predicted without it."""
        learner, sample = self.learner, self.learner.sample
        learner.grow({"labels": len(labels.known)})
        if not labels.multiclass and not self.labels.indexes.items() <= labels.indexes.items():
            for each in learner.parts.values():
                each.swap_labels()
            for name in ("current", "pocket"):  # initial weights keep their meaning
                learner.perceptron.sets[name] += 2 * self._initial_weights()
            sample.first_label, sample.end_label = 1 - sample.first_label, 2 - sample.first_label

    def keep_growth(self) -> None:
        """Keep the features that were added to the table, and give them weights."""
        self.version += self.features.has_grown  # a field's habit may have changed
        sorts, end, sample = self.features.commit(), len(self.features.names), self.learner.sample
        if end > self.learner.room["slots"]:
            self.learner.grow({"slots": end})
        if sorts:
            new = slice(end - len(sorts), end)
            sample.about["sort"][new] = [WORD if it == HASHED else it for it in sorts]
            sample.scaler.features["fixed"][new] = [it in (CATEGORY, WORD) for it in sorts]
            self.hash_names()
        self._take_stock()

    def undo_growth(self) -> None:
        self.features.room = self._room_for_features(self.labels)
        if self.features.has_grown:
            self.features.undo()

    def hash_names(self) -> None:
        """Of new features. Only a blend's members go by them."""
        if self.settings.use != "blend":
            return
        names, about, fields = self.features.names, self.learner.sample.about, self._fields
        for slot in range(self._hashed, len(names)):
            if (sort := int(about["sort"][slot])) != WORD:
                field = zlib.crc32(self.features.field_of(names[slot], sort).encode()) or 1
                about[slot] = zlib.crc32(names[slot].encode()), field, sort
                fields[sort].add(field)
        self._hashed = len(names)
        counts = {"number fields": len(fields[NUMBER]), "category fields": len(fields[CATEGORY])}
        if any(count > self.learner.room[name] for name, count in counts.items()):
            self.learner.grow(counts)

    def sweep_if_due(self) -> None:
        learner, table = self.learner, self.features
        if learner.steps % self.sweep_every == 0:
            kept = 1 + len(self.settings.initial_weights or ())
            if stale := eviction.stalest(table, learner.sample.scaler, kept, self.sweep_every):
                moves = *table.remove(stale), len(table.names)
                for each in learner.parts.values():
                    each.move_slots(*moves)
                learner.evicted += len(stale)
                learner.sample.known_slots = self._hashed = len(table.names)
                self._next_look, self.version = 0, self.version + 1
                self._take_stock()

    def _take_stock(self) -> None:
        table, size = self.features, len(self.features.slots)
        self.is_crowded = self.evicts and eviction.is_crowded(table)
        if size >= self._next_look:
            self.notes.has_news = True
            self._next_look = size + min(size + 1, 16_384)
            if size < table.room:
                self._next_look = min(self._next_look, table.room)

    def _room_for_features(self, labels: LabelSet) -> int:
        """Features may fill half the limit on weights, which leaves room for classes to come."""
        vectors = max(len(labels.known), 1) if labels.multiclass else 1
        return min(self.settings.max_features, limits.MODEL_WEIGHTS // (2 * vectors))

    def _initial_weights(self) -> Floats:
        initial = np.zeros(self.learner.perceptron.sets.shape)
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
            self.features.add(name, field, self.features.sort_of(field) if equals else NUMBER)
        self.keep_growth()
        learner = self.learner
        learner.perceptron.sets["current"] = initial = self._initial_weights()
        learner.sample.known_slots = len(self.features.names)
        learner.mixer.on_trial = learner.sample.mixed and bool(initial.any())
