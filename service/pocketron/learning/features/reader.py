"""The one way from a sample to its fields and their readings. It changes nothing in a model.

Whatever a sample can be refused for is found here, so a batch that was read can be learned whole.
"""

import math
from operator import attrgetter
from typing import Any

from pocketron.errors import InputError, quote
from pocketron.learning.features import grammar, lists
from pocketron.learning.features.field import Field
from pocketron.learning.features.kinds import (
    CATEGORY,
    ENTITY,
    GAP,
    KINDS,
    NESTED,
    NUMBER,
    ORDINARY,
    TEXT,
    TIME,
    UNDECLARED,
    spelled,
)
from pocketron.learning.features.reading import NAN, Reading
from pocketron.learning.features.times import of_unix_time
from pocketron.learning.features.values import (
    SCALARS,
    check_unicode,
    misfit,
    plain,
    too_deep,
    too_large,
    too_many_features,
    too_many_words,
)
from pocketron.learning.labels import check_name
from pocketron.limits import MAGNITUDE, NAME_BYTES, NESTING, SAMPLE_FEATURES, SAMPLE_WORDS

EXACT = 2.0**53  # beyond it, doubles cannot tell whole numbers apart
MOST_REMEMBERED, LONGEST_REMEMBERED = 8192, 100  # strings, with their readings
MOST_LISTS = 1000
LOOK_AHEAD = 3  # paths, of which a sample may leave some out

_NOTHING = Reading(GAP)
_in_order = attrgetter("order")


class Path:
    def __init__(self, parent: Field, key: object, field: Field) -> None:
        self.parent = parent
        self.key = key
        self.field = field


class Extended:
    """A sample with fields that something else adds. It has no need to be made a dictionary."""

    def __init__(self, x: Any) -> None:
        self.x = x

    def add_to(self, reader: "Reader") -> None:
        raise NotImplementedError


