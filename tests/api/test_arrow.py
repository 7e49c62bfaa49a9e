"""An Arrow body teaches what the same rows do in JSON, and a bad one changes nothing."""

import json
import random
import struct
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pocketron.api.arrow import read_table
from pocketron.errors import PocketronError
from pocketron.runtime.records.entries import decode_entry, encode_entry, encode_record
from pocketron.runtime.records.learn import Learn, Packed

ARROW = {"content-type": "application/vnd.apache.arrow.stream"}


def stream(table, rows=None, **options):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as out:
        out.write_table(table, rows)
    return sink.getvalue().to_pybytes()


def post(http, body, query="?label=y"):
    return http.post(f"/v1/models/m/learn{query}", content=body, headers=ARROW)


START = datetime(2026, 3, 1, tzinfo=UTC)
# For each: the type, values to draw from, and how JSON spells one.
COLUMNS = {
    "real": (pa.float64(), [0.5, -0.0, 3.0, 1e-9, None], None),
    "single": (pa.float32(), [0.25, 7.5, -1.0], None),
    "code": (pa.int8(), [1, 2, 3, 40, None], None),
    "flag": (pa.bool_(), [True, False, None], None),
    "id": (pa.uint64(), [2**63 + 1, 2**63 + 2, 5], None),
    "city": (pa.string(), ["Oslo", " Oslo", "Åre", "", "N/A", "12", None], None),
    "view": (pa.string_view(), ["a", "a text that is not kept inline", None], None),
    "coded": (pa.dictionary(pa.int8(), pa.string()), ["a", "b", None], None),
    "level": (pa.dictionary(pa.int8(), pa.int64()), [1, 2, None], lambda it: [str(it)]),
    "empty": (pa.null(), [None], None),
    "at": (pa.timestamp("ns", "UTC"), [START, START + timedelta(hours=31.5)], datetime.isoformat),
    "day": (pa.date32(), [START.date(), None], str),
    "wait": (pa.duration("ms"), [timedelta(seconds=1.5), None], timedelta.total_seconds),
    "price": (pa.decimal128(5, 2), [Decimal("1.10"), Decimal("20.35")], float),
    "tags": (pa.list_(pa.string()), [["a", "b"], [], ["c"], None], None),
    "vector": (pa.list_(pa.float64(), 2), [[0.5, 1.5], [2.5, None]], None),
    "user": (pa.struct({"age": pa.int64()}), [{"age": 3}, {"age": None}, None], None),
    "counts": (pa.map_(pa.string(), pa.int8()), [{"a": 1, "b": 2}, {"b": 3}, {}, None], None),
    "within": (pa.list_(pa.map_(pa.int8(), pa.string())), [[{7: "a"}, {8: "b"}], None], None),
    "key": (
        pa.uuid(),
        [UUID(int=1).bytes, UUID(int=2).bytes, None],
        lambda raw: str(UUID(raw.hex())),
    ),
}


@pytest.mark.parametrize(
    ("names", "settings", "labels"),
    [
        (["real", "single"], {}, [0, 1]),
        (list(COLUMNS)[:14], {}, ["no", "yes"]),
        (list(COLUMNS), {"multiclass": True}, [1.0, 2.0, 3.0]),
        (["real", "code", "flag", "coded"], {"scale": False}, [False, True]),
        (["code", "flag", "view"], {"fields": {"flag": "category", "code": "text"}}, [0, 2**60]),
        ([], {}, [0, 1]),
    ],
)
def test_it_learns_what_json_does(open_app, names, settings, labels):
    draw, http = random.Random(0).choice, open_app()
    rows = [{it: draw(COLUMNS[it][1]) for it in names} | {"y": draw(labels)} for _ in range(900)]
    columns = {it: pa.array([row[it] for row in rows], COLUMNS[it][0]) for it in names}
    table = pa.table(columns | {"y": [row["y"] for row in rows]})
    for row in rows:
        row |= {it: COLUMNS[it][2](row[it]) for it in names if COLUMNS[it][2] and row[it]}
    for model in "mj":
        http.put(f"/v1/models/{model}", json=settings).raise_for_status()
    for start, end in (0, 1), (1, 500), (500, 900):
        ours = post(http, stream(table[start:end], 150))
        theirs = http.post("/v1/models/j/learn?label=y", json=rows[start:end])
        assert (ours.status_code, ours.json()) == (200, theirs.json())
    assert http.get("/v1/models/m/export").content == http.get("/v1/models/j/export").content

    batch = read_table(stream(table), "y")  # and as another worker reads it from the log
    [read] = decode_entry(encode_entry([encode_record(Learn(Packed(batch.xs), batch.labels))]))
    sent, logged = (it.records() if names else it for it in (batch.xs, read.inputs.xs))
    assert json.dumps(logged) == json.dumps(sent)


