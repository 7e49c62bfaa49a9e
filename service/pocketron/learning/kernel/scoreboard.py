"""Test-then-train bookkeeping: errors, baselines, and which set of weights leads."""

from pocketron.learning.kernel.columns import (
    AUTO,
    AVERAGE,
    COMMONEST,
    CURRENT,
    NO_LABEL,
    POCKET,
    PREDICTORS,
    PREVIOUS,
    SERVED,
    SETS,
    Arrays,
    Column,
    Floats,
    Record,
)
from pocketron.learning.kernel.compiling import inlined

_LABEL = NO_LABEL, 2**31

COLUMNS = {
    "progress": [
        # Labels from `first_label` up to but not including `end_label` may be predicted.
        Column("first_label", "i8"),
        Column("end_label", "i8"),
        Column("losses", ("f8", len(SETS))),  # recent errors, weighted by class, for `auto`
        Column("errors", ("i8", len(PREDICTORS))),
        Column("recent_errors", ("f8", len(PREDICTORS))),
        Column("recent_samples", "f8"),
        Column("commonest_label", "i8", _LABEL, initial=NO_LABEL),
        Column("previous_label", "i8", _LABEL, initial=NO_LABEL),
        Column("blend_label", "i8", since=None),  # for the sample at hand
    ],
    "classes": [Column("count", "i8", since=None)],
}


@inlined
def in_use(progress: Record, use: int) -> int:
    """The set that predicts: the one asked for, or for `auto` the one with fewest recent errors."""
    if use != AUTO:
        return use
    leader = AVERAGE if progress.losses[AVERAGE] < progress.losses[CURRENT] else CURRENT
    filled = progress.pocket_run > 0  # an empty pocket can only have been right by luck
    leader = POCKET if filled and progress.losses[POCKET] < progress.losses[leader] else leader
    if progress.lopsided:  # the average ranks rare labels best, so a lead must be beyond chance
        lead = progress.losses[AVERAGE] - progress.losses[leader]
        if progress.sorted or lead * lead <= 9.0 * progress.losses[AVERAGE]:
            return AVERAGE
    return leader


@inlined
def class_cost(arrays: Arrays, label: int) -> float:
    """What an error on this label weighs: 1, or when balanced the more the rarer the label."""
    if not arrays.rules[0].balanced:
        return 1.0
    labels_seen = 0
    for other in range(len(arrays.classes)):
        labels_seen += other == label or arrays.classes[other].count > 0
    return float(arrays.progress[0].samples / (labels_seen * (arrays.classes[label].count + 1)))


@inlined
def _mark(rules: Record, progress: Record, predictor: int, wrong: bool) -> None:
    progress.errors[predictor] += wrong
    progress.recent_errors[predictor] = rules.decay * progress.recent_errors[predictor] + wrong


@inlined
def mark_set(
    rules: Record, progress: Record, use: int, wrong: bool, cost: float, late: bool
) -> None:
    _mark(rules, progress, use, wrong)
    # Late labels come in large sorted batches, of which a short memory would see only the end.
    decay = rules.loss_decay if late else rules.decay
    progress.losses[use] = decay * progress.losses[use] + cost * wrong


@inlined
def mark_served(arrays: Arrays, served: int, label: int) -> None:
    """Score what was served, and the two baselines that it has to beat."""
    rules, progress, classes = arrays.rules[0], arrays.progress[0], arrays.classes
    commonest = progress.commonest_label
    _mark(rules, progress, SERVED, served != label)
    _mark(rules, progress, COMMONEST, commonest != label)
    _mark(rules, progress, PREVIOUS, progress.previous_label != label)
    progress.recent_samples = rules.decay * progress.recent_samples + 1.0
    arrays.confusion[label, served] += 1
    classes[label].count += 1
    if commonest == NO_LABEL or classes[label].count > classes[commonest].count:
        progress.commonest_label = label
    progress.previous_label = label


def mirror(arrays: Arrays, initial: Floats) -> None:
    progress = arrays.progress
    arrays.confusion[:] = arrays.confusion[::-1, [1, 0, 2]]
    arrays.classes[:] = arrays.classes[[1, 0]]
    for name in ("first_label", "commonest_label", "previous_label"):
        progress[name] = 1 - progress[name]
    progress["end_label"] = progress["first_label"] + 1


def agreements(arrays: Arrays) -> dict[str, bool]:
    progress, confusion = arrays.progress[0], arrays.confusion
    samples = progress["samples"]
    known = range(progress["first_label"], progress["end_label"]) if samples else [NO_LABEL]
    return {
        "the baselines' labels": progress["commonest_label"] in known
        and progress["previous_label"] in known,
        "the confusion counts": confusion.sum() == samples
        and samples - confusion.trace() == progress["errors"][SERVED],
        "the errors": max(progress["errors"]) <= samples,
        "the recent errors": max(*progress["recent_errors"], min(samples, 1))
        <= progress["recent_samples"],
    }
