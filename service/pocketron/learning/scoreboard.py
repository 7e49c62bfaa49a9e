"""Test-then-train bookkeeping: errors, baselines, who leads, drift events and the history."""

from pocketron.learning.compiling import inlined
from pocketron.learning.memory import (
    AUTO,
    AVERAGE,
    COMMONEST,
    CURRENT,
    NO_LABEL,
    POCKET,
    PREVIOUS,
    SERVED,
    Memory,
    Record,
)


@inlined
def in_use(progress: Record, use: int) -> int:
    """The set that predicts: the one asked for, or for `auto` the one with fewest recent errors."""
    if use != AUTO:
        return use
    leader = AVERAGE if progress.losses[AVERAGE] < progress.losses[CURRENT] else CURRENT
    filled = progress.pocket_run > 0  # an empty pocket can only have been right by luck
    return POCKET if filled and progress.losses[POCKET] < progress.losses[leader] else leader


@inlined
def class_cost(memory: Memory, label: int) -> float:
    """What an error on this label weighs: 1, or when balanced the more the rarer the label."""
    if not memory.rules[0].balanced:
        return 1.0
    labels_seen = 0
    for other in range(len(memory.label_counts)):
        labels_seen += other == label or memory.label_counts[other] > 0
    return float(memory.progress[0].samples / (labels_seen * (memory.label_counts[label] + 1)))


@inlined
def mark(rules: Record, progress: Record, contestant: int, wrong: bool) -> None:
    progress.errors[contestant] += wrong
    progress.recent_errors[contestant] = rules.decay * progress.recent_errors[contestant] + wrong


@inlined
def mark_served(memory: Memory, served: int, label: int) -> None:
    """Score what was served, and the two baselines that it has to beat."""
    rules, progress, counts = memory.rules[0], memory.progress[0], memory.label_counts
    mark(rules, progress, SERVED, served != label)
    mark(rules, progress, COMMONEST, progress.commonest_label != label)
    mark(rules, progress, PREVIOUS, progress.previous_label != label)
    progress.recent_samples = rules.decay * progress.recent_samples + 1.0
    memory.confusion[label, served] += 1
    counts[label] += 1
    if progress.commonest_label == NO_LABEL or counts[label] > counts[progress.commonest_label]:
        progress.commonest_label = label
    progress.previous_label = label


@inlined
def note_drift(memory: Memory, kind: int) -> None:
    progress = memory.progress[0]
    event = memory.drifts[progress.drifts % len(memory.drifts)]
    event.sample = progress.samples
    event.kind = kind
    progress.drifts += 1


@inlined
def note_history(memory: Memory) -> None:
    """Keep evenly spaced points over the model's whole life: when full, drop every other one."""
    progress, history = memory.progress[0], memory.history
    if progress.samples < (progress.history_points + 1) * progress.history_stride:
        return
    point = history[progress.history_points]
    point.sample = progress.samples
    point.use = in_use(progress, memory.rules[0].use)
    point.drifts = progress.drifts
    for contestant in range(len(point.accuracies)):
        wrong = progress.recent_errors[contestant] / progress.recent_samples
        point.accuracies[contestant] = 1.0 - wrong
    progress.history_points += 1
    if progress.history_points == len(history):
        progress.history_points //= 2
        progress.history_stride *= 2
        for kept in range(progress.history_points):
            history[kept] = history[2 * kept + 1]
