"""The table of fields and features: which kind each field is, and which slot each feature has."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct

from pocketron import limits
from pocketron.errors import InputError
from pocketron.learning.features.habits import Habit, ListHabit, updated_by_list
from pocketron.learning.features.kinds import HISTORY, LONGEST_CATEGORY, Reading, shortened, tidy
from pocketron.learning.features.notes import Notes, Sort
from pocketron.learning.sample import CATEGORY, NUMBER, WORD
from pocketron.learning.settings import Kind

HASHED = -1  # the sort of a slot that features share
HASHED_SLOTS = 8192
_MOST_CACHED = 50_000
_MOST_LISTS = 1000

_Count = Annotated[int, Meta(ge=0, le=2**31)]


class SavedTable(Struct, forbid_unknown_fields=True):
    names: list[str]  # by slot, from slot 1
    fields: list[tuple[str, Kind, _Count]]  # with the number of features that each has made
    notes: list[tuple[Sort, str, _Count]]
    habits: dict[str, Habit] = {}  # a field that has none keeps its kind
    lists: dict[str, ListHabit] = {}


class FeatureTable:
    """Features are named until there is no room; later ones share hashed slots.

    What is added stays on trial until `commit` or `undo`. The bias has slot 0, so `names[0]` is
    no feature's.
    """

    def __init__(self, max_features: int, declared: Mapping[str, Kind], scale: bool) -> None:
        # Set while an entry of an older format is applied, which must be read as it was then.
        self.first_value_decides = False
        self.is_checking = False  # set while a sample is read only to see if it would be refused
        self.is_repeat = False  # set while one is read again, for a label that corrects its first
        self._scale = scale
        self.declared = declared
        self.entities = tuple(sorted(it for it, kind in declared.items() if kind == "entity"))
        self.kinds: dict[str, Kind] = {}  # of every field: fixed, or else what its habit says
        self.fixed: dict[str, Kind] = {}
        self.habits: dict[str, Habit] = {}
        self.watched: set[str] = set()  # the fields whose habits count gaps
        self.unsure: set[str] = set()  # those in which every value counts as a vote
        self.lists: dict[str, ListHabit] = {}
        self.made: Counter[str] = Counter()  # named features, by field
        self.names = [""]
        self.slots: dict[str, int] = {}
        self.notes = Notes()
        self.room = max_features  # a model with many classes lowers it
        self.name_bytes = self._field_bytes = 0
        self.has_grown = False
        self.version = 0  # counts what may end a layout, or allow a new one
        # Indicators' slots by prefix and by the text as it was sent, to spare building the name.
        self.cache: defaultdict[str, dict[str, int]] = defaultdict(dict)
        # Remembered values, which leave a habit's manner as it is: slots, values and reading.
        self.number_slots: dict[str, bytes] = {}  # of fields in which all numbers are alike
        self.known: dict[str, dict[Any, tuple[bytes, bytes, Reading]]] = {}
        self._cached = 0
        self._max_fields = max_features + limits.SAMPLE_FEATURES
        self._new_owners: list[str] = []
        self._new_sorts: list[int] = []
        self._newly_cached: list[tuple[dict[Any, Any], Any]] = []
        self._old_habits: dict[str, Habit | None] = {}
        self._old_lists: dict[str, ListHabit | None] = {}
        self._committed = 0, 1, 0, 0, 0
        for field, kind in declared.items():
            self.declare(field, kind)

    @property
    def is_full(self) -> bool:
        return len(self.slots) >= self.room or self.name_bytes >= limits.MODEL_NAME_BYTES

    @property
    def fixes_kinds(self) -> bool:
        """Whether a new field takes its first value's kind for good."""
        return self.first_value_decides or not self._scale

    @property
    def takes_fields(self) -> bool:
        """Evicting features must not decide which fields have a kind."""
        return (
            2 * self._field_bytes < limits.MODEL_NAME_BYTES and len(self.kinds) < self._max_fields
        )

    def declare(self, field: str, kind: Kind) -> None:
        if field not in self.kinds:
            self._add_field(field, kind)
            self.fixed[field] = "ignore" if kind == "entity" else kind

    def entity_of(self, field: str) -> str | None:
        """The one whose history gives this field, which is always a number."""
        is_given = field.endswith("_vs_usual") or field.rpartition(".")[2] in (*HISTORY, "missing")
        return next((it for it in self.entities if is_given and field.startswith(it + ".")), None)

    def _add_field(self, field: str, kind: Kind) -> None:
        self.kinds[field] = kind
        self.name_bytes += (size := len(field.encode()))
        self._field_bytes += size
        self.version += 1
        self.has_grown = True

    def set_habit(self, field: str, habit: Habit) -> None:
        if field not in self.kinds:
            self._add_field(field, habit.kind)
        elif self.is_repeat:  # or every whole number would seem to come twice
            return
        self._old_habits.setdefault(field, self.habits.get(field))
        self._put_habit(field, habit)
        self.has_grown = True

    def set_tally(self, field: str, habit: Habit) -> None:
        """As `set_habit`, only sooner, for a vote that settles nothing."""
        if not self.is_repeat:
            self._old_habits.setdefault(field, self.habits[field])
            self.habits[field], self.has_grown = habit, True

    def _put_habit(self, field: str, habit: Habit | None) -> None:
        old = self.habits.get(field)
        if habit:
            self.habits[field] = habit
        else:
            del self.habits[field]
        if not (habit and old and habit.manner == old.manner):
            self.kinds[field] = habit.kind if habit else "ignore"  # until it is removed
            (self.watched.add if habit and habit.counts_gaps else self.watched.discard)(field)
            self.number_slots.pop(field, None)
            self.known.pop(field, None)
            self.version += 1
        if (habit is None or habit.is_sure) == (field in self.unsure):
            self.unsure ^= {field}
            self.version += 1

    def is_set(self, field: str, items: list[Any], grow: bool) -> bool:
        """Whether a list of numbers holds codes, rather than a field in each position."""
        old = self.lists.get(field)
        if self.fixes_kinds or f"{field}.0" in self.fixed or len(field) > limits.NAME_BYTES:
            return False
        if old is None and (len(self.lists) >= _MOST_LISTS or not field.isprintable()):
            return False
        if (new := updated_by_list(old, items)) is not old and grow and not self.is_repeat:
            self._old_lists.setdefault(field, old)
            self.lists[field], self.has_grown = new, True
        return new.is_set

    def note_list(self, field: str, width: int, grow: bool) -> None:
        self.notes.list_given(field, width, self.kinds, grow)
        if len(self.notes.kept) > self._committed[2]:
            self.has_grown = True
            self.version += 1

    def indicator_slots(
        self, field: str, prefix: str, texts: Sequence[str], grow: bool, sort: int
    ) -> list[int]:
        cache = self.cache[prefix] if field in self.kinds else {}
        found: list[Any] = [*map(cache.get, texts)]
        if all(found):
            return found
        place, longest = -1, LONGEST_CATEGORY
        for _ in range(found.count(None)):
            text = texts[place := found.index(None, place + 1)]
            slot = self.slots.get(name := prefix + text)
            if not slot and not (len(text) <= longest and text.isalnum() and text.isascii()):
                plain = text if sort == WORD else tidy(text)
                slot = self.slots.get(name := prefix + shortened(field, plain))
            found[place] = slot = slot or self.place(name, field, grow, sort) or 0
            if slot and len(text) <= longest and self.names[slot] == name:  # not a hashed one
                self._remember(cache, text, slot)
        return [*filter(None, found)]

    def _any_hashed(self, slots: bytes) -> bool:
        """Such a slot is a feature's only for as long as the table is full."""
        names = (self.names[slot] for slot in memoryview(slots).cast("q"))
        return self.is_full and any(name.startswith("(hashed ") for name in names)

    def remember_number(self, field: str, slots: bytes) -> None:
        if field not in self.number_slots and not self._any_hashed(slots):
            self.number_slots[field] = slots
            self.version += 1
            self._newly_cached += [(self.number_slots, field)] * self.has_grown

    def remember_value(self, field: str, value: object, *found: Any) -> None:
        if not self._any_hashed(found[0]):
            self._remember(self.known.setdefault(field, {}), value, found)

    def _remember(self, cache: dict[Any, Any], key: object, found: object) -> None:
        if self._cached == _MOST_CACHED:
            self._clear_cache()
        self._cached += 1
        cache[key] = found
        if self.has_grown:
            self._newly_cached.append((cache, key))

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
        return SavedTable(self.names[1:], fields, notes, dict(self.habits), dict(self.lists))

    def restore(self, saved: SavedTable) -> None:
        """Into a table that has only what its settings gave it."""
        initial, kinds = self.names[1:], {field: kind for field, kind, _ in saved.fields}
        for field, kind in kinds.items():
            if field in saved.habits and field not in self.kinds:  # one declared since has none
                self.set_habit(field, saved.habits[field])
            self.declare(field, kind)
        self.lists = dict(saved.lists)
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
            field, _, part = name[:end].rpartition(".")
            if part in ("hour", "weekday", "present") and field in self.kinds:
                return field
            end = name.rfind("=", 0, end)
        return None

    def commit(self) -> list[int]:
        """Keep what was added. Gives the sort of each new feature."""
        for field in self._new_owners:
            self.made[field] += 1
        sizes = len(self.kinds), len(self.names), len(self.notes.kept)
        self._committed = *sizes, self.name_bytes, self._field_bytes
        sorts = self._new_sorts
        self._end_trial()
        return sorts

    def undo(self) -> None:
        fields, names, notes, self.name_bytes, self._field_bytes = self._committed
        for field, habit in self._old_habits.items():
            self._put_habit(field, habit)
        for field, old in self._old_lists.items():
            if old:
                self.lists[field] = old
            else:
                del self.lists[field]
        while len(self.kinds) > fields:
            field, _ = self.kinds.popitem()
            self.fixed.pop(field, None)
            self.known.pop(field, None)
            for prefix in field + "=", field + ".":
                self.cache.pop(prefix, None)
        for cache, text in self._newly_cached:
            cache.pop(text, None)
        while len(self.names) > names:
            del self.slots[self.names.pop()]
        while len(self.notes.kept) > notes:
            self.notes.kept.popitem()
        self.version += 1
        self._end_trial()

    def _end_trial(self) -> None:
        self._new_owners, self._new_sorts, self._newly_cached = [], [], []
        self._old_habits, self._old_lists = {}, {}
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
        self.number_slots.clear()
        self.version += 1
        self.commit()
        return sources, targets

    def _clear_cache(self) -> None:
        caches: list[dict[Any, Any]] = [*self.cache.values(), *self.known.values()]
        for cache in caches:
            cache.clear()  # in place, since layouts hold them
        self._cached = 0
