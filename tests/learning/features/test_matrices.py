"""Whole columns give the model that their rows would."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocketron import InputError, PocketPerceptron
from pocketron.learning.batch import Batch, Matrix

pytestmark = pytest.mark.filterwarnings("ignore::pocketron.InputWarning")

LEVELS = {
    "city": ["Oslo", None, "\uff2fslo ", "Rome", "x" * 200],
    "at": ["2026-01-04T23:00", "2026-01-05", "soon", "2026-01-04T01:00", None],
    "size": ["1", "2.5", "", "true", "-3"],
}
CODES = st.sampled_from([0, 1, 2, 3, 4, math.nan])


@given(st.lists(st.tuples(CODES, CODES, CODES, CODES), min_size=1), st.sampled_from([3, 100]))
def test_columns_with_levels_equal_their_rows(rows, max_features):
    matrix = Matrix(["n", *LEVELS], np.array(rows, float), LEVELS)
    exports = []
    for xs in matrix, matrix.records():
        model = PocketPerceptron(fields={"size": "number"}, max_features=max_features)
        model._model.learn(Batch(xs, [row % 2 for row in range(len(rows))]))
        exports.append(model.export())
    assert exports[0] == exports[1]


def test_a_level_that_does_not_fit_is_named_at_its_first_row():
    matrix = Matrix(["size"], np.array([[0.0], [0], [1], [1]]), {"size": ["1", "big", "unused"]})
    with pytest.raises(InputError, match=r"index 2.*'big'"):
        PocketPerceptron(fields={"size": "number"})._model.learn(Batch(matrix, [1] * 4))


def test_form_and_padding_make_no_new_category():
    model = PocketPerceptron()
    for city in ("Caf\u00e9", "Cafe\u0301", " Caf\u00e9\u00a0", ["Caf\u00e9 ", "Cafe\u0301"]):
        model.learn_one({"city": city}, True)
    assert model.weights == {"city=Caf\u00e9": 1}


@pytest.mark.filterwarnings("error")
def test_an_integer_categorical_is_a_category():
    model, frame = PocketPerceptron(), pd.DataFrame({"shop": pd.Categorical([7, None, 12])})
    model.learn_many(frame, [0, 1, 1])
    assert list(model.weights) == ["shop=7", "shop=12"]
    assert model.explain_one({"shop": 12})["explanation"]["contributions"].keys() == {"shop=12"}


@pytest.mark.parametrize("first", [1.0, math.nan])
@pytest.mark.parametrize(
    ("fields", "value"), [({}, 1e31), ({}, -math.inf), ({"b": "time"}, 1e20)], ids=str
)
def test_a_bad_number_in_a_late_row_refuses_them_all(first, fields, value):
    model = PocketPerceptron(fields=fields)
    before = model.export()
    frame = pd.DataFrame({"a": [1.0, math.nan, 3.0], "b": [first, 2.0, value]})
    with pytest.raises(InputError, match=r"index 2.*'b'"):
        model.learn_many(frame, [1, 1, 1])
    assert model.export() == before


@pytest.mark.parametrize(
    "settings", [{}, {"scale": False, "use": "current"}, {"max_features": 14}], ids=str
)
@pytest.mark.parametrize("names", [None, [*"abcdefghijk", "ts"]])
def test_a_long_run_of_plain_rows_equals_its_samples_whatever_interrupts_it(settings, names):
    chance = np.random.default_rng(0)
    X = chance.normal(size=(3000, 12))
    y = X[:, 2] > X[:, 10]
    X[[400, 900], 3] = -999, 999
    X[1200, 11] = 1.7e9
    X[1500:2000:50, 5] = math.nan
    X[2500:, 7] = chance.integers(4, size=500)
    xs = [dict(zip(names, row, strict=True)) for row in X.tolist()] if names else X.tolist()
    whole, single = PocketPerceptron(**settings), PocketPerceptron(**settings)
    whole.learn_many(table := pd.DataFrame(X, columns=names) if names else X, y)
    for x, label in zip(xs, y, strict=True):
        single.learn_one(x, label)
    assert whole.export() == single.export()
    assert np.array_equal(whole.predict_proba_many(table), single.predict_proba_many(xs))


@pytest.mark.parametrize("max_features", [12, 1000])
def test_a_value_that_comes_again_has_the_features_of_one_never_met(max_features):
    """Between samples, one of the two forgets which slots its values had."""
    chance = np.random.default_rng(0)
    kept, fresh = (PocketPerceptron(max_features=max_features) for _ in range(2))
    for row in range(400):
        cities = ["Oslo", "New York", f"town{row // 25}"]
        notes = ["late", "Oslo"] + ["it came very late"] * (row // 40)
        x = {"from": cities[chance.integers(3)], "note": notes[chance.integers(len(notes))]}
        for model in kept, fresh:
            model.learn_one(x, row % 3 == 0)
        for field in fresh._model.features.fields.values():
            field.forget_slots()
    assert kept.export() == fresh.export()
