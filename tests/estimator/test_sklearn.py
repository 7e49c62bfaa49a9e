import numpy as np
import pandas as pd
import pytest
from river.feature_extraction import BagOfWords
from scipy import sparse
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from pocketron import PocketPerceptron
from pocketron.sklearn import PocketPerceptronClassifier
from tests.support.jobs import payments


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("use", ["auto", "blend"])
def test_scikit_learns_checks(use):
    results = check_estimator(PocketPerceptronClassifier(use=use), on_fail=None)
    failed = {it["check_name"]: it["exception"] for it in results if it["status"] == "failed"}
    # As in scikit-learn's own online learners, one step of weight 2 is not two steps.
    for form in "dense", "sparse":
        del failed[f"check_sample_weight_equivalence_on_{form}_data"]
    assert failed == {}


RANDOM = np.random.default_rng(0)
X = RANDOM.normal(5, 1, (300, 4)) * (RANDOM.random((300, 4)) < 0.7)
Y = X[:, 0] > X[:, 1]
HOLDERS = {
    "array": np.array,
    "frame": lambda X: pd.DataFrame(X, columns=list("abcd")),
    "sparse": sparse.csr_array,
    "sparse frame": lambda X: HOLDERS["frame"](X).astype(pd.SparseDtype(float, 0)),
    "partly sparse": lambda X: HOLDERS["frame"](X).astype({"a": pd.SparseDtype(float, 0)}),
}


@pytest.mark.filterwarnings("ignore:.*feature names")
@pytest.mark.parametrize("fitted", HOLDERS)
def test_the_same_values_get_the_same_answers_whatever_holds_them(fitted):
    model = PocketPerceptronClassifier().fit(HOLDERS[fitted](X), Y)
    expected = model.predict_proba(HOLDERS[fitted](X))
    assert model.score(HOLDERS[fitted](X), Y) > 0.9
    for hold in HOLDERS.values():
        assert model.predict_proba(hold(X)) == pytest.approx(expected)


def test_a_wide_sparse_matrix_may_be_asked_dense():
    wide = sparse.random_array((200, 300), density=0.05, random_state=0).tocsr()
    model = PocketPerceptronClassifier().fit(wide, wide[:, :20].sum(axis=1) > 0.3)
    assert (model.predict_proba(wide.toarray()) == model.predict_proba(wide)).all()


@pytest.mark.filterwarnings("ignore:.*feature names")
def test_a_frame_with_strings_may_be_asked_as_an_array():
    frame = pd.DataFrame({"plan": ["free", "paid", None] * 30, "months": [1.5, 9, 2] * 30})
    model = PocketPerceptronClassifier().fit(frame, [1, 0, 1] * 30)
    assert (model.predict_proba(frame.to_numpy()) == model.predict_proba(frame)).all()


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_row_of_weight_zero_is_left_out(method):
    weights = RANDOM.integers(0, 3, len(Y))
    weighed, cut = PocketPerceptronClassifier(), PocketPerceptronClassifier()
    getattr(weighed, method)(X, Y, sample_weight=weights)
    getattr(cut, method)(X[weights > 0], Y[weights > 0], sample_weight=weights[weights > 0])
    assert weighed.model_.export() == cut.model_.export()


def test_weights_decide_between_rows_that_disagree():
    both, labels = np.vstack([X, X]), np.concatenate([Y, ~Y])
    for weights, truth in ((99, 1), Y), ((1, 99), ~Y):
        model = PocketPerceptronClassifier().fit(both, labels, np.repeat(weights, len(Y)))
        assert model.score(X, truth) > 0.8


def test_a_class_weight_for_no_label_is_refused():
    with pytest.raises(ValueError, match="'fraud', which is no label"):
        PocketPerceptronClassifier(class_weight={"fraud": 9}).fit(X, Y)


