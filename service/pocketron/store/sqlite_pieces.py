"""Large values on SQLite. Those that nothing holds are left to the sweep."""

import time
from sqlite3 import Connection

from pocketron.errors import UnavailableError
from pocketron.store import contract
from pocketron.store.contract import Reference


def put_piece(db: Connection, name: str, value: str, number: int, piece: bytes) -> None:
    upsert = """INSERT INTO large_values VALUES (?, ?, NULL, ?)
                ON CONFLICT (value) DO UPDATE SET expires = excluded.expires"""
    db.execute(upsert, [value, name, time.time() + contract.LOOSE_PIECES_SECONDS])
    db.execute("REPLACE INTO pieces VALUES (?, ?, ?)", [value, number, piece])


def piece(db: Connection, name: str, value: str, number: int) -> bytes | None:
    query = "SELECT CAST(data AS BLOB) FROM pieces WHERE value = ? AND number = ?"
    row = db.execute(query, [value, number]).fetchone()
    return row[0] if row else None


def drop_pieces(db: Connection, name: str, value: str) -> None:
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
