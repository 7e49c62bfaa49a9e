"""The queue of flagged and unsure answers, their reasons, and labels that can be undone."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import count, product

import pytest

from pocketron.errors import UnavailableError
from pocketron.runtime.feedback import storing
from pocketron.store.opening import open_store
from tests.support.jobs import payments
from tests.support.servers import wait_until

M = "/v1/models/m"
STREAM = [(x, y or (x["online"] and x["amount"] > 10)) for x, y in payments(1200, rate=0.1)]
SETTINGS = {"classes": [False, True], "min_probability": 0.8}


def taught(http, **settings):
    http.put(M, json=SETTINGS | settings).raise_for_status()
    http.post(f"{M}/learn", json=[{"x": x, "y": y} for x, y in STREAM[:400]]).raise_for_status()
    return http


def ask(http, start, end, **query):
    questions = [{"id": f"tx-{row}", "x": STREAM[row][0]} for row in range(start, end)]
    replies = http.post(f"{M}/predict", json=questions, params=query).raise_for_status().json()
    return {reply["id"]: reply for reply in replies}


def tell(http, ids, label=True):
    labels = [{"id": sample_id, "y": label} for sample_id in ids]
    return http.post(f"{M}/learn", json=labels).raise_for_status().json()


def pages(http, **query):
    query = {name: value for name, value in query.items() if value is not None}
    while True:
        page = http.get(f"{M}/decisions", params=query).raise_for_status().json()
        yield page["decisions"]
        if page["next"] is None:
            return
        query["after"] = page["next"]


def listed(http, **query):
    return [decision["id"] for page in pages(http, **query) for decision in page]


def positive(reply):
    return reply["probabilities"][1]["probability"]


def samples(http):
    return http.get(M).json()["counters"]["samples"]


def test_every_filter_and_order_gives_what_the_replies_said(http):
    said = ask(taught(http, min_probability=0.7), 400, 520)
    labelled, held = [*said][::3], [*said][1::7]
    for sample_id in held:
        http.put(f"{M}/reviews/{sample_id}", json={"y": False}).raise_for_status()
    tell(http, labelled)
    orders = {
        "probability": lambda reply: -positive(reply),
        "doubt": lambda reply: abs(positive(reply) - 0.5),
        "time": lambda reply: 0,
    }
    sizes = set()
    for flagged, unsure, waiting, order in product(*[(None, True, False)] * 3, orders):
        expected = [
            reply["id"]
            for reply in sorted(said.values(), key=orders[order])
            if (reply["label"] or reply["unsure"])
            and flagged in (None, reply["label"])
            and unsure in (None, reply["unsure"])
            and waiting in (None, reply["id"] not in labelled + held)
        ]
        query = {"flagged": flagged, "unsure": unsure, "waiting": waiting, "order": order}
        assert listed(http, limit=13, **query) == expected, query
        sizes.add(len(expected))
    assert len(sizes) > 10


@pytest.mark.parametrize(
    "settings", [{}, {"use": "blend"}, {"use": "pocket"}, {"multiclass": True}]
)
def test_a_decision_keeps_the_answer_and_the_reasons_that_it_had(open_app, settings):
    http = taught(open_app(), **settings)
    said = ask(http, 400, 460, explain=True)
    http.post(f"{M}/learn", json=[{"x": x, "y": not y} for x, y in STREAM[:900]])
    tell(http, ["tx-400"])
    for row, (sample_id, reply) in enumerate(said.items(), 400):
        decision = http.get(f"{M}/decisions/{sample_id}").json()
        likeliest = sorted(reply["probabilities"], key=lambda own: -own["probability"])
        is_many = "multiclass" in settings
        assert abs(datetime.fromisoformat(decision["at"]).timestamp() - time.time()) < 60
        assert decision["x"] == STREAM[row][0]
        assert decision["y"] == (True if row == 400 else None)
        assert (decision["label"], decision["unsure"]) == (reply["label"], reply["unsure"])
        assert decision["flagged"] == (reply["label"] and not is_many)
        expected = likeliest[0]["probability"] if is_many else positive(reply)
        assert decision["probability"] == expected
        if decision["flagged"] or decision["unsure"]:
            strongest = [*reply["explanation"]["contributions"].items()][:5]
            strongest = [(name, share) for name, share in strongest if share]
            assert [*decision["reasons"]] == [name for name, _ in strongest]
            assert decision["reasons"] == pytest.approx(dict(strongest))
            assert decision["probabilities"] == likeliest
        else:
            assert "reasons" not in decision
    assert 5 < len(listed(http)) < len(said)


def test_with_many_labels_any_but_the_default_one_is_flagged(open_app):
    http = open_app()
    http.put(M, json={"multiclass": True, "default_label": "b"})
    http.post(f"{M}/learn", json=[{"x": {"kind": y}, "y": y} for y in "abc" * 20])
    http.post(f"{M}/predict", json=[{"id": kind, "x": {"kind": kind}} for kind in "abc"])
    assert listed(http, order="time") == ["a", "c"]


def test_a_model_with_under_two_labels_is_unsure(open_app):
    http = open_app()
    http.put(M, json={"multiclass": True, "min_probability": 0.5})
    for sample_id in "ab":
        assert http.post(f"{M}/predict", json={"id": sample_id, "x": {"n": 1}}).json()["unsure"]
        assert listed(http, waiting=True, order="doubt") == [sample_id]
        tell(http, [sample_id], "billing")
    assert http.get(f"{M}/decisions/a").json()["probability"] is None


@pytest.mark.parametrize("settings", [{}, {"default_label": False}], ids=str)
def test_the_queue_is_the_same_on_any_worker_through_every_change(store_url, open_app, settings):
    first, second = (open_app(open_store(store_url, 30)) for _ in range(2))
    taught(first, **settings).put(f"{M}/checkpoints/early")
    first.put(f"{M}/challenger", json={"use": "pocket"})
    export = first.get(f"{M}/export").content
    changes = [
        lambda: first.post(f"{M}/challenger/promote?force=true"),
        lambda: second.post(f"{M}/rollback", json={"checkpoint": "early"}),
        lambda: first.patch(M, json={"threshold": 0.2, "min_probability": 0.9}),
        lambda: second.put(f"{M}/import?replace=true", content=export),
    ]
    said, labelled = {}, set()
    for start, change in zip(count(400, 100), changes, strict=False):
        said |= ask(first, start, start + 50) | ask(second, start + 50, start + 100)
        labelled |= {*[*said][::5]}
        tell(second, [*said][::5])
        change().raise_for_status()
        expected = {
            sample_id: (reply["label"], positive(reply), sample_id in labelled or None)
            for sample_id, reply in said.items()
            if reply["label"] or reply["unsure"]
        }
        for http in first, second, open_app(open_store(store_url, 30)):
            [page] = pages(http, limit=1000)
            found = {own["id"]: (own["label"], own["probability"], own["y"]) for own in page}
            assert found == expected
            assert {*listed(http, waiting=True)} == expected.keys() - labelled


def test_ids_that_their_worker_failed_to_store_are_listed(open_app, monkeypatch):
    async def fail(*_):
        raise UnavailableError("the worker died")

    http = taught(open_app(), threshold=0)
    with monkeypatch.context() as patch:
        patch.setattr(storing, "_put", fail)
        assert http.post(f"{M}/predict", json={"id": "a", "x": {}}).status_code == 503
        other = open_app()
        samples(other)
    assert listed(other) == ["a"]


@pytest.mark.parametrize("order", ["probability", "doubt", "time"])
def test_paging_under_traffic_neither_skips_nor_repeats(store_url, open_app, order):
    reader, *writers = (open_app(open_store(store_url, 30)) for _ in range(3))
    ask(taught(reader), 400, 800)
    before, draw = listed(reader, order=order), random.Random(1)

    def traffic(http, start):
        ask(http, start, start + 10)
        tell(http, draw.sample(before, 3))

    seen, starts = [], count(800, 10)
    with ThreadPoolExecutor(2) as pool:
        jobs = []
        for page in pages(reader, order=order, limit=11):
            seen += [decision["id"] for decision in page]
            if len(jobs) < 30:
                jobs += [pool.submit(traffic, http, next(starts)) for http in writers]
        assert not any(job.exception() for job in jobs)
    after = listed(reader, order=order)
    assert len(after) > len(before) and {*before} <= {*seen}
    assert seen == [sample_id for sample_id in after if sample_id in seen]
    if order == "time":
        assert seen == after[: len(seen)]


def test_an_id_that_has_expired_leaves_the_queue(http):
    ask(taught(http, threshold=0, pending_seconds=0.3), 400, 430)
    http.patch(M, json={"pending_seconds": 600})
    kept = ask(http, 430, 433)
    wait_until(lambda: listed(http, order="time", limit=2) == [*kept], 10)
    assert http.get(f"{M}/decisions/tx-400").status_code == 404


@pytest.mark.parametrize("settings", [{}, {"default_label": False}], ids=str)
def test_a_label_that_is_undone_leaves_no_trace(open_app, settings):
    http = taught(open_app(), threshold=0, **settings)
    ask(http, 400, 402)
    before = http.get(f"{M}/export").content
    assert http.put(f"{M}/reviews/tx-400", json={"y": True}).json()["y"] is True
    other = open_app()
    assert listed(other, waiting=True) == ["tx-401"]
    assert other.put(f"{M}/reviews/tx-400", json={"y": True}).status_code == 409
    assert other.delete(f"{M}/reviews/tx-400").json()["y"] is None
    assert http.delete(f"{M}/reviews/tx-400").status_code == 409
    assert listed(http, waiting=True, order="time") == ["tx-400", "tx-401"]
    assert http.get(f"{M}/export").content == before


def test_of_reviewers_who_race_one_teaches(store_url, open_app):
    workers = [open_app(open_store(store_url, 30)) for _ in range(2)]
    said = ask(taught(workers[0], threshold=0), 400, 420)

    def review(http, label):
        body = {"y": label, "undo_seconds": 0.2}
        return [http.put(f"{M}/reviews/{own}", json=body).status_code for own in said]

    with ThreadPoolExecutor(2) as pool:
        statuses = [*zip(*pool.map(review, workers, (False, True)), strict=True)]
    assert {*statuses} <= {(200, 409), (409, 200)}
    wait_until(lambda: samples(workers[0]) == 420, 10)
    [page] = pages(workers[1], order="time")
    assert [decision["y"] for decision in page] == [second == 200 for _, second in statuses]
    assert workers[1].delete(f"{M}/reviews/tx-400").status_code == 409
    assert samples(workers[1]) == 420


def test_a_held_label_is_taught_once_and_outlasts_its_worker(open_app):
    http = taught(open_app())
    ask(http, 400, 403)
    http.put(f"{M}/reviews/tx-400", json={"y": True, "undo_seconds": 0})
    assert samples(http) == 401
    http.put(f"{M}/reviews/tx-401", json={"y": True, "undo_seconds": 3600})
    assert tell(http, ["tx-401"])["learned"] == 1
    assert http.delete(f"{M}/reviews/tx-401").status_code == 409
    http.put(f"{M}/reviews/tx-402", json={"y": False, "undo_seconds": 1})
    http.put(f"{M}/import?replace=true", content=http.get(f"{M}/export").content)
    http.__exit__(None, None, None)
    later = open_app()
    assert later.get(f"{M}/decisions/tx-402").json()["y"] is False
    wait_until(lambda: samples(later) == 403, 10)


def test_what_is_wrong_is_refused_and_changes_nothing(open_app):
    http = taught(open_app(), threshold=0)
    ask(http, 400, 403)
    by_time = http.get(f"{M}/decisions?order=time&limit=1").json()["next"]
    for query in "order=size", "limit=0", "limit=1001", "after=zz", f"after={by_time}", "flag=1":
        assert http.get(f"{M}/decisions?{query}").status_code == 422, query
    for body in {}, {"y": "third"}, {"y": 0.5}, {"y": True, "undo_seconds": -1}, {"y": 1, "w": 2}:
        assert http.put(f"{M}/reviews/tx-400", json=body).status_code == 422, body
    for method, path in product(("GET", "DELETE"), (f"{M}/decisions/no", f"{M}2/decisions/no")):
        assert http.request(method, path).status_code == 404
    assert len(listed(http, waiting=True)) == 3


@pytest.mark.parametrize("settings", [{}, {"default_label": False, "pending_seconds": 1}], ids=str)
def test_an_erased_id_is_never_learned_and_can_be_used_again(http, settings):
    ask(taught(http, threshold=0, **settings), 400, 403)
    http.put(f"{M}/reviews/tx-401", json={"y": True})
    tell(http, ["tx-402"])
    for sample_id in "tx-400", "tx-401":
        assert http.delete(f"{M}/decisions/{sample_id}").status_code == 204
    assert listed(http) == ["tx-402"]
    assert tell(http, ["tx-400", "tx-401"])["unknown_ids"] == ["tx-400", "tx-401"]
    pending = http.get(f"{M}/pending").json()
    assert (pending["waiting"], pending["expired"], pending["bytes"]) == (0, 0, 0)
    http.post(f"{M}/predict", json={"id": "tx-401", "x": {"other": 1}}).raise_for_status()
    assert http.get(f"{M}/decisions/tx-401").json()["y"] is None
    tell(http, ["tx-401"])
    wait_until(lambda: http.get(f"{M}/pending").json()["before_turn"] == 0, 10)
    assert samples(http) == 402
