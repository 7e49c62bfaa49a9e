"""One SQLite connection on a thread of its own, which runs each piece of work as a transaction."""

import asyncio
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

from pocketron import limits
from pocketron.errors import UnavailableError
from pocketron.store.sqlite import pages

Result = TypeVar("Result")
Work = Callable[[sqlite3.Connection], Result]

_SCHEMA_VERSION = 5
_LAST_UNERASED_VERSION = 3  # up to it, what was deleted stayed in the file's free pages
_JOURNAL_BYTES = 16 * limits.MIB
_COMPACTED_BYTES = 64 * limits.MIB  # writing more anew would hold up learning
_READER_PATIENCE_MS = 50
_RESERVE_PAUSE_SECONDS = 60
_SMALL_FILE_BYTES = limits.MIB  # nothing worth freeing, so no reserve


class SqliteLink:
    def __init__(self, path: Path, timeout_seconds: float) -> None:
        self._path = path
        # Even a delete writes to the journal, so on a full disk this file makes way for it.
        self._reserve = path.with_name(f"{path.name}-reserve")
        self._next_reserve = 0.0
        # This one is there while stray copies may be, for all workers and for the next start.
        self._erasing = path.with_name(f"{path.name}-erasing")
        self._timeout_seconds = timeout_seconds
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="sqlite")
        self._connection: sqlite3.Connection | None = None
        self._lock: sqlite3.Connection | None = None
        self._inode: int | None = None  # of the file that was opened last

    async def run(self, work: Work[Result], writes: bool, frees: bool = False) -> Result:
        return await self._in_turn(lambda: self._transact(work, writes, frees))

    async def empty_journal(self) -> bool:
        """It holds old copies of pages. False if a reader still needs them."""
        return await self._in_turn(self._empty_journal)

    def note_erasure(self) -> None:
        with suppress(OSError):
            self._erasing.touch(0o600)

    @property
    def has_strays(self) -> bool:
        """After an erasure: the copies that SQLite leaves when it moves rows between pages."""
        return self._erasing.exists()

    async def clear_strays(self, more_to_come: Work[bool]) -> None:
        """What a reader or a failure prevents is left for the next call."""
        await self._in_turn(lambda: self._clear_strays(more_to_come))

    async def _in_turn(self, call: Callable[[], Result]) -> Result:
        job = self._thread.submit(call)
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
            with self._alone() if writes else nullcontext(), connection:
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

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Keeps other workers from writing, also through the checkpoint that may follow a commit.

        Before SQLite 3.51.3, a write that races a checkpoint can corrupt the file: the WAL-reset
        bug. SQLite's own lock ends at the commit, so this takes that of a second, empty database.
        """
        if self._lock is None:
            path = _private(self._path.with_name(f"{self._path.name}-lock"))
            self._lock = sqlite3.connect(path, self._timeout_seconds, isolation_level=None)
            self._lock.execute("PRAGMA journal_mode = MEMORY")
        self._lock.execute("BEGIN IMMEDIATE")
        try:
            yield
        finally:
            self._lock.execute("ROLLBACK")

    def _clear_strays(self, more_to_come: Work[bool]) -> None:
        with suppress(sqlite3.Error, OSError), self._alone():
            db = self._connection = self._connection or self._open()
            is_cleared = self.has_strays and (_compact(db) or self._clear_gaps(db))
            if is_cleared and not more_to_come(db):
                self._erasing.unlink()

    def _clear_gaps(self, db: sqlite3.Connection) -> bool:
        query = """SELECT page_size, page_count, auto_vacuum
                   FROM pragma_page_size, pragma_page_count, pragma_auto_vacuum"""
        [(page_bytes, count, has_map_pages)] = db.execute(query)
        if has_map_pages or count >= pages.MOST_PAGES:  # its pages cannot be told apart
            db.execute("VACUUM")
            return True
        self._checkpoint(db)
        with db:
            db.execute("BEGIN IMMEDIATE")  # keeps out other programs too
            journal = Path(f"{self._path.resolve()}-wal")
            if journal.stat().st_size or self._path.stat().st_ino != self._inode:
                return False
            pages.clear_gaps(self._path, page_bytes)
            # A cached page would bring its copies back. Any write empties the others' caches.
            db.execute("PRAGMA shrink_memory")
            db.execute(f"PRAGMA user_version = {_version(db)}")
        return True

    def _empty_journal(self) -> bool:
        with suppress(sqlite3.Error, OSError):
            if db := self._connection:
                with self._alone():
                    return self._checkpoint(db)
        return False

    def _checkpoint(self, db: sqlite3.Connection) -> bool:
        db.execute(f"PRAGMA busy_timeout = {_READER_PATIENCE_MS}")  # writers wait too
        try:
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            db.execute(f"PRAGMA busy_timeout = {int(1000 * self._timeout_seconds)}")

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
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            _private(self._path)
        else:
            self._path.stat()  # an empty file in place of a lost one would hide the loss
        connection = sqlite3.connect(self._path, self._timeout_seconds, isolation_level=None)
        try:
            self._inode = self._path.stat().st_ino
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA fullfsync = ON")  # on macOS, nothing less reaches the disk
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute(f"PRAGMA journal_size_limit = {_JOURNAL_BYTES}")
            connection.execute("PRAGMA secure_delete = ON")  # or free pages would keep samples
            if _version(connection) != _SCHEMA_VERSION:
                with self._alone():
                    _migrate(connection)
        except (sqlite3.Error, OSError):
            connection.close()
            raise
        return connection

    def _disconnect(self) -> None:
        for connection in filter(None, (self._connection, self._lock)):
            connection.close()
        self._connection = self._lock = None

    async def close(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._disconnect))
        self._thread.shutdown()


def _compact(db: sqlite3.Connection) -> bool:
    """Write a small file anew, which also gives its free pages back to the disk."""
    query = """SELECT (page_count - freelist_count) * page_size
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    with suppress(sqlite3.Error):  # it needs room for a second copy
        if db.execute(query).fetchone()[0] <= _COMPACTED_BYTES:
            db.execute("PRAGMA temp_store = MEMORY")
            db.execute("VACUUM")
            return True
    return False


def _private(path: Path) -> Path:
    """Make the file, or close one that is there to other users, along with its journal."""
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    for each in (path.with_name(path.name + end) for end in ("", "-wal", "-shm")):
        with suppress(OSError):  # it is not there, or not ours
            each.chmod(each.stat().st_mode & 0o700)
    return path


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
    found = _version(connection)
    for step in range(found + 1, _SCHEMA_VERSION + 1):
        script = (files("pocketron.store.sqlite") / f"schema/{step}.sql").read_text()
        for statement in script.split("\n\n"):
            connection.execute(statement)
    connection.execute("COMMIT")
    if 0 < found <= _LAST_UNERASED_VERSION:
        with suppress(sqlite3.OperationalError):  # it needs room for a second copy
            connection.execute("VACUUM")
