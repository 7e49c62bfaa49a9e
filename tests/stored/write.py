"""Write this release's stores and exports, for later releases to open. Never rewrite an old one.

python -m tests.stored.write tests/stored/format-N
"""

import sqlite3
import sys
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.samples import gaussian, mixed, trained
from tests.support.servers import RedisServer, Server

SETTINGS = {
    "mixed": {"class_weight": "balanced", "fields": {"note": "text"}},
    "numbers": {"multiclass": True, "rule": "passive-aggressive"},
}


# One model is young, and one is old enough for its scales and slopes to have settled.
AGES = {"mixed": 0, "numbers": 4200}


def samples(model):
    if model == "mixed":
        notes = ["Call 87121 NOW!", "Grüße aus Oslo", "免费领取"]
        return [s | {"x": s["x"] | {"note": notes[i % 3]}} for i, s in enumerate(mixed(120))]
    rows = gaussian(120, width=3)[0].round(3)
    return [{"x": row.tolist(), "y": int(row.argmax()), "w": 2} for row in rows]


def fill(server):
    """Leave each model a snapshot, and after it every kind of entry. Gives the exports."""

    def post(model, route, body, **headers):
        url = f"/v1/models/{model}/{route}"
        server.http.post(url, json=body, headers=headers).raise_for_status()

    for model, settings in SETTINGS.items():
        past = trained(islice(cycle(samples(model)), AGES[model]), **settings)
        server.http.put(f"/v1/models/{model}/import", content=past.export()).raise_for_status()
        post(model, "learn", samples(model)[:60], **{"Idempotency-Key": "in the snapshot"})
    server.stop()
    server.start()
    for model in SETTINGS:
        stream = samples(model)
        for sample in stream[60:65]:
            post(model, "learn", sample)
        post(model, "learn", stream[65:], **{"Idempotency-Key": "in the log"})
        post(model, "predict", [{"id": id_, "x": stream[0]["x"]} for id_ in ("done", "pending")])
        post(model, "learn", {"id": "done", "y": stream[0]["y"]})
    exports = {model: server.http.get(f"/v1/models/{model}/export").content for model in SETTINGS}
    server.kill()
    return exports


def main(target):
    target.mkdir()
    lasting = {"pending_seconds": 1e9}
    with TemporaryDirectory() as scratch:
        with Server(scratch, **lasting) as server:
            exports = fill(server)
        with closing(sqlite3.connect(f"{scratch}/pocketron-data/pocketron.db")) as database:
            database.execute("VACUUM INTO ?", [str(target / "store.db")])
        with RedisServer(scratch) as redis, Server(scratch, store=redis.url, **lasting) as server:
            fill(server)
            redis.client.save()
        (target / "dump.rdb").write_bytes(Path(scratch, "dump.rdb").read_bytes())
    for model, export in exports.items():
        (target / f"{model}.json").write_bytes(export)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
