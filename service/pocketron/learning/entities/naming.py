"""The fields that its entities' histories add to a model's samples."""

import struct
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import combinations, islice
from typing import Any

from pocketron import limits
from pocketron.learning.batch import Matrix
from pocketron.learning.entities import draft
from pocketron.learning.entities.draft import History, past_name
from pocketron.learning.features.kinds import ACTIVITY, PAST
from pocketron.learning.features.lazy import rows_of
from pocketron.learning.features.values import plain
from pocketron.learning.labels import Label, identity, label_checksum
from pocketron.learning.model import Model
from pocketron.learning.settings import Settings

PAIR_FEATURES = "recent_share", "share"
_GROWING = "count", "age"  # they mislead a line, so only a model that has learned them gets them
_OF_POSITIVES = PAST[:5]
_PAST_START = draft.PAST.size - 4 * len(PAST)


_unpack_past = struct.Struct("<8xd8xqi").unpack_from  # its number, serial and last label


class _Part:
    """Some of the floats that are packed under one name."""

    def __init__(
        self, name: str, prefix: str, start: int, packed: Sequence[str], wanted: set[str]
    ) -> None:
        self.name = name
        self.fields = [f"{prefix}.{feature}" for feature in packed if feature in wanted]
        layout = struct.Struct(
            f"<{start}x" + "".join(["f" if one in wanted else "4x" for one in packed])
        )
        self.unpack = layout.unpack_from
        self.size = layout.size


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
        self.parts = []
        for field in entities:
            wanted = {*ACTIVITY, *usual} - unread - {*(() if field in grown else _GROWING)}
            self.parts.append(_Part(field, field, 0, (*ACTIVITY, *usual), wanted))
            self.parts.append(_Part(past_name(field), field, _PAST_START, PAST, past))
        for pair in pairs_of(entities) if has_positives else ():
            part = _Part(past_name(*pair), ".with_".join(pair), _PAST_START, PAST, {*PAIR_FEATURES})
            self.parts.append(part)

    def row(self, xs: Any, histories: Any, labels: dict[int, str], place: int) -> dict[Any, Any]:
        history = histories[place] or {}
        row: dict[Any, Any] = {}
        for part in self.parts:
            if data := history.get(part.name):
                if len(data) < part.size:  # all ones are NaN, for a number that came later
                    data = data.ljust(part.size, b"\xff")
                values = part.unpack(data)
                for at in range(len(values)):
                    row[part.fields[at]] = values[at]
        for field, name, id_name in self.entities:
            if past := history.get(name):
                number, serial, label = _unpack_past(past)
                if number > 1:  # most values come only once, and need no weight
                    row[id_name] = _id_value(serial)
                if label in labels:
                    row[field + ".last_label"] = [labels[label]]
            elif history.get(field) == b"":
                row[field + ".missing"] = 1.0
        x = xs[place]
        x = x if type(x) is dict else plain("x", x)
        row.update(x if type(x) is dict else enumerate(x))
        return row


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
        found.append(next((serial for number, serial, _ in events if number == 1), 0))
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
    return rows_of(partial(naming.row, xs, histories, labels), range(len(xs)))


@lru_cache(maxsize=16)
def _labels(*known: Label) -> dict[int, str]:
    return {label_name(label): str(identity(label)) for label in known}
