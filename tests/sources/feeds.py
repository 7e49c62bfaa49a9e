"""Streams and topics to read from, and ways to read them."""

import ctypes
import json
import subprocess
from pathlib import Path

import confluent_kafka
from confluent_kafka import Producer

from tests.support.jobs import payments
from tests.support.servers import POCKETRON, clean_environment

SAMPLES = payments(12_000, rate=0.2)
RECORDS = [x | {"fraud": y} for x, y in SAMPLES]


class Stream:
    name = "redis:events"

    def __init__(self, redis, as_json=False, url=None):
        self.client, self.as_json, self.url = redis.client, as_json, url or redis.url
        self.arguments = [self.url, "--stream", "events"]

    def add(self, records, ids=None):
        pipeline = self.client.pipeline()
        for record, id_ in zip(records, ids or ["*"] * len(records), strict=True):
            fields = {"data": json.dumps(record)} if self.as_json else record
            pipeline.xadd("events", {key: str(value) for key, value in fields.items()}, id_)
        return pipeline.execute()[-1].decode()

    def keep_last(self, count):
        self.client.xtrim("events", count, approximate=False)

    def remake(self):
        self.client.delete("events")


class Topic:
    """On librdkafka's mock cluster, whose controls have no binding in Python."""

    name = "kafka:events:0"

    def __init__(self, partitions=1, brokers=1):
        package = Path(confluent_kafka.__file__).parent
        [path] = (
            *package.parent.glob("confluent_kafka.libs/librdkafka*"),
            *package.glob(".dylibs/librdkafka*"),
        )
        self._library = ctypes.CDLL(str(path))
        self._handle = self._call("new", 0, None, None, 0)
        self._cluster = self._call("mock_cluster_new", self._handle, brokers)
        self.address = ctypes.string_at(self.mock("cluster_bootstraps")).decode()
        self.url = f"kafka://{self.address}"
        self.arguments = [self.url, "--topic", "events", "--kafka-option=fetch.wait.max.ms=10"]
        self._create(partitions)

    def _call(self, name, *arguments):
        function = getattr(self._library, f"rd_kafka_{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    def mock(self, name, *arguments):
        return self._call(f"mock_{name}", self._cluster, *arguments)

    def _create(self, partitions):
        self.mock("topic_create", b"events", partitions, 1)
        self.producer = Producer({"bootstrap.servers": self.address, "log_level": 0})
        self._end = 0

    def add(self, records, partition=0):
        for record in records:
            value = json.dumps(record) if isinstance(record, dict) else record
            self.producer.produce("events", value, partition=partition)
        assert not self.producer.flush(30)
        self._end += len(records)
        return self._end - 1

    def keep_last(self, count, partition=0):
        start = ctypes.c_int64(self._end - count)
        self.mock("partition_delete_records", b"events", partition, start)

    def remake(self, partitions=1):
        self.mock("topic_delete", b"events")
        self._create(partitions)

    def close(self):
        self.producer = None
        self.mock("cluster_destroy")
        self._call("destroy", self._handle)


def arguments(server, name, source, *flags):
    return ["consume", name, *source.arguments, "--label", "fraud", "--url", server.url, *flags]


def start(*how):
    return subprocess.Popen(
        [*POCKETRON, *arguments(*how)],
        env=clean_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def learned(server, name):
    return server.http.get(f"/v1/models/{name}").json().get("counters", {}).get("samples")
