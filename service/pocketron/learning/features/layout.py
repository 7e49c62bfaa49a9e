"""The encoder's shortcut for samples that repeat the same flat fields, by rows or by columns.

Compiled code places numbers, words and remembered values, and calls Python for any other. It gives
up on a sample that would change a habit, or be refused.
"""

from functools import partial
from struct import pack
from typing import Any, Self

import numpy as np

from pocketron import limits
from pocketron.errors import InputError
from pocketron.learning.batch import Inputs, Matrix
from pocketron.learning.compiled import objects
from pocketron.learning.compiled.arrays import Floats, Integers
from pocketron.learning.features import fields, text, times
from pocketron.learning.features.placing import (
    MISFIT,
    NO_MATRIX,
    RAISED,
    RECENT,
    Plan,
    entry_points,
)
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.features.values import SCALARS, in_field_order, plain
from pocketron.learning.rows import Encoded, new_rows
from pocketron.learning.sample import CATEGORY, WORD
from pocketron.limits import MAGNITUDE

_LONGEST_TEXT = 1000  # characters; a longer one may not fit, and would be read twice
_LONGEST_SPLIT = 4000  # in compiled code
_SPARE_ROOM = 400
_MOST_ROOM = 1 << 22  # for the features of a batch, whose rows may be far narrower than a layout


