"""The kinds of record, and the log entries that hold those which were appended together."""

import operator
from functools import cache, reduce
from typing import Any

import msgspec

from pocketron.errors import InputError
from pocketron.learning.packing import pack, pack_list
from pocketron.runtime.records import changes, decisions, old
from pocketron.runtime.records.learn import Learn
from pocketron.runtime.records.predict import Predict
from pocketron.runtime.records.trees import NewTrees
from pocketron.runtime.records.turn import Turn
from pocketron.runtime.sealing import NewerFormatError, seal, unseal
from pocketron.runtime.state_machine import Record

FORMAT = 4
KINDS: list[type[Record]] = [
    Learn,
    Predict,
    Turn,
    NewTrees,
    decisions.Hold,
    decisions.Undo,
    decisions.Erase,
    changes.Patch,
    changes.Checkpoint,
    changes.Accept,
    changes.Rollback,
    changes.StartChallenger,
    changes.Promote,
    changes.DropChallenger,
    changes.DropLabel,
    changes.Forget,
    changes.Upgrade,
]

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
        return old.decode_format_1(data)
    try:
        records = _decoder(*old.KINDS.get(payload[0], KINDS)).decode(data)
        for record in records:
            record.verify()
    except (msgspec.ValidationError, InputError) as error:
        raise NewerFormatError(
            f"holds a record, a field or a value that this release does not know ({error}); "
            "upgrade this worker"
        ) from None
    return records


@cache
def _decoder(*kinds: type[Record]) -> msgspec.msgpack.Decoder[list[Record]]:
    any_kind: Any = reduce(operator.or_, kinds)
    return msgspec.msgpack.Decoder(list[any_kind], dec_hook=lambda kind, it: kind.from_stored(it))
