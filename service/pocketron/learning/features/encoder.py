"""The one way from the fields that were read to the slots and values that a learner takes."""

import zlib
from functools import partial

import numpy as np

from pocketron.learning.columns import Floats
from pocketron.learning.features.field import Field
from pocketron.learning.features.kinds import GAP, ORDINARY, TEXT, TIME, UNDECLARED, spelled
from pocketron.learning.features.reading import Reading
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.features.text import words
from pocketron.learning.indexes import CATEGORY, NUMBER, WORD
from pocketron.learning.learner import Learner
from pocketron.learning.statistics.scaler import UNFENCED
from pocketron.limits import SAMPLE_WORDS

OFTEN = 8  # absences of a number; fewer could teach nothing
NUMBER_PRIOR, PRIOR, BEYOND_PRIOR = 0.15, 0.25, 4.0  # variances of weights, before any sample
_NO_WORDS: list[str] = []


class Encoder:
    """A feature that has a slot is always used. Only learning gives a slot to one that lacks it."""

    def __init__(self, table: FeatureTable, learner: Learner) -> None:
        self.table = table
        self.slots = table.slots
        self.reader = table.reader
        self.learner = learner
        self.sample = learner.sample
        self.scaler = learner.scaler
        self.is_plain = not learner.scaler.scales  # so a value gives no features beside its own
        self.grows = False
        self.times = 0
        self.lacks = False  # the sample has a feature that it would make
        self.has_all_slots = False  # the value at hand, and none of them is hashed
        self.is_bare = False  # each of its fields gave one feature, a plain number
        self.is_renewed = False  # it is the row before it, with other numbers
        self.uncounted = 0  # such rows, which their fields have yet to count
        self.columns = np.zeros(0, np.int64)  # of the sample's features, in those rows

    def encode(self, grows: bool) -> None:
        self.grows = grows
        self.lacks = False
        self.sample.size = 0
        self.times = 0
        self.is_bare = True
        for field in self.reader.fields:
            if field.reading is None:
                self._add_number(field, field.number, None)
            else:
                self.is_bare = False
                self._add_reading(field, field.reading)
        if self.times > 1 and not self.is_plain:
            self._add_distances()

    def start_renewing(self, columns: int) -> None:
        """After a row of a matrix, if the next can keep its fields and slots."""
        if not (self.is_bare and self.sample.size == self.reader.count == columns):
            return
        if self.reader.list_count and self.reader.root.is_list_news():
            return
        if len(self.columns) < columns:
            self.columns = np.zeros(columns, np.int64)
        for place, field in enumerate(self.reader.fields):
            if not (field.is_settled and field.declared in (UNDECLARED, NUMBER)):
                return
            self.columns[place] = field.place
        self.is_renewed = True

    def renew(self, values: Floats, row: int) -> bool:
        """In place of reading and encoding a row, unless one of its numbers would give more."""
        for place in range(self.sample.size):
            number = values[row, self.columns[place]]
            if not abs(number) <= ORDINARY or self._gives_more(self.sample.slots[place], number):
                self.stop_renewing()
                return False
            self.sample.values[place] = number
        return True

    def stop_renewing(self) -> None:
        self.is_renewed = False
        if self.uncounted:
            for field in self.reader.fields:
                field.values += self.uncounted
            self.uncounted = 0

    def note_lists(self, is_learned: bool) -> None:
        for place in range(self.reader.list_count):
            field = self.reader.lists[place]
            if field.length != field.width:
                self.table.note_list(field, is_learned)
            elif is_learned:
                field.count_list()

    def learn(self, is_new: bool) -> None:
        """After `encode`. A sample that is not new has had its say on its fields already."""
        if is_new and not self.is_renewed:
            self.note_lists(True)
        if self.reader.has_unknown:
            for field in self.reader.fields:
                if not field.is_known:
                    self.table.add_field(field)
        self.sample.has_changed = self.lacks
        if self.lacks:
            self.encode(True)
        if is_new and self.is_renewed:
            self.uncounted += 1
        elif is_new:
            for field in self.reader.fields:
                self._count(field)

    def _count(self, field: Field) -> None:
        if field.reading is None and field.is_settled:
            field.values += 1
        elif field.is_known and (field.reading is None or field.reading.kind != GAP):
            field.count(field.reading)
            self.scaler.is_time[field.slot] = field.usual == TIME and field.slot > 0

    def _settled(self, field: Field, reading: Reading) -> Reading:
        """One that can be read in two ways follows the field's other values."""
        return reading.other if reading.other is not None and field.convention > 0 else reading

    def _add_reading(self, field: Field, reading: Reading) -> None:
        reading = self._settled(field, reading)
        if reading.kind == TIME and reading.other is not None and not field.convention:
            # Nothing says yet which day it is, so only its hour counts.
            self._add_parts(field, reading.parts[: len(reading.parts) - 1])
            return
        self.times += reading.kind == TIME
        if reading.number == reading.number and not (self.is_plain and reading.kind == TIME):
            self._add_number(field, reading.number, reading)
        elif reading.code is not None and field.holds_words():
            self._add_category(field, reading.code, CATEGORY, True)
        if field.declared == CATEGORY and self._has_own_spelling(field, reading):
            return
        # A value that comes to the same field again keeps its slots, once it has them all.
        user = 2 * field.edition + (field.kind() == TEXT)
        if reading.user == user and reading.slots is not None:
            for slot in reading.slots:
                self._put(slot, 1.0)
            return
        start = self.sample.size
        self.has_all_slots = reading.user == user and not self.grows
        self._add_names(field, reading)
        reading.user = user
        reading.slots = None
        if self.has_all_slots:
            reading.slots = [self.sample.slots[place] for place in range(start, self.sample.size)]

    def _add_names(self, field: Field, reading: Reading) -> None:
        found = self._words(field, reading)
        for word in found:
            self._add_category(field, word, WORD, True)
        for category in reading.categories:
            if category not in found:
                self._add_category(field, category, CATEGORY, True)
        self._add_parts(field, reading.parts)

    def _has_own_spelling(self, field: Field, reading: Reading) -> bool:
        """An initial weight or a stored model may name a category that is not tidy."""
        if field.value is None or field.value == reading.categories[0]:
            return False
        slot = self.slots.get(f"{field.name}={field.value}", 0)
        if slot:
            self._put(slot, 1.0)
        return slot > 0

    def _words(self, field: Field, reading: Reading) -> list[str]:
        if reading.text is None or not (reading.is_phrase or field.kind() == TEXT):
            return _NO_WORDS
        if self.reader.characters <= SAMPLE_WORDS or self.grows:
            return reading.words()
        self.has_all_slots = False
        self.lacks = True  # of so many, only the known ones are kept
        return words(reading.text, 0, partial(_is_known, self.slots, field.name))

    def _add_number(self, field: Field, number: float, reading: Reading | None) -> None:
        slot = field.slot or self._number_slot(field)
        if slot:
            self._put(slot, number)
        gave_more = (
            field.has_codes or field.is_marked or field.present_slot or field.usual == CATEGORY
        )
        if not field.slot or (gave_more and not self.is_plain) or self._gives_more(slot, number):
            self._add_beside(field, slot, number, reading)

    def _gives_more(self, slot: int, number: float) -> bool:
        return not self.is_plain and bool(
            not self.scaler.lower_fence[slot] <= number <= self.scaler.upper_fence[slot]
            or self.scaler.has_codes[slot]
            or self.scaler.absences[slot] >= OFTEN
        )

    def _add_beside(self, field: Field, slot: int, number: float, reading: Reading | None) -> None:
        """What a number gives beside itself: that it is wild, its code, and that it is there."""
        self.is_bare = False
        if field.slot and not self.is_plain:
            if number < self.scaler.lower_fence[slot]:
                self._add_beyond(field, "beyond=low")
            elif number > self.scaler.upper_fence[slot] and not self.scaler.keeps_rising(slot):
                self._add_beyond(field, "beyond=high")
        if field.declared == UNDECLARED and not self.is_plain:
            is_code = self.scaler.has_codes[field.slot] or field.usual == CATEGORY
            if is_code or field.has_codes:
                self._add_code(field, number, reading, is_code or not field.slot)
            if field.present_slot or field.is_marked or self.scaler.absences[field.slot] >= OFTEN:
                self._add_presence(field, field.slot)

    def _number_slot(self, field: Field) -> int:
        slot = self._find(field.name, field, NUMBER, True)
        field.slot = slot if field.name in self.slots else 0
        return slot

    def _add_beyond(self, field: Field, part: str) -> None:
        """It takes over what the number would learn, since a wild value says nothing of a slope."""
        place = self.sample.size
        self._add(field, field.part_slots, ".", part, CATEGORY, True)
        self.sample.priors[place - 1] = 0.0
        self.sample.priors[place] = BEYOND_PRIOR

    def _add_code(self, field: Field, number: float, reading: Reading | None, makes: bool) -> None:
        if reading is not None and reading.kind == TIME:
            makes = field.holds_words()
        if reading is not None and reading.code is not None:
            self._add_category(field, reading.code, CATEGORY, makes)
        else:
            self._add_category(field, number, CATEGORY, makes)
        field.has_codes |= self.grows and makes

    def _add_presence(self, field: Field, slot: int) -> None:
        """A number that is centred no longer says by itself that it is there."""
        makes = self.scaler.absences[slot] >= OFTEN and self.scaler.center[slot] != 0
        if field.present_slot < 0 or (makes and not field.present_slot):
            name = field.name + ".present=yes"
            field.present_slot = self._find(name, field, CATEGORY, makes and self.table.has_room())
        if field.present_slot:
            self._put(field.present_slot, 1.0)
        elif field.is_marked or (makes and not self.table.has_room()):
            self._add(field, field.part_slots, ".", "present=yes", CATEGORY, True)
            field.is_marked |= self.grows

    def _add_distances(self) -> None:
        """Of the sample's other times from its first."""
        first = None
        start = 0.0
        for field in self.reader.fields:
            if field.reading is not None and field.reading.kind == TIME:
                seconds = self._settled(field, field.reading).seconds
                if first is None:
                    first = field
                    start = seconds
                elif slot := self._distance_slot(field, first):
                    self._put(slot, seconds - start)

    def _distance_slot(self, field: Field, first: Field) -> int:
        slot = field.part_slots.get(first.order, 0)  # which is like no part
        if not slot:
            name = f"{field.name} - {first.name}"
            slot = self._find(name, None, NUMBER, True)
            if name in self.slots:
                field.part_slots[first.order] = slot
        return slot

    def _add_parts(self, field: Field, parts: tuple[str, ...]) -> None:
        for part in parts:
            self._add(field, field.part_slots, ".", part, CATEGORY, True)

    def _add_category(self, field: Field, value: float | str, sort: int, makes: bool) -> None:
        self._add(field, field.slots, "=", value, sort, makes)

    def _add(
        self,
        field: Field,
        known: dict[object, int],
        mark: str,
        value: float | str,
        sort: int,
        makes: bool,
    ) -> None:
        slot = known.get(value, 0)
        if not slot:
            name = field.name + mark + (value if type(value) is str else spelled(value))
            slot = self._find(name, field, sort, makes)
            if slot and name in self.slots:  # a hashed one is its only while the table is full
                known[value] = slot
            else:
                self.has_all_slots = False
        if slot:
            self._put(slot, 1.0)

    def _find(self, name: str, field: Field | None, sort: int, makes: bool) -> int:
        """A feature's slot, or 0."""
        slot = self.slots.get(name, 0)
        if slot or not makes:
            return slot
        if not self.table.has_room():
            name = self.table.hashed_name(name)
            slot = self.slots.get(name, 0)
            field = None
            sort = NUMBER  # since numbers may share it
        if not slot and self.grows:
            return self.add(name, field, sort)
        self.lacks |= not slot
        return slot

    def add(self, name: str, field: Field | None, sort: int) -> int:
        slot = self.table.add(name, field)
        if slot >= len(self.sample.sort_of):
            self.learner.grow({"slots": slot + 1})
        self.sample.sort_of[slot] = sort
        self.hash_name(slot)
        if self.table.is_bounded(name):
            self.scaler.row[slot] = UNFENCED
        return slot

    def hash_name(self, slot: int) -> None:
        """Only a blend's members go by these. A time's hour and weekday count as two fields."""
        if self.sample.mixed and not self.sample.linear and self.sample.sort_of[slot] != WORD:
            field = name = self.table.names[slot]
            if self.sample.sort_of[slot] != NUMBER:
                field = name[: name.find("=", len(self.table.owner(name) or ""))]
            self.sample.key_of[slot] = zlib.crc32(name.encode())
            self.sample.field_of[slot] = zlib.crc32(field.encode()) or 1

    def _put(self, slot: int, value: float) -> None:
        place = self.sample.size
        if place + 2 > len(self.sample.slots):
            self._grow(place + 2)
        sort = self.sample.sort_of[slot]
        self.sample.slots[place] = slot
        self.sample.sorts[place] = sort
        self.sample.values[place] = value
        self.sample.priors[place] = NUMBER_PRIOR if sort == NUMBER else PRIOR
        self.sample.size = place + 1

    def _grow(self, features: int) -> None:
        self.learner.grow({"features": features})


def _is_known(slots: dict[str, int], field: str, word: str) -> bool:
    return f"{field}={word}" in slots
