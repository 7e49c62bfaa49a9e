"""A model's whole state as one document: JSON for exports, MessagePack for snapshots.

The two differ only in how a column of numbers is written: as a list, or as little-endian bytes.
The kernel checks no index, so everything it will trust is checked here. docs/formats.md describes
the document; a change to it needs a new version and a migration.
"""

import copyreg
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from pocketron import limits
from pocketron.errors import InputError, MalformedError, quote
from pocketron.learning.labels import Label, LabelSet, read_label
from pocketron.learning.memory import DRIFT_EVENTS, DRIFTS, HISTORY_POINTS, SERVED, Records
from pocketron.learning.model import Model
from pocketron.learning.settings import Kind, Settings
from pocketron.learning.tuning import Tuning

FORMAT = "pocketron-model"
VERSION = 1

Columns = dict[str, Any]


class Document(Struct, forbid_unknown_fields=True):
    """A model's whole state. Each table is a map of column name to its numbers."""

    format: Literal["pocketron-model"]
    version: Literal[1]
    settings: dict[str, Any]
    tuning: Tuning
    labels: list[Label | None]
    fields: list[tuple[str, Kind, Annotated[int, Meta(ge=0, le=limits.MAX_FEATURES)]]]
    features: list[str]
    progress: Columns
    scalers: Columns
    weights: Columns
    confusion: Any
    history: Columns
    drifts: Columns
    # The service's record of what it has already learned. The class has no use for it.
    receipts: dict[str, bytes] = {}


class _Header(Struct):
    format: Any = None
    version: Any = None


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


# A pickle or a deep copy holds the document too, so it opens in later releases.
copyreg.pickle(Model, lambda model: (model_from_binary, (to_binary(model),)))


def _tables(model: Model) -> dict[str, Records]:
    """The rows in use of each table, as views."""
    memory, slots = model.memory, len(model.features.names)
    return {
        "progress": memory.progress,
        "scalers": memory.scalers[:slots],
        "weights": memory.weights[:slots],
        "history": memory.history[: memory.progress["history_points"][0]],
        "drifts": memory.drifts[: min(memory.progress["drifts"][0], DRIFT_EVENTS)],
    }


def _document(
    model: Model, receipts: dict[str, bytes] | None, write: Callable[[NDArray[Any]], Any]
) -> Document:
    table = model.features
    tables = {
        name: {column: write(records[column]) for column in records.dtype.names or ()}
        for name, records in _tables(model).items()
    }
    return Document(
        format="pocketron-model",
        version=1,
        settings=msgspec.structs.asdict(model.settings),
        tuning=model.tuning,
        labels=model.labels.known,
        fields=[(field, kind, table.made[field]) for field, kind in table.kinds.items()],
        features=table.names[1:],
        confusion=write(model.memory.confusion),
        receipts=receipts or {},
        **tables,
    )


def _load(data: Any, decode: Callable[..., Any]) -> tuple[Model, dict[str, bytes]]:
    try:
        header = decode(data, type=_Header)
        if header.format != FORMAT:
            raise InputError(f"this is not an export: its 'format' is not '{FORMAT}'")
        if header.version != VERSION:
            raise InputError(
                f"the export has format version {quote(header.version)}, and this release reads "
                f"version {VERSION}; import it with the release that wrote it, or a newer one"
            )
        document = decode(data, type=Document)
    except msgspec.ValidationError as error:
        raise InputError(f"the export is inconsistent: {str(error)[:200]}") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise MalformedError(f"the export is truncated or malformed: {error}") from None
    try:
        return _restore(document), document.receipts
    except InputError as error:
        raise InputError(f"the export is inconsistent: {error}") from None


