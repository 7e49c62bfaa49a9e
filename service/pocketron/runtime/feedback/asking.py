"""Asking a model for predictions, and keeping what late labels will be judged by."""

from contextlib import suppress
from typing import Any

from pocketron import limits
from pocketron.errors import InputError, TooLargeError
from pocketron.learning import said
from pocketron.learning.labels import Label
from pocketron.learning.model import Model
from pocketron.learning.reports.predictions import predictions
from pocketron.learning.reports.types import Prediction
from pocketron.learning.settings import Settings, Use
from pocketron.runtime.records.learn import Remembered
from pocketron.runtime.state_machine import StateMachine


class Asking:
    # If it `remembers`, asking sets these.
    answers: list[list[Remembered]]  # by sample
    settings: Settings

    def __init__(
        self,
        xs: list[Any],
        use: Use | None,
        explain: bool,
        top: int | None,
        remembers: bool = False,
    ) -> None:
        self._xs, self._use, self._explain, self._top = xs, use, explain, top
        self._remembers = remembers

    def ask(self, machine: StateMachine, stale: bool) -> list[Prediction]:
        model, xs = machine.model, self._xs
        if len(xs) * len(model.labels.known) > limits.REPLY_PROBABILITIES:
            raise TooLargeError(
                f"the reply would be over the limit of {limits.REPLY_PROBABILITIES:,} "
                "probabilities (samples times labels); send the samples in parts"
            )
        if not self._remembers:
            return predictions(model, xs, self._use, self._explain, stale, self._top)
        made, self.settings, self.answers = [], model.settings, []
        for x in xs:
            try:
                made += predictions(model, [x], self._use, self._explain, stale, self._top)
            except InputError as error:
                raise error.at(len(made)) from None
            self.answers.append([_remembered(model, machine.number, made[-1].label)])
            if rival := machine.challenger:
                with suppress(InputError):
                    label = rival.model.predict_one(x, [])
                    self.answers[-1].append(_remembered(rival.model, rival.number, label))
        return made


def _remembered(model: Model, number: int, label: Label | None) -> Remembered:
    return Remembered(number, label, *said.pack(model.learner.sample.scores[None], model.labels))
