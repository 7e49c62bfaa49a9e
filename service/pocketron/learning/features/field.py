"""A field: what is known of its earlier values, and its value in the sample at hand."""

import math
import re
from itertools import count

from pocketron.learning.features.kinds import CATEGORY, NESTED, NUMBER, TEXT, UNDECLARED
from pocketron.learning.features.reading import Reading

SURE_LEAD = 200  # in its votes
SURE_POINT = 8  # a file's decimal commas arrive as plain numbers, so these must soon be outvoted
# One odd length among many is a slip. A list whose length keeps changing is a bag.
STEADY_LISTS, ODD_LIST = 32, 8
NEVER_A_BAG = STEADY_LISTS + 1

_editions = count()  # no two fields have the same, nor one field before and after its slots move
_is_named_as_time = re.compile(
    r"(?i:(?:^|[\W_])(?:t|ts|at|when|epoch|created)|time|stamp|date)(?:_?(?:m?s|Ms|utc))?$|[a-z]At$"
).search


class Field:
    def __init__(self, name: str) -> None:
        self.name = name
        self.order = chr(len(name)) + name  # in which sums run, so that "2" comes before "10"
        self.declared = UNDECLARED  # the kind by which all its values are read
        self.is_known = False  # to the model, which has learned from it
        self.made = 0  # features
        self.children: dict[object, int] = {}  # by key, their places in the reader's paths

        # What most of its values are, by a running vote: each adds to the lead or takes from it.
        self.usual = NUMBER
        self.lead = 0
        self.wordy = 0  # texts less categories
        self.convention = 0  # the sum of its readings'
        self.is_settled = False  # a plain number can change none of these votes
        self.values = 0
        self.has_codes = False
        self.is_marked = False  # as present, by a hashed feature
        self.width = 0  # of its first list
        self.steady = 0  # how long that has held; below 0 its lists are bags

        self.stamp = -1  # of the last sample that had it
        self.is_listed = False  # among the reader's fields
        self.place = 0  # in which it was read
        self.value: object = None
        self.number = 0.0
        self.reading: Reading | None = None  # none for a plain number
        self.length = 0  # of its list
        self.may_be_bag = False  # which holds whole numbers or objects

        self.slot = self.present_slot = 0
        self.slots: dict[object, int] = {}  # of its categories, words and codes
        self.part_slots: dict[object, int] = {}
        self.forget_slots()

    def forget_slots(self) -> None:
        """They are only kept to spare building their features' names."""
        self.edition = next(_editions)
        self.slot = 0
        self.present_slot = -1  # not looked for yet
        self.slots.clear()
        self.part_slots.clear()

    def is_named_as_time(self) -> bool:
        """Only its name tells a Unix time from an id."""
        return _is_named_as_time(self.name) is not None

    def kind(self) -> int:
        if self.declared != UNDECLARED:
            return self.declared
        return TEXT if self.usual == CATEGORY and self.wordy > 0 else self.usual

    def holds_words(self) -> bool:
        return self.usual == CATEGORY and self.lead > 0

    def count(self, reading: Reading | None) -> None:
        """The value at hand votes."""
        kind = NUMBER if reading is None else reading.kind
        vote = -_shows_point(self.number) if reading is None else reading.convention
        if vote > 0 or kind != NUMBER or self.convention > -SURE_POINT:
            self.convention += vote
        self.values += 1
        self.wordy += (kind == TEXT) - (kind == CATEGORY)
        self.wordy = max(-SURE_LEAD, min(self.wordy, SURE_LEAD))
        kind = CATEGORY if kind in (TEXT, NESTED) else kind
        self.lead = min(self.lead + (1 if kind == self.usual else -1), SURE_LEAD)
        if self.lead < 0:
            self.usual = kind
            self.lead = 1
        is_number = self.usual == NUMBER and self.lead == SURE_LEAD
        self.is_settled = is_number and self.convention <= -SURE_POINT

    def is_list_news(self) -> bool:
        return self.steady != NEVER_A_BAG or self.length != self.width

    def count_list(self) -> None:
        if not self.may_be_bag or self.steady == NEVER_A_BAG:
            self.steady = NEVER_A_BAG if self.steady >= 0 else self.steady
        elif self.width:
            change = 1 if self.length == self.width else -ODD_LIST
            self.steady = min(self.steady + change, STEADY_LISTS)
        self.width = self.width or self.length


def _shows_point(number: float) -> bool:
    """As its spelling would: "1.5" has a decimal point, but "1.234" may be over a thousand."""
    if number == math.floor(number):
        return False
    thousandths = math.floor(1000.0 * number + 0.5)
    has_three_decimals = thousandths / 1000.0 == number and math.fmod(thousandths, 10.0) != 0
    return not (has_three_decimals and 1.0 < abs(number) < 1000.0)
