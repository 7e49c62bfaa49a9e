"""One SQLite connection on a thread of its own, which runs each piece of work as a transaction."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

from pocketron.errors import UnavailableError

Result = TypeVar("Result")

_SCHEMA_VERSION = 2


class SqliteLink:
    def __init__(self, path: Path, timeout_seconds: float) -> None:
        self._path = path
        self._timeout_seconds = timeout_seconds
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="sqlite")
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None  # of the file that was opened last

    async def run(self, work: Callable[[sqlite3.Connection], Result], writes: bool) -> Result:
        job = self._thread.submit(self._transact, work, writes)
        # Work that has begun is seen through, however large; work stuck in line gives up.
        timer = asyncio.get_running_loop().call_later(self._timeout_seconds, job.cancel)
        try:
            return await asyncio.wrap_future(job)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise UnavailableError("SQLite did not answer in time") from None
        finally:
            timer.cancel()

    def _transact(self, work: Callable[[sqlite3.Connection], Result], writes: bool) -> Result:
        try:
            connection = self._connection = self._connection or self._open()
            with connection:
                connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                result = work(connection)
            # A file that was moved or deleted still takes writes, which the next start would lack.
            if self._path.stat().st_ino != self._inode:
                raise OSError("its file was replaced")
            return result
        except (sqlite3.Error, OSError) as error:
            self._disconnect()  # a file that was read-only when opened stays so until reopened
            raise UnavailableError(f"SQLite cannot be used: {error}") from None

    def _open(self) -> sqlite3.Connection:
        if self._inode is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        else:
            self._path.stat()  # an empty file in place of a lost one would hide the loss
        connection = sqlite3.connect(self._path, self._timeout_seconds, isolation_level=None)
        try:
            self._inode = self._path.stat().st_ino
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA fullfsync = ON")  # on macOS, nothing less reaches the disk
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA journal_size_limit = 16777216")
            if _version(connection) != _SCHEMA_VERSION:
                _migrate(connection)
        except (sqlite3.Error, OSError):
            connection.close()
            raise
        return connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    async def close(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._disconnect))
        self._thread.shutdown()


def _version(connection: sqlite3.Connection) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > _SCHEMA_VERSION:
        raise sqlite3.DatabaseError(
            f"the file has schema version {version}; this release reads {_SCHEMA_VERSION}"
        )
    return version


def _migrate(connection: sqlite3.Connection) -> None:
    """Under the write lock, since other workers may be starting on the same file."""
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("BEGIN IMMEDIATE")
    for step in range(_version(connection) + 1, _SCHEMA_VERSION + 1):
        script = (files("pocketron.store") / f"schema_{step}.sql").read_text()
        for statement in script.split("\n\n"):
            connection.execute(statement)
    connection.execute("COMMIT")
