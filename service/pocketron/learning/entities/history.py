"""One history for all the models that get the same samples. It is no part of any of them."""

import zlib
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from hashlib import blake2b
from secrets import token_bytes
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType

from pocketron import limits
from pocketron.errors import InputError, naming_rows
from pocketron.learning.batch import Batch, Inputs, Labels, Matrix, factorize, read_weight
from pocketron.learning.entities import naming
from pocketron.learning.entities.draft import EVENT, SMALL, Draft, History, past_name, pasts
from pocketron.learning.entities.labelling import (
    NO_SIDE,
    Held,
    Holding,
    Sides,
    first_sides,
    side_of,
)
from pocketron.learning.entities.naming import label_name, pairs_of
from pocketron.learning.entities.reading import Reader, as_bytes, read_event
from pocketron.learning.entities.table import (
    LABELS,
    NUMBERS,
    PAIR,
    ROW,
    UNLABELLED_ROW_BYTES,
    Histories,
)
from pocketron.learning.features.kinds import HISTORY
from pocketron.learning.features.lazy import LazyRows
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.labels import Label, LabelSet, read_label
from pocketron.learning.model import Model
from pocketron.learning.policies.choosing import check_options, check_repeats
from pocketron.learning.reports import types
from pocketron.learning.settings import Kind, Settings

_SALT_BYTES = 16
_MOST_UNPACKED = 16_384  # histories of values and pairs; packed, they take half the memory
_Sum = Annotated[float, Meta(ge=0, le=2**53)]


class _Labelled(Struct, array_like=True):
    """What the histories' labels need beside their rows."""

    sides: Sides | None = None
    positives: _Sum = 0.0
    labels: _Sum = 0.0


class _Head(Struct, array_like=True):
    salt: Annotated[bytes, Meta(max_length=_SALT_BYTES)]
    clock: Annotated[int, Meta(ge=0, le=2**53)]
    reader: Reader
    row_bytes: int = UNLABELLED_ROW_BYTES
    labelled: _Labelled = msgspec.field(default_factory=_Labelled)
    held: list[Held] = []


class Events(Struct, gc=False):
    """Samples that were read against the history, and have yet to enter it."""

    histories: Sequence[History | None]
    reader: Reader
    draft: Draft | None = None
    sides: Sides | None = None
    holding: Holding | None = None
    labels: Sequence[Label] = ()


def new_salt() -> bytes:
    return token_bytes(_SALT_BYTES)


