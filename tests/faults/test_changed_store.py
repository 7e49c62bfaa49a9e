"""The store changes under two live replicas: rolled back, a model made again, or data damaged."""

import pytest

from tests.faults.asking import (
    answer,
    checkpoints,
    export,
    fresh_prediction,
    is_ready,
    learn,
    predict,
    samples,
    try_to_learn,
)
from tests.faults.tampering import OnRedis, OnSqlite
from tests.support.servers import wait_until

# Nothing here needs a short timeout, and a spurious 503 would shift the entries' numbers.
PATIENT = {"store_timeout_seconds": 30}


@pytest.fixture(scope="module")
def deployments(shared_redis, shared_servers, tmp_path_factory):
    started = {}

    def deployment(kind):
        if kind not in started:
            if kind == "redis":
                store = OnRedis(shared_redis())
            else:
                store = OnSqlite(tmp_path_factory.mktemp("store"))
            started[kind] = store, *shared_servers(2, store=store.url, **PATIENT)
            wait_until(lambda: all(map(is_ready, started[kind][1:])))
        return started[kind]

    return deployment


@pytest.fixture(params=["sqlite", "redis"])
def deployment(request, deployments):
    return deployments(request.param)


def assert_agree(servers, name, count):
    assert [fresh_prediction(server, name)["samples"] for server in servers] == [count, count]
    assert len({export(server, name).content for server in servers}) == 1


@pytest.mark.parametrize("entries_since", [0, 1, 3])
def test_a_rollback_leaves_no_worker_on_the_lost_history(deployment, name, entries_since):
    """The log may be shorter than a worker remembers, as long, or longer."""
    store, first, second = deployment
    learn(first, name, samples(10))
    roll_back = store.back_up(name)
    assert_agree([second, first], name, 10)
    learn(first, name, samples(4, start=10), key="rolled-back")
    had = export(first, name).json()

    roll_back()
    for number in range(entries_since):
        learn(second, name, samples(4, start=100 * number + 1))

    assert_agree([first, second], name, 10 + 4 * entries_since)
    assert f'model went back  model="{name}"' in first.output
    assert learn(first, name, samples(4, start=10), key="rolled-back")["learned"] == 4
    assert_agree([first, second], name, 14 + 4 * entries_since)

    [rescued] = checkpoints(second, name)
    assert rescued.startswith("before-store-went-back-14-")
    second.http.post(f"/v1/models/{name}/rollback", json={"checkpoint": rescued})
    assert export(first, name).json() | {"receipts": None} == had | {"receipts": None}


@pytest.mark.parametrize("lost", [4, 2000])  # Redis checks the place after a large entry apart
def test_a_worker_appends_nothing_to_a_history_that_is_gone(deployment, name, lost):
    store, first, second = deployment
    learn(first, name, samples(10))
    roll_back = store.back_up(name)
    learn(first, name, samples(lost))
    roll_back()
    assert learn(first, name, samples(1))["samples"] == 11
    assert_agree([first, second], name, 11)


def test_a_model_made_again_owes_nothing_to_the_old_one(deployment, name):
    _, first, second = deployment
    learn(first, name, samples(10), key="reused")
    assert second.http.delete(f"/v1/models/{name}").status_code == 204
    assert second.http.put(f"/v1/models/{name}", json={"multiclass": True}).status_code == 201
    learn(second, name, [{"x": {"height": "tall"}, "y": label} for label in "abc"])

    # The same entry number, another kind of field, and a key that the old model had spent.
    reply = learn(first, name, {"x": {"height": "short"}, "y": "d"}, key="reused")
    assert (reply["learned"], reply["samples"]) == (1, 4)
    assert_agree([first, second], name, 4)
    whole = export(first, name).content
    learn(first, name, {"x": {}, "y": "a"})
    second.http.put(f"/v1/models/{name}/import?replace=true", content=whole).raise_for_status()
    assert_agree([first, second], name, 4)
    assert checkpoints(first, name) == []

    assert second.http.delete(f"/v1/models/{name}").status_code == 204
    assert predict(first, name).status_code == 404


def flipped(data):
    return data[:-1] + bytes([data[-1] ^ 1])


