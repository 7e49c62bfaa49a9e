import itertools
import random

import numpy as np
import pytest

from pocketron import PocketPerceptron
from tests.support.samples import gaussian
from tests.support.twin import BIAS, Twin


def stream(seed, classes, size=1300):
    """Numbers of many sizes, gaps, a category, a wild first value and a flip half-way."""
    chance = random.Random(seed)
    for i in range(size):
        a, b, c = (chance.gauss(0, 1) for _ in range(3))
        x = {"a": a, "bb": 1e9 if i == 0 else 500 + 40 * b, "c": "up" if c > 0 else "down"}
        if chance.random() < 0.15:
            x["rare"] = chance.uniform(1, 5)
        if chance.random() < 0.1:
            del x["a"]
        level = (a + b / 2 + c / 2) * (1 if i < size / 2 else -1) + chance.gauss(0, 0.2)
        label = (level > 0.3) + (len(classes) > 2 and level > -0.6)
        yield x, classes[label], chance.choice([1.0, chance.uniform(0.5, 2)])


def learn_in_random_batches(model, samples, seed):
    chance = random.Random(seed)
    while samples:
        size = chance.choice([1, 1, 2, 17, 200])
        batch, samples = samples[:size], samples[size:]
        if size == 1:
            model.learn_one(*batch[0])
        else:
            model.learn_many(*map(list, zip(*batch, strict=True)))


CASES = itertools.product(["perceptron", "passive-aggressive"], [None, "balanced"], [False, True])


@pytest.mark.parametrize(("seed", "case"), list(enumerate(CASES)), ids=str)
def test_the_perceptron_equals_its_plain_twin(seed, case):
    settings = dict(zip(["rule", "class_weight", "multiclass"], case, strict=True))
    settings |= {"fit_bias": seed % 3 > 0, "learning_rate": 0.7}
    settings["classes"] = ["x", "y", "z"] if settings["multiclass"] else ["x", "y"]
    samples = list(stream(seed, settings["classes"]))
    shared = {name: it for name, it in settings.items() if name != "class_weight"}
    model, twin = PocketPerceptron(**settings, scale=False), Twin(**shared)

    learn_in_random_batches(model, samples, seed)
    for sample in samples:
        twin.learn(*sample)

    assert model.counters == {"samples": 1300, "mistakes": twin.mistakes, "updates": twin.updates}
    assert {use: model.metrics[use]["errors"] for use in twin.errors} == twin.errors
    assert model.state()["pocket"]["run"] == pytest.approx(twin.record)
    for use, prefix in {"current": "", "pocket": "pocket_", "average": "average_"}.items():
        for label in twin.vectors:
            weights, bias = getattr(model, f"{prefix}weights"), getattr(model, f"{prefix}bias")
            if settings["multiclass"]:
                weights, bias = weights[label], bias[label]
            found = weights | {BIAS: bias}
            expected = dict.fromkeys(found, 0.0) | getattr(twin, use)[label]
            exact = use != "average" and settings["rule"] == "perceptron"
            assert found == (expected if exact else pytest.approx(expected, rel=1e-6, abs=1e-9))


@pytest.mark.parametrize("seed", range(6))
def test_batching_and_key_order_change_no_bit(seed):
    classes = ["z", "a", "m"] if seed % 2 else ["z", "a"]
    settings = {"multiclass": len(classes) > 2, "max_features": 3 if seed > 3 else 100}
    samples = list(stream(seed, classes))
    one, many = PocketPerceptron(**settings), PocketPerceptron(**settings)
    for x, y, w in samples:
        one.learn_one(dict(reversed(x.items())), y, w)
    learn_in_random_batches(many, samples, seed)
    assert many.export() == one.export()


@pytest.mark.parametrize("max_features", [100, 5])
def test_a_matrix_with_gaps_equals_its_rows(max_features):
    X, y = gaussian(300, width=12)
    X[np.random.default_rng(1).random(X.shape) < 0.3] = np.nan
    X[:, 4], X[:200, 2] = np.nan, np.nan
    one, many = (PocketPerceptron(max_features=max_features) for _ in range(2))
    for row, label in zip(X.tolist(), y, strict=True):
        one.learn_one(row, label)
    many.learn_many(X, y)
    assert many.export() == one.export()
    assert many.predict_many(X).tolist() == [one.predict_one(row) for row in X]
