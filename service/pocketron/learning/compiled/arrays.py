"""Classes whose attributes read the same from Python and from compiled code.

    class Tally(Arrays):
        total: int = column("i8")
        counts: Integers = table(("labels",), column("i8", additive=True))

Growing, moving, relabelling and saving all follow from such declarations.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

Records = NDArray[Any]
Record = Any  # one element of a table; compiled code reads its columns as attributes
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Sizes = Mapping[str, int]

# Wide enough for any state that learning can reach, and narrow enough that no score overflows.
COUNT, POSITIVE, SIZE, KEY = (0, 2**53), (0, 2e30), (-2e30, 2e30), (0, 2**32)
NO_LABEL = -1


@dataclass
class Column:
    type: Any  # as NumPy spells it, such as "f8" or ("f8", 3)
    bounds: tuple[float, float] = COUNT  # what a saved model may hold
    initial: float = 0  # in a new row, and in a model saved before there was such a column
    saved: bool = True
    signed: bool = False  # it points toward the positive one of two labels
    additive: bool = False  # merging two labels adds theirs
    is_label: bool = False  # it holds a label's index
    name: str = field(init=False)

    def __get__(self, owner: "Arrays", _: type) -> Any:
        value = owner.record[self.name]
        return value if value.ndim else value.item()

    def __set__(self, owner: "Arrays", value: Any) -> None:
        owner.record[self.name] = value


@dataclass
class Table:
    """A size is a number or a name, such as "slots". A lone column named "" is a plain array."""

    shape: tuple[int | str, ...]
    columns: dict[str, Column]
    sparse: bool  # most of it stays zero, so only the rest is saved
    name: str = field(init=False)

    def __post_init__(self) -> None:
        fields = [(name, column.type) for name, column in self.columns.items()]
        self.dtype = np.dtype(fields[0][1] if "" in self.columns else fields, align=True)

    def __set__(self, owner: "Arrays", array: Records) -> None:
        vars(owner)[self.name] = array
        owner.record[self.name] = array.ctypes.data, *array.shape

    def sized(self, sizes: Sizes) -> tuple[int, ...]:
        return tuple(sizes[size] if isinstance(size, str) else size for size in self.shape)

    def blank(self, shape: tuple[int, ...]) -> Records:
        array = np.zeros(shape, self.dtype)
        for column, values in self.by_column(array):
            if column.initial:
                values[...] = column.initial
        return array

    def by_column(self, array: Records) -> Iterator[tuple[Column, Records]]:
        return ((it, array[name] if name else array) for name, it in self.columns.items())


@dataclass
class Part:
    """Another `Arrays`, which compiled code reaches through this one."""

    kind: type["Arrays"]
    name: str = field(init=False)

    def __set__(self, owner: "Arrays", part: "Arrays") -> None:
        vars(owner)[self.name] = part
        owner.record[self.name] = part.address


# These are typed Any, so that a class can annotate each attribute with what it reads as.
column: Any = Column
part: Any = Part


def scratch(kind: Any) -> Any:
    """A column that is not saved: it follows from the settings, or from the sample at hand."""
    return Column(kind, saved=False)


def table(
    shape: tuple[int | str, ...], only: Any = None, /, sparse: bool = False, **named: Any
) -> Any:
    columns = named or {"": only}
    for name, each in columns.items():
        each.name = name
    return Table(shape, columns, sparse)


def whole(array: Records) -> Records:
    """NumPy would copy records column by column, many times slower."""
    return array.view(f"V{array.itemsize}")


class Arrays:
    """Tables may have room for more than is in use. What is learned never depends on that room."""

    declared: ClassVar[dict[str, Column | Table | Part]] = {}
    layout: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls) -> None:
        own = {name: it for name, it in vars(cls).items() if isinstance(it, Column | Table | Part)}
        cls.declared = cls.declared | own
        fields: list[tuple[str, Any]] = []
        for name, each in cls.declared.items():
            each.name = name
            if isinstance(each, Table):  # its address, and then its shape
                fields.append((name, ("i8", 1 + len(each.shape))))
            else:
                fields.append((name, each.type if isinstance(each, Column) else "i8"))
        cls.layout = np.dtype(fields, align=True)

    def __init__(self, **attributes: Any) -> None:
        self.record = np.zeros((), self.layout)
        self.address = self.record.ctypes.data
        for each in self.declared.values():
            if isinstance(each, Column):
                self.record[each.name] = each.initial
            elif isinstance(each, Table):
                shape = tuple(0 if isinstance(size, str) else size for size in each.shape)
                setattr(self, each.name, each.blank(shape))
        for name, value in attributes.items():
            setattr(self, name, value)

    def columns(self) -> Iterator[tuple[Column, Records]]:
        columns = (each for each in self.declared.values() if isinstance(each, Column))
        return ((each, self.record[each.name]) for each in columns)

    def tables(self) -> list[tuple[Table, Records]]:
        tables = (each for each in self.declared.values() if isinstance(each, Table))
        return [(each, getattr(self, each.name)) for each in tables]

    def sizes(self, shared: Sizes) -> Sizes:
        """A class adds the sizes that are its own."""
        return shared

    def make_room(self, shared: Sizes) -> None:
        sizes = self.sizes(shared)
        for each, array in self.tables():
            shape = tuple(map(max, each.sized(sizes), array.shape))
            if shape != array.shape:
                larger = each.blank(shape)
                whole(larger)[tuple(map(slice, array.shape))] = whole(array)
                setattr(self, each.name, larger)

    def move_slots(self, sources: list[int], targets: list[int], size: int) -> None:
        """Follow the feature table, which has moved these features and now has `size` slots."""
        for each, array in self.tables():
            if each.shape[0] == "slots":
                whole(array)[targets] = whole(array)[sources]
                whole(array)[size:] = whole(each.blank((1,)))

    def swap_labels(self) -> None:
        """Two labels change sides: turn around all that they taught."""
        for each, array in self.tables():
            axes = tuple(axis for axis, size in enumerate(each.shape) if size == "labels")
            if axes and any(about.saved for about in each.columns.values()):
                whole(array)[...] = np.flip(whole(array), axes).copy()
        for about, values in self._every_column():
            if about.signed:
                values[...] = 0.0 - values
            elif about.is_label:
                values[...] = np.where(values == NO_LABEL, NO_LABEL, 1 - values)

    def drop_label(self, label: int, into: int) -> None:
        """Later labels move down by one. Its counts go to `into`, unless that is NO_LABEL."""
        for each, array in self.tables():
            for axis in (axis for axis, size in enumerate(each.shape) if size in _BY_LABEL):
                by_label = np.moveaxis(array, axis, 0)
                for about, values in each.by_column(by_label):
                    if about.additive and into != NO_LABEL:
                        values[into] += values[label]
                by_label[label:-1] = by_label[label + 1 :].copy()
                by_label[-1] = each.blank((1,))[0]
        for about, values in self._every_column():
            if about.is_label:
                merged = np.where(values == label, into, values)
                values[...] = merged - (merged > label)

    def disagreements(self) -> Iterator[str]:
        """What does not hold that must, in a model that was loaded."""
        return iter(())

    def _every_column(self) -> Iterator[tuple[Column, Records]]:
        yield from self.columns()
        for each, array in self.tables():
            yield from each.by_column(array)


_BY_LABEL = "labels", "vectors"