class Reader:
    def __init__(self, is_plain: bool) -> None:
        self.is_plain = is_plain  # it finds no words and no Unix times that were not declared
        self.root = Field("")
        self.by_name: dict[str, Field] = {}  # also those that no model has learned, for a while
        self.ordered: list[Field] = []
        self.is_ordered = True
        self.tidy_at = 2 * SAMPLE_FEATURES
        self.readings: list[dict[str, Reading]] = [{} for _ in range(UNDECLARED + 1)]  # by kind
        # Each way to a field, in the order first met, which is mostly that of the next sample too.
        self.paths: list[Path] = []
        self.next_path = 0

        # Of the sample at hand.
        self.stamp = 0
        self.fields: list[Field] = []  # in order, once it is read
        self.arrivals: list[Field] = []  # those that the sample before did not have
        self.lists: list[Field] = []  # whose items became fields by position
        self.list_count = 0  # so many of them are this sample's
        self.count = 0  # of its fields
        self.size = 0  # what they count for beyond that, toward the limit on features
        self.characters = 0
        self.has_unknown = False
        self.is_same = False  # as the sample before

    def read(self, x: Any) -> None:
        self.begin()
        self._read_sample(x)
        self.end()

    def _read_sample(self, x: Any) -> None:
        if type(x) is dict:
            self._read_items(self.root, x, 1)
        elif isinstance(x, Extended):
            extended = x
            self._read_sample(extended.x)
            extended.add_to(self)
        elif type(x := plain("x", x)) in (dict, list):
            self._read_items(self.root, x, 1)
        else:
            raise InputError(f"'x' is {quote(x)}; give an object or a list of features")

    def offer(self, name: str, value: Any) -> None:
        """Unless the sample has that field itself."""
        field = self.child(self.root, name)
        if field.stamp != self.stamp:
            self.read_value(field, value, 1)

    def offer_number(self, name: str, number: float) -> None:
        field = self.child(self.root, name)
        if field.stamp != self.stamp:
            self.read_number(field, number)

    def begin(self) -> bool:
        """True if fields that were handed out must be asked for anew."""
        is_crowded = len(self.by_name) > self.tidy_at
        if is_crowded:
            self._drop_unknown()
        self.stamp += 1
        if self.arrivals:
            self.arrivals = []
        self.count = self.size = self.characters = self.list_count = self.next_path = 0
        self.has_unknown = False
        self.is_same = True
        return is_crowded

    def end(self) -> None:
        if self.arrivals or self.count != len(self.fields):
            self.is_same = False
            self._list_fields()

    def _list_fields(self) -> None:
        if len(self.ordered) > 4 * self.count + 32:
            candidates = sorted({*self.fields, *self.arrivals}, key=_in_order)
        else:  # far quicker, when most fields are there
            if not self.is_ordered:
                self.ordered.sort(key=_in_order)
            self.is_ordered = True
            candidates = self.ordered
        self.fields = [None] * self.count  # type: ignore[list-item]
        place = 0
        for field in candidates:
            field.is_listed = field.stamp == self.stamp
            if field.is_listed:
                self.fields[place] = field
                place += 1
            elif field.reading is not None:  # it need not hold on to a value that may be large
                field.value = field.reading = None

    def check_words(self) -> None:
        """A prediction may have any number."""
        if 2 * self.characters <= SAMPLE_WORDS:
            return
        count = 0
        for field in self.fields:
            count += len(field.reading.words()) if field.reading is not None else 0
            if count > SAMPLE_WORDS:
                raise too_many_words(field.name)

    def field(self, name: str) -> Field:
        return self.keep(self.by_name.get(name) or Field(name))

    def keep(self, field: Field) -> Field:
        if field.name not in self.by_name:
            self.by_name[field.name] = field
            self.ordered.append(field)
            self.is_ordered = False
        return field

    def child(self, parent: Field, key: Any) -> Field:
        if self.next_path < len(self.paths):
            path = self.paths[self.next_path]
            if path.key is key and path.parent is parent:
                self.next_path += 1
                return path.field
        return self._look_up(parent, key)

    def _look_up(self, parent: Field, key: Any) -> Field:
        for place in range(self.next_path + 1, min(self.next_path + LOOK_AHEAD, len(self.paths))):
            path = self.paths[place]
            if path.key is key and path.parent is parent:
                self.next_path = place + 1
                return path.field
        is_exact = type(key) is str or type(key) is int  # since True and 1.0 would equal 1
        place = parent.children.get(key, -1) if is_exact else -1
        if place >= 0:
            self.next_path = place + 1
            path = self.paths[place]
            path.key = key  # an equal string, which is the likelier to come again
            return path.field
        name = f"{key}" if parent is self.root else f"{parent.name}.{key}"
        if len(name) > NAME_BYTES:  # refused unless it is empty; till then each item would copy it
            return Field(name[:NAME_BYTES] + "…")
        if len(self.by_name) > self.tidy_at + SAMPLE_FEATURES:  # the sample is full of gaps
            return self.by_name.get(name) or Field(name)
        field = self.field(name)
        if is_exact:
            parent.children[key] = len(self.paths)
            self.paths.append(Path(parent, key, field))
        return field

    def forget_slots(self) -> None:
        for field in self.ordered:
            field.forget_slots()

    def _drop_unknown(self) -> None:
        self.ordered = [field for field in self.ordered if field.is_known or field.width]
        self.by_name = {field.name: field for field in self.ordered}
        self.tidy_at = len(self.ordered) * 3 // 2 + 2 * SAMPLE_FEATURES
        for field in self.fields:
            field.is_listed = False
        self.fields = []
        for path in self.paths:
            path.parent.children.clear()
        self.paths = []

    def _read_items(self, parent: Field, items: Any, depth: int) -> None:
        if depth > NESTING:
            raise too_deep()
        if type(items) is dict:
            by_key = items
            for key, value in by_key.items():
                if type(value) is float:
                    self.read_number(self.child(parent, key), value)
                elif value is not None:
                    self.read_value(self.child(parent, key), value, depth)
        else:
            self.note_list(parent, len(items))
            for place, value in enumerate(items):
                if value is not None:
                    self.read_value(self.child(parent, place), value, depth)

    def note_list(self, field: Field, length: int) -> None:
        if length and self.list_count < MOST_LISTS:
            field.length = length
            if self.list_count == len(self.lists):
                self.lists.append(field)
            self.lists[self.list_count] = field
            self.list_count += 1

    def read_value(self, field: Field, value: Any, depth: int) -> None:
        if ENTITY <= field.declared < UNDECLARED:
            self._read_entity(field, value)
        elif type(value) is float:
            self.read_number(field, value)
        elif type(value) is str:
            self._read_string(field, value, depth)
        elif type(value) is int or type(value) is bool:
            self._read_whole(field, value)
        elif type(value) is list:
            self._read_list(field, value, depth)
        elif type(value) is not dict:
            if value is not None:
                self.read_value(field, plain(field.name, value), depth)
        elif field.declared != UNDECLARED and value:
            raise misfit(field.name, value, KINDS[field.declared])
        else:
            self._read_items(field, value, depth + 1)

    def read_number(self, field: Field, number: float) -> None:
        if abs(number) <= ORDINARY and (field.declared == UNDECLARED or field.declared == NUMBER):
            self._put(field, number, None)
        elif not math.isnan(number):
            self._read_odd_number(field, number)

    def _read_odd_number(self, field: Field, number: float) -> None:
        is_time = 1e9 < number < 4e9 or 1e12 < number < 4e12
        if ENTITY <= field.declared < UNDECLARED:
            self._read_entity(field, number)
        elif abs(number) > MAGNITUDE:
            raise too_large(field.name, number)
        elif field.declared != UNDECLARED and field.declared != NUMBER:
            self._read_string(field, spelled(number), 0)
        elif (
            is_time and field.declared != NUMBER and not self.is_plain and field.is_named_as_time()
        ):
            self._put(field, number, of_unix_time(number))
        else:
            self._put(field, number, None)

    def _read_entity(self, field: Field, value: Any) -> None:
        """Only its history gives features."""
        if field.declared == ENTITY:
            value = plain(field.name, value)
            if type(value) is dict and value:
                raise misfit(field.name, value, "entity")
            self._put(field, NAN, _NOTHING)
            field.value = value

    def _read_whole(self, field: Field, whole: Any) -> None:
        if -1_000_000_000 < whole < 1_000_000_000 and field.declared == UNDECLARED:
            self._put(field, whole, None)
        elif not -MAGNITUDE <= whole <= MAGNITUDE:
            raise too_large(field.name, whole)
        elif field.declared == NUMBER or (abs(whole) < EXACT and field.declared == UNDECLARED):
            self.read_number(field, whole)
        else:
            self._read_string(field, spelled(whole), 0)

    def _read_string(self, field: Field, text: str, depth: int) -> None:
        reading = field.reading
        if reading is None or field.value is not text:
            reading = self._reading_of(field, field.declared, text)
        self._put_string(field, text, reading, depth)

    def read_level(self, field: Field, value: Any, reading: Reading | None) -> Reading | None:
        """A value that comes often. What this gives may be passed back with it the next time."""
        if type(value) is not str or not field.is_known or ENTITY <= field.declared < UNDECLARED:
            self.read_value(field, value, 1)
            return None
        if reading is None:
            reading = self._reading_of(field, field.declared, value)
        self._put_string(field, value, reading, 1)
        return reading

    def _put_string(self, field: Field, text: str, reading: Reading, depth: int) -> None:
        if reading.kind == NUMBER and 1e9 < reading.number < EXACT and field.declared == UNDECLARED:
            self.read_number(field, reading.number)  # it may be a Unix time
        elif reading.kind == GAP and not field.is_known:
            pass
        elif (
            reading.kind != NESTED or field.kind() == TEXT or not self._fits(field, reading, depth)
        ):
            self._put(field, reading.number, reading)
            field.value = text if field.reading is reading else None
            self.characters += len(text)

    def _reading_of(self, field: Field, kind: int, text: str) -> Reading:
        remembered = self.readings[kind]
        reading = remembered.get(text) if len(text) <= LONGEST_REMEMBERED else None
        if reading is not None:
            return reading
        reading = grammar.read(text) if kind == UNDECLARED else grammar.read_as(kind, text)
        if self.is_plain and kind == UNDECLARED and reading and reading.kind in (CATEGORY, TEXT):
            reading = grammar.read_as(CATEGORY, text)
        if reading is None:
            raise misfit(field.name, text, KINDS[kind])
        if abs(reading.number) > MAGNITUDE:
            raise too_large(field.name, reading.number)
        if reading.categories and not text.isascii():
            check_unicode(field.name, reading.categories[0])
        if len(remembered) == MOST_REMEMBERED:
            remembered.clear()
        # An ISO time or a long text seldom comes again.
        is_rare = reading.kind in (TIME, TEXT) and reading.code is None and not reading.categories
        if len(text) <= LONGEST_REMEMBERED and not is_rare:
            remembered[text] = reading
        return reading

    def _fits(self, field: Field, reading: Reading, depth: int) -> bool:
        """JSON in a string may be anyone's text, and so is no reason to refuse its sample."""
        count = self.count
        size = self.size
        try:
            self.read_value(field, reading.nested, depth)
        except InputError:
            for other in self.fields + self.arrivals:
                other.stamp = (
                    -1 if other.stamp == self.stamp and other.place >= count else other.stamp
                )
            self.count = count
            self.size = size
            return False
        return True

    def _read_list(self, field: Field, items: list[Any], depth: int) -> None:
        reading = field.reading
        if reading is not None and reading.tags is not None and lists.are_same(reading.tags, items):
            self._put(field, NAN, reading)
            return
        scalars = lists.present(field.name, items)
        strings = wholes = objects = 0
        for item in scalars:
            strings += type(item) is str
            wholes += type(item) is int or (type(item) is float and item.is_integer())
            objects += type(item) is dict
        if not scalars:
            return
        is_flat = strings == len(scalars) or SCALARS.issuperset(map(type, scalars))
        is_bag = field.steady < 0 or strings == len(scalars) or field.declared == CATEGORY
        field.may_be_bag = len(scalars) in (wholes, objects)
        if field.declared == TEXT and is_flat:
            self._read_string(field, "\n".join(dict.fromkeys(map(spelled, scalars))), depth)
        elif field.declared != UNDECLARED and not (field.declared == CATEGORY and is_flat):
            raise misfit(field.name, items, KINDS[field.declared])
        elif is_bag and is_flat:
            reading = lists.as_tags(field.name, scalars)
            reading.tags = scalars if strings == len(items) and field.is_known else None
            self._put(field, NAN, reading)
        elif is_bag and field.may_be_bag:
            self._read_bag(field, scalars, depth + 2)
        else:
            self._read_items(field, items, depth + 1)

    def _read_bag(self, parent: Field, objects: list[Any], depth: int) -> None:
        if objects and depth > NESTING:
            raise too_deep()
        for key, values in lists.by_key(parent.name, objects).items():
            field = self.child(parent, key)
            if field.declared in (UNDECLARED, CATEGORY, TEXT):
                if (reading := lists.as_total(field.name, values)) is not None:
                    self._put(field, reading.number, reading)
                self._read_bag(field, [value for value in values if type(value) is dict], depth + 1)

    def _put(self, field: Field, number: float, reading: Reading | None) -> None:
        if field.stamp == self.stamp or not field.is_listed:
            self._admit(field)
        if reading is not None or field.reading is not None:
            self._put_reading(field, reading)
        else:
            self.is_same &= field.number == number
        self.has_unknown |= not field.is_known
        field.stamp = self.stamp
        field.number = number
        field.place = self.count
        self.count += 1
        if self.count + self.size > SAMPLE_FEATURES:
            self._refuse_size()

    def _refuse_size(self) -> None:
        """Apart, so that `_put` is small enough to be inlined."""
        raise too_many_features()

    def _admit(self, field: Field) -> None:
        if field.stamp == self.stamp:
            raise InputError(f"field {quote(field.name)} is given twice; rename one of the two")
        if not field.is_known:
            check_name(field.name, "the field name")
            self.keep(field)
        self.arrivals.append(field)

    def _put_reading(self, field: Field, reading: Reading | None) -> None:
        if reading is not None and reading.categories:
            self.size += len(reading.categories) - 1
        elif reading is not None and reading.kind == GAP:
            self.size -= 1
        if field.reading is not reading:
            self.is_same = False
            field.reading = reading
            field.value = None
