"""The learner as a scikit-learn classifier. It needs scikit-learn, which nothing else here does."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, _safe_indexing, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from pocketron.estimator import PocketPerceptron
from pocketron.learning import frames
from pocketron.learning.settings import Kind, Rule, Use


class PocketPerceptronClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes arrays, sparse matrices, and data frames with strings, times and gaps as they are.

    `fit` makes `passes` over the rows, each in a new random order; by default five, or one for a
    blend, which would else find each row among its neighbors. `partial_fit` makes one, in order.
    `class_weight` may also be a map of label to weight. The other arguments are those of
    `PocketPerceptron`, which is `model_` once fitted, with labels numbered as in `classes_`.

    >>> PocketPerceptronClassifier().fit([[0], [1], [8], [9]], list("aabb")).predict([[7]]).tolist()
    ['b']
    """

    def __init__(
        self,
        *,
        rule: Rule = "perceptron",
        learning_rate: float | None = None,
        scale: bool = True,
        use: Use = "auto",
        fit_bias: bool = True,
        class_weight: Any = None,
        fields: Mapping[Any, Kind] | None = None,
        max_features: int = 262_144,
        neighbors: int = 1000,
        threshold: float | None = None,
        passes: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.rule = rule
        self.learning_rate = learning_rate
        self.scale = scale
        self.use = use
        self.fit_bias = fit_bias
        self.class_weight = class_weight
        self.fields = fields
        self.max_features = max_features
        self.neighbors = neighbors
        self.threshold = threshold
        self.passes = passes
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._read(X, reset=True), _read_labels(y)
        check_consistent_length(X, y)
        self._start(unique_labels(y))
        random = check_random_state(self.random_state)
        for _ in range(self.passes or (1 if self.use == "blend" else 5)):
            order = random.permutation(len(y))
            self._learn(_safe_indexing(X, order), y[order])
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """The first call needs `classes`, unless its `y` has them all."""
        first = not hasattr(self, "model_")
        X, y = self._read(X, reset=first), _read_labels(y)
        check_consistent_length(X, y)
        if first:
            self._start(unique_labels(y if classes is None else classes))
        self._learn(X, y)
        return self

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.classes_[np.asarray(self.model_.predict_many(self._read(X)), int)]

    def predict_proba(self, X: Any) -> Any:
        check_is_fitted(self)
        return np.asarray(self.model_.predict_proba_many(self._read(X)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _start(self, classes: Any) -> None:
        if len(classes) < 2:
            raise ValueError("y has only one class; give samples of two or more")
        settings = self.get_params()
        del settings["passes"], settings["random_state"]
        if isinstance(self.class_weight, Mapping):
            settings["class_weight"] = None
        self.classes_, numbers = classes, list(range(len(classes)))
        self.model_ = PocketPerceptron(**settings, classes=numbers, multiclass=len(classes) > 2)

    def _learn(self, X: Any, y: Any) -> None:
        if len(unknown := np.setdiff1d(y, self.classes_)):
            raise ValueError(f"y has the label {unknown[0]!r}, which is not among `classes_`")
        numbers, weights = np.searchsorted(self.classes_, y), None
        if isinstance(self.class_weight, Mapping):
            weights = np.array(
                [self.class_weight.get(label, 1.0) for label in self.classes_], float
            )
            weights = weights[numbers] / weights.max()
        self.model_.learn_many(X, numbers, weights)

    def _read(self, X: Any, reset: bool = False) -> Any:
        if frames.as_frame(X) is None:
            return validate_data(
                self, X, reset=reset, accept_sparse="csr", ensure_all_finite="allow-nan"
            )
        return validate_data(self, X, reset=reset, skip_check_array=True)


def _read_labels(y: Any) -> Any:
    if y is None:
        raise ValueError("this classifier requires y to be passed, but the target y is None")
    y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
    check_classification_targets(y)
    return y
