"""One model's blend: its arrays, kept in step with the model's features and labels."""

import struct
import sys
import zlib
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from pocketron.learning.blend.shapes import MOST_LABELS
from pocketron.learning.blend.state import MEMBERS, TABLES, VOICES, new_state, shape_of
from pocketron.learning.blend.tables import CATEGORY, NUMBER, WORD
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.kernel.arrays import Arrays, grown, move_rows
from pocketron.learning.kernel.columns import NOT_GIVEN, ROW, Floats, Integers, Records

_NOTHING, _NO_PROBABILITIES = np.zeros(0), np.zeros((0, 0))
_SORTS = {"number": NUMBER, "category": CATEGORY, "time": CATEGORY}


@cache
def compile_blend() -> Callable[..., int]:
    """This takes most of a minute after installing, and under a second from then on."""
    from pocketron.learning.blend.entry_points import run

    return run


def is_compiled() -> bool:
    return hasattr(sys.modules.get("pocketron.learning.blend.entry_points"), "run")


class Blend:
    def __init__(self, table: FeatureTable, arrays: Arrays, neighbors: int) -> None:
        self._table = table
        self._neighbors = neighbors
        self._sizes = self._sizes_of(arrays)
        self._described = 1
        self._row, self._any_probabilities = np.zeros(1, ROW), np.zeros((1, MOST_LABELS))
        self._fill_row = partial(
            struct.Struct("qqdiid").pack_into, self._row.view(np.uint8).data, 0
        )
        self.state = new_state(self._sizes)
        self.keep_up(arrays)

    @property
    def is_on_trial(self) -> bool:
        return bool(self.state.record["on_trial"].item())

    def learn(
        self, arrays: Arrays, rows: Records, slots: Integers, values: Floats, said: Floats
    ) -> int:
        return compile_blend()(arrays, self.state, rows, slots, values, said, _NO_PROBABILITIES)

    def learn_one(
        self, arrays: Arrays, label: int, weight: float, slots: Integers, values: Floats
    ) -> int:
        self._fill_row(len(values), 0, weight, label, NOT_GIVEN, 0.0)
        return self.learn(arrays, self._row, slots, values, _NOTHING)

    def predict(
        self, arrays: Arrays, rows: Records, slots: Integers, values: Floats, probabilities: Floats
    ) -> None:
        if len(rows):
            compile_blend()(arrays, self.state, rows, slots, values, _NOTHING, probabilities)

    def predict_label(self, arrays: Arrays, slots: Integers, values: Floats) -> int:
        self._fill_row(len(values), 0, 1.0, 0, NOT_GIVEN, 0.0)
        self.predict(arrays, self._row, slots, values, self._any_probabilities)
        return int(self._row["label"].item())

    def predict_one(
        self, arrays: Arrays, slots: Integers, values: Floats, probabilities: Floats
    ) -> tuple[int, float]:
        self._fill_row(len(values), 0, 1.0, 0, NOT_GIVEN, 0.0)
        self.predict(arrays, self._row, slots, values, probabilities[None])
        winner, logits = self._row.item(0)[3], self.state.mixed["logit"]
        if self.state.now.item(0)[2]:
            return winner, float(logits[1] - logits[0])
        return winner, float(logits[max(winner, 0)])

    def voices(self, labels: int) -> Floats:
        """What each said of the latest sample, by label."""
        return np.asarray(self.state.logits["value"][: len(VOICES), :labels])

    def keep_up(self, arrays: Arrays) -> None:
        """Make as much room as the model has, and describe its new features."""
        if (sizes := self._sizes_of(arrays)) != self._sizes:
            self._sizes = sizes
            larger = {
                name: grown(getattr(self.state, name), table.columns, *shape_of(table, sizes))
                for name, table in TABLES.items()
            }
            self.state = self.state._replace(**larger)
        if names := self._table.names[self._described :]:
            end = len(self._table.names)
            self.state.features[self._described : end] = [*map(self._describe, names)]
            self._described = end

    def move_slots(self, sources: list[int], targets: list[int], size: int) -> None:
        for name, table in TABLES.items():
            if table.shape[0] == "slots":
                move_rows(getattr(self.state, name), table.columns, sources, targets, size)
        self._described = size

    def mirror(self) -> None:
        self.state.now["predicted_at"] = 0
        for member in MEMBERS:
            member.mirror(self.state)

    def _sizes_of(self, arrays: Arrays) -> dict[str, int]:
        (slots, vectors), labels = arrays.weights.shape, len(arrays.classes)
        return {"slots": slots, "labels": labels, "vectors": vectors, "window": self._neighbors}

    def _describe(self, name: str) -> tuple[int, int, int, int]:
        owner = self._table.owner(name)
        kind = self._table.kinds[owner] if owner is not None else "text"
        # A time's hour and weekday count as two fields.
        field = name.partition("=")[0] if kind == "time" else owner or ""
        sort = _SORTS.get(kind, WORD)
        return zlib.crc32(name.encode()), zlib.crc32(field.encode()) or 1, sort, 0
