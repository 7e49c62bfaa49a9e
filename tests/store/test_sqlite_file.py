"""What others can read in the SQLite file, and how workers share it."""

import asyncio
import gzip
import random
import sqlite3
import stat
import threading
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from pocketron.errors import UnavailableError
from pocketron.runtime.ids import ticket_of
from pocketron.store import pieces
from pocketron.store.contract.log import Snapshot
from pocketron.store.contract.pending import Pending, Stage, Version
from pocketron.store.opening import open_store
from pocketron.store.sqlite.link import SqliteLink
from tests.support.stores import START, A, append

pytestmark = pytest.mark.anyio


def traces(folder, secret):
    return {path.name: n for path in folder.iterdir() if (n := path.read_bytes().count(secret))}


@pytest.mark.parametrize("seed", range(3))
async def test_nothing_of_a_deleted_model_is_left_in_any_file(tmp_path, seed):
    rng, stores = random.Random(seed), [open_store(f"sqlite://{tmp_path}/s.db", 30) for _ in "ab"]
    positions = {"secret": START, "public": START}
    for name in positions:
        await stores[0].log.create(name, START.token, b"", {"overview": ""})
    for step in range(600):
        store, name = rng.choice(stores), rng.choice([*positions])
        data = f"<{name}>".encode() * rng.choice([2, 10, 40, 200, 2000])
        page = await store.log.exchange(name, positions[name], rng.randbytes(16), data)
        positions[name] = page.entries[-1].position
        if step % 70 == 0:  # which trims the log, long before the delete
            await store.log.save_snapshot(name, Snapshot(positions[name], data), 0)
        if step % 10 == 0:
            generation, _ = await store.log.extent(name)
            await store.blobs.save_checkpoint(name, generation, str(step % 170), b"", data)
            await store.log.save_summary(name, positions[name], {"overview": data.decode()})
    async with pieces.stored(store, "secret", b"<secret>" * 200_000) as large:
        await store.log.exchange("secret", positions["secret"], rng.randbytes(16), large)
    assert traces(tmp_path, b"<secret>")
    extent = await store.log.extent("public")

    assert await store.log.delete("secret")
    assert await store.log.extent("public") == extent
    assert traces(tmp_path, b"<secret>") == {}
    assert (await store.log.exchange("public", positions["public"])).complete
    for store in stores:
        await store.close()


async def test_what_an_earlier_release_deleted_goes_when_its_file_is_upgraded(tmp_path):
    stored = Path(__file__).parents[1] / "stored"
    path = tmp_path / "s.db"
    path.write_bytes(gzip.decompress(min(stored.glob("*/store.db.gz")).read_bytes()))
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("PRAGMA secure_delete = FAST")
        db.execute("INSERT INTO probe VALUES (?)", [b"<secret>" * 200_000])
        db.execute("DELETE FROM probe")
    assert traces(tmp_path, b"<secret>")
    store = open_store(f"sqlite://{path}", 30)
    assert await store.log.listings()
    await store.close()
    assert traces(tmp_path, b"<secret>") == {}


async def test_the_files_are_private_also_if_they_were_not(tmp_path):
    folder, stores = tmp_path / "new", []
    for _ in range(2):
        stores.append(open_store(f"sqlite://{folder}/s.db", 30))
        await stores[-1].probe()
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}
        assert modes == dict.fromkeys(["s.db", "s.db-wal", "s.db-shm", "s.db-lock"], 0o600)
        for path in folder.iterdir():
            path.chmod(0o644)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    for store in stores:
        await store.close()


async def test_no_worker_writes_between_anothers_commit_and_the_end_of_its_checkpoint(tmp_path):
    """That race is the WAL-reset bug. SQLite's own lock is free by then."""
    first, second = (SqliteLink(tmp_path / "s.db", 0.2) for _ in range(2))
    committed, may_go_on = threading.Event(), threading.Event()

    def stall_after_commit(db):
        db.commit()
        committed.set()
        may_go_on.wait(30)

    def write(db):
        db.execute("INSERT INTO probe VALUES (1)")

    await second.run(write, writes=True)
    stalled = asyncio.create_task(first.run(stall_after_commit, writes=True))
    await asyncio.to_thread(committed.wait, 30)
    with pytest.raises(UnavailableError, match="locked"):
        await second.run(write, writes=True)
    assert await second.run(lambda db: db.execute("SELECT * FROM probe").fetchall(), False) == [
        (1,)
    ]
    assert not await second.empty_journal()
    may_go_on.set()
    await stalled
    await second.run(write, writes=True)
    for link in (first, second):
        await link.close()


@pytest.mark.parametrize("is_cut_short", [False, True])
async def test_a_file_too_large_to_write_anew_keeps_no_stray_copy(
    tmp_path, monkeypatch, is_cut_short
):
    monkeypatch.setattr("pocketron.store.sqlite.link._COMPACTED_BYTES", 0)
    rng, store, tickets = random.Random(0), open_store(f"sqlite://{tmp_path}/s.db", 30), {}
    events = count(2)

    def version(row, stage):
        tickets[str(row)] = ticket = ticket_of(next(events))
        payload = (b"<secret>" if row % 2 else b"<public>") * rng.randrange(5, 40)
        return Version(str(row), Pending(ticket, bytes(16), payload), stage, 600)

    await store.log.create("m", START.token, b"", {"overview": ""})
    for end in range(500, 6001, 500):
        versions = [version(row, Stage.WAITING) for row in range(end - 500, end)]
        versions += [version(row, Stage.LABELLED) for row in rng.sample(range(end), 400)]
        await store.pending.put("m", versions, False)
    await store.pending.erase("m", [*tickets.items()][1::2], 0)
    await store._link.empty_journal()
    assert traces(tmp_path, b"<secret>")
    await append(store, A)
    other = open_store(f"sqlite://{tmp_path}/s.db", 30)
    assert all(await other.pending.recall("m", [*tickets][::2], False))  # fills its cache
    with monkeypatch.context() as patch:
        if is_cut_short:
            patch.setattr(SqliteLink, "_clear_strays", lambda *_: None)
        await store.log.save_snapshot("m", Snapshot(A, b""), 0, {"overview": ""})
    if is_cut_short:
        await store.close()
        assert traces(tmp_path, b"<secret>")
        store = open_store(f"sqlite://{tmp_path}/s.db", 30)
        await store._sweeper.start()
    assert not traces(tmp_path, b"<secret>")
    for worker in other, store:  # neither writes back a page as it had it
        rows = rng.sample(range(0, 6000, 2), 300)
        await worker.pending.put("m", [version(row, Stage.LABELLED) for row in rows], False)
        assert not traces(tmp_path, b"<secret>")
    await other.close()
    with closing(sqlite3.connect(tmp_path / "s.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert all(await store.pending.recall("m", [*tickets][::2], False))
    await store.close()
