"""The encoder's shortcut for whole columns: each distinct value is read once."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from pocketron import limits
from pocketron.errors import InputError
from pocketron.learning.batch import Matrix
from pocketron.learning.compiled.arrays import Floats, Integers
from pocketron.learning.features import fields, times
from pocketron.learning.features.fields import Features
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.features.values import any_too_large, in_field_order, too_many_features
from pocketron.learning.sample import BIAS

_WIDEST = 8  # features of one value; every row would be padded to the widest

_Layer = tuple[Any, Any]  # a slot and a value for each row


class _Column(NamedTuple):
    name: str
    at: int  # in the matrix
    levels: Any  # None if every number in it gives the same features
    codes: Any  # each row's place among the levels
    found: dict[int, Features]  # by level


def encode(table: FeatureTable, matrix: Matrix, grow: bool) -> tuple[int, Integers, Floats]:
    """The rows before the first that changes a habit, is refused or is otherwise not plain.

    Gives their number; their slots by row, or one list for all; and their values by row, with NaN
    for what is absent.
    """
    places = {name: at for at, name in enumerate(matrix.names)}
    if len(places) < len(matrix.names):
        raise InputError("two columns have the same name; rename one")
    names = [name for name in in_field_order(places) if table.fixed.get(name) != "ignore"]
    nothing = 0, np.zeros(0, np.int64), np.zeros((0, 0))
    if len(names) > limits.SAMPLE_FEATURES and table.first_value_decides:
        raise too_many_features()
    if len(names) * (_WIDEST if matrix.levels else 1) > limits.SAMPLE_FEATURES:
        return nothing
    if grow and not (table.watched.issubset(places) and table.unsure.isdisjoint(places)):
        return nothing
    columns = [_column(table, matrix, name, places[name]) for name in names]
    size = _read_arrivals(table, matrix, columns, _plain_rows(table, matrix, columns, grow), grow)
    if not size:
        return nothing

    if all(it.levels is None and len(it.found[0].slots) <= 8 for it in columns if it.found):
        used = [it for it in columns if it.found and it.found[0].slots]
        values, order = matrix.values[:size], [it.at for it in used]
        values = values if order == list(range(len(places))) else values[:, order]
        slots = np.frombuffer(bytearray().join(it.found[0].slots for it in used), np.int64)
        return size, slots, np.ascontiguousarray(values, np.float64)
    layers = [layer for column in columns for layer in _layers(matrix, column, size)]
    layers += _distances(table, columns, size)
    slots, values = np.empty((len(layers), size), np.int64), np.empty((len(layers), size))
    for place, layer in enumerate(layers):
        slots[place], values[place] = layer
    return size, slots.T, values.T


def _column(table: FeatureTable, matrix: Matrix, name: str, at: int) -> _Column:
    values, habit = matrix.values[:, at], table.habits.get(name)
    if name in matrix.levels:
        levels = matrix.levels[name]
        return _Column(name, at, [*levels, None], np.fmin(values, len(levels)).astype(np.int64), {})
    if habit.is_quantity if habit else table.kinds.get(name, "number") == "number":
        return _Column(name, at, None, None, {})
    low, high = values.min(), values.max()
    if 0 <= low <= high < len(values) and ((codes := values.astype(np.int64)) == values).all():
        return _Column(name, at, range(int(high) + 1), codes, {})  # which spares a sort
    distinct, codes = np.unique(values, return_inverse=True)
    return _Column(name, at, distinct.tolist(), codes, {})


def _plain_rows(table: FeatureTable, matrix: Matrix, columns: list[_Column], grow: bool) -> int:
    """Up to the first number that is too large, or the first gap that has to be counted."""
    size, values = len(matrix), matrix.values
    if np.abs(np.array([values.min(initial=0), values.max(initial=0)])).max() <= limits.MAGNITUDE:
        return size  # NaN would not pass
    for column in columns:
        if column.levels is None:
            own = values[:size, column.at]
            if any_too_large(own):
                size = int((np.abs(own) > limits.MAGNITUDE).argmax())
            if grow and column.name in table.watched and np.isnan(own[:size]).any():
                size = int(np.isnan(own).argmax())
    return size


def _read_arrivals(
    table: FeatureTable, matrix: Matrix, columns: list[_Column], size: int, grow: bool
) -> int:
    """What is new gets its slot in the order that one sample at a time would give it."""
    arrivals: list[tuple[int, int, int, Any]] = []
    for place, (_, at, levels, codes, _) in enumerate(columns):
        if levels is None:
            own = matrix.values[:, at]
            row = int(np.isnan(own).argmin()) if np.isnan(own[0]) else 0
            arrivals += [] if np.isnan(own[row]) else [(row, place, 0, float(own[row]))]
        else:
            first = np.full(len(levels), size)
            np.minimum.at(first, codes[:size], np.arange(size))
            used = np.flatnonzero(first < size).tolist()
            rows = zip(first[used].tolist(), used, strict=True)
            arrivals += [(row, place, code, levels[code]) for row, code in rows]
    timed: set[str] = set()
    for row, place, code, value in sorted(arrivals):
        if row >= size or (isinstance(value, list | dict) and not _is_one_category(value)):
            return min(row, size)
        name = columns[place].name
        try:
            features = fields.read(table, name, value, None if grow else [], keep_habit=True)
        except InputError:
            return row
        if features is None or len(features.slots) > 8 * _WIDEST:
            return row
        if features.reading.time and name not in timed:
            timed.add(name)
            pairs = combinations(in_field_order(timed), 2)
            if len(timed) > 2 or any(times.distance_name(*it) not in table.slots for it in pairs):
                return row
        columns[place].found[code] = features
    return size


def _is_one_category(value: Any) -> bool:
    return type(value) is list and len(value) == 1 and type(value[0]) is str


def _layers(matrix: Matrix, column: _Column, size: int) -> list[_Layer]:
    """One for each feature that a value of the column may make."""
    if column.levels is None:
        own = matrix.values[:size, column.at]
        slots = np.frombuffer(column.found[0].slots if column.found else b"", np.int64)
        return [(slot, own * 0 + 1 if at else own) for at, slot in enumerate(slots)]
    width = max((len(it.slots) for it in column.found.values()), default=0)
    if not width:
        return []
    padding, absent = bytes(width), fields.pack_value(np.nan) * (width // 8)
    shape, levels, found = (len(column.levels), width // 8), [*column.found], column.found.values()
    slots, values = np.full(shape, BIAS), np.full(shape, np.nan)
    padded = b"".join([(it.slots + padding)[:width] for it in found])
    slots[levels] = np.frombuffer(padded, np.int64).reshape(len(levels), -1)
    padded = b"".join([(it.values + absent)[:width] for it in found])
    values[levels] = np.frombuffer(padded).reshape(len(levels), -1)
    codes = column.codes[:size]
    return [(own[codes], theirs[codes]) for own, theirs in zip(slots.T, values.T, strict=True)]


def _distances(table: FeatureTable, columns: list[_Column], size: int) -> list[_Layer]:
    timed = [it for it in columns if any(each.reading.time for each in it.found.values())]
    if len(timed) < 2:
        return []
    seconds = []
    for column in timed:
        by_level = np.full(len(column.levels), np.nan)
        for code, features in column.found.items():
            if features.reading.time:
                by_level[code] = times.seconds_of(features.reading.time)
        seconds.append(by_level[column.codes[:size]])
    slot = table.slots[times.distance_name(timed[0].name, timed[1].name)]
    return [(slot, seconds[1] - seconds[0])]
