"""What a model's predictors said of a sample, kept as bytes until its label comes.

It is a checksum of the labels, their number, how many samples had been learned, and then its
`scores` in single precision.
"""

import struct
import zlib

import numpy as np

from pocketron.learning.batch import Answer
from pocketron.learning.compiled.arrays import NO_LABEL, Floats, Records
from pocketron.learning.labels import Label, LabelSet, identity
from pocketron.learning.rows import NOT_GIVEN
from pocketron.learning.sample import OUTPUTS, SERVED

HEADER = struct.Struct("<IHq")


def pack(scores: Floats, labels: LabelSet, samples: int) -> list[bytes]:
    """By sample. No scores while there is at most one label, which may yet change sides."""
    width = len(labels.indexes) if len(labels.indexes) > 1 else 0
    checksum, kept = _checksum(labels, width), scores[..., :width].clip(-1e38, 1e38).astype("<f4")
    header = HEADER.pack(checksum, width, samples)
    return [header + own.tobytes() for own in kept]


def attach(rows: Records, answers: dict[int, Answer], labels: LabelSet) -> Floats:
    """Give these rows what was answered and said. Each one's numbers begin with their width."""

    def index(label: Label | None) -> int:
        return NO_LABEL if label is None or (found := labels.index(label)) is None else found

    parts, checksums, places = [], {}, sorted(answers)
    given = [answers[row] for row in places]
    for name, column in {
        "served": [NOT_GIVEN if it.said is None else index(it.label) for it in given],
        "replaces": [index(it.replaces) for it in given],
        "is_noted": False,  # it was when it was predicted
    }.items():
        rows[name][places] = column
    for row in places:
        if said := answers[row].said:
            checksum, width, rows["position"][row] = HEADER.unpack_from(said)
            if not width:
                continue
            if width not in checksums:
                checksums[width] = _checksum(labels, width)
            # After an import or a rollback, the same places may hold other labels.
            if checksum == checksums[width] and len(said) >= HEADER.size + 4 * OUTPUTS * width:
                parts.append(struct.pack("<f", width) + said[HEADER.size :])
                rows["said_end"][row] = len(parts[-1]) // 4
    rows["said_end"] = rows["said_end"].cumsum()
    return np.frombuffer(b"".join(parts), "<f4").astype(np.float64)


def chance(said: bytes, label: int) -> float:
    """The probability that was served."""
    width = HEADER.unpack_from(said)[1] if said else 0
    place = HEADER.size + 4 * (SERVED * width + label)
    return struct.unpack_from("<f", said, place)[0] if label < width else 1.0


def _checksum(labels: LabelSet, width: int) -> int:
    known = [None if label is None else identity(label) for label in labels.known[:width]]
    return zlib.crc32(ascii(known).encode())
