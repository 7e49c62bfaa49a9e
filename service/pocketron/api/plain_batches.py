"""JSON batches in which every sample is spelled as the first one, with other numbers, as a matrix.

What lies between the values is only compared, and no dictionary is made. A body that is anything
else, good or bad, is left to the general reader.
"""

import re

import msgspec
import numpy as np

from pocketron import limits
from pocketron.api.repeated_keys import refuse_repeated_keys
from pocketron.learning.batch import Batch, Matrix, is_exact
from pocketron.learning.columns import Floats
from pocketron.learning.labels import Label, read_label

_NAN = float("nan")
_STRING = rb'"(?:[^"\\]|\\.)*+"'
_FLAT = rb'(?:[^][{}"]|%b)*+' % _STRING
_BLANK = rb"[ \t\r\n]*+"
_SAMPLE = rb"(\{%b[\[{]%b[]}]%b\})" % (_FLAT, _FLAT, _FLAT)
# By whether it is NDJSON: the first sample with what parts it from the next, and the end.
_STARTS = {
    True: re.compile(_BLANK + _SAMPLE + rb"([ \t\r]*\n%b)" % _BLANK),
    False: re.compile(rb"\[%b%b(%b,%b)" % (_BLANK, _SAMPLE, _BLANK, _BLANK)),
}
_ENDS = {True: re.compile(_BLANK), False: re.compile(rb"%b\]%b" % (_BLANK, _BLANK))}
_keys_and_values = re.compile(rb"%b\s*:|(%b|[-+.\w]+)" % (_STRING, _STRING)).finditer
_decode_numbers = msgspec.json.Decoder(list[float]).decode
_decode_labels = msgspec.json.Decoder(list[Label]).decode


def read_plain_batch(body: bytes, ndjson: bool) -> Batch | None:
    try:
        return _read(body, ndjson)
    except ValueError:
        return None


def _read(body: bytes, ndjson: bool) -> Batch | None:
    if not (start := _STARTS[ndjson].match(body, 0, 256 * 1024)):
        return None
    text = start[1]
    refuse_repeated_keys(text, first := msgspec.json.decode(text))
    if type(x := first.get("x")) not in (dict, list) or first.keys() - {"w"} != {"x", "y"}:
        return None
    # What each value of a sample is: the position of a number in `x`, or else its key.
    roles = [role for key in first for role in (range(len(x)) if key == "x" else [key])]
    spans = [found.span(1) for found in _keys_and_values(text) if found[1]]
    if not x or len(spans) != len(roles):
        return None
    cuts = [0, *[cut for span in spans for cut in span], len(text)]
    between = [text[begin:end] for begin, end in zip(cuts[::2], cuts[1::2], strict=True)]
    most = min(len(body) // (len(b"".join(between)) + len(roles)), limits.REQUEST_SAMPLES)
    scanner = _Scanner(body, start.start(1), np.zeros((most, len(roles))))
    rows = scanner.read_samples(between, start[2], roles.index("y"))
    if not (rows and _ENDS[ndjson].fullmatch(body, scanner.at)):
        return None
    values, labels = scanner.finish(rows)
    if not is_exact(values):
        return None
    names = [*x] if type(x) is dict else [*map(str, range(len(x)))]
    numbers = np.ascontiguousarray(values[:, roles.index(0) : roles.index(0) + len(x)])
    weights = values[:, roles.index("w")].tolist() if "w" in first else None
    return Batch(Matrix(names, numbers, is_array=type(x) is list), labels, weights)


class _Scanner:
    def __init__(self, body: bytes, at: int, values: Floats) -> None:
        self.body = body
        self.text = body  # as C sees it, with a zero after its end
        self.at = at
        self.matrix = values
        self.values = values
        self.labels: list[bytes] = []
        # The numbers that need a real decoder, each with a comma. They are NaN in `values`.
        self.long_numbers = bytearray(len(body))
        self.long_text = self.long_numbers
        self.long_size = 0

    def read_samples(self, between: list[bytes], gap: bytes, label_place: int) -> int:
        """How many there are, or 0 if one is not like the first."""
        for row in range(len(self.values)):
            for place in range(len(between) - 1):
                if not self._skip(between[place]):
                    return 0
                if place == label_place:
                    self._read_label()
                else:
                    self.values[row, place] = self._read_number()
            if not self._skip(between[len(between) - 1]):
                return 0
            end = self.at
            if not self._skip(gap) or self.text[self.at] != ord("{"):
                self.at = end
                return row + 1
        return 0

    def finish(self, rows: int) -> tuple[Floats, list[Label]]:
        values = self.matrix[:rows]
        if self.long_size:
            numbers = bytes(self.long_text[: self.long_size - 1])
            self._fill(rows, _decode_numbers(b"[%b]" % numbers))
        labels = _decode_labels(b"[%b]" % b",".join(self.labels))
        for label in {*labels}:
            read_label(label)
        return values, labels

    def _fill(self, rows: int, numbers: list[float]) -> None:
        taken = 0
        for row in range(rows):
            for place in range(self.values.shape[1]):
                if self.values[row, place] != self.values[row, place]:
                    self.values[row, place] = numbers[taken]
                    taken += 1

    def _skip(self, part: bytes) -> bool:
        wanted = part
        for place in range(len(part)):
            if self.text[self.at + place] != wanted[place]:  # no part holds a zero
                return False
        self.at += len(part)
        return True

    def _read_label(self) -> None:
        start = self.at
        if self.text[start] == ord('"'):
            self.at += 1
            while self.text[self.at] and self.text[self.at] != ord('"'):
                self.at += 2 if self.text[self.at] == ord("\\") and self.text[self.at + 1] else 1
            self.at += self.text[self.at] != 0
        else:
            self._pass_word()
        self.labels.append(self.body[start : self.at])

    def _pass_word(self) -> None:
        while self.text[self.at] > ord(" ") and self.text[self.at] not in b',]}"[{':
            self.at += 1

    def _read_number(self) -> float:
        """Up to 15 digits and a power of ten are exact, so their quotient is the nearest double."""
        start = self.at
        first = end = start + (self.text[start] == ord("-"))
        digits = 0
        while ord("0") <= self.text[end] <= ord("9"):
            digits = 10 * digits + self.text[end] - ord("0")
            end += 1
        is_valid = end == first + 1 or (end > first and self.text[first] != ord("0"))
        power = 1
        if self.text[end] == ord("."):
            end += 1
            while ord("0") <= self.text[end] <= ord("9"):
                digits = 10 * digits + self.text[end] - ord("0")
                power *= 10
                end += 1
            is_valid &= power > 1
        self.at = end
        self._pass_word()
        if is_valid and self.at == end <= first + 15 and (digits or first == start):
            return (1.0 if first == start else -1.0) * digits / power
        if self.at == start:
            raise ValueError("it is no number")
        source = self.text
        target = self.long_text
        shift = self.long_size - start
        for place in range(start, self.at):
            target[shift + place] = source[place]
        self.long_size += self.at - start + 1
        self.long_text[self.long_size - 1] = ord(",")
        return _NAN
