import pandas as pd
import pytest
from river.feature_extraction import BagOfWords
from scipy import sparse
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
    assert {it["check_name"]: it["exception"] for it in results if it["status"] == "failed"} == {}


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
