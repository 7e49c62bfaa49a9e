import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.samples import TEXTBOOK, mixed, trained

M = "/v1/models/m"


def ask(http, sample_id, **x):
    return http.post(f"{M}/predict", json={"id": sample_id, "x": x})


@pytest.mark.parametrize("y", [False, 0, "spam"])
def test_a_late_label_is_learned_once(http, y):
    http.put(M)
    assert ask(http, "i", a=2, city="Oslo").json()["id"] == "i"
    first, repeat = (http.post(f"{M}/learn", json={"id": "i", "y": y, "w": 2}).json() for _ in "12")
    assert (first["learned"], first["duplicate"]) == (1, False)
    assert (repeat["learned"], repeat["duplicate"], repeat["duplicate_ids"]) == (0, True, ["i"])
    expected = trained([{"x": {"a": 2, "city": "Oslo"}, "y": y, "w": 2}])
    assert http.get(f"{M}/weights?use=current").json()["weights"] == expected.weights


def test_the_served_metrics_score_the_prediction_that_was_given(http):
    http.put(M, json=TEXTBOOK | {"classes": ["no", "yes"]})
    assert ask(http, "i", a=1).json()["label"] == "no"
    http.post(f"{M}/learn", json={"x": {"a": 1}, "y": "yes"})
    http.post(f"{M}/learn", json={"id": "i", "y": "yes"})
    metrics = http.get(M).json()["metrics"]
    assert (metrics["served"]["errors"], metrics["current"]["errors"]) == (2, 2)


def test_unknown_and_repeated_ids_do_not_hold_up_a_batch(http):
    http.put(M)
    http.post(f"{M}/predict", json=[{"id": 1, "x": {"a": 1}}, {"x": {}}, {"id": "b", "x": [2]}])
    batch = [{"id": each, "y": 1} for each in ("1", "lost", "b", 1)] + [{"x": {"a": 3}, "y": 0}]
    reply = http.post(f"{M}/learn", json=batch).json()
    assert (reply["learned"], reply["unknown_ids"], reply["duplicate_ids"]) == (3, ["lost"], [1])
    lone = http.post(f"{M}/learn", json={"id": "lost", "y": 1})
    assert (lone.status_code, "'lost'" in lone.text) == (404, True)


def test_a_refused_label_leaves_its_id_pending(http):
    http.post(f"{M}/learn", json=mixed(20))
    ask(http, "i", amount=1)
    refused = http.post(f"{M}/learn", json=[{"id": "lost", "y": "fine"}, {"id": "i", "y": "odd"}])
    assert (refused.status_code, refused.json()["index"]) == (422, 1)
    assert http.post(f"{M}/learn", json={"id": "i", "y": "fine"}).json()["learned"] == 1


def test_a_pending_id_keeps_its_sample_until_its_label_comes(http):
    http.put(M)
    statuses = [ask(http, "i", a=1, b=2), ask(http, "i", b=2, a=1), ask(http, "i", a=9)]
    assert [reply.status_code for reply in statuses] == [200, 200, 409]
    http.post(f"{M}/learn", json={"id": "i", "y": 1})
    assert ask(http, "i", a=9).status_code == 200
    assert http.post(f"{M}/learn", json={"id": "i", "y": 1}).json()["samples"] == 2


def test_ids_expire(open_app):
    http = open_app(pending_seconds=0.05)
    http.put(M)
    ask(http, "i", a=1)
    time.sleep(0.1)
    assert http.post(f"{M}/learn", json={"id": "i", "y": 1}).status_code == 404


def test_pending_samples_are_bounded(open_app):
    http = open_app(pending_bytes=1200)
    http.put(M)
    replies = [ask(http, str(i), a=1) for i in range(5)]
    pending = http.get(f"{M}/pending").json()
    assert pending["room_bytes"] == 1200 >= pending["bytes"] > 600
    statuses = [reply.status_code for reply in replies]
    assert statuses == [200] * pending["waiting"] + [429] * (5 - pending["waiting"])
    assert replies[-1].headers["retry-after"] == "1"


def test_labels_that_race_on_several_workers_are_learned_once(start_server, store_url):
    servers = [start_server(store=store_url, store_timeout_seconds=30) for _ in range(2)]
    servers[0].http.put(M)
    servers[0].http.post(f"{M}/predict", json=[{"id": i, "x": {"a": i}} for i in range(40)])

    def label_all(server):
        with httpx.Client(base_url=server.url, timeout=60) as http:
            replies = [http.post(f"{M}/learn", json={"id": i, "y": i % 2}) for i in range(40)]
        return sum(reply.json()["learned"] for reply in replies)

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(label_all, servers * 3)) == 40
    assert servers[1].restart().http.get(M).json()["counters"]["samples"] == 40
