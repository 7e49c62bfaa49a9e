"""The fields that its entities' histories add to a model's samples."""

import struct
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import combinations, islice
from typing import Any

from pocketron import limits
from pocketron.learning.batch import Matrix
from pocketron.learning.entities.draft import History, past_name
from pocketron.learning.features.kinds import ACTIVITY, PAST
from pocketron.learning.features.lazy import rows_of
from pocketron.learning.features.reader import Extended, Reader
from pocketron.learning.labels import Label, identity, label_checksum
from pocketron.learning.model import Model
from pocketron.learning.settings import Settings

PAIR_FEATURES = "recent_share", "share"
_GROWING = "count", "age"  # they mislead a line, so only a model that has learned them gets them
_OF_POSITIVES = PAST[:5]
# Where things are in a packed PAST, in steps of four bytes.
_NUMBER_AT, _SERIAL_AT, _LABEL_AT, _FEATURES_AT = 2, 6, 8, 9
_unpack_past = struct.Struct("<8xd8xq").unpack_from  # its number and serial


class _Part:
    """The floats that are packed under one name, each with its field if it is wanted."""

    def __init__(
        self, name: str, prefix: str, start: int, packed: Sequence[str], wanted: set[str]
    ) -> None:
        self.name = name
        self.start = start
        self.fields = [f"{prefix}.{feature}" if feature in wanted else None for feature in packed]


class Naming:
    """For one model, as long as its settings and the followed numbers stay."""

    def __init__(
        self, settings: Settings, grown: tuple[str, ...], numbers: tuple[str, ...]
    ) -> None:
        kinds = settings.fields or {}
        entities = [field for field, kind in kinds.items() if kind == "entity"]
        usual = [f"{name}_vs_usual" for name in numbers]
        unread = {f"{name}_vs_usual" for name in numbers if kinds.get(name, "number") != "number"}
        has_positives = not settings.multiclass or settings.default_label is not None
        past = {*PAST} if has_positives else {*PAST} - {*_OF_POSITIVES}
        self.entities = [(field, past_name(field), _id_field(field)) for field in entities]
        self.bits: Any = {"word": 0}  # a C union, by which bytes become numbers
        self.parts = []
        for field in entities:
            wanted = {*ACTIVITY, *usual} - unread - {*(() if field in grown else _GROWING)}
            self.parts.append(_Part(field, field, 0, (*ACTIVITY, *usual), wanted))
            self.parts.append(_Part(past_name(field), field, _FEATURES_AT, PAST, past))
        for pair in pairs_of(entities) if has_positives else ():
            part = _Part(
                past_name(*pair), ".with_".join(pair), _FEATURES_AT, PAST, {*PAIR_FEATURES}
            )
            self.parts.append(part)

    def add(self, reader: Reader, history: History, labels: dict[int, str]) -> None:
        for part in self.parts:
            data = history.get(part.name) or b""  # it lacks any number that came later
            for place in range(min(len(part.fields), len(data) // 4 - part.start)):
                if (name := part.fields[place]) is not None:
                    self.bits.word = _word(data, part.start + place)
                    reader.offer_number(name, self.bits.single)
        for field, past, id_name in self.entities:
            if len(data := history.get(past) or b"") >= 4 * _FEATURES_AT:
                self.bits.pair = _long(data, _NUMBER_AT)
                if self.bits.number > 1:  # most values come only once, and need no weight
                    reader.offer(id_name, _id_value(_long(data, _SERIAL_AT)))
                if labels and (label := labels.get(_word(data, _LABEL_AT))) is not None:
                    reader.offer(field + ".last_label", [label])
            elif history.get(field) == b"":
                reader.offer_number(field + ".missing", 1.0)


def _word(data: bytes, place: int) -> int:
    start = 4 * place
    return data[start] | data[start + 1] << 8 | data[start + 2] << 16 | data[start + 3] << 24


def _long(data: bytes, place: int) -> int:
    high = _word(data, place + 1)
    return high << 32 | _word(data, place)


class _Joined(Extended):
    def __init__(
        self, naming: Naming, xs: Any, histories: Any, labels: dict[int, str], row: int
    ) -> None:
        self.naming = naming
        self.x = xs[row]
        self.history = histories[row] or {}
        self.labels = labels

    def add_to(self, reader: Reader) -> None:
        self.naming.add(reader, self.history, self.labels)


_naming = lru_cache(maxsize=256)(Naming)


def _id_field(field: str) -> str:
    return f"{field}.id"


def _id_value(serial: int) -> str:
    return f"n{serial}"


def id_feature(field: str, serial: int) -> str:
    """The category by which a model knows one value of an entity."""
    return f"{_id_field(field)}={_id_value(serial)}"


def origins(model: Model, histories: Sequence[History | None]) -> list[int]:
    """A value's first sample lacks its id, so a model that keeps samples is told it apart."""
    found = []
    for history in histories if model.trees and model.features.entities else ():
        pasts = (history.get(past_name(field)) for field in model.features.entities if history)
        events = map(_unpack_past, filter(None, pasts))
        found.append(next((serial for number, serial in events if number == 1), 0))
    return found


def pairs_of(fields: Sequence[str]) -> list[tuple[str, str]]:
    pairs = combinations(sorted(fields), 2)
    fitting = (pair for pair in pairs if len("".join(pair).encode()) + 32 < limits.NAME_BYTES)
    return [*islice(fitting, limits.ENTITY_PAIRS)]


@lru_cache(maxsize=1024)
def label_name(label: Label) -> int:
    """It is never 0."""
    return label_checksum(label) >> 2 | 1


def joined(
    model: Model,
    xs: Any,
    histories: Sequence[History | None],
    numbers: list[str],
    more: Sequence[Label],
) -> Any:
    """The samples with the features of this model's own entities. They may bring `more` labels."""
    table = model.features
    if not table.entities:
        return xs
    grown = tuple([field for field in table.entities if f"{field}.count" in table.fields])
    naming = _naming(model.settings, grown, tuple(numbers))
    labels = _labels(*model.labels.known, *dict.fromkeys(more)) if model.settings.multiclass else {}
    xs = xs.records() if isinstance(xs, Matrix) else xs
    if len(xs) == 1:
        return [_Joined(naming, xs, histories, labels, 0)]
    return rows_of(partial(_Joined, naming, xs, histories, labels), range(len(xs)))


@lru_cache(maxsize=16)
def _labels(*known: Label) -> dict[int, str]:
    return {label_name(label): str(identity(label)) for label in known}
