"""The OpenAPI document, from the table of routes and the types that the replies really have."""

import inspect
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

import msgspec

from pocketron import __version__, limits
from pocketron.api.access import Role
from pocketron.api.call import NAME_PATTERN, Problem, problem
from pocketron.api.examples import reply_examples
from pocketron.api.routing import Route

Json = dict[str, Any]

_NAME = {
    "name": "name",
    "in": "path",
    "required": True,
    "schema": {"type": "string", "pattern": f"^{NAME_PATTERN}$"},
    "example": "payments",
}
_REFUSALS = {
    400: ("malformed", "the body is not valid JSON: it is empty"),
    401: ("unauthorized", "a key is needed; send 'Authorization: Bearer KEY'"),
    403: ("forbidden", "this needs a key with the learn role, and yours has read"),
    404: ("not-found", "there is no model 'payments'; send it a sample, or create it with PUT"),
    409: ("conflict", "model 'payments' exists with other settings (scale)"),
    413: ("too-large", "the body is over the limit of 16 MiB; send it in parts"),
    422: ("invalid-input", "sample 3 (index 2): the label 'y' is missing"),
    429: ("busy", "this worker's queue is at its limit of 64 MiB; try again shortly"),
    503: ("unavailable", "Redis cannot be reached"),
}


def document(routes: list[Route]) -> Json:
    kinds = [Problem]
    for route in routes:
        kinds += [*route.body, *(kind for each in route.replies.values() for kind in each)]
    schemas, components = msgspec.json.schema_components(
        kinds, ref_template="#/components/schemas/{name}"
    )

    def any_of(options: tuple[Any, ...]) -> Json:
        found = [schemas[kinds.index(kind)] for kind in options]
        return found[0] if len(found) == 1 else {"anyOf": found}

    paths: dict[str, Json] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, any_of)
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Pocketron",
            "version": __version__,
            "description": "Post labelled samples, and get predictions. Errors are problem JSON.",
        },
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, any_of: Callable[[tuple[Any, ...]], Json]) -> Json:
    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    parameters = [_NAME] if "{name}" in route.path else []
    operation: Json = {
        "operationId": route.handler.__name__.rstrip("_"),
        "tags": [route.handler.__module__.rpartition(".")[2].removesuffix("_routes")],
        "summary": summary,
        "description": description,
        "parameters": [*parameters, *route.parameters, *_query_parameters(route)],
        "responses": {
            str(status): _response(status, kinds, any_of) for status, kinds in route.replies.items()
        },
    }
    refusals = set(route.refusals)
    if route.role != Role.PUBLIC:
        operation["security"] = [{"key": []}, {}]
        operation["description"] += (
            f"\n\nIf the server has keys, needs `{route.role.name.lower()}`."
        )
        refusals |= {400, 401, 403, 422, 429, 503}
    for status in sorted(refusals):
        example = msgspec.json.decode(problem(status, *_REFUSALS[status]).body)
        content = {"application/problem+json": {"schema": any_of((Problem,)), "example": example}}
        operation["responses"][str(status)] = _described(status) | {"content": content}
    if route.body:
        operation["requestBody"] = {"required": True, "content": _body(route, any_of(route.body))}
    return operation


def _described(status: int) -> Json:
    return {"description": HTTPStatus(status).phrase}


def _response(status: int, kinds: tuple[Any, ...], any_of: Callable[[Any], Json]) -> Json:
    if not kinds:
        return _described(status)
    media = "text/plain" if kinds == (str,) else "application/json"
    content = {media: {"schema": any_of(kinds), "example": reply_examples()[kinds[0]]}}
    return _described(status) | {"content": content}


def _body(route: Route, one: Json) -> Json:
    if not route.batches:
        return {"application/json": {"schema": one, "example": route.example}}
    many = {"type": "array", "items": one, "maxItems": limits.REQUEST_SAMPLES}
    lines = {"type": "string", "description": "One JSON object a line."}
    line = msgspec.json.encode(route.example).decode() + "\n"
    return {
        "application/json": {"schema": {"anyOf": [one, many]}, "example": route.example},
        "application/x-ndjson": {"schema": lines, "example": line * 2},
    }


def _query_parameters(route: Route) -> list[Json]:
    parameters = []
    for field in msgspec.structs.fields(route.options):
        schema = msgspec.json.schema(field.type)
        schema = schema.get("anyOf", [schema])[0]  # null is said by leaving the option out
        described = {"description": schema.pop("description", ""), "schema": schema}
        parameters.append({"name": field.name, "in": "query", **described})
    return parameters
