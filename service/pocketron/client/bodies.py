"""Python's samples as request bodies of bounded size: JSON, or for a data frame, Arrow."""

import math
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any

import msgspec

from pocketron import errors, limits
from pocketron.errors import InputError, quote
from pocketron.learning.features.values import plain

BATCH_BYTES = limits.REQUEST_BYTES // 8  # also keeps a request under the limit on containers

Sample = Mapping[str, Any] | tuple[Any, Any] | tuple[Any, Any, float]


def as_rows(table: Any) -> Iterable[Any]:
    """A data frame's rows, as the class would read them; anything else as it is."""
    if not (hasattr(table, "columns") or hasattr(table, "tocsr")):
        return table  # type: ignore[no-any-return]
    from pocketron.learning.batch import Matrix
    from pocketron.learning.frames import read_inputs

    return rows.records() if isinstance(rows := read_inputs(table, {}), Matrix) else rows


def _flat_records(records: Any, label: str) -> Iterator[Any]:
    if hasattr(records, "columns"):
        from pocketron.learning.frames import as_frame, read_column

        if (frame := as_frame(records, label)) is None or label not in frame.columns:
            raise InputError(f"the data frame has no column {quote(label)}")
        labels = read_column(frame[label].to_native(), "the label")
        rows = as_rows(frame.drop(label).to_native())
        yield from ({"x": x, "y": y} for x, y in zip(rows, labels, strict=True))
        return
    for index, record in enumerate(records):
        if not isinstance(record, Mapping) or label not in record:
            raise InputError(f"the record has no label {quote(label)}", index)
        yield {"x": {key: it for key, it in record.items() if key != label}, "y": record[label]}


def as_samples(samples: Iterable[Sample], label: str | None = None) -> Iterator[Any]:
    if hasattr(samples, "columns") and label is None:
        raise InputError("give `label`, the data frame's column that holds the labels")
    if isinstance(samples, Mapping):
        raise InputError("give an iterable of samples; for one, wrap it in a list")
    for sample in samples if label is None else _flat_records(samples, label):
        is_pair = isinstance(sample, tuple | list) and len(sample) in (2, 3)
        yield dict(zip(("x", "y", "w"), sample, strict=False)) if is_pair else sample


def as_table(samples: Any, label: str | None) -> Any:
    """A data frame of numbers, booleans and strings as an Arrow table. Otherwise None."""
    if not (label and hasattr(samples, "columns")):
        return None
    import pyarrow as pa

    from pocketron.learning.arrow import is_plain
    from pocketron.learning.frames import as_frame

    if (frame := as_frame(samples, label)) is None or label not in frame.columns:
        return None
    try:
        columns = {str(it.name): it.to_arrow() for it in frame.iter_columns()}
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        return None
    kinds = [getattr(it, "dictionary", it).type for it in columns.values()]
    is_mixed = "Object" in map(str, frame.schema.values())  # Arrow would make its values alike
    fits = len(columns) == len(frame.columns) <= limits.SAMPLE_FEATURES and isinstance(label, str)
    return pa.table(columns) if fits and all(map(is_plain, kinds)) and not is_mixed else None


def in_slices(table: Any, most: int) -> Iterator[Any]:
    size = min(_checked_size(most), BATCH_BYTES // (8 * table.num_columns))
    for start in range(0, len(table), size):
        part = _compact(table.slice(start, size))
        is_large = part.nbytes > 2 * BATCH_BYTES and len(part) > 1
        yield from in_slices(part, len(part) // 2) if is_large else [part]


def _compact(table: Any) -> Any:
    """A slice would bring its columns' whole dictionaries. Only one of numbers says anything."""
    from pocketron.learning.arrow import decoded, is_text

    for at, field in enumerate(table.schema):
        if hasattr(field.type, "index_type") or is_text(field.type):
            column = decoded(table[at])
            column = column if is_text(column.type) else column.combine_chunks().dictionary_encode()
            table = table.set_column(at, field.name, column)
    return table


def as_stream(table: Any) -> bytes:
    import pyarrow as pa

    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    return _within_limit(sink.getvalue().to_pybytes())


def _checked_size(most: int) -> int:
    if not 1 <= most <= limits.REQUEST_SAMPLES:
        raise InputError(f"batch_size is {quote(most)}; give 1 to {limits.REQUEST_SAMPLES:,}")
    return most


def in_batches(samples: Iterable[Any], most: int, seconds: float) -> Iterator[list[bytes]]:
    _checked_size(most)
    batch: list[bytes] = []
    size, due = 0, time.monotonic() + seconds
    try:
        for encoded in encode_each(samples):
            batch.append(encoded)
            size += len(encoded)
            if len(batch) >= most or size >= BATCH_BYTES or time.monotonic() >= due:
                yield batch
                batch, size, due = [], 0, time.monotonic() + seconds
    except Exception:
        if batch:  # what came before a sample that cannot be made or encoded still counts
            yield batch
        raise
    if batch:
        yield batch


def as_array(batch: list[bytes]) -> bytes:
    return _within_limit(b"[%b]" % b",".join(batch))


def _within_limit(body: bytes) -> bytes:
    if len(body) > limits.REQUEST_BYTES:
        raise errors.TooLargeError("the request is over the limit of 16 MiB; send it in parts")
    return body


def encode_each(samples: Iterable[Any]) -> Iterator[bytes]:
    for index, sample in enumerate(samples):
        try:
            yield encode(sample)
        except InputError as error:
            raise error.at(index) from None


def _plain(value: Any) -> Any:
    with suppress(InputError):
        if (found := plain("x", value)) is not value:  # or else it is a key that JSON lacks
            return found
    raise TypeError(f"a {type(value).__name__} has no form in JSON")


_encoder = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number")
_DURATION = re.compile(rb'"-?P[0-9DTS.]+"')  # how msgspec writes a timedelta


def encode(sample: Any) -> bytes:
    try:
        try:
            encoded = _encoder.encode(sample)
        except TypeError:
            encoded = b""
        if not encoded or (b"P" in encoded and _DURATION.search(encoded)):
            encoded = _encoder.encode(sample := _as_the_class_reads(sample))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the sample cannot be sent: {error}") from None
    if b"null" in encoded:  # right for NaN, which means absent, but infinity is written so too
        sent = msgspec.to_builtins(sample, enc_hook=_plain)
        _refuse_infinity(sent, "")
        if isinstance(sent, dict) and isinstance(sent.get("w"), float) and math.isnan(sent["w"]):
            raise InputError("the weight 'w' is nan; give a number from 0 to 1e30")
    return encoded


def _as_the_class_reads(value: Any) -> Any:
    """Keys are names, though river's n-grams are tuples, and durations are seconds."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Mapping):
        return {f"{key}": _as_the_class_reads(item) for key, item in value.items()}
    return [*map(_as_the_class_reads, value)] if isinstance(value, list | tuple) else value


def _refuse_infinity(value: Any, name: object) -> None:
    if isinstance(value, float) and math.isinf(value):
        raise InputError(f"field {quote(name)} is {value}; give a finite number")
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _refuse_infinity(item, key)
