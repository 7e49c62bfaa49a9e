"""Changing a model's settings while keeping what it has learned.

The change is made to its saved form, which is then loaded: so it is checked as an import is, and
a refusal leaves the model as it was.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from pocketron import limits
from pocketron.errors import InputError, NotFoundError, quote
from pocketron.learning.indexes import NO_LABEL
from pocketron.learning.labels import Label, LabelSet, identity, two_labels
from pocketron.learning.model import Model
from pocketron.learning.saving.document import Document, from_document, to_document
from pocketron.learning.settings import (
    DEFAULT_LEARNING_RATES,
    Settings,
    as_dict,
    read_setting,
    read_settings,
)

Patch = Callable[[Model, Mapping[str, Any]], Model]

FIXED = "scale", "fit_bias", "initial_weights", "initial_bias"
# These are about the traffic, not about how a model learns.
_LIVE = (
    ("pending_seconds",),
    ("default_label",),
    ("max_entities",),
    ("history_delay",),
    ("min_probability",),
    ("threshold", "flag_share"),
)


def decided(old: Settings, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The changes, with what follows from them, and with no default left to be filled in."""
    given = dict(changes)
    if "rule" in given and old.learning_rate == DEFAULT_LEARNING_RATES[old.rule]:
        given.setdefault("learning_rate", None)
    if given.get("learning_rate", 1) is None:
        given["learning_rate"] = read_settings({"rule": given.get("rule", old.rule)}).learning_rate
    return given


def patched(model: Model, changes: Mapping[str, Any]) -> Model:
    """As a user may change it. Its first `classes` say which of two words is the positive one."""
    classes = read_setting("classes", changes.get("classes"))
    may_turn = not (changes.get("multiclass") or model.labels.indexes.keys() <= {0, 1})
    if classes and len(classes) == 2 and may_turn:
        model = _with_sides(model, *classes)
    copy = with_default_side(model, changes)
    if not changes.keys().isdisjoint(("threshold", "flag_share", "default_label", "classes")):
        copy.check_sides(copy.labels)
    return copy


def with_default_side(model: Model, changes: Mapping[str, Any]) -> Model:
    """As `changed`, and a default label becomes the negative one, as if it came from the start."""
    copy, old = changed(model, changes), model.settings
    labels, settings, default = copy.labels, copy.settings, copy.settings.default_label
    check_default_label(copy, default if "default_label" in changes else None)
    if labels.closed or labels.multiclass or default is None or len(labels.indexes) < 2:
        return copy
    is_asked = not changes.keys().isdisjoint(("default_label", "flag_share"))
    has_initial = settings.initial_weights or settings.initial_bias
    may_turn = is_asked and old.threshold is old.flag_share is None and not has_initial
    place = labels.index(default)
    if place == 0 or (place == 1 and may_turn and identity(default) != 1):
        _take_labels(copy, two_labels(_names(labels), labels.known[place], labels.merged))
    return copy


def _with_sides(model: Model, negative: Label | None, positive: Label | None) -> Model:
    """A copy with its labels on these sides, unless its `classes` or its labels are others."""
    labels, names = model.labels, _names(model.labels)
    if labels.closed or labels.multiclass or negative is None:
        return model
    is_new = labels.index(negative) is None
    others = [name for name in names if positive is None or identity(name) != identity(positive)]
    if is_new and others and (len(others) == len(names) or len(names) == 1):
        return model
    if is_new and others:  # it has the positive one, beside another negative one
        negative = others[0]
    elif is_new:
        names.append(negative)
    elif identity(negative) not in labels.indexes:  # it was merged into another
        return model
    copy = _copy_of(model)
    _take_labels(copy, two_labels(names, negative, labels.merged))
    return copy


def _take_labels(model: Model, labels: LabelSet) -> None:
    """All that was learned turns around with two labels that change sides."""
    learner = model.learner
    if len(model.labels.indexes) < 2:
        model.make_way_for(labels)
    elif labels.indexes != model.labels.indexes:
        for part in learner.parts.values():
            part.swap_labels()
        learner.decision.start_flagging()
    model.know(labels)


def _names(labels: LabelSet) -> list[Label]:
    return [label for label in labels.known if label is not None]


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
        for name in ("neighbors", "forest", "reservoir", "trees"):
            document.arrays.pop(name, None)
    if new.min_probability != old.min_probability:
        del document.arrays["coverage"]
    more_labels = max(len(document.labels), 2) - max(len(model.labels.known), 2)
    copy = from_document(document, whole=False, more_labels=more_labels)
    for row, name in enumerate([*copy.features.fields][: copy.learner.watch.count]):
        if copy.features.declared.get(name) != model.features.declared.get(name):
            copy.learner.watch.restart(row)  # it is read in another way from now on
    if new.flag_share != old.flag_share:
        copy.learner.decision.start_flagging()
    copy.warnings_told = model.warnings_told
    return copy


def in_place_of(model: Model, live: Settings, labels: LabelSet, own: Collection[str] = ()) -> Model:
    """For a model that takes the place of one with these settings and labels."""
    if "default_label" not in own:
        model = with_sides_of(model, labels)
    return with_live_settings(model, live, own, patched)


def with_sides_of(model: Model, labels: LabelSet) -> Model:
    """If they were ever stated. A threshold and a choice must go on meaning the same label."""
    if labels.multiclass or not (labels.closed or labels.negative is not None):
        return model
    return _with_sides(model, *labels.known)


