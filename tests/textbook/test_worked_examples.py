"""Right answers that come from outside the project."""

import numpy as np
import pytest
from pytest import approx
from river import datasets, linear_model
from sklearn.datasets import make_classification

from pocketron import certify, fit

# From C. Cornwell's perceptron slides.
SEVEN = [(-1, 3), (-1, -0.3), (3, -1), (0.7, 0.3), (0.5, 0.9), (0, 0.6), (0, 1.7)]
LABELS = [-1, -1, 1, 1, 1, 1, -1]
XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def test_seven_points_update_by_update():
    result = fit(SEVEN, LABELS, initial_weights=[0, 0.1], trace=True)
    table = [(each.row, each.signed_score, *each.weights, each.bias) for each in result.trace]
    assert np.array(table) == approx(
        np.array(
            [
                (0, -0.30, 1, -2.9, -1),
                (3, -1.17, 1.7, -2.6, 0),
                (4, -1.49, 2.2, -1.7, 1),
                (5, -0.02, 2.2, -1.1, 2),
                (6, -0.13, 2.2, -2.8, 1),
                (4, -0.42, 2.7, -1.9, 2),
            ]
        )
    )
    assert (result.converged, result.updates, result.epochs, result.errors) == (True, 6, 3, 0)
    assert [*result.weights, result.bias] == approx([2.7, -1.9, 2])
    assert result.predict(SEVEN).tolist() == LABELS


def test_seven_points_bound():
    certificate = certify(SEVEN, LABELS)
    assert certificate.separable is True
    assert certificate.radius == approx(3.316625, abs=1e-6)
    assert certificate.margin == approx(0.218735, abs=1e-6)
    assert certificate.bound == approx(229.909, abs=1e-3)


def test_fifty_points_and_their_closest_row():
    X, y = make_classification(
        n_samples=50,
        n_features=2,
        n_redundant=0,
        n_classes=2,
        class_sep=2,
        n_clusters_per_class=1,
        random_state=666,
    )
    result = fit(X, np.where(y == 0, 1, -1), fit_bias=False)
    assert (result.updates, result.errors, result.bias) == (2, 0, 0)
    assert result.weights == approx([2.95108238, 0.53659625], abs=1e-8)
    assert result.closest == approx((49, 1.94312939, 0.64782415), abs=1e-8)


def test_one_pass_over_phishing_equals_rivers_perceptron():
    X, y = zip(*datasets.Phishing(), strict=True)
    oracle = linear_model.Perceptron()
    for x, label in zip(X, y, strict=True):
        oracle.learn_one(x, label)
    result = fit(X, y, max_epochs=1, trace=True)
    assert dict(zip(result.features, result.weights, strict=True)) == oracle.weights
    assert result.bias == oracle.intercept
    wrong = [each for each in result.trace if each.signed_score < 0 or y[each.row]]
    assert (result.updates, len(wrong)) == (217, 205)


@pytest.mark.parametrize(
    ("X", "y", "order", "best"),
    [
        (*XOR, "cycle", 2),  # in this order it goes round four weights, none of them better
        (*XOR, "random-mistake", 1),
        ([[1, 2], [1, 2]], ["a", "b"], "cycle", 1),
    ],
)
def test_what_no_line_separates_ends_with_the_pockets_best(X, y, order, best):
    result = fit(X, y, order=order, seed=0)
    assert (result.converged, result.stopped, result.epochs) == (False, "max_epochs", 1000)
    assert result.pocket_errors == best == (result.predict(X) != y).sum()
    certificate = certify(X, y)
    assert (certificate.separable, certificate.verdict) == (False, "not separable")
    assert certificate.support == tuple(range(len(X)))
    assert certificate.margin is certificate.bound is certificate.weights is None
