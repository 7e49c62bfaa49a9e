"""The one way from samples to slots and values. Its shortcuts change nothing but the speed."""

from typing import Any, NamedTuple

import numpy as np

from pocketron.errors import InputError
from pocketron.learning.batch import Inputs, Matrix
from pocketron.learning.features.kinds import READERS, infer_kind, read_number, shortened
from pocketron.learning.features.layout import MISFIT, Layout
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.features.values import (
    Value,
    flatten,
    in_field_order,
    too_large,
    too_many_features,
)
from pocketron.learning.kernel.columns import NOT_GIVEN, ROW, Floats, Integers, Records
from pocketron.learning.kernel.entry_points import any_too_large
from pocketron.learning.labels import check_name
from pocketron.learning.settings import Kind

_MOST_LAYOUT_FIELDS = 1024  # kept in layouts besides the latest, in all


class Encoded(NamedTuple):
    rows: Records
    slots: Integers
    values: Floats


class Encoder:
    """Given a list to fill with a sample's `unknown` fields, it only reads the table.

    Without one it adds what is new, and the caller commits or undoes that.
    """

    def __init__(self, table: FeatureTable) -> None:
        self.table = table
        self.edition = table.edition
        self.layout: Layout | None = None
        self._layouts: dict[object, Layout | None] = {}  # by keys; None for keys seen once
        self._layout_fields = 0

    def sample(self, x: Any, unknown: list[str] | None = None) -> tuple[Integers, Floats]:
        """Good until the next call. A value may be too large, which the kernel notices."""
        layout = self.layout
        if layout is not None and type(x) is layout.shape and len(x) == layout.width:
            try:
                layout.fill(*layout.pick(x))
            except MISFIT:
                pass
            else:
                return layout.encoded
        if (other := self._layout_for(x)) and other is not layout:
            self.layout = other
            return self.sample(x, unknown)
        slots, values = self.by_field(x, unknown)
        return np.array(slots, np.int64), np.array(values, np.float64)

    def checked(self, x: Any, unknown: list[str] | None) -> tuple[Integers, Floats]:
        slots, values = self.sample(x, unknown)
        if any_too_large(values, self.edition.magnitude):
            raise self.too_large(slots, values)
        return slots, values

    def batch(self, xs: Inputs, grow: bool) -> Encoded:
        if not isinstance(xs, Matrix):
            return (
                self._matrix(packed, grow) if (packed := self._packed(xs)) else self._rows(xs, grow)
            )
        if all(self.table.kinds.get(name, "number") in ("number", "ignore") for name in xs.names):
            return self._matrix(xs, grow)
        return self._rows(xs.records(), grow)

    def by_field(self, x: Any, unknown: list[str] | None = None) -> tuple[list[int], list[float]]:
        """The general path, which says what a sample means."""
        table, edition, grow = self.table, self.edition, unknown is None
        flat, count = flatten(x, table.kinds, edition), 0
        slots: list[int] = []
        values: list[float] = []
        for field in in_field_order(flat):
            value = flat[field]
            kind = table.kinds.get(field) or self._kind_of_new(field, value, unknown)
            if kind == "number":
                number = read_number(field, value, edition)
                count += 1
                if number == number and (slot := table.slot_of(field, field, grow)):
                    slots.append(slot)
                    values.append(number)
            else:
                prefix, texts = READERS[kind](field, value, edition)
                count += len(texts)
                if count <= edition.sample_features:
                    found = self._indicator_slots(field, prefix, texts, grow)
                    slots += found
                    values += [1.0] * len(found)
        if count > edition.sample_features:
            raise too_many_features(edition)
        return slots, values

    def too_large(self, slots: Integers, values: Floats) -> InputError:
        place = int((np.abs(values) > self.edition.magnitude).argmax())
        return too_large(self.table.names[slots[place]], float(values[place]), self.edition)

    def undo(self) -> None:
        """Take back what was added to the table, and the layouts that may rest on it."""
        self.table.undo()
        self._layouts = {k: it for k, it in self._layouts.items() if it and it.is_current()}
        if self.layout and not self.layout.is_current():
            self.layout = None

    def _kind_of_new(self, field: str, value: Value, unknown: list[str] | None) -> Kind:
        check_name(field, "the field name", self.edition.field_name_bytes)
        kind = infer_kind(value, self.edition)
        if self.table.takes_fields:
            if unknown is None:
                self.table.declare(field, kind)
            else:
                unknown.append(field)
        return kind

    def _indicator_slots(self, field: str, prefix: str, texts: list[str], grow: bool) -> list[int]:
        slot_of = self.table.slots.get
        found: list[Any] = [slot_of(prefix + text) for text in texts]
        if all(found):
            return found
        for i, slot in enumerate(found):
            if not slot:
                name = prefix + shortened(field, texts[i], self.edition)
                found[i] = self.table.slot_of(name, field, grow, indicator=True)
        return [*filter(None, found)]

    def _layout_for(self, x: Any) -> Layout | None:
        """Keys that come a second time are worth a shortcut."""
        if type(x) not in (dict, list):
            return None
        keys = tuple(x) if type(x) is dict else len(x)
        if keys not in self._layouts:
            if self._layout_fields > _MOST_LAYOUT_FIELDS:
                self._layouts, self._layout_fields = {}, 0
            self._layout_fields += len(x) + 1
            self._layouts[keys] = None
        elif self._layouts[keys] is None:
            self._layouts[keys] = Layout.of(self.table, x)
        return self._layouts[keys]

    def _packed(self, xs: Any) -> Matrix | None:
        return self.layout.read_all(xs) if self.layout and len(xs) > 1 else None

    def _rows(self, xs: Any, grow: bool) -> Encoded:
        ends: list[int] = []
        all_slots, all_values = bytearray(), bytearray()
        for x in xs:
            try:
                slots, values = self.checked(x, None if grow else [])
            except InputError as error:
                raise error.at(len(ends)) from None
            all_slots += slots.tobytes()
            all_values += values.tobytes()
            ends.append(len(all_slots) // 8)
        return Encoded(_ending(ends), np.frombuffer(all_slots, np.int64), np.frombuffer(all_values))

    def _matrix(self, matrix: Matrix, grow: bool) -> Encoded:
        table, edition = self.table, self.edition
        columns = {name: column for column, name in enumerate(matrix.names)}
        if len(columns) < len(matrix.names):
            raise InputError("two columns have the same name; rename one")
        names = [name for name in in_field_order(columns) if table.kinds.get(name) != "ignore"]
        if len(names) > edition.sample_features:
            raise too_many_features(edition)

        # New fields get their slots in the order that one sample at a time would give them.
        arrivals = []
        for name in names:
            if name not in table.slots and len(matrix):
                column = matrix.values[:, columns[name]]
                first = int(np.isnan(column).argmin()) if np.isnan(column[0]) else 0
                if not np.isnan(column[first]):
                    arrivals.append((first, name))
        slots = {name: table.slots.get(name) for name in names}
        for _, name in sorted(arrivals, key=lambda arrival: arrival[0]):
            self._kind_of_new(name, 0.0, None if grow else [])
            slots[name] = table.slot_of(name, name, grow)

        names = [name for name in names if slots[name]]
        kept = [columns[name] for name in names]
        values = matrix.values if kept == list(range(len(columns))) else matrix.values[:, kept]
        values = np.ascontiguousarray(values, np.float64).ravel()
        if any_too_large(values, edition.magnitude):
            row, place = divmod(int((np.abs(values) > edition.magnitude).argmax()), len(names))
            raise too_large(names[place], float(values[row * len(names) + place]), edition).at(row)
        ends = np.arange(1, len(matrix) + 1) * len(names)
        return Encoded(_ending(ends), np.array([slots[name] for name in names], np.int64), values)


def _ending(ends: list[int] | Integers) -> Records:
    rows = np.empty(len(ends), ROW)
    rows["end"], rows["weight"], rows["given"] = ends, 1.0, NOT_GIVEN
    return rows
