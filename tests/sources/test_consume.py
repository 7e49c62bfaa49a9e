"""`pocketron consume` on a real Redis, and on librdkafka's mock of a Kafka cluster."""

import json
import random
import subprocess
import time

import pytest
from confluent_kafka import Producer

from pocketron import Client, PocketPerceptron
from pocketron.errors import MovedOnError
from tests.support.jobs import payments
from tests.support.servers import POCKETRON, clean_environment

SAMPLES = payments(12_000, rate=0.2)
RECORDS = [x | {"fraud": y} for x, y in SAMPLES]


class Stream:
    def __init__(self, redis, as_json=False):
        self.client, self.as_json = redis.client, as_json
        self.arguments, self.name = [redis.url, "--stream", "events"], "redis:events"

    def add(self, records):
        pipeline = self.client.pipeline()
        for record in records:
            fields = {"data": json.dumps(record)} if self.as_json else record
            pipeline.xadd("events", {key: str(value) for key, value in fields.items()})
        return pipeline.execute()[-1].decode()


class Topic:
    def __init__(self):
        self._producer, self._count = Producer({"test.mock.num.brokers": 1, "log_level": 0}), 0
        [broker] = self._producer.list_topics(timeout=10).brokers.values()
        self.arguments = [f"kafka://{broker.host}:{broker.port}", "--topic", "events"]
        self.name = "kafka:events:0"

    def add(self, records):
        for record in records:
            self._producer.produce("events", json.dumps(record), partition=0)
        assert not self._producer.flush(30)
        self._count += len(records)
        return self._count - 1


@pytest.fixture(params=["fields", "json", "kafka"])
def source(request, start_redis):
    return Topic() if request.param == "kafka" else Stream(start_redis(), request.param == "json")


def start(server, name, source, *flags):
    command = [*POCKETRON, "consume", name, *source.arguments, "--label", "fraud", "--until-end"]
    return subprocess.Popen(
        [*command, "--url", server.url, *flags],
        env=clean_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run(*arguments):
    process = start(*arguments)
    return *process.communicate(timeout=100), process.returncode


def test_two_consumers_and_kills_give_the_classs_model(source, start_server):
    server, chance = start_server(), random.Random(0)
    for part in range(3):
        position = source.add(RECORDS[part * 4000 : (part + 1) * 4000])
        doomed, other = (start(server, "m", source) for _ in range(2))
        time.sleep(chance.uniform(0.8, 1.6))
        doomed.kill()
        doomed.communicate()
        if part == 1:
            server.kill()
            server.start()
        assert (other.communicate(timeout=100)[1], other.returncode)[1] == 0
    expected = PocketPerceptron()
    expected.learn_many(*zip(*SAMPLES, strict=True))
    with Client(server.url) as client:
        assert client.state("m")["sources"] == {source.name: position}
        assert PocketPerceptron.from_export(client.export("m")).export() == expected.export()


def test_a_bad_record_stops_it_or_is_counted(source, server, name):
    source.add(RECORDS[:50])
    position = source.add([RECORDS[50] | {"amount": "much"}])
    source.add([*RECORDS[51:60], RECORDS[60] | {"fraud": "maybe"}])
    _, err, code = run(server, name, source)
    assert (code, f"position {position}: 'much'" in err) == (3, True), err
    assert server.http.get(f"/v1/models/{name}").json()["counters"]["samples"] == 50
    assert (
        run(server, name, source, "--skip-bad")[0]
        == "Learned 9 records, and skipped 2 bad records.\n"
    )
    assert run(server, name, source)[0] == "Learned 0 records.\n"


def test_a_trimmed_stream_is_noted_and_late_labels_are_taken(start_redis, server, name):
    source = Stream(start_redis())
    with Client(server.url) as client:
        client.create(name)
        client.predict_many(name, [{"a": 1}] * 3, ids=["p", "q", "r"])
        source.add([{"payment": "p", "fraud": 1}])
        assert run(server, name, source, "--id", "payment")[0] == "Learned 1 record.\n"
        source.add([{"payment": id_, "fraud": 0} for id_ in "qr"])
        source.client.xtrim("events", 1, approximate=False)
        assert "trimmed past" in run(server, name, source, "--id", "payment")[1]
        assert client.pending(name)["waiting"] == 1


def test_a_position_outlasts_a_rollback_and_must_match(server, name):
    with Client(server.url) as client:
        client.learn_from(name, SAMPLES[:5], "log", None, 5)
        client.checkpoint(name, "c")
        client.learn_from(name, [], "log", 5, 9)
        assert client.rollback(name, "c")["sources"] == {"log": 9}
        with pytest.raises(MovedOnError, match="is 9, not 5"):
            client.learn_from(name, SAMPLES[:5], "log", 5, 10)
