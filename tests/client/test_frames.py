from datetime import timedelta
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pocketron import Client, PocketPerceptron
from tests.support.jobs import payments

XS, YS = zip(*payments(200, rate=0.3), strict=True)


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.RecordBatch.from_pylist, list])
def test_a_frame_or_flat_records_give_the_classs_model(client, name, table):
    model = PocketPerceptron()
    model.learn_many(XS, YS)
    records = [x | {"fraud": y} for x, y in zip(XS, YS, strict=True)]
    assert client.learn(name, table(records), label="fraud").learned == 200
    assert PocketPerceptron.from_export(client.export(name)).export() == model.export()
    labels = [each["label"] for each in client.predict_many(name, table(list(XS)))]
    assert labels == model.predict_many(XS).tolist()


def test_a_key_of_ones_own_and_keys_that_json_lacks(client, name):
    samples, model = [({("a", "b"): 1, 2: 3, "gap": pd.NA}, True)], PocketPerceptron()
    assert [client.learn_batch(name, samples, key="k").learned for _ in range(2)] == [1, 0]
    model.learn_one(*samples[0])
    assert client.weights(name, use="current")["weights"] == model.weights


def test_a_duration_is_its_seconds(client, name):
    seconds, labels = [1.5, 90_000.25, None, -0.5], [0, 1, 0, 0]
    records = [{"wait": it and timedelta(seconds=it)} for it in seconds]
    expected = PocketPerceptron()
    expected.learn_many([{"wait": it} for it in seconds], labels)
    for table in pd.DataFrame, pl.DataFrame, pa.Table.from_pylist:
        model = PocketPerceptron()
        model.learn_many(table(records), labels)
        assert model.export() == expected.export()
    records[0]["wait"], records[3]["wait"] = pd.Timedelta(1.5, "s"), np.timedelta64(-500, "ms")
    client.learn(name, zip(records, labels, strict=True))
    assert PocketPerceptron.from_export(client.export(name)).export() == expected.export()


@pytest.mark.parametrize(
    "convert",
    [
        pa.table,
        lambda table: table.to_batches()[0],
        lambda table: table.to_pandas(),
        lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    ],
    ids=["table", "batch", "pandas", "pandas with Arrow's types"],
)
def test_a_map_is_an_object_and_a_uuid_is_its_text(client, name, convert):
    maps, keys = [{"a": 1, "b": 2}, {"b": 3}, {}], [UUID(int=n) for n in range(3)]
    xs = [{"m": m, "in": [{"m": m}], "key": str(key)} for m, key in zip(maps, keys, strict=True)]
    kind = pa.map_(pa.string(), pa.int64())
    columns = {
        "m": pa.array(maps, kind),
        "in": pa.array([x["in"] for x in xs], pa.list_(pa.struct({"m": kind}))),
        "key": pa.array([key.bytes for key in keys], pa.uuid()),
    }
    expected, model = PocketPerceptron(), PocketPerceptron()
    expected.learn_many(xs, [0, 1, 0])
    model.learn_many(convert(pa.table(columns)), [0, 1, 0])
    assert model.export() == expected.export()
    client.learn(name, convert(pa.table(columns | {"y": [0, 1, 0]})), label="y")
    assert PocketPerceptron.from_export(client.export(name)).export() == expected.export()


@pytest.mark.parametrize(("index", "convert"), [(None, pl.from_arrow), ("row", pa.table)])
def test_a_stored_pandas_index_is_no_field(client, name, index, convert):
    frame = pd.DataFrame({"a": [0.5, 1.5, 2.5], "y": [0, 1, 0]}, pd.Index([7, 0, 1], name=index))
    table, model = pa.Table.from_pandas(frame), PocketPerceptron()
    model.learn_many(convert(table.drop_columns("y")), frame["y"])
    client.learn(name, convert(table), label="y")
    assert list(model.weights) == list(client.state(name)["fields"]) == ["a"]


def test_a_stored_pandas_index_may_be_the_label(client, name):
    frame = pd.DataFrame({"a": [0.5, 1.5, 2.5]}, pd.Index([0, 1, 0], name="y"))
    assert client.learn(name, pa.Table.from_pandas(frame), label="y").learned == 3
