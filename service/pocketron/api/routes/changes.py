"""Changing a live model: its settings, checkpoints, rollback and a challenger."""

import re
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Path, Query, Request, Response

from pocketron.api import bodies, schemas
from pocketron.api.access import Role
from pocketron.api.dependencies import (
    NAME_PATTERN,
    Admitted,
    Name,
    Shared,
    example,
    path_name,
    router,
)
from pocketron.api.load import decoded
from pocketron.api.reference import body, refusals, replies
from pocketron.api.replies import Json
from pocketron.api.routes.models import state_of
from pocketron.api.service import Service
from pocketron.errors import PocketronError
from pocketron.learning import saving
from pocketron.learning.changing import decided, in_place_of
from pocketron.learning.labels import read_label
from pocketron.learning.model import Model
from pocketron.learning.reports.comparison import Comparison
from pocketron.learning.reports.state import restrict, state
from pocketron.learning.reports.types import State
from pocketron.learning.settings import Settings, read_setting
from pocketron.runtime.feedback import erasing
from pocketron.runtime.pace import run
from pocketron.runtime.records import changes
from pocketron.runtime.state_machine import StateMachine
from pocketron.runtime.upkeep.retention import Checkpoint

reading = router("changes", Role.READ, prefix="/v1/models/{name}")
managing = router("changes", Role.ADMIN, prefix="/v1/models/{name}")
ROUTERS = [reading, managing]

CheckpointName = Annotated[str, path_name("before-launch")]
ChallengerId = Annotated[
    int | None, Query(ge=0, le=2**31, description="Only if it still has this `id`.")
]


@managing.patch(
    "",
    summary="Change settings",
    responses=replies(State, refuses=(404, 413)),
    openapi_extra=body(Settings, example={"use": "average", "fields": {"card": "ignore"}}),
)
async def change(name: Name, request: Request, service: Shared, caller: Admitted) -> Response:
    """Change these settings between two samples, and keep what was learned.

    `fields` are added to those declared.
    """
    given, queue = await _settings(request, service), service.registry.queue(name)
    settings = decided(await queue.settings(fresh=True), given)
    await queue.change(changes.Patch(settings, time=changes.now(), key=caller.name))
    return Json(await state_of(service, name))


@reading.get("/checkpoints", summary="List the checkpoints", responses=replies(schemas.Checkpoints))
async def checkpoints(name: Name, service: Shared) -> Response:
    """The oldest first."""
    saved = await (await service.registry.checkpoints(name)).all()
    serving = None
    with suppress(PocketronError):  # a model that is damaged needs its checkpoints most
        serving = await service.registry.queue(name).read(lambda machine, _: machine.number)
    return Json(schemas.Checkpoints(saved, serving))


@managing.put(
    "/checkpoints/{checkpoint}",
    summary="Take a checkpoint",
    status_code=201,
    responses=replies(Checkpoint, status=201, refuses=(404, 409)),
)
async def take_checkpoint(
    name: Name, checkpoint: CheckpointName, service: Shared, caller: Admitted
) -> Response:
    """Save the model as it is now, in place of any checkpoint of that name."""
    return Json(await (await service.registry.checkpoints(name)).take(checkpoint, caller.name), 201)


@managing.patch(
    "/checkpoints/{checkpoint}",
    summary="Keep an automatic checkpoint",
    responses=replies(Checkpoint, refuses=(404, 409)),
)
async def keep_checkpoint(
    name: Name,
    checkpoint: CheckpointName,
    service: Shared,
    keep: Annotated[bool, Query(description="False lets it be thinned out again.")] = True,
) -> Response:
    """It then counts as a named one, which stays until it is dropped."""
    return Json(await (await service.registry.checkpoints(name)).keep(checkpoint, keep))


@managing.delete(
    "/checkpoints/{checkpoint}",
    summary="Drop a checkpoint",
    status_code=204,
    responses=refusals(404),
)
async def drop_checkpoint(name: Name, checkpoint: CheckpointName, service: Shared) -> Response:
    """Named or automatic."""
    await (await service.registry.checkpoints(name)).drop(checkpoint)
    return Response(status_code=204)


@managing.post(
    "/rollback",
    summary="Roll back",
    responses=replies(State, refuses=(404, 409, 413)),
    openapi_extra=body(schemas.Rollback, example={"checkpoint": "before-launch"}),
)
async def rollback(name: Name, request: Request, service: Shared, caller: Admitted) -> Response:
    """Go back to a checkpoint: by name, or the latest at or before so many samples.

    What is left is first kept as a checkpoint, so this can be undone.
    """
    form = '{"checkpoint": NAME} or {"samples": N}'
    wanted = bodies.read_as(schemas.Rollback, await service.load.body(request), form)
    saved = await service.registry.checkpoints(name)
    await saved.roll_back(
        wanted.checkpoint or await saved.latest_at(wanted.samples or 0), caller.name
    )
    return Json(await state_of(service, name))


@managing.post("/accept", summary="Accept a change", responses=replies(State))
async def accept(name: Name, service: Shared, caller: Admitted) -> Response:
    """The labels or fields that changed are right. The alarm goes, and the next change is news."""
    await service.registry.queue(name).change(changes.Accept(time=changes.now(), key=caller.name))
    return Json(await state_of(service, name))


