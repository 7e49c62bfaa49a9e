"""A model's whole state as one document: JSON for exports, MessagePack for snapshots.

The two differ only in how a column of numbers is written: as a list, or as little-endian bytes.
The kernel checks no index, so everything it will trust is checked here. docs/formats.md describes
the document; a change to it needs a new version in migrations.py.
"""

import copyreg
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import asdict
from numpy.typing import NDArray

from pocketron.errors import InputError, MalformedError, quote
from pocketron.learning import migrations
from pocketron.learning.editions import EDITIONS, Edition, Tuning
from pocketron.learning.features.notes import Sort
from pocketron.learning.kernel.arrays import TABLES
from pocketron.learning.kernel.columns import COUNT, Records
from pocketron.learning.labels import Label, LabelSet, read_label
from pocketron.learning.model import Model
from pocketron.learning.settings import Kind, as_dict, read_settings

FORMAT = "pocketron-model"

Columns = dict[str, Any]


class SavedField(NamedTuple):
    name: str
    kind: Kind
    features: Annotated[int, Meta(ge=0, le=2**31)]


class Document(Struct, forbid_unknown_fields=True):
    """A model's whole state. Each table is a map of column name to its numbers."""

    format: Literal["pocketron-model"]
    version: int
    edition: int
    settings: dict[str, Any]
    tuning: dict[str, float | int]  # where it departs from its edition
    labels: list[Label | None]
    fields: list[SavedField]
    features: list[str]
    progress: Columns
    scalers: Columns
    weights: Columns
    confusion: Any
    history: Columns
    drifts: Columns
    classes: Columns = {}
    notes: list[tuple[Sort, str, Annotated[int, Meta(ge=0, le=2**31)]]] = []
    # The service's record of what it has already learned. The class has no use for it.
    receipts: dict[str, bytes] = {}


def to_json(model: Model, receipts: dict[str, bytes] | None = None) -> bytes:
    return msgspec.json.encode(_document(model, receipts, lambda array: array.ravel().tolist()))


def to_binary(model: Model, receipts: dict[str, bytes] | None = None) -> bytes:
    def little_endian(array: NDArray[Any]) -> bytes:
        return array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()

    return msgspec.msgpack.encode(_document(model, receipts, little_endian))


def from_json(data: bytes | str) -> tuple[Model, dict[str, bytes]]:
    return _load(data, msgspec.json.decode)


def from_binary(data: bytes) -> tuple[Model, dict[str, bytes]]:
    return _load(data, msgspec.msgpack.decode)


def model_from_binary(data: bytes) -> Model:
    """Users' pickles name this function, so it must keep its name and place."""
    return from_binary(data)[0]


def _pickled(model: Model) -> tuple[Callable[[bytes], Model], tuple[bytes]]:
    with model.lock:
        return model_from_binary, (to_binary(model),)


# A pickle or a deep copy holds the document too, so it opens in later releases.
copyreg.pickle(Model, _pickled)


def _tables(model: Model) -> dict[str, Records]:
    """The rows in use of each table, as views."""
    arrays, slots, labels = model.arrays, len(model.features.names), _label_rows(model)
    return {
        "progress": arrays.progress,
        "scalers": arrays.scalers[:slots],
        "weights": arrays.weights[:slots, :labels],
        "classes": arrays.classes[:labels],
        "history": arrays.history[: arrays.progress["history_points"][0]],
        "drifts": arrays.drifts[: arrays.progress["drifts"][0]],
    }


def _label_rows(model: Model) -> int:
    return max(len(model.labels.known), 2)


def _confusion_in_use(model: Model) -> tuple[Any, ...]:
    rows = range(_label_rows(model))
    return np.ix_(rows, [*rows, -1])


def _document(
    model: Model, receipts: dict[str, bytes] | None, write: Callable[[NDArray[Any]], Any]
) -> Document:
    table, usual = model.features, asdict(EDITIONS[model.edition.number])
    tables = {
        name: {column.name: write(records[column.name]) for column in TABLES[name] if column.since}
        for name, records in _tables(model).items()
    }
    return Document(
        format="pocketron-model",
        version=migrations.latest_version(),
        edition=model.edition.number,
        settings=as_dict(model.settings),
        tuning={name: it for name, it in asdict(model.edition).items() if it != usual[name]},
        labels=model.labels.known,
        fields=[SavedField(field, kind, table.made[field]) for field, kind in table.kinds.items()],
        features=table.names[1:],
        confusion=write(model.arrays.confusion[_confusion_in_use(model)]),
        notes=[(*note, number) for note, number in table.notes.kept.items()],
        receipts=receipts or {},
        **tables,
    )


