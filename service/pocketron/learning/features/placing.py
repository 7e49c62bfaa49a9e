"""The compiled half of a layout. A `_put` adds to `size` features, and gives their new number."""

import math
from functools import cache
from typing import Any

import numpy as np

from pocketron.learning.compiled import objects
from pocketron.learning.compiled.arrays import (
    Arrays,
    Floats,
    Integers,
    Record,
    Records,
    scratch,
    table,
)
from pocketron.learning.compiled.compiling import compiled, entry_point, inlined
from pocketron.learning.features.habits import SHORT
from pocketron.learning.features.kinds import LONGEST_CATEGORY
from pocketron.learning.sample import CATEGORY, WORD
from pocketron.limits import MAGNITUDE, NAME_BYTES

MISFIT, RAISED = -1, -2
RECENT = np.dtype([("key", "i8"), ("start", "i8"), ("end", "i8")])
NO_MATRIX = np.zeros((2, 4))[:, ::2]  # with strides, so that any matrix is of its type

_DIGITS = np.frombuffer(b" digits>", np.uint8)
_SPACE, _COMMA, _ZERO, _NINE, _LESS = b" ,09<"


class Plan(Arrays):
    """Objects are given by their ids, and pairs of functions are for predicting and learning."""

    fields: Records = table(
        ("fields",),
        key=scratch("i8"),  # an object; in a matrix, a column
        sent=scratch("i8"),  # the field that usually comes in this place of a sample
        known=scratch("i8"),  # its remembered values; 0 if it is ignored
        read=scratch(("i8", 2)),  # for any other value
        slot=scratch("i8"),  # of a number, if all numbers give the same features
        present=scratch("i8"),
        is_flag=scratch("?"),  # if only 0 and 1 do
        is_watched=scratch("?"),
        is_unsure=scratch("?"),
        is_fixed=scratch("?"),
        prefix=scratch("i8"),  # of its words' names, if it holds text
        place=scratch(("i8", 3)),  # for a name with no slot: in predicting, and then by its sort
        value=scratch("i8"),  # in the sample at hand
    )
    slots: Integers = table(("room",), scratch("i8"))
    values: Floats = table(("room",), scratch("f8"))
    spellings: Records = table(("code points", 8), scratch("u1"))  # see text.py
    characters: Records = table(("characters",), scratch("u4"))  # of the text at hand
    spaced: Records = table(("bytes",), scratch("u1"))  # its tokens, each with a space after it
    name: Records = table((NAME_BYTES + LONGEST_CATEGORY + 16,), scratch("u1"))
    error: Integers = table((3,), scratch("i8"))
    entry: Integers = table((3,), scratch("i8"))  # of a dictionary: position, key and value
    none: int = scratch("i8")
    container: int = scratch("i8")
    is_dict: bool = scratch("?")
    slots_by_name: int = scratch("i8")
    most_words: int = scratch("i8")


@inlined
def _put_number(
    field: Record, number: float, grow: bool, slots: Integers, values: Floats, size: int
) -> int:
    if math.isnan(number):
        return MISFIT if grow and field.is_watched else size
    if (grow and field.is_unsure) or abs(number) > MAGNITUDE or size + 2 > len(slots):
        return MISFIT
    if field.is_flag and number != 0 and number != 1:
        return MISFIT
    slots[size], values[size] = field.slot, abs(number) if field.is_flag else number
    slots[size + 1], values[size + 1] = field.present, 1.0
    return int(size + 1 + (field.present != 0))


@compiled
def _put_name(
    self: Plan, place: int, length: int, first: int, slots: Integers, values: Floats, size: int
) -> int:
    """The name at hand, if it has or gets a slot that has not come since the `first`."""
    if size == len(slots):
        return MISFIT
    name = objects.new_text(self.name.ctypes.data, length)
    found = objects.dict_item(self.slots_by_name, name) if name else 0
    if found:
        objects.hold(found)
    elif name:
        found = objects.call(place, name)
    objects.release(name)
    if not found:
        objects.keep_error(self.error.ctypes.data)
        return RAISED
    slot = objects.as_integer(found)
    objects.release(found)
    is_new = slot != 0
    for earlier in slots[first:size]:
        is_new &= earlier != slot
    slots[size], values[size] = slot, 1.0
    return int(size + is_new if slot >= 0 else MISFIT)


