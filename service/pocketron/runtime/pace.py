"""Which work leaves the event loop: that which would be long, going by what its like has taken."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

HEAVY_BYTES = 256 * 1024  # more than this is long work, however quick the last was
_LONG_SECONDS = 0.005  # with less, a busy blend would pay for a thread at every turn
_FIRST_GUESS = 1e-6  # seconds a byte


async def run(work: Callable[[], Result], heavy: bool) -> Result:
    return await asyncio.to_thread(work) if heavy else work()


class Pace:
    """Of one kind of work on one model. A byte costs a blend of many labels a thousandfold more."""

    def __init__(self) -> None:
        self._seconds_a_byte = _FIRST_GUESS

    def is_long(self, size: int) -> bool:
        return size > HEAVY_BYTES or size * self._seconds_a_byte > _LONG_SECONDS

    def timed(self, work: Callable[[], Result], size: int) -> Result:
        started = time.thread_time()
        try:
            return work()
        finally:
            if size:  # a slower pace is believed at once, and a quicker one by halves
                latest = (time.thread_time() - started) / size
                self._seconds_a_byte = max(latest, (latest + self._seconds_a_byte) / 2)

    def forget(self) -> None:
        self._seconds_a_byte = max(self._seconds_a_byte, _FIRST_GUESS)
