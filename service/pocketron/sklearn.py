"""The learner as a scikit-learn classifier. It needs scikit-learn, which nothing else here does."""

from collections.abc import Iterator, Mapping
from copy import copy
from itertools import compress
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, _safe_indexing, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from pocketron.estimator import PocketPerceptron
from pocketron.learning import frames
from pocketron.learning.batch import Batch, Matrix
from pocketron.learning.entities.history import joined
from pocketron.learning.indexes import BLEND
from pocketron.learning.labels import read_label, two_labels
from pocketron.learning.learner import Learner
from pocketron.learning.reports.types import MulticlassWeights
from pocketron.learning.reports.weights import weights as weights_report
from pocketron.learning.settings import Kind, Rule, Use

_MOST_PASSES = 5
_DENSE_CELLS = 1 << 22  # at a time, where one is filled in


class PocketPerceptronClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes arrays, sparse matrices, and data frames with strings, times and gaps as they are.

    `fit` makes `passes` over the rows, each in a new random order; by default up to five, as long
    as they do no harm to rows held out in a trial. `partial_fit` makes one, in order.
    A row of weight 0 is left out. Whatever holds them, later values are read as the first were:
    columns by position, and a sparse matrix's gaps as zeros.
    `threshold` is for `pos_label`, which must be given unless the labels are booleans or 0 and 1.
    `class_weight` may also be a map of label to weight. The other arguments are those of
    `PocketPerceptron`, which is `model_` once fitted, with labels numbered as in `classes_`.

    >>> PocketPerceptronClassifier().fit([[0], [1], [8], [9]], list("aabb")).predict([[7]]).tolist()
    ['b']
    """

    # How the first X came. A pickle that does not say takes each X as it comes.
    _columns: list[Any] | None = None
    _is_sparse: bool | None = None
    max_entities = 1_000_000  # for a pickle from before there was one
    pos_label = None  # likewise
    history_delay = 0.0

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
        max_entities: int = 1_000_000,
        history_delay: float = 0.0,
        neighbors: int = 1000,
        threshold: float | None = None,
        pos_label: Any = None,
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
        self.max_entities = max_entities
        self.history_delay = history_delay
        self.neighbors = neighbors
        self.threshold = threshold
        self.pos_label = pos_label
        self.passes = passes
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._read(X, reset=True), _read_labels(y)
        check_consistent_length(X, y)
        self._start(unique_labels(y))
        numbers, weights = self._weigh(y, sample_weight)
        if not len(rows := np.flatnonzero(weights)):
            raise ValueError("every sample's weight is zero; give some a weight above that")
        if sample_weight is not None:  # only their ratios matter, and boosting's add up to 1
            weights /= np.mean(_read_weights(sample_weight, len(y))[rows])
        random = check_random_state(self.random_state)
        described = self._enter(X, numbers, rows) if self.model_._model.features.entities else None
        for _ in range(self.passes or self._safe_passes(X, numbers, weights, rows)):
            order = rows[places := random.permutation(len(rows))]
            if described:
                xs = [described[at] for at in places]
                self.model_._model.learn(Batch(xs, numbers[order], weights[order]))
            else:
                self._learn(X, numbers, weights, order)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """The first call needs `classes`, unless its `y` has them all."""
        first = not hasattr(self, "model_")
        X, y = self._read(X, reset=first), _read_labels(y)
        check_consistent_length(X, y)
        if first:
            self._start(unique_labels(y if classes is None else classes))
        numbers, weights = self._weigh(y, sample_weight)
        self._learn(X, numbers, weights, np.flatnonzero(weights))
        return self

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        parts = self._as_first_read(self._read(X))
        return self.classes_[np.concatenate([*map(self.model_.predict_many, parts)]).astype(int)]

    def predict_proba(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._probabilities(self._read(X))

    def decision_function(self, X: Any) -> Any:
        """Each label's score. Of two labels, just that of the last in `classes_`."""
        check_is_fitted(self)
        model, scores = self.model_._model, []
        with model.lock:
            for part in self._as_first_read(self._read(X)):
                xs = self.model_._described(self.model_._inputs(part))
                for x in xs.records() if isinstance(xs, Matrix) else xs:
                    model.predict_one(x)
                    scores.append(_scores(model.learner))
        return self._sign * np.array(scores)

    @property
    def coef_(self) -> Any:
        """Each column's slope, if all are numbers. Codes, gaps and wild values add to the line."""
        return self._line()[0]

    @property
    def intercept_(self) -> Any:
        return self._line()[1]

    @property
    def _sign(self) -> int:
        """The model scores its positive label, which `pos_label` may have made the first."""
        return -1 if self.model_.classes == [1, 0] else 1

    def _line(self) -> tuple[Any, Any]:
        check_is_fitted(self)
        if self.use == "blend":
            raise AttributeError("a blend is not linear, so it has no coef_ or intercept_")
        names = [str(name) for name in self._columns or range(self.n_features_in_)]
        report = self.model_._report(weights_report)
        vectors = report.classes if isinstance(report, MulticlassWeights) else [report]
        for name, field in self.model_.state()["fields"].items():
            if field["kind"] not in ("number", "ignore"):
                raise AttributeError(
                    f"the column {name!r} is no number, so there is no coef_ or intercept_; "
                    "model_.linear_weights has each feature's weight"
                )
        slopes = np.array([[own.weights.get(name, 0.0) for name in names] for own in vectors])
        centers = [report.centers.get(name, 0.0) for name in names]
        intercepts = np.array([own.bias for own in vectors]) - slopes @ centers
        return self._sign * slopes, self._sign * intercepts

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _probabilities(self, X: Any) -> Any:
        found = np.concatenate([*map(self.model_.predict_proba_many, self._as_first_read(X))])
        return found[:, np.argsort(self.model_.classes or ())]  # the model has the positive last

    def _safe_passes(self, X: Any, numbers: Any, weights: Any, rows: Any) -> int:
        """With ids or words, a second pass can learn noisy labels by heart."""
        if self.use == "blend":  # it would find each row among its neighbors
            return 1
        trial, random = copy(self), np.random.default_rng(0)
        held, rest = np.split(random.permutation(rows), [len(rows) // 5])
        if len(held) < 2:
            return _MOST_PASSES
        kinds = (self.fields or {}).items()  # a history cannot take a row twice
        trial.fields = {name: "ignore" if kind == "entity" else kind for name, kind in kinds}
        trial._start(self.classes_)
        losses: list[Any] = []
        for done in range(_MOST_PASSES):
            trial._learn(X, numbers, weights, random.permutation(rest))
            chances = trial._probabilities(_safe_indexing(X, held))
            losses.append(-weights[held] * np.log(chances[np.arange(len(held)), numbers[held]]))
            harm = losses[-1] - min(losses, key=np.mean)
            if harm.mean() > 2 * harm.std() / np.sqrt(len(held)):
                return int(np.argmin(np.mean(losses[:done], axis=1))) + 1
        return _MOST_PASSES

    def _start(self, classes: Any) -> None:
        if len(classes) < 2:
            raise ValueError("y has only one class; give samples of two or more")
        settings = self.get_params()
        del settings["passes"], settings["random_state"], settings["pos_label"]
        if isinstance(self.class_weight, Mapping):
            settings["class_weight"] = None
            # As in scikit-learn, a key may be spare if no class lacks one: a fold can miss a class.
            spare = [key for key in self.class_weight if key not in classes.tolist()]
            if spare and len(self.class_weight) - len(spare) < len(classes):
                raise ValueError(f"class_weight has the key {spare[0]!r}, which is no label of y")
        numbers = self._numbers(classes.tolist())
        self.classes_ = classes
        self.model_ = PocketPerceptron(**settings, classes=numbers, multiclass=len(classes) > 2)

    def _numbers(self, classes: list[Any]) -> list[int]:
        """The labels' places in `classes_`. Of two, the positive one comes last."""
        if self.pos_label is not None:
            if self.pos_label not in classes or len(classes) > 2:
                raise ValueError(f"pos_label is {self.pos_label!r}; give one of two labels of y")
            return [1, 0] if self.pos_label == classes[0] else [0, 1]
        if self.threshold is not None and len(classes) == 2:
            labels = two_labels([*map(read_label, classes)], None)
            if not labels.has_sides(None):
                raise ValueError(
                    "'threshold' acts on the positive label, and nothing says which of the classes "
                    f"{classes[0]!r} and {classes[1]!r} that is; give it as 'pos_label'"
                )
            if labels.index(read_label(classes[0])) == 1:  # as text, "1" sorts before "false"
                return [1, 0]
        return list(range(len(classes)))

    def _weigh(self, y: Any, sample_weight: Any) -> tuple[Any, Any]:
        """Each row's label as a number, and its weight."""
        if len(unknown := np.setdiff1d(y, self.classes_)):
            raise ValueError(f"y has the label {unknown[0]!r}, which is not among `classes_`")
        numbers, weights = np.searchsorted(self.classes_, y), _read_weights(sample_weight, len(y))
        if isinstance(self.class_weight, Mapping):
            given = [self.class_weight.get(label, 1.0) for label in self.classes_]
            by_class = _read_weights(given, len(given), "class_weight")
            weights *= by_class[numbers] / (by_class.max() or 1)
        return numbers, weights

    def _learn(self, X: Any, numbers: Any, weights: Any, rows: Any) -> None:
        start = 0
        for part in self._as_first_read(_safe_indexing(X, rows)) if len(rows) else ():
            end = start + (len(part) if isinstance(part, list) else part.shape[0])
            self.model_.learn_many(part, numbers[rows[start:end]], weights[rows[start:end]])
            start = end

    def _enter(self, X: Any, numbers: Any, rows: Any) -> list[Any]:
        """Rows enter the history once, in their own order. Gives them with their features."""
        model, entities = self.model_._model, self.model_._entities
        described: list[Any] = []
        for part in self._as_first_read(_safe_indexing(X, rows)):
            xs = frames.read_inputs(part, model.features.kinds)
            labels = numbers[rows[len(described) : len(described) + len(xs)]]
            described += joined(model, xs, events := entities.read_labelled(model, xs, labels))
            entities.enter(events)
        return described

    def _read(self, X: Any, reset: bool = False) -> Any:
        frame = frames.as_frame(X)
        if frame is not None and not all(_fills(X) or [False]):
            X = validate_data(self, _dense(frame.to_native()), reset=reset, skip_check_array=True)
        else:
            # An array of objects may hold what a frame held.
            kind = "numeric" if reset or self._columns is None else None
            options: dict[str, Any] = {
                "accept_sparse": "csr",
                "ensure_all_finite": "allow-nan",
                "dtype": kind,
            }
            if kind is None and getattr(X, "dtype", None) == np.dtype(object):
                options["ensure_all_finite"] = False  # it cannot test pandas's NA
            X = validate_data(self, X, reset=reset, **options)
        if reset:
            self._columns = None if frame is None else frame.columns
            self._is_sparse = sparse.issparse(X) and X.shape[1] > frames.MOST_FILLED
        return X

    def _as_first_read(self, X: Any) -> Iterator[Any]:
        """The rows, in parts, with the first X's names and its way of giving a zero."""
        if self._is_sparse is None:
            yield X
            return
        names = [str(name) for name in self._columns or range(X.shape[1] * (not self._is_sparse))]
        frame = frames.as_frame(X)
        if self._is_sparse:
            rows = sparse.csr_array(X if frame is None else frames.as_matrix(frame))
            yield _named(frames.read_inputs(rows, {}, fills=False), names)
        elif sparse.issparse(X):
            step = max(1, _DENSE_CELLS // X.shape[1])
            for start in range(0, X.shape[0], step):
                yield from self._as_first_read(X[start : start + step].toarray())
        elif frame is None and self._columns is None:
            yield X
        elif frame is None:
            yield [dict(zip(names, row, strict=True)) for row in X.tolist()]
        else:
            yield frame.rename(dict(zip(frame.columns, names, strict=True))).to_native()


def _scores(learner: Learner) -> Any:
    """Of the sample that it has just predicted."""
    sample = learner.sample
    by_label = learner.mixer.logits if sample.use >= BLEND else sample.scores[sample.use]
    return by_label[: sample.labels].tolist() if sample.multiclass else sample.score


def _fills(X: Any) -> list[bool]:
    """For each column of a pandas frame, whether it is sparse and leaves out zeros."""
    return [getattr(it, "fill_value", 1) == 0 for it in X.dtypes] if hasattr(X, "iloc") else []


def _dense(X: Any) -> Any:
    """As in scikit-learn, a frame is sparse only if all of its columns are."""
    if thin := list(compress(X.columns, _fills(X))):
        X = X.copy(deep=False)
        X[thin] = X[thin].sparse.to_dense()
    return X


def _named(rows: Any, names: list[str]) -> Any:
    return [{names[at]: it for at, it in row.items()} for row in rows] if names else rows


def _read_weights(weights: Any, size: int, name: str = "sample_weight") -> Any:
    weights = np.array(1.0 if weights is None else weights, float)
    if weights.shape not in ((), (size,)):
        raise ValueError(f"{name} has the shape {weights.shape}, and should have {(size,)}")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"{name} holds a value that is negative or not finite")
    return weights * np.ones(size)


def _read_labels(y: Any) -> Any:
    if y is None:
        raise ValueError("this classifier requires y to be passed, but the target y is None")
    y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
    check_classification_targets(y)
    return y
