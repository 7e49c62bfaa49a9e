"""A served model's history follows its log."""

import base64
import json

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from pocketron import Client, PocketPerceptron
from pocketron.runtime.upkeep.checkpoints import UNDO
from tests.support.logins import FIELDS, logins
from tests.support.turns import take_all_turns

M = "/v1/models/m"
STREAM = logins(1200)


def post(http, action, body, url=M, **options):
    return http.post(f"{url}/{action}", json=body, **options).raise_for_status().json()


def learn(http, rows, url=M, **options):
    return post(
        http, "learn", [{"x": STREAM[it][0], "y": STREAM[it][1]} for it in rows], url, **options
    )


def ask(http, rows, action="predict"):
    return post(http, action, [{"id": it, "x": STREAM[it][0]} for it in rows])


def tell(http, rows):
    return post(http, "learn", [{"id": it, "y": STREAM[it][1]} for it in rows])


def history(http, url=M):
    return PocketPerceptron.from_export(http.get(f"{url}/export").content)._entities.table.held


def events(http):
    return history(http)["count"].sum() / (len(FIELDS) + 1)  # and their pair


def test_each_event_counts_once_and_never_sees_itself(open_app):
    first, second = open_app(), open_app()
    first.put(M, json={"fields": FIELDS})
    for http in first, second:
        learn(http, range(500), headers={"Idempotency-Key": "k"})
    plain = post(second, "predict?explain=true", {"x": STREAM[500][0]})
    said = [
        *ask(first, [500, 500], "predict?explain=true"),
        *ask(second, [500], "predict?explain=true"),
    ]
    assert said == [plain | {"id": 500}] * 3
    assert post(second, "predict", {"x": STREAM[500][0]})["score"] != plain["score"]
    tell(second, [500, 500])
    refused = [{"id": 1, "x": STREAM[501][0]}, {"id": 2, "x": {"user": 1, "size": 1e99}}]
    assert first.post(f"{M}/predict", json=refused).status_code == 422
    assert events(first) == 501
    assert len({http.get(f"{M}/export").content for http in (first, second, open_app())}) == 1


def test_labels_leave_the_same_history_in_any_order_and_after_corrections(http):
    for url in M, M + "2":
        http.put(url, json={"fields": FIELDS, "classes": [False, True]})
    learn(http, range(700), M + "2")
    ask(http, range(700))
    wrong = range(5, 700, 9)
    post(http, "learn", [{"id": row, "y": not STREAM[row][1]} for row in wrong])
    tell(http, [row for row in reversed(range(700)) if row not in wrong])
    post(http, "learn", [{"id": row, "y": STREAM[row][1], "correct": True} for row in wrong])
    late, backfilled = history(http), history(http, M + "2")
    for column in "count", "hour", "last", "seen_at", "newest", "last_label":
        assert (late[column] == backfilled[column]).all()
    for column in "positives", "labels":
        assert late[column] == pytest.approx(backfilled[column], abs=1e-4)


def test_a_report_enters_the_history_before_its_turn_and_only_once(http):
    def sums():
        (row,) = history(http)
        return round(float(row["positives"][-1]), 1), round(float(row["labels"][-1]), 1)

    http.put(M, json={"fields": {"card": "entity"}, "default_label": False})
    post(http, "predict", [{"id": row, "x": {"card": 1}} for row in range(5)])
    post(http, "learn", [{"id": row, "y": True} for row in range(3)])
    assert (http.get(M).json()["counters"]["samples"], sums()) == (0, (3, 3))
    post(http, "learn", {"id": 0, "y": False, "correct": True})
    assert sums() == (2, 3)
    take_all_turns(http)
    assert sums() == (2, 5)
    post(http, "predict", {"id": 5, "x": {}})  # so that what misses its turn is queued too
    post(http, "learn", [{"id": 4, "y": True}, {"id": 1, "y": False, "correct": True}])
    post(http, "learn", {"id": 3, "y": True})
    take_all_turns(http)
    assert sums() == (3, 5)