@managing.put(
    "/challenger",
    summary="Start a challenger",
    responses=replies(Comparison) | replies(Comparison, status=201, refuses=(404, 409, 413)),
    openapi_extra=body(Settings, example={"rule": "passive-aggressive"}),
)
async def start_challenger(
    name: Name, request: Request, service: Shared, caller: Admitted
) -> Response:
    """A second model, empty at first, that learns every sample and serves none.

    201 if it is new, 200 if there is one with the same settings, and 409 if with others.
    """
    given, queue = await _settings(request, service), service.registry.queue(name)
    record = changes.StartChallenger.beside(await queue.settings(fresh=True), given, caller.name)
    status = 201 if await queue.change(record) else 200
    return Json(await queue.read(_comparison), status)


@reading.get("/challenger", summary="Compare with the challenger", responses=replies(Comparison))
async def challenger(name: Name, service: Shared) -> Response:
    """What both would have served, over the same latest 10,000 samples."""
    return Json(await service.registry.queue(name).read(_comparison))


@reading.get(
    "/preview",
    summary="Preview a promotion or a rollback",
    responses=replies(State, refuses=(404, 409)),
)
async def preview(
    name: Name,
    service: Shared,
    caller: Admitted,
    checkpoint: Annotated[
        str | None,
        Query(pattern=f"^{NAME_PATTERN}$", description="Or else the challenger is meant."),
    ] = None,
) -> Response:
    """The state that the model would then have, with no fields. It changes nothing."""

    def shown(model: Model) -> State:
        found = state(model, name, 0)
        if caller.is_restricted:
            restrict(found, model)
        return found

    def promoted(machine: StateMachine, _: bool) -> State:
        rival = changes.challenger_of(machine)
        live = machine.model
        return shown(in_place_of(rival.model, live.settings, live.labels, rival.own))

    def restored() -> State:
        return shown(in_place_of(saving.model_from_binary(data), settings, labels))

    queue = service.registry.queue(name)
    if checkpoint is None:
        return Json(await queue.read(promoted, heavy=True))
    settings = await queue.settings(fresh=True)
    labels = await queue.read(lambda machine, _: machine.model.labels, False)
    await service.load.take_turn()
    _, data = await (await service.registry.checkpoints(name)).load(checkpoint)
    return Json(await run(restored, heavy=True))


@managing.post(
    "/challenger/promote",
    summary="Promote the challenger",
    responses=replies(State, refuses=(404, 409)),
)
async def promote(
    name: Name,
    service: Shared,
    caller: Admitted,
    challenger: ChallengerId = None,
    force: Annotated[bool, Query(description="Even if it is empty or refused samples.")] = False,
) -> Response:
    """Swap the model and its challenger. Promoting again swaps them back."""
    record = changes.Promote(challenger, force, time=changes.now(), key=caller.name)
    await service.registry.queue(name).change(record)
    return Json(await state_of(service, name))


@managing.delete(
    "/challenger", summary="Drop the challenger", status_code=204, responses=refusals(404, 409)
)
async def drop_challenger(
    name: Name,
    service: Shared,
    caller: Admitted,
    challenger: ChallengerId = None,
) -> Response:
    """With all that it has learned."""
    record = changes.DropChallenger(challenger, time=changes.now(), key=caller.name)
    await service.registry.queue(name).change(record)
    return Response(status_code=204)


@managing.delete("/labels/{label:text}", summary="Drop a label", responses=replies(State))
async def drop_label(
    name: Name,
    label: Annotated[str, Path(openapi_examples=example("fruad"))],
    service: Shared,
    caller: Admitted,
    into: Annotated[str | None, Query(description="The label that it should have been.")] = None,
) -> Response:
    """With `into`, its samples count as that label's, later ones too. A new `into` renames it."""
    labels = read_label(label), None if into is None else read_label(into)
    record = changes.DropLabel(*labels, time=changes.now(), key=caller.name)
    await service.registry.queue(name).change(record)
    return Json(await state_of(service, name))


@managing.delete(
    "/entities/{field}/{value:text}",
    summary="Forget an entity",
    responses=replies(schemas.Forgotten),
)
async def forget(
    name: Name,
    field: Annotated[str, Path(openapi_examples=example("card"))],
    value: Annotated[str, Path(openapi_examples=example("c17"))],
    request: Request,
    service: Shared,
    caller: Admitted,
) -> Response:
    """Erase the history and the samples of one card, user or device, beyond any rollback."""
    # The router splits the path after decoding it, and so cuts a field's name at a '/'.
    if sent := re.search(rb"/v1/models/[^/]+/entities/([^/]+)/", request.scope["raw_path"]):
        whole = unquote(sent[1])
        value = f"{field}/{value}".removeprefix(f"{whole}/")
        field = whole
    done = await erasing.forget(service.registry, name, field, value, caller.name)
    return Json(schemas.Forgotten(done))


async def _settings(request: Request, service: Service) -> dict[str, Any]:
    """Each is checked alone here, so that only what a log can hold goes on."""
    sent = await service.load.body(request)
    given = await decoded(sent, lambda: bodies.read_object(sent))
    return {name: read_setting(name, it) for name, it in given.items()}


def _comparison(machine: StateMachine, stale: bool) -> Comparison:
    return changes.challenger_of(machine).comparison(machine.model, stale)
