import numpy as np
import pytest

from pocketron import PocketPerceptron
from tests.support.jobs import plane, queues, wild_inputs


def accuracy_later(samples, after):
    model = PocketPerceptron()
    model.learn_many(*zip(*samples[: after + 2000], strict=True))
    before = model.metrics["served"]["errors"]
    model.learn_many(*zip(*samples[after + 2000 : after + 3000], strict=True))
    return 1 - (model.metrics["served"]["errors"] - before) / 1000


@pytest.mark.parametrize("at", [100, 2000, 6000])
def test_wild_input_heals_within_3000_samples(at):
    for name, clean, wild, end in wild_inputs(at, at + 3200):
        assert accuracy_later(wild, end) > accuracy_later(clean, end) - 0.02, name


def test_large_weights_keep_their_proportion():
    samples, flagged = plane(3000, noise=0.2), []
    for weights in (1, 1), (1e4, 1e4), (1e4, 3e5):
        model = PocketPerceptron()
        model.learn_many(*zip(*samples, strict=True), [weights[y] for _, y in samples])
        flagged.append(model.predict_many([x for x, _ in samples]).mean())
    assert flagged[1] == pytest.approx(flagged[0], abs=0.05)
    assert flagged[2] > 0.8


@pytest.mark.parametrize("classes", [None, [f"q{n}" for n in range(8)]])
def test_a_late_class_is_predicted_soon(classes):
    model, hits = PocketPerceptron(multiclass=True, classes=classes, fields={"body": "text"}), []
    for x, y in queues(7000, opens_at=6000):
        if y == "q7":
            hits.append(model.explain_one(x, "average")["label"] == y)
        model.learn_one(x, y)
    assert np.mean(hits[30:]) > 0.6
    assert PocketPerceptron.from_export(model.export()).average_bias == model.average_bias


def test_a_constant_that_changes_does_not_take_the_intercept_with_it():
    random = np.random.default_rng(0)
    numbers = random.normal(size=10_200)
    odds, model, said = 2 * numbers - 4, PocketPerceptron(), []
    for at, y in enumerate((random.logistic(size=len(odds)) < odds).tolist()):
        x = {"a": numbers[at], "year": 2025 + (at >= 10_000)}
        said.append(model.predict_proba_one(x).get(True))
        model.learn_one(x, y)
    assert 0.5 < np.mean(said[10_000:]) / np.mean(1 / (1 + np.exp(-odds[10_000:]))) < 2


def test_with_no_intercept_a_constant_can_be_one():
    model = PocketPerceptron(fit_bias=False)
    model.learn_many([{"one": 1.0}] * 2000, np.random.default_rng(0).random(2000) < 0.1)
    assert 0.05 < model.predict_proba_one({"one": 1.0})[True] < 0.2
