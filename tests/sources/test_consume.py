"""`pocketron consume` on a real Redis, and on librdkafka's mock of a Kafka cluster."""

import json
import random
import re
import time

import pytest

from pocketron import Client, PocketPerceptron
from pocketron.errors import MovedOnError
from pocketron.sources.contract import plain
from tests.sources.feeds import RECORDS, SAMPLES, Stream, start


def test_two_consumers_and_kills_give_the_classs_model(source, start_server):
    server, chance = start_server(), random.Random(0)
    for part in range(3):
        position = source.add(RECORDS[part * 4000 : (part + 1) * 4000])
        doomed, other = (start(server, "m", source, "--until-end") for _ in range(2))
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
        positions = client.state("m")["sources"]
        assert {name: plain(at) for name, at in positions.items()} == {source.name: str(position)}
        assert PocketPerceptron.from_export(client.export("m")).export() == expected.export()


def test_a_bad_record_stops_it_or_is_counted(source, run, server, name):
    source.add(RECORDS[:50])
    position = source.add([RECORDS[50] | {"amount": "much"}])
    source.add([*RECORDS[51:60], RECORDS[60] | {"fraud": "maybe"}])
    _, err, code = run(source, "--number", "amount")
    assert code == 3, err
    assert re.search(f"position {position}: .*'amount'.*'much'", err), err
    assert server.http.get(f"/v1/models/{name}").json()["counters"]["samples"] == 50
    assert (
        run(source, "--number", "amount", "--skip-bad")[0]
        == "Learned 9 records, and skipped 2 bad records.\n"
    )
    assert run(source)[0] == "Learned 0 records.\n"


def test_late_labels_that_conflict_or_are_unknown_are_reported(start_redis, run, server, name):
    source = Stream(start_redis())
    with Client(server.url) as client:
        client.create(name)
        client.predict_many(name, [{"a": 1}] * 3, ids=["p", "q", "r"])
        source.add([{"payment": "p", "fraud": 1}, {"payment": "q", "fraud": 0}])
        assert run(source, "--id", "payment")[0] == "Learned 2 records.\n"
        source.add([{"payment": id_, "fraud": 0} for id_ in "pqz"])
        out, err, _ = run(source, "--id", "payment")
        assert "'p' was already learned with another label" in err
        assert ("'z' is unknown" in err, "'q'" in err) == (True, False)
        assert "Left out 1 label for ids that already had another." in out
        source.add([{"payment": "q", "fraud": 1}])
        counts = json.loads(run(source, "--id", "payment", "--json")[0])
        assert (counts["conflicting_ids"], counts["unknown_ids"], counts["learned"]) == (1, 0, 0)
        assert client.pending(name)["waiting"] == 1


def test_correct_goes_through_with_a_late_label(source, run, server, name, monkeypatch):
    sent, learn_from = [], Client.learn_from

    def watch(client, model, samples, *progress):
        sent.extend(samples)
        return learn_from(client, model, [], *progress)

    monkeypatch.setattr(Client, "learn_from", watch)
    flags = [{"correct": True}, {"correct": False}, {}, {"correct": "maybe"}]
    source.add([{"payment": "p", "fraud": 1} | flag for flag in flags])
    _, err, code = run(source, "--id", "payment")
    assert (code, "'correct' is not true or false" in err) == (3, True), err
    label = {"id": "p", "y": 1}
    assert sent == [label | {"correct": True}, label, label]
    source.add([{"payment": "p", "fraud": 1, "correct": True}])
    assert run(source, "--id", "payment", "--ignore", "correct")[2] == 0
    assert sent[3:] == [label, label]


def test_a_position_outlasts_a_rollback_and_must_match(server, name):
    with Client(server.url) as client:
        client.learn_from(name, SAMPLES[:5], "log", None, 5)
        client.checkpoint(name, "c")
        client.learn_from(name, [], "log", 5, 9)
        assert client.rollback(name, "c")["sources"] == {"log": 9}
        with pytest.raises(MovedOnError, match="is 9, not 5"):
            client.learn_from(name, SAMPLES[:5], "log", 5, 10)


def test_entities_are_declared_by_a_flag(source, run, server, name):
    source.add([record | {"card": row % 7} for row, record in enumerate(RECORDS[:50])])
    _, err, code = run(source, "--entity", "card")
    assert code == 0, err
    assert server.http.get(f"/v1/models/{name}").json()["entities"]["fields"] == {"card": 7}


def test_records_may_be_the_apis_samples(start_redis, run, server, name):
    source = Stream(start_redis(), as_json=True)
    samples = [(x, y, 1.0 + row % 3) for row, (x, y) in enumerate(SAMPLES[:200])]
    source.add([{"x": x, "y": y, "w": w} for x, y, w in samples])
    _, err, code = run(source, "--label", "y")
    assert code == 0, err
    expected = PocketPerceptron()
    for x, y, w in samples:
        expected.learn_one(x, y, w=w)
    with Client(server.url) as client:
        assert PocketPerceptron.from_export(client.export(name)).export() == expected.export()


def test_flags_that_differ_from_the_models_settings_are_named(source, run, server, name):
    source.add(RECORDS[:5])
    assert "warning" not in run(source)[1]
    source.add(RECORDS[5:10])
    out, err, _ = run(source, "--use", "blend")
    assert "has use = 'auto', and this would not change it" in err
    assert out == "Learned 5 records.\n"
