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
from pocketron.learning.blend.state import TABLES as BLEND_TABLES
from pocketron.learning.editions import EDITIONS, Edition, Tuning
from pocketron.learning.features.notes import Sort
from pocketron.learning.kernel.arrays import TABLES
from pocketron.learning.kernel.columns import COUNT, Records
from pocketron.learning.labels import Label, LabelSet, read_label
from pocketron.learning.model import Model
from pocketron.learning.packing import Bytes, pack
from pocketron.learning.settings import Kind, as_dict, read_settings

FORMAT = "pocketron-model"
_LARGEST_TABLES = "weights", "scalers"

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
    ranking: Columns = {}
    blend: dict[str, Columns] = {}  # each table's records that are not blank, and `at` their places
    notes: list[tuple[Sort, str, Annotated[int, Meta(ge=0, le=2**31)]]] = []
    # The service's record of what it has already learned. The class has no use for it.
    receipts: dict[str, bytes] = {}


def to_json(model: Model, receipts: dict[str, bytes] | None = None, private: bool = True) -> bytes:
    """Without what is `private`, a blend lacks the samples that it keeps as neighbors."""
    document = to_document(model, lambda array: array.ravel().tolist(), receipts)
    for name, table in document.blend.items():
        if BLEND_TABLES[name].private and not private:
            document.blend[name] = {column: [] for column in table}
    return msgspec.json.encode(document)


def to_binary(model: Model, receipts: dict[str, bytes] | None = None) -> bytes:
    def little_endian(array: NDArray[Any]) -> memoryview:
        copy = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        return copy.reshape(-1).view(np.uint8).data

    return pack(asdict(to_document(model, little_endian, receipts)))


def from_json(data: bytes | str) -> tuple[Model, dict[str, bytes]]:
    return _load(data, msgspec.json.decode)


def from_binary(data: Bytes) -> tuple[Model, dict[str, bytes]]:
    return _load(data, _unpack)


def _unpack(data: Bytes) -> dict[str, Any]:
    """The largest tables stay where they are, as views."""
    decode = msgspec.msgpack.decode
    return {
        name: decode(part, type=dict[str, memoryview] if name in _LARGEST_TABLES else Any)
        for name, part in decode(data, type=dict[str, msgspec.Raw]).items()
    }


def model_from_binary(data: Bytes) -> Model:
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
        "ranking": arrays.ranking[: 0 if model.settings.multiclass else None],
        "drifts": arrays.drifts[: arrays.progress["drifts"][0]],
    }


def _blend_tables(model: Model) -> dict[str, Records]:
    if model.blend is None:
        return {}
    in_use = {"slots": len(model.features.names), "labels": _label_rows(model)}
    in_use["vectors"] = in_use["labels"]
    return {
        name: getattr(model.blend.state, name)[
            tuple(slice(in_use.get(str(n))) for n in table.shape)
        ]
        for name, table in BLEND_TABLES.items()
        if table.saved
    }


def _sparse(name: str, records: Records, write: Callable[[NDArray[Any]], Any]) -> Columns:
    columns = [column.name for column in BLEND_TABLES[name].columns]
    used = np.logical_or.reduce([records[column] != 0 for column in columns])
    places = np.flatnonzero(used).astype(np.int32)
    # Adding 0 makes -0.0 plain zero, which is what it would be in a record that is left out.
    return {"at": write(places)} | {
        column: write(records[column][used] + records.dtype[column].type(0)) for column in columns
    }


def _restore_blend(model: Model, saved: dict[str, Columns]) -> None:
    tables = _blend_tables(model)
    if model.blend and not saved:  # it joins the model now
        model.blend.state.record["on_trial"] = model.samples > 0
        return
    _require(set(saved) == set(tables), "'blend' has the wrong tables")
    for name, records in tables.items():
        given, columns = saved[name], BLEND_TABLES[name].columns
        _require(set(given) == {"at", *records.dtype.names}, f"'{name}' has the wrong columns")  # type: ignore[misc]
        places = _read(given["at"], np.dtype(np.int32), f"{name}.at", (0, records.size - 1))
        rows = np.zeros(len(places), records.dtype)
        for column in columns:
            _fill(rows[column.name], given[column.name], f"{name}.{column.name}", column.bounds)
        if len(places):
            records[np.unravel_index(places, records.shape)] = rows


