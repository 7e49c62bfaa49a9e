"""Records as Debezium writes them."""


def change(op, after=None, before=None):
    source = {"connector": "postgresql", "table": "payments", "lsn": 24023128, "ts_ms": 1767225600}
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": 1767225601}


def with_schema(payload, columns=()):
    row = {"type": "struct", "fields": list(columns), "field": "after"}
    return {"schema": {"type": "struct", "fields": [row]}, "payload": payload}
