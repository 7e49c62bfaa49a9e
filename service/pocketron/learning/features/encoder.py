"""The one way from samples to slots and values. Its shortcuts change nothing but the speed."""

from collections.abc import Container, Iterable
from functools import partial
from struct import pack
from typing import Any

import numpy as np

from pocketron import limits
from pocketron.errors import InputError
from pocketron.learning.batch import Inputs, Matrix
from pocketron.learning.compiled import objects
from pocketron.learning.compiled.arrays import Floats, Integers
from pocketron.learning.features import fields, habits, times
from pocketron.learning.features.fields import ONE, pack_value
from pocketron.learning.features.kinds import NOTHING
from pocketron.learning.features.layout import Layout
from pocketron.learning.features.lazy import AT_ONCE, LazyRows
from pocketron.learning.features.placing import RAISED
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.features.values import (
    SCALARS,
    any_too_large,
    flatten,
    in_field_order,
    too_large,
    too_many_features,
)
from pocketron.learning.rows import Encoded, new_rows

SETTLING_ROWS = 2 * habits.MOST_TRIED  # by when most fields' habits have stopped changing

_MOST_SHAPE_FIELDS = 1024  # in all the shapes that are remembered
_CALM_SAMPLES = 4  # before a layout is made, which the next change would end
_PLAIN = SCALARS | {type(None)}


class _Shape:
    """What is worked out once for keys that come again and again."""

    def __init__(self, x: Any) -> None:
        by_name = type(x) is dict and all(type(key) is str for key in x)
        self.order = in_field_order(x) if by_name else None
        self.layout: Layout | None = None
        self.version = -1  # the table's, when a sample last had this shape
        self.calm = 0  # samples since that changed


