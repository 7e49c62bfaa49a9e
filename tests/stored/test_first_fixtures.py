"""The stores in format-1/ hold all that the models exported beside them do."""

import shutil
from pathlib import Path

import pytest

from pocketron import PocketPerceptron
from tests.stored.observing import KEYS, served
from tests.support.servers import HAS_REDIS, RedisServer

FOLDER = Path(__file__).parent / "format-1"
SAMPLES = {"mixed": 121, "numbers": 4321}


def assert_all_there(http):
    assert [each["name"] for each in http.get("/v1/models").json()["models"]] == [*SAMPLES]
    for name, samples in SAMPLES.items():
        url = f"/v1/models/{name}/learn"
        exported = PocketPerceptron.from_export((FOLDER / f"{name}.json").read_bytes())
        replayed, saved = served(http, name), exported.state()
        assert (replayed.counters["samples"], replayed.labels) == (samples, saved["labels"])
        assert replayed.weights.keys() == exported.weights.keys()
        for key in KEYS:
            reply = http.post(url, json={"x": {}, "y": 0}, headers={"Idempotency-Key": key})
            assert "already used" in reply.json()["detail"]
        labels = [{"id": id_, "y": exported.labels[0]} for id_ in ("done", "pending")]
        reply = http.post(url, json=labels).json()
        assert (reply["samples"], reply["duplicate_ids"]) == (samples + 1, ["done"])


def test_sqlite(tmp_path, open_app):
    shutil.copy(FOLDER / "store.db", tmp_path)
    assert_all_there(open_app())


@pytest.mark.skipif(not HAS_REDIS, reason="redis-server is not on PATH")
def test_redis(tmp_path, processes, start_server):
    shutil.copy(FOLDER / "dump.rdb", tmp_path)
    redis = processes.enter_context(RedisServer(tmp_path, "--appendonly", "no"))
    assert_all_there(start_server(store=redis.url, accept_data_loss=True).http)
