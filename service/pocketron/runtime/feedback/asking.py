"""Asking a model for predictions, and keeping what late labels will be judged by."""

from contextlib import suppress
from typing import Any

from pocketron import limits
from pocketron.errors import InputError, TooLargeError
from pocketron.learning.batch import Answer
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
        served: list[Answer] = []
        made = predictions(model, xs, self._use, self._explain, stale, self._top, served)
        self.settings = model.settings
        self.answers = [[Remembered(machine.number, *answer)] for answer in served]
        if rival := machine.challenger:
            for x, answers in zip(xs, self.answers, strict=True):
                own: list[Answer] = []
                with suppress(InputError):
                    predictions(rival.model, [x], answers=own)
                answers += (Remembered(rival.number, *answer) for answer in own)
        return made
