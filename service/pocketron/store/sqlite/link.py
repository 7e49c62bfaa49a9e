"""One SQLite connection on a thread of its own, which runs each piece of work as a transaction."""

import asyncio
import shutil
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

from pocketron import limits
from pocketron.errors import UnavailableError

Result = TypeVar("Result")
Work = Callable[[sqlite3.Connection], Result]

_SCHEMA_VERSION = 3
_JOURNAL_BYTES = 16 * limits.MIB
_RESERVE_PAUSE_SECONDS = 60
_SMALL_FILE_BYTES = limits.MIB  # nothing worth freeing, so no reserve


class SqliteLink:
    def __init__(self, path: Path, timeout_seconds: float) -> None:
        self._path = path
        # Even a delete writes to the journal, so on a full disk this file makes way for it.
        self._reserve = path.with_name(f"{path.name}-reserve")
        self._next_reserve = 0.0
        self._timeout_seconds = timeout_seconds
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="sqlite")
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None  # of the file that was opened last

    async def run(self, work: Work[Result], writes: bool, frees: bool = False) -> Result:
        job = self._thread.submit(self._transact, work, writes, frees)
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

    def room(self, db: sqlite3.Connection) -> int:
        """The bytes that a large value may take. The rest is left for learning."""
        query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        unused: int = db.execute(query).fetchone()[0]
        return unused + shutil.disk_usage(self._path).free - _JOURNAL_BYTES

    def _transact(self, work: Work[Result], writes: bool, frees: bool) -> Result:
        try:
            connection = self._connection = self._connection or self._open()
            with connection:
                connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                result = work(connection)
            # A file that was moved or deleted still takes writes, which the next start would lack.
            if (file := self._path.stat()).st_ino != self._inode:
                raise OSError("its file was replaced")
            if writes and not frees and file.st_size > _SMALL_FILE_BYTES:
                self._keep_reserve()
            return result
        except (sqlite3.Error, OSError) as error:
            self._disconnect()  # a file that was read-only when opened stays so until reopened
            if frees and _is_out_of_space(error) and self._spend_reserve():
                return self._transact(work, writes, frees=False)
            raise UnavailableError(f"SQLite cannot be used: {error}") from None

    def _keep_reserve(self) -> None:
        """A part at a time, since other requests wait for this thread."""
        if time.monotonic() >= self._next_reserve:
            wanted = 0
            with suppress(OSError), self._reserve.open("ab") as file:
                wanted = min(_JOURNAL_BYTES - file.tell(), shutil.disk_usage(self._path).free // 2)
                file.write(bytes(max(min(wanted, limits.MIB), 0)))
            if wanted <= limits.MIB:
                self._next_reserve = time.monotonic() + _RESERVE_PAUSE_SECONDS

    def _spend_reserve(self) -> bool:
        self._next_reserve = time.monotonic() + _RESERVE_PAUSE_SECONDS
        with suppress(OSError):
            self._reserve.unlink()
            return True
        return False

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
            connection.execute(f"PRAGMA journal_size_limit = {_JOURNAL_BYTES}")
            # Some builds write zeros over all that is deleted, by way of the journal.
            connection.execute("PRAGMA secure_delete = FAST")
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


def _is_out_of_space(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")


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
        script = (files("pocketron.store.sqlite") / f"schema/{step}.sql").read_text()
        for statement in script.split("\n\n"):
            connection.execute(statement)
    connection.execute("COMMIT")
