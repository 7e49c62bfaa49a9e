"""The table of fields and features: which kind each field is, and which slot each feature has."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct

from pocketron import limits
from pocketron.errors import InputError
from pocketron.learning.features.kinds import LONGEST_CATEGORY, shortened, tidy
from pocketron.learning.features.notes import Notes, Sort
from pocketron.learning.sample import CATEGORY, NUMBER, WORD
from pocketron.learning.settings import Kind

HASHED = -1  # the sort of a slot that features share
HASHED_SLOTS = 8192
_MOST_CACHED = 50_000

_Count = Annotated[int, Meta(ge=0, le=2**31)]


class SavedTable(Struct, forbid_unknown_fields=True):
    names: list[str]  # by slot, from slot 1
    fields: list[tuple[str, Kind, _Count]]  # with the number of features that each has made
    notes: list[tuple[Sort, str, _Count]]


class FeatureTable:
    """Features are named until there is no room; later ones share hashed slots.

    What is added stays on trial until `commit` or `undo`. The bias has slot 0, so `names[0]` is
    no feature's.
    """

    def __init__(self, max_features: int, declared: Mapping[str, Kind]) -> None:
        # Set while an entry of an older format is applied, which must be read as it was then.
        self.first_value_decides = False
        self.declared = declared
        self.kinds: dict[str, Kind] = {}
        self.made: Counter[str] = Counter()  # named features, by field
        self.names = [""]
        self.slots: dict[str, int] = {}
        self.notes = Notes()
        self.room = max_features  # a model with many classes lowers it
        self.name_bytes = self._field_bytes = 0
        self.has_grown = False
        self.field_changes = 0  # counts what may allow a new layout
        # Indicators' slots by prefix and by the text as it was sent, to spare building the name.
        self.cache: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._cached = 0
        self._max_fields = max_features + limits.SAMPLE_FEATURES
        self._new_owners: list[str] = []
        self._new_sorts: list[int] = []
        self._newly_cached: list[tuple[dict[str, int], str]] = []
        self._committed = 0, 1, 0, 0, 0
        for field, kind in declared.items():
            self.declare(field, kind)

    @property
    def is_full(self) -> bool:
        return len(self.slots) >= self.room or self.name_bytes >= limits.MODEL_NAME_BYTES

    @property
    def takes_fields(self) -> bool:
        """Evicting features must not decide which fields have a kind."""
        return (
            2 * self._field_bytes < limits.MODEL_NAME_BYTES and len(self.kinds) < self._max_fields
        )

    def declare(self, field: str, kind: Kind) -> None:
        if field not in self.kinds:
            self.kinds[field] = kind
            self.name_bytes += (size := len(field.encode()))
            self._field_bytes += size
            self.field_changes += 1
            self.has_grown = True

    def note_list(self, field: str, width: int, grow: bool) -> None:
        self.notes.list_given(field, width, self.kinds, grow)
        if len(self.notes.kept) > self._committed[2]:
            self.has_grown = True
            self.field_changes += 1

    def indicator_slots(self, field: str, prefix: str, texts: list[str], grow: bool) -> list[int]:
        cache = self.cache[prefix] if field in self.kinds else {}
        found: list[Any] = [*map(cache.get, texts)]
        if all(found):
            return found
        place, longest = -1, LONGEST_CATEGORY
        for _ in range(found.count(None)):
            text = texts[place := found.index(None, place + 1)]
            slot = self.slots.get(name := prefix + text)
            if not slot and not (len(text) <= longest and text.isalnum() and text.isascii()):
                plain = text if self.kinds.get(field) == "text" else tidy(text)
                slot = self.slots.get(name := prefix + shortened(field, plain))
            found[place] = slot = slot or self.place(name, field, grow, self.sort_of(field)) or 0
            if slot and len(text) <= longest and self.names[slot] == name:  # not a hashed one
                self._remember(cache, text, slot)
        return [*filter(None, found)]

    def _remember(self, cache: dict[str, int], text: str, slot: int) -> None:
        if self._cached == _MOST_CACHED:
            self._clear_cache()
        self._cached += 1
        cache[text] = slot
        if slot >= self._committed[1]:
            self._newly_cached.append((cache, text))

    def place(self, name: str, field: str, grow: bool, sort: int = NUMBER) -> int | None:
        """The slot for a name that has none of its own yet."""
        if len(self.slots) < self.room and self.name_bytes < limits.MODEL_NAME_BYTES:
            return self.add(name, field, sort) if grow else None
        name = f"(hashed {zlib.crc32(name.encode()) % HASHED_SLOTS})"
        return self.slots.get(name) or (self.add(name, None, HASHED) if grow else None)

    def add(self, name: str, field: str | None, sort: int) -> int:
        slot = self.slots[name] = len(self.names)
        self.names.append(name)
        self.name_bytes += len(name.encode())
        self.has_grown = True
        if field in self.kinds:
            self._new_owners.append(field)
        self._new_sorts.append(sort)
        self.field_changes += sort in (NUMBER, HASHED)
        return slot

    def sort_of(self, field: str) -> int:
        """Of a field's indicators."""
        return WORD if self.kinds.get(field) == "text" else CATEGORY

    def field_of(self, name: str, sort: int) -> str:
        """A sample mostly has one feature of each. So a time's hour and weekday count as two."""
        owner = self.owner(name) or ""
        return name if sort == NUMBER else name[: name.find("=", len(owner))]

    def saved(self) -> SavedTable:
        fields = [(field, kind, self.made[field]) for field, kind in self.kinds.items()]
        notes = [(*note, number) for note, number in self.notes.kept.items()]
        return SavedTable(self.names[1:], fields, notes)

    def restore(self, saved: SavedTable) -> None:
        """Into a table that has only what its settings gave it."""
        initial, kinds = self.names[1:], {field: kind for field, kind, _ in saved.fields}
        for field, kind in kinds.items():
            self.declare(field, kind)
        for name in saved.names[len(initial) :]:
            self.add(name, None, HASHED)
        notes = self.notes.kept = {(sort, field): number for sort, field, number in saved.notes}
        widths = (("width", field) in notes for sort, field in notes if sort == "other width")
        for fault, holds in {
            "the initial weights are missing": saved.names[: len(initial)] == initial,
            "'fields' do not fit the settings": self.kinds == kinds,
            "a feature is named twice": len(self.slots) == len(saved.names),
            "'notes' lack a width": all(widths),
        }.items():
            if not holds:
                raise InputError(fault)
        self.kinds = kinds  # in the order that they came, though some were declared later
        self.commit()
        self.made = Counter({field: made for field, _, made in saved.fields})

    def owner(self, name: str) -> str | None:
        """The field that makes the feature of this name."""
        end = len(name)
        while end > 0:
            if name[:end] in self.kinds:
                return name[:end]
            if self.kinds.get(time := name[:end].rpartition(".")[0]) == "time":
                return time
            end = name.rfind("=", 0, end)
        return None

    def commit(self) -> list[int]:
        """Keep what was added. Gives the sort of each new feature."""
        for field in self._new_owners:
            self.made[field] += 1
        sizes = len(self.kinds), len(self.names), len(self.notes.kept)
        self._committed = *sizes, self.name_bytes, self._field_bytes
        sorts = self._new_sorts
        self._new_owners, self._new_sorts, self._newly_cached = [], [], []
        self.has_grown = False
        return sorts

    def undo(self) -> None:
        fields, names, notes, self.name_bytes, self._field_bytes = self._committed
        while len(self.kinds) > fields:
            field, _ = self.kinds.popitem()
            for prefix in field + "=", field + ".":
                self.cache.pop(prefix, None)
        for cache, text in self._newly_cached:
            cache.pop(text, None)
        while len(self.names) > names:
            del self.slots[self.names.pop()]
        while len(self.notes.kept) > notes:
            self.notes.kept.popitem()
        self._new_owners, self._new_sorts, self._newly_cached = [], [], []
        self.has_grown = False

    def remove(self, slots: list[int]) -> tuple[list[int], list[int]]:
        """Drop these features, and fill their slots from the end. Gives the moves: from, and to."""
        for slot in slots:
            del self.slots[name := self.names[slot]]
            self.name_bytes -= len(name.encode())
            if (field := self.owner(name)) and self.made[field]:
                self.made[field] -= 1
        size, gone = len(self.names) - len(slots), set(slots)
        sources = [slot for slot in range(size, len(self.names)) if slot not in gone]
        targets = sorted(slot for slot in slots if slot < size)
        for source, target in zip(sources, targets, strict=True):
            self.names[target] = self.names[source]
            self.slots[self.names[target]] = target
        del self.names[size:]
        self._clear_cache()
        self.commit()
        return sources, targets

    def _clear_cache(self) -> None:
        for slots in self.cache.values():  # in place, since layouts hold them
            slots.clear()
        self._cached = 0
