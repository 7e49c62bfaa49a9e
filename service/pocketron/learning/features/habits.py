"""How a field that is not declared is read: each value by itself, and by the field's habit.

A habit is the little that is remembered of a field's earlier values. It changes a bounded number
of times, so that the encoder's shortcuts, which change none, serve all the samples after.
"""

import math
import re
from functools import cache
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from pocketron import limits
from pocketron.learning.features import times, unicode
from pocketron.learning.features.kinds import (
    GAPS,
    LONGEST_CATEGORY,
    NOTHING,
    TRUTHS,
    Reading,
    read_categories,
    read_number,
    tidy,
)
from pocketron.learning.features.values import Value
from pocketron.learning.settings import Kind

SHORT = 40  # characters; a longer text hardly comes twice
SURE_LEAD = 200
MOST_VOTES = 2000
OFTEN = 8  # gaps; fewer could teach nothing
MOST_TRIED = 512  # distinct whole numbers, after which a field that hardly repeats is a quantity
CODES_PER_REPEAT = 16
MOST_CODED_FIELDS = 200  # in a wider model, whole numbers are pixels or counts
STEADY_LISTS, ODD_LIST = 32, 8

_Count = Annotated[int, Meta(ge=-MOST_VOTES, le=MOST_VOTES)]
_Tried = Annotated[tuple[float, ...], Meta(max_length=MOST_TRIED + 1)]

MONEY = (
    r"(?:[A-Z]{0,2}\$|[£¥\u20a0-\u20bf]|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|RUB|SEK|NOK"
    r"|DKK|PLN|CZK|ZAR|KRW|SGD|HKD|TRY)"
)
_as_number = re.compile(
    rf"(?P<sign>[-+]?)(?:{MONEY} ?)?(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})+)"
    rf"(?P<rest>(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?) ?(?:(?P<percent>%)|{MONEY})?"
).fullmatch
may_be_number_or_time = re.compile(rf"[-+.0-9]|{MONEY}|[A-Za-z]{{3,9}},? .*[0-9]{{4}}").match
_ADDRESS = re.compile(r"://|^/[^/]|[a-z0-9]\.[a-z]{2,12}(?:[/?:]|$)", re.ASCII | re.IGNORECASE)
_BETWEEN_WORDS = re.compile(r"[\s,;|]+")


class Habit(Struct, frozen=True, array_like=True, gc=False):
    # What most values are, by a running vote: each adds to the lead or takes from it.
    usual: Literal["number", "category", "time"] = "number"
    lead: _Count = 0
    votes: _Count = 0
    wordy: _Count = 0  # texts less categories, among those votes
    gaps: _Count = 0  # or -1 where they are not counted
    # Whether whole numbers are codes too; None while it is not known whether they repeat.
    has_codes: bool | None = None
    once: _Tried = ()
    twice: _Tried = ()

    @property
    def kind(self) -> Kind:
        return "text" if self.usual == "category" and self.wordy > 0 else self.usual

    @property
    def holds_words(self) -> bool:
        return self.usual == "category" and self.lead > 0

    @property
    def is_sure(self) -> bool:
        return self.lead >= SURE_LEAD or self.votes >= MOST_VOTES

    @property
    def counts_gaps(self) -> bool:
        return self.usual == "number" and 0 <= self.gaps < OFTEN

    @property
    def manner(self) -> object:
        """All of it but the tally of votes. While this stays, a value gives the same features."""
        of_words = self.usual == "category" and (self.wordy > 0, self.lead > 0)
        return self.usual, of_words, self.gaps, self.has_codes, self.once, self.twice

    @property
    def is_flag(self) -> bool:
        """Whether it is always 0 or 1, so that codes would add nothing."""
        return self.counts_gaps and not self.once and sorted(self.twice) == [0, 1]

    @property
    def is_quantity(self) -> bool:
        """Whether every number gives the same features."""
        return self.has_codes is False and self.usual == "number"


NEW = Habit()
# For the fields of a very wide model, which are a vector's or a vocabulary's.
BARE = Habit(lead=SURE_LEAD, gaps=-1, has_codes=False)


def read(field: str, value: Value | None, habit: Habit) -> Reading:
    if value is None or value != value:
        return NOTHING
    if isinstance(value, list):
        return read_categories(field, value)
    if not isinstance(value, str):
        return _read_number(field, value, habit)
    text = tidy(value) if len(value) <= LONGEST_CATEGORY else value.strip()
    if len(text) <= 9:
        if not text or (text.lower() in GAPS and not habit.holds_words):
            return NOTHING
        if (truth := TRUTHS.get(text.lower())) is not None:
            return _read_number(field, truth, habit)
    if len(text) <= LONGEST_CATEGORY and may_be_number_or_time(text):
        if (number := _number_in(text)) is not None:
            return _read_number(field, number, habit)
        # Among texts, one that starts with a word is a text, as compiled code takes it to be.
        if not (text[0].isalpha() and habit.kind == "text"):
            if found := times.of_text(time := times.padded(text)):
                return Reading("time", parts=found, time=time)
            if found := times.of_clock(text):  # it may be a duration
                return Reading("category", math.nan, [text], found)
    return _read_words(text, habit)


