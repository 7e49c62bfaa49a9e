"""The errors and log loss of everything that predicts, over the model's life and of late."""

from collections.abc import Iterator

from pocketron.learning.compiled.arrays import (
    NO_LABEL,
    POSITIVE,
    Arrays,
    Integers,
    Record,
    Records,
    column,
    table,
)
from pocketron.learning.compiled.compiling import compiled, inlined
from pocketron.learning.sample import SERVED, SETS

PREDICTORS = *SETS, "served", "commonest", "previous", "mix"
COMMONEST, PREVIOUS, MIX = range(SERVED + 1, SERVED + 4)

DECAY = 0.998  # what is left of an error one sample later: "recent" is about the last 500
LOSS_DECAY = 0.9998  # log loss needs more samples than accuracy to settle
LOWEST_LOGIT = -16.0  # nothing is called impossible


class Scoreboard(Arrays):
    scores: Records = table(
        (len(PREDICTORS),),
        samples=column("i8"),
        errors=column("i8"),
        recent_samples=column("f8"),
        recent_errors=column("f8"),
        measured=column("i8"),  # samples in the log loss, which format 1 did not keep
        log_loss=column("f8", POSITIVE),
        recent_measured=column("f8"),
        recent_log_loss=column("f8", POSITIVE),
    )
    confusion: Integers = table(("labels", "labels"), column("i8", additive=True))  # true, served
    unanswered: Integers = table(("labels",), column("i8", additive=True))

    def drop_label(self, label: int, into: int) -> None:
        if into != NO_LABEL:  # taking the one for the other was no error after all
            served = self.scores[SERVED : SERVED + 1]
            excused = self.confusion[label, into] + self.confusion[into, label]
            served["errors"] = (served["errors"] - excused).clip(0)
        else:
            self.unanswered += self.confusion[:, label]
        super().drop_label(label, into)

    def disagreements(self) -> Iterator[str]:
        scores = self.scores
        if (scores["errors"] > scores["samples"]).any():
            yield "the errors"
        if (scores["recent_errors"] > scores["recent_samples"]).any():
            yield "the recent errors"
        if self.confusion.sum() + self.unanswered.sum() > scores["samples"][SERVED]:
            yield "the confusion counts"
        for count in ("samples", "measured"):
            if (scores[f"recent_{count}"] < 0.5 * (scores[count] > 0)).any():
                yield "the recent counts"


@inlined
def added_errors(row: Record, guess: int) -> int:
    """Of one who guessed this. A label that replaces another may also take an error away."""
    return int((guess != row.label) - (row.replaces != NO_LABEL and guess != row.replaces))


@compiled
def mark(self: Scoreboard, row: Record, predictor: int, guess: int, loss: float) -> None:
    """A correction brings only the change in loss. It counts as recent, however old its sample."""
    score = self.scores[predictor]
    if row.replaces == NO_LABEL:
        score.samples += 1
        score.measured += 1
        score.recent_samples = DECAY * score.recent_samples + 1.0
        score.recent_errors *= DECAY
        score.recent_measured = LOSS_DECAY * (score.recent_measured + 1.0)
        score.recent_log_loss *= LOSS_DECAY
    errors = added_errors(row, guess)
    score.errors = max(0, min(score.errors + errors, score.samples))
    score.recent_errors = max(0.0, min(score.recent_errors + errors, score.recent_samples))
    score.log_loss = max(score.log_loss + loss, 0.0)
    score.recent_log_loss = max(score.recent_log_loss + LOSS_DECAY * loss, 0.0)


@compiled
def add_to_confusion(self: Scoreboard, row: Record, served: int) -> None:
    by_truth = self.unanswered[:] if served == NO_LABEL else self.confusion[:, served]
    if row.replaces != NO_LABEL:
        if not by_truth[row.replaces]:
            return
        by_truth[row.replaces] -= 1
    by_truth[row.label] += 1
