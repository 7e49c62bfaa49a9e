"""Choosing among options. Only the chosen one is logged, as a prediction with an id."""

import random
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec import Struct

from pocketron.errors import ConflictError, InputError, NotFoundError, UnavailableError, naming_rows
from pocketron.learning.model import Model
from pocketron.learning.policies import choosing
from pocketron.learning.settings import read_settings
from pocketron.runtime.feedback.asking import log_questions, recall_questions
from pocketron.runtime.feedback.late_labels import LateLabels
from pocketron.runtime.ids import OPTION, Choice, canonical
from pocketron.runtime.records.predict import Question
from pocketron.runtime.registry import Registry
from pocketron.runtime.sealing import digest
from pocketron.runtime.state_machine import StateMachine

FIRST_SETTINGS = {"use": "blend", "neighbors": 0, "classes": [False, True], "default_label": False}

_draw = random.SystemRandom().random  # no caller can foresee it, and the log keeps what it gave


class Visit(NamedTuple):
    id: str | int
    x: dict[str, Any]
    options: list[dict[str, Any]]


class Option(Struct, gc=False):
    """`probability` is the positive label's, and `chance` how likely it was to be picked."""

    probability: float
    chance: float


class Chosen(Struct):
    id: str | int
    choice: int
    options: list[Option]


async def choose(
    registry: Registry, late: LateLabels, name: str, visits: list[Visit], size: int
) -> list[Chosen]:
    asked = {
        row: Question(str(it.id), b"", digest(canonical(it[1:]))) for row, it in enumerate(visits)
    }
    try:
        await registry.queue(name).settings()
    except NotFoundError:
        settings = read_settings(FIRST_SETTINGS)
        _choices(StateMachine(Model(settings)), visits, [*asked])  # a refusal creates no model
        with suppress(ConflictError):  # another request was first
            await registry.create(name, settings)
    queue = registry.queue(name)
    earlier = await recall_questions(queue, late, asked)
    rows = [row for row in asked if row not in earlier]

    await late.turns.take_due(queue, len(rows))

    def look(machine: StateMachine, _: bool) -> dict[int, Choice]:
        return _choices(machine, visits, rows)

    choices = await queue.read(look, False, size, refuse=UnavailableError) if rows else {}
    new = {
        row: asked[row]._replace(
            x=canonical(visits[row].x | visits[row].options[it.picked]), choice=it
        )
        for row, it in choices.items()
    }
    logged = await log_questions(queue, late, new, None)
    if raced := {row: asked[row] for row in rows if row not in logged}:
        earlier |= await recall_questions(queue, late, raced)
        choices = {row: choices[row] for row in logged}
    choices |= {row: it.choice for row, it in earlier.items() if it and it.choice}
    if len(choices) < len(visits):
        raise UnavailableError("an id was chosen for already, and its record is not to be had")
    return [
        Chosen(visit.id, choices[row].picked, [Option(*each) for each in choices[row].rows])
        for row, visit in enumerate(visits)
    ]


def _choices(machine: StateMachine, visits: list[Visit], rows: list[int]) -> dict[int, Choice]:
    model, described, found = machine.model, [], {}
    machine.entities.check_visits(model, [visits[row][1:] for row in rows])
    for row in rows:
        _, x, options = visits[row]
        try:
            described.append((x, machine.entities.options(model, x, options)))
        except InputError as error:
            raise error.at(row) from None
    with naming_rows(rows):
        scored, samples = model.score_options(described) if rows else [], model.samples
    for row, probabilities in zip(rows, scored, strict=True):
        chances = choosing.chances(probabilities, samples)
        packed = b"".join(map(OPTION.pack, probabilities, chances))
        found[row] = Choice(choosing.pick(chances, _draw()), packed)
    return found
