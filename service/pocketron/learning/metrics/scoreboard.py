"""The errors and log loss of everything that predicts, over the model's life and of late."""

import numpy as np

from pocketron.learning.columns import POSITIVE, table
from pocketron.learning.indexes import NO_LABEL, PREDICTORS, SERVED
from pocketron.learning.metrics.constants import DECAY, LOSS_DECAY
from pocketron.learning.part import Part
from pocketron.learning.sample import Sample


class Scoreboard(Part):
    def __init__(self) -> None:
        predictors = len(PREDICTORS)
        self.samples = table(predictors, kind="i8")
        self.errors = table(predictors, kind="i8")
        self.recent_samples = table(predictors)
        self.recent_errors = table(predictors)
        self.measured = table(predictors, kind="i8")  # samples in the log loss
        self.log_loss = table(predictors, bounds=POSITIVE)
        self.recent_measured = table(predictors)
        self.recent_log_loss = table(predictors, bounds=POSITIVE)
        self.confusion = table("labels", "labels", kind="i8", additive=True)  # true, served
        self.unanswered = table("labels", kind="i8", additive=True)

    def drop_label(self, label: int, into: int) -> None:
        if into != NO_LABEL:  # taking the one for the other was no error after all
            excused = self.confusion[label, into] + self.confusion[into, label]
            self.errors[SERVED] = max(self.errors[SERVED] - excused, 0)
        for true in range(len(self.unanswered) if into == NO_LABEL else 0):
            self.unanswered[true] += self.confusion[true, label]
        super().drop_label(label, into)

    def disagreements(self) -> list[str]:
        counted = np.sum(self.confusion) + np.sum(self.unanswered)
        faults = {
            "the errors": np.greater(self.errors, self.samples),
            "the recent errors": np.greater(self.recent_errors, self.recent_samples),
            "the confusion counts": counted > self.samples[SERVED],
            "the recent counts": np.less(self.recent_samples, np.sign(self.samples) / 2)
            | np.less(self.recent_measured, np.sign(self.measured) / 2),
        }
        return [what for what, is_wrong in faults.items() if np.any(is_wrong)]

    def mark(self, sample: Sample, predictor: int, guess: int, loss: float) -> None:
        """A correction brings only the change in loss. It counts as recent, however old it is."""
        if sample.replaces == NO_LABEL:
            is_wrong = guess != sample.label
            self.recent_samples[predictor] = DECAY * self.recent_samples[predictor] + 1.0
            self.recent_errors[predictor] = DECAY * self.recent_errors[predictor] + is_wrong
            self.recent_measured[predictor] = LOSS_DECAY * (self.recent_measured[predictor] + 1.0)
            self.recent_log_loss[predictor] *= LOSS_DECAY
            self.samples[predictor] += 1
            self.measured[predictor] += 1
            self.errors[predictor] += is_wrong
        else:
            self._correct(predictor, sample.added_errors(guess))
        self.log_loss[predictor] = max(self.log_loss[predictor] + loss, 0.0)
        recent = self.recent_log_loss[predictor] + LOSS_DECAY * loss
        self.recent_log_loss[predictor] = max(recent, 0.0)

    def _correct(self, predictor: int, added: int) -> None:
        errors = min(self.errors[predictor] + added, self.samples[predictor])
        self.errors[predictor] = max(errors, 0)
        recent = min(self.recent_errors[predictor] + added, self.recent_samples[predictor])
        self.recent_errors[predictor] = max(recent, 0.0)

    def add_to_confusion(self, sample: Sample) -> None:
        if sample.replaces == NO_LABEL or self._add(sample.replaces, sample.served, -1):
            self._add(sample.label, sample.served, 1)

    def _add(self, true: int, served: int, change: int) -> bool:
        """False if there is none to take away."""
        if (
            self.unanswered[true] if served == NO_LABEL else self.confusion[true, served]
        ) + change < 0:
            return False
        if served == NO_LABEL:
            self.unanswered[true] += change
        else:
            self.confusion[true, served] += change
        return True
