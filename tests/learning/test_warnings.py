import warnings

import numpy as np
import pandas as pd
import pytest

from pocketron import Client, InputWarning, PocketPerceptron
from tests.support.jobs import churn, payments

MISTAKES = {
    "'x' came with 3 values, and before with 2": [[1, 2]] * 3 + [[1, 2, 3]] * 3,
    "'x' came with 1 values, and before with 2": [[1, 2]] * 3 + [[1]] * 3,
    "field 'v' came with 3 values": [{"v": [0.5, 2]}, {"v": [1, 2, 3]}, {"v": [1]}],
    "knows its fields by name": [{"a": 1}] * 3 + [[1]] * 3,
    "values of field 'id' hardly ever repeat": [{"id": f"r{i}"} for i in range(3000)],
}


def told(work):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        work()
    return [str(each.message) for each in caught if each.category is InputWarning]


@pytest.mark.parametrize("words", MISTAKES)
def test_the_class_says_it_once_and_the_state_keeps_it(words):
    model = PocketPerceptron()

    def work():
        for x in MISTAKES[words]:
            model.predict_one(x)
            model.learn_one(x, True)

    [sentence] = told(work)
    assert words in sentence
    assert PocketPerceptron.from_export(model.export()).state()["warnings"] == [sentence]


@pytest.mark.parametrize("words", MISTAKES)
def test_the_reply_says_it_once_and_every_workers_state_keeps_it(open_app, words):
    http, samples = open_app(), [{"x": x, "y": 1} for x in MISTAKES[words]]
    first, second = (http.post("/v1/models/m/learn", json=samples).json() for _ in range(2))
    assert words in first["warnings"][0]
    assert "warnings" not in second
    if "repeat" not in words:  # by now the ids have repeated
        assert open_app().get("/v1/models/m").json()["warnings"] == first["warnings"]


def test_an_array_for_named_columns_is_warned_of_when_predicting_too():
    model, frame = PocketPerceptron(), pd.DataFrame({"a": [1.0, 2], "b": [3, 4]})
    model.learn_many(frame, [0, 1])
    before = model.export()
    [sentence] = told(lambda: [model.predict_many(frame.to_numpy()) for _ in range(2)])
    assert "by name" in sentence
    assert model.export() == before


def test_a_full_table_is_warned_of():
    model, samples = PocketPerceptron(max_features=100), churn(2000, live=500, lifetime=2000)
    [sentence] = told(lambda: [model.learn_one(*sample) for sample in samples])
    assert "no room for more features (most are from field 'item')" in sentence


@pytest.mark.parametrize(
    ("samples", "fields"),
    [
        (payments(3000), None),
        ([({"a": "0.5", "basket": [7, 8, 9][: i % 3 + 1]}, 1) for i in range(9)], None),
        (churn(5000, live=20_000, lifetime=5000), None),
        ([({"zip": "00501", "card": "4111111111111111", "n": np.nan}, 1)], None),
        (
            [({"code": "7", "id": f"r{i}"}, 1) for i in range(999)],
            {"code": "category", "id": "text"},
        ),
    ],
)
def test_good_input_is_not_warned_of(samples, fields):
    model = PocketPerceptron(fields=fields)
    assert told(lambda: [model.learn_one(*sample) for sample in samples]) == []


def test_the_client_passes_warnings_on(server, name):
    with Client(server.url) as client, pytest.warns(InputWarning, match="came with 3 values"):
        samples = [([1, 2], 1)] * 3 + [([1, 2, 3], 1)] * 3
        assert len(client.learn(name, samples, batch_size=1).warnings) == 1


def test_an_entity_that_no_sample_has_is_warned_of_until_one_has_it():
    model = PocketPerceptron(fields={"card": "entity", "device": "entity"})
    xs = [{"card_id": f"c{i % 7}", "device": "d1" if i else None} for i in range(40)]
    [sentence] = told(lambda: model.learn_many(xs, [True] * 40))
    assert sentence.startswith("no sample has had the entity field 'card',")
    model.learn_one({"card": "c1"}, True)
    assert model.state()["warnings"] == []
