import math
import signal
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from pocketron import fit
from pocketron.textbook import fitting

AND = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]
XOR = AND[0], [0, 1, 1, 0]


def naive_fit(X, y, fit_bias, max_epochs):
    """The algorithm as a book prints it, which the compiled one must equal to the last bit."""

    def score(x):
        total = 0.0
        for weight, value in zip(w, x, strict=True):
            total += weight * value
        return total + b

    def standing():
        scored = [(score(x), sign) for x, sign in zip(X, y, strict=True)]
        errors = sum((value > 0) != (sign > 0) for value, sign in scored)
        return errors, sum(sign * value <= 0 for value, sign in scored)

    w, b, log = [0.0] * len(X[0]), 0.0, []
    best, pocket = standing(), (w, b, 0)
    for epoch in range(1, max_epochs + 1):
        updates_before = len(log)
        for row, (x, sign) in enumerate(zip(X, y, strict=True)):
            if (signed_score := sign * score(x)) <= 0:
                w = [weight + sign * value for weight, value in zip(w, x, strict=True)]
                b += sign * fit_bias
                if (now := standing()) < best:
                    best, pocket = now, (w, b, len(log) + 1)
                log.append((row, signed_score, w, b, now[0], best[0]))
        if len(log) == updates_before:
            return log, pocket, epoch
    return log, pocket, max_epochs


def noisy_set(seed, size, noise=0.1):
    """Values in tenths, so that scores of 0 and near-ties are common."""
    random = np.random.default_rng(seed)
    X = random.integers(-9, 10, (size, 3)) / 10
    flipped = random.random(size) < noise
    return X, np.where((X @ [1, -2, 0.5] > 0.01) ^ flipped, 1, -1)


def outcome(result):
    last = result.weights.tolist(), result.bias, result.errors, result.updates, result.epochs
    return last, result.pocket_weights.tolist(), result.pocket_bias, result.pocket_update


@pytest.mark.parametrize("fit_bias", [True, False])
@pytest.mark.parametrize(("size", "noise"), [(12, 0), (30, 0), (40, 0.2), (300, 0.03)])
def test_equals_the_naive_algorithm(size, noise, fit_bias):
    for seed in range(3):
        X, y = noisy_set(seed, size, noise)
        log, pocket, epochs = naive_fit(X.tolist(), y.tolist(), fit_bias, max_epochs=6)
        result = fit(X, y, fit_bias, max_epochs=6, trace=True)
        for updates in result.trace, result.trace[:]:
            assert [each._replace(weights=each.weights.tolist()) for each in updates] == log
        assert outcome(result) == ((*log[-1][2:5], len(log), epochs), *pocket)


@pytest.mark.parametrize("order", ["cycle", "shuffle", "random-mistake"])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_neither_slicing_nor_giving_up_on_a_count_changes_the_result(order, noise, monkeypatch):
    X, y = noisy_set(1, 1500, noise)
    whole = fit(X, y, order=order, seed=3, max_epochs=3, trace=True)
    monkeypatch.setattr(fitting, "SLICE_UPDATES", 3)
    monkeypatch.setattr(fitting, "SLICE_VISITS", 101)
    assert outcome(fit(X, y, order=order, seed=3, max_epochs=3)) == outcome(whole)


def test_shuffle_is_one_order_fixed_in_advance():
    X, y = noisy_set(0, 60)
    order = np.random.default_rng(5).permutation(60)
    shuffled = fit(X, y, order="shuffle", seed=5, max_epochs=20)
    assert outcome(shuffled) == outcome(fit(X[order], y[order], max_epochs=20))
    assert outcome(shuffled) != outcome(fit(X, y, order="shuffle", seed=6, max_epochs=20))


