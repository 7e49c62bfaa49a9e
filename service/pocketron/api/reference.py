"""Bodies for the reference that FastAPI generates. They are msgspec types, which it cannot read."""

from typing import Any

import msgspec

from pocketron import limits
from pocketron.api.examples import REFUSALS, reply_examples
from pocketron.api.replies import Problem, problem

Described = dict[Any, Any]

SCHEMAS: Described = {}  # those that the descriptions refer to
_AWAITING_EXAMPLES: list[tuple[Described, Any]] = []


def add_examples() -> None:
    """Not at import, since a real model makes them."""
    for content, kind in _AWAITING_EXAMPLES:
        content["example"] = reply_examples()[kind]


def replies(*kinds: Any, status: int = 200, refuses: tuple[int, ...] = (404,)) -> Described:
    media = "text/plain" if kinds == (str,) else "application/json"
    content = {media: {"schema": _schema(*kinds)}}
    _AWAITING_EXAMPLES.append((content[media], kinds[0]))
    return {status: {"content": content}} | refusals(*refuses)


def refusals(*statuses: int) -> Described:
    described = {}
    for status in statuses:
        example = msgspec.json.decode(problem(status, *REFUSALS[status]).body)
        body = {"schema": _schema(Problem), "example": example}
        described[status] = {"content": {"application/problem+json": body}}
    return described


def body(*kinds: Any, example: Any = None, batches: bool = False) -> Described:
    """By default, the example is that of a reply of the same kind."""
    one = _schema(*kinds)
    content = {"application/json": {"schema": one, "example": example}}
    if example is None:
        _AWAITING_EXAMPLES.append((content["application/json"], kinds[0]))
    if batches:
        many = {"type": "array", "items": one, "maxItems": limits.REQUEST_SAMPLES}
        content["application/json"]["schema"] = {"anyOf": [one, many]}
        content["application/x-ndjson"] = {
            "schema": {"type": "string", "description": "One JSON object a line."},
            "example": (msgspec.json.encode(example).decode() + "\n") * 2,
        }
    return {"requestBody": {"required": True, "content": content}}


def _schema(*kinds: Any) -> Described:
    found, named = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    SCHEMAS.update(named)
    return found[0] if len(found) == 1 else {"anyOf": list(found)}
