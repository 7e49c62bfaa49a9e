"""From text to the words that become features."""

import re
import unicodedata
from collections.abc import Callable

from pocketron.learning.features import unicode
from pocketron.learning.features.kinds import LONGEST_CATEGORY, shortened

_PIECE, _OVERRUN = 16_384, 256  # characters read at once, and so many more to end a word
_LONGEST_MARKS = 3

_parts = unicode.parts()
_WORD, _UNSPACED, _OTHER, _BLANK, _LATER = b"wuobl"


def words(
    text: str, most: int = 1 << 30, is_known: Callable[[str], bool] | None = None
) -> list[str]:
    """The distinct words and signs of a text, with case and Unicode form folded.

    A number also gives its length, since few phone numbers come twice. Marks count where several
    stand together. A script without spaces gives its characters and their pairs. It stops soon
    after `most` words, or with `is_known` keeps only the known ones of so long a text.

    >>> words("FREE Café, free cafe\\u0301! Call 87121 :-)")
    ['free', 'café', '!', 'call', '87121', ':-)', '<5 digits>']
    >>> words("免费领")
    ['免', '费', '领', '免费', '费领']
    """
    if len(text) <= _PIECE:
        return list(_tokens(text))
    # Tokens take many times their text's memory, so a long text is read a piece at a time.
    found: dict[str, None] = {}
    is_long = False
    for piece in re.finditer(rf"(?s).{{1,{_PIECE}}}\S{{0,{_OVERRUN}}}", text):
        tokens = _tokens(piece[0])
        found |= dict.fromkeys(filter(is_known, tokens)) if is_long else tokens
        if not is_long and len(found) > most:
            if is_known is None:
                break  # enough for the sample to be refused
            found = dict.fromkeys(filter(is_known, found))
            is_long = True
    return list(found)


def _tokens(text: str) -> dict[str, None]:
    # Soft hyphens and zero-width marks cannot be seen, so they must not tell two words apart.
    if text.isascii():
        text = text.lower()
    else:
        text = _fold(text) if _is_simple(text) else unicode.apply(_fold, unicode.visible(text))
    tokens: dict[str, None] = {}
    lengths: dict[str, None] = {}
    start = 0
    while start < len(text):
        part = _part_of(text[start])
        end = start + 1
        while (
            part in (_WORD, _UNSPACED, _OTHER) and end < len(text) and _part_of(text[end]) == part
        ):
            end += 1
        if part == _WORD:
            word = text[start:end]
            tokens[word if end - start <= LONGEST_CATEGORY else shortened(word)] = None
            if not "a" <= text[start] <= "z" and word.isdecimal():
                lengths[f"<{end - start} digits>"] = None
        elif part == _UNSPACED:
            tokens |= dict.fromkeys(text[start:end])
            tokens |= dict.fromkeys([text[at : at + 2] for at in range(start, end - 1)])
        elif part == _OTHER and end - start > 1:
            tokens[text[start : min(end, start + _LONGEST_MARKS)]] = None
        elif part not in (_OTHER, _BLANK):
            tokens[text[start:end]] = None
        start = end
    tokens.update(lengths)
    return tokens


def _is_simple(text: str) -> bool:
    """It is short, and has nothing that could be invisible or unknown to this Unicode."""
    for character in text:
        if character > "\x7f" and _part_of(character) in (_BLANK, _LATER):
            return False
    return len(text) <= unicode.LONGEST_RUN


def _part_of(character: str) -> int:
    code = ord(character)
    return _parts[code]


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
