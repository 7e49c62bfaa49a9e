"""The kinds of record, and the log entries that hold those which were appended together."""

import operator
from functools import cache, reduce
from typing import Any

import msgspec

from pocketron.learning.labels import Label
from pocketron.learning.packing import pack, pack_list
from pocketron.runtime.records import changes
from pocketron.runtime.records.learn import LateLabel, Learn, Packed
from pocketron.runtime.sealing import seal, unseal
from pocketron.runtime.state_machine import Record

FORMAT = 2
KINDS: list[type[Record]] = [
    Learn,
    changes.Patch,
    changes.Checkpoint,
    changes.Rollback,
    changes.StartChallenger,
    changes.Promote,
    changes.DropChallenger,
]

# Format 1 had one kind of record and no tags: the stored samples, and then the rest of `Learn`.
_Format1 = tuple[Any, bytes, list[Label], list[float] | None, bytes, bytes, list[LateLabel]]

_encode = msgspec.msgpack.Encoder(enc_hook=lambda value: value.to_stored()).encode


def encode_record(record: Record) -> bytes:
    if record.is_slow:  # it may hold a whole model
        return pack(msgspec.to_builtins(record, builtin_types=[bytes, memoryview]))
    return _encode(record)


def encode_entry(encoded_records: list[bytes]) -> bytes:
    return seal(pack_list(encoded_records), FORMAT)


def decode_entry(payload: bytes) -> list[Record]:
    """Raises ValueError. A worker that passed over the unknown would have a model of its own."""
    data = unseal(payload, FORMAT)
    if payload[0] == 1:
        stored = msgspec.msgpack.decode(data, type=list[_Format1])
        return [Learn(Packed.from_stored(each[:2]), *each[2:]) for each in stored]
    try:
        return _decoder(*KINDS).decode(data)
    except msgspec.ValidationError as error:
        raise ValueError(
            f"holds a kind of record or a field that this release does not know ({error}); "
            "upgrade this worker"
        ) from None


@cache
def _decoder(*kinds: type[Record]) -> msgspec.msgpack.Decoder[list[Record]]:
    any_kind: Any = reduce(operator.or_, kinds)
    return msgspec.msgpack.Decoder(list[any_kind], dec_hook=lambda kind, it: kind.from_stored(it))
