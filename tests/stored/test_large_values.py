"""A snapshot, a checkpoint and an entry that were stored in pieces.

`python -m tests.stored.test_large_values` wrote the folder. Never rewrite it.
"""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.stored.observing import assert_holds, read
from tests.support.servers import HAS_REDIS, RedisServer, Server

FOLDER = Path(__file__).parent / "format-2-large"
URL = "/v1/models/large"
HOLDERS = {"snapshot", "checkpoint", "entry"}


def answers(http):
    probes = [{"x": {"tag": [f"t{n}", f"t{2 * n}"]}} for n in range(0, 1000, 250)]
    return [http.get(URL).json()["counters"], http.post(f"{URL}/predict?top=2", json=probes).json()]


def assert_all_there(http):
    latest, at_checkpoint = json.loads(read(FOLDER / "answers.json.gz"))
    assert_holds(answers(http), latest)
    http.post(f"{URL}/rollback", json={"checkpoint": "kept"}).raise_for_status()
    assert_holds(answers(http), at_checkpoint)


def test_sqlite(tmp_path, open_app):
    (tmp_path / "store.db").write_bytes(read(FOLDER / "store.db.gz"))
    with closing(sqlite3.connect(tmp_path / "store.db")) as database:
        held = database.execute("SELECT holder FROM large_values WHERE holder NOT NULL")
        assert {holder.split()[0] for (holder,) in held} == HOLDERS
    assert_all_there(open_app())


@pytest.mark.skipif(not HAS_REDIS, reason="redis-server is not on PATH")
def test_redis(tmp_path, processes, start_server):
    (tmp_path / "dump.rdb").write_bytes(read(FOLDER / "dump.rdb.gz"))
    redis = processes.enter_context(RedisServer(tmp_path, "--appendonly", "no"))
    held = redis.client.hkeys("pocketron:{large}:held")
    assert {holder.decode().split()[0] for holder in held} == HOLDERS
    assert_all_there(start_server(store=redis.url, accept_data_loss=True).http)


def fill(server):
    def teach(first, last):
        tags = ([f"t{n}" for n in range(50 * at, 50 * at + 50)] for at in range(first, last))
        samples = [{"x": {"tag": each}, "y": at % 32} for at, each in enumerate(tags, first)]
        server.http.post(f"{URL}/learn", json=samples).raise_for_status()

    settings = {"multiclass": True, "classes": [*range(32)], "fields": {"tag": "category"}}
    server.http.put(URL, json=settings).raise_for_status()
    teach(0, 40)
    server.stop()
    server.start()
    server.http.put(f"{URL}/checkpoints/kept").raise_for_status()
    at_checkpoint = answers(server.http)
    server.http.post(f"{URL}/rollback", json={"checkpoint": "kept"}).raise_for_status()
    teach(40, 45)
    latest = answers(server.http)
    server.kill()
    return latest, at_checkpoint


def main():
    FOLDER.mkdir()
    with TemporaryDirectory() as scratch:
        with Server(scratch, checkpoints=0) as server:
            files = {"answers.json": json.dumps(fill(server)).encode()}
        with closing(sqlite3.connect(f"{scratch}/pocketron-data/pocketron.db")) as database:
            database.execute("VACUUM INTO ?", [f"{scratch}/store.db"])
        with RedisServer(scratch) as redis, Server(scratch, store=redis.url, checkpoints=0) as it:
            fill(it)
            redis.client.save()
        files |= {name: Path(scratch, name).read_bytes() for name in ("store.db", "dump.rdb")}
    for name, data in files.items():
        (FOLDER / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main()
