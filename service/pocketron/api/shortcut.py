"""Learning and predicting with no options call their routes' functions directly.

They are nearly all of the traffic, and need no middleware, routing or dependencies.
"""

import re
from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope

from pocketron.api.access import Role
from pocketron.api.dependencies import NAME_PATTERN
from pocketron.api.routes import samples
from pocketron.api.service import Service

_match_path = re.compile(rf"/v1/models/({NAME_PATTERN})/(learn|predict)").fullmatch
_is_only_a_sample = re.compile(rb"(?:x[.=][^&]*+&?)*+").fullmatch
_ROUTES: dict[tuple[str, str], tuple[Role, Callable[..., Awaitable[Response]]]] = {
    ("POST", "learn"): (Role.LEARN, samples.learn),
    ("POST", "predict"): (Role.PREDICT, samples.predict),
    ("GET", "predict"): (Role.PREDICT, samples.predict_by_query),
}


def shortcut(service: Service, scope: Scope, receive: Receive) -> Awaitable[Response] | None:
    path, method, query = _match_path(scope["path"]), scope["method"], scope["query_string"]
    if not path or (query and not (method == "GET" and _is_only_a_sample(query))):
        return None
    name, action = path.groups()
    if (method, action) not in _ROUTES:
        return None
    role, route = _ROUTES[method, action]

    def handle(request: Request) -> Awaitable[Response]:
        service.admit(request, role, name)
        return route(name, request, service)

    return service.answer(Request(scope, receive), "/v1/models/{name}/" + action, handle)
