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


@pytest.fixture(params=["redis", "redis-6.2", "redis-8", "valkey"])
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


def test_deleted_entries_are_a_gap_if_they_were_not_read(reader):
    reader.add(40, 50, 60)
    reader.stream.client.xdel("events", "30-0")
    assert reader.read(restart=reader.counts) == ([40, 50, 60], "")
    reader.add(70, 80, 90, 100)
    reader.stream.client.xdel("events", "60-0", "80-0", "100-0")
    numbers, gap = reader.read(restart=reader.counts)
    assert (numbers, gap[-8:]) == ([70, 90], ": 2 lost" if reader.counts else "")
    reader.add(110)
    reader.stream.keep_last(1 if reader.counts else 2)
    assert reader.read() == ([110], "")


def trim_acked(client, ids):
    """Another group has read the whole stream, and is done with only these entries."""
    client.xgroup_create("events", "other", "0")
    client.xreadgroup("other", "worker", {"events": ">"})
    client.xack("events", "other", *ids)
    assert client.execute_command("XTRIM", "events", "MAXLEN", 0, "ACKED") == len(ids)
    client.xgroup_destroy("events", "other")


@pytest.mark.parametrize(
    ("size", "removed"),
    [(200, slice(50, 136)), (200, slice(114, 200)), (200, slice(5, 96)), (4500, slice(4300, 4386))],
    ids=["middle", "end", "with the position", "far ahead"],
)
def test_trimming_from_the_middle_is_a_gap(start_redis, run, server, name, size, removed):
    source, ids = Stream(start_redis(kind="redis-8")), [f"{n + 1}-0" for n in range(size)]
    source.add(RECORDS[:10], ids[:10])
    run(source)
    source.add(RECORDS[10:size], ids[10:])
    trim_acked(source.client, ids[removed])
    stops(run(source), ": 86 lost")
    assert learned(server, name) == 10
    out, err, _ = run(source, "--accept-gap")
    assert (out, err.count(": 86 lost")) == (f"Learned {size - 96:,} records.\n", 1)
    assert run(source)[::2] == ("Learned 0 records.\n", 0)


@pytest.mark.parametrize("reader", ["redis-8"], indirect=True)
@pytest.mark.parametrize("restart", [False, True])
def test_trimming_what_was_read_from_the_middle_is_no_gap(reader, restart):
    reader.add(40, 50)
    trim_acked(reader.stream.client, ["20-0", "30-0"])
    assert reader.read(restart) == ([40, 50], "")
    trim_acked(reader.stream.client, ["50-0"])
    assert reader.read(restart) == ([], "")
    reader.positions = {}  # nor are holes that were there before the first read
    assert reader.read() == ([10, 40], "")


@pytest.mark.parametrize("reader", ["redis"], indirect=True)
def test_what_is_removed_while_a_backlog_is_read_is_a_gap(reader):
    reader.add(*range(100, 6100))
    gaps = []
    with closing(reader.source.read(reader.positions, True, gaps.append)) as chunks:
        first = next(chunks)
        reader.stream.client.xdel("events", "3000-0")
        assert sum(len(chunk.messages) for chunk in (first, *chunks)) == 5999
    assert [gap.cause[-8:] for gap in gaps] == [": 1 lost"]


@pytest.mark.parametrize("reader", ["redis"], indirect=True)
def test_a_failover_of_a_trimmed_stream_is_not_taken_for_a_removal(reader):
    reader.stream.keep_last(2)
    replicated = reader.stream.client.dump("events")
    reader.add(50)
    reader.read()
    reader.stream.client.restore("events", 0, replicated, replace=True)
    reader.add(45, 60)
    assert reader.read(restart=False) == ([45, 60], "")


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
