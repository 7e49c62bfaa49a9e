"""JSON batches in which every sample has just the first one's number fields, as a matrix.

A decoder that is told the fields makes no dictionaries. What it cannot read, good or bad, is left
to the general reader.
"""

import re
import struct
from collections.abc import Callable
from functools import lru_cache
from itertools import starmap
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple

from pocketron import limits
from pocketron.api.repeated_keys import most_keys
from pocketron.learning.batch import Batch, Matrix, is_exact
from pocketron.learning.labels import Label, read_label

_WIDEST_OBJECT = 256  # msgspec searches the fields one by one when keys come in another order
_STRICT: dict[str, Any] = {"forbid_unknown_fields": True, "gc": False}
_first_x = re.compile(rb'"x"\s*:\s*(\{[^{}]*\}|\[[^][]*\])').search
_decode_x = msgspec.json.Decoder(dict[str, float] | list[float]).decode


@lru_cache(maxsize=64)
def _decoder(names: tuple[str, ...], ndjson: bool) -> Callable[[Any], list[Any]]:
    """For objects with these keys, or with none for lists."""
    keys = {f"field{place}": name for place, name in enumerate(names)}
    fields = [(field, float) for field in keys]
    x = msgspec.defstruct("X", fields, rename=keys, **_STRICT) if names else list[float]
    sample = msgspec.defstruct("Sample", [("x", x), ("y", Label), ("w", float, None)], **_STRICT)
    if ndjson:
        return msgspec.json.Decoder(sample).decode_lines
    return msgspec.json.Decoder(list[sample]).decode  # type: ignore[valid-type]


def read_plain_batch(body: bytes, ndjson: bool) -> Batch | None:
    try:
        if not (found := _first_x(body, 0, 64 * 1024)) or not (first := _decode_x(found[1])):
            return None
        keys = tuple(first) if type(first) is dict else ()
        samples = _decoder(keys, ndjson)(body) if len(keys) <= _WIDEST_OBJECT else []
        xs, labels, weights = zip(*map(astuple, samples), strict=True)
        packed = starmap(struct.Struct(f"{len(first)}d").pack, map(astuple, xs) if keys else xs)
        values = np.frombuffer(bytearray().join(packed)).reshape(-1, len(first))
        for label in {*labels}:
            read_label(label)
    except (ValueError, struct.error):
        return None
    weighted = len(weights) - weights.count(None)
    has_repeats = len(xs) * (2 + len(keys)) + weighted != most_keys(body)
    if has_repeats or len(xs) > limits.REQUEST_SAMPLES or not is_exact(values):
        return None
    matrix = Matrix(keys or [*map(str, range(len(first)))], values, is_array=not keys)
    return Batch(
        matrix, [*labels], [1.0 if w is None else w for w in weights] if weighted else None
    )
