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
from pocketron.learning.features import text
from pocketron.learning.features.habits import SHORT
from pocketron.learning.features.kinds import LONGEST_CATEGORY
from pocketron.limits import MAGNITUDE, NAME_BYTES

MISFIT, RAISED = -1, -2
RECENT = np.dtype([("key", "i8"), ("start", "i8"), ("end", "i8")])
NO_MATRIX = np.zeros((2, 4))[:, ::2]  # with strides, so that any matrix is of its type

_LONGEST_TEXT = 4000
_FOLDED, _DIGITS = (np.frombuffer(it, np.uint8) for it in (text.ASCII, b" digits>"))
_SPACE, _BANG, _DOLLAR, _ZERO, _NINE, _LESS, _A = b" !$09<a"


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
        place_word=scratch(("i8", 2)),
        value=scratch("i8"),  # in the sample at hand
    )
    slots: Integers = table(("room",), scratch("i8"))
    values: Floats = table(("room",), scratch("f8"))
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
def _slot_of_word(self: Plan, field: Record, length: int, grow: bool) -> int:
    """Of the name at hand; 0 if it has none."""
    name = objects.new_text(self.name.ctypes.data, length)
    found = objects.dict_item(self.slots_by_name, name) if name else 0
    if found:
        objects.hold(found)
    elif name:
        found = objects.call(field.place_word[1 if grow else 0], name)
    objects.release(name)
    if not found:
        objects.keep_error(self.error.ctypes.data)
        return RAISED
    slot = objects.as_integer(found)
    objects.release(found)
    return int(slot)


@compiled
def _put_words(
    self: Plan, field: Record, value: int, grow: bool, slots: Integers, values: Floats, size: int
) -> int:
    """Those that `text.words` finds in ASCII text."""
    length = objects.text_length(value)
    chars = objects.as_utf8(value)
    if objects.has_error() or length > _LONGEST_TEXT:
        objects.clear()
        return MISFIT
    gaps = 0
    for at in range(length):
        if chars[at] > 127:
            return MISFIT
        gaps += at > 0 and chars[at] == _SPACE and _FOLDED[chars[at - 1]] != _SPACE
    # In a field that is not declared, it must be nothing but words.
    is_prose = (
        length > SHORT and gaps > 1 and _FOLDED[chars[0]] >= _A and chars[length - 1] > _SPACE
    )
    if not (field.is_fixed or is_prose):
        return MISFIT
    name, prefix, first = self.name, objects.as_utf8(field.prefix), size
    begin, left, numbers = 0, self.most_words, 0
    while prefix[begin]:
        name[begin], begin = prefix[begin], begin + 1
    for is_second in range(2):  # the words, and then the lengths of the numbers
        at = 0
        while at < length and (numbers or not is_second):
            end, is_number = begin, True
            while at < length and end - begin <= LONGEST_CATEGORY:
                char = _FOLDED[chars[at]]
                is_sign = char in (_BANG, _DOLLAR)
                if end > begin and (is_sign or char == _SPACE):
                    break
                at += 1
                if char != _SPACE:
                    name[end], end, is_number = char, end + 1, is_number and _ZERO <= char <= _NINE
                if is_sign:
                    break
            count = end - begin
            if not count or (is_second and not is_number):
                continue
            if count >= LONGEST_CATEGORY or size == len(slots) or not left:
                return MISFIT
            numbers += is_number
            if is_second:
                name[begin], name[begin + 1], end = (
                    _LESS,
                    _ZERO + count // 10,
                    begin + 1 + (count > 9),
                )
                name[end], end = _ZERO + count % 10, end + 1
                for char in _DIGITS:
                    name[end], end = char, end + 1
            slot, left = _slot_of_word(self, field, end, grow), left - 1
            if slot < 0:
                return slot
            is_new = slot != 0
            for earlier in range(first, size):
                is_new &= slots[earlier] != slot
            slots[size], values[size], size = slot, 1.0, size + is_new
    return size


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
