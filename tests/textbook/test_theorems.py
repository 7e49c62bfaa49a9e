"""The textbook's claims, on seeded random sets."""

import numpy as np
import pytest

from pocketron import certify, fit

ORDERS = ["cycle", "shuffle", "random-mistake"]
SLACK = 1 + 1e-9


def separable_set(seed, fit_bias):
    random = np.random.default_rng(seed)
    width = random.integers(1, 9)
    X = random.normal(size=(random.integers(40, 200), width))
    normal = random.normal(size=width)
    distances = X @ normal / np.linalg.norm(normal) + fit_bias * random.uniform(-0.5, 0.5)
    kept = np.abs(distances) > random.uniform(0.02, 0.3)
    return X[kept] * random.uniform(0.3, 5), distances[kept] > 0


@pytest.fixture(params=[(order, bias) for order in ORDERS for bias in (True, False)], ids=str)
def runs(request):
    """Each run's weights after every update, with the bias appended, and its certificate."""
    order, fit_bias = request.param
    found = []
    for seed in range(40):
        X, y = separable_set(seed, fit_bias)
        result = fit(X, y, fit_bias, order=order, seed=seed, max_epochs=100_000, trace=True)
        assert result.converged
        vectors = np.column_stack([result.trace.weights, result.trace.biases])
        found.append((vectors, certify(X, y, fit_bias)))
    return found


def test_updates_never_exceed_the_bound(runs):
    for vectors, certificate in runs:
        assert 0 < len(vectors) <= certificate.bound * SLACK


def test_the_weights_grow_no_faster_than_the_root_of_t(runs):
    for vectors, certificate in runs:
        t = np.arange(1, len(vectors) + 1)
        assert ((vectors**2).sum(axis=1) <= t * certificate.radius**2 * SLACK).all()


def test_the_weights_turn_toward_the_best_separator(runs):
    for vectors, certificate in runs:
        t = np.arange(1, len(vectors) + 1)
        best = np.append(certificate.weights, certificate.bias)
        cosines = vectors @ best / np.linalg.norm(vectors, axis=1) / np.linalg.norm(best)
        assert (cosines * SLACK >= np.sqrt(t) * certificate.margin / certificate.radius).all()


def test_the_bound_from_any_start_holds():
    past_the_zero_start_bound = 0
    for seed in range(60):
        X, y = separable_set(seed, fit_bias=True)
        *weights, bias = np.random.default_rng(seed).normal(size=X.shape[1] + 1) * 10 ** (seed % 4)
        result = fit(X, y, initial_weights=weights, initial_bias=bias, max_epochs=None)
        certificate = certify(X, y)
        assert result.updates <= certificate.bound_from(weights, bias) * SLACK
        past_the_zero_start_bound += result.updates > certificate.bound
    assert past_the_zero_start_bound


def test_the_bound_is_met_exactly_by_perpendicular_rows():
    X, y = np.eye(12), np.arange(12) % 2
    assert fit(X, y, fit_bias=False).updates == 12
    assert certify(X, y, fit_bias=False).bound == pytest.approx(12)


@pytest.mark.parametrize("order", ORDERS)
def test_the_pockets_errors_never_rise_and_never_exceed_the_last_weights(order):
    for seed in range(15):
        X, y = separable_set(seed, fit_bias=True)
        y ^= np.random.default_rng(seed).random(len(y)) < seed / 30
        errors = []
        for updates in range(40):
            result = fit(X, y, order=order, seed=seed, max_updates=updates)
            errors.append((result.predict(X) != y).sum())
            assert errors[-1] == result.pocket_errors <= result.errors
            assert result.errors == (result.predict(X, use="current") != y).sum()
        assert errors == sorted(errors, reverse=True)
