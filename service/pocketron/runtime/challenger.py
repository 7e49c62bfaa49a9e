"""A second model that learns every sample and serves none, and how it compares with the first."""

from collections.abc import Callable, Sequence
from typing import Self, TypeVar

import msgspec
import numpy as np

from pocketron.errors import InputError
from pocketron.learning import past_scores, saving
from pocketron.learning.batch import Answer, Batch, Inputs
from pocketron.learning.columns import Array
from pocketron.learning.model import Model
from pocketron.learning.packing import pack
from pocketron.learning.reports.comparison import OUTCOME, Comparison, compare
from pocketron.runtime.ids import Remembered

Result = TypeVar("Result")

WINDOW = 10_000  # the latest samples that the two are compared on
MOST_REFUSED = 0.01


class Challenger:
    def __init__(self, model: Model, number: int, own: Sequence[str] = ()) -> None:
        self.model = model
        self.number = number  # it tells this model's remembered answers from the champion's
        self.id = number  # another after each promotion
        self.own = own  # the settings that it was given, and so keeps when promoted
        self.refused = 0
        self.compared = 0
        self._ring = np.zeros((WINDOW, 2), OUTCOME)  # by sample; the champion's, then its own

    @property
    def outcomes(self) -> Array:
        return self._ring[: self.compared]

    @property
    def obstacle(self) -> str | None:
        """Why it should not be promoted."""
        taken = self.model.samples
        if self.refused > MOST_REFUSED * (self.refused + taken):
            return f"it refused {self.refused / (self.refused + taken):.0%} of its samples"
        return None if taken else "it has learned nothing yet"

    def comparison(self, champion: Model, stale: bool) -> Comparison:
        two_labels = not (champion.labels.multiclass or self.model.labels.multiclass)
        # Promoted, it would take the champion's threshold, and make other errors than it does now.
        ways = [(it.settings.threshold, it.settings.flag_share) for it in (champion, self.model)]
        by_errors = ways[0] == ways[1] or not {"threshold", "flag_share"}.isdisjoint(self.own)
        *sides, ahead = compare(self.outcomes, two_labels, by_errors)
        ahead = None if self.obstacle and ahead == "challenger" else ahead
        counts = self.model.settings, self.model.samples, self.refused
        return Comparison(self.id, *counts, *sides, ahead, self.obstacle, [*self.own], stale)  # type: ignore[call-arg, arg-type]

    def learn(self, batch: Batch, champion: Model, served: Array, own: dict[int, Answer]) -> None:
        """`served` are the champion's rows for this batch. `own` stands in for its `given`."""
        theirs, batch = batch.given or {}, batch._replace(given=own)
        taken, parts = self._each(
            len(batch.xs), lambda *cut: self.model.learn_rows(batch.between(*cut)).rows
        )
        if not parts:
            return
        pairs = np.zeros((len(served), 2), OUTCOME)
        pairs[:, 0], pairs[taken, 1] = _outcomes(served), _outcomes(np.concatenate(parts))
        undone = []
        for row, answer in theirs.items():
            both = (champion, answer), (self.model, own[row])
            # An id from before its time cannot say how it would have done then.
            taken[row] &= own[row].said is not None
            taken[row] &= (answer.replaces is None) == (own[row].replaces is None)
            if taken[row] and answer.replaces is not None:
                undone.append([_undone(*side) for side in both])
        self._remember(np.concatenate([pairs[taken], np.array(undone, OUTCOME).reshape(-1, 2)]))

    def answer(self, xs: Inputs) -> list[Remembered | None]:
        taken, parts = self._each(len(xs), lambda start, end: self.model.answer(xs[start:end])[1])
        answers = (
            Remembered(self.number, label, said or b"") for part in parts for label, said, _ in part
        )
        return [next(answers) if is_taken else None for is_taken in taken]

    def swap(self, champion: Model, number: int, new_id: int) -> tuple[Model, int]:
        """Take the champion's place for its own, and give what it was."""
        was, self.model, self.number = (self.model, self.number), champion, number
        self._ring, self.refused, self.id = self._ring[:, ::-1].copy(), 0, new_id
        return was

    def restart_comparison(self) -> None:
        self.compared = 0

    def pack(self) -> bytes:
        counts = self.number, self.refused, self.compared, self.id, [*self.own]
        return pack((saving.to_binary(self.model), self.outcomes.tobytes(), *counts))

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        model, outcomes, number, refused, compared, *later = msgspec.msgpack.decode(data)
        challenger = cls(saving.model_from_binary(model), number)
        challenger.refused, challenger.compared = refused, compared
        challenger.id, challenger.own = later or (number, ())
        # Format 2 lacked the last column, and format 3 had one more.
        size = len(challenger.outcomes.ravel())
        stored = np.frombuffer(outcomes, np.uint8).reshape(size, len(outcomes) // max(size, 1))
        challenger.outcomes["count"] = 1
        columns = challenger.outcomes.view(np.uint8).reshape(size, OUTCOME.itemsize)
        columns[:, : stored.shape[1]] = stored[:, : OUTCOME.itemsize]
        return challenger

    def _each(self, size: int, work: Callable[[int, int], Result]) -> tuple[Array, list[Result]]:
        """All rows at once, or else one by one, since what it refuses never fails a request."""
        taken, parts = np.ones(size, bool), []
        try:
            return taken, [work(0, size)] if size else []
        except InputError:
            for row in range(size):
                try:
                    parts.append(work(row, row + 1))
                except InputError:
                    taken[row] = False
                    self.refused += 1
            return taken, parts

    def _remember(self, pairs: Array) -> None:
        pairs = pairs[-WINDOW:]
        self._ring[(self.compared + np.arange(len(pairs))) % WINDOW] = pairs
        self.compared += len(pairs)


def _outcomes(rows: Array) -> Array:
    outcomes = np.zeros(len(rows), OUTCOME)
    outcomes["wrong"], outcomes["label"] = rows["served"] != rows["label"], rows["label"]
    outcomes["chance"], outcomes["count"] = rows["chance"], 1
    return outcomes


def _undone(model: Model, answer: Answer) -> tuple[float, int, bool, int]:
    """The outcome that a correction takes back."""
    assert answer.replaces is not None
    label = model.labels.index(answer.replaces) or 0
    wrong = answer.label is None or model.labels.index(answer.label) != label
    return past_scores.chance(answer.said or b"", label), label, wrong, -1
