"""The table of a model's fields and features: which slot each feature has."""

import zlib
from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct

from pocketron import limits
from pocketron.errors import InputError
from pocketron.learning.features.field import Field
from pocketron.learning.features.kinds import HISTORY, KINDS, NUMBER, UNDECLARED
from pocketron.learning.features.notes import Notes, Sort
from pocketron.learning.features.reader import Reader
from pocketron.learning.labels import check_name
from pocketron.learning.settings import Kind

HASHED_SLOTS = 8192
MOST_LISTS = 1000
PARTS = "hour", "weekday", "present", "beyond"  # of a field, as in "at.hour=23"

_Count = Annotated[int, Meta(ge=0, le=2**53)]
_Tally = Annotated[int, Meta(ge=-(2**53), le=2**53)]


class Votes(Struct, array_like=True, gc=False):
    """The attributes of a `Field` that is not declared."""

    usual: Literal[0, 1, 3] = 0
    lead: _Count = 0
    wordy: _Tally = 0
    has_codes: bool = False
    is_marked: bool = False


class SavedTable(Struct, forbid_unknown_fields=True):
    names: list[str]  # by slot, from slot 1
    fields: list[tuple[str, Kind, _Count, _Count]]  # with its features and its values so far
    notes: list[tuple[Sort, str, _Count]]
    votes: dict[str, Votes] = {}  # a field that has none keeps its kind
    lists: dict[str, tuple[_Count, _Tally]] = {}  # each one's `width` and `steady`
    conventions: dict[str, _Tally] = {}  # of declared fields too


