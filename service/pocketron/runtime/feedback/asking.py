"""Asking a model for predictions. Those with ids go through its log."""

import time
from typing import Any, NamedTuple

from pocketron import limits
from pocketron.errors import InputError, TooLargeError, naming_rows
from pocketron.learning.entities.draft import History
from pocketron.learning.entities.history import joined
from pocketron.learning.model import Model, Outcome
from pocketron.learning.reports.predictions import check_explanations, predictions, predictions_of
from pocketron.learning.reports.types import Prediction
from pocketron.learning.settings import Use
from pocketron.runtime.feedback.late_labels import LateLabels
from pocketron.runtime.ids import Asked, canonical, id_taken
from pocketron.runtime.log.queue import ModelQueue
from pocketron.runtime.pace import HEAVY_BYTES, run
from pocketron.runtime.records.predict import Answered, Predict, Question, Replier
from pocketron.runtime.sealing import digest
from pocketron.runtime.state_machine import StateMachine
from pocketron.store.contract.pending import PENDING_OVERHEAD_BYTES

_SAID_BYTES = 180  # about, for two labels


class Asking(NamedTuple):
    use: Use | None
    explain: bool
    top: int | None
    restricted: bool = False  # its explanations hide what could be one person's data

    async def plainly(
        self, queue: ModelQueue, xs: list[Any], size: int, had: list[History | None] | None = None
    ) -> list[Prediction]:
        """An id that comes again is answered with the history that it `had`, not with itself."""

        def look(machine: StateMachine, stale: bool) -> list[Prediction]:
            self._check(model := machine.model, xs)
            if had is None:
                described = machine.entities.described(model, xs)
            else:
                described = joined(model, xs, machine.entities.remembered(had))
            if self.explain:
                check_explanations(model, described)
            options = self.use, self.explain, stale, self.top, self.restricted
            return predictions(model, described, *options)

        return await queue.read(look, False, size)

    async def with_ids(
        self, queue: ModelQueue, late: LateLabels, xs: list[Any], ids: dict[int, str], size: int
    ) -> list[Prediction]:
        def questions() -> dict[int, Question]:
            encoded = {row: canonical(xs[row]) for row in ids}
            return {row: Question(ids[row], x, digest(x)) for row, x in encoded.items()}

        made: dict[int, Prediction] = {}

        async def ask_plainly(rows: list[int], had: list[History | None] | None = None) -> None:
            if rows:
                with naming_rows(rows):
                    some = await self.plainly(queue, [xs[row] for row in rows], size, had)
                made.update(zip(rows, some, strict=True))

        # First, so that a request that is refused leaves no id behind.
        await ask_plainly([row for row in range(len(xs)) if row not in ids])
        asked = await run(questions, size > HEAVY_BYTES)
        if self.use or len(xs) * limits.CLASSES > limits.REPLY_PROBABILITIES:
            await queue.read(lambda machine, _: self._check(machine.model, xs), False)
        if self.explain and len(xs) > 1:

            def check(machine: StateMachine, _: bool) -> None:
                described = machine.entities.described(machine.model, xs)
                check_explanations(machine.model, described)

            await queue.read(check, False, size)
        earlier = await recall_questions(queue, late, asked)
        new = {row: it for row, it in asked.items() if row not in earlier}
        await late.turns.take_due(queue, len(new))
        made |= await log_questions(queue, late, new, self.reply)
        if raced := {row: it for row, it in new.items() if row not in made}:
            earlier |= await recall_questions(queue, late, raced)
        again = [row for row in ids if row not in made]
        await ask_plainly(
            again, [it.history if (it := earlier.get(row)) else None for row in again]
        )
        return [made[row] for row in range(len(xs))]

    def _check(self, model: Model, xs: list[Any]) -> None:
        model.resolve(self.use)
        if len(xs) * len(model.labels.known) > limits.REPLY_PROBABILITIES:
            raise TooLargeError(
                f"the reply would be over the limit of {limits.REPLY_PROBABILITIES:,} "
                "probabilities (samples times labels); send the samples in parts"
            )

    def reply(self, model: Model, xs: list[Any], outcome: Outcome) -> list[Prediction]:
        if not (self.explain or self.use):
            return predictions_of(model, xs, outcome, self.top)
        made = []
        options = self.explain, False, self.top, self.restricted, len(xs)
        for x, served in zip(xs, outcome.rows["served"], strict=True):
            try:
                made += predictions(model, [x], self.use, *options)
            except InputError:  # `use` has just gone, and the record must still apply everywhere
                made += predictions(model, [x], None, *options)
            if not self.use:
                made[-1].label = model.answers[served]  # a budget's threshold has moved since
        return made


async def recall_questions(
    queue: ModelQueue, late: LateLabels, questions: dict[int, Question]
) -> dict[int, Asked | None]:
    """By row, those that were asked before."""
    has_default = (await queue.settings()).default_label is not None
    ids, repeats = {row: each.id for row, each in questions.items()}, {}
    seen = await late.recall(queue.name, ids, has_default, durable=False)
    # A repeat is acknowledged with nothing logged, so the store must be sure to keep the first.
    ids = {row: it.id for row, it in seen.items() if it.ticket}
    for row, known in (await late.recall(queue.name, ids, has_default)).items():
        if known.digest == questions[row].digest:
            repeats[row] = known.asked
        elif known.asked and known.asked.is_pending:
            raise id_taken(known.id)
    return repeats


async def log_questions(
    queue: ModelQueue, late: LateLabels, questions: dict[int, Question], replier: Replier | None
) -> dict[int, Any]:
    """By row, the replies to those that the log did not have yet either."""
    if not questions:
        return {}
    settings, rows = await queue.settings(), list(questions)
    has_default = settings.default_label is not None
    size = sum(len(it.id) + len(it.x) for it in questions.values())
    overhead = len(rows) * (PENDING_OVERHEAD_BYTES + _SAID_BYTES)
    await late.require_room(queue.name, size + overhead, has_default)
    record = Predict([*questions.values()], time.time(), late.lifetime_seconds).replying(replier)
    with naming_rows(rows):
        answered: Answered = await queue.write(record)
    await late.tell(queue, answered.unstored)
    if len(answered.rows) < len(rows):  # another request was first, and may have been cut short
        await late.catch_up(queue)
    return {rows[at]: each for at, each in zip(answered.rows, answered.replies, strict=True)}
