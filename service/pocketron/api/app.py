"""The application that each worker runs."""

import asyncio
import gc
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route as Path
from starlette.types import Receive, Scope, Send

from pocketron.api import model_routes, openapi, sample_routes, status_routes
from pocketron.api.access import Access
from pocketron.api.call import problem
from pocketron.api.config import Config
from pocketron.api.pages import add_pages
from pocketron.api.routing import Endpoint, Service
from pocketron.api.telemetry import Telemetry, metered
from pocketron.runtime.events import log_event
from pocketron.runtime.hub import Hub
from pocketron.runtime.late_labels import LateLabels
from pocketron.store.contract import Store
from pocketron.store.opening import open_store

ROUTES = [*sample_routes.ROUTES, *model_routes.ROUTES, *status_routes.ROUTES]
_match_busy_path = re.compile(r"/v1/models/([^/]+)/(learn|predict)").fullmatch


class _App(FastAPI):
    """Learning and predicting skip the middleware and the router, a fifth of a request's time."""

    def __init__(self, endpoints: dict[str, Endpoint], **options: Any) -> None:
        super().__init__(routes=[Path(*pair) for pair in endpoints.items()], **options)
        self._endpoints = endpoints

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (busy := _match_busy_path(scope["path"])):
            scope["path_params"] = {"name": busy[1]}
            await self._endpoints["/v1/models/{name}/" + busy[2]](scope, receive, send)
        else:
            await super().__call__(scope, receive, send)


def store_for(config: Config) -> Store:
    return open_store(config.store, config.store_timeout_seconds, config.wait_replicas)


def create_app(config: Config | None = None, store: Store | None = None) -> FastAPI:
    """By default, configured by the environment. It starts whether or not the store is up."""
    config = config or Config.from_environment(os.environ)
    telemetry = Telemetry()
    store = metered(store or store_for(config), telemetry)
    late_labels = LateLabels(store, config.pending_seconds, config.pending_bytes)
    service = Service(Hub(store), late_labels, Access(config), telemetry)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        log_event("worker started", store=store.description)
        chores = [
            asyncio.create_task(service.hub.review_store()),
            asyncio.create_task(_tend(service, config.idle_seconds)),
        ]
        yield
        for chore in chores:
            chore.cancel()
        await service.hub.close()
        log_event("worker stopped")

    paths = dict.fromkeys(route.path for route in ROUTES)
    app = _App(
        {path: Endpoint(service, [r for r in ROUTES if r.path == path]) for path in paths},
        lifespan=lifespan,
        exception_handlers={HTTPException: _no_such_route},
        docs_url=None,
        redoc_url=None,
    )
    app.openapi = cache(lambda: openapi.document(ROUTES))  # type: ignore[method-assign]
    add_pages(app)
    return app


def create_worker() -> FastAPI:
    app = create_app()
    # Collections would otherwise walk all of numba, many times for each large request.
    gc.freeze()
    gc.set_threshold(100_000)
    return app


async def _tend(service: Service, idle_seconds: float) -> None:
    while True:
        await asyncio.sleep(1)
        await service.hub.release_idle(idle_seconds)
        service.telemetry.queue_depth.set(service.hub.waiting)
        service.telemetry.models_in_memory.set(service.hub.in_memory)


async def _no_such_route(request: Request, error: Any) -> Response:
    detail = "there is no such route, or the model name is not allowed; /docs lists the routes"
    code = "not-found" if error.status_code == 404 else "wrong-method"
    reply = problem(error.status_code, code, detail if code == "not-found" else error.detail)
    return Response(reply.body, reply.status, error.headers, reply.content_type.decode())
