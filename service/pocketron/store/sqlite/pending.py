"""Predictions that wait for their labels, on SQLite. Only a waiting one has a size.

A reported one does not expire, so its column `expires` holds when it was predicted.
"""

import heapq
import math
import time
from collections.abc import Iterable
from sqlite3 import Connection
from typing import Any

from pocketron import limits
from pocketron.store.contract.pending import (
    KEY_BYTES,
    QUEUED_BYTES,
    SEARCHED_AT_ONCE,
    TICKET_PREFIX,
    Pending,
    Queued,
    Room,
    Stage,
    Upcoming,
    Version,
    Waiting,
)
from pocketron.store.sqlite.part import Part, transaction

_OF_STAGE = "FROM pending WHERE model = ? AND stage = ?"
_SWEPT_AT_ONCE = 1000


def put(db: Connection, name: str, versions: list[Version], keep_overdue: bool) -> None:
    model = db.execute("SELECT floor FROM models WHERE name = ? AND NOT deleted", [name]).fetchone()
    if model is None:
        return
    floor = TICKET_PREFIX + model[0].to_bytes(8)
    now, unlabelled, own = time.time(), 0, "FROM pending WHERE model = ? AND id = ?"
    for sample_id, record, stage, seconds, predicted, keys in versions:
        found = db.execute(f"SELECT ticket, stage, expires {own}", [name, sample_id]).fetchone()
        (ticket, was, until), waits = found or (b"", None, 0), stage == Stage.WAITING
        if ticket.startswith(TICKET_PREFIX) and ticket >= record.ticket:
            continue
        is_kept = stage == Stage.REPORTED or (waits and keep_overdue)
        if found:
            db.execute(f"DELETE {own}", [name, sample_id])
        elif record.ticket < floor or (seconds <= 0 and not is_kept):
            continue
        unlabelled += waits - (stage in (Stage.LABELLED, Stage.REPORTED) and was == Stage.WAITING)
        expires = max(now + seconds, 0 if waits or was == Stage.REPORTED else until)
        place = predicted if stage == Stage.REPORTED else expires
        row = [name, sample_id, place, waits * record.size(sample_id), *record, int(stage)]
        db.execute("INSERT INTO pending VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", [*row, keys or None])
    for stage in (Stage.WAITING, Stage.LABELLED, Stage.DEFAULTED)[keep_overdue:]:
        _forget(db, name, stage, now, len(versions) + _SWEPT_AT_ONCE)
    count = "UPDATE models SET unlabelled = unlabelled + ? WHERE name = ? RETURNING settled"
    [(labelled,)] = db.execute(count, [unlabelled, name]).fetchall()
    _forget(db, name, Stage.LABELLED, math.inf, max(labelled - limits.SETTLED_IDS, 0))


def recall(
    db: Connection, name: str, ids: list[str], overdue_too: bool, durable: bool = True
) -> list[Pending | None]:
    """Whatever can be read here is durable."""
    query = """SELECT ticket, digest, payload FROM pending JOIN models ON name = model
               WHERE model = ? AND id = ? AND NOT deleted
               AND (expires > ? OR stage = 3 OR (? AND stage = 0))"""
    now = time.time()
    rows = (db.execute(query, [name, sample_id, now, overdue_too]).fetchone() for sample_id in ids)
    return [Pending(*row) if row else None for row in rows]


def overdue(db: Connection, name: str, most: int) -> list[str]:
    query = f"SELECT id {_OF_STAGE} AND expires <= ? ORDER BY expires LIMIT ?"
    return [sample_id for (sample_id,) in db.execute(query, [name, 0, time.time(), most])]


def queued(db: Connection, name: str, start: int, end: int, most: int, late_share: float) -> Queued:
    columns, reported = (
        "SELECT id, ticket, digest, payload",
        f"{_OF_STAGE} AND expires BETWEEN ? AND ?",
    )
    silent = db.execute(
        f"""{columns}, 0 FROM pending INDEXED BY waiting_by_age
            WHERE model = ? AND stage = 0 AND ticket >= ? AND ticket < ? ORDER BY ticket""",
        [name, *(TICKET_PREFIX + bound.to_bytes(8) for bound in (start, end))],
    )
    in_order = f"{columns}, expires {reported} ORDER BY expires"
    labelled = db.execute(in_order, [name, int(Stage.REPORTED), start, end - 1])
    merged = heapq.merge(silent, labelled, key=_predicted)
    in_turn, left_out = _first(merged, most)
    earlier = [name, int(Stage.REPORTED), 0, start - 1]
    [(count,)] = db.execute(f"SELECT count(*) {reported}", earlier)
    late, _ = _first(db.execute(in_order, earlier), min(math.ceil(late_share * count), most))
    return Queued(in_turn, late, left_out or end)


