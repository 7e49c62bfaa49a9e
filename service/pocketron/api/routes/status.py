"""What orchestrators and monitors ask."""

import asyncio

from fastapi import Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from pocketron.api.access import Role
from pocketron.api.dependencies import Admitted, Shared, router
from pocketron.api.reference import replies
from pocketron.api.replies import Json
from pocketron.api.schemas import Health, Key
from pocketron.errors import PocketronError, UnavailableError
from pocketron.runtime.events import log_crash

public = router("status", Role.PUBLIC)
any_key = router("status", Role.PREDICT)
reading = router("status", Role.READ)
ROUTERS = [public, any_key, reading]


@public.get("/healthz", responses=replies(Health, refuses=()))
async def alive() -> Response:
    """The process answers, whether or not the store does."""
    return Json(Health("ok"))


@public.get("/readyz", responses=replies(Health, refuses=(503,)))
async def ready(service: Shared) -> Response:
    """The store takes writes, on every shard."""
    await service.registry.store.probe()
    return Json(Health("ok"))


@any_key.get("/v1/key", summary="The caller's key", responses=replies(Key, refuses=()))
async def key(caller: Admitted) -> Response:
    """Its name, its role, and the patterns of the models that it opens."""
    return Json({"name": caller.name, "role": caller.role.name.lower(), "models": caller.models})


@reading.get(
    "/metrics",
    summary="Prometheus metrics",
    response_class=PlainTextResponse,
    responses=replies(str, refuses=()),
)
async def metrics(service: Shared, caller: Admitted) -> Response:
    """For Prometheus, totalled over all workers."""
    pending = {}
    try:
        models = [it for it in await service.registry.overviews() if caller.sees(it.name)]
        for model in (model for model in models if not model.error):
            try:
                ids = await service.late_labels.pending(model.name, model.pending_seconds)
            except UnavailableError:
                raise
            except Exception as error:
                if not isinstance(error, PocketronError):
                    log_crash(error, model=model.name)
                model.error = "its pending ids cannot be read"
            else:
                pending[model.name] = ids
    except UnavailableError:
        models = None
    text = await asyncio.to_thread(service.telemetry.render, models, pending)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
