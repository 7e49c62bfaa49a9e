import copy
import pickle
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import checks, compose, datasets, ensemble, evaluate, metrics, multiclass, preprocessing

from pocketron import InputError, PocketPerceptron
from tests.support.samples import gaussian, mixed, trained


@pytest.mark.parametrize(
    "settings", [{}, {"multiclass": True}, {"rule": "passive-aggressive"}], ids=str
)
def test_rivers_checks_pass_with_none_skipped(settings):
    model = PocketPerceptron(**settings)
    assert not model._unit_test_skips()
    assert "check_learn_many_matches_learn_one" in {c.__name__ for c in checks.yield_checks(model)}
    checks.check_estimator(model)


@pytest.mark.parametrize(
    "model",
    [
        PocketPerceptron(),
        preprocessing.StandardScaler() | PocketPerceptron(scale=False),
        compose.Discard("age_of_domain") | PocketPerceptron(),
        ensemble.BaggingClassifier(PocketPerceptron(), n_models=3, seed=1),
        ensemble.AdaBoostClassifier(PocketPerceptron(), n_models=3, seed=1),
        ensemble.VotingClassifier([PocketPerceptron(use=use) for use in ("pocket", "average")]),
    ],
    ids=str,
)
def test_it_works_within_river(model):
    assert (
        evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy()).get() > 0.8
    )


def test_one_against_the_rest():
    model = multiclass.OneVsRestClassifier(PocketPerceptron())
    score = evaluate.progressive_val_score(datasets.ImageSegments(), model, metrics.Accuracy())
    assert score.get() > 0.75


def test_the_metrics_equal_rivers():
    model = PocketPerceptron(classes=[False, True])
    kinds = (
        metrics.Accuracy,
        metrics.Precision,
        metrics.Recall,
        metrics.F1,
        metrics.BalancedAccuracy,
    )
    theirs = metrics.base.Metrics([kind() for kind in kinds])
    evaluate.progressive_val_score(datasets.Phishing(), model, theirs)
    names = ["accuracy", "precision", "recall", "f1", "balanced_accuracy"]
    assert [model.metrics["served"][name] for name in names] == pytest.approx(theirs.get())


def test_a_clone_of_a_trained_model_is_fresh():
    model = trained(mixed(50), classes=("fine", "fraud"), fields={"country": "category"})
    clone = model.clone()
    assert (clone.counters["samples"], repr(clone)) == (0, repr(model))


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.deepcopy,
        lambda model: pickle.loads(pickle.dumps(model)),
        lambda model: model.clone(include_attributes=True),
        lambda model: PocketPerceptron.from_export(model.export()),
    ],
)
def test_a_copy_goes_on_as_if_it_never_moved(duplicate):
    samples = mixed(600)
    original = trained(samples[:300])
    moved = duplicate(original)
    for sample in samples[300:]:
        moved.learn_one(sample["x"], sample["y"])
    assert moved.export() == trained(samples).export()
    assert original.counters["samples"] == 300


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("with_text", [False, True])
def test_frames_equal_their_rows(frame, with_text):
    X, y = gaussian(200, width=3)
    columns = {"b": X[:, 0].tolist(), "a": [None, *X[1:, 1]], "flag": (X[:, 2] > 0).tolist()}
    if with_text:
        columns["city"] = ["Oslo", None, "Bergen", "Oslo"] * 50
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    labels = np.where(y, "yes", "no").tolist()
    one = trained({"x": x, "y": label} for x, label in zip(rows, labels, strict=True))
    many = PocketPerceptron()
    many.learn_many(frame(columns), frame({"y": labels})["y"])

    assert many.export() == one.export()
    assert np.asarray(many.predict_many(frame(columns))).tolist() == [*map(one.predict_one, rows)]
    chances = np.asarray(many.predict_proba_many(frame(columns))["yes"]).tolist()
    assert chances == [one.predict_proba_one(x)["yes"] for x in rows]


def test_a_pandas_index_is_kept():
    X = pd.DataFrame({"a": [1.0, -1.0]}, index=["p", "q"])
    model = PocketPerceptron()
    model.learn_many(X, pd.Series([True, False], index=X.index))
    assert (
        list(model.predict_many(X).index) == list(model.predict_proba_many(X).index) == ["p", "q"]
    )


@pytest.mark.parametrize("dtype", [np.float32, np.int16, object])
def test_arrays_of_any_type_and_layout_equal_their_rows(dtype):
    X, y = gaussian(100, width=12)
    X = np.asfortranarray((X * 10).astype(dtype))
    many = PocketPerceptron(fields={"3": "ignore"})
    many.learn_many(X, y.astype(int), w=2)
    rows = ({"x": x, "y": int(label), "w": 2} for x, label in zip(X, y, strict=True))
    assert many.export() == trained(rows, fields={"3": "ignore"}).export()


@pytest.mark.parametrize(
    ("X", "y", "w", "message"),
    [
        (np.ones(3), [0, 1, 0], None, "two-dimensional"),
        (np.ones((3, 2)), [0, 1], None, "not as many labels"),
        (np.ones((2, 2)), np.array([0, np.nan]), None, "sample 2 .* label 'y' is missing"),
        (np.ones((2, 2)), pd.Series(["a", None]), None, "sample 2 .* label 'y' is missing"),
        (np.ones((2, 2)), pd.array([0, None]), None, "sample 2 .* label 'y' is missing"),
        (np.ones((400, 2)), np.arange(400), None, "sample 3 .* third"),
        (np.ones((2, 2)), [0, 1], np.array([1, -1]), "sample 2 .* weight"),
        (np.array([[1, 2], [3, np.inf]]), [0, 1], None, "sample 2 .* field '1' is inf"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], None, "same name"),
    ],
)
def test_a_bad_batch_changes_nothing(X, y, w, message):
    model = PocketPerceptron()
    with pytest.raises(InputError, match=message):
        model.learn_many(X, y, w)
    assert model.export() == PocketPerceptron().export()


def test_a_counter_does_not_make_up_absent_features():
    model = trained([{"x": {"a": 1, "b": 2}, "y": i % 2} for i in range(5)])
    model.learn_one(Counter(a=1, c=1), 1)
    assert list(model.weights) == ["a", "b", "c"]


def test_threads_may_predict_at_once():
    X, y = gaussian(3000)
    model = trained({"x": x, "y": label} for x, label in zip(X.tolist(), y, strict=True))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict_one, X.tolist())) == model.predict_many(X).tolist()


@pytest.mark.parametrize("statement", ["import pocketron", "from pocketron.cli.app import app"])
def test_heavy_libraries_load_only_when_needed(statement):
    code = f"{statement}; import sys; print({{'fastapi', 'redis', 'river'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
