"""What a model's predictors said of a sample, kept as bytes until its label comes.

It is a checksum of the labels, their number, how many samples had been learned, and then its
`scores` in single precision.
"""

import struct
import zlib
from functools import cache, partial

import numpy as np

from pocketron.learning.batch import Answer
from pocketron.learning.columns import Array, Floats
from pocketron.learning.indexes import NO_LABEL, NOT_GIVEN, OUTPUTS, SERVED
from pocketron.learning.labels import Label, LabelSet, identity

HEADER = struct.Struct("<IHq")


def pack(scores: Floats, labels: LabelSet, samples: int) -> list[bytes]:
    """By sample. No scores while there is at most one label, which may yet change sides."""
    width = len(labels.indexes) if len(labels.indexes) > 1 else 0
    checksum, kept = _checksum(labels, width), scores[..., :width].clip(-1e38, 1e38).astype("<f4")
    header = HEADER.pack(checksum, width, samples)
    return [header + own.tobytes() for own in kept]


def attach(rows: Array, answers: dict[int, Answer], labels: LabelSet) -> dict[int, Array]:
    """Give these rows what was answered. Gives their scores, where those still mean the same."""

    def index(label: Label | None) -> int:
        return NO_LABEL if label is None or (found := labels.index(label)) is None else found

    if not answers:
        return {}
    places, scores = [*answers], {}
    checksum_of = cache(partial(_checksum, labels))
    rows["served"][places] = [
        NOT_GIVEN if answer.said is None else index(answer.label) for answer in answers.values()
    ]
    rows["replaces"][places] = [index(answer.replaces) for answer in answers.values()]
    rows["is_noted"][places] = False  # it was when it was predicted
    positions = rows["position"]
    for row, (_, said, _) in answers.items():
        if said:
            checksum, width, positions[row] = HEADER.unpack_from(said)
            # After an import or a rollback, the same places may hold other labels.
            is_whole = width and len(said) >= HEADER.size + 4 * OUTPUTS * width
            if is_whole and checksum == checksum_of(width):
                scores[row] = np.frombuffer(said[HEADER.size :], "<f4").reshape(-1, width)
    return scores


def chance(said: bytes, label: int) -> float:
    """The probability that was served."""
    width = HEADER.unpack_from(said)[1] if said else 0
    place = HEADER.size + 4 * (SERVED * width + label)
    return struct.unpack_from("<f", said, place)[0] if label < width else 1.0


def _checksum(labels: LabelSet, width: int) -> int:
    known = [None if label is None else identity(label) for label in labels.known[:width]]
    return zlib.crc32(ascii(known).encode())