def _restore(document: Document) -> Model:
    model = Model(Settings.read(document.settings), document.tuning)
    labels = _restore_labels(model, document.labels)
    _restore_features(model, document, labels)
    model.know(labels)
    memory = model.memory
    known_range = memory.progress[["first_label", "end_label"]].tolist()
    for name in _tables(model):  # progress comes first, since it says how long the others are
        records, columns = _tables(model)[name], getattr(document, name)
        _require(set(columns) == set(records.dtype.names or ()), f"'{name}' has the wrong columns")
        for column, numbers in columns.items():
            _fill(records[column], numbers, f"{name}.{column}")
    _fill(memory.confusion, document.confusion, "confusion")
    memory.label_counts[:] = memory.confusion.sum(axis=1)

    progress = memory.progress[0]
    samples, updates = progress["samples"], progress["updates"]
    stamps = progress["pocket_updates"], progress["average_updates"]
    last_labels = {progress["commonest_label"], progress["previous_label"]}
    agreements = {
        "the range of labels": memory.progress[["first_label", "end_label"]].tolist()
        == known_range,
        "the baselines' labels": last_labels <= (set(labels.indexes.values()) if samples else {-1}),
        "the confusion counts": memory.label_counts.sum() == samples
        and samples - memory.confusion.trace() == progress["errors"][SERVED],
        "the counters": max(progress["mistakes"], updates, *progress["errors"]) <= samples,
        "the weights' stamps": max(memory.weights["changed"].max(), *stamps) <= updates,
        "the scalers' stamps": memory.scalers["seen_at"].max() <= samples,
        "the recent errors": max(*progress["recent_errors"], min(samples, 1))
        <= progress["recent_samples"],
        "the history's points": progress["history_points"] == samples // progress["history_stride"],
    }
    for what, holds in agreements.items():
        _require(holds, f"{what} and the rest of the model disagree")
    return model


def _restore_labels(model: Model, known: list[Label | None]) -> LabelSet:
    """Admit the labels one by one, which holds them to every rule that learning does."""
    labels = model.labels
    for label in known:
        if label is not None and labels.index(read_label(label)) is None:
            labels = labels.admitting(label) if labels.multiclass else _pair(labels, label)
    _require(labels.known == known, "'labels' do not fit the settings")
    return LabelSet(known, labels.multiclass, labels.closed)


def _pair(labels: LabelSet, label: Label) -> LabelSet:
    # As a number, a boolean implies no opposite; it may have been learned after another label.
    return labels.admitting(int(label) if isinstance(label, bool) else label)


def _restore_features(model: Model, document: Document, labels: LabelSet) -> None:
    table, hashed = model.features, model.tuning.hashed_slots
    vectors = len(labels.known) if labels.multiclass else 1
    named = len(document.features) - hashed
    _require(named <= model.settings.max_features, "there are more features than 'max_features'")
    _require(named * vectors <= limits.MODEL_WEIGHTS, "there are too many weights")
    initial = len(table.slots)
    _require(document.features[:initial] == table.names[1:], "the initial weights are missing")
    for field, kind, _ in document.fields:
        table.declare(field, kind)
    kinds = [(field, kind) for field, kind, _ in document.fields]
    _require(list(table.kinds.items()) == kinds, "'fields' do not fit the settings")
    for name in document.features[initial:]:
        table.add(name, None, indicator=False)
    _require(len(table.slots) == len(document.features), "a feature is named twice")
    table.made = Counter({field: made for field, _, made in document.fields})
    table.room = model.room_for_features(labels)


# Wide enough for any state that learning can reach, and narrow enough that no score overflows.
_VALUE, _WEIGHT, _COUNT = (-2e30, 2e30), (-1e170, 1e170), (0, 2**53)
_RANGES: dict[str, tuple[float, float]] = {
    **dict.fromkeys(["scalers.center", "scalers.mean", "scalers.low", "scalers.high"], _VALUE),
    **dict.fromkeys(["weights.current", "weights.pocket", "weights.lag"], _WEIGHT),
    **dict.fromkeys(["progress.commonest_label", "progress.previous_label"], (-1, limits.CLASSES)),
    "scalers.scale": (0, 2e30),
    "scalers.variance": (0, 1e62),
    "progress.slopes": (0, 1e150),
    "progress.history_points": (0, HISTORY_POINTS - 1),
    "progress.history_stride": (1, 2**53),
    "history.use": (0, 2),
    "drifts.kind": (0, len(DRIFTS) - 1),
}


def _fill(target: NDArray[Any], numbers: Any, name: str) -> None:
    if isinstance(numbers, bytes):
        source = np.frombuffer(numbers, target.dtype.newbyteorder("<"))
    else:
        item = {"b": bool, "i": int, "f": float}[target.dtype.kind]
        try:
            source = np.array(msgspec.convert(numbers, list[item]), target.dtype)  # type: ignore[valid-type]
        except (msgspec.ValidationError, OverflowError):
            raise InputError(f"'{name}' is not a list of {item.__name__}s") from None
    _require(source.size == target.size, f"'{name}' has {source.size} values, not {target.size}")
    low, high = _RANGES.get(name, _COUNT)
    _require(((source >= low) & (source <= high)).all(), f"'{name}' has a value out of range")
    target[...] = source.reshape(target.shape)


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise InputError(otherwise)
