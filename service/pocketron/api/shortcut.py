"""Learning and predicting with the usual options call their routes' functions directly.

They are nearly all of the traffic, and need no middleware, routing or dependencies.
"""

import re
from collections.abc import Awaitable, Callable
from typing import Any, get_args

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope

from pocketron.api.access import Role
from pocketron.api.dependencies import NAME_PATTERN
from pocketron.api.routes import samples
from pocketron.api.service import Service
from pocketron.learning.settings import Use

_match_path = re.compile(rf"/v1/models/({NAME_PATTERN})/(learn|predict)").fullmatch
_match_label = re.compile(rb"label=([\w.-]{1,64})").fullmatch
_OPTIONS: dict[bytes, dict[str, Any]] = {
    **{f"use={it}".encode(): {"use": it} for it in get_args(Use)},
    **{f"top={it}".encode(): {"top": it} for it in range(1, 21)},
    **{b"explain=" + it: {"explain": True} for it in (b"true", b"True", b"1")},
}
_ROUTES: dict[tuple[str, str], tuple[Role, Callable[..., Awaitable[Response]]]] = {
    ("POST", "learn"): (Role.LEARN, samples.learn),
    ("POST", "predict"): (Role.PREDICT, samples.predict),
    ("GET", "predict"): (Role.PREDICT, samples.predict_by_query),
}


def shortcut(service: Service, scope: Scope, receive: Receive) -> Awaitable[Response] | None:
    path, method, query = _match_path(scope["path"]), scope["method"], scope["query_string"]
    if not path or (method, path[2]) not in _ROUTES:
        return None
    (name, action), options = path.groups(), dict[str, Any]()
    role, route = _ROUTES[method, action]
    for part in query.split(b"&") if query else ():
        if action == "predict" and part in _OPTIONS:
            options |= _OPTIONS[part]
        elif action == "learn" and (label := _match_label(part)):
            options["label"] = label[1].decode()
        elif not (method == "GET" and part.startswith((b"x.", b"x="))):
            return None

    def handle(request: Request) -> Awaitable[Response]:
        service.admit(request, role, name)
        return route(name, request, service, **options)

    return service.answer(Request(scope, receive), "/v1/models/{name}/" + action, handle)
