"""Refusing JSON that has a key twice in one object, where a decoder would keep only the last.

The exact check is slow, so a count comes first: if as many keys were decoded as the text can
hold at most, none was dropped.
"""

import json
import re
from collections import Counter
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from pocketron.errors import InputError, quote

_PIECE_BYTES = 128 * 1024  # stays in the processor's cache
_SHORT_BYTES = 1024  # below this, calling NumPy costs more than it saves
_COLON, _QUOTE = b':"'
_key_ends = re.compile(rb':(?<=[\s"]:)').findall
_next_value = re.compile(r"\S").search


def most_keys(data: bytes) -> int:
    """A key's colon follows a quote or white space, as those in times and URLs do not."""
    if len(data) < _SHORT_BYTES:
        return len(_key_ends(data))
    text, count = np.frombuffer(data, np.uint8), 0
    for start in range(0, len(text), _PIECE_BYTES):
        piece = text[start : start + _PIECE_BYTES + 1]
        count += int(np.count_nonzero((piece[1:] == _COLON) & (piece[:-1] <= _QUOTE)))
    return count


def refuse_repeated_keys(data: bytes, decoded: Any) -> None:
    """Any structs are at the top of what was `decoded`, and have None for a key not given."""
    level, missing = decoded if type(decoded) is list else [decoded], most_keys(data)
    if level and isinstance(level[0], Struct):
        level = [it for it in chain.from_iterable(map(astuple, level)) if it is not None]
        missing -= len(level)
    while missing and level:
        objects = [it for it in level if type(it) is dict]
        missing -= sum(map(len, objects))
        if missing:
            inner = chain(*map(dict.values, objects), *(it for it in level if type(it) is list))
            level = [it for it in inner if type(it) is dict or type(it) is list]
    if missing:
        search_for_repeated_keys(data)


def search_for_repeated_keys(data: bytes) -> None:
    """In one JSON value or in several. Other faults are for the real decoder to name."""
    skip = json.JSONDecoder(object_pairs_hook=_check, parse_float=bool, parse_int=bool).raw_decode
    with suppress(json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        text, end = data.decode("utf-8-sig"), 0
        while value := _next_value(text, end):
            end = skip(text, value.start())[1]


def _check(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(
            f"a JSON object has the key {quote(key)} twice; give it once, "
            "with a list if it has several values"
        )
