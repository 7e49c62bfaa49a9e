"""How it learns: noise, drift, rare labels, spoiled columns and probabilities."""

import numpy as np
import pytest
from river import datasets

from pocketron import PocketPerceptron
from tests.support.samples import gaussian, trained


def errors(model):
    return {use: model.metrics[use]["errors"] for use in ("served", "current", "pocket", "average")}


def accuracy(X, y, **settings):
    model = PocketPerceptron(**settings)
    model.learn_many(X, y)
    return model.metrics["served"]["accuracy"]


@pytest.mark.parametrize("seed", range(5))
def test_under_noise_the_pocket_errs_less_than_the_current_weights(seed):
    model = PocketPerceptron()
    model.learn_many(*gaussian(20_000, seed=seed))
    assert errors(model)["pocket"] < errors(model)["current"]


@pytest.mark.parametrize("seed", range(5))
def test_after_a_flip_the_pocket_lets_go_and_the_average_restarts(seed):
    X, y = gaussian(20_000, seed=seed)
    y[10_000:] ^= True
    model = PocketPerceptron()
    model.learn_many(X[:15_000], y[:15_000])
    before, events = errors(model), model.state()["drift"]
    model.learn_many(X[15_000:], y[15_000:])
    late = {use: (count - before[use]) / 5000 for use, count in errors(model).items()}

    assert late["served"] < 0.13
    assert late["pocket"] <= late["current"]
    soon_after = {event["event"] for event in events if 10_000 < event["sample"] < 10_500}
    assert soon_after == {"pocket let go", "average restarted"}


def test_balanced_weights_find_the_rare_label():
    random = np.random.default_rng(0)
    y = random.random(10_000) < 0.02
    X = random.normal(size=(10_000, 5)) + y[:, None]
    found = {}
    for class_weight in (None, "balanced"):
        model = PocketPerceptron(class_weight=class_weight)
        model.learn_many(X, y)
        found[class_weight] = model.metrics["served"]["balanced_accuracy"]
    assert found["balanced"] > max(0.8, found[None] + 0.1)


@pytest.mark.parametrize("place", [0, 1, 3, 5, 100, 2500])
def test_one_wild_value_costs_little(place):
    X, y = gaussian(5000, width=2)
    wild = X.copy()
    wild[place] = 1e12
    assert accuracy(wild, y) > accuracy(X, y) - 0.02


@pytest.mark.parametrize(
    "column",
    [
        lambda i: 1.7e9 + 60 * i,
        lambda i: 7.0,
        lambda i: f"id-{i}",
        lambda i: 900 + i % 7 if i > 2500 else None,
    ],
    ids=["timestamp", "constant", "id", "late"],
)
def test_a_useless_column_costs_little(column):
    X, y = gaussian(5000)
    spoiled = [[*row, column(i)] for i, row in enumerate(X.tolist())]
    assert accuracy(spoiled, y) > accuracy(X, y) - 0.02


def test_units_do_not_matter():
    X, y = gaussian(5000)
    assert accuracy(X * 10.0 ** np.arange(-5, 5), y) == pytest.approx(accuracy(X, y), abs=0.002)


def test_a_sparse_count_keeps_the_news_of_its_presence():
    random = np.random.default_rng(0)
    y = random.random(3000) < 0.5
    xs = [{f"w{random.integers(20) + 20 * label}": int(random.integers(1, 3))} for label in y]
    assert accuracy(xs, y) > 0.95


def test_image_segments():
    model = trained(({"x": x, "y": y} for x, y in datasets.ImageSegments()), multiclass=True)
    assert model.metrics["served"]["accuracy"] > 0.865


@pytest.mark.parametrize("dataset", [datasets.Phishing(), datasets.ImageSegments()], ids=type)
@pytest.mark.parametrize("use", ["auto", "current", "pocket", "average"])
def test_probabilities_mean_what_they_say(dataset, use):
    model = PocketPerceptron(multiclass=dataset.task != "Binary classification", use=use)
    claimed, right = [], []
    for x, y in dataset:
        if (label := model.predict_one(x)) is not None:
            probabilities = model.predict_proba_one(x)
            assert probabilities[label] == max(probabilities.values())
            claimed.append(probabilities[label])
            right.append(label == y)
        model.learn_one(x, y)
    gaps = np.bincount((np.array(claimed) * 9.999).astype(int), np.subtract(claimed, right))
    assert np.abs(gaps).sum() / len(right) < 0.08
