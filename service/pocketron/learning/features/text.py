"""From text to the words that become features."""

import re
import string
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from pocketron.learning.features import unicode

_PIECE, _OVERRUN = 16_384, 256  # characters read at once, and so many more to end a word

# What is left of ASCII in words and signs: all else becomes a space.
_ASCII = bytes(
    ord(character.lower() if character in string.ascii_letters + string.digits + "_$!" else " ")
    for character in map(chr, range(256))
)

# For compiled code, by code point: where its spelling ends, and then that. An end of 0 is none.
SPELLINGS = np.zeros((0x20000, 8), np.uint8)
_spelled: set[str] = set()


def words(
    text: str, most: int = 1 << 30, is_known: Callable[[str], bool] | None = None
) -> list[str]:
    """The distinct words and signs of a text, with case and Unicode form folded.

    A number also gives its length, since few phone numbers come twice. A script without spaces
    gives its characters and their pairs. It stops soon after `most` words, or with `is_known`
    keeps only the known ones of so long a text.

    >>> words("FREE Café, free cafe\\u0301! Call 87121")
    ['free', 'café', '!', 'call', '87121', '<5 digits>']
    >>> words("免费领")
    ['免', '费', '领', '免费', '费领']
    """
    if len(text) <= _PIECE:
        return _distinct_tokens(text)
    # Tokens take many times their text's memory, so a long text is read a piece at a time.
    found: dict[str, None] = {}
    pieces = rf"(?s).{{1,{_PIECE}}}\S{{0,{_OVERRUN}}}"
    is_long = False
    for piece in re.finditer(pieces, text):
        tokens = _distinct_tokens(piece[0])
        found |= dict.fromkeys(filter(is_known, tokens) if is_long else tokens)
        if not is_long and (is_long := len(found) > most):
            if is_known is None:
                break  # enough for the sample to be refused
            found = dict.fromkeys(filter(is_known, found))
    return list(found)


@lru_cache(maxsize=1)  # a text is often predicted, and learned straight after
def _distinct_tokens(text: str) -> list[str]:
    tokens = _tokens(text)
    for number in [*filter(str.isdecimal, tokens)]:
        if not unicode.has_later(number):
            tokens.append(f"<{len(number)} digits>")
    return [*dict.fromkeys(tokens)]


def _tokens(text: str) -> list[str]:
    if text.isascii():  # the same tokens, found many times faster
        spaced = text.encode().translate(_ASCII).decode()
        return spaced.replace("!", " ! ").replace("$", " $ ").split()
    invisible, token = _patterns()
    # Soft hyphens and zero-width marks cannot be seen, so they must not tell two words apart.
    text = invisible.sub("", text)
    tokens: list[str] = []
    for unspaced, word in token.findall(unicode.apply(_fold, text)):
        if word:
            tokens.append(word)
        else:
            tokens += unspaced
            tokens += map(str.__add__, unspaced, unspaced[1:])
    return tokens


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """What is invisible, and what is a token: an unspaced run, or else a word or a sign."""
    of = unicode.characters
    token = f"({of('unspaced', run=True)})|({of('word', run=True)}|{of('sign')}|{of('later')})"
    return re.compile(of("invisible")), re.compile(token)


def note_spellings(text: str) -> None:
    """Of characters that have not come before. To spell them all would take seconds."""
    for character in set(text) - _spelled:
        if ord(character) < len(SPELLINGS):
            if (spelled := _spelling(character)) is not None and len(own := spelled.encode()) < 8:
                SPELLINGS[ord(character)] = [1 + len(own), *own.ljust(7)]
            _spelled.add(character)


def _spelling(character: str) -> str | None:
    """What it adds to a text's tokens with spaces between, if that is the same beside any other.

    >>> [*map(_spelling, "Éß£…\\u200b\\u0301免²")]
    ['é', 'ss', ' £ ', ' ', '', None, None, None]
    """
    folded = _fold(character)
    found = _tokens(f"a{character * 2}b")
    if found == ["ab"]:
        return ""
    first = unicodedata.normalize("NFKD", character)[0]
    joins_previous = unicodedata.category(first)[0] == "M" or "\u1160" <= first <= "\u11ff"
    if joins_previous or unicode.has_later(character):
        return None
    if not character.isascii() and any(map(str.isdecimal, folded)):
        return None
    spellings = " ", folded, f" {folded} "
    return next((it for it in spellings if found == f"a{it * 2}b".split()), None)


note_spellings("".join(map(chr, range(128))))
