"""The shortcut for samples with the usual fields changes no result and no refusal."""

import math

import pytest

from pocketron import InputError, PocketPerceptron
from tests.support.samples import gaussian


@pytest.fixture
def model():
    model, (X, y) = PocketPerceptron(), gaussian(250, width=2)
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


def test_a_refused_batch_leaves_no_shortcut_to_its_slots():
    model, fresh = (PocketPerceptron(fields={"a": "number"}) for _ in range(2))
    with pytest.raises(InputError):
        model.learn_many([{"a": 1}] * 5 + [{"a": "many"}], [1] * 6)
    for each in model, fresh:
        each.learn_many([{"b": 1}, {"a": 2}, {"a": 3}], [1, 0, 0])
    assert model.export() == fresh.export()
