"""Numbers that hardly change from one sample to the next: clocks, counters and daily figures."""

import numpy as np
import pytest

from pocketron import PocketPerceptron

SIZE = 30_000
ROWS = np.arange(SIZE)
NUMBERS = np.random.default_rng(0).normal(size=(SIZE, 2))
SLOW = {
    "Unix time": 1.7e9 + 30 * ROWS,
    "times a little out of order": 30 * ROWS + np.random.default_rng(1).normal(0, 1000, SIZE),
    "a countdown": SIZE - ROWS,
    "a date as a number": 20260101.5 + ROWS // 1000,
    "a daily figure": np.random.default_rng(2).normal(size=SIZE // 1000).repeat(1000),
}


def labels(odds):
    return np.random.default_rng(3).logistic(size=len(odds)) < odds


@pytest.mark.parametrize("use", ["auto", "blend"])
@pytest.mark.parametrize("name", SLOW)
def test_one_that_says_nothing_does_no_harm_ahead_of_the_labels(name, use):
    xs, ys = np.c_[NUMBERS, SLOW[name]], labels(NUMBERS[:, 0] - 4)
    model = PocketPerceptron(use=use, neighbors=0)
    model.learn_many(xs[:15_000], ys[:15_000])
    assert 0.5 < model.predict_proba_many(xs[15_000:])[:, 1].mean() / ys.mean() < 2


@pytest.mark.parametrize("run", [40, 500])
def test_one_that_comes_in_runs_is_learned(run):
    xs = np.c_[NUMBERS[: SIZE // run, 0].repeat(run), NUMBERS[:, 1]]
    model = PocketPerceptron()
    model.learn_many(xs, labels(xs @ [2, 1]))
    assert np.mean(model.predict_many(NUMBERS) == (NUMBERS @ [2, 1] > 0)) > 0.9


def test_one_that_the_samples_are_sorted_by_still_counts_if_the_labels_follow_it():
    xs = NUMBERS[NUMBERS[:, 0].argsort()]
    model = PocketPerceptron()
    model.learn_many(xs, labels(xs @ [2, 1]))
    assert np.mean(model.predict_many(NUMBERS) == (NUMBERS @ [2, 1] > 0)) > 0.8


def test_a_constant_that_changes_with_the_label_is_learned():
    model = PocketPerceptron()
    model.learn_many([[1.0]] * 100 + [[-1.0]] * 100, [True] * 100 + [False] * 100)
    assert model.predict_many([[1.0], [-1.0]]).tolist() == [True, False]


def test_a_time_that_keeps_rising_gives_no_slope_and_a_shuffled_one_does():
    times = 1.7e9 + 60.0 * np.arange(SIZE)
    xs = [{"at": time, "a": a} for time, a in zip(times, NUMBERS[:, 0], strict=True)]
    ends = [{"at": time, "a": 2.0} for time in (times[0], times[-1])]
    in_order, shuffled = (PocketPerceptron(fields={"at": "time"}) for _ in range(2))
    in_order.learn_many(xs, labels(NUMBERS[:, 0] - 4))
    first, last = (in_order.explain_one(x)["explanation"]["contributions"]["at"] for x in ends)
    assert first == pytest.approx(last, rel=0.05)
    order = np.random.default_rng(0).permutation(SIZE)
    shuffled.learn_many([xs[row] for row in order], order > SIZE // 2)
    assert shuffled.predict_many(ends).tolist() == [False, True]
