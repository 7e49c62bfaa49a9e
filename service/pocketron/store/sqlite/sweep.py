"""Removing the bulk that a delete leaves, in steps that need little time and little disk."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from sqlite3 import Connection

from pocketron.errors import UnavailableError
from pocketron.store.sqlite.link import SqliteLink

_IDS_A_STEP = 100
_PIECES_A_STEP = 8
_ROWS_A_STEP = 200
_BYTES_A_STEP = _ROWS_A_STEP * 10_000
_ERASE_PATIENCE_SECONDS = 2.0
_READER_PAUSE_SECONDS = 0.1  # between tries, each of which holds up writers
_MOVING_REST = 4  # times as long as a step took
_DELETED = "SELECT name FROM models WHERE deleted LIMIT 1"
_LOOSE = "SELECT value FROM large_values WHERE holder IS NULL AND expires <= ? LIMIT 1"


class Sweeper:
    def __init__(self, link: SqliteLink) -> None:
        self._link = link
        self._task: asyncio.Task[None] | None = None
        self._journal_has_deleted = True  # an earlier run may have been killed
        self._file_has_deleted = self._has_strays = False
        self._moving: asyncio.Task[None] | None = None

    def start(self) -> asyncio.Task[None]:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._sweep())
        return self._task

    async def erase(self) -> None:
        """Leave nothing of what was deleted in the files. A long sweep ends in the background."""
        self._file_has_deleted = True
        await self.flush()

    async def flush(self) -> None:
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
        for task in filter(None, (self._task, self._moving)):
            task.cancel()

    async def _sweep(self) -> None:
        with suppress(UnavailableError):  # what is left waits for the next start
            while await self._link.run(_has_work, writes=False):
                started = time.monotonic()
                await self._link.run(_step, writes=True, frees=True)
                await asyncio.sleep(time.monotonic() - started)  # lets other workers have the lock
            if self._file_has_deleted:
                self._has_strays = not await self._link.compact()
                self._file_has_deleted = False
            if self._journal_has_deleted:
                self._journal_has_deleted = not await self._link.empty_journal()
        if self._has_strays and (self._moving is None or self._moving.done()):
            self._moving = asyncio.create_task(self._move_rows())

    async def _move_rows(self) -> None:
        """Write each sample anew, a few at a time, which frees the pages with stray copies."""
        with suppress(UnavailableError):
            while self._has_strays:
                self._has_strays = False
                for table in "log", "pending":
                    last = await self._link.run(partial(_last_row, table=table), writes=False)
                    is_done = False
                    while not is_done:
                        started = time.monotonic()
                        move = partial(_move_first_rows, table=table, last=last)
                        is_done = await self._link.run(move, writes=True)
                        await asyncio.sleep(_MOVING_REST * (time.monotonic() - started))
                self._journal_has_deleted = True  # for the next sweep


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


def _last_row(db: Connection, table: str) -> int:
    last: int = db.execute(f"SELECT coalesce(max(rowid), 0) FROM {table}").fetchone()[0]
    return last


def _move_first_rows(db: Connection, table: str, last: int) -> bool:
    """To the table's end. True once it is well past `last`, whose page later rows have joined."""
    query = f"SELECT rowid, length(payload) FROM {table} ORDER BY rowid LIMIT {_ROWS_A_STEP}"
    rows, end, size = db.execute(query).fetchall(), _last_row(db, table), 0
    for place, (rowid, length) in enumerate(rows, end + 1):
        db.execute(f"UPDATE {table} SET rowid = ? WHERE rowid = ?", [place, rowid])
        if (size := size + length) >= _BYTES_A_STEP:
            break
    return not rows or rows[0][0] > last + _ROWS_A_STEP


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
