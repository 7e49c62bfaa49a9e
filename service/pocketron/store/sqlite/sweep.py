"""Removing the bulk that a delete leaves, in steps that need little time and little disk."""

import asyncio
import time
from contextlib import suppress
from sqlite3 import Connection

from pocketron.errors import UnavailableError
from pocketron.store.sqlite.link import SqliteLink

_IDS_A_STEP = 100
_PIECES_A_STEP = 8
_ROWS_A_STEP = 200
_BYTES_A_STEP = _ROWS_A_STEP * 10_000
_ERASE_PATIENCE_SECONDS = 2.0
_READER_PAUSE_SECONDS = 0.1  # between tries, each of which holds up writers
_DELETED = "SELECT name FROM models WHERE deleted LIMIT 1"
_LOOSE = "SELECT value FROM large_values WHERE holder IS NULL AND expires <= ? LIMIT 1"


class Sweeper:
    def __init__(self, link: SqliteLink) -> None:
        self._link = link
        self._task: asyncio.Task[None] | None = None
        self._journal_has_deleted = True  # an earlier run may have been killed

    def start(self) -> asyncio.Task[None]:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._sweep())
        return self._task

    async def erase(self) -> None:
        """Leave nothing of what was deleted in the files. A long sweep ends in the background."""
        self._link.note_erasure()
        await self._sweep_awhile()

    async def flush(self) -> None:
        """Wait for the stray copies to go, however large the file, whichever worker erased."""
        await self._sweep_awhile()
        if self._link.has_strays:
            await self._link.clear_strays(_has_work)
            await self._sweep_awhile()

    async def _sweep_awhile(self) -> None:
        """A reader can keep the journal from being emptied, so this tries for a while."""
        if self._task is not None:
            self._task.cancel()
        self._task, self._journal_has_deleted = None, True
        with suppress(TimeoutError):
            async with asyncio.timeout(_ERASE_PATIENCE_SECONDS):
                while self._journal_has_deleted:
                    await asyncio.wait([self.start()])
                    await asyncio.sleep(_READER_PAUSE_SECONDS * self._journal_has_deleted)

    async def make_way_for(self, name: str) -> None:
        """A name is free again once the last of its old rows has gone."""
        query = "SELECT 1 FROM models WHERE name = ? AND deleted"
        while await self._link.run(lambda db: db.execute(query, [name]).fetchone(), False):
            await self._link.run(lambda db: _sweep_model(db, name), writes=True, frees=True)

    def stop(self) -> None:
        if self._task is not None:
            self._task.cancel()

    async def _sweep(self) -> None:
        with suppress(UnavailableError):  # what is left waits for the next start
            while await self._link.run(_has_work, writes=False):
                started = time.monotonic()
                await self._link.run(_step, writes=True, frees=True)
                await asyncio.sleep(time.monotonic() - started)  # lets other workers have the lock
            if self._link.has_strays:
                self._journal_has_deleted = True
                await self._link.clear_strays(_has_work)
            if self._journal_has_deleted:
                is_empty = await self._link.empty_journal()
                self._journal_has_deleted = not is_empty or self._link.has_strays


def _sweep_model(db: Connection, name: str) -> None:
    """What is deleted is overwritten by way of the journal, which a full disk keeps short."""
    size = 0
    for table, column in ("log", "payload"), ("checkpoints", "data"):
        query = f"""SELECT {table}.rowid, length({column}) FROM {table}
                    JOIN models ON models.name = model WHERE model = ? AND deleted LIMIT ?"""
        for rowid, length in db.execute(query, [name, _ROWS_A_STEP]).fetchall():
            db.execute(f"DELETE FROM {table} WHERE rowid = ?", [rowid])
            if (size := size + max(length, _BYTES_A_STEP // _ROWS_A_STEP)) >= _BYTES_A_STEP:
                return
    # Then its ids, and after the last of them its name. The index on expiry is nearly the order on
    # disk, so a step touches few pages.
    some = """SELECT pending.rowid FROM pending JOIN models ON name = model
              WHERE name = ? AND deleted ORDER BY stage, expires LIMIT ?"""
    gone = db.execute(f"DELETE FROM pending WHERE rowid IN ({some})", [name, _IDS_A_STEP])
    if gone.rowcount < _IDS_A_STEP:
        db.execute("DELETE FROM models WHERE name = ? AND deleted", [name])


def _has_work(db: Connection) -> bool:
    return bool(db.execute(_LOOSE, [time.time()]).fetchone() or db.execute(_DELETED).fetchone())


def _step(db: Connection) -> None:
    if loose := db.execute(_LOOSE, [time.time()]).fetchone():
        some = "SELECT rowid FROM pieces WHERE value = ? LIMIT ?"
        gone = db.execute(f"DELETE FROM pieces WHERE rowid IN ({some})", [*loose, _PIECES_A_STEP])
        if gone.rowcount < _PIECES_A_STEP:
            db.execute("DELETE FROM large_values WHERE value = ?", loose)
    elif deleted := db.execute(_DELETED).fetchone():
        _sweep_model(db, *deleted)
