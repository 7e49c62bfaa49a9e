"""Checkpoints and large values on SQLite. Values that nothing holds are left to the sweep."""

import sys
import time
from sqlite3 import Connection

from pocketron.errors import UnavailableError
from pocketron.store.contract import blobs as contract
from pocketron.store.contract.blobs import Reference
from pocketron.store.sqlite.part import Part, transaction

_LIVE = "model = (SELECT name FROM models WHERE name = ? AND NOT deleted)"


def _save_checkpoint(
    db: Connection,
    name: str,
    generation: int,
    checkpoint: str,
    about: bytes,
    data: bytes,
    durable: bool = True,
) -> bool:
    if current := generation_of(db, name) <= generation:
        db.execute("REPLACE INTO checkpoints VALUES (?, ?, ?, ?)", [name, checkpoint, about, data])
        hold(db, name, f"checkpoint {checkpoint}", data)
    return current


def _checkpoints(db: Connection, name: str) -> list[bytes]:
    return [row[0] for row in db.execute(f"SELECT about FROM checkpoints WHERE {_LIVE}", [name])]


def _load_checkpoint(db: Connection, name: str, checkpoint: str) -> bytes | None:
    query = f"SELECT CAST(data AS BLOB) FROM checkpoints WHERE {_LIVE} AND name = ?"
    row = db.execute(query, [name, checkpoint]).fetchone()
    return row[0] if row else None


def _drop_checkpoint(db: Connection, name: str, checkpoint: str) -> bool:
    release(db, name, "holder = ?", f"checkpoint {checkpoint}")
    query = "DELETE FROM checkpoints WHERE model = ? AND name = ?"
    return db.execute(query, [name, checkpoint]).rowcount > 0


def _piece(db: Connection, name: str, value: str, number: int) -> bytes | None:
    query = "SELECT CAST(data AS BLOB) FROM pieces WHERE value = ? AND number = ?"
    row = db.execute(query, [value, number]).fetchone()
    return row[0] if row else None


def _drop_pieces(db: Connection, name: str, value: str) -> None:
    db.execute("UPDATE large_values SET expires = 0 WHERE value = ?", [value])


def hold(db: Connection, name: str, holder: str, data: bytes) -> None:
    """In place of what it held."""
    release(db, name, "holder = ?", holder)
    if reference := Reference.decode(data):
        update = """UPDATE large_values SET holder = ?1 WHERE value = ?2
                    AND ?3 = (SELECT count(*) FROM pieces WHERE value = ?2)"""
        if not db.execute(update, [holder, reference.value, reference.pieces]).rowcount:
            raise UnavailableError(f"SQLite {contract.PIECE_LOST}")


def release(db: Connection, name: str, which: str, *arguments: object) -> None:
    update = f"UPDATE large_values SET holder = NULL, expires = 0 WHERE model = ? AND {which}"
    db.execute(update, [name, *arguments])


def generation_of(db: Connection, name: str) -> int:
    """A model's rowid is the time when its log began. Only a delete takes its row away."""
    row = db.execute("SELECT rowid FROM models WHERE name = ? AND NOT deleted", [name]).fetchone()
    return row[0] if row else sys.maxsize


class SqliteBlobs(Part):
    save_checkpoint = transaction(_save_checkpoint, writes=True)
    checkpoints = transaction(_checkpoints, writes=False)
    load_checkpoint = transaction(_load_checkpoint, writes=False)
    drop_checkpoint = transaction(_drop_checkpoint, writes=True, frees=True)
    piece = transaction(_piece, writes=False)
    drop_pieces = transaction(_drop_pieces, writes=True, frees=True)

    async def put_piece(
        self, name: str, value: str, number: int, piece: bytes, bytes_left: int
    ) -> None:
        def put(db: Connection) -> None:
            if bytes_left > self.link.room(db):
                raise contract.no_room("SQLite's disk", bytes_left)
            upsert = """INSERT INTO large_values VALUES (?, ?, NULL, ?)
                        ON CONFLICT (value) DO UPDATE SET expires = excluded.expires"""
            db.execute(upsert, [value, name, time.time() + contract.LOOSE_PIECES_SECONDS])
            db.execute("REPLACE INTO pieces VALUES (?, ?, ?)", [value, number, piece])

        await self.link.run(put, writes=True)
