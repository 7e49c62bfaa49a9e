"""Logs on SQLite, and the list of models."""

import json
import time
from sqlite3 import Connection

from pocketron import limits
from pocketron.store.contract import log as contract
from pocketron.store.contract.blobs import Reference, size_of
from pocketron.store.contract.log import (
    Entry,
    Extent,
    Job,
    Listing,
    Page,
    Position,
    Snapshot,
    Summary,
)
from pocketron.store.sqlite.blobs import generation_of, hold, release
from pocketron.store.sqlite.part import Part, transaction


def _create(
    db: Connection,
    name: str,
    token: bytes,
    snapshot: bytes,
    summary: Summary,
    replace: bool = False,
) -> bool:
    if not _exists(db, name):
        if db.execute("SELECT sum(NOT deleted) >= ? FROM models", [limits.MODELS]).fetchone()[0]:
            raise contract.too_many_models()
        db.execute("DELETE FROM models WHERE name = ?", [name])  # deleted just now
        db.execute("INSERT INTO models (name) VALUES (?)", [name])
    elif replace:
        db.execute("UPDATE models SET backlog = 0, floor = 0 WHERE name = ?", [name])
        _empty(db, name, "log", "snapshots", "summaries")
        release(db, name, "holder LIKE 'entry %'")
    else:
        return False
    begin = "UPDATE models SET rowid = max(?, (SELECT max(rowid) + 1 FROM models)) WHERE name = ?"
    db.execute(begin, [time.time_ns() // 1000, name])  # see `generation_of`
    hold(db, name, "snapshot", snapshot)
    db.execute("INSERT INTO log VALUES (?, 1, ?, x'')", [name, token])
    db.execute("INSERT INTO snapshots VALUES (?, 1, ?, ?)", [name, token, snapshot])
    _save_summary(db, name, Position(1, token), summary)
    return True


def _last_snapshot(db: Connection, name: str) -> Snapshot | None:
    query = """SELECT CAST(number AS INTEGER), CAST(token AS BLOB), CAST(data AS BLOB)
               FROM snapshots WHERE model = ?"""
    row = db.execute(query, [name]).fetchone()
    return Snapshot(Position(row[0], row[1]), row[2]) if row else None


def _load(db: Connection, name: str) -> Snapshot | None:
    if (snapshot := _last_snapshot(db, name)) is None and _exists(db, name):
        raise contract.damaged(name, "its snapshot is missing")
    return snapshot


def _page(db: Connection, name: str, after: int) -> tuple[list[Entry], bool]:
    """Also whether it reaches the end of the log."""
    entries: list[Entry] = []
    size = 0
    query = """SELECT number, token, CAST(payload AS BLOB) FROM log
               WHERE model = ? AND number > ? ORDER BY number"""
    for number, token, payload in db.execute(query, [name, after]):
        if size >= contract.PAGE_BYTES or len(entries) >= contract.PAGE_ENTRIES:
            return entries, False
        entries.append(Entry(Position(number, token), payload))
        size += size_of(payload)
    return entries, True


def _exchange(
    db: Connection, name: str, after: Position, token: bytes, payload: bytes
) -> Page | None:
    # Without its snapshot, nobody could replay what is appended to a log.
    query = "SELECT backlog FROM models JOIN snapshots ON model = name WHERE name = ?"
    found = db.execute(query, [name]).fetchone()
    if found is None or not _in_log(db, name, after):
        return None
    (backlog,) = found
    entries, complete = _page(db, name, after.number)
    if complete and token and all(entry.position.token != token for entry in entries):
        position = Position((entries[-1].position if entries else after).number + 1, token)
        backlog += size_of(payload)
        if Reference.decode(payload):
            hold(db, name, f"entry {position.number}", payload)
        db.execute("INSERT INTO log VALUES (?, ?, ?, ?)", [name, *position, payload])
        db.execute("UPDATE models SET backlog = ? WHERE name = ?", [backlog, name])
        entries.append(Entry(position, b""))
    return Page(entries, complete, backlog)


def _save_snapshot(
    db: Connection, name: str, snapshot: Snapshot, least_backlog_bytes: int, erase: Summary | None
) -> bool:
    query = """SELECT number FROM snapshots JOIN models ON name = model
               WHERE name = ? AND number < ? AND backlog >= ?"""
    old = db.execute(query, [name, snapshot.position.number, least_backlog_bytes]).fetchone()
    if old is None or not _in_log(db, name, snapshot.position):
        return False
    db.execute(
        "REPLACE INTO snapshots VALUES (?, ?, ?, ?)", [name, *snapshot.position, snapshot.data]
    )
    db.execute("UPDATE models SET backlog = 0 WHERE name = ?", [name])
    first = snapshot.position.number + 1 if erase else old[0]
    db.execute("DELETE FROM log WHERE model = ? AND number < ?", [name, first])
    if erase:
        db.execute("INSERT INTO log VALUES (?, ?, ?, x'')", [name, *snapshot.position])
        _empty(db, name, "summaries")
        _save_summary(db, name, snapshot.position, erase)
    release(db, name, "holder LIKE 'entry %' AND CAST(substr(holder, 7) AS INTEGER) < ?", first)
    hold(db, name, "snapshot", snapshot.data)
    return True


def _save_summary(db: Connection, name: str, position: Position, summary: Summary) -> None:
    query = "SELECT 1 FROM summaries WHERE model = ? AND number >= ?"
    if _in_log(db, name, position) and not db.execute(query, [name, position.number]).fetchone():
        row = [name, position.number, summary["overview"], json.dumps(summary)]
        db.execute("REPLACE INTO summaries VALUES (?, ?, ?, ?)", row)


def _delete(db: Connection, name: str) -> bool:
    existed = _exists(db, name)
    db.execute("UPDATE models SET deleted = 1 WHERE name = ?", [name])
    _empty(db, name, "snapshots", "summaries")
    release(db, name, "holder IS NOT NULL")
    return existed


def _empty(db: Connection, name: str, *tables: str) -> None:
    for table in tables:
        db.execute(f"DELETE FROM {table} WHERE model = ?", [name])


def _listings(db: Connection, after: str = "", limit: int = limits.MODELS) -> list[Listing]:
    query = """SELECT name, CAST(coalesce(overview, '') AS BLOB), EXISTS (
                   SELECT 1 FROM log WHERE model = name AND number > coalesce(summaries.number, 0))
               FROM models LEFT JOIN summaries ON model = name
               WHERE name > ? AND NOT deleted ORDER BY name LIMIT ?"""
    rows = db.execute(query, [after, limit])
    return [
        Listing(name, text.decode(errors="replace"), bool(behind)) for name, text, behind in rows
    ]


def _extent(db: Connection, name: str) -> Extent:
    (first,) = db.execute("SELECT min(number) FROM log WHERE model = ?", [name]).fetchone()
    return Extent(generation_of(db, name), first or 0)


def _claim(db: Connection, name: str, seconds: float, job: Job = "save") -> bool:
    until = "fit_claimed_until" if job == "fit" else "claimed_until"
    update = f"UPDATE models SET {until} = ?1 + ?2 WHERE name = ?3 AND {until} <= ?1"
    return db.execute(update, [time.time(), seconds, name]).rowcount > 0


def _exists(db: Connection, name: str) -> bool:
    query = "SELECT 1 FROM models WHERE name = ? AND NOT deleted"
    return db.execute(query, [name]).fetchone() is not None


def _in_log(db: Connection, name: str, position: Position) -> bool:
    query = """SELECT 1 FROM log JOIN models ON name = model
               WHERE model = ? AND number = ? AND token = ? AND NOT deleted"""
    return db.execute(query, [name, *position]).fetchone() is not None


class SqliteLog(Part):
    load = transaction(_load, writes=False)
    last_snapshot = transaction(_last_snapshot, writes=False)
    save_summary = transaction(_save_summary, writes=True)
    extent = transaction(_extent, writes=False)
    listings = transaction(_listings, writes=False)
    claim = transaction(_claim, writes=True)

    async def create(
        self, name: str, token: bytes, snapshot: bytes, summary: Summary, replace: bool = False
    ) -> bool:
        await self.sweeper.make_way_for(name)
        created = await self.link.run(
            lambda db: _create(db, name, token, snapshot, summary, replace), writes=True
        )
        self.sweeper.start()
        return created

    async def save_snapshot(
        self, name: str, snapshot: Snapshot, least_backlog_bytes: int, erase: Summary | None = None
    ) -> bool:
        saved = await self.link.run(
            lambda db: _save_snapshot(db, name, snapshot, least_backlog_bytes, erase), writes=True
        )
        if saved and erase:
            await self.sweeper.erase()
        self.sweeper.start()
        return saved

    async def entries(self, name: str, after: int) -> list[Entry]:
        return await self.link.run(lambda db: _page(db, name, after)[0], writes=False)

    async def exchange(
        self, name: str, after: Position, token: bytes = b"", payload: bytes = b""
    ) -> Page | None:
        return await self.link.run(
            lambda db: _exchange(db, name, after, token, payload), writes=bool(token)
        )

    async def delete(self, name: str) -> bool:
        existed = await self.link.run(lambda db: _delete(db, name), writes=True, frees=True)
        if existed:
            await self.sweeper.erase()
        return existed

    async def mark_lost(self, name: str, generation: int) -> bool:
        return False  # it evicts nothing, and a file that goes is an outage
