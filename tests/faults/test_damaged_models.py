"""Nothing unloadable is stored, and a damaged model can be rolled back."""

import math

import msgspec
import pytest

from pocketron.errors import InputError
from pocketron.runtime.records.learn import Learn
from pocketron.runtime.sealing import seal, unseal
from pocketron.store.opening import open_store
from tests.faults.asking import samples
from tests.faults.tampering import OnRedis, OnSqlite
from tests.support.servers import wait_until
from tests.support.turns import counts, take_all_turns

M = "/v1/models/m"


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path):
    if request.param == "sqlite":
        return OnSqlite(tmp_path)
    return OnRedis(request.getfixturevalue("start_redis")())


@pytest.fixture
def start_worker(store, open_app):
    return lambda: open_app(open_store(store.url, 30), checkpoints=0)


def learn(http, key, count=5):
    reply = http.post(f"{M}/learn", json=samples(count), headers={"Idempotency-Key": key})
    return reply.raise_for_status().json()


def roll_back(http, **to):
    reply = http.post(f"{M}/rollback", json=to or {"checkpoint": "good"})
    assert reply.status_code == 200, reply.text
    return reply.json()


def checkpoints(http):
    return http.get(f"{M}/checkpoints").raise_for_status().json()["checkpoints"]


def undo_samples(http):
    return [found["samples"] for found in checkpoints(http) if found["went_back_to"]]


def spent_keys(http):
    return "".join(key for key in "abcd" if learn(http, key)["duplicate"])


def spoil(model):
    model.learner.scoreboard.log_loss[:] = math.nan


def machine_of(http):
    return http.app.state.service.registry.queue("m").follower.machine


@pytest.fixture
def taught(start_worker):
    """The snapshot has the key a, and entries 2 to 6 are: b, the checkpoint, c, a setting, d."""
    http = start_worker()
    learn(http, "a")
    http.put(f"{M}/import?replace=true", content=http.get(f"{M}/export").content)
    learn(http, "b")
    http.put(f"{M}/checkpoints/good").raise_for_status()
    learn(http, "c")
    http.patch(M, json={"pending_seconds": 77}).raise_for_status()
    learn(http, "d")
    # Or in saving its summary it could meet the damage first, and keep its copy as a checkpoint.
    listings = http.app.state.service.registry.store.log.listings
    wait_until(lambda: not http.portal.call(listings)[0].behind, 10, "its summary")
    return http


def wrong_checksum(data):
    return data[:1] + bytes([data[1] ^ 1]) + data[2:]


def inconsistent(data):
    return seal(bytes(unseal(data)).replace(b"scoreboard", b"scorebored"))


DAMAGE = {
    "snapshot does not load": (None, inconsistent, "abcd", []),
    "snapshot fails its checksum": (None, wrong_checksum, "abcd", []),
    "snapshot is cut short": (None, lambda data: data[:99], "bcd", []),
    "snapshot is missing": (None, lambda _: None, "bcd", []),
    "log lost its start": (1, lambda _: None, "abcd", [20]),
    "entry fails its checksum": (4, wrong_checksum, "abd", [15]),
    "entry is missing": (4, lambda _: None, "abd", [15]),
}


@pytest.mark.parametrize(("entry", "change", "spent", "kept"), DAMAGE.values(), ids=DAMAGE)
def test_a_rollback_mends_damage_and_keeps_what_can_be_read(
    store, taught, start_worker, entry, change, spent, kept
):
    if entry:
        store.change_entry("m", entry, change)
    else:
        store.change_snapshot("m", change)
    http = start_worker()
    assert http.get(M).json()["code"] == "damaged"
    assert [found["name"] for found in checkpoints(http)] == ["good"]

    state = roll_back(http, samples=12)
    assert (state["counters"]["samples"], state["config"]["pending_seconds"]) == (10, 77)
    assert undo_samples(http) == kept
    assert http.get(f"{M}/history").json()["changes"][-1]["change"] == "rollback"
    assert spent_keys(start_worker()) == spent
    assert taught.get(f"{M}/export").content == http.get(f"{M}/export").content


@pytest.mark.parametrize("cure", ["rollback", "import"])
@pytest.mark.parametrize("change", [inconsistent, wrong_checksum])
def test_the_ids_that_wait_still_get_their_turns(store, start_worker, change, cure):
    def ask(http, ids):
        http.post(f"{M}/predict", json=[{"id": id_, "x": {"a": id_}} for id_ in ids])

    http = start_worker()
    http.put(M, json={"classes": [0, 1], "default_label": 0})
    ask(http, range(10))
    take_all_turns(http)
    ask(http, range(10, 20))
    export = http.get(f"{M}/export").content
    http.put(f"{M}/import?replace=true", content=export)  # which writes a snapshot
    ask(http, range(20, 30))
    http.post(f"{M}/learn", json={"id": 12, "y": 1}).raise_for_status()
    http.put(f"{M}/checkpoints/good").raise_for_status()
    store.change_snapshot("m", change)
    http = start_worker()
    assert http.get(M).json()["code"] == "damaged"

    if cure == "rollback":
        roll_back(http)
    else:
        http.put(f"{M}/import?replace=true", content=export).raise_for_status()
    ask(http, [30])
    take_all_turns(http)
    assert counts(http) == (31, [30, 1])


