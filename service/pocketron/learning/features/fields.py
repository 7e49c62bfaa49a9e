"""One value of one field as slots, with what it changes in the table."""

from array import array
from struct import Struct as Packer

from msgspec import Struct
from msgspec.structs import replace

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning.features import habits, kinds
from pocketron.learning.features.kinds import NOTHING, Reading
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.features.text import words
from pocketron.learning.features.values import Value
from pocketron.learning.labels import check_name
from pocketron.learning.sample import CATEGORY, WORD

pack_value = Packer("d").pack
ONE = pack_value(1.0)

_A_NUMBER = Reading("number")
_RICH_FIELDS = 1000  # a model's first so many may get a feature for being present


class Features(Struct, gc=False):
    """As the bytes of arrays, which are quick to join."""

    slots: bytes
    values: bytes
    reading: Reading
    size: int  # toward the limit on a sample's features
    words: int  # toward that on its words
    is_whole: bool  # each feature that the value makes has a slot


def read(
    table: FeatureTable,
    field: str,
    value: Value | None,
    unknown: list[str] | None,
    keep_habit: bool = False,
) -> Features | None:
    """With no list for `unknown` fields the value is learned.

    With `keep_habit`, one that would change its field's habit is left unlearned, and gives None.
    """
    grow, is_new = unknown is None, field not in table.kinds
    habit, is_calm = table.habits.get(field), True
    if is_new and not (table.fixes_kinds or table.entity_of(field)):
        habit = habits.NEW if len(table.kinds) < _RICH_FIELDS else habits.BARE
    if habit:
        reading = habits.read(field, value, habit)
    elif value is None or value != value:
        reading = NOTHING
    else:
        reading = _read_fixed(table, field, value, grow)
    if is_new and reading.kind:
        check_name(field, "the field name")
        if unknown is not None and table.takes_fields:
            unknown.append(field)
    if habit and (not is_new or (reading.kind and table.takes_fields)):
        if is_new and habit is habits.BARE and reading.kind != "number":
            habit = habits.NEW
        later = habits.updated(habit, reading, len(table.habits))
        is_calm = later is habit or (later.lead > habit.lead and later.manner == habit.manner)
        if grow and (later is not habit or is_new):
            if keep_habit:
                return None
            table.set_habit(field, later)

    if reading.text and not reading.categories:  # the usual case of a text, and never remembered
        found = _words(table, field, reading.text, grow)
        slots = table.indicator_slots(field, field + "=", found, grow, WORD)
        size, long = (len(found), 0) if table.first_value_decides else (1, len(found))
        return Features(array("q", slots).tobytes(), ONE * len(slots), reading, size, long, False)
    known = len(table.names)
    features = _placed(table, field, reading, grow)
    # A value is remembered when it comes again, so that ids do not crowd out the others.
    if is_calm and features.is_whole and known == len(table.names) and not is_new:
        if reading.kind == "number" and (habit is None or habit.is_quantity):
            table.remember_number(field, features.slots)
        elif _may_come_again(value, reading, is_fixed=habit is None):
            table.remember_value(field, value, features.slots, features.values, reading)
    return features


def vote(table: FeatureTable, field: str, reading: Reading | None) -> None:
    """All that there is to learn of a remembered value, or with no `reading`, of a quantity."""
    habit = table.habits[field]
    if (
        reading is None
        and habit.lead + 1 < habits.SURE_LEAD
        and habit.votes + 1 < habits.MOST_VOTES
    ):
        table.set_tally(field, replace(habit, lead=habit.lead + 1, votes=habit.votes + 1))
    else:
        table.set_habit(field, habits.updated(habit, reading or _A_NUMBER))


def _may_come_again(value: object, reading: Reading, is_fixed: bool) -> bool:
    if isinstance(value, str):
        is_plain = bool(reading.categories) if is_fixed else not reading.time
        return is_plain and len(value) <= habits.SHORT
    return value is None or (reading.kind == "number" and not is_fixed)  # True is 1 only there


def _read_fixed(table: FeatureTable, field: str, value: Value, grow: bool) -> Reading:
    if (kind := table.kinds.get(field)) is None:
        kind = kinds.infer_kind(value)
        if grow and table.takes_fields:
            table.declare(check_name(field, "the field name"), kind)
            table.notes.first_value(field, value)
    if kind == "time" and field not in table.declared:
        return kinds.read_time_or_category(field, value)
    if kind in ("number", "time") and not table.fixes_kinds and isinstance(value, str):
        value = kinds.forgiven(kind, value)
    return kinds.READERS[kind](field, value)


def _placed(table: FeatureTable, field: str, reading: Reading, grow: bool) -> Features:
    number, categories, parts, text = (
        reading.number,
        reading.categories,
        reading.parts,
        reading.text,
    )
    slots: list[int] = []
    values, found = b"", []
    if number == number and (slot := table.slots.get(field) or table.place(field, field, grow)):
        slots, values = [slot], pack_value(number)
    if text:
        found = _words(table, field, text, grow)
        categories = [it for it in categories if it not in found]
        slots += table.indicator_slots(field, field + "=", found, grow, WORD)
    if categories:
        slots += table.indicator_slots(field, field + "=", categories, grow, CATEGORY)
    if parts and (values or number != number):  # no number is present without its slot
        slots += table.indicator_slots(field, field + ".", parts, grow, CATEGORY)
    values += ONE * (len(slots) - len(values) // 8)

    wanted = (number == number) + len(found) + len(categories) + len(parts)
    if table.first_value_decides:
        size = max(wanted, reading.kind == "number")
    else:  # as if the value were remembered
        size = max(wanted > 0, len(categories))
    return Features(array("q", slots).tobytes(), values, reading, size, 0, len(slots) == wanted)


def _words(table: FeatureTable, field: str, text: str, grow: bool) -> list[str]:
    if table.first_value_decides:
        return words(text, limits.SAMPLE_FEATURES)
    if grow or table.is_checking:
        if len(found := words(text, limits.SAMPLE_WORDS)) > limits.SAMPLE_WORDS:
            raise too_many_words(field)
        return found
    return words(text, limits.SAMPLE_WORDS, lambda word: f"{field}={word}" in table.slots)


def too_many_words(field: str) -> InputError:
    return InputError(
        f"field {quote(field)} takes 'x' over the limit of {limits.SAMPLE_WORDS:,} distinct words; "
        "learn a part of the text"
    )
