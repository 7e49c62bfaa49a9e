from collections import Counter

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import linprog
from sklearn import datasets

from pocketron import certify
from pocketron.textbook import certificate as module


def slab(size, width, margin):
    """Rows of length at most about 1 whose best margin is known, and the separator that has it."""
    random = np.random.default_rng(0)
    normal = random.normal(size=width)
    normal /= np.linalg.norm(normal)
    X = random.normal(size=(size, width))
    X /= np.linalg.norm(X, axis=1).max()
    pairs = 4 * width  # facing each other across the plane, they pin it
    X[:pairs] = X[pairs : 2 * pairs] = X[:pairs] - np.outer(X[:pairs] @ normal, normal)
    y = np.where(X @ normal > 0, 1, -1)
    y[:pairs], y[pairs : 2 * pairs] = 1, -1
    order = random.permutation(size)
    return (X + np.outer(y * margin, normal))[order], y[order], normal


@pytest.mark.parametrize("margin", [1e-1, 1e-3, 1e-6, 1e-8])
def test_finds_a_known_margin_in_50_000_rows_of_50_features(margin):
    X, y, normal = slab(50_000, 50, margin)
    certificate = certify(X, y)
    assert certificate.margin == approx(margin, rel=1e-5)
    assert certificate.margin <= certificate.margin_ceiling == approx(margin, rel=1e-5)
    assert certificate.weights == approx(normal, abs=1e-5)
    scores = y * (X @ certificate.weights + certificate.bias)
    assert scores.min() == approx(certificate.margin, rel=1e-6)
    assert scores[list(certificate.support)] == approx(margin, rel=1e-5)


def test_one_wrong_row_in_50_000_is_found_and_named():
    X, y, normal = slab(50_000, 50, 1e-3)
    X[123], y[123] = 0.01 * normal, -1
    certificate = certify(X, y)
    assert certificate.separable is False
    assert 123 in certificate.support
    assert len(certificate.support) <= 52


@pytest.mark.parametrize("margin", [1e-10, 1e-12, 1e-13])
def test_a_margin_near_rounding_is_bracketed_or_undecided_but_never_denied(margin):
    X, y, _ = slab(2000, 10, margin)
    certificate = certify(X, y)
    assert certificate.separable is not False
    if certificate.separable:
        assert certificate.margin <= margin * 1.01
        assert certificate.margin_ceiling >= margin * 0.99


@pytest.mark.parametrize("fit_bias", [True, False])
def test_agrees_with_a_linear_program_on_small_sets_full_of_ties_in_any_units(fit_bias):
    random, verdicts = np.random.default_rng(0), Counter()
    for _ in range(150):
        size, width = random.integers(3, 16), random.integers(1, 8)
        X = random.integers(-2, 3, (size, width))
        y = np.append([1, -1], random.choice([1, -1], size - 2))
        signed = (np.column_stack([X, np.ones(size)]) if fit_bias else X) * y[:, None]
        program = linprog(np.zeros(signed.shape[1]), -signed, -np.ones(size), bounds=(None, None))
        for rows in X, X / 10 + 3.3 * fit_bias, X * 10.0 ** random.integers(-9, 9, width):
            assert certify(rows, y, fit_bias).separable is (program.status == 0)
        verdicts[program.status == 0] += 1
    assert min(verdicts[True], verdicts[False]) > 30


@pytest.mark.parametrize(
    ("X", "y", "separable"),
    [
        ([[1.7e9], [1.7e9 + 1], [1.7e9 + 2]], [0, 0, 1], True),  # timestamps
        ([[0], [1e-300]], [0, 1], True),
        ([[0], [1], [1e20]], [0, 1, 1], True),
        ([[0], [1], [1e20]], [0, 1, 0], False),
        ([[0, 0.1], [0.1, 0.2], [0.2, 0.3]], [0, 1, 0], False),  # in line, but for rounding
        ([[0], [0]], [0, 1], False),
        ([[0], [1], [np.nextafter(1, 2)]], [0, 0, 1], None),
    ],
)
def test_awkward_numbers(X, y, separable):
    assert certify(X, y).separable is separable


def test_the_bias_can_decide_it():
    X, y = [[1], [2]], [0, 1]
    assert certify(X, y).separable is True
    assert certify(X, y, fit_bias=False).separable is False
    through_zero = certify([[-3], [2]], y, fit_bias=False)
    assert (through_zero.radius, through_zero.margin, through_zero.bias) == approx((3, 2, 0))


def test_unscaled_real_data_with_a_hair_of_a_margin():
    certificate = certify(*datasets.load_breast_cancer(return_X_y=True))
    assert certificate.margin < 1e-8 * certificate.radius
    assert certificate.margin == approx(certificate.margin_ceiling, rel=1e-5)


def test_columns_computed_from_others_do_not_leave_it_undecided():
    X, y = datasets.make_classification(2000, 20, n_redundant=10, random_state=0)
    assert certify(X, y).separable is False


def out_of_iterations(system, target, maxiter):
    raise RuntimeError("Maximum number of iterations reached.")


def one_row_is_the_answer(system, target, maxiter):
    return np.eye(system.shape[1])[system.shape[1] // 2], 0.0


@pytest.mark.parametrize("solver", [out_of_iterations, one_row_is_the_answer])
@pytest.mark.parametrize("y", [[0, 0, 0, 1], [0, 1, 1, 0]])
def test_a_failing_or_wrong_solver_leaves_it_undecided(solver, y, monkeypatch):
    monkeypatch.setattr(module, "nnls", solver)
    certificate = certify([[0, 0], [0, 1], [1, 0], [1, 1]], y)
    assert (certificate.separable, certificate.verdict) == (None, "undecided")
    assert certificate.bound is None
