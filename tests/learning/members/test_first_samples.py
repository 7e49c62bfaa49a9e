"""What someone sees who teaches one sample of each label, and asks."""

import pytest

from pocketron import PocketPerceptron

SAMPLES = [{"ad": "shoes", "hour": 9}, {"ad": "tax", "hour": 23}]


@pytest.mark.parametrize("rule", ["perceptron", "passive-aggressive"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("labels", "settings"),
    [
        ([False, True], {}),
        (["ham", "spam"], {}),
        (["ham", "spam"], {"classes": ["ham", "spam"]}),
        (["ham", "spam"], {"multiclass": True}),
        (["ham", "spam"], {"multiclass": True, "classes": ["ham", "spam", "eggs"]}),
    ],
)
def test_both_are_predicted_back_as_the_likelier_label(labels, settings, order, rule):
    model, taught = PocketPerceptron(rule=rule, **settings), labels[::order]
    for x, y in zip(SAMPLES, taught, strict=True):
        model.learn_one(x, y)
    for x, y in zip(SAMPLES, taught, strict=True):
        others = model.predict_proba_one(x)
        assert model.predict_one(x) == y
        assert others.pop(y) > max(others.values())
