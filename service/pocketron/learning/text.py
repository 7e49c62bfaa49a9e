"""From text to the words that become features."""

import re
import unicodedata
from functools import lru_cache

import regex

from pocketron import limits

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(
    rf"([{_UNSPACED}]+)|([[\p{{L}}\p{{M}}\p{{N}}_]--[{_UNSPACED}]]+|[\p{{Sc}}\p{{So}}!])", regex.V1
)
_ASCII_TOKEN = re.compile(r"[a-z0-9_]+|[$!]")  # the same tokens, found several times faster
# Soft hyphens and zero-width marks cannot be seen, so they must not tell two words apart.
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_PIECE_CHARACTERS = 16_384
_PIECE = re.compile(rf".{{1,{_PIECE_CHARACTERS}}}\S{{0,256}}", re.DOTALL)


def words(text: str) -> list[str]:
    """The distinct words and signs of a text, with case and Unicode form folded.

    A number also gives its length, since few phone numbers come twice. A script without spaces
    gives its characters and their pairs.

    >>> words("FREE Café, free cafe\\u0301! Call 87121")
    ['free', 'café', '!', 'call', '87121', '<5 digits>']
    >>> words("免费领")
    ['免', '费', '领', '免费', '费领']
    """
    if len(text) <= _PIECE_CHARACTERS:
        return list(_distinct_tokens(text))
    # Tokens take many times their text's memory, so a long text is read a piece at a time.
    found: dict[str, None] = {}
    for piece in _PIECE.finditer(text):
        found |= _distinct_tokens(piece[0])
        if len(found) > limits.SAMPLE_FEATURES:
            break  # enough for the sample to be refused
    return list(found)


@lru_cache(maxsize=1)  # a text is often predicted, and learned straight after
def _distinct_tokens(text: str) -> dict[str, None]:
    tokens = _ASCII_TOKEN.findall(text.lower()) if text.isascii() else _tokens_of_any_script(text)
    tokens += [f"<{len(number)} digits>" for number in filter(str.isdecimal, tokens)]
    return dict.fromkeys(tokens)


def _tokens_of_any_script(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    tokens: list[str] = []
    for unspaced, word in _TOKEN.findall(unicodedata.normalize("NFKC", plain.casefold())):
        if word:
            tokens.append(word)
        else:
            tokens += unspaced
            tokens += map(str.__add__, unspaced, unspaced[1:])
    return tokens