@compiled
def _space_out(self: Plan, characters: Records, is_fixed: bool) -> int:
    """Gives the bytes that it fills. In a field that is not declared, it must be only words."""
    spaced, size, gaps, in_word = self.spaced, np.uint32(0), 0, False
    for code in characters:
        if code >= len(self.spellings) or not self.spellings[code, 0] or size + 8 > len(spaced):
            return MISFIT
        spelling = self.spellings[code]
        gaps += in_word & ((code == _SPACE) | (code == _COMMA))
        spaced[size], in_word = spelling[1], spelling[1] != _SPACE
        for at in range(2, spelling[0]):
            spaced[size + at - 1] = spelling[at]
        size = np.uint32(size + spelling[0] - 1)
    spaced[size] = _SPACE
    if is_fixed:
        return int(size + 1)
    is_bare = gaps > 1 and self.spellings[characters[0], 1] > _NINE  # so no number, and no time
    return int(size + 1) if is_bare and (in_word or _SPACE < characters[-1] < 127) else MISFIT


@compiled
def _put_words(
    self: Plan, field: Record, value: int, grow: bool, slots: Integers, values: Floats, size: int
) -> int:
    """What `fields.read` finds in a text whose characters all have spellings."""
    characters, length = self.characters, objects.text_length(value)
    if length < 0 or not objects.copy_text(value, characters.ctypes.data, len(characters), 0):
        objects.clear()
        return MISFIT
    while length and characters[length - 1] == _SPACE:
        length -= 1
    whole = length * (length <= SHORT and not field.is_fixed)  # a short text is a category too
    filled = _space_out(self, characters[:length], field.is_fixed)
    for code in characters[:whole]:
        filled = MISFIT if code > 127 else filled
    if filled < 0:
        return MISFIT
    name, prefix, first = self.name, objects.as_utf8(field.prefix), size
    begin, left, numbers = 0, self.most_words, 0
    while prefix[begin]:
        name[begin], begin = prefix[begin], begin + 1
    for is_second in range(2):  # the words, and then the lengths of the numbers
        end, is_number = begin, True
        for byte in self.spaced[: filled if numbers or not is_second else 0]:
            if byte != _SPACE:
                name[end], end, is_number = byte, end + 1, is_number & (_ZERO <= byte <= _NINE)
                if end - begin >= LONGEST_CATEGORY:
                    return MISFIT
                continue
            if end > begin and (is_number or not is_second):
                numbers, left = numbers + is_number, left - 1
                if left < 0:
                    return MISFIT
                end = _name_length(name, begin, end - begin) if is_second else end
                size = _put_name(self, field.place[WORD * grow], end, first, slots, values, size)
                if size < 0:
                    return size
            end, is_number = begin, True
    for at in range(whole):
        name[begin + at] = characters[at]
    place = field.place[CATEGORY * grow]
    return _put_name(self, place, begin + whole, first, slots, values, size) if whole else size


@inlined
def _name_length(name: Records, at: int, digits: int) -> int:
    """As in "<5 digits>". Gives its end."""
    name[at], name[at + 1], at = _LESS, _ZERO + digits // 10, at + 1 + (digits > 9)
    name[at] = _ZERO + digits % 10
    for offset, byte in enumerate(_DIGITS):
        name[at + 1 + offset] = byte
    return at + 1 + len(_DIGITS)


@compiled
def _put_object(
    self: Plan, field: Record, value: int, grow: bool, slots: Integers, values: Floats, size: int
) -> int:
    found = 0 if grow and field.is_unsure else objects.dict_item(field.known, value)
    if found:
        objects.hold(found)
    else:
        objects.clear()  # a list has no hash
        end = _put_words(self, field, value, grow, slots, values, size) if field.prefix else MISFIT
        if end != MISFIT:
            return end
        found = objects.call(field.read[1 if grow else 0], value)
    if not found:
        objects.keep_error(self.error.ctypes.data)
        return RAISED
    end = MISFIT
    if found != self.none:
        own, theirs = objects.tuple_item(found, 0), objects.tuple_item(found, 1)
        count = objects.bytes_size(own) >> 3
        if size + count <= len(slots):
            own_slots, own_values = objects.as_integers(own), objects.as_integers(theirs)
            for at in range(count):
                slots[size + at] = own_slots[at]
                values[size + at] = np.int64(own_values[at]).view(np.float64)
            end = size + count
    objects.release(found)
    return end


