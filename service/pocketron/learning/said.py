"""What a model's predictors said of a sample, kept as bytes until its label comes.

It is a checksum of the labels, and then doubles: their number, and a row for each set of weights,
for the probabilities served, and for each voice of a blend.
"""

import zlib

import numpy as np

from pocketron.learning.batch import Answer
from pocketron.learning.editions import Edition
from pocketron.learning.kernel.columns import NO_LABEL, SAID, Floats, Records
from pocketron.learning.labels import LabelSet, identity


def pack(rows: Floats, labels: LabelSet) -> bytes:
    """Nothing while there is at most one label, which may yet change sides."""
    width = len(labels.indexes)
    if width < 2:
        return b""
    return _checksum(labels, width) + np.append(width, rows[:, :width]).astype("<f8").tobytes()


def attach(rows: Records, answers: dict[int, Answer], labels: LabelSet, edition: Edition) -> Floats:
    """Give these rows what was answered and said, as the kernel takes it."""
    parts, checksums = [], {}
    for row, (given, said) in sorted(answers.items()):
        index = None if given is None else labels.index(given)
        rows["given"][row] = NO_LABEL if index is None else index
        if said and edition.judges_as_said:
            numbers = np.frombuffer(said, "<f8", offset=4)
            width = int(numbers[0])
            if width not in checksums:
                checksums[width] = _checksum(labels, width)
            # After an import or a rollback, the same places may hold other labels.
            if said[:4] == checksums[width] and len(numbers) > SAID * width:
                parts.append(numbers)
                rows["said_end"][row] = len(numbers)
    rows["said_end"] = rows["said_end"].cumsum()
    return np.concatenate(parts) if parts else np.zeros(0)


def _checksum(labels: LabelSet, width: int) -> bytes:
    known = [None if label is None else identity(label) for label in labels.known[:width]]
    return zlib.crc32(ascii(known).encode()).to_bytes(4, "little")
