"""A second model that learns every sample and serves none, and how it compares with the first."""

from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from pocketron.errors import InputError
from pocketron.learning import saving
from pocketron.learning.batch import Batch
from pocketron.learning.compiled.arrays import Records
from pocketron.learning.model import Model
from pocketron.learning.packing import pack
from pocketron.learning.reports.comparison import OUTCOME

WINDOW = 10_000  # the latest samples that the two are compared on


class Challenger:
    def __init__(self, model: Model, number: int) -> None:
        self.model = model
        self.number = number  # it tells this model's remembered answers from the champion's
        self.refused = 0
        self.compared = 0
        self._ring = np.zeros((WINDOW, 2), OUTCOME)  # by sample; the champion's, then its own

    @property
    def outcomes(self) -> Records:
        return self._ring[: self.compared]

    def learn(self, batch: Batch, champions: Records, comparable: Sequence[bool]) -> None:
        """`champions` are the rows from the champion's learning of the same batch."""
        taken = np.ones(len(batch.xs), bool)
        try:
            own = [self.model.learn_rows(batch).rows]
        except InputError:
            own = []
            for row in range(len(taken)):
                try:
                    own.append(self.model.learn_rows(batch.between(row, row + 1)).rows)
                except InputError:
                    taken[row] = False
                    self.refused += 1
        if own:
            pairs = np.column_stack([_outcomes(champions)[taken], _outcomes(np.concatenate(own))])
            self._remember(pairs[np.asarray(comparable)[taken]][-WINDOW:])

    def swap(self, champion: Model, number: int) -> tuple[Model, int]:
        """Take the champion's place for its own, and give what it was."""
        was, self.model, self.number = (self.model, self.number), champion, number
        self._ring, self.refused = self._ring[:, ::-1].copy(), 0
        return was

    def restart_comparison(self) -> None:
        self.compared = 0

    def pack(self) -> bytes:
        counts = self.number, self.refused, self.compared
        return pack((saving.to_binary(self.model), self.outcomes.tobytes(), *counts))

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        model, outcomes, number, *counts = msgspec.msgpack.decode(data)
        challenger = cls(saving.model_from_binary(model), number)
        challenger.refused, challenger.compared = counts
        challenger.outcomes[:] = np.frombuffer(outcomes, OUTCOME).reshape(-1, 2)
        return challenger

    def _remember(self, pairs: Records) -> None:
        self._ring[(self.compared + np.arange(len(pairs))) % WINDOW] = pairs
        self.compared += len(pairs)


def _outcomes(rows: Records) -> NDArray[np.void]:
    outcomes = np.zeros(len(rows), OUTCOME)
    outcomes["wrong"], outcomes["label"] = rows["served"] != rows["label"], rows["label"]
    outcomes["chance"] = rows["chance"]
    return outcomes
