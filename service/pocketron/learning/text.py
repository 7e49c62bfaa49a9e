"""From text to the words that become features."""

import re
import unicodedata

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(
    rf"([{_UNSPACED}]+)|([[\p{{L}}\p{{M}}\p{{N}}_]--[{_UNSPACED}]]+|[\p{{Sc}}\p{{So}}!])", regex.V1
)
_ASCII_TOKEN = re.compile(r"[a-z0-9_]+|[$!]")  # the same tokens, found several times faster
# Soft hyphens and zero-width marks cannot be seen, so they must not tell two words apart.
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")


def words(text: str) -> list[str]:
    """The distinct words and signs of a text, with case and Unicode form folded.

    A number also gives its length, since few phone numbers come twice. A script without spaces
    gives its characters and their pairs.

    >>> words("FREE Café, free cafe\\u0301! Call 87121")
    ['free', 'café', '!', 'call', '87121', '<5 digits>']
    >>> words("免费领")
    ['免', '费', '领', '免费', '费领']
    """
    tokens = _ASCII_TOKEN.findall(text.lower()) if text.isascii() else _tokens_of_any_script(text)
    tokens += [f"<{len(number)} digits>" for number in filter(str.isdecimal, tokens)]
    return list(dict.fromkeys(tokens))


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
