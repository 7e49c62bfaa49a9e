"""The store on an embedded SQLite file, which the workers of one machine can share."""

from pathlib import Path
from sqlite3 import Connection

from pocketron.store.contract import Remark, Store
from pocketron.store.sqlite.blobs import SqliteBlobs
from pocketron.store.sqlite.link import SqliteLink
from pocketron.store.sqlite.log import SqliteLog
from pocketron.store.sqlite.pending import SqlitePending
from pocketron.store.sqlite.sweep import Sweeper


class SqliteStore(Store):
    def __init__(self, path: Path, timeout_seconds: float) -> None:
        self._link = link = SqliteLink(path, timeout_seconds)
        self._sweeper = sweeper = Sweeper(link)
        self.description = f"SQLite at {path}"
        self.log = SqliteLog(link, sweeper)
        self.blobs = SqliteBlobs(link, sweeper)
        self.pending = SqlitePending(link, sweeper)

    async def probe(self, name: str | None = None) -> None:
        await self._link.run(_probe, writes=True)

    async def remarks(self) -> list[Remark]:
        self._sweeper.start()  # on what an earlier run, or a failure, left
        return []

    async def flush(self) -> None:
        await self._sweeper.flush()

    async def close(self) -> None:
        self._sweeper.stop()
        await self._link.close()


def _probe(db: Connection) -> None:
    db.execute("INSERT INTO probe VALUES (zeroblob(16384))")
    db.execute("DELETE FROM probe")
