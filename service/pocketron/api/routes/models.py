"""Looking at models, and making, moving and deleting them."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from fastapi import Query, Request, Response

from pocketron import limits
from pocketron.api import bodies, schemas
from pocketron.api.access import Role
from pocketron.api.dependencies import (
    Admitted,
    ChosenUse,
    CreatedName,
    ImportedName,
    Name,
    Shared,
    router,
)
from pocketron.api.load import decoded
from pocketron.api.reference import body, refusals, replies
from pocketron.api.repeated_keys import search_for_repeated_keys
from pocketron.api.replies import Json
from pocketron.api.service import Service
from pocketron.errors import LostError, UnavailableError
from pocketron.learning import saving
from pocketron.learning.reports import types
from pocketron.learning.reports.history import history as history_of
from pocketron.learning.reports.metrics import thresholds as thresholds_of
from pocketron.learning.reports.state import restrict
from pocketron.learning.reports.weights import weights as weights_of
from pocketron.learning.settings import Settings, read_settings
from pocketron.runtime.feedback.late_labels import PendingIds
from pocketron.runtime.state_machine import StateMachine
from pocketron.runtime.upkeep.converting import LARGE_BYTES, export_of

reading = router("models", Role.READ, prefix="/v1/models")
managing = router("models", Role.ADMIN, prefix="/v1/models")
ROUTERS = [reading, managing]


async def report(service: Service, name: str, make: Callable[[StateMachine], Any]) -> bytes:
    """As JSON, marked if it may be stale."""

    def look(machine: StateMachine, stale: bool) -> bytes:
        return msgspec.json.encode(msgspec.structs.replace(make(machine), stale=stale))

    return await service.registry.queue(name).read(look)


async def state_of(service: Service, name: str) -> bytes:
    """All of it, as an admin may see it."""
    return await report(service, name, lambda machine: machine.state(name))


@reading.get("", summary="List the models", responses=replies(schemas.Models, refuses=()))
async def list_models(
    service: Shared,
    caller: Admitted,
    after: Annotated[str, Query(description="Only names that sort after this one.")] = "",
    limit: Annotated[int, Query(ge=1, le=limits.MODELS)] = limits.MODELS,
) -> Response:
    """Those that the key opens, by name, with their counts and accuracy."""
    found = await service.registry.overviews(after, limit if caller.sees_all else limits.MODELS)
    return Json(schemas.Models([each for each in found if caller.sees(each.name)][:limit]))


@reading.get("/{name}", summary="A model's state", responses=replies(types.State))
async def state(
    name: Name,
    service: Shared,
    caller: Admitted,
    fields: Annotated[int | None, Query(ge=0, le=2**31, description="At most so many.")] = None,
) -> Response:
    """Settings, labels, counters, fields, and metrics from predicting before learning."""

    def make(machine: StateMachine) -> types.State:
        found = machine.state(name, fields)
        if caller.is_restricted:
            restrict(found, machine.model)
        return found

    return Json(await report(service, name, make))


@reading.get(
    "/{name}/weights",
    summary="A model's weights",
    responses=replies(types.Weights, types.MulticlassWeights),
)
async def weights(
    name: Name,
    service: Shared,
    caller: Admitted,
    use: ChosenUse = None,
    top: Annotated[int | None, Query(ge=0, le=2**31, description="Only the strongest.")] = None,
    each_way: Annotated[bool, Query(description="Make `top` count each sign apart.")] = False,
) -> Response:
    """In the units of the samples. Below the review role, rare features count as one."""
    if top is None:
        await _take_turn_if_large(service, name)
    options = use, top, each_way, caller.is_restricted
    return Json(await report(service, name, lambda machine: weights_of(machine.model, *options)))


@reading.get(
    "/{name}/history", summary="A model's learning curve", responses=replies(types.History)
)
async def history(name: Name, service: Shared) -> Response:
    """Recent metrics at up to 256 points over the model's life, and the changes made to it."""

    def make(machine: StateMachine) -> types.History:
        curve = history_of(machine.model)
        curve.changes = [*machine.changes]
        curve.generation = service.registry.queue(name).follower.generation
        return curve

    return Json(await report(service, name, make))


@reading.get(
    "/{name}/thresholds", summary="Thresholds to choose from", responses=replies(types.Thresholds)
)
async def thresholds(name: Name, service: Shared) -> Response:
    """What each threshold would flag and catch, going by the recent predictions."""
    return Json(await report(service, name, lambda it: thresholds_of(it.model)))


@reading.get("/{name}/pending", summary="Pending ids", responses=replies(PendingIds))
async def pending(name: Name, service: Shared) -> Response:
    """The ids that wait for their labels, and for their turns."""
    queue = service.registry.queue(name)
    found = await service.late_labels.pending(name, (await queue.settings()).pending_seconds)
    await queue.read(
        lambda machine, _: found.add_turns(machine.ids.queue, machine.model.samples), False
    )
    return Json(found)


@managing.get("/{name}/export", summary="Export a model", responses=replies(saving.Document))
async def export(
    name: Name,
    service: Shared,
    stale: Annotated[
        bool, Query(description="From memory, if the store is away or lost it.")
    ] = False,
) -> Response:
    """The model's whole state, as versioned JSON. It can give away samples that it was sent."""
    large = await _take_turn_if_large(service, name)

    def look(machine: StateMachine, is_stale: bool) -> bytes:
        if is_stale and not stale:
            raise UnavailableError(
                "the store is away, so an export might lack samples; ?stale=true accepts that"
            )
        return machine.snapshot() if large else machine.export()

    made = await service.registry.queue(name).read(look, refuse=None if stale else LostError)
    return Json(await export_of(made) if large else made)


async def _take_turn_if_large(service: Service, name: str) -> bool:
    size = await service.registry.queue(name).read(lambda machine, _: machine.size_bytes, False)
    if size > LARGE_BYTES:
        await service.load.take_turn()
    return size > LARGE_BYTES


@managing.put(
    "/{name}",
    summary="Create a model",
    responses=replies(types.State) | replies(types.State, status=201, refuses=(409, 413)),
    openapi_extra=body(Settings, example={"class_weight": "balanced", "fields": {"note": "text"}}),
)
async def create(name: CreatedName, request: Request, service: Shared) -> Response:
    """201 if it is new, 200 if it exists with the same settings, and 409 if with others."""
    sent = await service.load.body(request)
    settings = await decoded(sent, lambda: read_settings(bodies.read_object(sent)))
    status = 201 if await service.registry.create(name, settings) else 200
    return Json(await state_of(service, name), status)


@managing.delete("/{name}", summary="Delete a model", status_code=204, responses=refusals(404))
async def delete(name: CreatedName, service: Shared) -> Response:
    """The model, with its log and its pending ids."""
    await service.registry.delete(name)
    return Response(status_code=204)


@managing.put(
    "/{name}/import",
    summary="Import a model",
    status_code=201,
    responses=replies(types.State, status=201, refuses=(404, 409, 413)),
    openapi_extra=body(saving.Document),
)
async def import_(
    name: ImportedName,
    request: Request,
    service: Shared,
    replace: Annotated[bool, Query(description="Replace a model of that name.")] = False,
) -> Response:
    """The export is checked whole before anything is replaced."""
    sent = await service.load.body(request, limits.IMPORT_BYTES)
    if len(sent) <= LARGE_BYTES:  # a larger one is not parsed in this process
        await decoded(sent, lambda: search_for_repeated_keys(sent))
    return Json(await service.registry.restore(name, sent, replace), 201)
