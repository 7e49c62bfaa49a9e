"""Answers and their labels, counted apart by whether they were flagged or unsure.

Those that a person reviews are no fair draw, so figures over all labels can mislead.
"""

from pocketron.learning.columns import table
from pocketron.learning.indexes import NO_LABEL
from pocketron.learning.metrics.constants import DECAY, FLAGGED, FLAGGED_DECAY, KINDS
from pocketron.learning.part import Part
from pocketron.learning.sample import Sample


class Coverage(Part):
    def __init__(self) -> None:
        # By kind of answer.
        self.answers = table(KINDS, kind="i8")
        self.samples = table(KINDS, kind="i8")
        self.errors = table(KINDS, kind="i8")
        self.recent_answers = table(KINDS)
        self.recent_samples = table(KINDS)
        self.recent_errors = table(KINDS)

    def swap_labels(self) -> None:
        for _, _, counts in self.tables():
            counts[...] = counts[[kind ^ FLAGGED for kind in range(KINDS)]]

    def add_answer(self, kind: int) -> None:
        for other in range(KINDS):
            self.recent_answers[other] *= FLAGGED_DECAY
        self.answers[kind] += 1
        self.recent_answers[kind] += 1.0

    def add_label(self, sample: Sample, kind: int) -> None:
        if sample.replaces == NO_LABEL:
            for other in range(KINDS):
                self.recent_samples[other] *= DECAY
                self.recent_errors[other] *= DECAY
            self.samples[kind] += 1
            self.recent_samples[kind] += 1.0
        added = sample.added_errors(sample.served)
        if added:
            self.errors[kind] = max(0, min(self.errors[kind] + added, self.samples[kind]))
            recent = min(self.recent_errors[kind] + added, self.recent_samples[kind])
            self.recent_errors[kind] = max(recent, 0.0)