class FeatureTable:
    """Features are named until there is no room; later ones share hashed slots.

    The bias has slot 0, so `names[0]` is no feature's.
    """

    def __init__(self, max_features: int, declared: Mapping[str, Kind], scale: bool) -> None:
        self.declared = declared
        self.entities = tuple(sorted(name for name, kind in declared.items() if kind == "entity"))
        self.reader = Reader(is_plain=not scale)
        self.fields: dict[str, Field] = {}
        self.lists: dict[str, Field] = {}
        self.names = [""]
        self.slots: dict[str, int] = {}
        self.notes = Notes()
        self.room = max_features  # a model with many classes lowers it
        self.name_bytes = self._field_bytes = 0
        self._max_fields = max_features + limits.SAMPLE_FEATURES
        self._most_bytes = limits.MODEL_NAME_BYTES
        self._next_look = 0  # the number of features at which warnings are next looked for
        for name, kind in declared.items():
            self.declare(name, kind)

    @property
    def kinds(self) -> dict[str, Kind]:
        return {name: KINDS[field.kind()] for name, field in self.fields.items()}

    def has_room(self) -> bool:
        return len(self.slots) < self.room and self.name_bytes < self._most_bytes

    @property
    def takes_fields(self) -> bool:
        """Evicting features must not decide which fields are known."""
        has_bytes = 2 * self._field_bytes < limits.MODEL_NAME_BYTES
        return has_bytes and len(self.fields) < self._max_fields

    def declare(self, name: str, kind: Kind) -> None:
        if name not in self.fields:
            self._know(field := self.reader.field(name))
            field.declared = KINDS.index(kind)

    def add_field(self, field: Field) -> None:
        if self.takes_fields:
            self._know(field)
            if self.entity_of(field.name):
                field.declared = HISTORY.get(field.name.rpartition(".")[2], NUMBER)

    def _know(self, field: Field) -> None:
        self.fields[field.name] = field
        field.is_known = True
        self.name_bytes += len(field.name.encode())
        self._field_bytes += len(field.name.encode())

    def note_list(self, field: Field, is_learned: bool) -> None:
        """Of a length that the field's first list did not have."""
        if field.name.isprintable() and len(field.name) <= limits.NAME_BYTES:
            self.notes.list_given(field.name, field.length, self.fields, is_learned)
            is_new = field.name not in self.lists and field is not self.reader.root
            if is_learned and is_new and len(self.lists) < MOST_LISTS:
                self.lists[field.name] = self.reader.keep(field)
            if is_learned and (field.name in self.lists or field is self.reader.root):
                field.count_list()

    def entity_of(self, name: str) -> str | None:
        """The one whose history gives this field."""
        is_given = name.endswith("_vs_usual") or name.rpartition(".")[2] in HISTORY
        owners = (entity for entity in self.entities if name.startswith(entity + "."))
        return next(owners, None) if is_given else None

    def is_bounded(self, name: str) -> bool:
        """Most of a history's values are near zero, and fences would cut off those that matter."""
        return bool(self.entities and name.rpartition(".")[2] in HISTORY and self.entity_of(name))

    def hashed_name(self, name: str) -> str:
        return f"(hashed {zlib.crc32(name.encode()) % HASHED_SLOTS})"

    def add(self, name: str, field: Field | None) -> int:
        slot = len(self.names)
        self.slots[name] = slot
        self.names.append(name)
        self.name_bytes += len(name.encode())
        if field is not None:
            field.made += 1
        if slot >= self._next_look or slot == self.room:
            self.notes.has_news = True
            self._next_look = slot + min(slot + 1, 16_384)
        return slot

    def owner(self, name: str) -> str | None:
        """The field that makes the feature of this name."""
        end = len(name)
        while end > 0:
            if name[:end] in self.fields:
                return name[:end]
            field, _, part = name[:end].rpartition(".")
            if part in PARTS and field in self.fields:
                return field
            end = name.rfind("=", 0, end)
        return None

    def remove(self, slots: list[int]) -> tuple[list[int], list[int]]:
        """Drop these features, and fill their slots from the end. Gives the moves: from, and to."""
        for slot in slots:
            name = self.names[slot]
            del self.slots[name]
            self.name_bytes -= len(name.encode())
            if (owner := self.owner(name)) and self.fields[owner].made:
                self.fields[owner].made -= 1
        size = len(self.names) - len(slots)
        gone = set(slots)
        sources = [slot for slot in range(size, len(self.names)) if slot not in gone]
        targets = sorted(slot for slot in slots if slot < size)
        for source, target in zip(sources, targets, strict=True):
            self.names[target] = self.names[source]
            self.slots[self.names[target]] = target
        del self.names[size:]
        self.reader.forget_slots()
        self.notes.has_news = True
        return sources, targets

    def saved(self) -> SavedTable:
        fields = self.fields.items()
        return SavedTable(
            self.names[1:],
            [(name, KINDS[field.kind()], field.made, field.values) for name, field in fields],
            [(*note, number) for note, number in self.notes.kept.items()],
            {
                name: Votes(*[getattr(field, tally) for tally in Votes.__struct_fields__])
                for name, field in fields
                if field.declared == UNDECLARED
            },
            {name: (field.width, field.steady) for name, field in self.lists.items()},
            {name: field.convention for name, field in fields if field.convention},
        )

    def restore(self, saved: SavedTable) -> None:
        """Into a table that has only what its settings gave it."""
        initial = self.names[1:]
        for name, kind, made, values in saved.fields:
            is_declared = name in self.fields  # perhaps since its votes were taken
            self.declare(check_name(name, "the field name"), kind)
            field = self.fields[name]
            field.made = made
            field.values = values
            field.convention = saved.conventions.get(name, 0)
            if name in saved.votes and not is_declared:
                field.declared = UNDECLARED
                for tally in Votes.__struct_fields__:
                    setattr(field, tally, getattr(saved.votes[name], tally))
        for name, (width, steady) in saved.lists.items():
            field = self.lists[name] = self.reader.field(check_name(name, "the field name"))
            field.width = max(width, 1)
            field.steady = steady
        for name in saved.names[len(initial) :]:
            self.add(name, None)
        notes = self.notes.kept = {(sort, name): number for sort, name, number in saved.notes}
        widths = (("width", name) in notes for sort, name in notes if sort == "other width")
        kinds = {name: kind for name, kind, _, _ in saved.fields}
        for fault, holds in {
            "the initial weights are missing": saved.names[: len(initial)] == initial,
            "'fields' do not fit the settings": self.kinds == kinds,
            "a feature is named twice": len(self.slots) == len(saved.names),
            "'notes' lack a width": all(widths),
        }.items():
            if not holds:
                raise InputError(fault)
        self.fields = {name: self.fields[name] for name in kinds}  # some were declared later
