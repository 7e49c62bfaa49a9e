"""A model's labels and features by name, kept in step with its learner's indexes and slots."""

import numpy as np

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning.columns import Floats
from pocketron.learning.features.encoder import Encoder
from pocketron.learning.features.table import HASHED_SLOTS, FeatureTable
from pocketron.learning.indexes import BIAS, CATEGORY, NO_LABEL, NUMBER, WORD
from pocketron.learning.labels import Label, LabelSet
from pocketron.learning.learner import Learner
from pocketron.learning.runner import Runner
from pocketron.learning.settings import Settings


class Vocabulary:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.features = FeatureTable(settings.max_features, settings.fields or {}, settings.scale)
        self.notes = self.features.notes
        self.learner = Learner(settings)
        self.encoder = Encoder(self.features, self.learner)
        self.runner = Runner(self.encoder, settings)
        classes = settings.classes or []
        self.know(LabelSet(classes, settings.multiclass, closed=bool(classes)))
        self._set_initial_weights()

    def know(self, labels: LabelSet) -> None:
        """Let these labels be predicted."""
        self.labels = labels
        self.answers = [*labels.known, None]  # so that NO_LABEL, -1, finds None
        indexes = {y: index for index, y in enumerate(labels.known) if y is not None}
        self.runner.label_indexes = indexes | labels.indexes
        self.leave_room_for(labels)
        self.learner.grow({"labels": len(labels.known)})
        self.runner.has_predicted = False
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
            labels = self.admitting(self.labels, label)
            self.check_sides(labels)
            self.make_way_for(labels)
            self.know(labels)

    def admitting(self, labels: LabelSet, label: Label) -> LabelSet:
        labels = labels.admitting(label, self.settings.default_label)
        named = len(self.features.slots) - HASHED_SLOTS
        if labels.multiclass and named * len(labels.known) > limits.MODEL_WEIGHTS:
            raise InputError(
                f"the label {quote(label)} would take the model over the limit of "
                f"{limits.MODEL_WEIGHTS:,} weights (classes times features); make a model "
                "that declares its 'classes', or has a lower 'max_features'"
            )
        return labels

    def check_sides(self, labels: LabelSet) -> None:
        """A threshold on the wrong one of "fraud" and "ok" would flag nearly everything."""
        for name in ("threshold", "flag_share"):
            if getattr(self.settings, name) is not None:
                labels.check_sides(self.settings.default_label, name)

    def leave_room_for(self, labels: LabelSet, share: float = 0.5) -> None:
        """Features may fill half the limit on weights, which leaves room for classes to come."""
        vectors = max(len(labels.known), 1) if labels.multiclass else 1
        most = int(share * limits.MODEL_WEIGHTS / vectors)
        self.features.room = min(self.settings.max_features, most)

    def make_way_for(self, labels: LabelSet) -> None:
        """Before the sample that brings one of these labels, which is predicted without it."""
        learner, sample = self.learner, self.learner.sample
        learner.grow({"labels": len(labels.known)})
        if not labels.multiclass and not self.labels.indexes.items() <= labels.indexes.items():
            for part in learner.parts.values():
                part.swap_labels()
            for weights in learner.perceptron.current, learner.perceptron.pocket:
                weights += 2 * self._initial_weights()  # which keep their meaning
            sample.first_label = 1 - sample.first_label
            sample.end_label = sample.first_label + 1

    def _initial_weights(self) -> Floats:
        initial = np.zeros(self.learner.perceptron.current.shape)
        initial[BIAS] = self.settings.initial_bias
        for name, weight in (self.settings.initial_weights or {}).items():
            initial[self.features.slots[name]] = weight
        return initial

    def _set_initial_weights(self) -> None:
        table, learner = self.features, self.learner
        for name in sorted(self.settings.initial_weights or ()):
            field, equals, _ = name.partition("=")
            if not equals or name in table.fields:
                field, equals = name, ""
            table.declare(field, "category" if equals else "number")
            sort = WORD if table.declared.get(field) == "text" else CATEGORY
            self.encoder.add(name, table.fields[field], sort if equals else NUMBER)
        learner.perceptron.current[...] = initial = self._initial_weights()
        learner.mixer.on_trial = learner.sample.mixed and bool(initial.any())
