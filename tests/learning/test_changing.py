import copy
import pickle

import pytest
from river import datasets

from pocketron import InputError, PocketPerceptron
from tests.support.jobs import payments, plane

SAMPLES = payments(1500, rate=0.2)


def trained(samples=SAMPLES, **settings):
    model = PocketPerceptron(**settings)
    model.learn_many(*zip(*samples, strict=True))
    return model


def errors_on(model, samples):
    before = model.metrics["served"]["errors"]
    model.learn_many(*zip(*samples, strict=True))
    return model.metrics["served"]["errors"] - before


@pytest.mark.parametrize(
    "way",
    [
        lambda model: setattr(model, "use", "pocket") or model,
        lambda model: model.mutate({"use": "pocket"}) or model,
        lambda model: model.clone({"use": "pocket"}, include_attributes=True),
    ],
)
def test_rivers_ways_of_changing_an_argument_change_the_model(way):
    model, x = trained(), SAMPLES[0][0]
    expected, weights = model.explain_one(x, "pocket"), model.weights
    changed = pickle.loads(pickle.dumps(way(model)))
    assert (changed.explain_one(x), changed.weights, changed.use) == (expected, weights, "pocket")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("scale", False),
        ("classes", [True, False]),
        ("classes", ["a", "b"]),
        ("max_features", 3),
    ],
)
def test_what_cannot_change_points_to_a_challenger(name, value):
    model = trained()
    before = model.export(), repr(model)
    with pytest.raises(InputError, match="challenger"):
        setattr(model, name, value)
    assert (model.export(), repr(model)) == before


def test_fields_can_be_ignored_and_declared():
    model = trained(fields={"note": "text"})
    model.fields = {"amount": "ignore", "title": "text"}
    model.learn_one({"amount": "much", "title": "Big win", "note": "a b"}, True)
    shares = model.explain_one({"amount": 5, "title": "win"})["explanation"]["contributions"]
    assert list(shares) == ["title=win"]
    assert copy.deepcopy(model).export() == model.export()


@pytest.mark.parametrize("use", ["auto", "blend"])
def test_more_classes_can_be_allowed(use):
    named = [(x, "b" if y else "c") for x, y in SAMPLES]
    model, xs = trained(named, use=use, classes=["c", "b"]), [x for x, _ in SAMPLES[:50]]
    before = [model.explain_one(x, "average")["label"] for x in xs]
    model.multiclass = True
    assert [model.explain_one(x, "average")["label"] for x in xs] == before
    model.classes = ["a", "b", "c"]
    model.learn_many([{"new": 1}] * 20, ["a"] * 20)
    assert copy.deepcopy(model).explain_one({"new": 1}, "current")["label"] == "a"


def test_classes_can_be_declared_for_a_model_that_has_seen_one():
    model = trained([({"a": 1}, "ham")])
    model.classes = ["ham", "spam"]
    assert list(copy.deepcopy(model).predict_proba_one({})) == ["ham", "spam"]


def test_a_blend_that_joins_is_no_worse_at_first_and_then_takes_over():
    samples = plane(5300)
    plain, joined = trained(samples[:5000]), trained(samples[:5000])
    joined.use = "blend"
    assert errors_on(joined, samples[5000:]) <= errors_on(plain, samples[5000:]) + 1

    bananas = list(datasets.Bananas())
    model = trained(bananas[:3000])
    model.use = "blend"
    assert errors_on(model, bananas[3000:4000]) < 200
    model.neighbors = 0
    model.use = "auto"
    assert "shapes" not in [member["name"] for member in model.state()["members"]]
    model.use = "average"
    assert "members" not in model.state()


@pytest.mark.parametrize("use", ["auto", "blend", "pocket"])
def test_labels_that_change_sides_keep_their_probabilities_and_go_on_alike(use):
    samples = [(x, "fraud" if y else "ok") for x, y in SAMPLES]
    model, kept = (trained(samples[:1000], use=use) for _ in range(2))
    model.default_label = "ok"
    model = pickle.loads(pickle.dumps(model))
    assert (model.state()["positive"], kept.state()["positive"]) == ("fraud", "ok")
    for x, y in samples[1000:]:
        assert model.predict_proba_one(x) == pytest.approx(kept.predict_proba_one(x), abs=0.01)
        model.learn_one(x, y)
        kept.learn_one(x, y)
    assert model.metrics["served"]["auc"] == pytest.approx(kept.metrics["served"]["auc"], abs=1e-3)