def _label_rows(model: Model) -> int:
    return max(len(model.labels.known), 2)


def _confusion_in_use(model: Model) -> tuple[Any, ...]:
    rows = range(_label_rows(model))
    return np.ix_(rows, [*rows, -1])


def to_document(
    model: Model, write: Callable[[NDArray[Any]], Any], receipts: dict[str, bytes] | None = None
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
        blend={name: _sparse(name, it, write) for name, it in _blend_tables(model).items()},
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
        return from_document(document), document.receipts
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


def from_document(document: Document, more_labels: int = 0) -> Model:
    """The last of the document's labels may be so many `more_labels` than its tables have."""
    model = Model(read_settings(document.settings), _edition_of(document))
    labels = _restore_labels(model, document.labels)
    _restore_features(model, document, labels)
    saved_labels = labels.known[: len(labels.known) - more_labels]
    model.know(LabelSet(saved_labels, labels.multiclass, labels.closed))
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

    _restore_blend(model, document.blend)

    first, end = arrays.progress[["first_label", "end_label"]][0].tolist()
    [(first_known, end_known)] = known_range
    # Declaring two classes may fill in the label that was not yet seen.
    same_range = first_known <= first <= end <= end_known and (
        labels.closed or end - first == end_known - first_known
    )
    for what in arrays.disagreements() if same_range else ["the range of labels"]:
        raise InputError(f"{what} and the rest of the model disagree")
    model.know(labels)
    return model


def _restore_labels(model: Model, known: list[Label | None]) -> LabelSet:
    """Admit the labels one by one, which holds them to every rule that learning does."""
    labels = model.labels
    for label in known:
        if label is not None and labels.index(read_label(label)) is None:
            # As a number, a boolean implies no opposite; it may have come after another label.
            as_number = isinstance(label, bool) and not labels.multiclass
            labels = labels.admitting(int(label) if as_number else label, model.edition.classes)
    restored = LabelSet(known, labels.multiclass, labels.closed)
    # Classes that were declared later may be listed in another order than they came in.
    same = restored.indexes.keys() == labels.indexes.keys() and len(known) == len(labels.known)
    _require(
        same and (labels.multiclass or restored.indexes == labels.indexes),
        "'labels' do not fit the settings",
    )
    return restored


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
    kinds = {field: kind for field, kind, _ in document.fields}
    _require(table.kinds == kinds, "'fields' do not fit the settings")
    table.kinds = kinds  # in the order that they came, though some were declared later
    for name in document.features[initial:]:
        table.add(name, None, indicator=False)
    _require(len(table.slots) == len(document.features), "a feature is named twice")
    notes = table.notes.kept = {(sort, field): number for sort, field, number in document.notes}
    widths = (("width", field) in notes for sort, field in notes if sort == "other width")
    _require(all(widths), "'notes' lack a width")
    model.keep_growth()
    table.made = Counter({field: made for field, _, made in document.fields})


def _fill(target: NDArray[Any], numbers: Any, name: str, bounds: tuple[float, float]) -> None:
    source = _read(numbers, target.dtype, name, bounds)
    _require(source.size == target.size, f"'{name}' has {source.size} values, not {target.size}")
    target[...] = source.reshape(target.shape)


def _read(
    numbers: Any, kind: np.dtype[Any], name: str, bounds: tuple[float, float]
) -> NDArray[Any]:
    if isinstance(numbers, np.ndarray):
        source = numbers
    elif isinstance(numbers, bytes | memoryview):
        source = np.frombuffer(numbers, kind.newbyteorder("<"))
    else:
        item = {"b": bool, "i": int, "u": int, "f": float}[kind.kind]
        try:
            with np.errstate(over="ignore"):
                source = np.array(msgspec.convert(numbers, list[item]), kind)  # type: ignore[valid-type]
        except (msgspec.ValidationError, OverflowError):
            raise InputError(f"'{name}' is not a list of {item.__name__}s") from None
    within = (source >= np.float64(bounds[0])) & (source <= np.float64(bounds[1]))
    _require(within.all(), f"'{name}' has a value out of range")
    return source


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise InputError(otherwise)
