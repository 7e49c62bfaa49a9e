import json

import pytest
from pytest import approx

from tests.support.samples import (
    SEVEN_SETTINGS,
    SEVEN_UPDATES,
    SEVEN_XS,
    SEVEN_YS,
    gaussian,
    mixed,
    trained,
)

M = "/v1/models/m"
NDJSON = {"content-type": "application/x-ndjson"}
GOOD = '{"x": {"fresh": 1}, "y": "fine"}'


def test_the_seven_points_take_six_updates(http):
    assert http.put(M, json=SEVEN_SETTINGS).status_code == 201
    updates = []
    for row in [*range(7)] * 3:
        x, y = SEVEN_XS[row], SEVEN_YS[row]
        score = http.get(f"{M}/predict", params={"x": json.dumps(x)}).json()["score"]
        if http.post(f"{M}/learn", json={"x": x, "y": y}).json()["mistakes"]:
            after = http.get(f"{M}/weights").json()
            updates.append((row, y * score, *after["weights"].values(), after["bias"]))
    assert updates == [approx(update) for update in SEVEN_UPDATES]


def numeric(size):
    X, y = gaussian(size, width=12)
    samples = [
        {"x": {f"f{i}": value for i, value in enumerate(row)}, "y": int(label), "w": 1 + label}
        for row, label in zip(X.tolist(), y.tolist(), strict=True)
    ]
    samples[130]["x"]["f3"] = "2.5"
    samples[230]["x"]["f4"] = True
    del samples[330]["x"]["f5"]
    return samples


@pytest.mark.parametrize("samples", [mixed(500), numeric(500)], ids=["mixed", "numeric"])
def test_any_batching_gives_the_classes_model_exactly(http, samples):
    for sample in samples[:20]:
        http.post(f"{M}/learn", content=json.dumps(sample), headers={"content-type": "text/plain"})
    http.post(f"{M}/learn", json=samples[20:100])
    for start in range(100, 500, 50):
        lines = "\r\n\n".join(map(json.dumps, samples[start : start + 50]))
        reply = http.post(f"{M}/learn", content=lines, headers=NDJSON).json()
    model, before = trained(samples), trained(samples[:450])
    mistakes = model.counters["mistakes"] - before.counters["mistakes"]

    assert reply == {"learned": 50, "mistakes": mistakes, "samples": 500, "duplicate": False}
    assert http.get(f"{M}/export").content == model.export()
    assert http.get(M).json() == model.state() | {"name": "m"}
    questions = [{"x": sample["x"]} for sample in samples[:5]]
    answers = http.post(f"{M}/predict?explain=true&use=pocket", json=questions).json()
    assert answers == [model.explain_one(question["x"], "pocket") for question in questions]


def test_a_query_string_is_read_by_the_fields_kinds(http):
    http.post(f"{M}/learn", json=mixed(100))
    x = {"amount": 90, "device": {"age": 1}, "tags": ["old", "known"], "colour": "red"}
    by_field = http.get(
        f"{M}/predict?x.tags=old&x.amount=90&x.device.age=true&x.tags=known&x.colour=r"
    )
    assert by_field.json() == http.post(f"{M}/predict", json={"x": x}).json()
    assert by_field.json()["unknown_fields"] == ["colour"]
    assert "explanation" not in by_field.json()


def test_a_model_with_no_label_predicts_null(http):
    http.put(M)
    prediction = http.get(f"{M}/predict?x.a=1").json()
    assert (prediction["label"], prediction["probabilities"], prediction["samples"]) == (
        None,
        [],
        0,
    )


REFUSED = [
    ('{"x": {"amount": 1}, "y": ', 400, "not valid JSON"),
    ('{"x": {"amount": NaN}, "y": "fine"}', 400, "field 'amount' is NaN"),
    ('{"x": {"amount": -Infinity}, "y": "fine"}', 400, "Infinity"),
    ('{"x": {"amount": 1e999}, "y": "fine"}', 422, "1e30"),
    ('{"x": {"amount": 1e31}, "y": "fine"}', 422, "'amount' is 1e+31"),
    ('{"x": {"amount": 1%s}, "y": "fine"}' % ("0" * 40), 422, "1e30"),
    ('{"x": {"amount": "lots"}, "y": "fine"}', 422, "field 'amount'"),
    ('{"x": {"country": "\\ud800"}, "y": "fine"}', 400, "not valid JSON"),
    ('{"x": {"amount": 1}}', 422, "label 'y' is missing"),
    ('{"x": {"amount": 1}, "y": 0.5}', 422, "label 'y' is 0.5"),
    ('{"x": {"amount": 1}, "y": "odd"}', 422, "multiclass"),
    ('{"y": "fine"}', 422, "'x' is missing"),
    ('{"x": 3, "y": "fine"}', 422, "'x' is 3"),
    ('{"x": {}, "y": "fine", "w": -1}', 422, "weight 'w' is -1"),
    ('{"x": {}, "y": "fine", "w": "2"}', 422, "weight 'w' is '2'"),
    ('{"x": {}, "y": "fine", "label": 1}', 422, "unknown key 'label'"),
    ('{"x": {}, "y": "fine", "id": "i"}', 422, "both 'x' and 'id'"),
    ('{"x": %s, "y": "fine"}' % ("[" * 9 + "]" * 9), 422, "limit of 8"),
    ('{"x": %s, "y": "fine"}' % ("[" * 100_000 + "]" * 100_000), 422, "limit of 8"),
    ("7", 422, "expected `object"),
]


