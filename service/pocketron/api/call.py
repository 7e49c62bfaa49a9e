"""A request and its reply, as the routes see them. Limits are checked while reading."""

import asyncio
import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import msgspec
from msgspec import UNSET, Struct, UnsetType
from starlette.types import Receive, Scope, Send

from pocketron import limits
from pocketron.errors import (
    BusyError,
    InputError,
    MalformedError,
    PocketronError,
    TooLargeError,
    quote,
)

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
_is_name = re.compile(NAME_PATTERN).fullmatch
_SMALL_BODY_BYTES = 16 * 1024  # the limit on requests in flight bounds these
_BODY_PATIENCE_SECONDS = 30


class Problem(Struct):
    """An error, after RFC 9457. `index` is the place in its batch of the sample at fault."""

    type: str
    title: str
    status: int
    detail: str
    code: str
    index: int | UnsetType = UNSET


class Reply(NamedTuple):
    status: int
    body: bytes = b""
    content_type: bytes = b"application/json"
    headers: Sequence[tuple[bytes, bytes]] = ()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [*self.headers]
        if self.status != HTTPStatus.NO_CONTENT:
            headers.append((b"content-type", self.content_type))
            headers.append((b"content-length", b"%d" % len(self.body)))
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        await send({"type": "http.response.body", "body": self.body})


def as_json(content: Any, status: int = 200) -> Reply:
    return Reply(status, msgspec.json.encode(content))


_ERROR_HEADERS = {
    401: [(b"www-authenticate", b"Bearer")],
    429: [(b"retry-after", b"1")],
    503: [(b"retry-after", b"1")],
}


def problem(status: int, code: str, detail: str, index: int | None = None) -> Reply:
    place = UNSET if index is None else index
    body = Problem("about:blank", HTTPStatus(status).phrase, status, detail, code, place)
    headers = _ERROR_HEADERS.get(status, ())
    return Reply(status, msgspec.json.encode(body), b"application/problem+json", headers)


def problem_for(error: PocketronError) -> Reply:
    return problem(error.status, error.code, error.detail, error.index)


class Load:
    """What one worker has taken on."""

    def __init__(self) -> None:
        self.requests = 0
        self.body_bytes = 0


class HungUpError(Exception):
    """The client left before its body was complete."""


class Call:
    __slots__ = ("_load", "_receive", "headers", "held_bytes", "scope")

    def __init__(self, scope: Scope, receive: Receive, load: Load) -> None:
        self.scope = scope
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.held_bytes = 0
        self._receive = receive
        self._load = load

    @property
    def name(self) -> str:
        name: str = self.scope["path_params"]["name"]
        if not _is_name(name):
            raise InputError(
                f"the model name {quote(name)} is not allowed; use 1 to 64 letters, digits, "
                "'_', '.' and '-', starting with a letter or a digit"
            )
        return name

    def query(self) -> list[tuple[str, str]]:
        try:
            text = self.scope["query_string"].decode()
            return parse_qsl(text, keep_blank_values=True, errors="strict") if text else []
        except UnicodeDecodeError:
            raise MalformedError("the query string is not UTF-8") from None

    async def body(self, most_bytes: int = limits.REQUEST_BYTES) -> bytes:
        declared = int(self.headers.get(b"content-length", 0))
        chunks: list[bytes] = []
        size, more = 0, True
        while more and max(size, declared) <= most_bytes:
            message = await (self._receive_in_time() if chunks else self._receive())
            if message["type"] == "http.disconnect":
                raise HungUpError
            chunks.append(message.get("body", b""))
            size += len(chunks[-1])
            more = message.get("more_body", False)
            if size > _SMALL_BODY_BYTES:
                self._hold(size)
        if max(size, declared) > most_bytes:
            raise TooLargeError(
                f"the body is over the limit of {most_bytes // limits.MIB} MiB; send it in parts"
            )
        return b"".join(chunks)

    async def _receive_in_time(self) -> Any:
        """A sender that stalls must not keep its share of the worker's memory."""
        try:
            async with asyncio.timeout(_BODY_PATIENCE_SECONDS):
                return await self._receive()
        except TimeoutError:
            raise MalformedError("the body stopped arriving before its end") from None

    def _hold(self, size: int) -> None:
        others = self._load.body_bytes - self.held_bytes
        if others and others + min(size, limits.REQUEST_BYTES) > limits.QUEUE_BYTES:
            raise BusyError(
                f"this worker's queue is at its limit of {limits.QUEUE_BYTES // limits.MIB} MiB; "
                "try again shortly"
            )
        self._load.body_bytes, self.held_bytes = others + size, size
