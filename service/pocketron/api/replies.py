"""Replies, encoded by msgspec, and errors as problem JSON."""

import asyncio
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

_PART_BYTES = 256 * 1024
_READER_PATIENCE_SECONDS = 30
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

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A long reply goes in parts, so that it can be dropped if its reader stalls."""
        if len(self.body) <= _PART_BYTES:
            await super().__call__(scope, receive, send)
            return
        head = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start", **head})
        with suppress(TimeoutError):  # the server closes the connection of an unfinished reply
            for start in range(0, len(self.body), _PART_BYTES):
                end = start + _PART_BYTES
                part = {"body": self.body[start:end], "more_body": end < len(self.body)}
                async with asyncio.timeout(_READER_PATIENCE_SECONDS):
                    await send({"type": "http.response.body", **part})
                await asyncio.sleep(0)  # a quick reader must not keep the loop either


def problem(status: int, code: str, detail: str, index: int | None = None) -> Response:
    place = UNSET if index is None else index
    body = Problem("about:blank", HTTPStatus(status).phrase, status, detail, code, place)
    return Json(body, status, _ERROR_HEADERS.get(status), "application/problem+json")
