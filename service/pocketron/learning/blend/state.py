"""The members, and all their arrays as one named tuple that compiled code can take."""

from collections import namedtuple
from typing import Any

import msgspec

from pocketron.learning.blend import (
    bayes,
    labels,
    lines,
    mixer,
    naive_bayes,
    neighbors,
    perceptron,
    sample,
    scoreboard,
    shapes,
)
from pocketron.learning.blend.tables import Table, Voice
from pocketron.learning.blend.tuning import Tuning
from pocketron.learning.kernel.arrays import as_record
from pocketron.learning.kernel.columns import blank

# Each has VOICES, TABLES, a compiled `say` and `learn`, `parts` to explain, and `mirror`.
MEMBERS: list[Any] = [perceptron, lines, shapes, naive_bayes, neighbors, labels]

VOICES: dict[str, Voice] = {name: it for member in MEMBERS for name, it in member.VOICES.items()}
TABLES: dict[str, Table] = {
    name: table
    for part in (sample, bayes, mixer, scoreboard, *MEMBERS)
    for name, table in part.TABLES.items()
}

State = namedtuple("State", ["tuning", *TABLES])  # type: ignore[misc]


def shape_of(table: Table, sizes: dict[str, int]) -> tuple[int, ...]:
    return tuple(sizes[size] if isinstance(size, str) else size for size in table.shape)


def new_state(sizes: dict[str, int]) -> Any:
    tables = {name: blank(table.columns, shape_of(table, sizes)) for name, table in TABLES.items()}
    tables["voices"][: len(VOICES)] = [(*voice, 0.0) for voice in VOICES.values()]
    return State(as_record(msgspec.structs.asdict(Tuning())), **tables)  # type: ignore[call-arg]
