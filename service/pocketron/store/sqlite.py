"""The store on an embedded SQLite file, which the workers of one machine can share."""

import json
from collections.abc import Callable, Coroutine
from functools import wraps
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Concatenate, ParamSpec, TypeVar

from pocketron import limits
from pocketron.store import contract, sqlite_pending
from pocketron.store.contract import Entry, Listing, Page, Position, Snapshot, Summary
from pocketron.store.sqlite_link import SqliteLink

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _create(
    db: Connection,
    name: str,
    token: bytes,
    snapshot: bytes,
    summary: Summary,
    replace: bool = False,
) -> bool:
    if not _exists(db, name):
        if db.execute("SELECT count(*) FROM models").fetchone()[0] >= limits.MODELS:
            raise contract.too_many_models()
        db.execute("INSERT INTO models (name) VALUES (?)", [name])
    elif replace:
        db.execute("UPDATE models SET backlog = 0 WHERE name = ?", [name])
        for table in ("log", "snapshots", "summaries"):
            db.execute(f"DELETE FROM {table} WHERE model = ?", [name])
    else:
        return False
    db.execute("INSERT INTO log VALUES (?, 1, ?, x'')", [name, token])
    db.execute("INSERT INTO snapshots VALUES (?, 1, ?, ?)", [name, token, snapshot])
    _save_summary(db, name, Position(1, token), summary)
    return True


def _load(db: Connection, name: str) -> Snapshot | None:
    query = "SELECT number, token, CAST(data AS BLOB) FROM snapshots WHERE model = ?"
    if row := db.execute(query, [name]).fetchone():
        return Snapshot(Position(row[0], row[1]), row[2])
    if _exists(db, name):
        raise contract.damaged(name, "its snapshot is missing")
    return None


def _exchange(
    db: Connection, name: str, after: Position, token: bytes, payload: bytes
) -> Page | None:
    # Without its snapshot, nobody could replay what is appended to a log.
    query = "SELECT backlog FROM models JOIN snapshots ON model = name WHERE name = ?"
    found = db.execute(query, [name]).fetchone()
    if found is None or not _in_log(db, name, after):
        return None
    (backlog,) = found
    entries: list[Entry] = []
    size = 0
    query = """SELECT number, token, CAST(payload AS BLOB) FROM log
               WHERE model = ? AND number > ? ORDER BY number"""
    for number, entry_token, entry_payload in db.execute(query, [name, after.number]):
        if size >= contract.PAGE_BYTES or len(entries) >= contract.PAGE_ENTRIES:
            return Page(entries, False, backlog)
        entries.append(Entry(Position(number, entry_token), entry_payload))
        size += len(entry_payload)
    if token and all(entry.position.token != token for entry in entries):
        position = Position((entries[-1].position if entries else after).number + 1, token)
        backlog += len(payload)
        db.execute("INSERT INTO log VALUES (?, ?, ?, ?)", [name, *position, payload])
        db.execute("UPDATE models SET backlog = ? WHERE name = ?", [backlog, name])
        entries.append(Entry(position, b""))
    return Page(entries, True, backlog)


def _save_snapshot(db: Connection, name: str, snapshot: Snapshot, least_backlog_bytes: int) -> bool:
    query = """SELECT number FROM snapshots JOIN models ON name = model
               WHERE name = ? AND number < ? AND backlog >= ?"""
    old = db.execute(query, [name, snapshot.position.number, least_backlog_bytes]).fetchone()
    if old is None or not _in_log(db, name, snapshot.position):
        return False
    db.execute(
        "REPLACE INTO snapshots VALUES (?, ?, ?, ?)", [name, *snapshot.position, snapshot.data]
    )
    db.execute("UPDATE models SET backlog = 0 WHERE name = ?", [name])
    db.execute("DELETE FROM log WHERE model = ? AND number < ?", [name, old[0]])
    return True


def _save_summary(db: Connection, name: str, position: Position, summary: Summary) -> None:
    query = "SELECT 1 FROM summaries WHERE model = ? AND number >= ?"
    if _in_log(db, name, position) and not db.execute(query, [name, position.number]).fetchone():
        row = [name, position.number, summary["overview"], json.dumps(summary)]
        db.execute("REPLACE INTO summaries VALUES (?, ?, ?, ?)", row)


