"""The shortcut for samples with the usual number fields changes no result and no refusal."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from pocketron import InputError, PocketPerceptron
from tests.support.samples import gaussian


@pytest.fixture
def model():
    model, (X, y) = PocketPerceptron(), gaussian(50, width=2)
    for (a, b), label in zip(X.tolist(), y, strict=True):
        model.learn_one({"a": a, "b": b}, label)
    assert model._model.layout is not None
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


def test_threads_do_not_share_a_buffer(model):
    mine = model._model.layout.read({"a": 1, "b": 2})
    with ThreadPoolExecutor(1) as pool:
        pool.submit(model.predict_one, {"a": 3, "b": 4}).result()
    assert mine.tolist() == [1, 2]
