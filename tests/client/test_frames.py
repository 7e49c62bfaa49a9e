import pandas as pd
import polars as pl
import pytest

from pocketron import Client, PocketPerceptron
from tests.support.jobs import payments

XS, YS = zip(*payments(200, rate=0.3), strict=True)


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, list])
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
