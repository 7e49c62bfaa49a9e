"""Noticing that a field has vanished, or changed its kind or its unit. It needs no labels.

It looks at one sample in sixteen, and judges a block of looks at a time. A block that is unlike
the usual ones teaches nothing, so a change stays in sight until it ends or is accepted.
"""

import math
from itertools import islice

import numpy as np

from pocketron.learning.alarms.constants import (
    ABSENT,
    OTHER_KIND,
    OTHER_UNIT,
    UNCHANGED,
    VANISHED,
)
from pocketron.learning.columns import COUNT, POSITIVE, SHARE, SIZE, Sizes, table
from pocketron.learning.features.field import Field
from pocketron.learning.features.kinds import CATEGORY, ENTITY, GAP, NUMBER, TIME
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.part import Part

MOST_FIELDS = 128
BLOCK, KEPT = 16, 32  # looks; values of each field, recent and usual
GOLDEN = 0x9E3779B1  # its multiples fall evenly, and in step with no cycle of the stream

LEAST_BLOCKS, MEMORY = 3, 64  # before anything is usual, and over which it is
LEAST_PRESENT = 0.2  # rarer fields come and go
ODD = 1.0 / 8  # so small a share of what is usual may remain after a change
LEAST_MISSED = 12.0  # values that would usually have come
LEAST_FACTOR = math.log(4.0)  # between units
JUMP_ERRORS = 5.0
LEVEL_RATE = 0.25  # a level follows drift, and only a jump leaves it behind
HABIT_FADING = 1.0 / 32  # with each usual block


