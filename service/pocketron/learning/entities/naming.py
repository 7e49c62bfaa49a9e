"""The fields that its entities' histories add to a model's samples."""

import struct
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, islice
from typing import Any, NamedTuple

from pocketron import limits
from pocketron.learning.batch import Matrix
from pocketron.learning.entities import draft
from pocketron.learning.features.kinds import ACTIVITY, PAST
from pocketron.learning.features.lazy import rows_of
from pocketron.learning.features.values import plain
from pocketron.learning.labels import Label, identity
from pocketron.learning.model import Model
from pocketron.learning.settings import Settings

# Of one sample. An entity's activity is under its name, and empty for a gap. Its PAST, or a pair's,
# is under `past_name`.
History = dict[str, bytes]

PAIR_FEATURES = "recent_share", "share"
_GROWING = "count", "age"  # they mislead a line, so only a model that has learned them gets them
_OF_POSITIVES = PAST[:5]
_PAST_START = draft.PAST.size - 4 * len(PAST)


class _Part(NamedTuple):
    """Some of the floats that are packed under one name."""

    name: str
    fields: list[str]
    unpack: Any
    size: int


def past_name(*fields: str) -> str:
    return "\0".join(fields) + "\0"


def pair_name(first: str, second: str) -> str:
    return f"{first}.with_{second}"


def pairs_of(fields: Sequence[str]) -> list[tuple[str, str]]:
    pairs = combinations(sorted(fields), 2)
    fitting = (pair for pair in pairs if len("".join(pair).encode()) + 32 < limits.NAME_BYTES)
    return [*islice(fitting, limits.ENTITY_PAIRS)]


def label_name(label: Label) -> int:
    """It is never 0."""
    return zlib.crc32(ascii(identity(label)).encode()) >> 2 | 1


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
    parts = _parts(model.settings, grown, *numbers)
    labels = (
        _labels(*model.labels.known, *dict.fromkeys(more)) if model.settings.multiclass else None
    )
    xs = xs.records() if isinstance(xs, Matrix) else xs

    def row_at(place: int) -> dict[Any, Any]:
        x, history = xs[place], histories[place] or {}
        row: dict[Any, Any] = {}
        for name, fields, unpack, size in parts:
            if data := history.get(name):  # all ones are NaN, for a number that came later
                row.update(zip(fields, unpack(data.ljust(size, b"\xff"))))  # noqa: B905, slower
        for field in table.entities:
            if past := history.get(field + "\0"):
                _, number, _, serial, label = draft.PAST.unpack(past)[:5]
                if number > 1:  # most values come only once, and need no weight
                    row[field + ".id"] = f"n{serial}"
                if labels and label in labels:
                    row[field + ".last_label"] = [labels[label]]
            elif history.get(field) == b"":
                row[field + ".missing"] = 1.0
        x = x if type(x) is dict else plain("x", x)
        row.update(x if type(x) is dict else enumerate(x))
        return row

    return rows_of(row_at, range(len(xs)))


@lru_cache(maxsize=16)
def _labels(*known: Label) -> dict[int, str]:
    return {label_name(label): str(identity(label)) for label in known}


@lru_cache(maxsize=256)
def _parts(settings: Settings, grown: tuple[str, ...], *numbers: str) -> list[_Part]:
    kinds = settings.fields or {}
    entities = [field for field, kind in kinds.items() if kind == "entity"]
    usual = [f"{name}_vs_usual" for name in numbers]
    unread = {f"{name}_vs_usual" for name in numbers if kinds.get(name, "number") != "number"}
    has_positives = not settings.multiclass or settings.default_label is not None
    past = {*PAST} if has_positives else {*PAST} - {*_OF_POSITIVES}
    parts = []
    for field in entities:
        wanted = {*ACTIVITY, *usual} - unread - {*(() if field in grown else _GROWING)}
        parts.append(_part(field, field, 0, (*ACTIVITY, *usual), wanted))
        parts.append(_part(past_name(field), field, _PAST_START, PAST, past))
    for first, second in pairs_of(entities) if has_positives else ():
        name, prefix = past_name(first, second), pair_name(first, second)
        parts.append(_part(name, prefix, _PAST_START, PAST, {*PAIR_FEATURES}))
    return parts


def _part(name: str, prefix: str, start: int, packed: Sequence[str], wanted: set[str]) -> _Part:
    layout = struct.Struct(f"<{start}x" + "".join("f" if one in wanted else "4x" for one in packed))
    fields = [f"{prefix}.{feature}" for feature in packed if feature in wanted]
    return _Part(name, fields, layout.unpack_from, layout.size)
