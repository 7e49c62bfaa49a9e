"""The shortcut for samples with the usual fields changes no result and no refusal."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocketron import InputError, PocketPerceptron
from tests.stored.observing import teach
from tests.support.samples import gaussian


@pytest.fixture
def model():
    model, (X, y) = PocketPerceptron(), gaussian(50, width=2)
    for (a, b), label in zip(X.tolist(), y, strict=True):
        model.learn_one({"a": a, "b": b}, label)
    assert model._model.encoder.layout is not None
    return model


@pytest.mark.parametrize("value", [1e31, -math.inf, 10**400])
@pytest.mark.parametrize("method", ["learn_one", "predict_one", "predict_proba_one", "explain_one"])
def test_a_value_past_the_limit_is_named(model, method, value):
    before, label = model.export(), [True] * (method == "learn_one")
    with pytest.raises(InputError, match=r"field 'b'.*1e30"):
        getattr(model, method)({"a": 1.0, "b": value}, *label)
    assert model.export() == before


def test_nan_is_absent(model):
    assert model.explain_one({"a": 1.0, "b": math.nan}) == model.explain_one({"a": 1.0})


VALUES = st.sampled_from([0, 1.5, True, "1", "red", "blue", "", None, math.nan, ["red"], 1e31])


@given(st.lists(st.dictionaries(st.sampled_from(["n", "c", "skip", "c2"]), VALUES), max_size=30))
def test_shortcuts_give_what_the_general_path_does(xs):
    fields = {"n": "number", "c": "category", "skip": "ignore"}
    quick, general = PocketPerceptron(fields=fields), PocketPerceptron(fields=fields)
    general._model.encoder._shape_of = lambda x: None
    for row, x in enumerate(xs * 3):
        outcomes = [teach(model, [[{"x": x, "y": row % 2}] * 2]) for model in (quick, general)]
        assert outcomes[0] == outcomes[1]
    assert quick.export() == general.export()


def test_a_refused_batch_leaves_no_shortcut_to_its_slots():
    model, fresh = PocketPerceptron(), PocketPerceptron()
    with pytest.raises(InputError):
        model.learn_many([{"a": 1}] * 5 + [{"a": "many"}], [1] * 6)
    for each in model, fresh:
        each.learn_many([{"b": 1}, {"a": 2}, {"a": 3}], [1, 0, 0])
    assert model.export() == fresh.export()
