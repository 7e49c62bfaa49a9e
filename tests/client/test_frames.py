from datetime import timedelta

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
