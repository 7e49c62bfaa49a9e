"""What a release stored opens whole, shows what it showed then, and goes on by today's rules."""

import asyncio
import json
import pickle
from pathlib import Path

import pytest

from pocketron import PocketPerceptron, certify, fit
from pocketron.store.sqlite.link import SqliteLink
from tests.stored.observing import (
    KEYS,
    VISIT,
    assert_opened,
    assert_went_on,
    expectations,
    fill_to_the_limits,
    observe,
    read,
    served,
    teach,
)
from tests.support.samples import SEVEN_XS, SEVEN_YS
from tests.support.servers import HAS_REDIS, RedisServer
from tests.support.turns import counts, take_all_turns

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json.gz"))
MODELS = [(folder, name) for folder in FOLDERS for name in expectations(folder)]

each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
each_model = pytest.mark.parametrize(
    ("folder", "model"), MODELS, ids=lambda value: getattr(value, "name", value)
)


def assert_goes_on(http, name, expected, assert_first=assert_went_on):
    url, probes = f"/v1/models/{name}", expected["probes"]
    assert_first(observe(served(http, name), probes), expected["opened"])
    for key in KEYS:
        reply = http.post(f"{url}/learn", json=expected["first"], headers={"Idempotency-Key": key})
        assert "already used" in reply.json()["detail"]
    replies = [http.post(f"{url}/learn", json=request) for request in expected["later"]]
    assert [reply.is_success for reply in replies] == expected["accepted"]
    assert_went_on(observe(served(http, name), probes), expected["afterwards"])


def assert_all_there(http, folder):
    models = expectations(folder)
    assert [each["name"] for each in http.get("/v1/models").json()["models"]] == sorted(models)
    for name, expected in models.items():
        assert_goes_on(http, name, expected)
        labels = [{"id": id_, "y": expected["first"]["y"]} for id_ in ("done", "pending")]
        reply = http.post(f"/v1/models/{name}/learn", json=labels).json()
        assert (reply["learned"], reply["duplicate_ids"]) == (1, ["done"])
    if "rare" in models:  # from format 2 on
        assert http.get("/v1/models/rare/challenger").json()["samples"] > 1000
        state = http.post("/v1/models/rare/rollback", json={"checkpoint": "kept"}).json()
        assert state["counters"] == models["rare"]["opened"]["state"]["counters"]
    if "logins" in models:  # from format 3 on
        assert http.post("/v1/models/logins/choose", json=VISIT).is_success
        assert http.get("/v1/models/logins").json()["choices"]["count"] == 1  # it was a retry


def assert_class_goes_on(model, expected):
    assert_opened(observe(model, expected["probes"]), expected["opened"])
    assert teach(model, expected["later"]) == expected["accepted"]
    assert_went_on(observe(model, expected["probes"]), expected["afterwards"])


@each_folder
def test_sqlite(folder, tmp_path, open_app):
    (tmp_path / "store.db").write_bytes(read(folder / "store.db.gz"))
    assert_all_there(open_app(), folder)


@each_folder
@pytest.mark.skipif(not HAS_REDIS, reason="redis-server is not on PATH")
def test_redis_restored_as_the_manual_says(folder, tmp_path, processes, start_server):
    (tmp_path / "dump.rdb").write_bytes(read(folder / "dump.rdb.gz"))
    redis = processes.enter_context(RedisServer(tmp_path, "--appendonly", "no"))
    redis.client.config_set("appendonly", "yes")
    for name in expectations(folder):
        snapshot = int(redis.client.hget(f"pocketron:{{{name}}}:snapshot", "number"))
        assert 1 < snapshot < redis.client.xlen(f"pocketron:{{{name}}}:log")
    assert_all_there(start_server(store=redis.url).http, folder)


@each_folder
def test_an_old_file_gets_the_tables_of_a_new_one(folder, tmp_path):
    (tmp_path / "old.db").write_bytes(read(folder / "store.db.gz"))

    async def layout(name):
        link = SqliteLink(tmp_path / name, 30)
        query = "SELECT own.name, part.name FROM sqlite_master own "
        query += "LEFT JOIN pragma_table_info(own.name) part"
        found = await link.run(lambda db: {*db.execute(query)}, writes=False)
        await link.close()
        return found

    assert asyncio.run(layout("old.db")) == asyncio.run(layout("new.db"))


@pytest.mark.parametrize("has_queue", [False, True])
def test_an_id_that_format_3_had_counted_gets_no_turn_but_its_report(tmp_path, open_app, has_queue):
    (tmp_path / "store.db").write_bytes(read(Path(__file__).parent / "format-3/store.db.gz"))
    http, url = open_app(), "/v1/models/logins"
    fine, positive = counts(http, url)[1]
    if has_queue:
        http.post(f"{url}/predict", json={"id": "new", "x": {"size": 1}}).raise_for_status()
    for learned in 1, 0:
        reply = http.post(f"{url}/learn", json={"id": "pending", "y": True}).json()
        assert reply["learned"] == learned
    take_all_turns(http, "logins")
    assert counts(http, url)[1] == [fine - 1 + has_queue, positive + 1]


@each_model
def test_exports(folder, model, open_app):
    export, expected, http = read(folder / f"{model}.json.gz"), expectations(folder), open_app()
    assert_class_goes_on(PocketPerceptron.from_export(export), expected[model])
    http.put("/v1/models/m/import", content=export).raise_for_status()
    assert_goes_on(http, "m", expected[model], assert_opened)


@each_model
def test_pickles(folder, model):
    opened, expected = pickle.loads(read(folder / f"{model}.pickle.gz")), expectations(folder)
    assert_class_goes_on(opened, expected[model])
    settings = json.loads(read(folder / f"{model}.json.gz"))["settings"]
    assert opened.clone().state()["config"] == PocketPerceptron(**settings).state()["config"]


@each_folder
@pytest.mark.parametrize("model", ["records", "queues"])
def test_a_model_has_the_room_that_it_had(folder, model):
    opened = PocketPerceptron.from_export(read(folder / f"{model}.json.gz"))
    expected = expectations(folder)[model]
    teach(opened, expected["later"])
    assert fill_to_the_limits(opened) == pytest.approx(expected["features when full"], abs=20)


def test_an_empty_model_of_format_1_opens():
    empty, _ = json.loads(read(FOLDERS[0] / "edges.json.gz"))
    assert PocketPerceptron.from_export(empty).export() == PocketPerceptron().export()


@each_folder
def test_the_textbooks_pickles(folder):
    result, update, closest, certificate = pickle.loads(read(folder / "textbook.pickle.gz"))
    fresh = fit(SEVEN_XS, SEVEN_YS, trace=True)
    assert (type(result), type(result.data)) == (type(fresh), type(fresh.data))
    assert result.predict(SEVEN_XS).tolist() == SEVEN_YS
    assert [each.row for each in result.trace] == [each.row for each in fresh.trace]
    assert (update.row, closest) == (fresh.trace[0].row, fresh.closest)
    assert certificate.bound == pytest.approx(certify(SEVEN_XS, SEVEN_YS).bound)
