"""Routes, and all that surrounds each call: access, admission, errors and telemetry.

Routes are plain ASGI endpoints that decode their own bodies. FastAPI's dependency injection
would cost several times what learning a sample does.
"""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from starlette.types import Receive, Scope, Send

from pocketron import limits
from pocketron.api.access import Access, Role
from pocketron.api.call import Call, HungUpError, Load, Reply, problem, problem_for
from pocketron.api.options import Options
from pocketron.api.telemetry import Telemetry
from pocketron.errors import BusyError, PocketronError
from pocketron.runtime.events import log_crash
from pocketron.runtime.garbage import drop_tracebacks
from pocketron.runtime.hub import Hub
from pocketron.runtime.late_labels import LateLabels


@dataclass
class Service:
    """What the routes of one worker share."""

    hub: Hub
    late_labels: LateLabels
    access: Access
    telemetry: Telemetry
    load: Load = field(default_factory=Load)


Handler = Callable[[Service, Call], Awaitable[Reply]]


@dataclass(frozen=True)
class Route:
    """One operation. All from `replies` on is for the OpenAPI document, as is the docstring."""

    method: str
    path: str
    role: Role
    handler: Handler
    replies: dict[int, tuple[Any, ...]]  # by status, the types that the body may have
    refusals: tuple[int, ...] = ()
    options: type[Options] = Options
    body: tuple[Any, ...] = ()
    batches: bool = False  # the body may also be an array or NDJSON
    example: Any = None
    parameters: tuple[dict[str, Any], ...] = ()


class Endpoint:
    """The routes of one path."""

    def __init__(self, service: Service, routes: list[Route]) -> None:
        self._service = service
        self._routes = {route.method: route for route in routes}
        if "GET" in self._routes:
            self._routes["HEAD"] = self._routes["GET"]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = self._routes.get(scope["method"])
        if route is None:
            await self._wrong_method()(scope, receive, send)
            return
        service, load, started = self._service, self._service.load, time.perf_counter()
        call = Call(scope, receive, load)
        load.requests += 1
        try:
            service.access.require(call, route.role)
            if load.requests > limits.QUEUE_REQUESTS and route.role != Role.PUBLIC:
                raise BusyError(
                    f"this worker's queue is at its limit of {limits.QUEUE_REQUESTS:,} requests; "
                    "try again shortly"
                )
            reply = await route.handler(service, call)
        except PocketronError as error:
            reply = problem_for(error)
            drop_tracebacks(error)
        except HungUpError:
            reply = problem(400, "malformed", "the body ended early")
        except Exception as error:
            log_crash(error, route=route.path)
            reply = problem(500, "error", "the server failed unexpectedly; its log says where")
            drop_tracebacks(error)
        finally:
            load.requests -= 1
            load.body_bytes -= call.held_bytes
        service.telemetry.note_request(
            route.method, route.path, reply.status, time.perf_counter() - started
        )
        await reply(scope, receive, send)

    def _wrong_method(self) -> Reply:
        allowed = ", ".join(self._routes)
        refusal = problem(405, "wrong-method", f"this route takes {allowed}")
        return refusal._replace(headers=[(b"allow", allowed.encode())])
