"""What is particular to Kafka, on librdkafka's mock cluster."""

import ctypes
import json
import socketserver
import struct
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaError

from pocketron import Client
from pocketron.sources import kafka
from tests.sources.feeds import RECORDS, SAMPLES, Topic, learned

FETCH = 1
METADATA, FIND_COORDINATOR, SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE = 3, 10, 17, 18, 36


def test_tombstones_are_counted_and_passed_over(topic, run):
    topic.add([None, *RECORDS[:5], None, *RECORDS[5:10], None])
    assert run(topic)[0] == "Learned 10 records.\nPassed over 3 tombstones.\n"
    topic.add([None])
    assert json.loads(run(topic, "--json")[0])["tombstones"] == 1
    topic.add([b""])
    out, err, code = run(topic)
    assert (out, code, "position 14: it is not a JSON object" in err) == ("", 3, True)
    assert run(topic, "--skip-bad")[0] == "Learned 0 records, and skipped 1 bad record.\n"


def test_the_schema_registrys_json_is_read_and_its_avro_is_named(topic, run, server, name):
    header = b"\0" + (123).to_bytes(4)  # which ends in a brace
    topic.add([header + json.dumps(record).encode() for record in RECORDS[:10]])
    topic.add([header + b"\x02\x06abc"])
    _, err, code = run(topic)
    assert (code, learned(server, name)) == (3, 10)
    assert "position 10: it is not JSON; the Schema Registry's Avro" in err
    assert "position 10: it is not JSON; the Schema Registry's Avro" in run(topic)[1]


def test_offsets_with_no_record_are_no_gap(topic, run, server, name, monkeypatch):
    """The mock cannot compact, so the records that compaction would take are kept from us."""

    class Compacted(kafka.Consumer):
        def consume(self, *how):
            messages = super().consume(*how)
            return [it for it in messages if it.error() or it.offset() not in (9, 10, 11, 14)]

    topic.add(RECORDS[:10])
    run(topic)
    topic.add(RECORDS[10:15])
    monkeypatch.setattr(kafka, "Consumer", Compacted)
    assert run(topic)[::2] == ("Learned 2 records.\n", 0)
    topic.add(RECORDS[15:16])
    topic.keep_last(1)  # takes 14 too, as it would the marker of a transaction
    assert run(topic)[::2] == ("Learned 1 record.\n", 0)


def test_a_released_offset_past_the_end_stops_it(topic, run, server, name):
    with Client(server.url) as client:
        client.learn_from(name, SAMPLES[:10], topic.name, None, 9)
    topic.add(RECORDS[:3])
    assert "was made anew" in run(topic)[1]


@pytest.fixture
def spread(monkeypatch):
    """A topic whose two partitions have ten records each, and a broker each."""
    monkeypatch.setattr(kafka, "_PATIENCE_SECONDS", 1)
    with closing(Topic(partitions=2, brokers=2)) as topic:
        for number in 0, 1:
            topic.mock("partition_set_leader", b"events", number, number + 1)
        topic.mock("coordinator_set", b"group", b"pocketron", 1)
        for number in 0, 1:
            topic.add(RECORDS[:10], partition=number)
        yield topic


@pytest.mark.parametrize("fault", ["down", "no leader", "no fetch"])
def test_a_partition_out_of_reach_is_named_and_ends_the_wait(spread, run, server, name, fault):
    if fault == "down":
        spread.mock("broker_set_down", 2)
    elif fault == "no leader":
        spread.mock("partition_set_leader", b"events", 1, -1)
    else:
        for _ in range(1000):
            spread.mock(
                "broker_push_request_error_rtts", 2, FETCH, 1, KafkaError.KAFKA_STORAGE_ERROR, 0
            )
    _, err, code = run(spread, "--retry-seconds=0.5")
    assert (code, learned(server, name)) == (7, 10), err
    assert err.count("waiting: the partition kafka:events:1 is out of reach") == 1


def test_a_partition_that_goes_away_and_comes_back_is_read_on(spread):
    with closing(kafka.KafkaTopic(spread.url, "events", {}).read({}, False, pytest.fail)) as chunks:

        def take(records):
            while records:
                records -= len(next(chunks).messages)

        take(20)
        spread.add(RECORDS[:5], partition=1)
        spread.mock("broker_set_down", 2)
        fetched = 0
        while not (chunk := next(chunks)).outage:
            fetched += len(chunk.messages)
        assert chunk.partition == "kafka:events:1"
        spread.add(RECORDS[:3])
        take(3)
        spread.mock("broker_set_up", 2)
        while (chunk := next(chunks)).partition != "kafka:events:1" or chunk.outage:
            assert not chunk.messages
        take(5 - fetched - len(chunk.messages))


class Login(socketserver.StreamRequestHandler):
    """As much of a broker as a login needs, since the mock has no SASL."""

    def handle(self):
        versions = METADATA, 0, 4, SASL_HANDSHAKE, 0, 1, SASL_AUTHENTICATE, 0, 0
        while size := int.from_bytes(self.rfile.read(4)):
            kind, version, number = struct.unpack_from(">hhi", self.rfile.read(size))
            if kind == API_VERSIONS:
                reply = struct.pack(
                    ">hi9h", version and KafkaError.UNSUPPORTED_VERSION, 3, *versions
                )
            elif kind == SASL_HANDSHAKE:
                reply = struct.pack(">hih5s", 0, 1, 5, b"PLAIN")
            elif self.server.refuses:
                refusal = KafkaError.SASL_AUTHENTICATION_FAILED
                reply = struct.pack(">hh14si", refusal, 14, b"Wrong password", 0)
            else:
                return
            self.wfile.write(struct.pack(">ii", len(reply) + 4, number) + reply)


@pytest.mark.parametrize("refuses", [True, False])
def test_a_refused_login_stops_it_and_one_broken_off_is_an_outage(run, refuses, monkeypatch):
    monkeypatch.setattr(kafka, "_PATIENCE_SECONDS", 0.5 + 10 * refuses)
    login = "security.protocol=SASL_PLAINTEXT sasl.mechanism=PLAIN sasl.username=u sasl.password=s3"
    options = [f"--kafka-option={pair}" for pair in login.split()]
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Login) as broker:
        broker.refuses = refuses
        threading.Thread(target=broker.serve_forever, args=[0.02], daemon=True).start()
        url = f"kafka://127.0.0.1:{broker.server_address[1]}"
        source = SimpleNamespace(arguments=[url, "--topic", "events", *options])
        _, err, code = run(source, "--retry-seconds=0")
        broker.shutdown()
    named = "the login to Kafka failed" in err and "Wrong password" in err
    assert (code, named, "s3" in err) == (3 if refuses else 7, refuses, False), err


def test_a_forbidden_group_is_named_with_its_cure(topic, run):
    topic.add(RECORDS[:10])
    errors = (ctypes.c_int * 20)(*[KafkaError.GROUP_AUTHORIZATION_FAILED] * 20)
    topic.mock("push_request_errors_array", FIND_COORDINATOR, ctypes.c_size_t(20), errors)
    _, err, code = run(topic)
    assert code == 3
    assert "forbids the group 'pocketron'; give --kafka-option group.id=NAME" in err
