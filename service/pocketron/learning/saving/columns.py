"""An `Arrays` as flat columns of numbers. Compiled code checks no index, so loading checks all."""

from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pocketron.errors import InputError
from pocketron.learning.compiled.arrays import Arrays, Column, Records, Sizes, Table

Columns = dict[str, Any]  # by "column", "table" or "table.column"
Write = Callable[[NDArray[Any]], Any]


def save(part: Arrays, in_use: Sizes, write: Write) -> Columns:
    saved = {about.name: write(value) for about, value in part.columns() if about.saved}
    for table, array in part.tables():
        columns = _saved_columns(table, array, part.sizes(in_use))
        if table.sparse:
            used = np.logical_or.reduce([values != 0 for _, values in columns.values()])
            saved[f"{table.name}.at"] = write(np.flatnonzero(used).astype(np.int32))
        for name, (_, values) in columns.items():
            # Adding 0 makes -0.0 plain zero, which is what it would be in a row that is left out.
            saved[name] = write(values[used] + values.dtype.type(0) if table.sparse else values)
    return saved


def load(part: Arrays, title: str, saved: Columns, in_use: Sizes, room: Sizes, whole: bool) -> None:
    """Unless it must be `whole`, a column that is missing keeps its initial value."""
    left = dict(saved)

    def fill(name: str, about: Column, target: Records, places: Any = None) -> None:
        require(name in left or not whole, f"'{title}' lacks the column '{name}'")
        if name in left:
            found = read(left.pop(name), target.dtype, f"{title}.{name}", about.bounds)
            size = target.size if places is None else len(places)
            require(found.size == size, f"'{title}.{name}' has {found.size} values, not {size}")
            if places is None:
                target[...] = found.reshape(target.shape)
            elif size:
                target[np.unravel_index(places, target.shape)] = found

    for about, value in part.columns():  # they come first, since they say how long some tables are
        if about.saved:
            fill(about.name, about, value)
    part.make_room(room)
    for table, array in part.tables():
        for name, (about, values) in (
            columns := _saved_columns(table, array, part.sizes(in_use))
        ).items():
            if table.sparse and name == next(iter(columns)):
                at, bounds = f"{table.name}.at", (0, values.size - 1)
                places = read(left.pop(at, []), np.dtype(np.int32), f"{title}.{at}", bounds)
            fill(name, about, values, places if table.sparse else None)
    require(not left, f"'{title}' has an unknown column, '{next(iter(left), '')[:40]}'")


def read(
    numbers: Any, kind: np.dtype[Any], name: str, bounds: tuple[float, float] = (-np.inf, np.inf)
) -> NDArray[Any]:
    if isinstance(numbers, np.ndarray):
        source = numbers
    elif isinstance(numbers, bytes | memoryview):
        require(len(numbers) % kind.itemsize == 0, f"'{name}' is cut short")
        source = np.frombuffer(numbers, kind.newbyteorder("<"))
    else:
        item = {"b": bool, "i": int, "u": int, "f": float}[kind.kind]
        try:
            with np.errstate(over="ignore"):
                source = np.array(msgspec.convert(numbers, list[item]), kind)  # type: ignore[valid-type]
        except (msgspec.ValidationError, OverflowError):
            raise InputError(f"'{name}' is not a list of {item.__name__}s") from None
    within = (source >= np.float64(bounds[0])) & (source <= np.float64(bounds[1]))
    require(within.all(), f"'{name}' has a value out of range")
    return source


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise InputError(otherwise)


def _saved_columns(table: Table, array: Records, sizes: Sizes) -> dict[str, tuple[Column, Records]]:
    """Views of the rows in use."""
    used = array[tuple(map(slice, table.sized(sizes)))]
    return {
        f"{table.name}.{about.name}".rstrip("."): (about, values)
        for about, values in table.by_column(used)
        if about.saved
    }
