"""What orchestrators and monitors ask."""

import asyncio

from fastapi import Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from pocketron.api.access import Role
from pocketron.api.dependencies import Shared, router
from pocketron.api.reference import replies
from pocketron.api.replies import Json
from pocketron.api.schemas import Health
from pocketron.errors import UnavailableError

public = router("status", Role.PUBLIC)
reading = router("status", Role.READ)
ROUTERS = [public, reading]


@public.get("/healthz", responses=replies(Health, refuses=()))
async def alive() -> Response:
    """The process answers, whether or not the store does."""
    return Json(Health("ok"))


@public.get("/readyz", responses=replies(Health, refuses=(503,)))
async def ready(service: Shared) -> Response:
    """The store takes writes, on every shard."""
    await service.registry.store.probe()
    return Json(Health("ok"))


@reading.get(
    "/metrics",
    summary="Prometheus metrics",
    response_class=PlainTextResponse,
    responses=replies(str, refuses=()),
)
async def metrics(service: Shared) -> Response:
    """For Prometheus, totalled over all workers."""
    pending = {}
    try:
        models = await service.registry.overviews()
        for model in models:
            if not model.error:
                pending[model.name] = await service.late_labels.pending(
                    model.name, model.pending_seconds
                )
    except UnavailableError:
        models = None
    text = await asyncio.to_thread(service.telemetry.render, models, pending)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