@pytest.mark.parametrize("entry", [None, 6])
def test_positions_in_sources_and_labelled_ids_outlast_the_damage(store, start_worker, entry):
    def consume(http, position):
        options = {"source": "s", "position": position} | (
            {"after": position - 1} if position else {}
        )
        return http.post(f"{M}/learn", params=options, json=samples(2))

    def label(http):
        return (
            http.post(f"{M}/learn", json={"id": "i", "y": 1}).raise_for_status().json()["learned"]
        )

    http = start_worker()
    consume(http, 0).raise_for_status()
    http.put(f"{M}/checkpoints/good").raise_for_status()
    http.post(f"{M}/predict", json={"id": "i", "x": {"height": 1}}).raise_for_status()
    assert label(http) == 1
    for position in (1, 2, 3):
        consume(http, position).raise_for_status()
    if entry:
        store.change_entry("m", entry, wrong_checksum)
    else:
        store.change_snapshot("m", lambda _: None)

    http = start_worker()
    assert roll_back(http)["sources"] == {"s": 3}
    assert (label(http), consume(http, 3).status_code, consume(http, 4).status_code) == (
        0,
        409,
        200,
    )


def test_a_worker_that_holds_a_lost_model_keeps_its_keys(start_redis, open_app):
    redis = start_redis()
    http = open_app(open_store(redis.url, 30))
    learn(http, "a")
    redis.client.flushall()
    [rescued] = checkpoints(http)
    assert roll_back(http, checkpoint=rescued["name"])["counters"]["samples"] == 5
    assert spent_keys(http) == "a"


def test_a_worker_that_has_not_met_the_damage_mends_it_too(store, taught, start_worker):
    store.change_entry("m", 4, wrong_checksum)
    roll_back(taught)
    assert spent_keys(start_worker()) == "abcd"


@pytest.mark.parametrize("error", [ZeroDivisionError, InputError])
def test_a_record_that_fails_on_replay_is_passed_over(
    store, taught, start_worker, monkeypatch, error
):
    """One that crashes was never acknowledged. One that only a stand-in refuses was."""
    apply = Learn.apply

    def fail_on_seven(record, machine):
        if len(record.labels) == 7:
            raise error("private")
        return apply(record, machine)

    if error is InputError:
        learn(taught, "seven", 7)
        store.change_snapshot("m", inconsistent)
    monkeypatch.setattr(Learn, "apply", fail_on_seven)
    if error is ZeroDivisionError:
        headers = {"Idempotency-Key": "seven"}
        assert taught.post(f"{M}/learn", json=samples(7), headers=headers).status_code == 500
        detail = taught.get(M).json()["detail"]
        assert "entry 7 of its log cannot be replayed" in detail
        assert "private" not in detail

    http = start_worker()
    assert roll_back(http)["counters"]["samples"] == 10
    assert undo_samples(http) == ([] if error is InputError else [20])
    assert spent_keys(taught) == "abcd"
    monkeypatch.undo()
    assert learn(http, "seven", 7)["duplicate"] == (error is InputError)


@pytest.mark.parametrize("part", ["log", "snapshot", "held"])
def test_a_redis_key_that_was_written_over_is_mended(start_redis, open_app, part):
    store = OnRedis(start_redis())
    http = open_app(open_store(store.url, 30))
    learn(http, "a")
    http.put(f"{M}/checkpoints/good").raise_for_status()
    store.client.set(store.key("m", part), "text")
    store.client.hset(store.key("m", "checkpoints"), "garbled", "{")
    assert roll_back(http)["counters"]["samples"] == 5
    assert learn(open_app(open_store(store.url, 30)), "b")["samples"] == 10


def newer_format(data):
    return b"\x63" + data[1:]


def unknown_record(data):
    return seal(msgspec.msgpack.encode([{"kind": "unheard of"}]), data[0])


def newer_version(data):
    return seal(msgspec.msgpack.encode(msgspec.msgpack.decode(unseal(data)) | {"version": 99}))


@pytest.mark.parametrize("change", [newer_format, unknown_record, newer_version])
def test_what_a_newer_release_wrote_is_not_rolled_over(store, taught, start_worker, change):
    if change is newer_version:
        store.change_snapshot("m", change)
    else:
        store.change_entry("m", 4, change)
    before = store.contents("m")
    reply = start_worker().post(f"{M}/rollback", json={"checkpoint": "good"})
    assert (reply.status_code, store.contents("m")) == (409, before)
    assert "upgrade this worker" in reply.json()["detail"]


def test_a_model_that_would_not_load_is_never_stored(store, open_app, monkeypatch, caplog):
    http = open_app(open_store(store.url, 30))
    learn(http, "a")
    http.put(f"{M}/checkpoints/good").raise_for_status()
    learn(http, "b")
    http.put(f"{M}/checkpoints/later").raise_for_status()
    spoil(machine_of(http).model)
    monkeypatch.setattr("pocketron.runtime.upkeep.snapshots.SNAPSHOT_AFTER_BYTES", 1)
    learn(http, "c", 5000)
    wait_until(lambda: {"snapshot failed", "checkpoint failed"} <= {*caplog.messages}, 10)
    reply = http.put(f"{M}/checkpoints/good")
    assert reply.status_code == 409
    assert "cannot be loaded" in reply.json()["detail"]
    assert open_app(open_store(store.url, 30), checkpoints=0).get(M).status_code == 200

    assert roll_back(http)["counters"]["samples"] == 5
    found = {found["name"]: found["abandoned"] for found in checkpoints(http)}
    assert found == {"good": False, "later": True}