def test_a_grid_search_on_a_frame_with_strings():
    xs, ys = zip(*payments(1500, rate=0.3), strict=True)
    search = GridSearchCV(
        PocketPerceptronClassifier(), {"use": ["auto", "blend"]}, scoring="roc_auc"
    )
    search.fit(pd.DataFrame(xs), ["fraud" if y else "fine" for y in ys])
    assert search.best_score_ > 0.75
    assert set(search.predict(pd.DataFrame(xs))) == {"fine", "fraud"}


def test_a_sparse_matrix_is_never_made_dense():
    matrix = sparse.coo_array(([2.0, 3.0], ([0, 1], [5, 10**12])), shape=(2, 10**12 + 1))
    sparsely, by_rows = PocketPerceptron(), PocketPerceptron()
    sparsely.learn_many(matrix, [0, 1])
    by_rows.learn_many([{5: 2.0}, {10**12: 3.0}], [0, 1])
    assert sparsely.export() == by_rows.export()


def test_a_bag_of_words_pipeline_learns_many():
    texts, labels = pd.Series(["win a prize", "lunch at noon"] * 5), pd.Series([True, False] * 5)
    pipeline = BagOfWords() | PocketPerceptron()
    pipeline.learn_many(texts, labels)
    assert pipeline.predict_many(texts).tolist() == labels.tolist()


def test_fit_does_not_learn_ids_by_heart():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"a": random.normal(size=3000), "user": random.integers(1000, size=3000)})
    y = random.random(3000) < 1 / (1 + np.exp(-1.5 * X["a"]))
    X["user"] = "u" + X["user"].astype(str)
    losses = [
        log_loss(y[2000:], it.fit(X[:2000], y[:2000]).predict_proba(X[2000:]))
        for it in (PocketPerceptronClassifier(passes=passes) for passes in (None, 1, 5))
    ]
    assert losses[0] == losses[1] < 0.8 * losses[2]


def test_the_class_reads_narrow_sparse_data_as_the_dense():
    X, y = np.arange(600).reshape(300, 2) % 4, np.arange(300) % 2
    (model := PocketPerceptron()).learn_many(X, y)
    expected = model.predict_proba_many(X)
    for thin in sparse.csr_array(X), pd.DataFrame(X).astype(pd.SparseDtype(int, 0)):
        assert (np.asarray(model.predict_proba_many(thin)) == expected).all()


@pytest.mark.parametrize("use", ["auto", "pocket"])
@pytest.mark.parametrize("labels", ["two", "the first is positive", "three"])
def test_the_coefficients_give_the_scores(use, labels):
    X = np.random.default_rng(1).uniform([0, 100, -1], [1, 900, 1], (400, 3))
    y = np.digitize(X[:, 0] + X[:, 1] / 800, [1, 1.4] if labels == "three" else [1.1])
    positive = 0 if labels == "the first is positive" else None
    model = PocketPerceptronClassifier(use=use, pos_label=positive).fit(X, y)
    X = 0.9 * X + 0.1 * X.mean(axis=0)  # new values, which are no codes and within range
    scores = model.decision_function(X)
    assert model.coef_.shape == (3 if labels == "three" else 1, 3)
    assert scores == pytest.approx((X @ model.coef_.T + model.intercept_).squeeze())
    winners = scores.argmax(axis=1) if labels == "three" else scores > 0
    assert (winners == model.predict(X)).all()
    assert model.score(X, y) > 0.85


def test_a_model_that_is_no_line_in_its_columns_has_scores_and_no_coefficients():
    frame = pd.DataFrame({"plan": ["free", "paid", None] * 30, "months": [1.5, 9, 2] * 30})
    for model, X in (
        (PocketPerceptronClassifier(), frame),
        (
            PocketPerceptronClassifier(use="blend"),
            frame[["months"]],
        ),
    ):
        assert not hasattr(model, "coef_")
        model.fit(X, [1, 0, 1] * 30)
        assert (model.decision_function(X) > 0).tolist() == [True, False, True] * 30
        assert not hasattr(model, "coef_")
