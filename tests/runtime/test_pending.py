"""Late labels in their real order, and labels that never come."""

import random
import time
from itertools import count

import numpy as np
import pytest
from sklearn.metrics import log_loss

from pocketron import limits
from pocketron.runtime.feedback import expiry
from pocketron.store.opening import open_store
from tests.support.jobs import payments
from tests.support.servers import wait_until

M = "/v1/models/m"


def ask(http, ids):
    questions = [{"id": id_, "x": {"n": len(str(id_))}} for id_ in ids]
    return http.post(f"{M}/predict", json=questions)


def tell(http, ids, label):
    return http.post(f"{M}/learn", json=[{"id": id_, "y": label} for id_ in ids]).json()


def samples(http):
    return http.get(M).json()["counters"]["samples"]


@pytest.mark.slow
@pytest.mark.parametrize("use", ["auto", "blend"])
def test_the_order_of_a_days_labels_matters_little(open_app, use):
    http, stream, losses = open_app(), payments(30_000), []
    for name, key in (
        ("timely", lambda it: 0),
        ("last", lambda it: it["y"]),
        ("first", lambda it: -it["y"]),
    ):
        url, said = f"/v1/models/{name}", []
        http.put(url, json={"use": use, "classes": [False, True]})
        for start in range(0, len(stream), 1000):
            day = list(enumerate(stream[start : start + 1000], start))
            said += http.post(
                f"{url}/predict", json=[{"id": i, "x": x} for i, (x, _) in day]
            ).json()
            labels = sorted(({"id": i, "y": y} for i, (_, y) in day), key=key)
            assert "warnings" not in http.post(f"{url}/learn", json=labels).json()
        chances = [each["probabilities"][1]["probability"] for each in said]
        truths = [y for _, y in stream]
        served = http.get(url).json()["metrics"]["served"]
        assert served["log_loss"] == pytest.approx(log_loss(truths, chances))
        assert np.mean([each["label"] for each in said[10_000:]]) < 0.01
        losses.append(log_loss(truths[10_000:], chances[10_000:]))
    assert max(losses) < 1.25 * losses[0]


def test_a_label_that_contradicts_is_named(http):
    http.put(M)
    ask(http, ["a", "b"])
    assert "conflicting_ids" not in tell(http, ["a"], 1) | tell(http, ["a"], True)
    reply = http.post(
        f"{M}/learn", json=[{"id": i, "y": y} for i, y in zip("abb", (0, 0, 1), strict=True)]
    )
    assert (reply.json()["duplicate_ids"], reply.json()["conflicting_ids"]) == (["a", "b"],) * 2


def test_labelled_ids_take_no_room_and_the_latest_stay_known(http, monkeypatch):
    monkeypatch.setattr(limits, "SETTLED_IDS", 30)
    http.app.state.service.late_labels._most_bytes = 10_000
    http.put(M)
    for start in range(0, 200, 10):
        ask(http, range(start, start + 10)).raise_for_status()
        assert tell(http, range(start, start + 10), start % 20 == 0)["learned"] == 10
    reply = tell(http, [0, 199], 0)
    assert (reply["unknown_ids"], reply["duplicate_ids"]) == ([0], [199])
    assert ask(http, range(200, 300)).status_code == 429


def test_pending_counts_and_an_import_keeps_them(http):
    http.put(M, json={"pending_seconds": 0.05})
    ask(http, ["gone"])
    time.sleep(0.1)
    http.patch(M, json={"pending_seconds": 60}).raise_for_status()
    ask(http, ["done", "waits"])
    tell(http, ["done"], 1)
    http.put(f"{M}/import?replace=true", content=http.get(f"{M}/export").content)
    pending = http.get(f"{M}/pending").json()
    assert (pending["waiting"], pending["expired"], pending["oldest_seconds"] < 30) == (1, 1, True)
    assert 'pocketron_model_pending_ids{model="m"} 1.0' in http.get("/metrics").text
    assert tell(http, ["waits"], 1)["learned"] == 1