def test_a_bad_sample_is_named_and_changes_nothing_even_as_the_last_of_a_batch(http):
    http.put(M, json={"fields": {"amount": "number"}})
    http.post(f"{M}/learn", json=mixed(30))
    before = http.get(f"{M}/export").content
    for bad, status, cause in REFUSED:
        for body, headers in (bad, {}), (f"[{GOOD},{bad}]", {}), (f"{GOOD}\n{bad}", NDJSON):
            reply = http.post(
                f"{M}/learn", content=body, headers=headers | {"idempotency-key": "k"}
            )
            assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), (
                reply.text
            )
            assert reply.headers["content-type"] == "application/problem+json"
            if status == 422 and body != bad and len(bad) < 1000:
                assert reply.json()["index"] == 1
                assert reply.json()["detail"].startswith("sample 2 (index 1): ")
    assert http.get(f"{M}/export").content == before


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("POST", "/v1/models/-m/learn", GOOD, 422, "name '-m'"),
        ("POST", "/v1/models/m%0A/learn", GOOD, 422, "name"),
        ("POST", f"/v1/models/{'m' * 65}/learn", GOOD, 422, "1 to 64"),
        ("POST", f"{M}/learn", "", 400, "empty"),
        ("POST", f"{M}/learn", "[]", 422, "no sample"),
        ("POST", f"{M}/learn", f"{GOOD}\n{GOOD}", 400, "x-ndjson"),
        ("POST", f"{M}/learn", b'{"x": {"a": "\xe9"}, "y": 1}', 400, "UTF-8"),
        ("POST", f"{M}/learn", '[{"x":{},"y":1},{"x":{},"y":2},{"x":{},"y":3}]', 422, "third"),
        ("POST", f"{M}/learn", '[{"id": "i", "y": 1}]', 404, "no model 'm'"),
        ("GET", f"{M}/learn", None, 405, "POST"),
        ("PUT", M, '{"rate": 1}', 422, "unknown setting 'rate'"),
        ("PUT", M, '{"use": "best"}', 422, "setting 'use'"),
        ("PUT", M, "[]", 422, "object"),
        ("PUT", f"{M}/import", "{}", 422, "not an export"),
        ("GET", M, None, 404, "no model 'm'"),
        ("GET", f"{M}/predict?x.a=1", None, 404, "no model 'm'"),
        ("GET", f"{M}/predict", None, 422, "x.age=39"),
        ("GET", f"{M}/predict?x={{", None, 400, "'x' is not valid JSON"),
        ("GET", f"{M}/predict?x.a=%FF", None, 400, "UTF-8"),
        ("GET", f"{M}/predict?x.a=1&age=3", None, 422, "unknown option 'age'"),
        ("GET", f"{M}/weights?top=-1", None, 422, "option 'top'"),
        ("GET", f"{M}/weights?use=best", None, 422, "option 'use'"),
        ("DELETE", M, None, 404, "no model 'm'"),
        ("GET", "/v2", None, 404, "/docs"),
    ],
)
def test_a_refused_request_names_its_cause_and_creates_no_model(
    open_app, method, path, body, status, cause
):
    http = open_app()
    reply = http.request(method, path, content=body)
    assert (reply.status_code, reply.json()["status"]) == (status, status)
    assert cause in reply.json()["detail"]
    assert http.get("/v1/models").json() == {"models": []}


def test_a_repeated_key_is_learned_once(http):
    key, samples = {"Idempotency-Key": "k"}, mixed(3)
    assert http.post(f"{M}/learn", json=samples, headers=key).json()["learned"] == 3
    http.post(f"{M}/learn", json=samples)
    repeat = http.post(f"{M}/learn", json=samples, headers=key)
    other = http.post(f"{M}/learn", json=samples[:2], headers=key)
    assert repeat.json() == {"learned": 0, "mistakes": 0, "samples": 3, "duplicate": True}
    assert (other.status_code, "another body" in other.text) == (422, True)
    assert http.get(M).json()["counters"]["samples"] == 6
