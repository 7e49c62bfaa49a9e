"""What a string means, whichever road it comes by."""

import math
import random

import pytest

from pocketron.learning.features import numerals
from pocketron.learning.features.grammar import read, read_as
from pocketron.learning.features.kinds import CATEGORY, GAP, NESTED, NUMBER, TEXT, TIME

NUMBERS = {
    "39": 39, "39.5": 39.5, "-1.5e3": -1500, "+.5": 0.5, "5.": 5, "1E-2": 0.01, "007.5": 7.5,
    " TRUE": 1, "false": 0, "50%": 0.5, "12,5 %": 0.125, "1 200": 1200, "1'200.5": 1200.5,
    "$1,200.50": 1200.5, "USD 1,200": 1200, "12.50 USD": 12.5, "CHF 12": 12, "R$ 12": 12,
    "₹5,210.29": 5210.29, "1.234,5 €": 1234.5, "-$4": -4, "\u22123": -3, "\uff11\uff12": 12,
    "(120.50)": -120.5, "$(1,210.50)": -1210.5, "($12)": -12, "12.5-": -12.5,
    "52.3K": 52_300, "$1.2M": 1.2e6, "3 bn": 3e9,
    "00:03:20": 200, "41:07": 2467, "100:00:00.5": 360_000.5, "PT3M20S": 200, "P1W1D": 691_200,
    "2 days, 3:00:00": 183_600, "-1 days +23:00:00": -3600,
}  # fmt: skip


@pytest.mark.parametrize("text", NUMBERS)
def test_a_number(text):
    assert (read(text).kind, read(text).number) == (NUMBER, NUMBERS[text])


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("+39", "39"),
        (str(2**60 + 1), str(2**60 + 1)),
        ("4K", "4K"),
        ("1,2", "1,2"),
        ("45:10", "45:10"),
        ("$12", None),
        ("(1,234)", None),
    ],
)
def test_a_number_keeps_a_spelling_that_may_be_a_code(text, code):
    assert read(text).code == code


@pytest.mark.parametrize(
    "text",
    [
        *["01234", "-007", "u17", "12A", "Self-employed", "1e99", "1_000", "0x1F", "1-2", "--5"],
        *["192.168.1.1", "192.168.110.200", "1.2.10", "2026.3.1", "2026-02-30", "13/13/2026"],
        *["16:9", "P", "PT", "P3", "(-5)", "1.23.4", "٣", ":)", "[draft]"],
    ],
)
def test_a_category(text):
    reading = read(text)
    assert (reading.kind, reading.categories, reading.is_phrase) == (CATEGORY, (text,), False)
    assert math.isnan(reading.number)


@pytest.mark.parametrize(
    ("text", "kind", "words", "is_category"),
    [
        ("New York", CATEGORY, ["new", "york"], True),
        ("很好", CATEGORY, ["很", "好"], True),
        ("see you soon", TEXT, ["see", "you", "soon"], True),
        ("a.example/in", TEXT, ["a", "example", "in"], True),
        ("so " * 20 + "long", TEXT, ["so", "long"], False),
    ],
)
def test_a_phrase_gives_its_words_and_if_short_itself(text, kind, words, is_category):
    reading = read(text)
    assert (reading.kind, reading.is_phrase) == (kind, True)
    assert {*reading.words()} - {text} == {*words}
    assert reading.categories == (text,) * is_category


@pytest.mark.parametrize("text", ["", "  ", "?", "-", "NA", " N/A", "NaN", "None", "\\N", "-inf"])
def test_a_gap_keeps_its_spelling_for_a_field_of_words(text):
    assert (read(text).kind, read(text).code) == (GAP, text.strip() or None)


@pytest.mark.parametrize(("text", "value"), [("[1.5, 2]", [1.5, 2]), (' {"a": "b"}', {"a": "b"})])
def test_json(text, value):
    assert (read(text).kind, read(text).nested) == (NESTED, value)
    assert read("[" * 5000 + "]" * 5000).kind == CATEGORY


@pytest.mark.parametrize(
    ("text", "convention", "usual", "other"),
    [
        ("1.5", -1, "1.5", None),
        ("0.123", -1, "0.123", None),
        ("1,5", 1, "1.5", None),
        ("1.234.567", 1, "1234567", None),
        ("1,234", 0, "1234", "1.2340"),
        ("1.234", 0, "1.2340", "1234"),
        ("12 €", 0, "12", None),
        ("3/13/2026", -1, "2026-03-13", None),
        ("13.03.26 7:05 PM", 1, "2026-03-13T19:05", None),
        ("3/1/2026", 0, "2026-03-01", "2026-01-03"),
        ("1/1/69", 0, "1969-01-01", None),
        ("2nd April 2026", 0, "2026-04-02", None),
    ],
)
def test_a_value_says_under_which_convention_it_holds(text, convention, usual, other):
    reading = read(text)
    assert (reading.convention, reading.kind) == (convention, read(usual).kind)
    assert reading.number == read(usual).number
    assert (reading.other and reading.other.number) == (other and read(other).number)


@pytest.mark.parametrize(
    ("kind", "text", "number"),
    [
        (NUMBER, "007", 7),
        (NUMBER, "52.3K", 52_300),
        (NUMBER, "tall", None),
        (NUMBER, "inf", None),
        (NUMBER, "2026-01-01", None),
        (TIME, "1970-01-02", 86_400),
        (TIME, "1767569400", 1767569400),
        (TIME, "1767569400000", 1767569400),
        *((TIME, text, None) for text in ["true", "3M", "$12", "41:07", "PT3M", "1e15"]),
    ],
)
def test_what_fits_a_declared_field(kind, text, number):
    reading = read_as(kind, text)
    assert (reading and (reading.seconds if kind == TIME else reading.number)) == number


def test_a_declared_category_is_only_that():
    assert [read_as(CATEGORY, text).categories for text in (" NA", "3.0")] == [("NA",), ("3.0",)]
    assert read_as(NUMBER, "N/A").kind == GAP


def test_any_string_has_a_reading_and_the_quick_forms_agree_with_the_general_one():
    chance = random.Random(0)
    pieces = [*"0123456789" * 3, *".,-+/: e%$KT()[]P", "2026-", "Mar", "pm", "days", "²", "٣"]
    numbers = 0
    for _ in range(20_000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 9))).strip()
        reading, worths = read(text), numerals.worths(text)
        if reading.kind == NUMBER and worths:
            numbers += 1
            assert {reading.number, (reading.other or reading).number} == {*worths.values()}, text
            assert reading.convention == ("comma" in worths) - ("point" in worths), text
    assert numbers > 1000
