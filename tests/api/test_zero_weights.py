"""A sample of weight 0 is accepted, and is as if it had not been sent."""

import numpy as np
import pytest

from pocketron import InputError, PocketPerceptron
from tests.support.turns import counts, take_all_turns

M = "/v1/models/m"
NUMBERS = [{"x": {"a": row / 7}, "y": row % 2, "w": row % 3} for row in range(30)]
STRAY = {"x": {"card": "c1", "new": "field"}, "y": "mistyped", "w": 0}
CARDS = [STRAY] + [row | {"x": row["x"] | {"card": f"c{row['y']}"}} for row in NUMBERS]
CASES = [(NUMBERS, {}), (CARDS, {}), (CARDS, {"fields": {"card": "entity"}})]


def without_zeros(samples, settings):
    model = PocketPerceptron(**settings)
    for sample in samples:
        if sample["w"]:
            model.learn_one(**sample)
    return model


@pytest.mark.parametrize(("samples", "settings"), CASES)
def test_in_the_class(samples, settings):
    singly, at_once = PocketPerceptron(**settings), PocketPerceptron(**settings)
    for sample in samples:
        singly.learn_one(**sample)
    at_once.learn_many(*([sample[key] for sample in samples] for key in "xyw"))
    at_once.learn_many(np.ones((2, 2)), [0, 1], 0)
    expected = without_zeros(samples, settings)
    for model in singly, at_once:
        assert (model.state(), model.linear_weights) == (expected.state(), expected.linear_weights)


@pytest.mark.parametrize(("samples", "settings"), CASES)
@pytest.mark.parametrize("size", [1, 100])
def test_on_a_server(http, samples, settings, size):
    http.put(M, json=settings)
    http.put(f"{M}/challenger", json={}).raise_for_status()
    parts = [samples[start : start + size] for start in range(0, len(samples), size)]
    assert sum(http.post(f"{M}/learn", json=part).json()["learned"] for part in parts) == 20
    expected = without_zeros(samples, settings)
    assert http.get(f"{M}/weights").json()["weights"] == expected.linear_weights
    assert http.get(f"{M}/challenger").json()["samples"] == 20


@pytest.mark.parametrize("default", [None, "fine"])
def test_a_late_label_leaves_its_id_waiting(http, default):
    http.put(M, json={"default_label": default})
    http.post(f"{M}/predict", json={"id": "i", "x": {"a": 1}})
    reply = http.post(f"{M}/learn", json={"id": "i", "y": "mistyped", "w": 0}).json()
    assert (reply["learned"], reply["duplicate"]) == (0, False)
    assert http.post(f"{M}/learn", json={"id": "i", "y": "fraud"}).json()["learned"] == 1
    take_all_turns(http)
    assert counts(http) == (1, [0, 1] if default else [1])


def test_a_refusal_still_names_its_own_row(http):
    samples = [*NUMBERS[:5], {"x": {"a": 1e31}, "y": 0, "w": 1}]
    assert http.post(f"{M}/learn", json=samples).json()["index"] == 5
    with pytest.raises(InputError, match="index 5"):
        PocketPerceptron().learn_many(*([sample[key] for sample in samples] for key in "xyw"))
