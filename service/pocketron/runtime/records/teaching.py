"""Teaching a batch to the model and its challenger, each late sample with that model's own past."""

from contextlib import nullcontext
from typing import Any, NamedTuple

import msgspec

from pocketron.learning.batch import Answer, Batch
from pocketron.learning.entities.draft import History
from pocketron.learning.entities.history import Events, joined_batch
from pocketron.learning.labels import Label
from pocketron.learning.model import Model
from pocketron.runtime.ids import Asked, Report, Settled, covers, label_of
from pocketron.runtime.state_machine import StateMachine


class LateSample(NamedTuple):
    asked: Asked
    report: Report
    earlier: Settled | None  # how it stood before

    @property
    def x(self) -> Any:
        return msgspec.json.decode(self.asked.x)

    def answer(self, model: Model, number: int, serves: bool) -> Answer:
        """For this model, which may be younger than the id, or have been rolled back since."""
        answers, counted = self.asked.answers, self._counted_by(model)
        # A rollback over a promotion leaves both with one number.
        for own in answers if serves else reversed(answers):
            if own.number == number:
                return Answer(own.label, own.said, counted)
        return Answer(answers[0].label, b"" if serves else None, counted)

    def for_history(self, model: Model) -> tuple[History | None, Label, Label | None]:
        """With the label that it replaces there. A history takes one before its turn comes."""
        if self.earlier and covers(model.events, self.earlier.event):
            return self.asked.history, self.report.label, label_of(model, self.earlier.label)
        return self.asked.history, self.report.label, self._counted_by(model)

    def _counted_by(self, model: Model) -> Label | None:
        if self.earlier and covers(model.events, self.earlier.taught_at):
            return label_of(model, self.earlier.taught)
        return self.asked.assumed if covers(model.turns, self.asked.event) else None


def teach(machine: StateMachine, batch: Batch, events: Events, late: dict[int, LateSample]) -> int:
    """All or none. The `late` samples are by row. Gives the number of mistakes."""
    model, rival = machine.model, machine.challenger
    given = {row: sample.answer(model, machine.number, True) for row, sample in late.items()}
    own = joined_batch(model, batch._replace(given=given), events)
    with machine.keeping_totals(may_rise=True) if late else nullcontext():
        mistakes, served, _ = model.learn_rows(own)
    if rival:
        answers = {
            row: sample.answer(rival.model, rival.number, False) for row, sample in late.items()
        }
        rival.learn(
            joined_batch(rival.model, batch._replace(given=given), events), model, served, answers
        )
    machine.entities.enter(events)
    return mistakes
