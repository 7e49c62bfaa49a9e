"""A shortcut for batches in which every sample has just the model's usual number fields.

A decoder that is told the fields makes no dictionaries, and so takes half the time. Whatever it
cannot read, good or bad, is left to the general reader.
"""

import struct
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import starmap
from typing import Any

import msgspec
from msgspec.structs import astuple

from pocketron import limits
from pocketron.api.repeated_keys import most_keys
from pocketron.learning.batch import Batch
from pocketron.learning.features.layout import Layout
from pocketron.learning.labels import Label, read_label

_WIDEST_OBJECT = 256  # msgspec searches the fields one by one when keys come in another order
_PIECE_BYTES = 16 * 1024
_STRICT: dict[str, Any] = {"forbid_unknown_fields": True, "gc": False}


@lru_cache(maxsize=256)
def _decoder(names: tuple[str, ...], ndjson: bool) -> Callable[[Any], list[Any]]:
    """For objects with these keys, or with none for lists."""
    x: Any = list[float]
    if names:
        keys = {f"field{place}": name for place, name in enumerate(names)}
        x = msgspec.defstruct("X", [(field, float) for field in keys], rename=keys, **_STRICT)
    sample = msgspec.defstruct("Sample", [("x", x), ("y", Label), ("w", float, None)], **_STRICT)
    if ndjson:
        return msgspec.json.Decoder(sample).decode_lines
    return msgspec.json.Decoder(list[sample]).decode  # type: ignore[valid-type]


def read_plain_batch(body: bytes, ndjson: bool, layout: Layout) -> Batch | None:
    names, as_list = layout.names_as_sent, layout.shape is list
    if not (ndjson or body.startswith(b"[")) or (len(names) > _WIDEST_OBJECT and not as_list):
        return None
    packed: list[bytes] = []
    labels: list[Label] = []
    weights: list[float | None] = []
    try:
        decode = _decoder(() if as_list else names, ndjson)
        for piece in _pieces(body) if ndjson else [body]:
            samples = decode(piece)
            if len(labels) + len(samples) > limits.REQUEST_SAMPLES:
                return None
            xs = [sample.x for sample in samples]
            packed += starmap(layout.packer.pack, xs if as_list else map(astuple, xs))
            labels += [sample.y for sample in samples]
            weights += [sample.w for sample in samples]
        for label in set(labels):
            read_label(label)
    except (ValueError, struct.error):
        return None
    weighted = len(weights) - weights.count(None)
    keys = len(labels) * (2 if as_list else 2 + len(names)) + weighted
    if not labels or keys != most_keys(body):  # a key may be there twice
        return None
    if (matrix := layout.matrix(names, b"".join(packed))) is None:
        return None
    return Batch(matrix, labels, [1.0 if w is None else w for w in weights] if weighted else None)


def _pieces(lines: bytes) -> Iterator[memoryview]:
    """A few lines at a time, so that their numbers stay in the processor's cache."""
    start = 0
    while start < len(lines):
        end = lines.find(b"\n", start + _PIECE_BYTES) + 1 or len(lines)
        yield memoryview(lines)[start:end]
        start = end
