"""One history for all the models that get the same samples. It is no part of any of them."""

import struct
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from secrets import token_bytes
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType

from pocketron.errors import InputError
from pocketron.learning.batch import Inputs, Matrix
from pocketron.learning.columns import Array
from pocketron.learning.entities.reading import Reader, as_bytes
from pocketron.learning.entities.table import NUMBERS, Histories
from pocketron.learning.features.kinds import HISTORY
from pocketron.learning.features.lazy import LazyRows, rows_of
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.features.values import plain
from pocketron.learning.model import Model
from pocketron.learning.policies.choosing import check_options, check_repeats
from pocketron.learning.reports import types
from pocketron.learning.settings import Kind, Settings

History = dict[str, bytes]  # a sample's features in single precision, by entity; none for a gap

_SALT_BYTES = 16
_pack_two = struct.Struct("qq").pack
_Head = tuple[
    Annotated[bytes, Meta(max_length=_SALT_BYTES)], Annotated[int, Meta(ge=0, le=2**53)], Reader
]


class Events(Struct, gc=False):
    """Samples that were read against the history, and have yet to enter it."""

    histories: Sequence[History | None]
    reader: Reader
    after: Array | None = None


def new_salt() -> bytes:
    return token_bytes(_SALT_BYTES)


class Entities:
    def __init__(self, packed: Mapping[str, bytes] | None = None) -> None:
        self.salt, self._reader, self.table = b"", Reader(), Histories()
        self.fields: list[str] = []  # this and the rest follow from the models that it serves
        self._settings: list[Settings] = []
        if packed and "entities" in packed:
            try:
                head = msgspec.json.decode(packed["entities"], type=_Head)
                self.salt, self.table.clock, self._reader = head
                self.table.load(packed.get("histories", b""))
            except (msgspec.DecodeError, InputError) as error:
                raise InputError(f"the export is inconsistent: of its entities, {error}") from None

    def pack(self) -> dict[str, Any]:
        """Good until the history changes."""
        head = msgspec.json.encode((self.salt, self.table.clock, self._reader))
        rows = self.table.held.view(np.uint8).data
        return {"entities": head, "histories": rows} if self.salt else {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Users' pickles name this class, so it must keep its name and place."""
        return Entities, ({name: bytes(part) for name, part in self.pack().items()},)

    def serve(self, models: Sequence[Model], salt: bytes = b"") -> None:
        """Follow their settings. Only the first sets the bound, and only it may refuse a sample."""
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
        self._hashes = [(it, _tag(it), self._hash(it).copy) for it in self.fields]
        if len(self.table.rows) > self._bound:
            self.table.keep_latest(self._bound, self._bound)

    def key(self, field: str, value: str) -> bytes:
        (hashed := self._hash(field)).update(as_bytes(value))
        return hashed.digest()

    def _hash(self, field: str) -> blake2b:
        return blake2b(field.encode() + b"\0", digest_size=8, salt=self.salt)

    def read(self, xs: Inputs, now: float | None = None, in_turn: bool = True) -> Events:
        """Nothing changes. Read `in_turn`, each sees those before it, and they can `enter`."""
        if not self.fields:
            return Events((), self._reader)
        reader = self._reader.following(self._numbers)
        events: list[bytes] = []
        histories: list[History] = []
        owners: list[tuple[History, str]] = []
        latest: dict[bytes, int] = {}
        for x in xs.records() if isinstance(xs, Matrix) else xs:
            try:
                self._fields.read(x)
            except InputError as error:
                raise error.at(len(histories)) from None
            flat, rest = (reader if in_turn else reader.following([])).read(
                self._fields.fields, now
            )
            if self._all is not None:  # a challenger has entities of its own
                with suppress(InputError):
                    self._all.read(x)
                    flat = {field.name: field.value for field in self._all.fields}
            histories.append(history := {})
            for field, tag, start in self._hashes:
                history[field] = b""
                if value := as_bytes(flat.get(field)):
                    (hashed := start()).update(value)
                    events += (key := hashed.digest()), _pack_two(tag, latest.get(key, -1)), rest
                    latest[key] = len(owners) if in_turn else -1
                    owners.append((history, field))
        features, after = self.table.describe(b"".join(events), len(reader.numbers))
        for (history, field), own in zip(owners, features, strict=True):
            history[field] = own
        return Events(histories, reader, after)

    def enter(self, events: Events) -> None:
        """Once the model has taken them, so that a refusal changes nothing."""
        if events.after is not None:
            self._reader = events.reader
            self.table.store(events.after, self._bound)

    def described(self, model: Model, xs: Any, now: float | None = None) -> Any:
        """Samples that are only asked about, with their features."""
        return joined(model, xs, self.read(xs, now, False)) if model.features.entities else xs

    def check_visits(self, model: Model, visits: Sequence[tuple[Any, Any]]) -> None:
        """Before any of their `options` are read."""
        for x, options in visits:
            check_options(x, options)
        if entities := len(model.features.entities):
            check_repeats(visits, entities * (len(HISTORY) + len(self._reader.numbers)))

    def options(self, model: Model, x: Any, options: Any, now: float | None = None) -> Any:
        """Each with the features that it would have if it were chosen."""
        if not model.features.entities:
            return options
        whole = LazyRows(lambda place: {**x, **options[place]}, range(len(options)))
        return joined(model, options, self.read(whole, now, False))

    def learn_one(self, model: Model, x: Any, y: Any, w: Any, now: float | None = None) -> int:
        if not self.fields:
            return model.learn_one(x, y, w)
        events = self.read([x], now)
        mistakes = model.learn_one(joined(model, [x], events)[0], y, w)
        self.enter(events)
        return mistakes

    def remembered(self, histories: Sequence[History | None]) -> Events:
        return Events(histories, self._reader)

    def report(self) -> types.Entities | UnsetType:
        if not (self.fields or self.table.size):
            return UNSET
        tags, reader = self.table.held["field"], self._reader
        held = {field: int(np.count_nonzero(tags == _tag(field))) for field in self.fields}
        return types.Entities(len(tags), self._bound, held, reader.numbers, reader.time_field)


def joined(model: Model, xs: Any, events: Events) -> Any:
    """The samples with the features of this model's own entities."""
    if not model.features.entities:
        return xs
    names = _names(model.settings, *events.reader.numbers)
    xs = xs.records() if isinstance(xs, Matrix) else xs

    def row_at(place: int) -> dict[Any, Any]:
        x, history = xs[place], events.histories[place]
        row: dict[Any, Any] = {}
        for field, own in names:
            if data := history and history.get(field):
                row.update(zip(own, memoryview(data).cast("f")))  # noqa: B905, as it is slower
            elif data == b"":
                row[f"{field}.missing"] = 1.0
        x = x if type(x) is dict else plain("x", x)
        row.update(x if type(x) is dict else enumerate(x))
        return row

    return rows_of(row_at, range(len(xs)))


@lru_cache(maxsize=256)
def _names(settings: Settings, *numbers: str) -> list[tuple[str, list[str]]]:
    """By entity. A number that the model does not read takes the entity's name, and is skipped."""
    kinds = settings.fields or {}
    parts = [f"{it}_vs_usual" if kinds.get(it, "number") == "number" else "" for it in numbers]
    return [
        (field, [f"{field}.{it}" if it else field for it in (*HISTORY, *parts)])
        for field, kind in kinds.items()
        if kind == "entity"
    ]


def _tag(field: str) -> int:
    return zlib.crc32(field.encode())
