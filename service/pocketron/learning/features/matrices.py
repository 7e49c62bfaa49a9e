"""The encoder's shortcut for whole columns: each distinct value is read once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pocketron import limits
from pocketron.errors import InputError
from pocketron.learning.batch import Matrix
from pocketron.learning.compiled.arrays import Floats, Integers
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.features.values import (
    any_too_large,
    in_field_order,
    too_large,
    too_many_features,
)
from pocketron.learning.sample import BIAS

ReadSample = Callable[[dict[str, Any]], tuple[Integers, Floats]]


def fits(table: FeatureTable, matrix: Matrix) -> bool:
    """Whether every value makes a feature or two, and the numbers are in number fields."""
    if matrix.levels and 2 * len(matrix.names) > limits.SAMPLE_FEATURES:
        return False
    return all(
        table.kinds.get(name) != "text"
        if name in matrix.levels
        else table.kinds.get(name, "number") in ("number", "ignore")
        for name in matrix.names
    )


def encode(table: FeatureTable, matrix: Matrix, read: ReadSample) -> tuple[Integers, Floats]:
    """Values by row, with NaN for what is absent; and slots by row, or one list for all rows."""
    columns = {name: column for column, name in enumerate(matrix.names)}
    if len(columns) < len(matrix.names):
        raise InputError("two columns have the same name; rename one")
    names = [name for name in in_field_order(columns) if table.kinds.get(name) != "ignore"]
    if len(names) > limits.SAMPLE_FEATURES:
        raise too_many_features()
    codes = {
        name: _codes(matrix.values[:, columns[name]], len(matrix.levels[name]))
        for name in names
        if name in matrix.levels
    }

    # What is new gets its slot in the order that one sample at a time would give it.
    arrivals: list[tuple[int, int, int, Any]] = []
    for place, name in enumerate(names):
        if name in codes:
            first = np.full(len(matrix.levels[name]) + 1, len(matrix))
            np.minimum.at(first, codes[name], np.arange(len(matrix)))
            levels = enumerate(zip(first.tolist(), matrix.levels[name], strict=False))
            arrivals += [(row, place, code, level) for code, (row, level) in levels]
        elif name not in table.slots and len(matrix):
            column = matrix.values[:, columns[name]]
            row = int(np.isnan(column).argmin()) if np.isnan(column[0]) else 0
            arrivals.append((row, place, 0, float(column[row])))
    found: dict[str, dict[int, tuple[Integers, Floats]]] = {name: {} for name in names}
    for row, place, code, value in sorted(each for each in arrivals if each[0] < len(matrix)):
        try:
            slots, values = read({names[place]: value})
        except InputError as error:
            raise error.at(row) from None
        found[names[place]][code] = slots.copy(), values.copy()

    slot_of = {
        name: table.slots.get(name) or sum(sum(slots) for slots, _ in found[name].values())
        for name in names
        if name not in codes
    }
    numbers = [name for name, slot in slot_of.items() if slot]
    values = _checked_numbers(table, matrix, numbers, [columns[name] for name in numbers])
    if not codes:
        return np.array([slot_of[name] for name in numbers], np.int64), values
    parts: list[tuple[Any, Any]] = []
    for name in names:
        if name in codes:
            parts += _looked_up(found[name], len(matrix.levels[name]), codes[name])
        elif name in numbers:
            parts.append((slot_of[name], values[:, numbers.index(name)]))
    slots, values = (
        np.empty((len(parts), len(matrix)), np.int64),
        np.empty((len(parts), len(matrix))),
    )
    for place, part in enumerate(parts):
        slots[place], values[place] = part
    return slots.T, values.T


def _codes(column: Floats, absent: int) -> Integers:
    return np.fmin(column, absent).astype(np.int64)


def _checked_numbers(
    table: FeatureTable, matrix: Matrix, names: list[str], columns: list[int]
) -> Floats:
    whole = columns == list(range(len(matrix.names)))
    values = np.ascontiguousarray(matrix.values if whole else matrix.values[:, columns], np.float64)
    if any_too_large(values):
        row, place = np.argwhere(np.abs(values) > limits.MAGNITUDE)[0].tolist()
        raise too_large(names[place], float(values[row, place])).at(row)
    return values


def _looked_up(
    found: dict[int, tuple[Integers, Floats]], levels: int, codes: Integers
) -> list[tuple[Integers, Floats]]:
    """A column of slots and of values for each feature that a level may make."""
    shape = max((len(slots) for slots, _ in found.values()), default=0), levels + 1
    slots, values = np.full(shape, BIAS), np.full(shape, np.nan)
    for code, (own_slots, own_values) in found.items():
        slots[: len(own_slots), code], values[: len(own_slots), code] = own_slots, own_values
    return [(own[codes], theirs[codes]) for own, theirs in zip(slots, values, strict=True)]
