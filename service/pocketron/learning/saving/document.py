"""Today's format: from a model to its document, and back."""

from typing import Any, Literal

from msgspec import Struct

from pocketron import limits
from pocketron.learning.features.table import HASHED_SLOTS, SavedTable
from pocketron.learning.labels import Label, LabelSet, read_label, two_labels
from pocketron.learning.members.member import Output
from pocketron.learning.mixing.mixer import Mixer
from pocketron.learning.model import Model
from pocketron.learning.saving import columns, old
from pocketron.learning.saving.columns import Columns, Write, require
from pocketron.learning.settings import as_dict, read_settings
from pocketron.learning.statistics.scaler import UNFENCED


class Document(Struct, forbid_unknown_fields=True):
    """A model's whole state. `arrays` maps each part of the learner to its columns of numbers."""

    format: Literal["pocketron-model"]
    version: int
    settings: dict[str, Any]
    labels: list[Label | None]  # by index, with None for one of two that is not yet seen
    features: SavedTable  # names from slot 1, since slot 0 is the bias; how each field is read
    arrays: dict[str, Columns]  # flat lists; a sparse one has its places in `NAME.at`
    outputs: list[str] = []  # the members', in the order of the mixer's weights
    negative: Label | None = None  # one of two labels that was said to be so, however they sort
    merged: list[tuple[Label, Label]] = []  # labels that were dropped, and what they count as
    events: list[tuple[int, int]] = []  # spans of its log's predictions and late labels
    turns: list[tuple[int, int]] = []  # spans of the predictions whose turns it took
    # The service's record of what it has already learned, which the class drops. Also `entities`,
    # as JSON, and their `histories`: 160 little-endian bytes each, or 96 in format 3.
    receipts: dict[str, bytes] = {}


def to_document(model: Model, write: Write, receipts: dict[str, bytes] | None = None) -> Document:
    learner, labels = model.learner, model.labels
    in_use = learner.in_use(len(model.features.names), len(labels.known))
    saved = {name: columns.save(part, in_use, write) for name, part in learner.parts.items()}
    return Document(
        "pocketron-model",
        old.latest_version(),
        as_dict(model.settings),
        labels.known,
        model.features.saved(),
        {name: part for name, part in saved.items() if part},
        learner.mixer.names,
        labels.negative,
        labels.merged,
        [*model.events],
        [*model.turns],
        receipts or {},
    )


def from_document(document: Document, whole: bool = True, more_labels: int = 0) -> Model:
    """Unless it must be `whole`, members and columns may be missing, and then start afresh.

    The last of the document's labels may be so many `more_labels` than its arrays have.
    """
    model, named = (
        Model(read_settings(document.settings), is_new=False),
        len(document.features.names),
    )
    labels, learner = _restore_labels(model, document), model.learner
    vectors = len(labels.known) if labels.multiclass else 1
    most = min(model.settings.max_features, limits.MODEL_WEIGHTS // max(vectors, 1))
    require(named - HASHED_SLOTS <= most, "there are more features than 'max_features' allows")
    model.features.restore(document.features)
    model.know(labels)
    learner.grow({"slots": named + 1})

    in_use = learner.in_use(named + 1, len(labels.known) - more_labels)
    arrays = document.arrays | {"mixer": _for_todays_members(model, document, whole)}
    require(not whole or arrays.keys() <= learner.parts.keys(), "'arrays' has an unknown part")
    for name, part in learner.parts.items():
        columns.load(part, name, arrays.get(name, {}), in_use, learner.room, whole)
    if not whole and learner.sample.mixed and "profiles" not in arrays:
        learner.mixer.on_trial |= model.samples > 0
    for slot in range(1, named + 1) if model.settings.use == "blend" else ():
        model.encoder.hash_name(slot)
    for name, slot in model.features.slots.items() if model.features.entities and not whole else ():
        if model.features.is_bounded(name):
            learner.scaler.row[slot] = UNFENCED
    model.events, model.turns = document.events, document.turns
    for part in learner.parts.values():
        for what in part.disagreements():
            require(False, f"{what} and the rest of the model disagree")
    return model


def _for_todays_members(model: Model, document: Document, whole: bool) -> Columns:
    """Members that join a mix start with no weight in it. If any has left, it starts afresh."""
    mixer, saved, had = model.learner.mixer, document.arrays.get("mixer", {}), document.outputs
    if had == mixer.names:
        return saved
    require(not whole, "'outputs' do not fit the settings")
    if had and len(set(had)) == len(had) and set(had) <= set(mixer.names):
        earlier = Mixer([Output(name, 0.0) for name in had], model.learner.counts)
        columns.load(earlier, "mixer", saved, sizes := model.learner.room, sizes, whole)
        mixer.take_over(earlier)
        return {}
    return {name: it for name, it in saved.items() if name in mixer.saved}


def _restore_labels(model: Model, document: Document) -> LabelSet:
    """Admit the labels one by one, which holds them to every rule that learning does."""
    labels, known = model.labels, document.labels
    given = [read_label(label) for label in known if label is not None]
    if not (labels.multiclass or labels.closed) and 0 < len(given) <= 2:
        labels = two_labels(given, document.negative)
    for label in given:
        if labels.index(label) is None:
            labels = labels.admitting(label)
    restored = LabelSet(known, labels.multiclass, labels.closed, document.negative)
    # Classes that were declared later may be listed in another order than they came in.
    same = restored.indexes.keys() == labels.indexes.keys() and len(known) == len(labels.known)
    same &= len(given) == len(labels.indexes)
    require(
        same and (labels.multiclass or restored.indexes == labels.indexes),
        "'labels' do not fit the settings",
    )
    require(len(document.merged) <= limits.CLASSES, "too many labels were merged")
    for label, into in document.merged:
        require(restored.index(label) is None, "a label is both known and merged")
        require(restored.index(into) is not None, "a label was merged into an unknown one")
    return LabelSet(known, labels.multiclass, labels.closed, document.negative, document.merged)
