"""The table of fields and features: which kind each field is, and which slot each feature has."""

import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from typing import Any

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning.labels import check_name
from pocketron.learning.settings import Kind
from pocketron.learning.values import (
    Value,
    flatten,
    in_field_order,
    read_indicators,
    read_number,
    too_many_features,
)

_LONGEST_CATEGORY = 100  # characters; a longer one is named by its start and a digest


class FeatureTable:
    """Features are named until there is no room; later ones share hashed slots.

    The bias has slot 0, so `names[0]` is no feature's.
    """

    def __init__(self, max_features: int, hashed_slots: int) -> None:
        self.kinds: dict[str, Kind] = {}
        self.made: Counter[str] = Counter()  # named features, by field
        self.names = [""]
        self.slots: dict[str, int] = {}
        self.name_bytes = 0
        self.room = max_features  # a model with many classes lowers it
        self._max_fields = max_features + limits.SAMPLE_FEATURES
        self._hashed_slots = hashed_slots
        self._new_owners: list[str] = []
        self._new_indicators: list[int] = []

    def encode(
        self, x: Any, slots: list[int], values: list[float], unknown: list[str] | None = None
    ) -> None:
        """Append a sample's slots and values.

        Given a list for `unknown` fields, it only reads the table. Without one it adds what is
        new, and must run within `growing`.
        """
        flat, grow, count = flatten(x, self.kinds), unknown is None, 0
        for field in in_field_order(flat):
            value = flat[field]
            kind = self.kinds.get(field) or self.kind_of_new(field, value, unknown)
            if kind == "number":
                number = read_number(field, value)
                count += 1
                if number == number and (slot := self.number_slot(field, grow)):
                    slots.append(slot)
                    values.append(number)
            else:
                indicators = read_indicators(field, value, kind)
                count += len(indicators)
                if count <= limits.SAMPLE_FEATURES:
                    found = self._indicator_slots(field, indicators, grow)
                    slots += found
                    values += [1.0] * len(found)
        if count > limits.SAMPLE_FEATURES:
            raise too_many_features()

    @contextmanager
    def growing(self) -> Iterator[list[int]]:
        """Keep all that is added within, or on an error none. Gives the new indicators' slots."""
        fields, names, name_bytes, room = (
            len(self.kinds),
            len(self.names),
            self.name_bytes,
            self.room,
        )
        self._new_owners, self._new_indicators = [], []
        try:
            yield self._new_indicators
        except BaseException:
            while len(self.kinds) > fields:
                self.kinds.popitem()
            while len(self.names) > names:
                del self.slots[self.names.pop()]
            self.name_bytes, self.room = name_bytes, room
            raise
        for field in self._new_owners:
            self.made[field] += 1

    def declare(self, field: str, kind: Kind) -> None:
        if field not in self.kinds:
            self.kinds[field] = kind
            self.name_bytes += len(field.encode())

    def kind_of_new(self, field: str, value: Value, unknown: list[str] | None) -> Kind:
        kind: Kind = "category" if isinstance(value, str | list) else "number"
        check_name(field, "the field name")
        if len(self.kinds) < self._max_fields and self.name_bytes < limits.MODEL_NAME_BYTES:
            if unknown is None:
                self.declare(field, kind)
            else:
                unknown.append(field)
        return kind

    def number_slot(self, field: str, grow: bool) -> int | None:
        return self.slots.get(field) or self._slot_of_new(field, field, grow, indicator=False)

    def _indicator_slots(self, field: str, indicators: list[str], grow: bool) -> list[int]:
        prefix, slot_of = field + "=", self.slots.get
        found: list[Any] = [slot_of(prefix + indicator) for indicator in indicators]
        if None not in found:
            return found
        for i, indicator in enumerate(indicators):
            if found[i] is None:
                name = prefix + _shortened(field, indicator)
                found[i] = self.slots.get(name) or self._slot_of_new(name, field, grow, True)
        return [slot for slot in found if slot]

    def _slot_of_new(self, name: str, field: str, grow: bool, indicator: bool) -> int | None:
        if len(self.slots) < self.room and self.name_bytes < limits.MODEL_NAME_BYTES:
            return self.add(name, field, indicator) if grow else None
        name = f"(hashed {zlib.crc32(name.encode()) % self._hashed_slots})"
        return self.slots.get(name) or (self.add(name, None, indicator=False) if grow else None)

    def add(self, name: str, field: str | None, indicator: bool) -> int:
        slot = self.slots[name] = len(self.names)
        self.names.append(name)
        self.name_bytes += len(name.encode())
        if field in self.kinds:
            self._new_owners.append(field)
        if indicator:
            self._new_indicators.append(slot)
        return slot


def _shortened(field: str, category: str) -> str:
    try:
        encoded = category.encode()
    except UnicodeEncodeError:
        raise InputError(f"field {quote(field)} holds text that is not valid Unicode") from None
    if len(category) <= _LONGEST_CATEGORY:
        return category
    return f"{category[: _LONGEST_CATEGORY - 17]}…{blake2b(encoded, digest_size=8).hexdigest()}"
