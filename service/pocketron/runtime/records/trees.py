"""The record that brings a blend new trees: every worker gets the same, and a replay fits none."""

from typing import Self

from msgspec import Struct

from pocketron.errors import ConflictError
from pocketron.learning.members.trees import Trees
from pocketron.learning.model import Model
from pocketron.learning.saving import columns
from pocketron.runtime.state_machine import Record, StateMachine


class Basis(Struct, frozen=True):
    """Which fit it is. Any change voids it, since that may have taken samples back."""

    is_challenger: bool
    fitted_at: int
    changed_at: str

    @classmethod
    def of(cls, machine: StateMachine, model: Model, trees: Trees) -> Self:
        times = (past.time for past in reversed(machine.changes) if past.change != "checkpoint")
        return cls(model is not machine.model, trees.fitted_at, next(times, ""))


def due_fits(machine: StateMachine) -> dict[Basis, Trees]:
    return {
        Basis.of(machine, model, trees): trees
        for model in machine.models
        if (trees := model.trees) and trees.is_due
    }


class NewTrees(Record, tag="trees"):
    basis: Basis
    columns: dict[str, bytes]  # as a snapshot has them

    def check(self, machine: StateMachine) -> bool:
        self._replaced(machine)
        return False

    def apply(self, machine: StateMachine) -> None:
        columns.load(self._replaced(machine), "trees", self.columns, {}, {}, whole=True)
        for model in machine.models:
            model.runner.has_predicted = False

    def _replaced(self, machine: StateMachine) -> Trees:
        if (trees := due_fits(machine).get(self.basis)) is None:
            raise ConflictError("the model has changed since, or has other new trees")
        trial = Trees(trees.reservoir)
        columns.load(trial, "trees", self.columns, {}, {}, whole=True)
        columns.require(not trial.disagreements(), "the new trees are not sound")
        return trees

    @property
    def speed(self) -> int:
        return 10
