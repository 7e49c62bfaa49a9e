"""From text to the words that become features."""

import re
import string
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

from pocketron.learning.features import unicode

_PIECE, _OVERRUN = 16_384, 256  # characters read at once, and so many more to end a word

# What is left of ASCII in words and signs: all else becomes a space.
ASCII = bytes(
    ord(character.lower() if character in string.ascii_letters + string.digits + "_$!" else " ")
    for character in map(chr, range(256))
)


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
    tokens = _ascii_tokens(text) if text.isascii() else _tokens_of_any_script(text)
    for number in [*filter(str.isdecimal, tokens)]:
        if not unicode.has_later(number):
            tokens.append(f"<{len(number)} digits>")
    return [*dict.fromkeys(tokens)]


def _ascii_tokens(text: str) -> list[str]:
    """The same tokens, found many times faster."""
    spaced = text.encode().translate(ASCII).decode()
    return spaced.replace("!", " ! ").replace("$", " $ ").split()


def _tokens_of_any_script(text: str) -> list[str]:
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
