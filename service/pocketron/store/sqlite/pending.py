"""Predictions that wait for their labels, on SQLite. Only a waiting one has a size."""

import time
from sqlite3 import Connection

from pocketron import limits
from pocketron.store.contract.pending import TICKET_PREFIX, Pending, Room, Stage, Version, Waiting
from pocketron.store.sqlite.part import Part, transaction

_OF_STAGE = "FROM pending WHERE model = ? AND stage = ?"
_SWEPT_AT_ONCE = 1000


def put(db: Connection, name: str, versions: list[Version], keep_overdue: bool) -> None:
    if not db.execute("SELECT 1 FROM models WHERE name = ? AND NOT deleted", [name]).fetchone():
        return
    now, unlabelled, own = time.time(), 0, "FROM pending WHERE model = ? AND id = ?"
    for sample_id, record, stage, seconds in versions:
        found = db.execute(f"SELECT ticket, stage, expires {own}", [name, sample_id]).fetchone()
        (ticket, was, until), waits = found or (b"", None, 0), stage == Stage.WAITING
        if ticket.startswith(TICKET_PREFIX) and ticket >= record.ticket:
            continue
        if found:
            db.execute(f"DELETE {own}", [name, sample_id])
        elif seconds <= 0 and not (waits and keep_overdue):
            continue
        unlabelled += waits - (stage == Stage.LABELLED and was == Stage.WAITING)
        expires, size = max(now + seconds, 0 if waits else until), waits * record.size(sample_id)
        row = [name, sample_id, expires, size, *record, int(stage)]
        db.execute("INSERT INTO pending VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
    for stage in [*Stage][keep_overdue:]:
        _forget(db, name, stage, now, len(versions) + _SWEPT_AT_ONCE)
    count = "UPDATE models SET unlabelled = unlabelled + ? WHERE name = ? RETURNING settled"
    [(labelled,)] = db.execute(count, [unlabelled, name]).fetchall()
    _forget(db, name, Stage.LABELLED, float("inf"), max(labelled - limits.SETTLED_IDS, 0))


def recall(
    db: Connection, name: str, ids: list[str], overdue_too: bool, durable: bool = True
) -> list[Pending | None]:
    """Whatever can be read here is durable."""
    query = """SELECT ticket, digest, payload FROM pending JOIN models ON name = model
               WHERE model = ? AND id = ? AND NOT deleted AND (expires > ? OR (? AND stage = 0))"""
    now = time.time()
    rows = (db.execute(query, [name, sample_id, now, overdue_too]).fetchone() for sample_id in ids)
    return [Pending(*row) if row else None for row in rows]


def overdue(db: Connection, name: str, most: int) -> list[str]:
    query = f"SELECT id {_OF_STAGE} AND expires <= ? ORDER BY expires LIMIT ?"
    return [sample_id for (sample_id,) in db.execute(query, [name, 0, time.time(), most])]


def waiting(db: Connection, name: str) -> Waiting:
    def first(query: str, *arguments: object) -> tuple[bytes, float]:
        return db.execute(f"{query} LIMIT 1", arguments).fetchone() or (b"", 0)

    now, live = time.time(), "SELECT ticket, expires FROM pending {} WHERE model = ? AND stage = 0"
    live += " AND expires > ? ORDER BY {}"
    oldest, _ = first(live.format("INDEXED BY waiting_by_age", "ticket"), name, now)
    soonest, expires = first(live.format("", "expires"), name, now)
    [(late,)] = db.execute(f"SELECT count(*) {_OF_STAGE} AND expires <= ?", [name, 0, now])
    counts = db.execute("SELECT waiting, unlabelled FROM models WHERE name = ?", [name]).fetchone()
    ids, unlabelled = counts or (late, 0)
    is_random = soonest and not soonest.startswith(TICKET_PREFIX)
    oldest = oldest if oldest.startswith(TICKET_PREFIX) else b""
    return Waiting(ids - late, oldest, expires - now if is_random else None, unlabelled)


def _forget(db: Connection, name: str, stage: Stage, until: float, most: int) -> None:
    oldest = f"SELECT rowid {_OF_STAGE} AND expires <= ? ORDER BY expires LIMIT ?"
    db.execute(f"DELETE FROM pending WHERE rowid IN ({oldest})", [name, int(stage), until, most])


class SqlitePending(Part):
    put = transaction(put, writes=True)
    recall = transaction(recall, writes=False)
    overdue = transaction(overdue, writes=False)
    waiting = transaction(waiting, writes=False)

    async def room(self, name: str) -> Room:
        def look(db: Connection) -> Room:
            [(used,)] = db.execute("SELECT total(pending_bytes) FROM models WHERE name = ?", [name])
            return Room(int(used), self.link.room(db))

        return await self.link.run(look, writes=False)
