"""From samples by name to the rows, slots and values that the kernel takes."""

from array import array
from typing import Any, NamedTuple

import numpy as np

from pocketron import limits
from pocketron.errors import InputError
from pocketron.learning import kernel
from pocketron.learning.batch import Inputs, Matrix
from pocketron.learning.features import FeatureTable
from pocketron.learning.memory import NOT_GIVEN, ROW, Floats, Integers, Records
from pocketron.learning.values import in_field_order, too_large, too_many_features


class Encoded(NamedTuple):
    rows: Records
    slots: Integers
    values: Floats


def encode_one(
    table: FeatureTable, x: Any, unknown: list[str] | None = None
) -> tuple[Integers, Floats]:
    """A sample's slots and values. Given a list to fill with its `unknown` fields, add nothing."""
    slots: list[int] = []
    values: list[float] = []
    table.encode(x, slots, values, unknown)
    return np.array(slots, np.int64), np.array(values, np.float64)


def encode(table: FeatureTable, xs: Inputs, grow: bool) -> Encoded:
    if isinstance(xs, Matrix):
        if all(table.kinds.get(name, "number") in ("number", "ignore") for name in xs.names):
            return _encode_matrix(table, xs, grow)
        xs = xs.records()
    ends: list[int] = []
    slots, values = array("q"), array("d")  # a quarter the size of lists
    for x in xs:
        own_slots: list[int] = []
        own_values: list[float] = []
        try:
            table.encode(x, own_slots, own_values, None if grow else [])
        except InputError as error:
            raise error.at(len(ends)) from None
        slots.fromlist(own_slots)
        values.fromlist(own_values)
        ends.append(len(slots))
    return Encoded(_rows(ends), np.frombuffer(slots, np.int64), np.frombuffer(values))


def _encode_matrix(table: FeatureTable, matrix: Matrix, grow: bool) -> Encoded:
    columns = {name: column for column, name in enumerate(matrix.names)}
    if len(columns) < len(matrix.names):
        raise InputError("two columns have the same name; rename one")
    names = [name for name in in_field_order(columns) if table.kinds.get(name) != "ignore"]
    if len(names) > limits.SAMPLE_FEATURES:
        raise too_many_features()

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
        table.kind_of_new(name, 0.0, None if grow else [])
        slots[name] = table.number_slot(name, grow)

    names = [name for name in names if slots[name]]
    kept = [columns[name] for name in names]
    values = matrix.values if kept == list(range(len(columns))) else matrix.values[:, kept]
    values = np.ascontiguousarray(values, np.float64).ravel()
    if kernel.any_too_large(values):
        place = int((np.abs(values) > limits.MAGNITUDE).argmax())
        raise too_large(names[place % len(names)], float(values[place])).at(place // len(names))
    ends = np.arange(1, len(matrix) + 1) * len(names)
    return Encoded(_rows(ends), np.array([slots[name] for name in names], np.int64), values)


def _rows(ends: list[int] | Integers) -> Records:
    rows = np.empty(len(ends), ROW)
    rows["end"], rows["weight"], rows["given"] = ends, 1.0, NOT_GIVEN
    return rows