def halved(data):
    return data[: len(data) // 2]


def removed(data):
    return None


def from_the_future(data):
    return b"\x63" + data[1:]


def teach_three_entries(server, name):
    for _ in range(3):
        learn(server, name, samples(5))


def assert_out_of_service(deployment, name, cause):
    """The second replica has yet to load the model."""
    store, _, second = deployment
    before = store.contents(name)
    for reply in (
        try_to_learn(second, name, samples(1)),
        try_to_learn(second, name, samples(1)),
        predict(second, name),
        export(second, name),
        second.http.put(f"/v1/models/{name}", json={}),
    ):
        assert (reply.status_code, reply.json().get("code")) == (500, "damaged"), reply.text
        assert f"model '{name}' is out of service: {cause}" in reply.json()["detail"]
    assert store.contents(name) == before
    assert second.output.count(f'model damaged  model="{name}"') == 1

    assert learn(second, f"{name}-other", samples(2))["samples"] == 2
    assert is_ready(second)
    listed = {model["name"]: model for model in second.http.get("/v1/models").json()["models"]}
    assert cause in listed[name]["error"]
    assert "error" not in listed[f"{name}-other"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (flipped, "fails its checksum"),
        (halved, "fails its checksum"),
        (removed, "is missing"),
        (from_the_future, "has format 99"),
    ],
)
@pytest.mark.parametrize("part", ["snapshot", "entry"])
def test_damage_stops_one_model_until_it_is_mended(deployment, name, part, change, cause):
    store, first, second = deployment
    teach_three_entries(first, name)
    mend = store.back_up(name)
    if part == "snapshot":
        store.change_snapshot(name, change)
        assert_out_of_service(deployment, name, f"its snapshot {cause}")
    else:
        store.change_entry(name, 3, change)
        assert_out_of_service(deployment, name, f"entry 3 of its log {cause}")

    mend()
    assert learn(second, name, samples(1))["samples"] == 16
    assert_agree([first, second], name, 16)


def test_a_log_that_lost_its_start_is_damaged(deployment, name):
    store, first, _ = deployment
    teach_three_entries(first, name)
    store.change_entry(name, 1, removed)
    assert_out_of_service(deployment, name, "its log does not reach back to its snapshot")


def test_nothing_is_acknowledged_once_the_snapshot_is_gone(deployment, name):
    store, first, _ = deployment
    teach_three_entries(first, name)
    store.change_snapshot(name, removed)
    assert try_to_learn(first, name, samples(1)).json().get("code") == "damaged"


def test_a_worker_that_loaded_before_the_damage_can_export_a_replacement(deployment, name):
    store, first, second = deployment
    teach_three_entries(first, name)
    store.change_snapshot(name, flipped)
    assert_out_of_service(deployment, name, "its snapshot")

    url, whole = f"/v1/models/{name}/import", export(first, name).content
    assert second.http.put(url, content=whole).status_code == 409
    assert second.http.put(f"{url}?replace=true", content=whole).status_code == 201
    assert_agree([first, second], name, 15)


def test_a_worker_that_loaded_before_the_damage_mends_it_with_its_next_snapshot(deployment, name):
    store, first, second = deployment
    teach_three_entries(first, name)
    store.change_snapshot(name, flipped)
    assert_out_of_service(deployment, name, "its snapshot")

    for _ in range(2):
        learn(first, name, samples(40_000))
    wait_until(lambda: predict(second, name).status_code == 200, what="the snapshot")
    assert_agree([first, second], name, 80_015)


@pytest.mark.parametrize(
    ("part", "command", "cause"),
    [
        ("log", ["DEL"], "its log does not reach back"),
        ("log", ["SET", "text"], "one of its keys"),
        ("snapshot", ["SET", "text"], "one of its keys"),
        ("snapshot", ["HSET", "backlog", "many"], "its snapshot"),
        ("snapshot", ["HSET", "number", "first"], "its snapshot"),
    ],
)
def test_redis_keys_that_were_evicted_or_written_over(deployments, name, part, command, cause):
    store, first, second = deployment = deployments("redis")
    teach_three_entries(first, name)
    store.client.execute_command(command[0], store.key(name, part), *command[1:])
    assert_out_of_service(deployment, name, cause)

    assert second.http.delete(f"/v1/models/{name}").status_code == 204
    assert learn(first, name, samples(1))["samples"] == 1


def test_a_redis_log_that_lost_its_last_entry_is_damaged_and_not_an_outage(deployments, name):
    store, first, _ = deployment = deployments("redis")
    teach_three_entries(first, name)
    store.client.xdel(store.key(name, "log"), "4-0")
    assert_out_of_service(deployment, name, "entry 4 of its log is missing")


def test_a_worker_that_never_saw_the_lost_last_entry_cannot_append_in_its_place(deployments, name):
    store, first, _ = deployments("redis")
    teach_three_entries(first, name)
    log = store.key(name, "log")
    store.client.pipeline().xadd(log, {"token": ""}, "5-0").xdel(log, "5-0").execute()
    assert try_to_learn(first, name, samples(1)).json().get("code") == "damaged"


@pytest.mark.parametrize("command", [["HSET", "number", "none", "overview", "{"], ["SET", "text"]])
def test_a_garbled_summary_is_written_again(deployments, name, command):
    store, first, _ = deployments("redis")
    teach_three_entries(first, name)
    summary = store.key(name, "summary")
    wait_until(lambda: store.client.hget(summary, "samples") == b"15")
    store.client.execute_command(command[0], summary, *command[1:])

    listed = answer(lambda: first.http.get("/v1/models")).json()["models"]
    assert [model["samples"] for model in listed if model["name"] == name] == [15]
    learn(first, name, samples(1))
    wait_until(lambda: store.client.hget(summary, "samples") == b"16")
