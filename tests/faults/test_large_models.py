"""A large model's work comes in bounded steps, and its failures stay its own."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pocketron import PocketPerceptron
from tests.faults.asking import export, fresh_prediction, learn, samples, try_to_learn
from tests.support.servers import patched, wait_until

MIB = 1 << 20
L = "/v1/models/large"
PATIENT = {"store_timeout_seconds": 30, "log_level": "debug"}
pytestmark = pytest.mark.filterwarnings("ignore::pocketron.InputWarning")
PADDED = {"x": {"padding": " " * (MIB // 2)}, "y": 0}


@pytest.fixture(scope="module")
def large():
    """The export of a model whose snapshot has about 18 MB."""
    model = PocketPerceptron(multiclass=True, classes=[*range(32)], fields={"padding": "ignore"})
    for start in range(0, 9000, 100):
        model.learn_one({"tag": [*map(str, range(start, start + 100))]}, start // 100 % 32)
    return model.export()


def swell_until(server, event):
    def swell():
        server.http.post(f"{L}/learn", json=PADDED).raise_for_status()
        return f'{event}  model="large"' in server.output

    wait_until(swell, 60, event)


def test_it_is_imported_saved_and_rolled_back_whole(store_url, start_server, large):
    first, second = (start_server(store=store_url, **PATIENT) for _ in range(2))
    cut_short = first.http.put(f"{L}/import", content=large[:-1])
    assert (cut_short.status_code, cut_short.json()["code"]) == (400, "malformed")
    assert first.http.put(f"{L}/import", content=large).json()["counters"]["samples"] == 90
    assert export(second, "large").content == large
    first.http.put(f"{L}/checkpoints/kept").raise_for_status()
    swell_until(first, "snapshot saved")
    first.http.post(f"{L}/rollback", json={"checkpoint": "kept"}).raise_for_status()
    for server in (second, first.restart()):
        assert PocketPerceptron.from_export(export(server, "large").content).export() == large


def test_no_command_to_redis_is_large(start_redis, start_server, large):
    redis = start_redis("--proto-max-bulk-len", MIB, "--client-query-buffer-limit", 2 * MIB)
    server = start_server(store=redis.url, **PATIENT)
    server.http.put(f"{L}/import", content=large).raise_for_status()
    server.http.put(f"{L}/checkpoints/kept").raise_for_status()
    server.http.post(f"{L}/rollback", json={"checkpoint": "kept"}).raise_for_status()
    wait_until(lambda: "snapshot saved" in server.output)

    value = redis.client.hget("pocketron:{large}:held", "snapshot").decode()
    server.kill()
    redis.client.hdel(f"pocketron:{{large}}:pieces:{value}", 3)
    assert "its snapshot lacks a piece" in server.start().http.get(L).json()["detail"]
    assert server.http.delete(L).status_code == 204
    assert redis.client.keys() == [b"pocketron:{large}:generation"]  # the mark of the delete


def test_a_snapshot_that_does_not_fit_is_named_and_not_sent(start_redis, start_server, large):
    redis = start_redis()
    server = start_server(store=redis.url, checkpoints=0, **PATIENT)
    server.http.put(f"{L}/import", content=large).raise_for_status()
    # Too little for the snapshot, but ample for the log that makes one due, a quarter of its size.
    redis.client.config_set("maxmemory", redis.client.info()["used_memory"] + 15 * MIB)
    swell_until(server, "snapshot failed")
    assert "too full" in server.output

    received = redis.client.info()["total_net_input_bytes"]
    for _ in range(20):
        assert try_to_learn(server, "small", samples(1)).status_code == 200
    assert redis.client.info()["total_net_input_bytes"] - received < MIB
    assert server.http.put(f"{L}/checkpoints/kept").status_code == 503
    assert server.http.get("/readyz").status_code == 200

    redis.client.config_set("maxmemory", 0)
    swell_until(server, "snapshot saved")


def test_stalled_readers_take_turns_and_are_dropped(start_server, large):
    command = patched(
        "from pocketron.api import load, replies",
        "load._LARGE_AT_ONCE, load._TURN_PATIENCE_SECONDS = 1, 0.1",
        "replies._READER_PATIENCE_SECONDS = 3",
    )
    server = start_server(command=command, **PATIENT)
    learn(server, "small", samples(1))
    server.http.put(f"{L}/import", content=large).raise_for_status()
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect(("127.0.0.1", server.port))
        stalled.sendall(f"GET {L}/export HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert stalled.recv(12) == b"HTTP/1.1 200"
        assert "large exports" in server.http.get(f"{L}/export").json()["detail"]
        assert export(server, "small").status_code == 200
        assert (
            wait_until(lambda: (it := export(server, "large")).is_success and it).content == large
        )
        assert len(stalled.makefile("rb").read()) < len(large)


def test_an_import_takes_no_room_from_samples(server, name):
    head = f"PUT {L}/import HTTP/1.1\r\nHost: localhost\r\nContent-Length: {200 * MIB}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", server.port)) as importer:
        importer.sendall(head.encode() + b" " * (100 * MIB))
        assert try_to_learn(server, name, samples(5000)).status_code == 200


def test_a_model_can_be_deleted_from_a_full_disk_to_make_room(start_server, tmp_path):
    """The disk is a small file system that only the server sees."""
    apart = ["unshare", "--map-root-user", "--mount"]
    if sys.platform != "linux" or subprocess.run([*apart, "true"]).returncode:
        pytest.skip("this user cannot mount a file system")
    mount = ["sh", "-c", 'mount -t tmpfs -o size=48m none "$0" && exec "$@"', tmp_path]
    command = [*apart, *mount, *patched()]
    server = start_server(store=f"sqlite://{tmp_path}/store.db", command=command, **PATIENT)
    learn(server, "small", samples(1))
    learn(server, "large", samples(1))
    for size in (1000, 10, 1):
        status = 200
        while status == 200:
            asked = [{"id": os.urandom(8).hex(), "x": {"a": "a" * 900}} for _ in range(size)]
            status = server.http.post(f"{L}/predict", json=asked).status_code
    assert status == 429  # waiting ids leave some room, so another program takes the rest
    filler = Path(f"/proc/{server.process.pid}/root{tmp_path}/filler")
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(48 << 20))
    learned = 1
    while (reply := try_to_learn(server, "small", samples(5000))).is_success:
        learned += 5000  # the journal has room of its own
    assert "full" in reply.json()["detail"]

    assert server.http.delete(L).status_code == 204
    assert server.http.put(L, json={}).status_code == 201  # which waits for the last id to go
    assert learn(server, "small", samples(5000))["samples"] == learned + 5000
    assert fresh_prediction(server, "small")["samples"] == learned + 5000