def with_live_settings(model: Model, live: Settings, own: Collection[str], patch: Patch) -> Model:
    """It keeps its `own`, and any that it cannot take."""
    for names in _LIVE:
        wanted = {name: getattr(live, name) for name in names}
        if set(names).isdisjoint(own) and any(
            it != getattr(model.settings, name) for name, it in wanted.items()
        ):
            with suppress(InputError):
                model = patch(model, wanted)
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
    """A copy that has dropped the label. With `into`, which may be new, it counts as that one."""
    labels, settings = model.labels, model.settings
    place = labels.indexes.get(identity(label))
    if place is None:
        raise NotFoundError(f"the model has no label {quote(label)}")
    if into is not None and identity(into) == identity(label):
        raise InputError("a label cannot be merged into itself")
    target = NO_LABEL if into is None else labels.index(into)
    if into is not None and (target is None or target == place):
        return _renamed(model, place, into)
    assert target is not None
    if len(labels.indexes) <= 1 + labels.closed:
        left = "its 'classes' would have one label" if labels.closed else "it would have no label"
        raise InputError(f"without {quote(label)} {left}; rename it instead, with 'into'")
    if settings.default_label is not None and labels.index(settings.default_label) == place:
        raise InputError("that is the model's 'default_label'; change that first")

    known = [name for name in _names(labels) if labels.index(name) != place]
    merged = _merged(labels, place, None if into is None else labels.known[target])
    copy = _copy_of(model)
    if labels.multiclass:
        for part in copy.learner.parts.values():
            part.drop_label(place, target)
        copy.know(LabelSet(known, True, labels.closed, merged=merged))
    else:
        copy.learner.scoreboard.drop_label(place, target)
        copy.learner.counts.drop_label(place, target)
        copy = _with_counts_only(copy, known[0])
        _take_labels(copy, two_labels(known, labels.negative, merged))
        copy.check_sides(copy.labels)
    if settings.classes:
        copy.settings.classes = [it for it in settings.classes if labels.index(it) != place]
    return copy


def _with_counts_only(model: Model, label: Label) -> Model:
    """Weights only told two labels apart, and would be taken for those of the next to come."""
    document = _document_of(model)
    arrays = document.arrays
    kept = (
        "learner",
        "sample",
        "scaler",
        "distinct",
        "sample_weights",
        "label_counts",
        "scoreboard",
        "curve",
        "watch",
    )
    counters = {name: arrays["perceptron"][name] for name in ("samples", "mistakes")}
    document.arrays = {name: arrays[name] for name in kept} | {"perceptron": counters}
    document.labels, document.negative, document.merged = [label, None], label, []
    copy = from_document(document, whole=False)
    copy.learner.perceptron.seen[...] = copy.learner.counts.counts > 0
    copy.learner.mixer.on_trial = False  # no member has anything to go by
    return copy


def _renamed(model: Model, place: int, name: Label) -> Model:
    """Two labels keep their sides, unless only the alphabet gave them."""
    labels, copy = model.labels, _copy_of(model)
    if isinstance(name, str) and not any(isinstance(label, str) for label in labels.known):
        name = {"false": False, "true": True}.get(name, identity(name))  # an address has only text

    def renamed(label: Any) -> Any:
        return name if label is not None and labels.index(label) == place else label

    settings = copy.settings
    has_sides = len(labels.indexes) == 2 and labels.has_sides(settings.default_label)
    negative = renamed(labels.known[0] if has_sides and not labels.multiclass else labels.negative)
    merged = _merged(labels, place, name)
    settings.default_label = renamed(settings.default_label)
    settings.classes = settings.classes and [*map(renamed, settings.classes)]
    known = map(renamed, labels.known)
    copy.know(LabelSet(known, labels.multiclass, labels.closed, negative, merged))
    if not (labels.multiclass or labels.closed):
        _take_labels(copy, two_labels(_names(copy.labels), negative, merged))
        copy.check_sides(copy.labels)
    return copy


def _merged(labels: LabelSet, place: int, into: Label | None) -> list[tuple[Label, Label]]:
    """What each dropped label counts as, once the one at this place is among them."""
    label, merged = labels.known[place], []
    assert label is not None
    for dropped, heir in [*labels.merged, (label, label)]:
        target = into if labels.index(heir) == place else heir
        if target is not None and identity(target) != identity(dropped):
            merged.append((dropped, target))
    return merged[-limits.CLASSES :]


def _copy_of(model: Model) -> Model:
    copy = from_document(_document_of(model))
    copy.warnings_told = model.warnings_told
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
    fields = {saved[0]: saved for saved in document.features.fields}
    for field, kind in (new.fields or {}).items():
        fields[field] = field, kind, *(fields[field][2:] if field in fields else (0, 0))
    document.features.fields = list(fields.values())


def _with_classes(model: Model, new: Settings) -> list[Any]:
    """Labels keep their places, so new classes go last."""
    added = [label for label in new.classes or () if model.labels.index(label) is None]
    return [*model.labels.known, *added]


def _give_each_label_weights(model: Model, document: Document) -> None:
    """The negative label's are the opposite of the positive one's. Other members start afresh."""
    perceptron = document.arrays["perceptron"]
    for name in ("current", "pocket", "lag", "changed"):
        opposite = perceptron[name] if name == "changed" else 0.0 - perceptron[name]
        perceptron[name] = np.column_stack([opposite, perceptron[name]]).ravel()
    document.arrays["calibration"]["slope"][:] = 0  # scores are now twice as far apart
    for name in {*model.learner.named_members, "mixer", "profiles", "ranking", "decision"} - {
        "perceptron"
    }:
        document.arrays.pop(name, None)
    document.outputs, document.negative = [], None
