import pytest
from pytest import approx
from river import datasets, linear_model

from pocketron import PocketPerceptron
from tests.support.samples import SEVEN_SETTINGS, SEVEN_UPDATES, SEVEN_XS, SEVEN_YS, TEXTBOOK


def test_the_seven_points_take_six_updates():
    model, updates = PocketPerceptron(**SEVEN_SETTINGS), []
    for row in [*range(7)] * 3:
        x, y = SEVEN_XS[row], SEVEN_YS[row]
        margin, before = y * model.explain_one(x)["score"], model.counters["updates"]
        model.learn_one(x, y)
        if model.counters["updates"] > before:
            updates.append((row, margin, *model.weights.values(), model.bias))
    assert updates == [approx(update) for update in SEVEN_UPDATES]
    assert (model.pocket_weights, model.pocket_bias) == (approx({"0": 2.7, "1": -1.9}), 2)


@pytest.mark.parametrize("dataset", [datasets.Phishing, datasets.Shuttle])
def test_the_weights_equal_rivers(dataset):
    ours, rivers = PocketPerceptron(**TEXTBOOK), linear_model.Perceptron()
    for x, y in dataset():
        ours.learn_one(x, bool(y))
        rivers.learn_one(x, bool(y))
    assert ours.weights == approx(rivers.weights)
    assert ours.bias == approx(rivers.intercept)


def test_a_zero_score_is_a_mistake_even_when_it_is_no_error():
    model = PocketPerceptron(**TEXTBOOK)
    for x, y in datasets.Phishing():
        model.learn_one(x, y)
    assert (model.metrics["served"]["errors"], model.counters["updates"]) == (205, 217)


def test_learning_rate_and_sample_weight_multiply_the_step():
    model = PocketPerceptron(learning_rate=0.5, initial_bias=-1, **TEXTBOOK)
    model.learn_one({"a": 2}, True, w=3)
    assert (model.weights, model.bias) == ({"a": 3.0}, 0.5)


@pytest.mark.parametrize(("cap", "step"), [(9, 1 / 26), (0.01, 0.01)])
def test_passive_aggressive_steps_to_a_margin_of_one_unless_capped(cap, step):
    model = PocketPerceptron(rule="passive-aggressive", learning_rate=cap, **TEXTBOOK)
    model.learn_one([3, 4], True)
    assert [*model.weights.values(), model.bias] == approx([3 * step, 4 * step, step])
