"""A part as flat columns of numbers. Compiled code checks no index, so loading checks all."""

from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from pocketron.errors import InputError
from pocketron.learning.columns import Array, Bounds, Column, Sizes
from pocketron.learning.part import Part

Columns = dict[str, Any]  # a sparse one has the places of its values in "NAME.at"
Write = Callable[[Array], Any]


def save(part: Part, in_use: Sizes, write: Write) -> Columns:
    saved = {name: write(np.array(getattr(part, name))) for name in part.saved}
    for name, column, values in _saved_tables(part, in_use):
        if column.sparse:
            saved[f"{name}.at"] = write(np.flatnonzero(values).astype(np.int32))
        saved[name] = write(values[values != 0] if column.sparse else values)
    return saved


def load(part: Part, title: str, saved: Columns, in_use: Sizes, room: Sizes, whole: bool) -> None:
    """Unless it must be `whole`, a column that is missing keeps its initial value."""
    left = dict(saved)

    def take(name: str, like: Array, bounds: Bounds | None, size: int) -> Array | None:
        require(name in left or not whole, f"'{title}' lacks the column '{name}'")
        if name not in left:
            return None
        found = read(left.pop(name), like.dtype, f"{title}.{name}", bounds or (0, 0))
        require(found.size == size, f"'{title}.{name}' has {found.size} values, not {size}")
        return found

    for name, bounds in part.saved.items():  # first, since they say how long some tables are
        if (found := take(name, np.array(getattr(part, name)), bounds, 1)) is not None:
            setattr(part, name, type(getattr(part, name))(found.item()))
    part.make_room(room)
    for name, column, values in _saved_tables(part, in_use):
        if column.sparse:
            at, bounds = f"{name}.at", (0, values.size - 1)
            places = read(left.pop(at, []), np.dtype(np.int32), f"{title}.{at}", bounds)
            found = take(name, values, column.bounds, len(places))
            if found is not None and len(places):
                values[np.unravel_index(places, values.shape)] = found
        elif (found := take(name, values, column.bounds, values.size)) is not None:
            values[...] = found.reshape(values.shape)
    require(not left, f"'{title}' has an unknown column, '{next(iter(left), '')[:40]}'")


def read(numbers: Any, kind: np.dtype[Any], name: str, bounds: Bounds = (-np.inf, np.inf)) -> Array:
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
    ends = (
        source.ravel().tolist() if source.size < 3 else [source.min().item(), source.max().item()]
    )
    require(
        all(bounds[0] <= end <= bounds[1] for end in ends), f"'{name}' has a value out of range"
    )
    return source


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise InputError(otherwise)


def _saved_tables(part: Part, in_use: Sizes) -> list[tuple[str, Column, Array]]:
    """Views of the rows in use."""
    sizes = part.sizes(in_use)
    return [
        (name, column, array[tuple(map(slice, column.sized(sizes)))])
        for name, column, array in part.tables()
        if column.bounds
    ]
