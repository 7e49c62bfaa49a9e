"""Changing a model's settings while keeping what it has learned.

The change is made to its saved form, which is then loaded: so it is checked as an import is, and
a refusal leaves the model as it was.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pocketron.errors import InputError, quote
from pocketron.learning import saving
from pocketron.learning.blend.state import TABLES as BLEND_TABLES
from pocketron.learning.editions import EDITIONS
from pocketron.learning.labels import identity
from pocketron.learning.model import Model
from pocketron.learning.saving import Document
from pocketron.learning.settings import DEFAULT_LEARNING_RATES, Settings, as_dict, read_settings

FIXED = "scale", "fit_bias", "initial_weights", "initial_bias"


def changed(model: Model, changes: Mapping[str, Any]) -> Model:
    """A copy with these settings, or with this `edition`. `fields` are added to those it has."""
    old, given = model.settings, dict(changes)
    edition = given.pop("edition", model.edition.number)
    if type(edition) is not int or edition not in EDITIONS or edition < model.edition.number:
        raise InputError(
            f"'edition' is {quote(edition)}; this model can go from {model.edition.number} "
            f"up to {max(EDITIONS)}"
        )
    if "fields" in given:
        declared = read_settings({"fields": given["fields"]}).fields or {}
        given["fields"] = {**(old.fields or {}), **declared}
    if "rule" in given and old.learning_rate == DEFAULT_LEARNING_RATES[old.rule]:
        given.setdefault("learning_rate", None)
    new = read_settings(as_dict(old) | given)
    _check(model, new)

    document = saving.to_document(model, lambda array: array.ravel().copy())
    document.settings, document.edition = as_dict(new), edition
    _declare_fields(document, new)
    if new.classes:
        document.labels = [*new.classes] if not new.multiclass else _with_classes(model, new)
    if new.multiclass and not old.multiclass:
        _give_each_label_weights(document)
    if new.use != "blend" or new.multiclass != old.multiclass:
        document.blend = {}
    elif new.neighbors != old.neighbors:
        for name in document.blend:
            if BLEND_TABLES[name].private:
                document.blend[name] = {column: [] for column in document.blend[name]}
    if edition > model.edition.number:
        _start_watching(document)
    copy = saving.from_document(
        document, more_labels=len(document.labels) - len(model.labels.known)
    )
    copy.warnings_told = model.warnings_told
    return copy


def _check(model: Model, new: Settings) -> None:
    old, labels = model.settings, model.labels
    for name in FIXED:
        if getattr(new, name) != getattr(old, name):
            raise _cannot(f"'{name}' cannot change")
    if old.multiclass and not new.multiclass:
        raise _cannot("'multiclass' cannot be turned off")
    if new.multiclass != old.multiclass and len(labels.indexes) == 1:
        raise _cannot("'multiclass' cannot change while the model knows just one label")
    if new.max_features < min(len(model.features.slots), old.max_features):
        raise _cannot(f"'max_features' cannot fall below the {len(model.features.slots):,} in use")
    for field, kind in (new.fields or {}).items():
        had = model.features.kinds.get(field, kind)
        if had != kind and "ignore" not in (had, kind):
            raise _cannot(f"field {quote(field)} cannot change from '{had}' to '{kind}'")
    if new.classes:
        places = {identity(label): place for place, label in enumerate(new.classes)}
        for _, label in labels.shown:
            if identity(label) not in places:
                raise _cannot(f"'classes' cannot leave out {quote(label)}")
            if not new.multiclass and places[identity(label)] != labels.index(label):
                raise _cannot("'classes' cannot change which label is positive")
    default = new.default_label
    if default is not None and not new.classes and not new.multiclass:  # noqa: SIM102
        if len(labels.indexes) == 2 and labels.index(default) is None:
            raise InputError(f"'default_label' is {quote(default)}, which would be a third label")


def _cannot(what: str) -> InputError:
    return InputError(
        f"{what} in a model that keeps what it has learned; "
        "try such settings as a challenger, and then promote it"
    )


def _declare_fields(document: Document, new: Settings) -> None:
    declared = new.fields or {}
    fields = {each.name: each for each in document.fields}
    for name, kind in declared.items():
        fields[name] = saving.SavedField(name, kind, fields[name].features if name in fields else 0)
    document.fields = list(fields.values())


def _with_classes(model: Model, new: Settings) -> list[Any]:
    """Labels keep their places, so new classes go last."""
    added = [label for label in new.classes or () if model.labels.index(label) is None]
    return [*model.labels.known, *added]


def _give_each_label_weights(document: Document) -> None:
    """The negative label's are the opposite of the positive one's."""
    for name, column in document.weights.items():
        opposite = column if name == "changed" else 0.0 - column
        document.weights[name] = np.column_stack([opposite, column]).ravel()
    document.progress["slopes"][:] = 0  # scores are now twice as far apart
    document.ranking = {name: [] for name in document.ranking}


def _start_watching(document: Document) -> None:
    """Edition 1 kept no note of when a category was last seen, or of the variance before."""
    scalers = document.scalers
    scalers["seen_at"][scalers["count"] == 0] = document.progress["samples"][0]
    scalers["earlier_variance"] = scalers["variance"]
