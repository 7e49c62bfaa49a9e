"""The learner as a river classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import msgspec
import numpy as np
from river import base

from pocketron import frames
from pocketron.learning import describing, explaining, reports, saving
from pocketron.learning.batch import Batch
from pocketron.learning.labels import Label
from pocketron.learning.memory import USES
from pocketron.learning.model import Model
from pocketron.learning.settings import Kind, Rule, Settings, Use


class PocketPerceptron(base.MiniBatchClassifier):
    """A perceptron that also keeps its best and its averaged weights, and serves the leader.

    It takes numbers, booleans, categories, text, lists, nested objects and gaps as they come.
    `scale=False, use="current"` is the textbook perceptron.

    Parameters
    ----------
    rule
        "perceptron", or "passive-aggressive" (PA-I, its step capped by `learning_rate`).
    learning_rate
        By default 1 for the perceptron and 0.5 for passive-aggressive.
    scale
        Scale numbers as they stream in.
    use
        Which weights predict: "current", "pocket", "average", or "auto" for the recent leader.
    fit_bias
        Learn an intercept.
    initial_weights
        A map of feature to weight, meant for `scale=False`.
    initial_bias
        The intercept to start from.
    multiclass
        Accept more than two labels, as they come.
    classes
        The allowed labels; for two, the negative one first.
    class_weight
        "balanced" makes a label weigh the more the rarer it is.
    fields
        A map of field to "number", "category", "text" or "ignore".
    max_features
        Features kept by name; later ones share a fixed set of hashed slots.

    Examples
    --------
    >>> model = PocketPerceptron(fields={"body": "text"})
    >>> model.learn_one({"body": "Win a free prize"}, "spam")
    >>> model.learn_one({"body": "Lunch at noon?"}, "ham")
    >>> model.predict_one({"body": "FREE prize inside"})
    'spam'
    """

    def __init__(
        self,
        rule: Rule = "perceptron",
        learning_rate: float | None = None,
        scale: bool = True,
        use: Use = "auto",
        fit_bias: bool = True,
        initial_weights: Mapping[Any, float] | None = None,
        initial_bias: float = 0.0,
        multiclass: bool = False,
        classes: Sequence[Label] | None = None,
        class_weight: str | None = None,
        fields: Mapping[Any, Kind] | None = None,
        max_features: int = 262_144,
    ) -> None:
        self.rule = rule
        self.learning_rate = learning_rate
        self.scale = scale
        self.use = use
        self.fit_bias = fit_bias
        self.initial_weights = initial_weights
        self.initial_bias = initial_bias
        self.multiclass = multiclass
        # A list, since river's `clone` takes a tuple for a class and its arguments.
        self.classes = list(classes) if isinstance(classes, tuple | np.ndarray) else classes
        self.class_weight = class_weight
        self.fields = fields
        self.max_features = max_features
        given = {name: getattr(self, name) for name in Settings.__struct_fields__}
        self._model = Model(Settings.read(given))

    @property
    def _multiclass(self) -> bool:
        return self.multiclass

    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        self._model.learn_one(x, y, w)

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        """The label, or None while the model knows none."""
        return self._model.predict_label(x)

    def predict_proba_one(self, x: Any, **kwargs: Any) -> dict[Any, float]:
        shares = self._model.predict_one(x, USES[self._model.settings.use]).probabilities
        if self._guesses_evenly:
            return {False: 0.5, True: 0.5}
        return {label: shares[index] for index, label in self._model.labels.shown}

    def explain_one(self, x: Any, use: Use | None = None) -> dict[str, Any]:
        """The prediction as the service gives it, with each feature's share of the score."""
        return _as_dict(explaining.predictions(self._model, [x], use, explain=True)[0])

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """Learn the rows of a data frame, an array or a list in order: all of them, or none."""
        xs = frames.read_inputs(X, self._model.features.kinds)
        weights = None if w is None else frames.read_column(w, "w", repeat=len(xs))
        self._model.learn(Batch(xs, frames.read_column(y, "y"), weights))

    def predict_many(self, X: Any) -> Any:
        """A series for a data frame, else an array."""
        labels, _ = self._model.predict(frames.read_inputs(X, self._model.features.kinds))
        return frames.series_like(X, labels)

    def predict_proba_many(self, X: Any) -> Any:
        """A column for each label, the negative one first: a data frame for one, else an array."""
        _, shares = self._model.predict(frames.read_inputs(X, self._model.features.kinds))
        if self._guesses_evenly:
            return frames.table_like(X, [False, True], shares + 0.5)
        shown = self._model.labels.shown
        return frames.table_like(X, [y for _, y in shown], shares[:, [index for index, _ in shown]])

    @property
    def _guesses_evenly(self) -> bool:
        """river expects that of a binary classifier before any learning."""
        return not (self._model.labels.shown or self.multiclass)

    @property
    def weights(self) -> dict[Any, Any]:
        """The current weights by feature; with `multiclass`, by label and then feature."""
        return self._weights("current", "weights")  # type: ignore[no-any-return]

    @property
    def bias(self) -> Any:
        """The current intercept; with `multiclass`, by label."""
        return self._weights("current", "bias")

    @property
    def pocket_weights(self) -> dict[Any, Any]:
        return self._weights("pocket", "weights")  # type: ignore[no-any-return]

    @property
    def pocket_bias(self) -> Any:
        return self._weights("pocket", "bias")

    @property
    def average_weights(self) -> dict[Any, Any]:
        return self._weights("average", "weights")  # type: ignore[no-any-return]

    @property
    def average_bias(self) -> Any:
        return self._weights("average", "bias")

    @property
    def centers(self) -> dict[str, float]:
        """score = bias + the sum of weight * (value - center) over the features present."""
        return explaining.weights(self._model).centers

    def _weights(self, use: Use, part: str) -> Any:
        report = explaining.weights(self._model, use)
        if isinstance(report, reports.Weights):
            return getattr(report, part)
        return {each.label: getattr(each, part) for each in report.classes}

    @property
    def labels(self) -> list[Label]:
        """The labels seen so far."""
        return describing.labels_seen(self._model)

    @property
    def counters(self) -> dict[str, int]:
        return _as_dict(describing.counters(self._model))

    @property
    def metrics(self) -> dict[str, Any]:
        """Accuracy and more, from predicting each sample before learning it."""
        return _as_dict(describing.metrics(self._model))

    def state(self) -> dict[str, Any]:
        """All that the service would tell about this model."""
        return _as_dict(describing.state(self._model))

    def export(self) -> bytes:
        """The whole state as JSON, for `from_export` or a server's import."""
        return saving.to_json(self._model)

    @classmethod
    def from_export(cls, data: bytes | str | Mapping[str, Any]) -> Self:
        """The model that `export` or a server wrote, ready to go on learning."""
        model, _ = saving.from_json(
            msgspec.json.encode(data) if isinstance(data, Mapping) else data
        )
        estimator = cls(**msgspec.structs.asdict(model.settings))
        estimator._model = model
        return estimator


def _as_dict(report: msgspec.Struct) -> dict[str, Any]:
    return dict(msgspec.to_builtins(report))
