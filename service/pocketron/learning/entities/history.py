"""One history for all the models that get the same samples. It is no part of any of them."""

import struct
import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from secrets import token_bytes
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from msgspec import UNSET, Meta, UnsetType

from pocketron.errors import InputError
from pocketron.learning.batch import Inputs, Matrix
from pocketron.learning.compiled.arrays import Records
from pocketron.learning.entities.reading import Reader, as_text
from pocketron.learning.entities.table import EVENT, FEATURES, NUMBERS, Histories
from pocketron.learning.features.values import _plain
from pocketron.learning.model import Model
from pocketron.learning.policies.choosing import check_options
from pocketron.learning.reports import types

History = dict[str, bytes]  # a sample's features in single precision, by entity; none for a gap

_pack_event = struct.Struct(f"8sqq{2 + NUMBERS}d").pack
_Head = tuple[Annotated[bytes, Meta(max_length=64)], Annotated[int, Meta(ge=0, le=2**53)], Reader]


class Events(NamedTuple):
    """Samples that were read against the history, and have yet to enter it."""

    histories: Sequence[History | None]
    reader: Reader
    after: Records | None = None
    bound: int = 0


def new_salt() -> bytes:
    return token_bytes(16)


class Entities:
    def __init__(self, packed: Mapping[str, bytes] | None = None) -> None:
        self.salt, self._reader, self.table = b"", Reader(), Histories()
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
        """Follow their settings. The first of them sets the bound."""
        if not self.salt and fields_of(models):
            self.salt = salt or new_salt()
        if len(self.table.rows) > (bound := models[0].settings.max_entities):
            self.table.keep_latest(bound, bound)

    def key(self, field: str, text: str) -> bytes:
        data = f"{field}\0{text}".encode(errors="surrogatepass")
        return blake2b(data, digest_size=8, key=self.salt).digest()

    def forget(self, key: bytes) -> bool:
        return self.table.forget(int.from_bytes(key, "little", signed=True))

    def read(
        self, models: Sequence[Model], xs: Inputs, now: float | None = None, in_turn: bool = True
    ) -> Events:
        """Nothing changes. Read `in_turn`, each sees those before it, and they can `enter`."""
        if not (fields := fields_of(models)):
            return Events((), self._reader)
        own, reader = models[0].features, self._reader.copy()
        # Only the first model may refuse a sample.
        kinds = {
            it: kind for it, kind in own.declared.items() if kind == "entity" or it not in fields
        }
        if len(reader.numbers) < NUMBERS and "number" in kinds.values():
            reader.follow(sorted(it for it, kind in kinds.items() if kind == "number"))
        events: list[bytes] = []
        histories: list[History] = []
        owners, latest = list[tuple[History, str]](), dict[bytes, int]()
        for x in xs.records() if isinstance(xs, Matrix) else xs:
            try:
                flat, rest = (reader if in_turn else reader.copy()).read(x, kinds, now)
            except InputError as error:
                raise error.at(len(histories)) from None
            histories.append(history := dict.fromkeys(fields, b""))
            for field in fields:
                if text := as_text(flat.get(field)):
                    key = self.key(field, text)
                    events.append(_pack_event(key, _tag(field), latest.get(key, -1), *rest))
                    latest[key] = len(owners) if in_turn else -1
                    owners.append((history, field))
        found, after = self.table.describe(
            np.frombuffer(b"".join(events), EVENT), len(reader.numbers)
        )
        data, size = found.tobytes(), 4 * found.shape[1]
        for at, (history, field) in enumerate(owners):
            history[field] = data[at * size : at * size + size]
        return Events(histories, reader, after, models[0].settings.max_entities)

    def enter(self, events: Events) -> None:
        """Once the model has taken them, so that a refusal changes nothing."""
        if events.after is not None:
            self._reader = events.reader
            self.table.store(events.after, events.bound)

    def described(self, model: Model, xs: Any, now: float | None = None) -> Any:
        """Samples that are only asked about, with their features."""
        return joined(model, xs, self.read([model], xs, now, in_turn=False))

    def options(self, model: Model, x: Any, options: Any, now: float | None = None) -> Any:
        """Each with the features that it would have if it were chosen."""
        if not model.features.entities:
            return options
        check_options(x, options)
        return joined(
            model, options, self.read([model], [{**x, **it} for it in options], now, False)
        )

    def learn_one(self, model: Model, x: Any, y: Any, w: Any, now: float | None = None) -> int:
        if not model.features.entities:
            return model.learn_one(x, y, w)
        events = self.read([model], [x], now)
        mistakes = model.learn_one(joined(model, [x], events)[0], y, w)
        self.enter(events)
        return mistakes

    def remembered(self, histories: Sequence[History | None]) -> Events:
        return Events(histories, self._reader)

    def report(self, models: Sequence[Model]) -> types.Entities | UnsetType:
        if not ((fields := fields_of(models)) or self.table.size):
            return UNSET
        tags, reader = self.table.held["field"], self._reader
        held = {field: int(np.count_nonzero(tags == _tag(field))) for field in fields}
        bound = models[0].settings.max_entities
        return types.Entities(len(tags), bound, held, reader.numbers, reader.time_field)


def fields_of(models: Sequence[Model]) -> tuple[str, ...]:
    first, last = models[0].features.entities, models[-1].features.entities
    return first if first == last else tuple(sorted({*first, *last}))


def joined(model: Model, xs: Any, events: Events) -> Any:
    """The samples with the features of this model's own entities."""
    fields, kinds = model.features.entities, model.features.declared
    if not fields:
        return xs
    numbers = tuple(
        it if kinds.get(it, "number") == "number" else "" for it in events.reader.numbers
    )
    names, rows = [(field, _names(field, numbers)) for field in fields], []
    for x, history in zip(
        xs.records() if isinstance(xs, Matrix) else xs, events.histories, strict=True
    ):
        row: dict[Any, Any] = {}
        for field, own in names:
            if history and (data := history.get(field)) is not None:
                row.update(zip(own, memoryview(data).cast("f"), strict=False))
                if not data:
                    row[f"{field}.missing"] = 1.0
        x = x if type(x) is dict else _plain("x", x)
        row.update(x if type(x) is dict else enumerate(x))
        rows.append(row)
    return rows


@lru_cache(maxsize=1024)
def _names(field: str, numbers: tuple[str, ...]) -> list[str]:
    """A number that the model does not read goes under the entity's name, which it skips."""
    usual = [f"{field}.{it}_vs_usual" if it else field for it in numbers]
    return [f"{field}.{it}" for it in FEATURES] + usual


@lru_cache(maxsize=1024)
def _tag(field: str) -> int:
    return zlib.crc32(field.encode())