def _load(data: Any, decode: Callable[[Any], Any]) -> tuple[Model, dict[str, bytes]]:
    try:
        plain = decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise MalformedError(f"the export is truncated or malformed: {error}") from None
    if not isinstance(plain, dict) or plain.get("format") != FORMAT:
        raise InputError(f"this is not an export: its 'format' is not '{FORMAT}'")
    _require_known("format version", plain.get("version"), migrations.latest_version())
    migrations.migrate(plain)
    _require_known("edition", plain.get("edition"), max(EDITIONS))
    try:
        document = msgspec.convert(plain, Document)
        return _restore(document), document.receipts
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(f"the export is inconsistent: {str(error)[:300]}") from None


def _require_known(what: str, number: object, latest: int) -> None:
    if type(number) is not int or not 1 <= number <= latest:
        raise InputError(
            f"the export has {what} {quote(number)}, and this release reads up to {latest}; "
            "import it with the release that wrote it, or a newer one"
        )


def _edition_of(document: Document) -> Edition:
    tuning = msgspec.convert(document.tuning, Tuning)
    overrides = {name: getattr(tuning, name) for name in document.tuning}
    return msgspec.structs.replace(EDITIONS[document.edition], **overrides)


def _restore(document: Document) -> Model:
    model = Model(read_settings(document.settings), _edition_of(document))
    labels = _restore_labels(model, document.labels)
    _restore_features(model, document, labels)
    model.know(labels)
    arrays = model.arrays
    known_range = arrays.progress[["first_label", "end_label"]].tolist()
    for name in _tables(model):  # progress comes first, since it says how long the others are
        records, given = _tables(model)[name], getattr(document, name)
        saved = [each for each in TABLES[name] if each.since and each.since <= document.version]
        _require(set(given) == {each.name for each in saved}, f"'{name}' has the wrong columns")
        for each in saved:
            _fill(records[each.name], given[each.name], f"{name}.{each.name}", each.bounds)
    confusion = arrays.confusion[_confusion_in_use(model)]
    _fill(confusion, document.confusion, "confusion", COUNT)
    arrays.confusion[_confusion_in_use(model)] = confusion
    arrays.classes["count"] = arrays.confusion.sum(axis=1)

    same_range = arrays.progress[["first_label", "end_label"]].tolist() == known_range
    for what in arrays.disagreements() if same_range else ["the range of labels"]:
        raise InputError(f"{what} and the rest of the model disagree")
    return model


def _restore_labels(model: Model, known: list[Label | None]) -> LabelSet:
    """Admit the labels one by one, which holds them to every rule that learning does."""
    labels = model.labels
    for label in known:
        if label is not None and labels.index(read_label(label)) is None:
            # As a number, a boolean implies no opposite; it may have come after another label.
            as_number = isinstance(label, bool) and not labels.multiclass
            labels = labels.admitting(int(label) if as_number else label, model.edition.classes)
    _require(labels.known == known, "'labels' do not fit the settings")
    return LabelSet(known, labels.multiclass, labels.closed)


def _restore_features(model: Model, document: Document, labels: LabelSet) -> None:
    table, edition = model.features, model.edition
    vectors = len(labels.known) if labels.multiclass else 1
    named = len(document.features) - edition.hashed_slots
    _require(named <= model.settings.max_features, "there are more features than 'max_features'")
    _require(named * vectors <= edition.model_weights, "there are too many weights")
    initial = len(table.slots)
    _require(document.features[:initial] == table.names[1:], "the initial weights are missing")
    for field, kind, _ in document.fields:
        table.declare(field, kind)
    kinds = [(field, kind) for field, kind, _ in document.fields]
    _require(list(table.kinds.items()) == kinds, "'fields' do not fit the settings")
    for name in document.features[initial:]:
        table.add(name, None, indicator=False)
    _require(len(table.slots) == len(document.features), "a feature is named twice")
    notes = table.notes.kept = {(sort, field): number for sort, field, number in document.notes}
    widths = (("width", field) in notes for sort, field in notes if sort == "other width")
    _require(all(widths), "'notes' lack a width")
    model.keep_growth()
    table.made = Counter({field: made for field, _, made in document.fields})


def _fill(target: NDArray[Any], numbers: Any, name: str, bounds: tuple[float, float]) -> None:
    if isinstance(numbers, bytes):
        source = np.frombuffer(numbers, target.dtype.newbyteorder("<"))
    else:
        item = {"b": bool, "i": int, "f": float}[target.dtype.kind]
        try:
            source = np.array(msgspec.convert(numbers, list[item]), target.dtype)  # type: ignore[valid-type]
        except (msgspec.ValidationError, OverflowError):
            raise InputError(f"'{name}' is not a list of {item.__name__}s") from None
    _require(source.size == target.size, f"'{name}' has {source.size} values, not {target.size}")
    within = (source >= bounds[0]) & (source <= bounds[1])
    _require(within.all(), f"'{name}' has a value out of range")
    target[...] = source.reshape(target.shape)


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise InputError(otherwise)