class FieldWatch(Part):
    """Its rows are the model's first fields, in their order."""

    saved = {"samples": COUNT, "looks": COUNT, "count": (0, MOST_FIELDS)}

    def __init__(self) -> None:
        self.samples = self.looks = self.count = 0
        self.fields: list[Field] = []
        # A ring of the latest looks, and a draw from the usual ones. A category is its slot.
        kinds = {"kind": "u1", "bounds": (0, ABSENT), "initial": ABSENT}
        self.recent_kinds = table("watched", KEPT, **kinds)
        self.usual_kinds = table("watched", KEPT, **kinds)
        self.recent_values = table("watched", KEPT, kind="f4", bounds=SIZE)
        self.usual_values = table("watched", KEPT, kind="f4", bounds=SIZE)

        self.blocks = table("watched", kind="i8")  # that were usual
        self.shares = table("watched", ENTITY + 1, bounds=SHARE)  # of the samples, by kind
        # Of the logarithms of a number's sizes: their mean and deviation in the latest blocks, and
        # the square of that mean's usual move.
        self.number_blocks = table("watched", kind="i8")
        self.level = table("watched", bounds=SIZE)
        self.spread = table("watched", bounds=POSITIVE)
        self.moves = table("watched", bounds=POSITIVE)
        self.block_level = self.block_spread = 0.0  # of the block at hand

        self.change = table("watched", kind="i8", bounds=(UNCHANGED, OTHER_UNIT))
        self.spell = table("watched", kind="i8")  # the blocks for which that has held
        # By change, the longest spell of late that has ended by itself.
        self.habit = table("watched", OTHER_UNIT + 1)

    def sizes(self, shared: Sizes) -> Sizes:
        return {"watched": self.count}

    def is_due(self) -> bool:
        """Whether it looks at the next sample."""
        return ((self.samples + 1) * GOLDEN >> 28) & 15 == 0

    def look(self, features: FeatureTable) -> None:
        """At the sample that was last read."""
        place = self.looks % KEPT
        if len(self.fields) < min(len(features.fields), MOST_FIELDS):
            self._take_fields(features)
        for row in range(min(len(self.fields), self.count)):
            field = self.fields[row]
            kind = _kind_of(field) if field.stamp == features.reader.stamp else ABSENT
            value = field.number if kind == NUMBER and abs(field.number) > 0 else 0.0
            if kind == CATEGORY and len(field.reading.categories) == 1:  # type: ignore[union-attr]
                value = features.slots.get(f"{field.name}={field.reading.categories[0]}", 0)  # type: ignore[union-attr]
            self.recent_kinds[row, place] = kind
            self.recent_values[row, place] = value
        self.looks += 1
        if self.looks % BLOCK == 0:
            for row in range(self.count):
                self._judge(row, place + 1 - BLOCK)

    def changed(self, row: int) -> int:
        """A spell is no news if such have come and gone before, as with a field of the daytime."""
        is_long = self.spell[row] > 2.0 * self.habit[row, self.change[row]]
        is_long &= self.spell[row] * BLOCK * self._present(row) >= LEAST_MISSED
        return int(self.change[row]) if is_long and self.blocks[row] >= LEAST_BLOCKS else UNCHANGED

    def latest_places(self) -> list[int]:
        """In the ring, of a block's worth of looks."""
        return [(self.looks + KEPT - 1 - back) % KEPT for back in range(BLOCK)]

    def accept(self) -> None:
        for row in range(self.count):
            if self.change[row]:
                self.restart(row)

    def restart(self, row: int) -> None:
        """What comes next is what is usual."""
        for _, column, array in self.tables():
            array[row] = column.initial

    def move_slots(self, sources: list[int], targets: list[int], size: int) -> None:
        moved = dict.fromkeys(targets, 0) | dict(zip(sources, targets, strict=True))
        for kinds, values in (
            (np.asarray(self.recent_kinds), np.asarray(self.recent_values)),
            (np.asarray(self.usual_kinds), np.asarray(self.usual_values)),
        ):
            slots = values[kinds == CATEGORY].tolist()
            values[kinds == CATEGORY] = [moved.get(slot, slot * (slot < size)) for slot in slots]

    def _take_fields(self, features: FeatureTable) -> None:
        self.fields = list(islice(features.fields.values(), MOST_FIELDS))
        if self.looks % BLOCK == 0:  # or a newcomer would seem absent from a part of the block
            self.count = max(self.count, len(self.fields))
            self.make_room({})
        else:
            del self.fields[self.count :]

    def _present(self, row: int) -> float:
        share = 0.0
        for kind in range(self.shares.shape[1]):
            share += self.shares[row, kind]
        return share

    def _count(self, row: int, start: int, kind: int) -> int:
        found = 0
        for place in range(start, start + BLOCK):
            found += self.recent_kinds[row, place] == kind
        return found

    def _judge(self, row: int, start: int) -> None:
        """The block that begins there in the ring."""
        change = self._change_of_kind(row, start)
        if not change:
            has_sizes = self._measure(row, start)
            is_other = self._has_jumped(row) if has_sizes else self.change[row] == OTHER_UNIT
            change = OTHER_UNIT if is_other else UNCHANGED
        if change != (ended := self.change[row]):
            self.habit[row, ended] = max(self.habit[row, ended], float(self.spell[row]))
            self.change[row] = change
            self.spell[row] = 0
        self.spell[row] += 1
        # A block is learned only after the next, since a change may have begun within it.
        if not change and self.spell[row] > 1:
            self._learn(row, (start + BLOCK) % KEPT)

    def _measure(self, row: int, start: int) -> bool:
        """Find a block's level and spread. False if it has too few numbers."""
        sizes = 0
        total = squares = 0.0
        for place in range(start, start + BLOCK):
            if self.recent_kinds[row, place] == NUMBER and self.recent_values[row, place]:
                size = math.log(abs(self.recent_values[row, place]))
                sizes += 1
                total += size
                squares += size * size
        self.block_level = total / max(sizes, 1)
        self.block_spread = math.sqrt(max(squares / max(sizes, 1) - self.block_level**2, 0.0))
        return 4 * sizes >= BLOCK

    def _change_of_kind(self, row: int, start: int) -> int:
        usually = self._present(row)
        present = BLOCK - self._count(row, start, ABSENT)
        if usually < LEAST_PRESENT:
            return UNCHANGED
        if present <= ODD * usually * BLOCK:
            return VANISHED
        for kind in range(self.shares.shape[1]):
            is_usual = self.shares[row, kind] >= (1.0 - ODD) * usually
            if is_usual and self._count(row, start, kind) <= ODD * present:
                return OTHER_KIND
        return UNCHANGED

    def _has_jumped(self, row: int) -> bool:
        if self.number_blocks[row] < LEAST_BLOCKS:
            return False
        jump = abs(self.block_level - self.level[row])
        least = max(LEAST_FACTOR, JUMP_ERRORS * math.sqrt(self.moves[row]))
        if self.change[row] == OTHER_UNIT:
            return bool(jump > least / 2.0)
        # Another unit leaves the logarithms' spread as it was. A clock that starts over does not.
        spread = self.block_spread
        is_alike = 1e-3 < spread < 3.0 * self.spread[row] and self.spread[row] < 3.0 * spread
        return is_alike and jump > least

    def _learn(self, row: int, start: int) -> None:
        self.blocks[row] += 1
        rate = 1.0 / min(self.blocks[row], MEMORY)
        for kind in range(self.shares.shape[1]):
            share = float(self._count(row, start, kind)) / BLOCK
            self.shares[row, kind] += rate * (share - self.shares[row, kind])
        drawn = max(KEPT // self.blocks[row], 1)  # fewer and fewer, so that the draw spans many
        for look in range(drawn):
            place = (self.blocks[row] * drawn + look) % KEPT
            self.usual_kinds[row, place] = self.recent_kinds[row, start + look % BLOCK]
            self.usual_values[row, place] = self.recent_values[row, start + look % BLOCK]
        for change in range(self.habit.shape[1]):
            self.habit[row, change] = max(self.habit[row, change] - HABIT_FADING, 0.0)
        if self._measure(row, start):
            self._learn_level(row)

    def _learn_level(self, row: int) -> None:
        move = self.block_level - self.level[row]
        if earlier := self.number_blocks[row]:
            self.moves[row] += (move * move - self.moves[row]) / min(earlier, MEMORY)
        self.number_blocks[row] += 1
        rate = max(1.0 / self.number_blocks[row], LEVEL_RATE)
        self.level[row] += rate * move
        self.spread[row] += rate * (self.block_spread - self.spread[row])


def _kind_of(field: Field) -> int:
    """A text counts as a category, since one field often has both."""
    if field.reading is None:
        return NUMBER
    if field.declared == ENTITY:
        return ABSENT if field.value is None else ENTITY
    if field.reading.kind in (NUMBER, TIME):
        return field.reading.kind
    return ABSENT if field.reading.kind == GAP else CATEGORY
