"""Which checkpoints a rollback has abandoned, and which to drop when there are too many."""

from datetime import datetime

from msgspec import Struct

UNDO = "before-rollback-"
RESCUED = "before-store-went-back-"
LEAST_AUTOMATIC = 3  # kept whatever their size, or a large model could not be rolled back
_MOST_SAFETY_COPIES = 8  # of each of the two kinds above


class Checkpoint(Struct):
    name: str
    samples: int
    taken: str
    automatic: bool
    bytes: int
    model: int | None = None  # which changes with a promotion
    abandoned: bool = False  # it is not in the live model's past
    checksum: str | None = None
    went_back_to: str | None = None  # on what a rollback left: when its target was taken


class Room(Struct, frozen=True):
    """For one model's checkpoints."""

    automatic: int
    bytes: int


def is_abandoned(time: str, checkpoints: list[Checkpoint]) -> bool:
    """Follows the model's past backward, from each rollback to its target."""
    reached = None
    for undo in reversed(checkpoints):
        if undo.went_back_to and (reached is None or undo.taken < reached):
            reached = undo.went_back_to
            if reached < time <= undo.taken:
                return True
    return False


def thinned(checkpoints: list[Checkpoint], room: Room) -> list[Checkpoint]:
    """The automatic ones to drop, so that the gaps between the rest grow in step with their age."""
    automatic = [each for each in checkpoints if each.automatic]
    undos = [each for each in automatic if each.name.startswith(UNDO)]
    rescued = [each for each in automatic if each.name.startswith(RESCUED)]
    kept = [each for each in automatic if each not in undos + rescued]
    # After a flush, the fullest is the only good copy, however many small ones follow it.
    fullest = max(rescued, key=lambda each: each.samples, default=None)
    spare = [undos[:-1], [each for each in rescued[:-1] if each is not fullest]]
    dropped = [each for kind in spare for each in kind[: 1 - _MOST_SAFETY_COPIES]]

    def is_full() -> bool:
        return sum(it.bytes for it in checkpoints) - sum(it.bytes for it in dropped) > room.bytes

    while len(kept) > room.automatic or (len(kept) > LEAST_AUTOMATIC and is_full()):
        times = [datetime.fromisoformat(each.taken).timestamp() for each in kept]
        ages = [
            times[-1] - each + (times[-1] - times[max(len(times) - 2, 0)]) + 1e-3 for each in times
        ]
        inner = range(1, len(kept) - 1)
        dropped.append(kept.pop(min(inner, key=lambda i: ages[i - 1] / ages[i + 1], default=0)))
    for each in checkpoints:
        if is_full() and each not in dropped and any(each in kind for kind in spare):
            dropped.append(each)
    return dropped
