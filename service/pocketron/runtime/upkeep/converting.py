"""Between exports and snapshots. A large one is converted by a process of its own.

Reading or writing JSON holds the interpreter from start to end, so a thread would stop the worker,
and it takes many times the text's size in memory, which a process gives back.
"""

import asyncio
import os
import subprocess
import sys
from typing import Any, cast

import msgspec

from pocketron import errors, limits
from pocketron.learning.packing import joined, pack
from pocketron.runtime.pace import HEAVY_BYTES, run
from pocketron.runtime.state_machine import StateMachine, Traffic
from pocketron.runtime.summaries import summarize
from pocketron.store.contract import Summary

LARGE_BYTES = 2 * limits.MIB  # of an export or a snapshot

_decode = msgspec.msgpack.Decoder(tuple[str, memoryview, list[Any]]).decode


async def read_export(name: str, export: bytes, live: Traffic) -> tuple[bytes, Summary, bytes]:
    """Its snapshot, its summary, and its state as JSON."""
    if len(export) <= LARGE_BYTES:
        return await run(lambda: _imported(export, name, live), len(export) > HEAVY_BYTES)
    arguments = "import", name, msgspec.json.encode(live).decode()
    return await asyncio.to_thread(_in_a_process, export, *arguments)


async def export_of(snapshot: bytes) -> bytes:
    (export,) = await asyncio.to_thread(_in_a_process, snapshot, "export")
    return cast(bytes, export)


def _imported(export: bytes, name: str, live: Traffic) -> tuple[bytes, Summary, bytes]:
    machine = StateMachine.from_export(export, live)
    return machine.snapshot(), summarize(name, machine), msgspec.json.encode(machine.state(name))


def _in_a_process(data: bytes, job: str, *arguments: str) -> tuple[Any, ...]:
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__, job, *arguments],
        input=data,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    if done.returncode:
        raise errors.UnavailableError(
            f"the process for the {job} ended with status {done.returncode}; "
            "the server may be short of memory"
        )
    error, large, rest = _decode(done.stdout)
    if error:
        raise getattr(errors, error)(*rest)
    return joined(large), *rest


def _main(job: str, name: str = "", live_json: str = "{}") -> None:
    if hasattr(os, "nice"):
        os.nice(10)  # requests come first
    rest: list[Any]
    try:
        if job == "import":
            live = msgspec.json.decode(live_json, type=Traffic)
            large, *rest = _imported(sys.stdin.buffer.read(), name, live)
        else:
            large, rest = StateMachine.from_snapshot(sys.stdin.buffer.read()).export(), []
        outcome = "", large, rest
    except errors.PocketronError as error:
        outcome = type(error).__name__, b"", [error.reason, error.index]
    sys.stdout.buffer.write(pack(outcome))


if __name__ == "__main__":
    _main(*sys.argv[1:])
