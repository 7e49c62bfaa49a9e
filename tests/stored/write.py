"""Write this release's stores, exports and pickles, for later releases to open.

python -m tests.stored.write tests/stored/format-N

It uses only what users can. Never rewrite a folder.
"""

import gzip
import json
import pickle
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from pocketron import PocketPerceptron, certify, fit
from tests.stored.observing import KEYS, VISIT, fill_to_the_limits, observe, served, teach
from tests.stored.scenarios import scenarios
from tests.support.samples import SEVEN_XS, SEVEN_YS
from tests.support.servers import RedisServer, Server

MODELS = scenarios()


def fill(server):
    """Leave each model a snapshot, and after it a log that no worker has put in one."""

    def post(name, route, body, **headers):
        return server.http.post(f"/v1/models/{name}/{route}", json=body, headers=headers)

    for name, model in MODELS.items():
        server.http.put(f"/v1/models/{name}", json=model.settings).raise_for_status()
        post(name, "learn", model.snapshot, **{"Idempotency-Key": KEYS[0]}).raise_for_status()
    # Here, since forgetting erases the log.
    server.http.delete("/v1/models/logins/entities/user/3").raise_for_status()
    server.stop()
    server.start()
    for name, model in MODELS.items():
        first = model.snapshot[0]
        for request in model.log:
            assert post(name, "learn", request).status_code in (200, 422)
        post(name, "learn", [first], **{"Idempotency-Key": KEYS[1]}).raise_for_status()
        asked = [{"id": id_, "x": first["x"]} for id_ in ("done", "pending")]
        post(name, "predict", asked).raise_for_status()
        post(name, "learn", {"id": "done", "y": first["y"]}).raise_for_status()
    make_every_change(server.http, "/v1/models/rare")
    choose_and_correct(server.http, "/v1/models/logins")
    time.sleep(2)  # a rollback takes a snapshot, and the log must go on after it
    post("rare", "predict", {"id": "last", "x": MODELS["rare"].snapshot[0]["x"]}).raise_for_status()
    files = {}
    for name in MODELS:
        files[f"{name}.json"] = server.http.get(f"/v1/models/{name}/export").content
        files[f"{name}.pickle"] = pickle.dumps(served(server.http, name))
    server.kill()
    return files


def make_every_change(http, url):
    for method, path, body in [
        ("PUT", "/checkpoints/kept", None),
        ("PUT", "/challenger", {}),
        ("DELETE", "/challenger", None),
        ("PUT", "/challenger", {"use": "pocket"}),
        ("POST", "/challenger/promote?force=true", None),
        ("POST", "/rollback", {"checkpoint": "kept"}),
        ("PATCH", "", {"learning_rate": 0.5}),
    ]:
        http.request(method, url + path, json=body).raise_for_status()


def choose_and_correct(http, url):
    http.post(f"{url}/choose", json=VISIT).raise_for_status()
    for method, body in ("PUT", {"y": False}), ("DELETE", None):
        http.request(method, f"{url}/reviews/{VISIT['id']}", json=body).raise_for_status()
    for label in {"y": True}, {"y": False, "correct": True}:
        http.post(f"{url}/learn", json={"id": VISIT["id"]} | label).raise_for_status()


def expected(scenario, export):
    model = PocketPerceptron.from_export(export)
    probes = [sample["x"] for sample in scenario.snapshot[:3]] + [{"never seen": "before"}]
    return {
        "first": scenario.snapshot[0],
        "probes": probes,
        "opened": observe(model, probes),
        "later": scenario.later,
        "accepted": teach(model, scenario.later),
        "afterwards": observe(model, probes),
        "features when full": fill_to_the_limits(model),
    }


def main(target):
    target.mkdir()
    lasting = {"pending_seconds": 1e9}
    with TemporaryDirectory() as scratch:
        with Server(scratch, **lasting) as server:
            files = fill(server)
        with closing(sqlite3.connect(f"{scratch}/pocketron-data/pocketron.db")) as database:
            database.execute("VACUUM INTO ?", [f"{scratch}/store.db"])
        with RedisServer(scratch) as redis, Server(scratch, store=redis.url, **lasting) as server:
            fill(server)
            redis.client.save()
        files |= {name: Path(scratch, name).read_bytes() for name in ("store.db", "dump.rdb")}
    outcomes = {name: expected(model, files[f"{name}.json"]) for name, model in MODELS.items()}
    files["expected.json"] = json.dumps(outcomes).encode()
    result = fit(SEVEN_XS, SEVEN_YS, trace=True)
    textbook = result, result.trace[0], result.closest, certify(SEVEN_XS, SEVEN_YS)
    files["textbook.pickle"] = pickle.dumps(textbook)
    for name, data in files.items():
        (target / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