def _delete(db: Connection, name: str) -> bool:
    return db.execute("DELETE FROM models WHERE name = ?", [name]).rowcount > 0


def _listings(db: Connection, after: str = "", limit: int = limits.MODELS) -> list[Listing]:
    query = """SELECT name, coalesce(overview, ''), EXISTS (
                   SELECT 1 FROM log WHERE model = name AND number > coalesce(summaries.number, 0))
               FROM models LEFT JOIN summaries ON model = name
               WHERE name > ? ORDER BY name LIMIT ?"""
    rows = db.execute(query, [after, limit])
    return [Listing(name, overview, bool(behind)) for name, overview, behind in rows]


def _save_checkpoint(
    db: Connection, name: str, position: Position, checkpoint: str, about: bytes, data: bytes
) -> bool:
    if current := _in_log(db, name, position):
        db.execute("REPLACE INTO checkpoints VALUES (?, ?, ?, ?)", [name, checkpoint, about, data])
    return current


def _checkpoints(db: Connection, name: str) -> list[bytes]:
    return [row[0] for row in db.execute("SELECT about FROM checkpoints WHERE model = ?", [name])]


def _load_checkpoint(db: Connection, name: str, checkpoint: str) -> bytes | None:
    query = "SELECT CAST(data AS BLOB) FROM checkpoints WHERE model = ? AND name = ?"
    row = db.execute(query, [name, checkpoint]).fetchone()
    return row[0] if row else None


def _drop_checkpoint(db: Connection, name: str, checkpoint: str) -> bool:
    query = "DELETE FROM checkpoints WHERE model = ? AND name = ?"
    return db.execute(query, [name, checkpoint]).rowcount > 0


def _probe(db: Connection, name: str | None = None) -> None:
    db.execute("INSERT INTO probe VALUES (zeroblob(16384))")
    db.execute("DELETE FROM probe")


def _exists(db: Connection, name: str) -> bool:
    return db.execute("SELECT 1 FROM models WHERE name = ?", [name]).fetchone() is not None


def _in_log(db: Connection, name: str, position: Position) -> bool:
    query = "SELECT 1 FROM log WHERE model = ? AND number = ? AND token = ?"
    return db.execute(query, [name, *position]).fetchone() is not None


def _transaction(
    work: Callable[Concatenate[Connection, Arguments], Result], writes: bool
) -> Callable[Concatenate["SqliteStore", Arguments], Coroutine[Any, Any, Result]]:
    @wraps(work)
    async def method(
        store: "SqliteStore", /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return await store.link.run(lambda db: work(db, *args, **kwargs), writes)

    return method


class SqliteStore:
    def __init__(self, path: Path, timeout_seconds: float) -> None:
        self.link = SqliteLink(path, timeout_seconds)
        self.description = f"SQLite at {path}"

    create = _transaction(_create, writes=True)
    load = _transaction(_load, writes=False)
    save_snapshot = _transaction(_save_snapshot, writes=True)
    save_summary = _transaction(_save_summary, writes=True)
    delete = _transaction(_delete, writes=True)
    listings = _transaction(_listings, writes=False)
    remember = _transaction(sqlite_pending.remember, writes=True)
    recall = _transaction(sqlite_pending.recall, writes=False)
    settle = _transaction(sqlite_pending.settle, writes=True)
    overdue = _transaction(sqlite_pending.overdue, writes=False)
    waiting = _transaction(sqlite_pending.waiting, writes=False)
    save_checkpoint = _transaction(_save_checkpoint, writes=True)
    checkpoints = _transaction(_checkpoints, writes=False)
    load_checkpoint = _transaction(_load_checkpoint, writes=False)
    drop_checkpoint = _transaction(_drop_checkpoint, writes=True)
    probe = _transaction(_probe, writes=True)

    async def exchange(
        self, name: str, after: Position, token: bytes = b"", payload: bytes = b""
    ) -> Page | None:
        return await self.link.run(
            lambda db: _exchange(db, name, after, token, payload), writes=bool(token)
        )

    async def warnings(self) -> list[str]:
        return []

    async def close(self) -> None:
        await self.link.close()
