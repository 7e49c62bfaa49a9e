"""The one way from samples to slots and values. Its shortcuts change nothing but the speed."""

from collections.abc import Iterable
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from pocketron import limits
from pocketron.errors import InputError
from pocketron.learning.batch import Inputs, Matrix
from pocketron.learning.compiled.arrays import Floats, Integers
from pocketron.learning.features import matrices
from pocketron.learning.features.kinds import (
    READERS,
    infer_kind,
    read_number,
    read_time_or_category,
)
from pocketron.learning.features.layout import MISFIT, Buffers, Layout, buffers
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.features.values import (
    SCALARS,
    Value,
    any_too_large,
    flatten,
    in_field_order,
    too_large,
    too_many_features,
)
from pocketron.learning.labels import check_name
from pocketron.learning.rows import Encoded, new_rows
from pocketron.learning.settings import Kind

_MOST_SHAPE_FIELDS = 1024  # in all the shapes that are remembered
_LARGEST_BUFFER = 64
_PLAIN = SCALARS | {type(None)}


class _Shape:
    """What is worked out once for keys that come again and again."""

    def __init__(self, x: Any) -> None:
        by_name = type(x) is dict and all(type(key) is str for key in x)
        self.order = in_field_order(x) if by_name else None
        self.layout: Layout | None = None
        self.tried_at = -1  # the table's size when a layout last could not be made


class Encoder:
    """Given a list to fill with a sample's `unknown` fields, it only reads the table.

    Without one it adds what is new, and the caller commits or undoes that.
    """

    def __init__(self, table: FeatureTable) -> None:
        self.table = table
        self.layout: Layout | None = None
        self._shapes: dict[object, _Shape | None] = {}  # by keys; None for keys seen once
        self._shape_fields = 0
        self._buffers: dict[int, Buffers] = {}  # by size, for samples with no number

    def sample(self, x: Any, unknown: list[str] | None = None) -> tuple[Integers, Floats]:
        """Good until the next call. A value may be too large, which the learner notices."""
        layout = self.layout
        if layout is not None and type(x) is layout.shape and len(x) == layout.width:
            try:
                layout.fill(*layout.pick(x))
            except MISFIT:
                pass
            else:
                return layout.encoded
        if shape := self._shape_of(x):
            if shape.layout and shape.layout is not layout:
                self.layout = shape.layout
                return self.sample(x, unknown)
            if shape.order and _PLAIN.issuperset(map(type, x.values())):
                return self._by_field(x, shape.order, unknown)
        return self._general(x, unknown)

    def checked(self, x: Any, unknown: list[str] | None) -> tuple[Integers, Floats]:
        slots, values = self.sample(x, unknown)
        if any_too_large(values):
            raise self.too_large(slots, values)
        return slots, values

    def batch(self, xs: Inputs, grow: bool) -> Encoded:
        if not isinstance(xs, Matrix):
            matrix = self.layout.read_all(xs) if self.layout and len(xs) > 1 else None
            return self._rows(xs, grow) if matrix is None else self.batch(matrix, grow)
        if xs.is_array and len(xs):
            self.table.note_list("", len(xs.names), grow)
        if not matrices.fits(self.table, xs):
            return self._rows(xs.records(), grow)
        read = partial(self._general, unknown=None if grow else [])
        slots, values = matrices.encode(self.table, xs, read)
        ends = np.arange(1, len(xs) + 1) * values.shape[1]
        return Encoded(new_rows(ends), slots.ravel(), values.ravel())

    def too_large(self, slots: Integers, values: Floats) -> InputError:
        place = int((np.abs(values) > limits.MAGNITUDE).argmax())
        return too_large(self.table.names[slots[place]], float(values[place]))

    def drop_outdated_layouts(self) -> None:
        """For when the table has lost features."""
        for shape in filter(None, self._shapes.values()):
            if shape.layout and not shape.layout.is_current():
                shape.layout = None
            shape.tried_at = -1
        if self.layout and not self.layout.is_current():
            self.layout = None

    def _general(self, x: Any, unknown: list[str] | None) -> tuple[Integers, Floats]:
        """The path that says what a sample means."""
        table = self.table
        flat, lists = flatten(x, table.kinds)
        for field, width in lists:
            table.note_list(field, width, grow=unknown is None)
        return self._by_field(flat, in_field_order(flat), unknown)

    def _by_field(
        self, flat: dict[str, Any], order: Iterable[str], unknown: list[str] | None
    ) -> tuple[Integers, Floats]:
        table, grow, count = self.table, unknown is None, 0
        slots: list[int] = []
        numbers: dict[int, float] = {}  # by place among the slots
        for field in order:
            value = flat[field]
            if value is None or value != value:
                continue
            kind = table.kinds.get(field) or self._kind_of_new(field, value, unknown)
            if kind == "number":
                if type(value) is not float or abs(value) > limits.MAGNITUDE:
                    value = read_number(field, value)
                count += 1
                if value == value and (
                    slot := table.slots.get(field) or table.place(field, field, grow)
                ):
                    numbers[len(slots)] = value
                    slots.append(slot)
            elif kind != "ignore":
                guessed = kind == "time" and field not in table.declared
                read = read_time_or_category if guessed else READERS[kind]
                prefix, texts = read(field, value)
                count += len(texts)
                if count <= limits.SAMPLE_FEATURES:
                    slots += table.indicator_slots(field, prefix, texts, grow)
        if count > limits.SAMPLE_FEATURES:
            raise too_many_features()
        if numbers or (size := len(slots)) > _LARGEST_BUFFER:
            values = [*map(numbers.get, range(len(slots)), repeat(1.0))]
            return np.array(slots, np.int64), np.array(values, np.float64)
        fill, _, encoded = self._buffers.get(size) or self._buffers.setdefault(size, buffers(size))
        fill(*slots)
        return encoded

    def _kind_of_new(self, field: str, value: Value, unknown: list[str] | None) -> Kind:
        check_name(field, "the field name")
        kind = infer_kind(value)
        if self.table.takes_fields:
            if unknown is None:
                self.table.declare(field, kind)
                self.table.notes.first_value(field, value)
            else:
                unknown.append(field)
        return kind

    def _shape_of(self, x: Any) -> _Shape | None:
        if type(x) is not dict and type(x) is not list:
            return None
        keys = tuple(x) if type(x) is dict else len(x)
        if (shape := self._shapes.get(keys)) is None:
            if keys not in self._shapes:
                if self._shape_fields > _MOST_SHAPE_FIELDS:
                    self._shapes, self._shape_fields = {}, 0
                self._shape_fields += len(x) + 1
                self._shapes[keys] = None
                return None
            shape = self._shapes[keys] = _Shape(x)
        if shape.layout is None and shape.tried_at != (size := self.table.field_changes):
            shape.layout, shape.tried_at = Layout.of(self.table, x), size
        return shape

    def _rows(self, xs: Any, grow: bool) -> Encoded:
        ends: list[int] = []
        all_slots, all_values = bytearray(), bytearray()
        unknown: list[str] | None = None if grow else []
        try:
            for x in xs:
                slots, values = self.sample(x, unknown)
                all_slots += slots.tobytes()
                all_values += values.tobytes()
                ends.append(len(all_slots) >> 3)
        except InputError as error:
            raise error.at(len(ends)) from None
        slots, values = np.frombuffer(all_slots, np.int64), np.frombuffer(all_values)
        if any_too_large(values):
            place = (np.abs(values) > limits.MAGNITUDE).argmax()
            raise self.too_large(slots, values).at(int(np.searchsorted(ends, place, "right")))
        return Encoded(new_rows(ends), slots, values)
