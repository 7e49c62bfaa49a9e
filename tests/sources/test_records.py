"""Debezium's envelopes, and flags that mean the same whichever record comes first."""

import json

import pytest

from pocketron import Client, PocketPerceptron
from tests.sources.changes import change, with_schema
from tests.sources.feeds import RECORDS, SAMPLES, Stream, learned
from tests.support.servers import wait_until


@pytest.fixture
def stream(start_redis):
    return Stream(start_redis(), as_json=True)


def is_model_of(server, name, samples):
    expected = PocketPerceptron()
    expected.learn_many(*zip(*samples, strict=True))
    with Client(server.url) as client:
        return PocketPerceptron.from_export(client.export(name)).export() == expected.export()


@pytest.mark.parametrize(
    ("wrap", "label"),
    [
        (dict, "after.fraud"),
        (dict, "fraud"),
        (with_schema, "payload.after.fraud"),
        (with_schema, "after.fraud"),
    ],
)
def test_only_the_new_rows_of_debezium_are_learned(topic, run, server, name, wrap, label):
    topic.add([wrap(change("d", before=RECORDS[0])), None])
    assert run(topic, "--label", label)[2] == 0
    changes = [change("r", row) for row in RECORDS[:20]]
    changes += [change("c", RECORDS[20] | {"fraud": None}), change("t")]
    changes += [change("u", row, before=row) for row in RECORDS[20:40]]
    changes += [change("c", row) for row in RECORDS[40:60]]
    topic.add([*map(wrap, changes)])
    out, err, code = run(topic, "--label", label, "--json")
    assert code == 0, err
    counts = {"learned": 60, "skipped": 0, "tombstones": 1, "deletes": 2, "unlabelled": 1}
    assert json.loads(out).items() >= counts.items()
    assert is_model_of(server, name, SAMPLES[:60])


@pytest.mark.parametrize("is_extended", [False, True])
def test_debezium_servers_entries_are_read(stream, run, server, name, is_extended):
    changes = [change("d", before=RECORDS[0]), *(change("c", row) for row in RECORDS[:20])]
    for value in [*map(json.dumps, changes), "default"]:
        key = '{"id":1}'
        stream.client.xadd("events", {"key": key, "value": value} if is_extended else {key: value})
    out = "Learned 20 records.\nPassed over 1 tombstone.\nPassed over 1 delete.\n"
    assert run(stream)[0] == out
    assert is_model_of(server, name, SAMPLES[:20])


def test_a_model_that_learned_whole_envelopes_keeps_its_names(stream, run, server, name):
    samples = [({"after": x, "op": "c"}, y) for x, y in SAMPLES[:20]]
    with Client(server.url) as client:
        client.learn(name, samples)
    stream.add([change("u", row, before=row) for row in RECORDS[20:40]])
    run(stream, "--label", "after.fraud")
    assert is_model_of(server, name, samples + [({"after": x}, y) for x, y in SAMPLES[20:40]])


def test_flags_name_the_rows_columns_and_not_the_envelopes(stream, run, server, name):
    stream.add([change("c", row | {"card": 7}) for row in RECORDS[:20]])
    _, err, code = run(stream, "--time", "source.ts_ms")
    assert (code, "'source.ts_ms' is of the envelope" in err) == (3, True), err
    assert run(stream, "--entity", "after.card", "--ignore", "before,source")[2] == 0
    assert server.http.get(f"/v1/models/{name}").json()["entities"]["fields"] == {"card": 1}


@pytest.mark.parametrize("first", [{"row": None}, {"row": {"fraud": 0}}])
def test_a_path_holds_though_the_first_record_lacks_it(stream, follow, server, name, first):
    stream.add([first])
    process = follow(stream, "--label", "Row.Fraud", "--ignore", "row.secret", "--skip-bad")
    assert process.stderr.readline()  # it has met the first record alone
    stream.add([{"row": row | {"secret": row["fraud"]}} for row in RECORDS[:50]])
    samples = [({"row": x}, y) for x, y in SAMPLES[:50]]
    samples = [({}, 0), *samples] if first["row"] else samples
    wait_until(lambda: learned(server, name) == len(samples) or process.poll())
    assert is_model_of(server, name, samples)


def test_a_stray_first_record_does_not_make_samples_flat(stream, run, server, name):
    stream.add([{"hello": 1}, *({"x": x, "y": y} for x, y in SAMPLES[:20])])
    assert run(stream, "--label", "y", "--skip-bad")[2] == 0
    assert is_model_of(server, name, SAMPLES[:20])


def test_a_stray_entry_of_json_does_not_change_the_others_labels(stream, run, server, name):
    stream.as_json = False
    stream.add([*RECORDS[:20], {"data": "{}"}])
    assert run(stream, "--skip-bad")[2] == 0
    assert is_model_of(server, name, SAMPLES[:20])


@pytest.mark.parametrize("source", ["json", "kafka"], indirect=True)
@pytest.mark.parametrize("wrong", [("--label", "fruad"), ("--label", "amount")])
def test_skip_bad_does_not_move_past_records_while_none_is_good(source, run, server, name, wrong):
    source.add(RECORDS[:30])
    assert run(source, "--label", "fruad", "--skip-bad")[2] == 3
    assert run(source)[0] == "Learned 30 records.\n"
    source.add(RECORDS[30:35])
    _, err, code = run(source, *wrong, "--skip-bad")
    assert (code, "the model stays before 5 bad ones" in err) == (0, True), err
    source.add(RECORDS[35:60])
    _, err, code = run(source, *wrong, "--skip-bad")
    assert (code, "check --label" in err) == (3, True), err
    assert run(source)[0] == "Learned 30 records.\n"
    assert learned(server, name) == 60
