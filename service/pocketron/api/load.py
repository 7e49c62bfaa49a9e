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
from pocketron.runtime.pace import HEAVY_BYTES, run
from pocketron.runtime.upkeep.converting import LARGE_BYTES

Result = TypeVar("Result")

_SMALL_BODY_BYTES = 16 * 1024  # the limit on requests in flight bounds these
_BODY_PATIENCE_SECONDS = 30
_LARGE_AT_ONCE = 2
_MOST_GROWTH = 100  # of a gzipped import, once it is larger than a request may be
_TURN_PATIENCE_SECONDS = 45

# Decoding can take many times a body's size in memory, so large bodies take turns.
_decoder = ThreadPoolExecutor(1, thread_name_prefix="decoder")


async def decoded(body: bytes, work: Callable[[], Result], is_long: bool = False) -> Result:
    if len(body) <= 2 * HEAVY_BYTES and not is_long:
        return work()
    return await asyncio.wrap_future(_decoder.submit(work))


class Load:
    def __init__(self) -> None:
        self._requests = 0
        self._body_bytes = 0
        self._waiting: dict[asyncio.Task[Any], float] = {}  # for their senders, and since when
        self._empty_handed = 0  # of those, the ones with no body yet, which cost next to nothing
        self._turns = asyncio.Semaphore(_LARGE_AT_ONCE)
        self._with_turns: set[asyncio.Task[Any] | None] = set()

    def enter(self) -> None:
        self._requests += 1

    def leave(self, request: Request) -> None:
        self._requests -= 1
        self._body_bytes -= request.scope.get("held_bytes", 0)

    def require_room(self) -> None:
        if self._requests - self._empty_handed > limits.QUEUE_REQUESTS:
            raise _busy(f"{limits.QUEUE_REQUESTS:,} requests")

    async def take_turn(self) -> None:
        """To hold a whole large model, coming in or going out, until the reply has been sent."""
        if asyncio.current_task() not in self._with_turns:
            try:
                async with asyncio.timeout(_TURN_PATIENCE_SECONDS):
                    await self._turns.acquire()
            except TimeoutError:
                raise _busy(f"{_LARGE_AT_ONCE} large exports and imports") from None
            self._with_turns.add(asyncio.current_task())

    def end_turn(self) -> None:
        if self._with_turns and asyncio.current_task() in self._with_turns:
            self._with_turns.remove(asyncio.current_task())
            self._turns.release()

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
                await self._hold(request, size, most_bytes)
        if max(size, declared) > most_bytes:
            raise _too_large(most_bytes)
        encoding = request.headers.get("content-encoding", "identity").lower()
        sent = await run(lambda: b"".join(chunks), size > limits.REQUEST_BYTES)
        if encoding == "identity":
            return sent
        if encoding not in ("gzip", "x-gzip"):
            raise MalformedError(f"the Content-Encoding is {quote(encoding)}; send gzip, or none")
        if most_bytes > limits.REQUEST_BYTES:
            await self.take_turn()
            return await asyncio.to_thread(_unpacked, sent, most_bytes)
        body = await asyncio.wrap_future(_decoder.submit(_unpacked, sent, most_bytes))
        await self._hold(request, len(body), most_bytes)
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

    async def _hold(self, request: Request, size: int, most_bytes: int) -> None:
        if most_bytes > limits.REQUEST_BYTES and size > LARGE_BYTES:
            await self.take_turn()  # an import, which must not take the room that samples need
            return
        others = self._body_bytes - request.scope.get("held_bytes", 0)
        if others and others + size > limits.QUEUE_BYTES:
            raise _busy(f"{limits.QUEUE_BYTES // limits.MIB} MiB")
        self._body_bytes, request.scope["held_bytes"] = others + size, size


def _unpacked(packed: bytes, most_bytes: int) -> bytes:
    """What is larger than a request is measured before any room is taken for it."""
    allowed = min(most_bytes, max(limits.REQUEST_BYTES, _MOST_GROWTH * len(packed)))
    file = gzip.GzipFile(fileobj=io.BytesIO(packed))
    try:
        body = file.read(limits.REQUEST_BYTES)
        size = file.seek(allowed + 1)  # or as far as there is
        if len(body) < size <= allowed:
            file.rewind()
            body = file.read(size)
    except (OSError, EOFError, zlib.error):
        raise MalformedError("the body is not valid gzip") from None
    if size > most_bytes:
        raise _too_large(most_bytes)
    if size > allowed:
        raise TooLargeError(
            f"the body unpacks to over {_MOST_GROWTH} times its size; send it without gzip"
        )
    return body


def _too_large(most_bytes: int) -> TooLargeError:
    return TooLargeError(
        f"the body is over the limit of {most_bytes // limits.MIB} MiB; send it in parts"
    )


def _busy(limit: str) -> BusyError:
    return BusyError(f"this worker's queue is at its limit of {limit}; try again shortly")