def test_a_random_mistake_is_a_fair_pick_among_the_mistakes():
    X, y = [[1]] * 4 + [[-1]] * 2 + [[1]] + [[-1]], [1, 1, 1, 1, 1, 1, 0, 0]
    options = {"initial_weights": [1], "order": "random-mistake", "max_updates": 1, "trace": True}
    picks = Counter(fit(X, y, seed=seed, **options).trace[0].row for seed in range(900))
    assert picks.keys() == {4, 5, 6}
    assert all(250 < count < 350 for count in picks.values())


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"max_updates": 0}, ("max_updates", 0, 0)),
        ({"max_updates": 4}, ("max_updates", 4, 1)),
        ({"max_updates": 5}, ("max_updates", 5, 2)),
        ({"max_epochs": 3}, ("max_epochs", 12, 3)),
        ({"max_epochs": 3, "order": "random-mistake"}, ("max_epochs", 12, 3)),
        ({"max_epochs": None, "max_updates": 9000}, ("max_updates", 9000, 2250)),
    ],
)
def test_limits(limits, expected):
    result = fit(*XOR, **limits)
    assert (result.stopped, result.updates, result.epochs) == expected
    assert not result.converged


def test_a_limit_met_by_the_last_update_needed_still_converges():
    free = fit(*AND)
    assert outcome(fit(*AND, max_updates=free.updates)) == outcome(free)
    assert fit(*AND, max_epochs=free.epochs - 1).converged
    assert not fit(*AND, max_updates=free.updates - 1).converged


def test_a_start_that_separates_is_left_alone():
    start = np.array([1.0, 1.0])
    result = fit(*AND, initial_weights=start, initial_bias=-1.5, trace=True)
    assert outcome(result) == (([1, 1], -1.5, 0, 0, 1), [1, 1], -1.5, 0)
    assert result.converged
    assert list(result.trace) == []
    fit(*XOR, initial_weights=start)
    assert start.tolist() == [1, 1]


def test_without_fit_bias_the_bias_stays_where_it_started():
    result = fit(*AND, fit_bias=False, initial_bias=-1.5)
    assert (result.converged, result.bias, result.weights.tolist()) == (True, -1.5, [1, 1])


def test_a_score_of_zero_is_a_mistake_but_for_the_negative_label_no_error():
    X, y = [[0], [1]], [0, 1]
    result = fit(X, y, initial_weights=[1], trace=True)
    assert result.trace.initial_errors == 0
    assert result.trace[0].signed_score == 0
    assert (result.pocket_update, result.pocket_bias) == (result.updates, result.bias)
    assert result.closest.score > 0


def test_weights_of_zero_have_no_boundary_to_be_close_to():
    assert fit(*XOR, max_updates=0).closest.distance == math.inf


def test_watch_sees_progress_and_can_end_the_run():
    seen = []

    def watch(progress):
        seen.append(progress)
        return len(seen) == 3

    result = fit(*XOR, max_epochs=None, watch=watch)
    assert result.stopped == "interrupted"
    assert seen[0].updates < seen[-1].updates
    assert seen[-1] == (result.updates, result.epochs, result.pocket_errors)


ENDLESS = """
import signal, threading
from pocketron import fit
signal.signal(signal.SIGINT, signal.default_int_handler)
X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
fit(X, y)
threading.Timer(0.3, print, ["running"], {"flush": True}).start()
fit(X, y, max_epochs=None)
"""


def test_ctrl_c_interrupts_an_endless_fit():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", ENDLESS], **pipes) as process:
        try:
            assert process.stdout.readline() == "running\n"
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert errors.endswith("KeyboardInterrupt\n")


def test_mostly_empty_rows_give_the_pocket_that_counting_by_hand_does():
    random = np.random.default_rng(0)
    X, y = np.eye(200)[random.integers(200, size=300)], random.random(300) < 0.5
    result = fit(X, y, max_epochs=3, trace=True)
    wrong = [((X @ each.weights + each.bias > 0) != y).sum() for each in result.trace]
    assert (result.predict(X) != y).sum() == min(wrong)
