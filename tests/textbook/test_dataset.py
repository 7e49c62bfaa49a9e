"""What `fit` and `certify` take, and how they refuse the rest."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from pocketron import InputError, certify, fit

ROWS, LABELS = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]
COLUMNS = {"a": [0, 0, 1, 1], "b": [False, True, False, True]}


@pytest.mark.parametrize(
    "X",
    [
        tuple(map(tuple, ROWS)),
        np.array(ROWS, dtype=np.uint8),
        np.array(ROWS, dtype=bool),
        np.array(ROWS, dtype=np.float16),
        np.array(ROWS, dtype=object),
        np.asfortranarray(ROWS, dtype=float),
        list(np.array(ROWS)),
        [[Decimal(value) for value in row] for row in ROWS],
        sparse.csr_array(ROWS),
        [{"a": 0}, {"b": 1}, {"a": 1}, {"b": 1, "a": 1}],
        pd.DataFrame(ROWS, index=[9, 3, 5, 1]),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pl.DataFrame(COLUMNS),
    ],
)
def test_every_form_of_rows_gives_one_result(X):
    result = fit(X, LABELS)
    assert (result.weights.tolist(), result.bias) == ([3, 2], -4)
    assert result.predict(X).tolist() == LABELS
    assert certify(X, LABELS).bound == pytest.approx(51)


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([-1, -1, -1, 1], (-1, 1)),
        ([False, 0, "0", True], (False, True)),
        (np.array([2.0, 2.0, 2.0, 10.0]), (2, 10)),
        (np.array([[0], [0], [0], [1]]), (0, 1)),
        ([7, 7, 7, "other"], (7, "other")),
        (pd.Series(["ham", "ham", "ham", "spam"], dtype="category"), ("ham", "spam")),
        (pd.DataFrame({"y": LABELS}), (0, 1)),
        (pl.Series(["no", "no", "no", "yes"]), ("no", "yes")),
    ],
)
def test_any_two_labels_and_the_last_is_positive(y, classes):
    result = fit(ROWS, y)
    assert result.weights.tolist() == [3, 2]
    assert repr(result.classes) == repr(tuple(result.predict([[0, 0], [1, 1]]).tolist()))
    assert repr(result.classes) == repr(classes)


@pytest.mark.parametrize("procedure", [fit, certify])
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (ROWS, ["a"] * 4, "every row has the label 'a'"),
        ([], [], "there are no rows"),
        (np.empty((0, 3)), [], "there are no rows"),
        (pd.DataFrame({"a": []}), [], "there are no rows"),
        ([[], []], [0, 1], "no features"),
        ([[1, 2], [3]], [0, 1], r"index 1\): the rows are ragged: this one has 1 .* first has 2"),
        (ROWS, ["a", "b", "a", "c"], r"index 3\): 'c' is a third label, after 'a' and 'b'"),
        (ROWS, [0, 1], "4 rows but y has 2 labels"),
        (ROWS, [0, 1, None, 1], r"index 2\): the label 'y' is missing"),
        (ROWS, [0, 1, 0.5, 1], "the label 'y' is 0.5"),
        (ROWS, "abab", "y is 'abab'"),
        ([1, 2], [0, 1], "give a list of numbers, even for one feature"),
        (["12", "34"], [0, 1], "the row is '12'"),
        (None, [0, 1], "X is None"),
        (COLUMNS, LABELS, "give a list of rows"),
        (np.ones((2, 2, 2)), [0, 1], "give a number"),
        (np.array([[1, 2], [3, np.nan]]), [0, 1], r"index 1\): feature '1' is missing"),
        (np.ma.array([[1], [2]], mask=[[0], [1]]), [0, 1], "is missing"),
        (pl.DataFrame({"age": [1, None]}), [0, 1], "feature 'age' is missing"),
        (pd.DataFrame({"age": pd.array([1, None])}), [0, 1], "feature 'age' is missing"),
        (pd.DataFrame({"city": ["Oslo", "Rome"]}), [0, 1], "feature 'city' is 'Oslo'"),
        (pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]), [0, 1], "column"),
        (np.array([[date(2020, 1, 1)]] * 2, dtype="M8[ns]"), [0, 1], "give a number"),
        (np.array([[1j], [2]]), [0, 1], "is 1j"),
        ([[1], [np.inf]], [0, 1], "over the limit of 1e"),
        ([[1], [-(10**400)]], [0, 1], "over the limit of 1e"),
    ],
)
def test_bad_data_is_refused_by_its_cause(procedure, X, y, message):
    with pytest.raises(InputError, match=message):
        procedure(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": "random"}, "'order' is 'random'"),
        ({"max_epochs": 0}, "'max_epochs' is 0"),
        ({"max_updates": 2.5}, "'max_updates' is 2.5"),
        ({"seed": -1}, "'seed' is -1"),
        ({"fit_bias": "no"}, "'fit_bias' is 'no'"),
        ({"initial_weights": [1]}, "1 weights for 2 features"),
        ({"initial_weights": {"z": 1}}, "names 'z', which is no feature"),
        ({"initial_weights": [1, np.nan]}, "an initial weight is missing"),
        ({"initial_bias": "1"}, "'initial_bias' is '1'"),
    ],
)
def test_bad_options_are_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        fit(ROWS, LABELS, **options)


def test_named_features_are_matched_by_name():
    start = {"initial_weights": {"b": 1}, "max_updates": 0}
    result = fit(pd.DataFrame(COLUMNS), LABELS, **start)
    assert (result.features, result.weights.tolist()) == (("a", "b"), [0, 1])
    assert result.scores(pl.DataFrame({"id": ["x"], "b": [5], "a": [7]})).tolist() == [5]
    assert result.scores([{"b": 5, "a": 7}, {}]).tolist() == [5, 0]
    assert result.predict([]).tolist() == []
    for X, message in [
        (pd.DataFrame({"a": [1], "c": [1]}), "no column 'b'"),
        ([{"c": 1}], "no feature 'c'"),
        ([[1, 2, 3]], "3 features but the fit has 2"),
    ]:
        with pytest.raises(InputError, match=message):
            result.predict(X)


def test_numbered_columns_are_matched_by_name_too():
    frame = pd.DataFrame(ROWS)
    assert fit(frame, LABELS).scores(frame[[1, 0]]).tolist() == [-4, -2, -1, 1]
