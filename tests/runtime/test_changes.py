"""Changing a live model: settings, checkpoints, rollback and a challenger."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from river import datasets

from pocketron import Client, PocketPerceptron
from pocketron.runtime.upkeep.retention import Checkpoint, Room, thinned
from tests.support.jobs import plane
from tests.support.servers import wait_until

M = "/v1/models/m"
SAMPLES = [{"x": x, "y": y} for x, y in plane(3000)]
BANANAS = [{"x": x, "y": y} for x, y in datasets.Bananas()]


def learn(http, samples, **headers):
    return http.post(f"{M}/learn", json=samples, headers=headers).raise_for_status().json()


def predictions(http):
    return http.post(f"{M}/predict", json=[{"x": each["x"]} for each in SAMPLES[:200]]).json()


def names(http):
    return [each["name"] for each in http.get(f"{M}/checkpoints").json()["checkpoints"]]


def test_a_patch_acts_between_two_samples_on_every_worker(open_app):
    first, second, model = open_app(), open_app(), PocketPerceptron()
    learn(first, SAMPLES[:500])
    assert second.patch(M, json={"learning_rate": 0.1}).json()["config"]["learning_rate"] == 0.1
    learn(first, SAMPLES[500:1000])
    for row, sample in enumerate(SAMPLES[:1000]):
        if row == 500:
            model.learning_rate = 0.1
        model.learn_one(**sample)
    assert (
        PocketPerceptron.from_export(second.get(f"{M}/export").content).export() == model.export()
    )
    [change] = first.get(f"{M}/history").json()["changes"]
    assert (change["samples"], change["change"], change["detail"]) == (
        500,
        "settings",
        "learning_rate=0.1",
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"scale": False}, "challenger"),
        ({"colour": 1}, "unknown setting"),
        ({"edition": 2}, "unknown setting"),
        ({"default_label": "maybe"}, "not one of the model's labels"),
    ],
)
def test_a_refused_patch_changes_nothing(http, change, cause):
    learn(http, SAMPLES[:50])
    before, reply = http.get(f"{M}/export").content, http.patch(M, json=change)
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)
    assert http.get(f"{M}/export").content == before


def test_no_change_creates_a_model(http):
    replies = [
        http.patch(M, json={}),
        http.put(f"{M}/challenger", json={}),
        http.put(f"{M}/checkpoints/c"),
        http.post(f"{M}/challenger/promote"),
        http.get(M),
    ]
    assert [reply.status_code for reply in replies] == [404] * 5


def test_a_rollback_restores_the_model_and_nothing_else_and_can_be_undone(http):
    learn(http, SAMPLES[:1000])
    assert http.put(f"{M}/checkpoints/good").json()["samples"] == 1000
    good = predictions(http)
    http.post(f"{M}/predict", json={"id": "i", "x": SAMPLES[0]["x"]})
    flipped = [each | {"y": not each["y"]} for each in SAMPLES[1000:1500]]
    learn(http, flipped, **{"Idempotency-Key": "k"})
    bad = predictions(http)

    assert (
        http.post(f"{M}/rollback", json={"checkpoint": "good"}).json()["counters"]["samples"]
        == 1000
    )
    assert predictions(http) == good
    assert learn(http, flipped, **{"Idempotency-Key": "k"})["duplicate"]
    assert learn(http, {"id": "i", "y": True})["samples"] == 1001
    [undo] = (name for name in names(http) if name.startswith("before-rollback"))
    http.post(f"{M}/rollback", json={"checkpoint": undo}).raise_for_status()
    assert predictions(http) == bad
    http.delete(M)
    http.put(M)
    assert names(http) == []


def test_automatic_checkpoints_undo_bad_labels_and_are_bounded(open_app):
    http = open_app(checkpoints=8)
    for start in range(0, 3000, 250):
        learn(http, SAMPLES[start : start + 250])
        wait_until(lambda start=start: f"auto-{start + 250}" in names(http))
    good = predictions(http)
    learn(http, [each | {"y": not each["y"]} for each in SAMPLES[:500]])
    wait_until(lambda: "auto-3500" in names(http) and len(names(http)) == 8)
    http.post(f"{M}/rollback", json={"samples": 3200}).raise_for_status()
    assert predictions(http) == good
    assert http.post(f"{M}/rollback", json={"samples": 1}).status_code == 404
    assert http.post(f"{M}/rollback", json={}).status_code == 422


def test_automatic_checkpoints_thin_out_with_age():
    kept, start = [], datetime(2026, 1, 1, tzinfo=UTC)
    for n in range(2000):
        kept.append(Checkpoint(str(n), n, (start + timedelta(minutes=n)).isoformat(), True, 1))
        dropped = thinned(kept, Room(automatic=12, bytes=100))
        kept = [each for each in kept if each not in dropped]
    ages = [2000 - each.samples for each in kept]
    assert (len(ages), ages[0], ages[-1]) == (12, 2000, 1)
    assert all(older <= 5 * younger for older, younger in pairwise(ages))


def test_named_checkpoints_are_bounded_in_bytes(open_app):
    http = open_app(checkpoint_bytes=1_000)
    http.put(M)
    statuses = [http.put(f"{M}/checkpoints/{name}").status_code for name in "aab"]
    assert statuses == [201, 201, 409]
    assert [http.delete(f"{M}/checkpoints/a").status_code for _ in range(2)] == [204, 404]


def test_an_equal_challenger_is_never_ahead_and_promoting_twice_swaps_back(http):
    http.put(M)
    assert [
        http.put(f"{M}/challenger", json=it).status_code for it in ({}, {}, {"scale": False})
    ] == [201, 200, 409]
    learn(http, SAMPLES)
    found, before = http.get(f"{M}/challenger").json(), predictions(http)
    assert (found["champion"], found["ahead"]) == (found["challenger"], None)
    served = http.get(M).json()["metrics"]["served"]
    assert found["champion"]["errors"] == served["errors"]
    assert found["champion"]["log_loss"] == pytest.approx(served["log_loss"])
    assert found["champion"]["auc"] == pytest.approx(served["auc"], abs=0.002)
    assert http.delete(f"{M}/challenger").status_code == 204
    http.put(f"{M}/challenger", json={"use": "current"})
    assert http.post(f"{M}/challenger/promote?force=true").json()["config"]["use"] == "current"
    http.post(f"{M}/challenger/promote")
    assert predictions(http) == before


def test_a_sample_that_the_challenger_cannot_take_is_counted(http):
    http.put(M)
    http.put(f"{M}/challenger", json={"fields": {"a": "number"}})
    assert learn(http, [{"x": {"a": a}, "y": 1} for a in ("x", "1", "y", "2")])["learned"] == 4
    found = http.get(f"{M}/challenger").json()
    assert (found["samples"], found["refused"], found["champion"]["samples"]) == (2, 2, 2)


def test_with_late_labels_both_are_scored_on_what_they_said(http):
    http.put(M, json={"classes": [False, True]})
    http.put(f"{M}/challenger", json={"classes": [False, True], "use": "current"})
    http.post(f"{M}/predict", json=[{"id": i, "x": SAMPLES[i]["x"]} for i in range(500)])
    http.post(f"{M}/challenger/promote?force=true")
    learn(http, [{"id": i, "y": SAMPLES[i]["y"]} for i in range(500)])
    found, positives = http.get(f"{M}/challenger").json(), sum(it["y"] for it in SAMPLES[:500])
    assert found["champion"]["errors"] == found["challenger"]["errors"] == positives


def test_a_blend_is_found_ahead_and_promoted_under_traffic(start_server, store_url):
    server, promoted = start_server(store=store_url, workers=2), threading.Event()
    server.http.put(M)

    def produce(number):
        sent = 0
        with Client(server.url, retry_seconds=0) as client:
            while not promoted.is_set() or sent < 100:
                start = (number * 300 + sent) % 5000
                sent += client.learn_batch("m", BANANAS[start : start + 10]).learned
        return sent

    with Client(server.url) as client, ThreadPoolExecutor(16) as pool:
        client.create_challenger("m", use="blend")
        sent = pool.map(produce, range(16))
        try:
            wait_until(lambda: client.challenger("m")["ahead"] == "challenger", 100)
            client.promote("m")
        finally:
            promoted.set()
        total = sum(sent)
        assert (
            client.state("m")["counters"]["samples"] == client.challenger("m")["samples"] == total
        )
        assert client.challenger("m")["ahead"] == "champion"
        assert (
            len({client.export("m") for _ in range(2)} | {server.http.get(f"{M}/export").content})
            == 1
        )
    server.stop()
    assert server.start().http.get(f"{M}/challenger").json()["ahead"] == "champion"


LIVE = {"pending_seconds": 99.0, "default_label": False, "threshold": 0.2}


def test_promotion_and_rollback_keep_the_live_settings(http):
    learn(http, SAMPLES[:100])
    http.put(f"{M}/checkpoints/early")
    http.put(f"{M}/challenger", json={"use": "average"})
    http.patch(M, json=LIVE)
    learn(http, SAMPLES[100:200])
    assert http.post(f"{M}/challenger/promote").json()["config"].items() > LIVE.items()
    config = http.post(f"{M}/rollback", json={"checkpoint": "early"}).json()["config"]
    assert config.items() > (LIVE | {"use": "auto"}).items()


def test_a_challengers_own_threshold_comes_and_goes_with_it(http):
    http.put(M, json=LIVE)
    http.put(f"{M}/challenger", json={"flag_share": 0.1})
    learn(http, SAMPLES[:100])
    configs = [http.post(f"{M}/challenger/promote").json()["config"] for _ in range(2)]
    assert [(it["threshold"], it["flag_share"]) for it in configs] == [(None, 0.1), (0.2, None)]


def test_a_challenger_starts_with_what_the_data_needs(http):
    needs = {"multiclass": True, "classes": [1, 2, 3], "fields": {"t": "text"}}
    http.put(M, json=needs)
    config = http.put(f"{M}/challenger", json={"fields": {"n": "ignore"}}).json()["config"]
    assert config.items() > (needs | {"fields": {"t": "text", "n": "ignore"}}).items()


def test_an_unfit_challenger_is_not_promoted_unless_forced(http):
    http.put(M)
    http.put(f"{M}/challenger", json={"fields": {"a": "number"}})
    empty = http.post(f"{M}/challenger/promote")
    learn(http, [{"x": {"a": a}, "y": 1} for a in ("x", "1", "y", "2")])
    refusing = http.post(f"{M}/challenger/promote")
    assert (empty.status_code, "learned nothing" in empty.text) == (409, True)
    assert (refusing.status_code, "refused 50%" in refusing.text) == (409, True)
    assert http.post(f"{M}/challenger/promote?force=true").status_code == 200


def test_a_second_promotion_of_one_challenger_is_refused(open_app):
    first, second = open_app(admin_keys="k"), open_app(admin_keys="k")
    first.headers["Authorization"] = second.headers["Authorization"] = "Bearer k"
    first.put(M)
    url = f"{M}/challenger/promote?challenger={first.put(f'{M}/challenger').json()['id']}"
    learn(first, SAMPLES[:10])
    assert [http.post(url).status_code for http in (first, second)] == [200, 409]
    assert first.get(f"{M}/history").json()["changes"][-1]["key"] == "admin-1"


def test_prometheus_counters_do_not_fall_on_a_rollback(http):
    learn(http, SAMPLES[:100])
    http.put(f"{M}/checkpoints/early")
    learn(http, SAMPLES[100:300])
    before = [
        line for line in http.get("/metrics").text.splitlines() if '_total{model="m"}' in line
    ]
    http.post(f"{M}/rollback", json={"checkpoint": "early"})
    assert {*before} < {*http.get("/metrics").text.splitlines()}
    learn(http, SAMPLES[:5])
    assert 'pocketron_model_samples_total{model="m"} 305.0' in http.get("/metrics").text


@pytest.mark.parametrize("use", ["auto", "blend", "average"])
def test_a_mistyped_label_is_dropped_or_merged(open_app, use):
    http, other = open_app(), open_app()
    http.put(M, json={"multiclass": True, "use": use})
    labels = ["a", "b/b", "b", "oops", "c"] + ["a", "b", "c"] * 30
    learn(http, [{"x": {"c": y[0]}, "y": y} for y in labels])
    assert http.delete(f"{M}/labels/oops").json()["labels"] == ["a", "b", "b/b", "c"]
    http.delete(f"{M}/labels/b%2Fb?into=b").raise_for_status()
    learn(other, {"x": {"c": "b"}, "y": "b/b"})
    classes = open_app().get(M).json()["metrics"]["served"]["classes"]
    assert [(it["label"], it["samples"]) for it in classes] == [("a", 31), ("b", 33), ("c", 31)]
    assert [other.get(f"{M}/predict?x.c={c}").json()["label"] for c in "abc"] == [*"abc"]
    moved = PocketPerceptron.from_export(http.get(f"{M}/export").content)
    moved.learn_one({}, "b/b")
    assert moved.labels == [*"abc"]
    assert [http.delete(f"{M}/labels/{it}").status_code for it in ("zz", "a?into=a")] == [404, 422]