@pytest.mark.parametrize("names", [[None], ["row"], ["row", None], ["row", "y"]])
def test_a_pandas_index_is_no_field(names):
    index = pd.MultiIndex.from_arrays([[7, 0, 1]] * len(names), names=names)
    frame = pd.DataFrame({"a": [0.5, 1.5, 2.5]} | ({} if "y" in names else {"y": [7, 0, 1]}), index)
    batch = read_table(stream(pa.Table.from_pandas(frame)), "y")
    assert (batch.xs.names, batch.labels) == (["a"], [7, 0, 1])


GOOD = pa.table({"a": [0.5, 1.5], "b": ["first", "second"], "y": [0, 1]})
WHOLE = stream(GOOD)


def with_column(values):
    return stream(pa.table({"a": values, "y": np.arange(len(values)) % 2}))


def shared_text(rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), ["word " * 20_000])


def nulls(rows, columns):
    return stream(pa.table(dict.fromkeys(["y", *map(str, range(columns))], pa.nulls(rows))))


OFFSETS = struct.pack("<3i", 0, 5, 11)
BAD = {
    "empty": (lambda: b"", 400, "not a valid Arrow"),
    "json": (lambda: b'{"a": 1, "y": 1}', 400, "not a valid Arrow"),
    "cut": (lambda: WHOLE[:-20], 400, "not a valid Arrow"),
    "two streams": (lambda: WHOLE * 2, 400, "follows its end"),
    "offsets": (lambda: WHOLE.replace(OFFSETS, struct.pack("<3i", 0, 2**30, 11)), 400, "ffset"),
    "bytes": (lambda: WHOLE.replace(b"first", b"f\xffrst"), 400, "UTF8"),
    "index": (
        lambda: with_column(pa.DictionaryArray.from_arrays([0, 9], ["a"], safe=False)),
        400,
        "bounds",
    ),
    "compressed": (lambda: stream(GOOD, compression="zstd"), 400, "compressed"),
    "old": (lambda: stream(GOOD, metadata_version=pa.MetadataVersion.V4), 400, "older"),
    "rows": (lambda: nulls(50_001, 1), 413, "50,000 samples"),
    "values": (lambda: nulls(50_000, 100), 413, "4,000,000 values"),
    "text": (lambda: with_column(shared_text(1000)), 413, "bytes of text"),
    "keys": (
        lambda: with_column(pa.MapArray.from_arrays(range(1001), shared_text(1000), [1] * 1000)),
        413,
        "bytes of text",
    ),
    "metadata": (lambda: stream(GOOD.replace_schema_metadata({"pandas": "[]"})), 422, "'pandas'"),
    "type": (lambda: with_column([b"a", b"b"]), 422, "'a' holds binary"),
    "no rows": (lambda: stream(GOOD[:0]), 422, "no sample"),
    "no label": (lambda: stream(GOOD.drop_columns("y")), 422, "the name 'y'"),
    "same name": (lambda: stream(GOOD.rename_columns([*"aay"])), 422, "name of its own"),
    "null label": (lambda: stream(GOOD.set_column(2, "y", [[0, None]])), 422, "missing"),
    "third label": (lambda: stream(GOOD.set_column(2, "y", [[0, 7]])), 422, "third"),
    "infinite": (lambda: with_column([1.0, np.inf]), 422, "'a' is inf"),
}


def test_a_bad_body_is_refused_and_changes_nothing(open_app):
    http = open_app()
    assert "?label=" in post(http, WHOLE, "").json()["detail"]
    post(http, WHOLE).raise_for_status()
    before = http.get("/v1/models/m/export").content
    for name, (body, status, cause) in BAD.items():
        reply = post(http, body())
        assert (reply.status_code, cause in reply.text) == (status, True), (name, reply.text)
    assert http.get("/v1/models/m/export").content == before


def test_a_damaged_stream_is_read_or_refused():
    chance, refused = random.Random(0), 0
    columns = {name: pa.array((values * 3)[:3], it) for name, (it, values, _) in COLUMNS.items()}
    whole = stream(pa.table(columns | {"y": [0, 1, 0]}))
    for _ in range(1500):
        body = bytearray(whole)
        body[chance.randrange(len(body))] = chance.choice([0, 1, 127, 255, chance.randrange(256)])
        try:
            assert len(read_table(bytes(body), "y").labels) <= 3
        except PocketronError as error:
            refused += 1
            assert 400 <= error.status < 500
    assert refused > 300
