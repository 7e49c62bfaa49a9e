"""The table of fields and features: which kind each field is, and which slot each feature has."""

import zlib
from collections import Counter

from pocketron.learning.editions import Edition
from pocketron.learning.settings import Kind


class FeatureTable:
    """Features are named until there is no room; later ones share hashed slots.

    What is added stays on trial until `commit` or `undo`. The bias has slot 0, so `names[0]` is
    no feature's.
    """

    def __init__(self, max_features: int, edition: Edition) -> None:
        self.edition = edition
        self.kinds: dict[str, Kind] = {}
        self.made: Counter[str] = Counter()  # named features, by field
        self.names = [""]
        self.slots: dict[str, int] = {}
        self.name_bytes = 0
        self.room = max_features  # a model with many classes lowers it
        self.has_grown = False
        self._max_fields = max_features + edition.sample_features
        self._new_owners: list[str] = []
        self._new_indicators: list[int] = []
        self._committed = 0, 1, 0

    @property
    def is_full(self) -> bool:
        return len(self.slots) >= self.room or self.name_bytes >= self.edition.model_name_bytes

    @property
    def takes_fields(self) -> bool:
        within_bytes = self.name_bytes < self.edition.model_name_bytes
        return within_bytes and len(self.kinds) < self._max_fields

    def declare(self, field: str, kind: Kind) -> None:
        if field not in self.kinds:
            self.kinds[field] = kind
            self.name_bytes += len(field.encode())
            self.has_grown = True

    def slot_of(self, name: str, field: str, grow: bool, indicator: bool = False) -> int | None:
        if slot := self.slots.get(name):
            return slot
        if not self.is_full:
            return self.add(name, field, indicator) if grow else None
        name = f"(hashed {zlib.crc32(name.encode()) % self.edition.hashed_slots})"
        return self.slots.get(name) or (self.add(name, None, indicator=False) if grow else None)

    def add(self, name: str, field: str | None, indicator: bool) -> int:
        slot = self.slots[name] = len(self.names)
        self.names.append(name)
        self.name_bytes += len(name.encode())
        self.has_grown = True
        if field in self.kinds:
            self._new_owners.append(field)
        if indicator:
            self._new_indicators.append(slot)
        return slot

    def commit(self) -> list[int]:
        """Keep what was added. Gives the slots of the indicators among it."""
        for field in self._new_owners:
            self.made[field] += 1
        self._committed = len(self.kinds), len(self.names), self.name_bytes
        indicators = self._new_indicators
        self._new_owners, self._new_indicators, self.has_grown = [], [], False
        return indicators

    def undo(self) -> None:
        fields, names, self.name_bytes = self._committed
        while len(self.kinds) > fields:
            self.kinds.popitem()
        while len(self.names) > names:
            del self.slots[self.names.pop()]
        self._new_owners, self._new_indicators, self.has_grown = [], [], False
