"""Looking at models, and making, moving and deleting them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from pocketron import limits
from pocketron.api import bodies, schemas
from pocketron.api.access import Role
from pocketron.api.call import Call, Reply, as_json
from pocketron.api.options import (
    ExportOptions,
    ImportOptions,
    ListOptions,
    Options,
    StateOptions,
    WeightsOptions,
    read_options,
)
from pocketron.api.routing import Route, Service
from pocketron.api.sample_routes import decoded
from pocketron.errors import UnavailableError
from pocketron.learning import describing, explaining, reports, saving
from pocketron.learning.model import Model
from pocketron.learning.settings import Settings
from pocketron.runtime.ledger import Ledger


async def _report(service: Service, name: str, make: Callable[[Model], Any]) -> bytes:
    def look(ledger: Ledger, stale: bool) -> bytes:
        return msgspec.json.encode(msgspec.structs.replace(make(ledger.model), stale=stale))

    return await service.hub.replica(name).read(look)


async def state(service: Service, call: Call) -> Reply:
    """A model's state

    Its settings, labels, counters, fields and drift events, and metrics from predicting each
    sample before learning it.
    """
    name, options = call.name, read_options(StateOptions, call.query())
    make = partial(describing.state, name=name, most_fields=options.fields)
    return Reply(200, await _report(service, name, make))


async def weights(service: Service, call: Call) -> Reply:
    """A model's weights

    In the units of the samples.
    """
    options = read_options(WeightsOptions, call.query())
    make = partial(explaining.weights, use=options.use, top=options.top, each_way=options.each_way)
    return Reply(200, await _report(service, call.name, make))


async def history(service: Service, call: Call) -> Reply:
    """A model's learning curve

    Recent accuracy at up to 256 evenly spaced points over its life.
    """
    read_options(Options, call.query())
    return Reply(200, await _report(service, call.name, describing.history))


async def create(service: Service, call: Call) -> Reply:
    """Create a model

    201 if it is new, 200 if it exists with the same settings, and 409 if with others.
    """
    name, body = call.name, await call.body()
    read_options(Options, call.query())
    settings = await decoded(body, lambda: Settings.read(bodies.read_object(body)))
    status = 201 if await service.hub.create(name, settings) else 200
    return Reply(status, await _report(service, name, partial(describing.state, name=name)))


async def delete(service: Service, call: Call) -> Reply:
    """Delete a model

    With its log and its pending ids.
    """
    read_options(Options, call.query())
    await service.hub.delete(call.name)
    return Reply(204)


async def export(service: Service, call: Call) -> Reply:
    """Export a model

    Its whole state, as versioned JSON.
    """

    def look(ledger: Ledger, stale: bool) -> bytes:
        if stale and not options.stale:
            raise UnavailableError(
                "the store is away, so an export might lack samples; ?stale=true accepts that"
            )
        return ledger.export()

    options = read_options(ExportOptions, call.query())
    return Reply(200, await service.hub.replica(call.name).read(look))


async def import_(service: Service, call: Call) -> Reply:
    """Import a model

    The export is checked whole before anything is replaced.
    """
    name, options = call.name, read_options(ImportOptions, call.query())
    body = await call.body(limits.IMPORT_BYTES)
    ledger = await decoded(body, lambda: Ledger.from_export(body))
    await service.hub.restore(name, ledger, options.replace)
    return as_json(describing.state(ledger.model, name), 201)


async def list_models(service: Service, call: Call) -> Reply:
    """List the models

    By name, with their counts and accuracy.
    """
    options = read_options(ListOptions, call.query())
    return as_json(schemas.Models(await service.hub.overviews(options.after, options.limit)))


_MODEL = "/v1/models/{name}"
_STATE = (reports.State,)
_WEIGHTS = reports.Weights, reports.MulticlassWeights
ROUTES = [
    Route("GET", "/v1/models", Role.READ, list_models, {200: (schemas.Models,)}, (), ListOptions),
    Route("GET", _MODEL, Role.READ, state, {200: _STATE}, (404,), StateOptions),
    Route(
        "PUT",
        _MODEL,
        Role.ADMIN,
        create,
        replies={200: _STATE, 201: _STATE},
        refusals=(404, 409, 413),
        body=(Settings,),
        example={"class_weight": "balanced", "fields": {"note": "text"}},
    ),
    Route("DELETE", _MODEL, Role.ADMIN, delete, {204: ()}, (404,)),
    Route("GET", f"{_MODEL}/weights", Role.READ, weights, {200: _WEIGHTS}, (404,), WeightsOptions),
    Route("GET", f"{_MODEL}/history", Role.READ, history, {200: (reports.History,)}, (404,)),
    Route(
        "GET",
        f"{_MODEL}/export",
        Role.READ,
        export,
        {200: (saving.Document,)},
        (404,),
        ExportOptions,
    ),
    Route(
        "PUT",
        f"{_MODEL}/import",
        Role.ADMIN,
        import_,
        replies={201: _STATE},
        refusals=(404, 409, 413),
        options=ImportOptions,
        body=(saving.Document,),
        example=msgspec.json.decode(saving.to_json(Model(Settings.read({})))),
    ),
]
