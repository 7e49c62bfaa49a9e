"""A source that does not go on from the model's position stops the run, and no other does."""

from contextlib import closing

import pytest

from pocketron import Client
from pocketron.sources.redis_stream import RedisStream
from tests.sources.feeds import RECORDS, SAMPLES, Stream, Topic, learned
from tests.support.servers import wait_until

either = pytest.mark.parametrize("source", ["fields", "kafka"], indirect=True)


def stops(result, cause):
    _, err, code = result
    assert (code, cause in err, "give --accept-gap" in err) == (3, True, True), err


@either
def test_trimming_up_to_the_position_is_no_gap_and_past_it_is(source, run, server, name):
    source.add(RECORDS[:10])
    run(source)
    source.add(RECORDS[10:15])
    source.keep_last(5)
    assert run(source)[::2] == ("Learned 5 records.\n", 0)
    source.add(RECORDS[15:20])
    source.keep_last(4)
    stops(run(source), ": 1 lost")
    assert learned(server, name) == 15
    out, err, _ = run(source, "--accept-gap")
    assert (out, ": 1 lost" in err) == ("Learned 4 records.\n", True)
    source.add(RECORDS[20:23])
    source.keep_last(0)
    assert ": 3 lost" in run(source, "--accept-gap")[1]
    source.add(RECORDS[23:25])
    assert run(source)[::2] == ("Learned 2 records.\n", 0)


@either
@pytest.mark.parametrize("size", [3, 30])
def test_a_source_that_was_made_anew_stops_it(source, run, size):
    source.add(RECORDS[:10])
    run(source)
    source.remake()
    source.add(RECORDS[100 : 100 + size])
    stops(run(source), "was made anew")
    assert run(source, "--accept-gap")[0] == f"Learned {size} records.\n"


@either
def test_a_released_position_goes_on_and_gains_the_check(source, run, server, name):
    with Client(server.url) as client:
        client.learn_from(name, SAMPLES[:10], source.name, None, source.add(RECORDS[:10]))
    assert run(source)[::2] == ("Learned 0 records.\n", 0)
    source.add(RECORDS[10:15])
    source.keep_last(5)
    assert run(source)[::2] == ("Learned 5 records.\n", 0)


@either
def test_a_source_made_anew_under_a_running_consumer_stops_it(source, follow, server, name):
    source.add(RECORDS[:10])
    process = follow(source)
    wait_until(lambda: learned(server, name) == 10, 60)
    source.remake()
    source.add(RECORDS[10:13])
    stops((*process.communicate(timeout=60), process.returncode), source.name)
    assert learned(server, name) == 10


def test_a_partition_that_was_empty_can_lose_records_too(run):
    with closing(Topic(partitions=2)) as topic:
        topic.add(RECORDS[:10])
        run(topic)
        topic.add(RECORDS[10:22], partition=1)
        topic.keep_last(20, partition=1)  # of the 22 in both
        stops(run(topic), "kafka:events:1 was trimmed past the model's position, -1: 2 lost")


class Reader:
    """Stands in for the model, and accepts each gap."""

    def __init__(self, stream):
        self.stream, self.positions, self.source = stream, {}, None

    def read(self, restart=True):
        if restart:
            self.source = RedisStream(self.stream.url, "events")
        gaps, numbers = [], []
        for chunk in self.source.read(self.positions, True, gaps.append):
            numbers += [int(message.content[b"n"]) for message in chunk.messages]
            self.positions[chunk.partition] = chunk.end
        return numbers, " ".join(gap.cause for gap in gaps)

    def add(self, *numbers, tag=""):
        self.stream.add([{"n": n, "tag": tag} for n in numbers], [f"{n}-0" for n in numbers])


@pytest.fixture(params=["redis", "redis-6.2", "valkey"])
def reader(request, start_redis):
    reader = Reader(Stream(start_redis(kind=request.param)))
    reader.counts = request.param != "redis-6.2"
    reader.add(10, 20, 30)
    assert reader.read() == ([10, 20, 30], "")
    return reader


def test_the_same_ids_in_a_new_stream_are_other_records(reader):
    reader.stream.remake()
    reader.add(10, 20, 30, 40, tag="new")
    assert reader.read() == ([10, 20, 30, 40], "was made anew")
    reader.stream.remake()
    assert reader.read() == ([], "was deleted")
    reader.add(5)
    assert reader.read() == ([5], "")


def test_an_emptied_stream_is_no_gap_where_redis_counts(reader):
    reader.stream.keep_last(0)
    assert reader.read() == ([], "")
    reader.add(40)
    numbers, gap = reader.read()
    assert numbers == [40]
    assert gap == "" if reader.counts else "may be lost" in gap


def test_single_entries_that_were_deleted_are_no_gap(reader):
    reader.add(40, 50, 60)
    reader.stream.client.xdel("events", "30-0", "50-0")
    assert reader.read(restart=reader.counts) == ([40, 60], "")
    reader.add(70)
    reader.stream.keep_last(1 if reader.counts else 2)
    assert reader.read() == ([70], "")


@pytest.mark.parametrize("restart", [False, True])
def test_a_stream_that_went_back_repeats_nothing(reader, restart):
    """As after a failover, when the new primary lacks 40 and 50, and gave a lower id meanwhile."""
    client = reader.stream.client
    replicated = client.dump("events")
    reader.add(40, 50)
    assert reader.read() == ([40, 50], "")
    client.restore("events", 0, replicated, replace=True)
    reader.add(45, 60)
    numbers, gap = reader.read(restart)
    assert (numbers, gap[:9]) == (([60], "went back") if restart else ([45, 60], ""))
    assert reader.read() == ([], "")


def test_a_released_position_that_is_gone_cannot_be_vouched_for(reader):
    reader.positions = {"redis:events": "10-0"}
    reader.stream.keep_last(1)
    numbers, gap = reader.read()
    assert (numbers, "records may be lost" in gap) == ([30], True)