class Layout(Plan):
    """Good while the table has this `version`. Its `shape` is dict, list or Matrix."""

    def __init__(self, table: FeatureTable, shape: Any, keys: dict[str, Any]) -> None:
        super().__init__(none=id(None), container=id(shape), is_dict=shape is dict)
        self.shape, self.width, self.version, self.keys = shape, len(keys), table.version, keys
        self.slots_by_name = id(table.slots)
        self.most_words = min(limits.SAMPLE_FEATURES // len(keys), _SPARE_ROOM)
        self._order = {name: at for at, name in enumerate(in_field_order(keys))}
        self._held: list[object] = [table]  # all that compiled code has the ids of
        timed = next((it for it in self._order if table.kinds.get(it) == "time"), None)
        self.fields = np.array(
            [
                (
                    keys[name] if shape is Matrix else id(keys[name]),
                    self._order[sent],
                    *self._field(table, name, name == timed),
                )
                for name, sent in zip(self._order, keys, strict=True)
            ],
            self.fields.dtype,
        )
        if self.fields["prefix"].any():
            self.spellings, self.characters = text.SPELLINGS, np.empty(_LONGEST_SPLIT, np.uint32)
            self.spaced = np.empty(2 * _LONGEST_SPLIT, np.uint8)
        room = 0 if shape is Matrix else 2 * self.width + _SPARE_ROOM
        self.slots, self.values = np.zeros(room, np.int64), np.zeros(room)
        self.by_size = _Views(self.slots, self.values)
        self.read_one = entry_points()[0]

    def _field(self, table: FeatureTable, name: str, is_timed: bool) -> tuple[Any, ...]:
        def held(it: object) -> int:
            self._held.append(it)
            return id(it)

        def each(function: Any, *lasts: Any) -> list[int]:
            return [held(partial(function, last)) for last in lasts]

        habit, is_unsure = table.habits.get(name), name in table.unsure
        known = table.known.setdefault(name, {}) if name in table.kinds else {}
        slots = [*memoryview(table.number_slots.get(name, b"")).cast("q"), 0, 0][:2]
        if is_flag := bool(habit and habit.is_flag):
            slots[0] = table.slots.get(name, 0)
        is_text = table.kinds.get(name) == "text" and not is_unsure and name.isprintable()
        is_text &= len(name.encode()) <= limits.NAME_BYTES
        read = partial(_read, table, name, self.width, is_timed, self.shape is Matrix)
        return (
            0 if table.fixed.get(name) == "ignore" else held(known),
            each(read, False, True),
            *slots,
            *(is_flag, name in table.watched, is_unsure, habit is None),
            held(name + "=") if is_text else 0,
            each(partial(_place, table, name), None, CATEGORY, WORD) if is_text else 0,
            0,
        )

    @classmethod
    def of(cls, table: FeatureTable, x: Any) -> Self | None:
        if isinstance(x, Matrix):
            keys, width = {name: at for at, name in enumerate(x.names)}, len(x.names)
        else:
            keys, width = (
                {str(key): key for key in (x if type(x) is dict else range(len(x)))},
                len(x),
            )
        is_noted = type(x) is not list or table.notes.cover(width)
        is_whole = table.watched.issubset(keys)  # or their gaps would go uncounted
        fits = 0 < len(keys) == width <= limits.SAMPLE_FEATURES
        is_timed = sum(table.kinds.get(it) == "time" and it in table.habits for it in keys) > 1
        return (
            cls(table, type(x), keys) if fits and is_whole and is_noted and not is_timed else None
        )

    def read_many(self, xs: Inputs, grow: bool) -> Encoded:
        """Those before the first misfit, or as many as there is room for."""
        matrix, levels = NO_MATRIX, []
        if isinstance(xs, Matrix):
            if not xs.levels and (encoded := self._as_it_is(xs.values, grow)):
                return encoded
            matrix = np.require(xs.values, np.float64, "A")
            levels = [id(xs.levels[it]) if it in xs.levels else 0 for it in self._order]
        wanted = len(xs) * (2 * self.width + 8 + 32 * np.count_nonzero(self.fields["prefix"]))
        room = min(int(wanted), _MOST_ROOM) + _SPARE_ROOM
        ends, slots, values = np.empty(len(xs), np.int64), np.empty(room, np.int64), np.empty(room)
        given = id(xs), matrix, np.array(levels, np.int64), np.zeros(bool(levels) << 12, RECENT)
        if (done := entry_points()[1](self.address, *given, grow, ends, slots, values)) == RAISED:
            objects.raise_kept(self.error.tolist())
        for array in slots, values:
            array.resize(ends[done - 1] if done else 0, refcheck=False)
        return Encoded(new_rows(ends[:done]), slots, values)

    def _as_it_is(self, values: Floats, grow: bool) -> Encoded | None:
        """A matrix of plain numbers with no gap needs no copy."""
        used = self.fields[self.fields["known"] != 0]
        odd = (used["slot"] == 0) | (used["present"] != 0) | used["is_flag"]
        if (odd | (used["is_unsure"] & grow)).any() or not len(used):
            return None
        if not -MAGNITUDE <= values.min() <= values.max() <= MAGNITUDE:
            return None
        if used["key"].tolist() != [*range(self.width)]:
            values = values.take(used["key"], axis=1)
        rows = new_rows(np.arange(len(used), values.size + 1, len(used)))
        return Encoded(
            rows, used["slot"].copy(), np.require(values, np.float64, ["C", "A"]).ravel()
        )


class _Views(dict[int, tuple[Integers, Floats]]):
    def __init__(self, slots: Integers, values: Floats) -> None:
        self._slots, self._values = slots, values

    def __missing__(self, size: int) -> tuple[Integers, Floats]:
        return self.setdefault(size, (self._slots[:size], self._values[:size]))


def _read(
    table: FeatureTable,
    field: str,
    width: int,
    is_timed: bool,
    by_columns: bool,
    grow: bool,
    value: Any,
) -> tuple[bytes, bytes] | None:
    """A value's slots and values, or None for a misfit."""
    version = table.version
    try:
        value = value if type(value) in SCALARS else plain(field, value)
        if type(value) is str and not value.isascii() and table.kinds.get(field) == "text":
            text.note_spellings(value[:_LONGEST_SPLIT])
        if type(value) is str and len(value) > _LONGEST_TEXT:
            return None
        if value is not None and value == value:
            # Whoever asks about one sample is told of its unknown fields.
            if type(value) not in SCALARS or (
                field not in table.kinds and (grow or not by_columns)
            ):
                return None
            if is_timed and type(value) is str and not (grow and field in table.unsure):
                slots = [*map(table.cache[field + "."].get, times.of_text(value))]
                if slots and all(slots):
                    return pack(f"{len(slots)}q", *slots), fields.ONE * len(slots)
        found = fields.read(table, field, value, None if grow else [], keep_habit=True)
    except InputError:
        return None
    if found is None or table.version != version or (found.reading.time and not is_timed):
        return None
    if found.size * width > limits.SAMPLE_FEATURES or found.words * width > limits.SAMPLE_WORDS:
        return None
    return found.slots, found.values


def _place(table: FeatureTable, field: str, sort: int | None, name: str) -> int:
    """With no `sort` it is not learned. Words that share a hashed slot could not be told apart."""
    if table.is_full:
        return MISFIT
    return 0 if sort is None else table.add(name, field, sort)
