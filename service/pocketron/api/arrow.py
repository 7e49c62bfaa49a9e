"""An Arrow stream as columns. A few bytes can claim any size, so it is measured before use."""

from collections.abc import Iterator
from itertools import accumulate
from struct import unpack_from
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute, types

from pocketron import limits
from pocketron.errors import InputError, MalformedError, TooLargeError, quote
from pocketron.learning.arrow import is_plain, is_text, read_column
from pocketron.learning.batch import Batch, Matrix, factorize
from pocketron.learning.tables import index_columns

_LISTS = pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.MapType
_UUID_CHARACTERS = 36


def read_table(body: bytes, label: str) -> Batch:
    try:
        table = _open(body)
        names = table.column_names
        if label not in names or len({*names}) < len(names):
            raise InputError(f"give each column a name of its own, and one the name {quote(label)}")
        labels = _labels(table[label])
        left_out = index_columns(names, table.schema.metadata) | {label}
        names = [name for name in names if name not in left_out]
        values, levels = np.empty((len(names), len(table))), dict[str, Any]()
        for at, name in enumerate(names):
            values[at], found = read_column(table[name])
            levels |= {} if found is None else {name: found}
    except (pa.ArrowException, OSError, ValueError, ArithmeticError) as error:
        if isinstance(error, InputError):
            raise
        raise MalformedError(f"the body is not a valid Arrow stream: {error!s:.200}") from None
    by_rows = np.ascontiguousarray(values.T)  # as the log and the learner both want it
    return Batch(Matrix(names, by_rows, levels) if names else [{}] * len(table), labels)


def _labels(column: Any) -> list[Any]:
    values, levels = read_column(column, as_categories=False)
    if levels is not None:
        values = np.array([*levels, None], object)[np.fmin(values, len(levels)).astype(int)]
    distinct, codes = factorize(values, most=limits.CLASSES)
    if len(distinct) > limits.CLASSES:  # the model will name the first that is too many
        distinct, codes = factorize(values.tolist(), most=len(values))
    return list(np.array([label for _, label in distinct], object)[codes].tolist())


def _open(body: bytes) -> Any:
    source, values = pa.BufferReader(body), 0
    for message in pa.ipc.MessageReader.open_stream(source):
        values += _values_in(message)
        _limit(values, limits.REQUEST_VALUES, "values")
    if source.tell() < len(body):
        raise ValueError("more follows its end")
    table = pa.ipc.open_stream(body, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
    _limit(len(table), limits.REQUEST_SAMPLES, "samples")
    table.validate()
    columns = zip(table.column_names, table.columns, strict=True)
    for size in accumulate(_text_bytes(name, it) for name, own in columns for it in own.chunks):
        _limit(size, 2 * limits.REQUEST_BYTES, "bytes of text")
    table.validate(full=True)
    return table


def _limit(count: int, most: int, what: str) -> None:
    if count > most:
        raise TooLargeError(f"the body is over the limit of {most:,} {what}; send it in parts")


def _text_bytes(name: str, array: Any) -> int:
    """With each use of a text counted, since dictionaries and views share them."""
    if isinstance(array.type, _LISTS):
        return _text_bytes(name, array.values)
    if types.is_struct(array.type):
        members = zip(array.type, array.flatten(), strict=True)
        return sum(len(it.name) * len(array) + _text_bytes(name, own) for it, own in members)
    if array.type == pa.uuid():
        return _UUID_CHARACTERS * len(array)
    values = array.dictionary if types.is_dictionary(array.type) else array
    if not (is_plain(kind := values.type) or types.is_temporal(kind) or types.is_decimal(kind)):
        raise InputError(f"column {quote(name)} holds {kind!s:.50}, which is no kind of feature")
    if not (is_text(kind) and len(values)):
        return 0 if values is array else len(values)
    if types.is_string_view(kind):  # each view starts with its length
        lengths = pa.array(np.frombuffer(values.buffers()[1], np.uint32, 4 * len(values))[::4])
    else:
        lengths = compute.binary_length(values)
    used = 0 if values is array else compute.sum(lengths.take(array.indices)).as_py() or 0
    return abs(compute.sum(lengths).as_py() or 0) + abs(used) + (values is not array) * len(values)


class _Header(NamedTuple):
    """A FlatBuffers table that Arrow has verified. Its fields are numbered as in Arrow's format."""

    data: Any
    at: int

    def place(self, field: int) -> int:
        """Where a field is, or 0."""
        index = self.at - unpack_from("<i", self.data, self.at)[0]
        is_listed = 4 + 2 * field < unpack_from("<H", self.data, index)[0]
        offset = unpack_from("<H", self.data, index + 4 + 2 * field)[0] if is_listed else 0
        return offset and self.at + offset

    def follow(self, place: int) -> "_Header":
        return _Header(self.data, place + unpack_from("<I", self.data, place)[0])

    def table(self, field: int) -> "_Header":
        if not (place := self.place(field)):
            raise ValueError("a part of a message is missing")
        return self.follow(place)

    def vector(self, field: int, item_bytes: int = 1) -> range:
        """Where its items are."""
        start = self.table(field).at + 4 if self.place(field) else 0
        size = unpack_from("<I", self.data, start - 4)[0] if start else 0
        return range(start, start + size * item_bytes, item_bytes)


def _values_in(message: Any) -> int:
    """pyarrow shows none of this until it has acted on it."""
    if message.metadata_version != pa.MetadataVersion.V5:
        raise ValueError("it is older than Arrow 1.0")
    header = _Header(memoryview(message.metadata), 0).follow(0).table(2)
    if message.type == "schema":
        for size in accumulate(_schema_bytes(header, 1, 2)):
            _limit(size, limits.REQUEST_BYTES // 2, "bytes of schema")
        return 0
    if message.type not in ("dictionary", "record batch"):
        raise ValueError(f"it holds a {message.type}")
    batch = header.table(1) if message.type == "dictionary" else header
    if batch.place(3) or (batch is not header and header.place(2) and header.data[header.place(2)]):
        raise ValueError("it is compressed, or adds to a dictionary; send it plain, or with gzip")
    arrays, buffers = (batch.vector(field, 16) for field in (1, 2))
    if sum(unpack_from("<8xQ", batch.data, at)[0] for at in buffers) > len(message.body or b""):
        raise ValueError("its buffers are larger than the message that holds them")
    # Reading an array costs as much as many values do.
    return sum(max(unpack_from("<Q", batch.data, at)[0], 64) for at in arrays) + 64


def _schema_bytes(header: _Header, fields: int, notes: int) -> Iterator[int]:
    for note in map(header.follow, header.vector(notes, 4)):
        yield 64 + len(note.vector(0)) + len(note.vector(1))
    for field in map(header.follow, header.vector(fields, 4)):
        is_timestamp = field.place(2) and field.data[field.place(2)] == 10
        yield 256 + len(field.vector(0)) + (len(field.table(3).vector(1)) if is_timestamp else 0)
        yield from _schema_bytes(field, 5, 6)
