"""The application that each worker runs."""

import asyncio
import gc
import os
import sys
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.routing import APIRoute
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from pocketron import __version__
from pocketron.api.access import Access
from pocketron.api.config import Config
from pocketron.api.pages import add_pages
from pocketron.api.reference import SCHEMAS, add_examples
from pocketron.api.replies import problem
from pocketron.api.routes import changes, decisions, models, samples, status
from pocketron.api.service import Service
from pocketron.api.shortcut import shortcut
from pocketron.api.telemetry import Telemetry, metered
from pocketron.errors import ForbiddenError
from pocketron.runtime.events import log_event
from pocketron.runtime.feedback.expiry import Expiry
from pocketron.runtime.feedback.late_labels import LateLabels
from pocketron.runtime.feedback.reviews import Reviews
from pocketron.runtime.registry import Registry
from pocketron.runtime.upkeep.retention import Room
from pocketron.store.contract import Store

ROUTERS = [
    router for part in (samples, decisions, models, changes, status) for router in part.ROUTERS
]
ROUTES = [route for each in ROUTERS for route in each.routes if isinstance(route, APIRoute)]
_HEALTH_CHECKS = "/healthz", "/readyz"  # orchestrators call them by any address


class _App(FastAPI):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            if refusal := self._refuse_host(scope):
                await refusal(scope, receive, send)
                return
            if scope["method"] == "HEAD":  # the server leaves the body out
                scope = {**scope, "method": "GET"}
            if scope["raw_path"].endswith(b"/") and scope["path"].startswith("/v1/"):
                if scope["method"] == "DELETE":  # a client makes the model's own of …/labels/..
                    reason = "the path ends in '/'; name what to delete, and write '.' as %2E"
                    await problem(404, "not-found", reason)(scope, receive, send)
                    return
                # A redirect would lose the prefix that a proxy may have taken off.
                scope = {**scope, "path": scope["path"].rstrip("/")}
            if answer := self._shortcut(scope, receive):
                reply = await answer
                await reply(scope, receive, send)
                return
        try:
            await super().__call__(scope, receive, send)
        finally:
            self.state.service.load.end_turn()

    def _refuse_host(self, scope: Scope) -> Response | None:
        try:
            self.state.service.access.require_host(Headers(scope=scope).get("host", ""))
        except ForbiddenError as error:
            if scope["path"] not in _HEALTH_CHECKS:
                return problem(error.status, error.code, error.detail)
        return None

    def _shortcut(self, scope: Scope, receive: Receive) -> Awaitable[Response] | None:
        needs_cors = self.user_middleware and any(name == b"origin" for name, _ in scope["headers"])
        return None if needs_cors else shortcut(self.state.service, scope, receive)

    def openapi(self) -> dict[str, Any]:
        add_examples()
        document = super().openapi()
        document["components"]["schemas"] = SCHEMAS
        for route in ROUTES:  # FastAPI drops nulls, even from examples
            for method in route.methods or ():
                described = document["paths"][route.path_format][method.lower()]["responses"]
                for code, reply in route.responses.items():
                    described[str(code)] |= reply
        return document


def create_app(config: Config | None = None, store: Store | None = None) -> FastAPI:
    """By default, configured by the environment. It starts whether or not the store is up."""
    config = config or Config.from_environment(os.environ)
    telemetry = Telemetry()
    store = metered(store or config.open_store(), telemetry)
    late_labels = LateLabels(store, config.pending_seconds, config.pending_bytes)
    room = Room(config.checkpoints, config.checkpoint_bytes)
    registry = Registry(store, config.read_default_settings(), room)
    service = Service(registry, late_labels, Access(config), telemetry)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        log_event("worker started", store=store.description)
        chores = {
            asyncio.create_task(service.access.keys.follow_file()),
            asyncio.create_task(service.registry.review_store()),
            asyncio.create_task(Expiry(registry, late_labels).run()),
            asyncio.create_task(Reviews(registry, late_labels).run()),
            asyncio.create_task(_tend(service, config.idle_seconds)),
        }
        yield
        while chores:  # on Python 3.11, a cancellation that meets a send to Redis can be lost
            for chore in chores:
                chore.cancel()
            _, chores = await asyncio.wait(chores, timeout=0.1)
        await service.registry.close()
        log_event("worker stopped")

    app = _App(
        title="Pocketron",
        version=__version__,
        description=(
            "Post labelled samples, and get predictions. Errors are problem JSON. "
            "If the server has keys, each route needs one with the role that it names."
        ),
        lifespan=lifespan,
        exception_handlers={HTTPException: _no_such_route},
        generate_unique_id_function=lambda route: route.name.rstrip("_"),
        servers=[{"url": "."}],  # relative, so that it holds under a proxy's prefix
        openapi_url=None,  # pages.py serves it, and the reference
    )
    app.state.service = service
    if origins := config.allowed_origins.replace(",", " ").split():
        everything = {"allow_methods": ["*"], "allow_headers": ["*"]}
        app.add_middleware(CORSMiddleware, allow_origins=origins, **everything)  # type: ignore[arg-type]
    for router in ROUTERS:
        app.include_router(router)
    add_pages(app)
    return app


def create_worker() -> FastAPI:
    app = create_app()
    # Collections would otherwise walk every loaded module, many times for each large request.
    gc.freeze()
    gc.set_threshold(100_000)
    # A request needs the interpreter several times, and waits this long for a thread each time.
    sys.setswitchinterval(0.0002)
    return app


async def _tend(service: Service, idle_seconds: float) -> None:
    while True:
        await asyncio.sleep(1)
        service.load.end_stalled()
        await service.registry.release_idle(idle_seconds)
        service.telemetry.queue_depth.set(service.registry.waiting)
        service.telemetry.models_in_memory.set(service.registry.in_memory)


async def _no_such_route(request: Request, error: Any) -> Response:
    if error.status_code == 404:
        detail = "there is no such route, or the model name is not allowed; /docs lists the routes"
        return problem(404, "not-found", detail)
    # Starlette names only the methods of the first route with this path.
    here = [route for route in ROUTES if route.path_regex.match(request.scope["path"])]
    methods = [method for route in here for method in route.methods or ()] or ["GET"]
    allowed = ", ".join(methods + ["HEAD"] * ("GET" in methods))
    reply = problem(error.status_code, "wrong-method", f"this route takes {allowed}")
    reply.headers["allow"] = allowed
    return reply