def _number_in(text: str) -> float | None:
    """
    >>> [*map(_number_in, ["39", "-1.5e3", "$1,200.50", "50%", "01234", "1e99"])]
    [39, -1500.0, 1200.5, 0.5, None, None]
    """
    if not (match := _as_number(text)):
        return None
    whole = match["whole"].replace(",", "")
    if len(whole) > 1 and whole[0] == "0" and not match["rest"].startswith("."):
        return None
    try:
        number = (float if match["rest"] else int)(match["sign"] + whole + match["rest"])
    except ValueError:
        return None
    if abs(number) > limits.MAGNITUDE:
        return None
    return number / 100 if match["percent"] else number


def _read_number(field: str, value: float, habit: Habit) -> Reading:
    number, codes = read_number(field, value), []
    if not habit.is_quantity and number.is_integer():
        number += 0.0  # -0.0 is the same code as 0
        if habit.has_codes or habit.holds_words:
            codes = [str(int(value))]
    # A number that has only ever been 1 says itself that it is present.
    is_marked = habit.gaps >= OFTEN and (habit.once, habit.twice) not in (((1,), ()), ((), (1,)))
    return Reading("number", number, codes, ["present=yes"] if is_marked else [])


def _read_words(text: str, habit: Habit) -> Reading:
    spaced = len(_BETWEEN_WORDS.split(text, 2))
    if spaced > 2:
        return Reading("text", math.nan, [text] if len(text) <= SHORT else [], text=text)
    is_address = spaced == 1 and _ADDRESS.search(text) is not None
    is_unspaced = not text.isascii() and _unspaced().search(text) is not None
    is_text = is_address or (is_unspaced and len(text) >= 8)
    if not (is_text or is_unspaced or spaced > 1 or habit.kind == "text"):
        return Reading("category", math.nan, [text])
    whole = [text] if len(text) <= SHORT or not (is_text or spaced > 1) else []
    return Reading("text" if is_text else "category", math.nan, whole, text=text)


@cache
def _unspaced() -> re.Pattern[str]:
    return re.compile(unicode.characters("unspaced"))


def updated(habit: Habit, reading: Reading, fields: int = 0) -> Habit:
    """The same object if the value teaches nothing new of its field, one of so many `fields`."""
    if (kind := reading.kind) is None:
        return replace(habit, gaps=habit.gaps + 1) if habit.counts_gaps else habit
    vote = "category" if kind == "text" else kind
    if habit.votes < MOST_VOTES and (vote != habit.usual or habit.lead < SURE_LEAD):
        lead = habit.lead + (1 if vote == habit.usual else -1)
        habit = replace(
            habit,
            usual=vote if lead < 0 else habit.usual,
            lead=abs(lead),
            votes=habit.votes + 1,
            wordy=habit.wordy + (kind == "text") - (kind == "category"),
        )
    if kind != "number" or habit.has_codes is False:
        return habit
    if not reading.number.is_integer():
        return replace(habit, has_codes=False, once=(), twice=())
    if habit.has_codes or reading.number in habit.twice:
        return habit
    return _tried(habit, reading.number, is_wide=fields > MOST_CODED_FIELDS)


def _tried(habit: Habit, number: float, is_wide: bool) -> Habit:
    once, twice = habit.once, habit.twice
    if number in once:
        at = once.index(number)
        once, twice = once[:at] + once[at + 1 :], (*twice, number)
    else:
        once = (*once, number)
    distinct = len(once) + len(twice)
    if distinct > 2 or not {*once, *twice} <= {0, 1}:
        if is_wide or distinct > MOST_TRIED:
            return replace(habit, has_codes=False, once=(), twice=())
        if CODES_PER_REPEAT * (len(twice) - 1) >= distinct:
            return replace(habit, has_codes=True, once=(), twice=())
    return replace(habit, once=once, twice=twice)


class ListHabit(Struct, frozen=True, array_like=True, gc=False):
    """Of a field that holds lists of numbers. One odd length among many is a slip."""

    width: int  # of the first, or 0 once an item was no whole number
    steady: _Count = 0

    @property
    def is_set(self) -> bool:
        return self.steady < 0


def updated_by_list(habit: ListHabit | None, items: list[object]) -> ListHabit:
    if habit and (habit.is_set or not habit.width):
        return habit
    if not all(type(it) is int or (type(it) is float and it.is_integer()) for it in items):
        return ListHabit(0)
    if habit is None:
        return ListHabit(len(items))
    steady = habit.steady + (1 if len(items) == habit.width else -ODD_LIST)
    return habit if steady > STEADY_LISTS else replace(habit, steady=steady)
