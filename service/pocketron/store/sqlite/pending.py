"""Predictions that wait for their labels, on SQLite. A settled one has no payload and no size."""

import time
from sqlite3 import Connection

from pocketron import limits
from pocketron.store.contract import pending as contract
from pocketron.store.contract.pending import Pending, Waiting
from pocketron.store.sqlite.part import Part, transaction

_WAITS, _SETTLED = "model = ? AND length(payload) > 0", "model = ? AND length(payload) = 0"


def remember(
    db: Connection,
    name: str,
    records: dict[str, Pending],
    lifetime_seconds: float,
    most_bytes: int,
    keep_overdue: bool = False,
) -> bool:
    if not db.execute("SELECT 1 FROM models WHERE name = ? AND NOT deleted", [name]).fetchone():
        return False
    now, new = time.time(), 0
    for which in [_SETTLED] if keep_overdue else [_SETTLED, _WAITS]:
        _forget(db, f"{which} AND expires <= ?", [name, now], 2 * len(records) + 1000)
    olds = recall(db, name, [*records], keep_overdue)
    for (sample_id, record), old in zip(records.items(), olds, strict=True):
        same = old is not None and old.digest == record.digest
        if old and old.payload:
            if not same:
                raise contract.id_taken(sample_id)
            record = record._replace(ticket=old.ticket)
        elif same:
            continue
        else:
            new += 1
        size = len(sample_id.encode()) + sum(map(len, record)) + contract.PENDING_OVERHEAD_BYTES
        db.execute("DELETE FROM pending WHERE model = ? AND id = ?", [name, sample_id])
        row = [name, sample_id, now + lifetime_seconds, size, *record]
        db.execute("INSERT INTO pending VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    count = "UPDATE models SET unlabelled = unlabelled + ? WHERE name = ? RETURNING pending_bytes"
    if db.execute(count, [new, name]).fetchall()[0][0] > most_bytes:
        raise contract.too_many_pending(most_bytes)
    return True


def recall(
    db: Connection, name: str, ids: list[str], overdue_too: bool = False
) -> list[Pending | None]:
    query = """SELECT ticket, digest, payload FROM pending JOIN models ON name = model
               WHERE model = ? AND id = ? AND NOT deleted
               AND (expires > ? OR (? AND length(payload) > 0))"""
    now = time.time()
    rows = (db.execute(query, [name, sample_id, now, overdue_too]).fetchone() for sample_id in ids)
    return [Pending(*row) if row else None for row in rows]


def settle(db: Connection, name: str, tickets: dict[str, bytes], labelled: bool = True) -> None:
    update = f"""UPDATE pending SET size = 0, payload = x'', expires = max(expires, ?)
                 WHERE {_WAITS} AND id = ? AND ticket = ?"""
    until = 0 if labelled else time.time() + contract.DEFAULTED_SECONDS
    count = db.executemany(update, [(until, name, *pair) for pair in tickets.items()]).rowcount
    update = "UPDATE models SET unlabelled = unlabelled - ? WHERE name = ? RETURNING settled"
    for (settled,) in db.execute(update, [count * labelled, name]).fetchall():
        _forget(db, _SETTLED, [name], max(settled - limits.SETTLED_IDS, 0))


def overdue(db: Connection, name: str, most: int) -> list[str]:
    query = f"SELECT id FROM pending WHERE {_WAITS} AND expires <= ? ORDER BY expires LIMIT ?"
    return [sample_id for (sample_id,) in db.execute(query, [name, time.time(), most])]


def waiting(db: Connection, name: str) -> Waiting:
    query = f"SELECT count(*), min(expires) FROM pending WHERE {_WAITS} AND expires > ?"
    count, first = db.execute(query, [name, now := time.time()]).fetchone()
    found = db.execute("SELECT unlabelled FROM models WHERE name = ?", [name]).fetchone()
    return Waiting(count, (first or now) - now, found[0] if found else 0)


def _forget(db: Connection, which: str, arguments: list[object], most: int) -> None:
    oldest = f"SELECT rowid FROM pending WHERE {which} ORDER BY expires LIMIT ?"
    db.execute(f"DELETE FROM pending WHERE rowid IN ({oldest})", [*arguments, most])


class SqlitePending(Part):
    remember = transaction(remember, writes=True)
    recall = transaction(recall, writes=False)
    settle = transaction(settle, writes=True)
    overdue = transaction(overdue, writes=False)
    waiting = transaction(waiting, writes=False)