class Entities:
    def __init__(self, packed: Mapping[str, bytes] | None = None) -> None:
        self.salt, self._reader, self.table = b"", Reader(), Histories()
        self.fields: list[str] = []  # this and the rest follow from the models that it serves
        self._settings: list[Settings] = []
        self._labels: LabelSet | None = None
        self._sides: Sides | None = None
        self._held: deque[Held] = deque()
        self._spare: dict[str, Draft] = {}
        if packed and "entities" in packed:
            try:
                head = msgspec.json.decode(packed["entities"], type=_Head)
                self.table.load(packed.get("histories", b""), head.row_bytes)
            except (msgspec.DecodeError, InputError) as error:
                raise InputError(f"the export is inconsistent: of its entities, {error}") from None
            self.salt, self.table.clock, self._reader = head.salt, head.clock, head.reader
            self._take(head.labelled)
            self._held += head.held

    @property
    def _labelled(self) -> _Labelled:
        return _Labelled(self._sides, self.table.positives, self.table.labels)

    def _take(self, labelled: _Labelled) -> None:
        self._sides, self.table.positives, self.table.labels = msgspec.structs.astuple(labelled)

    def pack(self) -> dict[str, Any]:
        """Good until the history changes."""
        head = _Head(
            self.salt, self.table.clock, self._reader, ROW.itemsize, self._labelled, [*self._held]
        )
        rows = self.table.held.view(np.uint8).data
        return {"entities": msgspec.json.encode(head), "histories": rows} if self.salt else {}

    def saved_labels(self) -> dict[str, bytes]:
        """For a checkpoint."""
        if self._sides is None:
            return {}
        rows = self.table.saved_labels().tobytes()
        return {"entity labels": msgspec.msgpack.encode((self.salt, self._labelled, rows))}

    def restore_labels(self, saved: Mapping[str, bytes]) -> None:
        """Those of another history, or none at all, leave it with no labels."""
        labelled, rows = _Labelled(), b""
        if "entity labels" in saved:
            parts = msgspec.msgpack.decode(
                saved["entity labels"], type=tuple[bytes, _Labelled, bytes]
            )
            labelled, rows = parts[1:] if parts[0] == self.salt else (labelled, rows)
        self.table.restore_labels(np.frombuffer(rows, LABELS))
        self._take(labelled)
        self._held.clear()

    def __reduce__(self) -> tuple[Any, ...]:
        """Users' pickles name this class, so it must keep its name and place."""
        return Entities, ({name: bytes(part) for name, part in self.pack().items()},)

    def serve(self, models: Sequence[Model], salt: bytes = b"") -> None:
        """Follow their settings. Only the first sets the bound, and only it may refuse a sample."""
        if models[0].labels is not self._labels:
            self._labels = models[0].labels
            is_gone = self._sides and self._labels.index(self._sides.label) is None
            if is_gone and not self._labels.multiclass:  # both labels would now count alike
                self.restore_labels({})
        if (settings := [it.settings for it in models]) == self._settings:
            return
        self._settings, self._bound = settings, settings[0].max_entities
        self.fields = sorted({field for it in models for field in it.features.entities})
        if self.fields and not self.salt:
            self.salt = salt or new_salt()
        kinds = dict(sorted(models[0].features.declared.items()))
        self._fields = FeatureTable(0, kinds, scale=True).reader
        with_all: dict[str, Kind] = kinds | dict.fromkeys(self.fields, "entity")
        self._all = FeatureTable(0, with_all, scale=True).reader if with_all != kinds else None
        self._numbers = [name for name, kind in kinds.items() if kind == "number"][:NUMBERS]
        self._hashes = [
            (field, past_name(field), _tag(field), self._hash(field).copy) for field in self.fields
        ]
        pairs = sorted({pair for model in models for pair in pairs_of(model.features.entities)})
        self._pairs = [(*pair, past_name(*pair), PAIR + _tag(past_name(*pair))) for pair in pairs]
        if len(self.table.rows) > self._bound:
            self.table.keep_latest(self._bound, self._bound)

    def key(self, field: str, value: str) -> bytes:
        (hashed := self._hash(field)).update(as_bytes(value))
        return hashed.digest()

    def _hash(self, field: str) -> blake2b:
        return blake2b(field.encode() + b"\0", digest_size=8, salt=self.salt)

    def serial_of(self, key: bytes) -> int | None:
        held = self.table.held
        serials = held["serial"][held["key"] == int.from_bytes(key, "little", signed=True)]
        return int(serials[0]) if len(serials) else None

    def forget(self, key: bytes) -> bool:
        own = int.from_bytes(key, "little", signed=True)
        for held in self._held:  # its pairs' keys would tell of it too
            if any(EVENT.unpack(event)[0] == own for event in held.events):
                held.events.clear()
        return self.table.forget(own)

    def read(self, xs: Inputs, in_turn: bool = True) -> Events:
        """Nothing changes. Read `in_turn`, each sees those before it, and they can `enter`."""
        return self._read(xs, in_turn, None, [])

    def read_labelled(self, model: Model, xs: Inputs, labels: Labels) -> Events:
        """Each also sees the labels of those before it."""
        if not self.fields or len(labels) != len(xs):
            return self.read(xs)
        distinct, places = factorize(labels, limits.CLASSES)
        if len(distinct) > limits.CLASSES:  # the model will refuse them
            return self.read(xs)
        return self._read(xs, True, model, [distinct[place][1] for place in places.tolist()])

    def _read(self, xs: Inputs, in_turn: bool, model: Model | None, labels: list[Label]) -> Events:
        if not self.fields:
            return Events((), self._reader)
        reader = self._reader.following(self._numbers)
        draft = self._draft()
        sides = self._sides_for(model, labels[0]) if model and labels else self._sides
        known = model.labels if model else None
        delay = self._settings[0].history_delay
        holding = None
        if in_turn and (delay or self._held):
            holding = Holding(self._held, delay, self._bound)
        kept: list[Any] = []
        is_large = len(xs) * (len(self._hashes) + len(self._pairs)) > _MOST_UNPACKED
        for row, x in enumerate(xs.records() if isinstance(xs, Matrix) else xs):
            try:
                self._fields.read(x)
            except InputError as error:
                raise error.at(row) from None
            own = reader if in_turn or not row else self._reader.following(self._numbers)
            values, time, traffic, numbers = read_event(own, self._fields.fields)
            if self._all is not None:  # a challenger has entities of its own
                with suppress(InputError):
                    self._all.read(x)
                    values = {field.name: field.value for field in self._all.fields}
            draft.begin(time, traffic, numbers, in_turn)
            history = draft.follow(values, self._hashes, self._pairs)
            kept.append(msgspec.msgpack.encode(history) if is_large else history)
            if labels:
                side = side_of(sides, labels[row], known)
                if holding:
                    holding.add(traffic, labels[row], side, history)
                else:
                    draft.label(pasts(history), side, NO_SIDE, label_name(labels[row]))
            if holding:
                holding.release(draft, traffic)
        histories: Sequence[History] = kept
        if is_large:
            histories = LazyRows(lambda row: msgspec.msgpack.decode(kept[row]), range(len(kept)))
        if not in_turn:
            self._done_with(draft)
            return Events(histories, self._reader.following(self._numbers))
        return Events(histories, reader, draft, sides, holding, labels)

    def _draft(self) -> Draft:
        """One that is done with serves again, since making it takes longer than a sample."""
        draft = self._spare.pop("draft", None) or Draft(self.table)
        draft.start()
        return draft

    def _done_with(self, draft: Draft) -> None:
        if len(draft.changed.rows) == SMALL:
            self._spare["draft"] = draft

    def _sides_for(self, model: Model, label: Label) -> Sides:
        return self._sides or first_sides(model.labels, model.settings.default_label, label)

    def enter(self, events: Events) -> None:
        """Once the model has taken them, so that a refusal changes nothing."""
        if events.draft is not None:
            self._reader, self._sides = events.reader, events.sides
            self.table.store(events.draft.changed, self._bound)
            self._done_with(events.draft)
            if events.holding:
                events.holding.make()

    def enter_labels(
        self, model: Model, late: Iterable[tuple[History | None, Label, Label | None]]
    ) -> None:
        """Of events that entered without one: each has its history, its label, and any before."""
        if not self.fields:
            return
        draft = self._draft()
        for history, label, replaced in late:
            if events := pasts(history or {}):
                self._sides = sides = self._sides_for(model, label)
                side, before = (
                    side_of(sides, label, model.labels),
                    side_of(sides, replaced, model.labels),
                )
                draft.label(events, side, before, label_name(label))
        self.table.store(draft.changed, self._bound)
        self._done_with(draft)

    def described(self, model: Model, xs: Any) -> Any:
        """Samples that are only asked about, with their features."""
        return joined(model, xs, self.read(xs, False)) if model.features.entities else xs

    def check_visits(self, model: Model, visits: Sequence[tuple[Any, Any]]) -> None:
        """Before any of their `options` are read."""
        for x, options in visits:
            check_options(x, options)
        if entities := len(model.features.entities):
            check_repeats(visits, entities * (len(HISTORY) + len(self._reader.numbers)))

    def options(self, model: Model, x: Any, options: Any) -> Any:
        """Each with `x`, and with the features that it would have if it were chosen."""
        if not model.features.entities:
            return options
        whole = LazyRows(lambda place: {**x, **options[place]}, range(len(options)))
        return joined(model, whole, self.read(whole, False))

    def learn_one(self, model: Model, x: Any, y: Any, w: Any) -> int:
        if not (self.fields and read_weight(w)):
            return model.learn_one(x, y, w)
        events = self._read([x], True, model, [read_label(y)])
        if any(naming.origins(model, events.histories)):
            try:
                mistakes = model.learn(joined_batch(model, Batch([x], [y], [w]), events))
            except InputError as error:
                raise error.at(None) from None
        else:
            mistakes = model.learn_one(joined(model, [x], events)[0], y, w)
        self.enter(events)
        return mistakes

    def learn(self, model: Model, batch: Batch) -> int:
        rows, batch = batch.weighty()
        with naming_rows(rows):
            events = self.read_labelled(model, batch.xs, batch.labels)
            mistakes = model.learn(joined_batch(model, batch, events))
        self.enter(events)
        return mistakes

    def remembered(self, histories: Sequence[History | None]) -> Events:
        return Events(histories, self._reader)

    def report(self) -> types.Entities | UnsetType:
        if not (self.fields or self.table.size):
            return UNSET
        tags, reader = self.table.held["field"], self._reader
        held = {field: int(np.count_nonzero(tags == _tag(field))) for field in self.fields}
        pairs = int(np.count_nonzero(tags >= PAIR))
        return types.Entities(
            len(tags), self._bound, held, pairs, reader.numbers, reader.time_field
        )


def joined(model: Model, xs: Any, events: Events) -> Any:
    return naming.joined(model, xs, events.histories, events.reader.numbers, events.labels)


def joined_batch(model: Model, batch: Batch, events: Events) -> Batch:
    origins = naming.origins(model, events.histories)
    return batch._replace(xs=joined(model, batch.xs, events), origins=origins)


def _tag(field: str) -> int:
    return zlib.crc32(field.encode())
