"""What a release stored opens whole, and replays to the model that it exported at the time."""

import json
import shutil
from pathlib import Path

import pytest

from pocketron import PocketPerceptron
from tests.stored.write import AGES, SETTINGS, samples
from tests.support.servers import HAS_REDIS, RedisServer

pytestmark = pytest.mark.parametrize("folder", [Path(__file__).parent / "format-1"], ids="1")


def assert_same(export, path):
    """Probabilities go through `exp`, whose last bit is the platform's; tickets are random."""
    found, expected = json.loads(export), json.loads(path.read_bytes())
    for column in ("slopes", "curvatures"):
        assert found["progress"].pop(column) == pytest.approx(expected["progress"].pop(column))
    assert found | {"receipts": None} == expected | {"receipts": None}


def assert_all_there(http, folder):
    assert [each["name"] for each in http.get("/v1/models").json()["models"]] == [*SETTINGS]
    for model in SETTINGS:
        url, stream = f"/v1/models/{model}", samples(model)
        assert_same(http.get(f"{url}/export").content, folder / f"{model}.json")
        for key in ("in the snapshot", "in the log"):
            reply = http.post(f"{url}/learn", json=stream[0], headers={"Idempotency-Key": key})
            assert "already used" in reply.json()["detail"]
        labels = [{"id": id_, "y": stream[0]["y"]} for id_ in ("done", "pending")]
        reply = http.post(f"{url}/learn", json=labels).json()
        assert (reply["samples"], reply["duplicate_ids"]) == (AGES[model] + 122, ["done"])


def test_sqlite(folder, tmp_path, start_server):
    copy = shutil.copy(folder / "store.db", tmp_path)
    assert_all_there(start_server(store=f"sqlite://{copy}").http, folder)


@pytest.mark.skipif(not HAS_REDIS, reason="redis-server is not on PATH")
def test_redis_restored_as_the_manual_says(folder, tmp_path, processes, start_server):
    shutil.copy(folder / "dump.rdb", tmp_path)
    redis = processes.enter_context(RedisServer(tmp_path, "--appendonly", "no"))
    redis.client.config_set("appendonly", "yes")
    snapshot = int(redis.client.hget("pocketron:{mixed}:snapshot", "number"))
    assert 1 < snapshot < redis.client.xlen("pocketron:{mixed}:log")
    assert_all_there(start_server(store=redis.url).http, folder)


@pytest.mark.parametrize("model", SETTINGS)
def test_exports(folder, model, server, name):
    path = folder / f"{model}.json"
    assert_same(PocketPerceptron.from_export(path.read_bytes()).export(), path)
    server.http.put(f"/v1/models/{name}/import", content=path.read_bytes()).raise_for_status()
    assert_same(server.http.get(f"/v1/models/{name}/export").content, path)
