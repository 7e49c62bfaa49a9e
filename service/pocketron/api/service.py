"""What the routes of one worker share, and what surrounds each call to them."""

import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.responses import Response

from pocketron.api.access import Access, Role
from pocketron.api.load import Load
from pocketron.api.replies import problem
from pocketron.api.telemetry import Telemetry
from pocketron.errors import PocketronError, quote
from pocketron.runtime.events import log_crash
from pocketron.runtime.feedback.late_labels import LateLabels
from pocketron.runtime.garbage import drop_tracebacks
from pocketron.runtime.registry import Registry


@dataclass
class Service:
    registry: Registry
    late_labels: LateLabels
    access: Access
    telemetry: Telemetry
    load: Load = field(default_factory=Load)

    def admit(self, request: Request, role: Role, model: str | None) -> None:
        request.scope["caller"] = self.access.require(request.headers, role, model)
        self.load.require_room()

    async def answer(
        self, request: Request, route: str, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        """Count and time the call, and turn whatever it raises into problem JSON."""
        started = time.perf_counter()
        self.load.enter()
        try:
            reply = await handler(request)
        except Exception as error:
            reply = _problem_for(error, route)
            drop_tracebacks(error)
        finally:
            self.load.leave(request)
        seconds = time.perf_counter() - started
        self.telemetry.note_request(request.method, route, reply.status_code, seconds)
        return reply


class ServiceRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def answer(request: Request) -> Response:
            service: Service = request.app.state.service
            return await service.answer(request, self.path, handler)

        return answer


def _problem_for(error: Exception, route: str) -> Response:
    if isinstance(error, PocketronError):
        return problem(error.status, error.code, error.detail, error.index)
    if isinstance(error, RequestValidationError):
        return problem(422, "invalid-input", _describe(error.errors()[0]))
    log_crash(error, route=route)
    return problem(500, "error", "the server failed unexpectedly; its log says where")


def _describe(fault: dict[str, Any]) -> str:
    (place, name), given = fault["loc"][:2], quote(fault["input"])
    if place == "path":
        whose = "model" if name == "name" else name
        return (
            f"the {whose} name {given} is not allowed; use 1 to 64 letters, digits, "
            "'_', '.' and '-', starting with a letter or a digit"
        )
    expected = (
        fault["msg"]
        .removeprefix("Input should be ")
        .replace("String should have", "of")
        .partition(", unable")[0]
    )
    return f"option '{name}' is {given}; it must be {expected}"