def _predicted(row: Any) -> int:
    _, ticket, _, _, place = row
    return int(place) or int.from_bytes(ticket)


def _first(rows: Iterable[Any], most: int) -> tuple[list[tuple[str, Pending]], int | None]:
    """Also when the first one that is left out was predicted."""
    found: list[tuple[str, Pending]] = []
    size = 0
    for row in rows:
        if len(found) == most or size >= QUEUED_BYTES:
            return found, _predicted(row)
        sample_id, ticket, digest, payload, _ = row
        found.append((sample_id, Pending(ticket, digest, payload)))
        size += len(payload)
    return found, None


def listed(db: Connection, name: str, starts: list[bytes], most: int) -> list[tuple[bytes, str]]:
    found = []
    for start in starts:
        key = f"substr(keys, {1 + start[0] * KEY_BYTES}, {KEY_BYTES})"
        query = f"""SELECT {key}, id FROM pending INDEXED BY listed_{start[0]} WHERE model = ?
                    AND keys IS NOT NULL AND {key} > ? AND {key} < ? ORDER BY {key} LIMIT ?"""
        found += db.execute(query, [name, start, start[:2] + b"\xff", most]).fetchall()
    return found


def search(
    db: Connection, name: str, needles: list[bytes], cursor: str
) -> tuple[list[tuple[str, Pending]], str]:
    """In the order of ids, since a new version of one gets another rowid."""
    some = "FROM pending WHERE model = ? AND id > ? ORDER BY id LIMIT ?"
    place = [name, cursor, SEARCHED_AT_ONCE]
    holds = " OR ".join(["instr(payload, ?)"] * len(needles))
    query = f"SELECT * FROM (SELECT id, ticket, digest, payload {some}) WHERE {holds}"
    found = [(row[0], Pending(*row[1:])) for row in db.execute(query, [*place, *needles])]
    [(last,)] = db.execute(f"SELECT max(id) FROM (SELECT id {some})", place)
    return found, last or ""


def erase(db: Connection, name: str, tickets: list[tuple[str, bytes]], floor: int) -> None:
    delete = "DELETE FROM pending WHERE model = ? AND id = ? AND ticket = ? RETURNING stage"
    stages = [stage for own in tickets for (stage,) in db.execute(delete, [name, *own]).fetchall()]
    update = "UPDATE models SET floor = max(floor, ?), unlabelled = unlabelled - ? WHERE name = ?"
    db.execute(update, [floor, stages.count(Stage.WAITING), name])


def upcoming(db: Connection, name: str) -> Upcoming:
    query = f"SELECT min(expires) {_OF_STAGE}"
    [(expires,)] = db.execute(query, [name, int(Stage.WAITING)])
    [(predicted,)] = db.execute(query, [name, int(Stage.REPORTED)])
    return Upcoming(expires and expires - time.time(), predicted and int(predicted))


def forget_labelled(db: Connection, name: str) -> bool:
    return _forget(db, name, Stage.LABELLED, math.inf, _SWEPT_AT_ONCE) > 0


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


def _forget(db: Connection, name: str, stage: Stage, until: float, most: int) -> int:
    oldest = f"SELECT rowid {_OF_STAGE} AND expires <= ? ORDER BY expires LIMIT ?"
    arguments = [name, int(stage), until, most]
    return db.execute(f"DELETE FROM pending WHERE rowid IN ({oldest})", arguments).rowcount


class SqlitePending(Part):
    put = transaction(put, writes=True)
    recall = transaction(recall, writes=False)
    overdue = transaction(overdue, writes=False)
    queued = transaction(queued, writes=False)
    listed = transaction(listed, writes=False)
    search = transaction(search, writes=False)
    erase = transaction(erase, writes=True, frees=True)
    upcoming = transaction(upcoming, writes=False)
    forget_labelled = transaction(forget_labelled, writes=True)
    waiting = transaction(waiting, writes=False)

    async def room(self, name: str) -> Room:
        def look(db: Connection) -> Room:
            [(used,)] = db.execute("SELECT total(pending_bytes) FROM models WHERE name = ?", [name])
            return Room(int(used), self.link.room(db))

        return await self.link.run(look, writes=False)