class Encoder:
    """Given a list to fill with a sample's `unknown` fields, it changes no model.

    Without one it adds what is new, and the caller commits or undoes that.
    """

    def __init__(self, table: FeatureTable) -> None:
        self.table = table
        self.layout: Layout | None = None
        self._shapes: dict[object, _Shape | None] = {}  # by keys; None for keys seen once
        self._shape_fields = 0
        self._by_columns: Layout | None = None

    def sample(self, x: Any, unknown: list[str] | None = None) -> tuple[Integers, Floats]:
        """Good until the next call. A value may be too large, which the learner notices."""
        layout = self.layout
        if layout is not None and layout.version == self.table.version:
            if (size := layout.read_one(layout.address, id(x), unknown is None)) >= 0:
                return layout.by_size[size]
            if size == RAISED:
                objects.raise_kept(layout.error.tolist())
        shape = self._shape_of(x)
        if shape and shape.layout and shape.layout is not layout:
            self.layout = shape.layout
            return self.sample(x, unknown)
        if shape and shape.order and _PLAIN.issuperset(map(type, x.values())):
            return self._by_field(x, shape.order, unknown)
        return self._general(x, unknown)

    def checked(self, x: Any, unknown: list[str]) -> tuple[Integers, Floats]:
        """Refuse what learning would."""
        self.table.is_checking = True
        try:
            slots, values = self.sample(x, unknown)
        finally:
            self.table.is_checking = False
        if any_too_large(values):
            raise self.too_large(slots, values)
        return slots, values

    def batch(self, xs: Inputs, grow: bool, repeats: Container[int] = ()) -> Encoded:
        """`repeats` are the rows that were learned before, with another label or the same."""
        if isinstance(xs, LazyRows):
            return self._in_parts(xs, grow, repeats)
        if isinstance(xs, Matrix) and len(xs):
            if len({*xs.names}) < len(xs.names):
                raise InputError("two columns have the same name; rename one")
            if xs.is_array:
                self.table.note_list("", len(xs.names), grow)
        if repeats or len(xs) < 2:
            return self._rows(xs, grow, 0, repeats)
        # By a layout where that will do. Each time it hardly does, more rows are taken one by one.
        parts, start, span, stride = [], 0, len(xs), 1
        while start < len(xs):
            rest, size = xs[start : start + span], 0
            if layout := self._layout_for(rest):
                parts.append(layout.read_many(rest, grow))
                size = len(parts[-1].rows)
            start, span = start + size, max(8 * size, 256)
            if size < len(rest):
                stride = 1 if size >= 8 else min(2 * stride, 128)
                parts.append(self._rows(xs[start : start + stride], grow, start))
                start += stride
        return _joined(parts)

    def _in_parts(self, xs: LazyRows, grow: bool, repeats: Container[int]) -> Encoded:
        parts = []
        for start in range(0, len(xs), AT_ONCE):
            own = {row for row in range(AT_ONCE) if start + row in repeats}
            try:
                parts.append(self.batch(xs[start : start + AT_ONCE], grow, own))
            except InputError as error:
                raise error.at(start + (error.index or 0)) from None
        return _joined(parts)

    def _layout_for(self, xs: Inputs) -> Layout | None:
        layout = self._by_columns if isinstance(xs, Matrix) else self.layout
        layout = layout if layout and layout.version == self.table.version else None
        if isinstance(xs, Matrix) and not (layout and [*layout.keys] == [*xs.names]):
            layout = self._by_columns = Layout.of(self.table, xs)
        return layout

    def too_large(self, slots: Integers, values: Floats) -> InputError:
        place = int((np.abs(values) > limits.MAGNITUDE).argmax())
        return too_large(self.table.names[slots[place]], float(values[place]))

    def _general(self, x: Any, unknown: list[str] | None) -> tuple[Integers, Floats]:
        """The path that says what a sample means."""
        table, grow = self.table, unknown is None
        flat, lists = flatten(x, table.fixed, partial(table.is_set, grow=grow))
        for field, width in lists:
            table.note_list(field, width, grow)
        return self._by_field(flat, in_field_order(flat), unknown)

    def _by_field(
        self, flat: dict[str, Any], order: Iterable[str], unknown: list[str] | None
    ) -> tuple[Integers, Floats]:
        table, grow, size, words = self.table, unknown is None, 0, 0
        slots, values, timed = [], [], []
        numbers, known, most = table.number_slots, table.known, limits.MAGNITUDE
        for field in order:
            value = flat[field]
            if (own := numbers.get(field)) and type(value) in (float, int) and abs(value) <= most:
                slots.append(own)
                values.append(pack_value(value) if len(own) == 8 else pack_value(value) + ONE)
                size, reading = size + 1, None
            elif field in known and type(value) is not list and (seen := known[field].get(value)):
                slots.append(seen[0])
                values.append(seen[1])
                size, reading = size + bool(seen[0]), seen[2]
            else:
                features: Any = fields.read(table, field, value, unknown)
                slots.append(features.slots)
                values.append(features.values)
                size, words = size + features.size, words + features.words
                if features.reading.time:
                    timed.append((field, features.reading.time))
                if size > limits.SAMPLE_FEATURES:
                    break
                if words > limits.SAMPLE_WORDS and (grow or table.is_checking):
                    raise fields.too_many_words(field)
                continue
            if grow and field in table.unsure:
                fields.vote(table, field, reading)
        if size > limits.SAMPLE_FEATURES:
            raise too_many_features()
        for field, time in timed[1:]:
            name = times.distance_name(timed[0][0], field)
            if slot := table.slots.get(name) or table.place(name, "", grow):
                slots.append(pack("q", slot))
                values.append(pack_value(times.seconds_of(time) - times.seconds_of(timed[0][1])))
        for field in table.watched.difference(flat) if grow and table.watched else ():
            table.set_habit(field, habits.updated(table.habits[field], NOTHING))
        return np.frombuffer(bytearray().join(slots), np.int64), np.frombuffer(
            bytearray().join(values)
        )

    def _shape_of(self, x: Any) -> _Shape | None:
        if type(x) is not dict and type(x) is not list:
            return None
        keys = tuple(x) if type(x) is dict else len(x)
        if (shape := self._shapes.get(keys)) is None:
            if keys not in self._shapes:
                if self._shape_fields > _MOST_SHAPE_FIELDS:
                    self._shapes, self._shape_fields = {}, 0
                text = "".join(map(str, x)) if type(x) is dict else ""  # names may be of any size
                self._shape_fields += len(x) + 1 + len(text) // limits.NAME_BYTES
                self._shapes[keys] = None
                return None
            shape = self._shapes[keys] = _Shape(x)
        if shape.version != (version := self.table.version):
            shape.layout, shape.version, shape.calm = None, version, 0
        shape.calm += 1
        if shape.calm == _CALM_SAMPLES:
            shape.layout = Layout.of(self.table, x)
        return shape

    def _rows(self, xs: Any, grow: bool, first: int = 0, repeats: Container[int] = ()) -> Encoded:
        ends: list[int] = []
        all_slots, all_values = bytearray(), bytearray()
        try:
            for x in xs.records() if isinstance(xs, Matrix) else xs:
                self.table.is_repeat = len(ends) in repeats
                slots, values = self.sample(x, None if grow else [])
                all_slots += slots.tobytes()
                all_values += values.tobytes()
                ends.append(len(all_slots) >> 3)
        except InputError as error:
            raise error.at(first + len(ends)) from None
        finally:
            self.table.is_repeat = False
        slots, values = np.frombuffer(all_slots, np.int64), np.frombuffer(all_values)
        if any_too_large(values):
            place = (np.abs(values) > limits.MAGNITUDE).argmax()
            row = first + int(np.searchsorted(ends, place, "right"))
            raise self.too_large(slots, values).at(row)
        return Encoded(new_rows(ends), slots, values)


def _joined(parts: list[Encoded]) -> Encoded:
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *(len(part.values) for part in parts)])
    ends = [part.rows["end"] + start for part, start in zip(parts, starts, strict=False)]
    own = (
        it.slots if len(it.slots) == len(it.values) else np.tile(it.slots, len(it.rows))
        for it in parts
    )
    slots = np.concatenate([*own])
    values = np.concatenate([part.values for part in parts])
    return Encoded(new_rows(np.concatenate(ends)), slots, values)
