"""Refitting blends' trees, which no request waits for.

One worker claims a fit, runs it in another process, and logs the trees. Until they are in the log
the fit stays due, so if that worker dies, another takes it up when the claim ends.
"""

import asyncio
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from subprocess import PIPE

import msgspec

from pocketron.errors import ConflictError, NotFoundError, PocketronError, UnavailableError
from pocketron.runtime.events import log_crash, log_event
from pocketron.runtime.garbage import drop_tracebacks
from pocketron.runtime.log.queue import ModelQueue
from pocketron.runtime.records.trees import Basis, NewTrees, due_fits
from pocketron.runtime.state_machine import StateMachine
from pocketron.runtime.upkeep import fit_process
from pocketron.store.contract import Store

COMMAND = sys.executable, "-P", "-m", fit_process.__name__
_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 300.0
_LONGEST_FIT_SECONDS = 600
# A claim should outlast its fit. If it does not, two workers fit, and the first to finish counts.
_CLAIM_SECONDS, _VALUES_A_SECOND = 2.0, 300_000


class Fits:
    """A worker runs one at a time."""

    def __init__(self, store: Store, is_live: Callable[[ModelQueue], bool]) -> None:
        self._store = store
        self._is_live = is_live
        self._tasks: dict[ModelQueue, asyncio.Task[None]] = {}
        self._running = asyncio.Lock()
        self._is_closed = False

    def notice(self, queue: ModelQueue) -> None:
        """Called after each of the queue's turns."""
        machine = queue.follower.machine
        is_free = not (queue.trouble or queue in self._tasks or self._is_closed)
        if machine and is_free and due_fits(machine):
            self._tasks[queue] = asyncio.create_task(self._fit_while_due(queue))

    async def close(self) -> None:
        self._is_closed = True
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _fit_while_due(self, queue: ModelQueue) -> None:
        pause = _PAUSE_SECONDS
        while self._is_live(queue):
            try:
                async with self._running:
                    if not await self._attempt(queue):
                        break
                pause = _PAUSE_SECONDS
            except NotFoundError:
                break
            except Exception as error:
                if isinstance(error, PocketronError):
                    log_event("fit failed", logging.WARNING, model=queue.name, detail=error.detail)
                else:
                    log_crash(error, model=queue.name)
                drop_tracebacks(error)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            await asyncio.sleep(pause)
        del self._tasks[queue]
        if self._is_live(queue) and not queue.busy:  # one may have fallen due meanwhile
            self.notice(queue)

    async def _attempt(self, queue: ModelQueue) -> bool:
        """False if none is due."""
        seconds = await queue.read(_seconds_to_claim, False, refuse=PocketronError)
        if seconds and await self._store.log.claim(queue.name, seconds, "fit"):
            jobs = await queue.read(_jobs, refuse=PocketronError)
            generation = queue.follower.generation
            for basis, kept, fitted_at in jobs:
                record = NewTrees(basis, await _in_a_process(kept, fitted_at))
                # An import in the model's place could have the same basis.
                if (await self._store.log.extent(queue.name)).generation == generation:
                    with suppress(ConflictError):
                        await queue.write(record)
                        log_event("trees fitted", logging.DEBUG, model=queue.name)
        return seconds > 0


def _seconds_to_claim(machine: StateMachine, _stale: bool) -> float:
    reservoirs = [trees.reservoir for trees in due_fits(machine).values()]
    values = [kept.rows * (kept.numbers.shape[1] + kept.codes.shape[1]) for kept in reservoirs]
    return float(sum(_CLAIM_SECONDS + count / _VALUES_A_SECOND for count in values))


def _jobs(machine: StateMachine, _stale: bool) -> list[tuple[Basis, bytes, int]]:
    return [
        (basis, fit_process.packed(trees.kept()), trees.reservoir.samples)
        for basis, trees in due_fits(machine).items()
    ]


async def _in_a_process(kept: bytes, fitted_at: int) -> dict[str, bytes]:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    process = await asyncio.create_subprocess_exec(
        *COMMAND, str(fitted_at), stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment
    )
    try:
        columns, errors = await asyncio.wait_for(process.communicate(kept), _LONGEST_FIT_SECONDS)
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise UnavailableError(f"its process ended with status {process.returncode}. {cause}")
    return msgspec.msgpack.decode(columns, type=dict[str, bytes])
