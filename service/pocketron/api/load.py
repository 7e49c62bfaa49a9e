"""What one worker has taken on, and reading bodies within its limits."""

import asyncio
import gzip
import io
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from starlette.requests import Request
from starlette.types import Message

from pocketron import limits
from pocketron.errors import BusyError, MalformedError, TooLargeError, quote

Result = TypeVar("Result")

_SMALL_BODY_BYTES = 16 * 1024  # the limit on requests in flight bounds these
_BODY_PATIENCE_SECONDS = 30

# Decoding can take many times a body's size in memory, so large bodies take turns.
_decoder = ThreadPoolExecutor(1, thread_name_prefix="decoder")


async def decoded(body: bytes, work: Callable[[], Result]) -> Result:
    return work() if len(body) < limits.MIB else await asyncio.wrap_future(_decoder.submit(work))


class Load:
    def __init__(self) -> None:
        self._requests = 0
        self._body_bytes = 0
        self._waiting: dict[asyncio.Task[Any], float] = {}  # for their senders, and since when
        self._empty_handed = 0  # of those, the ones with no body yet, which cost next to nothing

    def enter(self) -> None:
        self._requests += 1

    def leave(self, request: Request) -> None:
        self._requests -= 1
        self._body_bytes -= request.scope.get("held_bytes", 0)

    def require_room(self) -> None:
        if self._requests - self._empty_handed > limits.QUEUE_REQUESTS:
            raise _busy(f"{limits.QUEUE_REQUESTS:,} requests")

    async def body(self, request: Request, most_bytes: int = limits.REQUEST_BYTES) -> bytes:
        declared = int(request.headers.get("content-length", 0))
        chunks: list[bytes] = []
        size, more = 0, True
        while more and max(size, declared) <= most_bytes:
            message = await self._receive(request, first=not chunks)
            if message["type"] == "http.disconnect":
                raise MalformedError("the body ended early")
            chunks.append(message.get("body", b""))
            size += len(chunks[-1])
            more = message.get("more_body", False)
            if size > _SMALL_BODY_BYTES:
                self._hold(request, size)
        if max(size, declared) > most_bytes:
            raise _too_large(most_bytes)
        encoding = request.headers.get("content-encoding", "identity").lower()
        if encoding == "identity":
            return b"".join(chunks)
        if encoding not in ("gzip", "x-gzip"):
            raise MalformedError(f"the Content-Encoding is {quote(encoding)}; send gzip, or none")
        body = await asyncio.wrap_future(_decoder.submit(_unpacked, b"".join(chunks), most_bytes))
        self._hold(request, len(body))
        return body

    def end_stalled(self) -> None:
        """A sender that stalls must not keep its share of the worker. Timers would cost more."""
        too_long_ago = time.monotonic() - _BODY_PATIENCE_SECONDS
        for task in [task for task, since in self._waiting.items() if since < too_long_ago]:
            del self._waiting[task]
            task.cancel()

    async def _receive(self, request: Request, first: bool) -> Message:
        task = asyncio.current_task()
        assert task is not None
        self._waiting[task] = time.monotonic()
        self._empty_handed += first
        try:
            return await request.receive()
        except asyncio.CancelledError:
            if task in self._waiting or task.uncancel():
                raise
            raise MalformedError("the body stopped arriving before its end") from None
        finally:
            self._waiting.pop(task, None)
            self._empty_handed -= first

    def _hold(self, request: Request, size: int) -> None:
        others = self._body_bytes - request.scope.get("held_bytes", 0)
        if others and others + min(size, limits.REQUEST_BYTES) > limits.QUEUE_BYTES:
            raise _busy(f"{limits.QUEUE_BYTES // limits.MIB} MiB")
        self._body_bytes, request.scope["held_bytes"] = others + size, size


def _unpacked(packed: bytes, most_bytes: int) -> bytes:
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(most_bytes + 1)
    except (OSError, EOFError, zlib.error):
        raise MalformedError("the body is not valid gzip") from None
    if len(body) > most_bytes:
        raise _too_large(most_bytes)
    return body


def _too_large(most_bytes: int) -> TooLargeError:
    return TooLargeError(
        f"the body is over the limit of {most_bytes // limits.MIB} MiB; send it in parts"
    )


def _busy(limit: str) -> BusyError:
    return BusyError(f"this worker's queue is at its limit of {limit}; try again shortly")