def test_an_id_whose_time_runs_out_gets_the_default_label(http):
    http.put(M, json={"pending_seconds": 0.2, "default_label": "fine"})
    ask(http, ["quiet", "loud"])
    tell(http, ["loud"], "fraud")
    wait_until(lambda: samples(http) == 2 and not http.get(f"{M}/pending").json()["waiting"])
    assert tell(http, ["quiet"], "fraud")["corrected_ids"] == ["quiet"]
    assert tell(http, ["quiet"], "fine")["conflicting_ids"] == ["quiet"]
    assert samples(http) == 2
    pending = {"waiting": 0, "oldest_seconds": None, "expired": 1, "bytes": 0}
    assert http.get(f"{M}/pending").json().items() > pending.items()


def test_a_default_that_cannot_be_learned_holds_up_no_other(http):
    http.put(M, json={"pending_seconds": 0.5, "default_label": 0})
    questions = [{"id": i, "x": {"a": "word" if i == 1 else i}} for i in range(4)]
    http.post(f"{M}/predict", json=questions).raise_for_status()
    http.patch(M, json={"fields": {"a": "number"}}).raise_for_status()
    http.post(f"{M}/learn", json={"x": {"a": 1}, "y": 1})
    wait_until(lambda: samples(http) == 4)


def test_labels_race_their_expiry_on_workers_that_are_killed(start_server, store_url):
    servers = [start_server(store=store_url) for _ in range(2)]
    servers[0].http.put(M, json={"pending_seconds": 0.3, "default_label": 0})
    chance, labelled = random.Random(0), 0
    for start in range(0, 600, 50):
        ask(chance.choice(servers).http, range(start, start + 50)).raise_for_status()
        time.sleep(chance.uniform(0.2, 0.7))
        labelled += tell(chance.choice(servers).http, range(start, start + 40), 1)["learned"]
    ask(servers[0].http, range(600, 700)).raise_for_status()
    for server in servers:
        server.kill()
    http = servers[1].start().http
    wait_until(lambda: http.get("/v1/models").json()["models"][0]["samples"] >= 700)
    time.sleep(1)
    counts = http.get(M).json()["metrics"]["served"]["classes"]
    assert [each["samples"] for each in counts] == [220, 480]  # a real label wins either way
    assert 0 < labelled < 480


def test_top_gives_the_likeliest_first(http):
    http.put(M, json={"multiclass": True})
    http.post(f"{M}/learn", json=[{"x": {"c": c}, "y": c} for c in "abcdd" * 9])
    full, top = (http.get(f"{M}/predict?x.c=c{more}").json() for more in ("", "&top=2"))
    assert (
        top["probabilities"] == sorted(full["probabilities"], key=lambda p: -p["probability"])[:2]
    )


def test_on_a_full_redis_labels_make_room(start_redis, open_app):
    redis = start_redis()
    http, ids = open_app(open_store(redis.url, 30)), count()

    def fill():
        taken = []
        while True:
            batch = [{"id": next(ids), "x": {"a": 1, "note": "n" * 20_000}} for _ in range(20)]
            if not (reply := http.post(f"{M}/predict", json=batch)).is_success:
                return taken, reply
            taken += [question["id"] for question in batch]

    http.put(M, json={"fields": {"note": "ignore"}})
    redis.client.config_set("maxmemory", redis.client.info()["used_memory"] + 48 * limits.MIB)
    for _ in range(3):
        taken, refusal = fill()
        assert (len(taken) > 500, refusal.status_code) == (True, 429), refusal.text
        assert "the store has no room" in refusal.text and "send their labels" in refusal.text
        for start in range(0, len(taken), 100):
            reply = tell(http, taken[start : start + 100], start % 200 == 0)
            assert reply.get("learned"), reply


def test_idle_models_are_not_looked_at_again_and_again(open_app, monkeypatch):
    monkeypatch.setattr(expiry, "_PAUSE_SECONDS", 0.01)
    http, looks = open_app(), []
    pending = http.app.state.service.registry.store.pending
    upcoming = pending.upcoming
    monkeypatch.setattr(pending, "upcoming", lambda name: looks.append(name) or upcoming(name))
    http.post(f"{M}/choose", json={"id": 1, "options": [{"a": 1}]}).raise_for_status()
    wait_until(lambda: looks)
    time.sleep(0.3)
    assert looks == ["m"]
