"""Changing a model's settings while keeping what it has learned.

The change is made to its saved form, which is then loaded: so it is checked as an import is, and
a refusal leaves the model as it was.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from pocketron import limits
from pocketron.errors import InputError, NotFoundError, quote
from pocketron.learning.compiled.arrays import NO_LABEL
from pocketron.learning.labels import Label, LabelSet, identity
from pocketron.learning.model import Model
from pocketron.learning.saving.document import Document, from_document, to_document
from pocketron.learning.settings import DEFAULT_LEARNING_RATES, Settings, as_dict, read_settings

FIXED = "scale", "fit_bias", "initial_weights", "initial_bias"
# These are about the traffic, not about how a model learns.
_LIVE = ("pending_seconds",), ("default_label",), ("max_entities",), ("threshold", "flag_share")


def decided(old: Settings, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The changes, with what follows from them, and with no default left to be filled in."""
    given = dict(changes)
    if "rule" in given and old.learning_rate == DEFAULT_LEARNING_RATES[old.rule]:
        given.setdefault("learning_rate", None)
    if given.get("learning_rate", 1) is None:
        given["learning_rate"] = read_settings({"rule": given.get("rule", old.rule)}).learning_rate
    return given


def patched(model: Model, changes: Mapping[str, Any]) -> Model:
    """As a user may change it."""
    copy = changed(model, changes)
    check_default_label(copy, copy.settings.default_label if "default_label" in changes else None)
    old = model.settings
    if {"default_label", "flag_share"} & {*changes} and old.threshold is old.flag_share is None:
        _make_default_negative(copy)
    return copy


def _make_default_negative(model: Model) -> None:
    """As in a model that had it from the start, or a budget for flags would go to the usual."""
    labels, settings, learner = model.labels, model.settings, model.learner
    is_settled = labels.closed or settings.initial_weights or settings.initial_bias
    default, known = settings.default_label, labels.known
    if is_settled or labels.multiclass or default is None or None in known:
        return
    if labels.index(default) == 1 and identity(default) != 1:
        for part in learner.parts.values():
            part.swap_labels()
        model.know(LabelSet(known[::-1], False, False, None if labels.negative else known[1]))
        learner.decision.start_flagging(learner.ranking)


def changed(model: Model, changes: Mapping[str, Any]) -> Model:
    """A copy with these settings. `fields` are added to those it has."""
    old, given = model.settings, decided(model.settings, changes)
    if "fields" in given:
        declared = read_settings({"fields": given["fields"]}).fields or {}
        given["fields"] = {**(old.fields or {}), **declared}
    new = read_settings(as_dict(old) | given)
    _check(model, new)

    document = _document_of(model)
    document.settings = as_dict(new)
    _declare_fields(document, new)
    if new.classes:
        document.labels = [*new.classes] if not new.multiclass else _with_classes(model, new)
    if new.multiclass and not old.multiclass:
        _give_each_label_weights(model, document)
    if new.neighbors != old.neighbors:
        document.arrays.pop("neighbors", None)
        document.arrays.pop("forest", None)
    more_labels = max(len(document.labels), 2) - max(len(model.labels.known), 2)
    copy = from_document(document, whole=False, more_labels=more_labels)
    if new.flag_share != old.flag_share:
        copy.learner.decision.start_flagging(copy.learner.ranking)
    copy.warnings_told = model.warnings_told
    return copy


def with_live_settings(model: Model, live: Settings, own: Collection[str] = ()) -> Model:
    """For a model that takes another's place. It keeps its `own`, and any that it cannot take."""
    for names in _LIVE:
        wanted = {name: getattr(live, name) for name in names}
        if set(names).isdisjoint(own) and any(
            it != getattr(model.settings, name) for name, it in wanted.items()
        ):
            with suppress(InputError):
                model = patched(model, wanted)
    return model


def check_default_label(model: Model, label: Label | None) -> None:
    """A mistyped one would be learned as a label of its own, for every id that waits."""
    labels = model.labels
    if label is not None and labels.index(label) is None and len(labels.indexes) >= 2:
        names = ", ".join(quote(each) for _, each in labels.shown[:10])
        raise InputError(
            f"'default_label' is {quote(label)}, which is not one of the model's labels: {names}"
        )


def without_label(model: Model, label: Label, into: Label | None) -> Model:
    """A copy that has dropped the label. With `into`, its samples count as that one's."""
    labels, settings = model.labels, model.settings
    if not labels.multiclass:
        raise InputError("only a multiclass model can drop a label; roll this one back instead")
    place = labels.indexes.get(identity(label))
    target = NO_LABEL if into is None else labels.indexes.get(identity(into))
    if place is None or target is None:
        raise NotFoundError(f"the model has no label {quote(label if place is None else into)}")
    if place == target:
        raise InputError("a label cannot be merged into itself")
    if len(labels.known) <= 2:
        raise InputError("a model must keep two labels; send another first, or delete the model")
    if settings.default_label is not None and labels.index(settings.default_label) == place:
        raise InputError("that is the model's 'default_label'; change that first")

    copy = from_document(_document_of(model))
    for part in copy.learner.parts.values():
        part.drop_label(place, target)
    heirs = [(it, into if labels.index(to) == place else to) for it, to in labels.merged]
    merged = [(it, to) for it, to in [*heirs, (label, into)] if to is not None]
    known = [each for index, each in enumerate(labels.known) if index != place]
    copy.know(LabelSet(known, True, labels.closed, merged=merged[-limits.CLASSES :]))
    if settings.classes:
        copy.settings.classes = [it for it in settings.classes if labels.index(it) != place]
    return copy


def _document_of(model: Model) -> Document:
    return to_document(model, lambda array: array.ravel().copy())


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
    if new.classes:
        places = {identity(label): place for place, label in enumerate(new.classes)}
        for _, label in labels.shown:
            if identity(label) not in places:
                raise _cannot(f"'classes' cannot leave out {quote(label)}")
            if not new.multiclass and places[identity(label)] != labels.index(label):
                raise _cannot("'classes' cannot change which label is positive")


def _cannot(what: str) -> InputError:
    return InputError(
        f"{what} in a model that keeps what it has learned; "
        "try such settings as a challenger, and then promote it"
    )


def _declare_fields(document: Document, new: Settings) -> None:
    fields = {field: (field, kind, made) for field, kind, made in document.features.fields}
    for field, kind in (new.fields or {}).items():
        fields[field] = field, kind, fields[field][2] if field in fields else 0
    document.features.fields = list(fields.values())


def _with_classes(model: Model, new: Settings) -> list[Any]:
    """Labels keep their places, so new classes go last."""
    added = [label for label in new.classes or () if model.labels.index(label) is None]
    return [*model.labels.known, *added]


def _give_each_label_weights(model: Model, document: Document) -> None:
    """The negative label's are the opposite of the positive one's. Other members start afresh."""
    perceptron = document.arrays["perceptron"]
    for name in [name for name in perceptron if name.startswith("sets.")]:
        opposite = perceptron[name] if name == "sets.changed" else 0.0 - perceptron[name]
        perceptron[name] = np.column_stack([opposite, perceptron[name]]).ravel()
    document.arrays["calibration"]["sides.slope"][:] = 0  # scores are now twice as far apart
    for name in {*model.learner.members, "mixer", "profiles", "ranking", "decision"} - {
        "perceptron"
    }:
        document.arrays.pop(name, None)
    document.outputs, document.negative = [], None
