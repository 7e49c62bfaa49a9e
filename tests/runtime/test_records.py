import sqlite3
from contextlib import closing

import msgspec
import pytest

from pocketron import limits
from pocketron.learning import saving
from pocketron.learning.model import Model
from pocketron.learning.settings import read_settings
from pocketron.runtime.receipts import Receipts
from pocketron.runtime.records.changes import StartChallenger
from pocketron.runtime.records.entries import decode_entry, encode_entry, encode_record
from pocketron.runtime.records.learn import Learn, Packed
from pocketron.runtime.sealing import digest
from pocketron.runtime.state_machine import StateMachine

M = "/v1/models/m"


@pytest.mark.parametrize(
    ("change", "named"), [({"kind": "forget"}, "forget"), ({"expires": 5}, "expires")]
)
def test_an_unknown_kind_or_field_is_named(change, named):
    stored = msgspec.msgpack.decode(encode_record(Learn(Packed([{"a": 1}]), [1])))
    assert decode_entry(encode_entry([msgspec.msgpack.encode(stored)]))[0].inputs.xs == [{"a": 1}]
    with pytest.raises(ValueError, match=f"does not know.*{named}.*upgrade"):
        decode_entry(encode_entry([msgspec.msgpack.encode(stored | change)]))


NEWER_MODEL = msgspec.msgpack.decode(saving.to_binary(Model(read_settings({})))) | {"version": 99}


@pytest.mark.parametrize(
    ("record", "named"),
    [
        ({"kind": "settings", "settings": {"patience": 3}}, "patience"),
        ({"kind": "settings", "settings": {"fields": {"a": "colour"}}}, "colour"),
        ({"kind": "challenger", "settings": {"use": "forest"}}, "forest"),
        (
            {"kind": "rollback", "checkpoint": "c", "model": msgspec.msgpack.encode(NEWER_MODEL)},
            "99",
        ),
    ],
)
def test_a_change_that_is_not_understood_stops_the_worker(record, named):
    with pytest.raises(ValueError, match=f"does not know.*{named}.*upgrade"):
        decode_entry(encode_entry([msgspec.msgpack.encode(record | {"time": "now"})]))


def test_a_challengers_record_holds_every_setting():
    record = StartChallenger.beside(read_settings({"pending_seconds": 5}), {"use": "blend"})
    assert record.settings == vars(read_settings({"pending_seconds": 5, "use": "blend"}))


def test_the_latest_keys_are_remembered_and_no_more(monkeypatch):
    monkeypatch.setattr(limits, "REMEMBERED_KEYS", 3)
    machine = StateMachine(Model(read_settings({})))

    def is_duplicate(key):
        return machine.apply(Learn(Packed([{}]), [1], None, digest(key), digest(b""))).duplicate

    assert not any(map(is_duplicate, [b"a", b"b", b"c", b"d"]))
    machine.keys = Receipts(machine.keys.pack(), len(next(iter(machine.keys.values()))))
    assert list(map(is_duplicate, [b"b", b"d", b"a"])) == [True, True, False]


def stored(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.db")) as database:
        return "".join(database.iterdump())


SECRET = "4111-1111"
REFUSED = {
    "third label": {"x": {"card": SECRET}, "y": "maybe"},
    "wrong kind": {"x": {"amount": SECRET}, "y": 1},
    "too large": {"x": {"amount": 1e31, "card": SECRET}, "y": 1},
    "last of a batch": [{"x": {"card": SECRET}, "y": 1}, {"x": {"amount": "much"}, "y": 0}],
    "spent key": {"x": {"card": SECRET}, "y": 1},
}


@pytest.mark.parametrize("worker", ["the same", "a fresh one", "one that lags"])
@pytest.mark.parametrize("fault", REFUSED)
def test_a_refused_body_is_not_stored(open_app, tmp_path, fault, worker):
    first, second, key = open_app(), open_app(), {"Idempotency-Key": "k"}
    first.put(M, json={"fields": {"amount": "number"}})
    if worker == "one that lags":
        second.get(M)
    samples = [{"x": {"amount": 1, "note": "kept"}, "y": y} for y in (0, 1)]
    first.post(f"{M}/learn", json=samples, headers=key).raise_for_status()
    http, headers = first if worker == "the same" else second, key if fault == "spent key" else {}
    assert http.post(f"{M}/learn", json=REFUSED[fault], headers=headers).status_code == 422
    assert b"kept".hex().upper() in stored(tmp_path)
    assert SECRET.encode().hex().upper() not in stored(tmp_path)


def test_a_worker_that_lags_refuses_nothing_that_the_model_takes_now(open_app):
    first, second = open_app(), open_app()
    second.post(f"{M}/learn", json={"x": {"a": 1}, "y": 1})
    first.delete(M)
    first.put(M, json={"fields": {"a": "category"}})
    assert second.post(f"{M}/learn", json={"x": {"a": "red"}, "y": 1}).json()["samples"] == 1
