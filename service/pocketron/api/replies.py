"""Replies, encoded by msgspec, and errors as problem JSON."""

from http import HTTPStatus
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType
from starlette.responses import JSONResponse, Response

_ERROR_HEADERS = {
    401: {"www-authenticate": "Bearer"},
    429: {"retry-after": "1"},
    503: {"retry-after": "1"},
}


class Problem(Struct):
    """An error, after RFC 9457. `index` is the place in its batch of the sample at fault."""

    type: str
    title: str
    status: int
    detail: str
    code: str
    index: int | UnsetType = UNSET


class Json(JSONResponse):
    """Takes a report, or JSON that is already bytes."""

    def render(self, content: Any) -> bytes:
        return content if isinstance(content, bytes) else msgspec.json.encode(content)


def problem(status: int, code: str, detail: str, index: int | None = None) -> Response:
    place = UNSET if index is None else index
    body = Problem("about:blank", HTTPStatus(status).phrase, status, detail, code, place)
    return Json(body, status, _ERROR_HEADERS.get(status), "application/problem+json")
