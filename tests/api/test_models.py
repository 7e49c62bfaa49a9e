import json

from pocketron import PocketPerceptron
from tests.support.samples import mixed, trained
from tests.support.servers import wait_until

M = "/v1/models/m"


def test_create_list_and_delete(http):
    assert http.put(M, json={"scale": False}).status_code == 201
    assert http.put(M, json={"scale": False, "learning_rate": 1, "fields": {}}).status_code == 200
    conflict = http.put(M, json={})
    assert (conflict.status_code, "(scale)" in conflict.text) == (409, True)
    http.post("/v1/models/a/learn", json=mixed(7))
    listed = http.get("/v1/models").json()["models"]
    assert [(model["name"], model["samples"]) for model in listed] == [("a", 7), ("m", 0)]
    assert http.delete("/v1/models/a").status_code == 204
    assert http.post("/v1/models/a/learn", json=mixed(1)).json()["samples"] == 1


def test_a_delete_that_steps_up_the_path_does_not_take_the_model(http):
    http.put(M)
    assert http.delete(f"{M}/").status_code == 404  # what curl and browsers send for …/labels/..
    assert http.get(f"{M}/").status_code == 200


def test_top_weights_are_ranked_by_influence_not_by_units(http):
    samples = [
        {"x": {"big": 1e6 * (i % 2), "small": (i % 3) / 1e6}, "y": i % 2} for i in range(200)
    ]
    http.post(f"{M}/learn", json=samples)
    top = http.get(f"{M}/weights?top=1&use=average").json()
    assert (top["use"], list(top["weights"]), list(top["centers"])) == ("average", ["big"], ["big"])


def test_multiclass_replies_keep_the_labels_types(http):
    http.put(M, json={"multiclass": True})
    http.post(f"{M}/learn", json=[{"x": {"c": str(y)}, "y": y} for y in [7, "b", 2] * 9])
    prediction = http.get(f"{M}/predict?x.c=7").json()
    assert prediction["label"] == 7
    assert [each["label"] for each in prediction["probabilities"]] == [2, 7, "b"]
    assert [each["label"] for each in http.get(f"{M}/weights").json()["classes"]] == [2, 7, "b"]


def test_the_history_is_bounded_and_spans_the_models_life(http):
    http.post(f"{M}/learn", json=mixed(3001))
    points = http.get(f"{M}/history").json()["points"]
    assert [point["sample"] for point in points] == [*range(16, 3001, 16), 3001]
    assert points[9]["served"] == trained(mixed(3001)[:160]).metrics["served"]["recent_accuracy"]


def test_a_model_moves_between_the_class_and_the_server_and_goes_on_learning(http):
    samples = mixed(300)
    assert http.put(f"{M}/import", content=trained(samples[:100]).export()).status_code == 201
    http.post(f"{M}/learn", json=samples[100:200])
    model = PocketPerceptron.from_export(http.get(f"{M}/export").json())
    for sample in samples[200:]:
        model.learn_one(sample["x"], sample["y"])
    assert model.export() == trained(samples).export()


def test_an_import_is_an_undo_that_keeps_the_keys_learned_until_then(http):
    first, second = ({"Idempotency-Key": key} for key in "ab")
    http.post(f"{M}/learn", json=mixed(5), headers=first)
    backup = http.get(f"{M}/export").content
    http.post(f"{M}/learn", json=mixed(9), headers=second)
    assert http.put(f"{M}/import", content=backup).status_code == 409
    assert http.put(f"{M}/import?replace=true", content=backup).json()["counters"]["samples"] == 5
    assert http.post(f"{M}/learn", json=mixed(5), headers=first).json()["duplicate"]
    assert http.post(f"{M}/learn", json=mixed(9), headers=second).json()["samples"] == 14


def test_a_bad_import_leaves_the_old_model(http):
    http.post(f"{M}/learn", json=mixed(5))
    good = http.get(f"{M}/export")
    for bad, cause in [
        (good.content[:-9], "truncated"),
        (json.dumps(good.json() | {"version": 99}), "version 99"),
        (json.dumps(good.json() | {"features": []}), "inconsistent"),
        (json.dumps(good.json() | {"receipts": {"keys": "AAAA"}}), "receipts"),
    ]:
        reply = http.put(f"{M}/import?replace=true", content=bad)
        assert (reply.status_code in (400, 422), cause in reply.text) == (True, True)
    assert http.get(f"{M}/export").content == good.content


def test_an_idle_model_leaves_memory_and_comes_back_whole(open_app):
    http = open_app(idle_seconds=1.5)
    http.post(f"{M}/learn", json=mixed(50))
    for count in (1, 0):
        line = f"pocketron_models_in_memory {count}.0"
        wait_until(lambda line=line: line in http.get("/metrics").text, what=line)
    assert http.get(f"{M}/export").content == trained(mixed(50)).export()
