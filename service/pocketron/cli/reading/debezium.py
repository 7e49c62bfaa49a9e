"""A table's row, out of what Debezium and Kafka Connect wrap it in.

Only the row as it now is may be learned. The old row in `before` holds the label too.
"""

import json
from base64 import b64decode
from typing import Any

from pocketron.errors import InputError, quote

Record = dict[str, Any]

PREFIXES = "payload.after.", "after.", "payload."  # the paths to a row
ENVELOPE = frozenset(
    {"before", "after", "op", "source", "transaction", "ts_ms", "ts_us", "ts_ns"}
    | {"schema", "payload"}
)
_WITH_ROW = "c", "r", "u"  # an insert, a row of a snapshot, an update
_WITHOUT_ROW = "d", "t", "m"  # a delete, a truncation, a message
_UNSENT = "__debezium_unavailable_value"  # a long value that an update left as it was


def is_wrapped(record: Record) -> bool:
    return _has_schema(record) or _is_change(record) or _is_flattened(record)


def unwrap(record: Record) -> Record | None:
    """The row, or None if there is none to learn, as for a delete."""
    schema: Any = None
    row: Any = record
    if _has_schema(record):
        schema, row = record["schema"], record["payload"]
    if row is None:
        return None
    if _is_change(row):
        if row["op"] in _WITHOUT_ROW:
            return None
        schema, row = _members(schema).get("after"), _new_row(row)
    elif _is_flattened(row):
        if row.get("__deleted") in (True, "true") or row.get("__op") in _WITHOUT_ROW:
            return None
        row = {name: value for name, value in row.items() if not name.startswith("__")}
    members = _members(schema)
    return {name: _value(name, value, members.get(name)) for name, value in row.items()}


def _has_schema(record: Record) -> bool:
    return record.keys() == {"schema", "payload"} and all(
        isinstance(part, dict | None) for part in record.values()
    )


def _is_change(record: Record) -> bool:
    if record.get("op") not in _WITH_ROW + _WITHOUT_ROW:
        return False
    if isinstance(source := record.get("source"), dict) and "connector" in source:
        return True
    return record.keys() <= ENVELOPE and ("before" in record or "after" in record)


def _is_flattened(record: Record) -> bool:
    """By Debezium's ExtractNewRecordState, which marks what it adds with two underscores."""
    return "__deleted" in record or "__op" in record


def _new_row(change: Record) -> Record:
    row = change.get("after")
    try:
        row = json.loads(row) if isinstance(row, str) else row  # MongoDB's is text
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise InputError("it is a change with no row in 'after'; have Debezium send whole rows")
    return row


def _members(schema: Any) -> dict[str, Record]:
    fields = schema.get("fields") if isinstance(schema, dict) else None
    listed = fields if isinstance(fields, list) else []
    return {str(field.get("field")): field for field in listed if isinstance(field, dict)}


def _value(name: str, value: Any, schema: Record | None) -> Any:
    """A decimal comes as its digits in base64, which would be learned as a category."""
    if value == _UNSENT:
        return None
    kind = schema.get("name") if schema else None
    try:
        if schema and kind == "org.apache.kafka.connect.data.Decimal" and isinstance(value, str):
            return _decimal(value, schema["parameters"]["scale"])
        if kind == "io.debezium.data.VariableScaleDecimal" and value is not None:
            return _decimal(value["value"], value["scale"])
    except (KeyError, TypeError, ValueError):
        raise InputError(f"field {quote(name)} is not the decimal that its schema says") from None
    return value


def _decimal(digits: str, scale: str | int) -> float:
    return float(f"{int.from_bytes(b64decode(digits, validate=True), signed=True)}e{-int(scale)}")
