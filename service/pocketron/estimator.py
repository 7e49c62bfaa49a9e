"""The learner as a river classifier."""

import dataclasses
import random
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

import msgspec
import numpy as np
from river import base
from river.utils import dataframe

from pocketron.errors import InputError, InputWarning
from pocketron.learning import frames, saving
from pocketron.learning.batch import Batch
from pocketron.learning.changing import FIXED, patched, without_label
from pocketron.learning.columns import Floats
from pocketron.learning.entities.history import Entities
from pocketron.learning.features.kinds import UNDECLARED
from pocketron.learning.indexes import SERVED, SERVING
from pocketron.learning.labels import Label, read_label
from pocketron.learning.model import Model
from pocketron.learning.policies import choosing
from pocketron.learning.reports import types
from pocketron.learning.reports.metrics import metrics, thresholds
from pocketron.learning.reports.predictions import predictions
from pocketron.learning.reports.state import counters, labels_seen, state
from pocketron.learning.reports.warnings import new_warnings
from pocketron.learning.reports.weights import weights
from pocketron.learning.settings import SETTINGS, Settings, Use, as_dict, read_settings

Report = TypeVar("Report")

_BOOLEANS = [False, True]  # river expects even odds of these before any learning


# The settings' defaults are attributes of the class, so a pickle that lacks a newer one opens.
@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class PocketPerceptron(base.MiniBatchClassifier, Settings):
    """A pocket perceptron, mixed with a few other learners by how well each has done.

    It takes numbers, booleans, categories, text, lists, nested objects and gaps as they come.
    `scale=False, use="current"` is the textbook perceptron.

    Parameters
    ----------
    {parameters}
    seed
        Makes `choose_one` repeatable.

    Examples
    --------
    >>> model = PocketPerceptron(fields={"body": "text"})
    >>> model.learn_one({"body": "Win a free prize"}, "spam")
    >>> model.learn_one({"body": "Lunch at noon?"}, "ham")
    >>> model.predict_one({"body": "FREE prize inside"})
    'spam'
    """

    seed: int | None = None

    if TYPE_CHECKING:  # as a field, it would be an argument
        _model: Model = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        if isinstance(self.classes, tuple | np.ndarray):
            self.classes = list(self.classes)  # river's `clone` takes a tuple for a class
        vars(self)["_model"] = Model(read_settings(as_dict(self)))

    def __setattr__(self, name: str, value: Any) -> None:
        """Setting an argument changes the model, as PATCH does on a server."""
        if name == "_model":  # river's `clone` gives a trained one, perhaps with new arguments
            wanted, had = as_dict(read_settings(as_dict(self))), as_dict(value.settings)
            changes = {each: it for each, it in wanted.items() if it != had[each]}
            value = patched(value, changes) if changes else value
        elif name in SETTINGS and (model := vars(self).get("_model")):
            with model.lock:
                model.become(patched(model, {name: value}))
            value = model.settings.fields if name == "fields" else value
        super().__setattr__(name, value)

    @cached_property
    def _history(self) -> Entities:
        return Entities()

    @property
    def _entities(self) -> Entities:
        self._history.serve([self._model])  # its settings may have changed
        return self._history

    def _described(self, xs: Any) -> Any:
        return self._entities.described(self._model, xs)

    def _inputs(self, X: Any) -> Any:
        """Fields that a stored model has fixed were learned with a sparse zero as absent."""
        table = self._model.features
        if isinstance(X, list | tuple):
            return X
        fixed = (name for name, field in table.fields.items() if field.declared != UNDECLARED)
        fills = self.scale and all(
            name in table.declared or table.entity_of(name) for name in fixed
        )
        return frames.read_inputs(X, table.kinds, fills)

    @property
    def _mutable_attributes(self) -> set[str]:
        return SETTINGS.keys() - FIXED

    @property
    def _multiclass(self) -> bool:
        return self.multiclass

    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        model = self._model
        model.lock.acquire()  # `with` would make a small sample a tenth slower
        try:
            if model.features.entities:
                self._entities.learn_one(model, x, y, w)
            elif model.runner.learn_one(x, y, w) < 0:
                model.learn_one(x, y, w)
        finally:
            model.lock.release()
        if model.notes.has_news:
            self._warn()

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        """The label, or None while the model knows none."""
        model = self._model
        model.lock.acquire()
        try:
            x = self._described([x])[0] if model.features.entities else x
            label = model.answers[model.runner.predict_one(x, SERVING)]
        finally:
            model.lock.release()
        if model.notes.has_news:
            self._warn()
        return label

    def predict_proba_one(self, x: Any, **kwargs: Any) -> dict[Any, float]:
        model = self._model
        with model.lock:
            model.predict_one(self._described([x])[0] if model.features.entities else x)
            shares = model.learner.sample.scores[SERVED].tolist()
            by_label = {label: shares[index] for index, label in model.labels.shown}
        if model.notes.has_news:
            self._warn()
        return by_label if by_label or self.multiclass else dict.fromkeys(_BOOLEANS, 0.5)

    def is_unsure_one(self, x: Any) -> bool:
        """Whether no label has the `min_probability`."""
        with self._model.lock:
            return predictions(self._model, self._described([x]))[0].unsure is True

    def explain_one(self, x: Any, use: Use | None = None) -> dict[str, Any]:
        """The prediction as the service gives it, with each feature's share of the score."""
        with self._model.lock:
            return _as_dict(predictions(self._model, self._described([x]), use, explain=True)[0])

    def choose_one(self, x: Any, options: Any) -> int:
        """The index of an option: mostly the best, and at times another, to learn about it.

        Learn `x | options[index]` once its label is known.
        """
        with self._model.lock:
            self._entities.check_visits(self._model, [(x, options)])
            options = self._entities.options(self._model, x, options)
            try:
                (probabilities,) = self._model.score_options([(x, options)])
            except InputError as error:
                raise error.at(None) from None
            chances = choosing.chances(probabilities, self._model.samples)
            if "_random" not in vars(self):
                vars(self)["_random"] = random.Random(self.seed)
            return choosing.pick(chances, vars(self)["_random"].random())

    def drop_label(self, label: Any, into: Any = None) -> None:
        """With `into`, its samples count as that label's, later ones too. A new one renames it."""
        model = self._model
        with model.lock:
            into = None if into is None else read_label(into)
            model.become(without_label(model, read_label(label), into))
        for name in ("classes", "default_label"):
            vars(self)[name] = getattr(model.settings, name)

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """Learn the rows of a data frame, an array or a list in order: all of them, or none."""
        with self._model.lock:
            xs = self._inputs(X)
            weights = None if w is None else frames.read_column(w, "w", repeat=len(xs))
            self._entities.learn(self._model, Batch(xs, frames.read_column(y, "y"), weights))
        self._warn()

    def predict_many(self, X: Any) -> Any:
        """A series for a data frame, else an array."""
        with self._model.lock:
            xs = self._inputs(X)
            labels, _ = self._model.predict(self._described(xs))
        self._warn()
        return _series_like(X, labels)

    def predict_proba_many(self, X: Any) -> Any:
        """A column for each label, the negative one first: a data frame for one, else an array."""
        with self._model.lock:
            xs = self._inputs(X)
            _, shares = self._model.predict(self._described(xs))
            shown = self._model.labels.shown
        self._warn()
        if not (shown or self.multiclass):
            return _table_like(X, _BOOLEANS, shares + 0.5)
        return _table_like(X, [y for _, y in shown], shares[:, [index for index, _ in shown]])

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
        return self._report(weights, "current").centers

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """A value outside its feature's range counts as the nearest in it."""
        return self._report(weights, "current").ranges

    @property
    def linear_weights(self) -> dict[Any, Any]:
        """Those of the linear mix, which answers by default."""
        return self._weights("linear", "weights")  # type: ignore[no-any-return]

    @property
    def linear_bias(self) -> Any:
        return self._weights("linear", "bias")

    def _weights(self, use: Use, part: str) -> Any:
        report = self._report(weights, use)
        if isinstance(report, types.Weights):
            return getattr(report, part)
        return {each.label: getattr(each, part) for each in report.classes}

    @property
    def labels(self) -> list[Label]:
        """The labels seen so far."""
        return self._report(labels_seen)

    @property
    def counters(self) -> dict[str, int]:
        return _as_dict(self._report(counters))

    @property
    def metrics(self) -> dict[str, Any]:
        """Accuracy and more, from predicting each sample before learning it."""
        return _as_dict(self._report(metrics))

    def state(self) -> dict[str, Any]:
        """All that the service would tell about this model."""
        with self._model.lock:
            found = state(self._model)
            found.entities = self._entities.report()
            return _as_dict(found)

    def thresholds(self) -> list[dict[str, Any]]:
        """What each threshold would flag and catch, going by the recent predictions."""
        return list(_as_dict(self._report(thresholds))["thresholds"])

    def export(self) -> bytes:
        """The whole state as JSON, for `from_export` or a server's import."""
        with self._model.lock:
            return saving.to_json(self._model, self._entities.pack())

    @classmethod
    def from_export(cls, data: bytes | str | Mapping[str, Any]) -> Self:
        """The model that `export` or a server wrote, ready to go on learning."""
        model, receipts = saving.from_json(
            msgspec.json.encode(data) if isinstance(data, Mapping) else data
        )
        estimator = cls(**as_dict(model.settings))
        estimator._model, estimator._history = model, Entities(receipts)
        return estimator

    def _warn(self) -> None:
        for sentence in self._report(new_warnings, of_predictions=True):
            warnings.warn(sentence, InputWarning, stacklevel=3)

    def _report(self, make: Callable[..., Report], *args: Any, **options: Any) -> Report:
        with self._model.lock:
            return make(self._model, *args, **options)


_PARAMETERS = "\n".join(f"    {name}\n        {it.meaning}" for name, it in SETTINGS.items())
PocketPerceptron.__doc__ = (PocketPerceptron.__doc__ or "").replace(
    "{parameters}", _PARAMETERS.strip()
)


def _series_like(X: Any, labels: list[Any]) -> Any:
    if (frame := frames.as_frame(X)) is not None:
        return dataframe.to_native_series(labels, name=None, like=frame)
    return np.array(labels, dtype=object if len(set(map(type, labels))) > 1 else None)


def _table_like(X: Any, labels: list[Any], probabilities: Floats) -> Any:
    if (frame := frames.as_frame(X)) is not None:
        return dataframe.to_native_frame(probabilities, like=frame, columns=labels)
    return probabilities


def _as_dict(report: msgspec.Struct) -> dict[str, Any]:
    return dict(msgspec.to_builtins(report))
