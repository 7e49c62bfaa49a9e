"""No wild number, long text or order of teaching ruins a model."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pocketron import PocketPerceptron
from pocketron.learning.reports.weights import weights

pytestmark = pytest.mark.filterwarnings("ignore::pocketron.InputWarning")
both_mixes = pytest.mark.parametrize("use", ["auto", "blend"])

MOST_STRENGTHS = 8  # as the manual states
NUMBERS = st.sampled_from([0, 1, -999, 1e-9, 1e30, -1e30]) | st.floats(-1e30, 1e30)
RUNS = st.tuples(st.none() | NUMBERS, st.sampled_from([0, 1e-6, 1]), st.sampled_from([1, 5, 600]))


@settings(max_examples=150)
@given(st.lists(RUNS, min_size=1, max_size=4), NUMBERS, st.sampled_from(["auto", "current"]))
def test_one_number_moves_a_score_by_at_most_eight_strengths(runs, asked, use):
    chance, model = random.Random(0), PocketPerceptron(use=use, fields={"n": "number"})
    model.learn_many([{"n": 0, "a": 1.5}, {"n": 0, "a": -1.5}], [True, False])
    for mean, spread, size in runs:
        xs = [{"a": chance.gauss(0, 1)} for _ in range(size)]
        for x in xs if mean is not None else ():
            x["n"] = chance.gauss(mean, spread)
        model.learn_many(xs, [x["a"] + chance.gauss(0, 0.5) > 0 for x in xs])

    strengths = weights(model._model, top=99).strengths
    beyond = max(abs(strengths.get(f"n.beyond={side}", 0)) for side in ("low", "high"))
    moved = model.explain_one({"a": 1, "n": asked})["score"] - model.explain_one({"a": 1})["score"]
    assert abs(moved) <= (MOST_STRENGTHS * abs(strengths["n"]) + beyond) * (1 + 1e-6) + 1e-6
    # Nor can the strength be wild: an update adds no more than the number can be.
    if use == "current":
        assert abs(strengths["n"]) <= MOST_STRENGTHS * model.counters["updates"]


@both_mixes
def test_a_code_for_unknown_costs_only_its_own_samples(use):
    chance, model = random.Random(0), PocketPerceptron(use=use)
    scores = [chance.gauss(5, 1) for _ in range(3000)]
    xs = [{"score": -999 if chance.random() < 0.02 else score} for score in scores]
    model.learn_many(xs, [score > 5 for score in scores])
    assert model.metrics["served"]["accuracy"] > 0.96


@both_mixes
def test_a_flag_that_was_long_quiet_does_not_swamp_the_rest(use):
    chance, model = random.Random(0), PocketPerceptron(use=use, neighbors=0)
    amounts = [chance.gauss(0, 1) for _ in range(40_000)]
    xs = [{"amount": amount, "is_new": int(row < 20)} for row, amount in enumerate(amounts)]
    model.learn_many(xs, [amount + chance.gauss(0, 0.3) > 1 for amount in amounts])
    assert model.predict_many([{"amount": a, "is_new": 1} for a in (-2, 3)]).tolist() == [0, 1]


def test_a_time_long_after_the_last_lesson_is_not_wild():
    model = PocketPerceptron()
    model.learn_many([{"clock": row**1.5} for row in range(300)], [0, 0, 1] * 100)
    soon, late = (model.predict_proba_one({"clock": clock}) for clock in (5200, 1e7))
    assert soon == late


@both_mixes
def test_a_few_long_texts_do_not_drown_a_flag(use):
    chance, model, chances = random.Random(0), PocketPerceptron(use=use), []
    for _ in range(400):
        y = chance.random() < 0.5
        words = (f"w{chance.randrange(2000)}" for _ in range(1500 if chance.random() < 0.1 else 5))
        x = {"flag": y, "text": " ".join(words)}
        chances.append(model.predict_proba_one(x)[y])
        model.learn_one(x, y)
    assert np.mean(np.array(chances[50:]) > 0.5) > 0.98
    assert min(chances[50:]) > 0.01


@both_mixes
@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_a_hundred_of_one_label_and_then_of_another(use, labels, seed):
    chance, model = random.Random(seed), PocketPerceptron(use=use, multiclass=labels > 2)
    ys = [y for y in range(labels) for _ in range(100)]
    taught, fresh = (
        [{"a": chance.gauss(3 * y, 1), "b": chance.gauss(0, 1)} for y in ys] for _ in range(2)
    )
    model.learn_many(taught, ys)
    assert (model.predict_many(fresh) == ys).mean() > 0.8
