"""The shortcut for batches of plain numbers changes no result and no refusal."""

import json
import random

import pytest

from pocketron.api import bodies
from pocketron.api.plain_batches import read_plain_batch
from tests.support.samples import gaussian, trained

M = "/v1/models/m"


def stream(shape):
    X, y = gaussian(600, width=3)
    rows = [[int(10 * a), b, c] for a, b, c in X.tolist()]
    xs = rows if shape is list else [dict(zip(["zz", "a b", "é"], r, strict=True)) for r in rows]
    return [{"x": x, "y": int(label)} for x, label in zip(xs, y, strict=True)]


def encoded(samples, ndjson):
    text = "\r\n".join(map(json.dumps, samples)) + "\n\n" if ndjson else json.dumps(samples)
    return text.encode()


def post(http, samples, ndjson):
    kind = {"content-type": "application/x-ndjson"} if ndjson else {}
    return http.post(f"{M}/learn", content=encoded(samples, ndjson), headers=kind)


@pytest.mark.parametrize("ndjson", [False, True])
@pytest.mark.parametrize("shape", [dict, list])
@pytest.mark.parametrize(
    ("value", "extra", "is_plain"),
    [
        (0.5, {}, True),
        (0.5, {"y": "1"}, True),
        (0.5, {"y": 1.0}, False),
        (0.5, {"w": 2}, False),
        (None, {}, False),
        ("7", {}, False),
        (2**60 + 1, {}, False),
    ],
)
def test_it_learns_what_the_class_does(open_app, ndjson, shape, value, extra, is_plain):
    http, samples = open_app(), stream(shape)
    samples[-1]["x"][0 if shape is list else "zz"] = value
    samples[-1] |= extra
    assert bool(read_plain_batch(encoded(samples[300:], ndjson), ndjson)) == is_plain
    post(http, samples[:300], ndjson)
    assert post(http, samples[300:], ndjson).json()["learned"] == 300
    assert http.get(f"{M}/export").content == trained(samples).export()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"x": {"zz": 1, "a b": 1e31, "é": 1}}, "'a b' is 1e+31"),
        ({"y": 2}, "third"),
        ({"y": ""}, "missing"),
        ({"y": 2**70}, "64-bit"),
        ({"w": -1}, "weight"),
    ],
)
def test_a_bad_last_sample_is_named_and_nothing_is_learned(open_app, change, cause):
    http, samples = open_app(), stream(dict)
    post(http, samples[:300], ndjson=True)
    refusal = post(http, [*samples[300:], samples[0] | change], ndjson=True).json()
    assert (refusal["index"], cause in refusal["detail"]) == (300, True)
    assert http.get(M).json()["counters"]["samples"] == 300


@pytest.mark.parametrize("ndjson", [False, True])
def test_whatever_it_takes_of_a_damaged_body_the_general_reader_takes_alike(ndjson):
    chance, taken = random.Random(0), 0
    numbers = [0, -0.0, 7, -12.5, 0.1, 1 / 3, 1e-7, 123456789012345, 0.30000000000000004, 9.5e14]
    for _ in range(4000):
        samples = [
            {"y": chance.choice(['a"\\', 1, True]), "x": x, "w": chance.choice([1, 0.25])}
            for x in ({'k":': chance.choice(numbers), "b": chance.choice(numbers)} for _ in "abc")
        ]
        body = bytearray(encoded(samples, ndjson))
        for _ in range(chance.randrange(3)):
            place = chance.randrange(len(body))
            piece = bytes(chance.choices(b'01.-e",]}\\\0 ', k=chance.randrange(2)))
            body[place : place + chance.randrange(2)] = piece
        if (batch := read_plain_batch(bytes(body), ndjson)) and min(batch.weights) > 0:
            taken += 1
            xs, labels, weights, *_ = bodies.read_samples(bytes(body), ndjson).batch
            floats = [{name: float(value) for name, value in x.items()} for x in xs]
            assert repr((batch.xs.records(), batch.weights)) == repr((floats, weights))
            assert batch.labels == labels
    assert taken > 1300