def test_a_late_label_is_learned_with_the_history_of_its_prediction(http):
    random = np.random.default_rng(0)
    http.put(M, json={"fields": {"card": "entity"}, "classes": [False, True]})
    for start in range(0, 3000, 300):
        rows = range(start, start + 300)
        post(http, "predict", [{"id": row, "x": {"card": row // 3}} for row in rows])
        post(http, "learn", [{"id": row, "y": random.random() < 0.5} for row in rows])
    assert http.get(M).json()["metrics"]["served"]["auc"] == pytest.approx(0.5, abs=0.04)
    assert "card.share" not in http.get(f"{M}/weights").json()["weights"]


def test_without_a_time_field_time_is_counted_in_events(http):
    http.put(M, json={"fields": {"card": "entity"}})
    post(http, "learn", {"x": {"card": 1}, "y": True})
    post(http, "predict", {"id": 1, "x": {"card": 1}})
    (row,) = history(http)
    assert (row["first"], row["last"]) == (1, 2)


def test_a_rollback_takes_back_its_labels_and_its_undo_restores_them(http):
    http.put(M, json={"fields": FIELDS, "classes": [False, True]})
    learn(http, range(400))
    http.put(f"{M}/checkpoints/then").raise_for_status()
    then = history(http)
    post(http, "learn", [{"x": x, "y": True} for x, _ in STREAM[400:600]])
    spoiled = history(http)
    post(http, "rollback", {"checkpoint": "then"})
    now = history(http)
    assert (now["count"] == spoiled["count"]).all()
    assert (now["positives"][: len(then)] == then["positives"]).all()
    assert not now["labels"][len(then) :].any()
    names = [kept["name"] for kept in http.get(f"{M}/checkpoints").json()["checkpoints"]]
    post(http, "rollback", {"checkpoint": next(name for name in names if name.startswith(UNDO))})
    assert history(http).tobytes() == spoiled.tobytes()


def test_promoting_a_model_that_never_met_the_first_label_keeps_the_labels(http):
    http.put(M, json={"fields": {"card": "entity"}, "multiclass": True})
    post(http, "learn", {"x": {"card": 1}, "y": "first"})
    http.put(f"{M}/challenger", json={"use": "average"}).raise_for_status()
    post(http, "learn", [{"x": {"card": 2}, "y": y} for y in "abc"])
    before = history(http)
    post(http, "challenger/promote?force=true", None)
    assert history(http).tobytes() == before.tobytes()


def test_forgetting_a_value_forgets_its_pairs(http):
    http.put(M, json={"fields": FIELDS})
    xs = [{"user": user, "device": device} for user in "ab" for device in "xyz"]
    post(http, "learn", [{"x": x, "y": True} for x in xs])
    assert len(history(http)) == 2 + 3 + 6
    http.delete(f"{M}/entities/user/a").raise_for_status()
    assert len(history(http)) == 1 + 3 + 3


def test_a_challenger_shares_the_history_and_may_add_to_it(open_app):
    http = open_app()
    http.put(M, json={"fields": {"user": "entity"}, "default_label": False})
    ask(http, range(300))
    take_all_turns(http)
    http.put(f"{M}/challenger", json={"fields": {"device": "entity", "size": "ignore"}})
    ask(http, range(300, 600))
    tell(http, range(400))
    take_all_turns(http)
    post(http, "learn", {"x": {"user": 1, "device": {"odd": [1, 2]}}, "y": False})
    champion = http.get(f"{M}/weights").json()["weights"]
    assert "user.size_vs_usual" in champion and "device.new" not in champion
    assert post(http, "challenger/promote", None)["entities"]["fields"]["user"] > 180
    promoted = http.get(f"{M}/weights").json()
    assert "device.new" in promoted["weights"] and "user.size_vs_usual" not in promoted["weights"]
    assert promoted["centers"]["user.new"] < 0.2  # it would be 0.5 had it started from nothing
    assert open_app().get(f"{M}/export").content == http.get(f"{M}/export").content


def test_a_challengers_entity_leaves_the_champions_history_as_it_is(open_app):
    http = open_app()
    other = "/v1/models/other"
    for url in M, other:
        http.put(url, json={"fields": {"user": "entity"}})
    http.put(f"{M}/challenger", json={"fields": {"size": "entity"}}).raise_for_status()
    xs = [{"at": 1.7e9 + row, "user": row % 3, "size": row % 7 + 0.5} for row in range(40)]
    for url in M, other:
        post(http, "learn", [{"x": x, "y": x["size"] > 3} for x in xs], url=url)
    weights = http.get(f"{M}/weights").json()
    assert weights == http.get(f"{other}/weights").json()
    assert "user.size_vs_usual" in weights["weights"]


def test_a_field_can_become_an_entity(open_app):
    first, second = open_app(), open_app()
    learn(first, range(300))
    ask(second, [300])
    assert "entities" not in second.get(M).json()
    first.patch(M, json={"fields": FIELDS, "max_entities": 50}).raise_for_status()
    tell(second, [300])
    learn(second, range(301, 600))
    state = first.get(M).json()
    assert [*state["fields"]] == ["at", "size", "user", "device"]
    held = state["entities"]
    assert 40 < held["held"] == sum(held["fields"].values()) + held["pairs"] <= 50
    assert first.get(f"{M}/export").content == second.get(f"{M}/export").content


def test_a_rollback_keeps_the_history_and_brings_back_nothing_forgotten(http):
    http.put(M, json={"fields": {"card": "entity"}})
    post(http, "learn", {"x": {"card": "secret/1"}, "y": True})
    http.put(f"{M}/checkpoints/then")
    post(http, "learn", {"x": {"card": "stolen"}, "y": False})
    answers = [http.delete(f"{M}/entities/card/secret%2F1").json()["forgotten"] for _ in range(2)]
    assert answers == [True, False]
    assert http.delete(f"{M}/entities/crad/stolen").status_code == 404
    state = post(http, "rollback", {"checkpoint": "then"})
    assert (state["counters"]["samples"], state["entities"]["held"]) == (1, 1)
    export = http.get(f"{M}/export").content
    parts = [export, *map(base64.b64decode, json.loads(export)["receipts"].values())]
    assert not any(b"secret" in part or b"stolen" in part for part in parts)
    http.put(f"{M}2/import", content=export).raise_for_status()
    assert http.delete(f"{M}2/entities/card/stolen").json() == {"forgotten": True}


def test_options_read_the_history_and_only_the_chosen_one_enters(http):
    http.put(M, json={"fields": {"offer": "entity"}, "classes": [False, True]})
    repeats = [{"x": {"offer": row // 2}, "y": row % 2 == 1} for row in range(200)]
    post(http, "learn", repeats)
    visit = {
        "id": "v",
        "x": {"page": "home"},
        "options": [{"offer": "a"}, {"offer": 3}, {"offer": "b"}],
    }
    reply = post(http, "choose", visit)
    assert post(http, "choose", visit) == reply
    new, known, _ = (it["probability"] for it in reply["options"])
    assert new < 0.5 < known
    assert history(http)["count"].sum() == 201


def test_the_client_forgets(server, name):
    with Client(server.url) as client:
        client.create(name, fields={"user.id": "entity"})
        values = "..", "a/b c?", "ends/", 17
        client.learn(name, [({"user": {"id": it}}, True) for it in values])
        assert [client.forget(name, "user.id", it) for it in (*values, 17)] == [True] * 4 + [False]
    assert "a/b" not in server.output and "a%2Fb" not in server.output


def test_histories_that_grow_through_a_week_of_silence_still_find_takeovers(open_app):
    http, stream, day, chances = open_app(), logins(28 * 1440, users=2000), 1440, []
    http.put(M, json={"fields": FIELDS, "default_label": False})
    for start in range(0, len(stream), day):
        rows = range(start, start + day)
        said = post(http, "predict", [{"id": it, "x": stream[it][0]} for it in rows])
        chances += [each["probabilities"][1]["probability"] for each in said]
        if late := [it - 7 * day for it in rows if it >= 7 * day and stream[it - 7 * day][1]]:
            post(http, "learn", [{"id": it, "y": True} for it in late])
    assert average_precision_score([y for _, y in stream[14 * day :]], chances[14 * day :]) > 0.6
