"""Text is read alike on every Python, whatever version of Unicode that one knows."""

import sys
import zlib

import pytest

from pocketron import InputError, PocketPerceptron
from pocketron.learning.features.text import words

# A currency sign, an emoji, a letter that now folds to "a", and two digits, all from after 14.0.
LATER = ["\u20c1", "\U0001faea", "\U0001ccd6", "\U0001e030", "\U00011f55"]


@pytest.mark.parametrize("later", LATER, ids=ascii)
def test_a_later_character_is_a_token_as_it_stands(later):
    assert words(f"Win{later}NOW") == ["win", later, "now"]


def test_a_later_digit_is_no_number():
    model = PocketPerceptron(fields={"n": "number"})
    model.learn_one({"n": "٤٢"}, 1)
    with pytest.raises(InputError, match="does not fit"):
        model.learn_one({"n": "\U00011f55"}, 1)


@pytest.mark.slow
def test_every_character_is_read_as_it_always_was():
    checksum = 0
    for start in range(0, sys.maxunicode + 1, 1024):
        text = " ".join(f"a{chr(point)}" for point in range(start, start + 1024))
        checksum = zlib.crc32(" ".join(words(text)).encode(), checksum)
    assert checksum == 2099707575


def test_ascii_is_read_as_it_is_among_other_scripts():
    text = "".join(f"{chr(point)}Ab1" for point in range(128))
    assert words(text) == words(text + "\u00a0")