@compiled
def _put_sample(self: Plan, x: int, grow: bool, slots: Integers, values: Floats, size: int) -> int:
    kind = objects.type_of(x)
    objects.release(kind)
    if kind != self.container or objects.length(x) != len(self.fields):
        return MISFIT
    entry, address = self.entry, self.entry.ctypes.data
    entry[0] = 0
    for each in self.fields:  # all values first: no feature may be added before a key is missed
        field = self.fields[each.sent]
        has_next = self.is_dict and objects.next_entry(x, address, address + 8, address + 16)
        if has_next and entry[1] == field.key:
            field.value = entry[2]
            objects.hold(field.value)
        else:
            field.value = objects.item(x, field.key)
            if not field.value:
                objects.clear()
                size = MISFIT
    for field in self.fields:
        if size >= 0 and field.known:
            value, end = field.value, MISFIT
            if field.slot:
                number = math.nan if value == self.none else objects.as_float(value)
                if number == -1 and objects.has_error():
                    objects.clear()
                else:
                    end = _put_number(field, number, grow, slots, values, size)
            size = _put_object(self, field, value, grow, slots, values, size) if end < 0 else end
        objects.release(field.value)
    return size


@inlined
def _put_row(
    self: Plan,
    row: Floats,
    levels: Integers,
    recent: Records,
    grow: bool,
    slots: Integers,
    values: Floats,
    size: int,
) -> int:
    """A level or a small whole number is copied from where it was last put."""
    for place, field in enumerate(self.fields):
        number, end = row[field.key], MISFIT if field.known else size
        if field.slot and not levels[place]:
            end = _put_number(field, number, grow, slots, values, size)
        if end >= 0:
            size = end
            continue
        is_gap = math.isnan(number)
        is_small = 0 <= number < 1e9 and number == int(number) and math.copysign(1, number) > 0
        key = (int(number) + 2 if is_small else int(is_gap)) * len(levels) + place
        last = recent[(key * 40503 >> 7) & (len(recent) - 1)]
        if last.key == key >= len(levels) and size + last.end - last.start <= len(slots):
            for at in range(last.start, last.end):
                slots[size], values[size], size = slots[at], values[at], size + 1
            continue
        if is_gap:
            value = self.none
            objects.hold(value)
        elif levels[place]:
            value = objects.item_at(levels[place], int(number))
        else:
            value = objects.new_float(number)
        if not value:
            objects.clear()
            return MISFIT
        end = _put_object(self, field, value, grow, slots, values, size)
        objects.release(value)
        if end < 0:
            return end
        last.key, last.start, last.end, size = key, size, end, end
    return size


def read_one(self: Plan, x: int, grow: bool) -> int:
    return _put_sample(self, x, grow, self.slots, self.values, 0)


def read_many(
    self: Plan,
    xs: int,
    matrix: Floats,
    levels: Integers,
    recent: Records,
    grow: bool,
    ends: Integers,
    slots: Integers,
    values: Floats,
) -> int:
    """Of a matrix, which has `levels` for each field, or else of a list. Gives how many fitted."""
    size = 0
    for at in range(len(ends)):
        if len(levels):
            size = _put_row(self, matrix[at], levels, recent, grow, slots, values, size)
        else:
            x = objects.item_at(xs, at)
            if not x:
                objects.clear()
                return at
            size = _put_sample(self, x, grow, slots, values, size)
            objects.release(x)
        if size < 0:
            return at if size == MISFIT else size
        ends[at] = size
    return len(ends)


@cache
def entry_points() -> tuple[Any, Any]:
    whole, recent = np.zeros(0, np.int64), np.zeros(0, RECENT)
    many = Plan, 0, NO_MATRIX, whole, recent, True, whole, whole, np.zeros(0)
    return entry_point(read_one, Plan, 0, True), entry_point(read_many, *many)
