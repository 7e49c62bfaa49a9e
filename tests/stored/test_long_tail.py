"""A release that was killed leaves a long log, which must mean what it meant then.

With that release first on the path, this wrote the store:

    python -m tests.stored.test_long_tail tests/stored/format-2-tail
"""

import gzip
import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from pocketron.learning import saving
from pocketron.runtime.sealing import unseal
from tests.stored.observing import assert_holds, read
from tests.support.jobs import payments
from tests.support.servers import Server, patched

FOLDER = Path(__file__).parent / "format-2-tail"
USES = "auto", "blend"
# As if each bad request had won a race, so that it is in the log and is refused there.
LOGS_ALL = patched(
    "from pocketron.runtime.state_machine import StateMachine",
    "StateMachine.check = lambda *_: False",
)
REFUSED = [
    {"x": {"amount": 3}, "y": "a third label"},
    [{"x": {"new": 1}, "y": "fine"}, {"x": {"new": "word"}, "y": "fine"}],
    {"x": {"amount": "much"}, "y": "fraud"},
]


def shown(http, url):
    state, rival = http.get(url).json(), http.get(f"{url}/challenger").json()
    sets = [http.get(f"{url}/weights?use={use}").json() for use in ("current", "pocket", "average")]
    return {
        "state": {name: state[name] for name in ("counters", "labels", "pocket", "fields")},
        "weights": [[each["weights"], each["bias"]] for each in sets],
        "by label": [each["samples"] for each in state["metrics"]["served"]["classes"]],
        "challenger": [rival["samples"], rival["refused"]],
        "changes": [each["change"] for each in http.get(f"{url}/history").json()["changes"]],
        "waiting": http.get(f"{url}/pending").json()["waiting"],
    }


def taught(seen):
    """What the log decides. The weights follow from it by today's rules."""
    state = seen["state"]
    kinds = {name: field["kind"] for name, field in state["fields"].items()}
    return seen | {"state": [state["counters"]["samples"], state["labels"], kinds], "weights": None}


def test_the_tail_gives_what_it_gave_and_no_older_worker_can_follow(tmp_path, open_app):
    (tmp_path / "store.db").write_bytes(read(FOLDER / "store.db.gz"))
    http, expected = open_app(), json.loads(read(FOLDER / "shown.json.gz"))
    for use in USES:
        url, then = f"/v1/models/{use}", expected[use]
        assert_holds(taught(shown(http, url)), taught(then))
        assert shown(open_app(), url) == shown(http, url)

        labels = [{"id": row, "y": "fraud"} for row in (2000, 2499)]
        reply = http.post(f"{url}/learn", json=labels).json()
        assert (reply["learned"], reply["duplicate_ids"]) == (1, [2000])
        # It was not counted as the default label, so there is none to take back.
        assert shown(http, url)["by label"] == [then["by label"][0], then["by label"][1] + 1]
    with closing(sqlite3.connect(tmp_path / "store.db")) as database:
        snapshots = database.execute("SELECT data FROM snapshots").fetchall()
        entries = database.execute("SELECT payload FROM log WHERE number > 68").fetchall()
    assert {saving.version_of(unseal(data)) for (data,) in snapshots} == {4}
    assert {payload[0] for (payload,) in entries} == {4}


def _write_tail(http, url, samples):
    def send(method, path, body=None, status=200):
        reply = http.request(method, url + path, json=body)
        assert reply.status_code == status, reply.text

    for start in range(500, 2000, 50):
        send("POST", "/learn", samples[start : start + 50])
        send("POST", "/learn", REFUSED[start // 50 % 3], 422)
        if start == 700:
            send("PUT", "/checkpoints/good", status=201)
        elif start == 1000:
            send("POST", "/rollback", {"checkpoint": "good"})
        elif start == 1100:
            send("PUT", "/challenger", {"use": "average", "fields": {"shop": "number"}}, 201)
            send("DELETE", "/challenger", status=204)
            send("PUT", "/challenger", {"rule": "passive-aggressive"}, 201)
    send("POST", "/predict", [{"id": row, "x": samples[row]["x"]} for row in range(2000, 2500)])
    send("POST", "/learn", [{"id": row, "y": samples[row]["y"]} for row in range(2000, 2400)])


def main(target):
    samples = [{"x": x, "y": "fraud" if y else "fine"} for x, y in payments(2500, rate=0.1)]
    settings = {"classes": ["fine", "fraud"], "default_label": "fine", "pending_seconds": 1e9}
    with TemporaryDirectory() as scratch:
        with Server(scratch, command=LOGS_ALL, checkpoints=0) as server:
            for use in USES:
                server.http.put(f"/v1/models/{use}", json=settings | {"use": use})
                server.http.post(f"/v1/models/{use}/learn", json=samples[:500]).raise_for_status()
            server.stop()
            server.start()
            for use in USES:
                _write_tail(server.http, f"/v1/models/{use}", samples)
            expected = {use: shown(server.http, f"/v1/models/{use}") for use in USES}
        with closing(sqlite3.connect(f"{scratch}/pocketron-data/pocketron.db")) as database:
            database.execute("VACUUM INTO ?", [f"{scratch}/store.db"])
        files = {"store.db": Path(scratch, "store.db").read_bytes()}
    target.mkdir()
    for name, data in (files | {"shown.json": json.dumps(expected).encode()}).items():
        (target / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
