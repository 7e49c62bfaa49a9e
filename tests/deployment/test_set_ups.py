"""Ordinary set-ups work, and wrong ones name their cause."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pocketron import Client, InputError
from pocketron.api import metrics_folder
from pocketron.store.opening import open_store
from pocketron.store.redis.errors import PERMISSIONS
from tests.support.servers import free_port, patched, wait_until

M = "/v1/models/m"
SAMPLE = {"x": {"a": 1}, "y": 1}
MANUAL = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
RULES = re.search(r"^~pocketron.*", MANUAL, re.MULTILINE)[0].split()


@pytest.mark.parametrize(
    ("option", "cure"), [("ssl=true", "rediss://"), ("soket_timeout=1", "spelling")]
)
def test_an_unknown_option_of_the_store_is_refused_at_start(option, cure):
    open_store("rediss://host?ssl_ca_certs=file&db=1")
    with pytest.raises(InputError, match=f"'{option.partition('=')[0]}'.*{cure}"):
        open_store(f"redis://host?{option}")


@pytest.mark.parametrize("kind", ["redis", "redis-6.2", "valkey"])
def test_the_manuals_permissions_suffice_and_a_missing_one_is_named(
    start_redis, start_server, kind
):
    redis = start_redis(kind=kind)
    redis.client.execute_command("ACL", "SETUSER", "u", "on", ">p", *RULES[:-3])
    server = start_server(store=redis.url.replace("://", "://u:p@"))
    with Client(server.url, retry_seconds=0) as client:
        client.create("m", fields={"padding": "ignore"})
        client.learn("m", [SAMPLE, {"x": {"padding": " " * 2**21}, "y": 1}])
        client.predict("m", {}, id="i")
        client.learn("m", [{"id": "i", "y": 0}])
        client.checkpoint("m", "c")
        client.rollback("m", "c")
        client.import_("m", client.export("m"), replace=True)
        assert client.pending("m")["waiting"] == 0
        client.delete("m")
    redis.client.execute_command("ACL", "SETUSER", "u", "-xadd")
    detail = server.http.post(f"{M}/learn", json=SAMPLE).json()["detail"]
    assert "refused a command" in detail
    assert PERMISSIONS in detail
    assert PERMISSIONS.split() == RULES[:-3]
    assert "store was not checked" in server.output
    assert "+info +config|get" in server.output


def test_a_redis_that_is_too_old_is_named_at_start(start_redis, start_server):
    newer = "from pocketron.store.redis import set_up; set_up.OLDEST_VERSION = 7, 0"
    server = start_server(store=start_redis(kind="redis-6.2").url, command=patched(newer))
    wait_until(lambda: "store is too old" in server.output)
    assert re.search(r"Redis is 6\.2.*upgrade to 7\.0", server.output)


def test_it_says_which_sqlite_file_it_uses(start_server):
    server = start_server(store="sqlite:///./models.db")
    assert f"Store: SQLite at {server.folder}/models.db" in server.output
    assert open_store("sqlite:///models.db").description == "SQLite at /models.db"


@pytest.mark.skipif(sys.platform != "linux", reason="systemd runs only on Linux")
def test_the_folder_of_counters_has_the_lock_that_keeps_systemds_cleaner_off(monkeypatch):
    monkeypatch.setenv(metrics_folder.VARIABLE, "")
    with metrics_folder.shared_folder():
        taking = ["flock", "--nonblock", os.environ[metrics_folder.VARIABLE], "true"]
        assert subprocess.run(taking).returncode == 1


def test_a_certificate_that_is_not_trusted_is_named(start_redis, start_server, tmp_path):
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    making = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [*making.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    tls = {"port": port, "cert-file": certificate, "key-file": key, "auth-clients": "no"}
    start_redis(*(str(it) for name, value in tls.items() for it in (f"--tls-{name}", value)))
    url = f"rediss://127.0.0.1:{port}"
    assert "not trusted" in start_server(store=url).http.get("/readyz").json()["detail"]
    assert start_server(store=f"{url}?ssl_ca_certs={certificate}").http.get("/readyz").is_success


def test_requests_with_no_body_take_no_room_and_time_out(start_server):
    server = start_server(
        command=patched(
            "from pocketron import limits; limits.QUEUE_REQUESTS = 3",
            "from pocketron.api import load; load._BODY_PATIENCE_SECONDS = 2",
        )
    )
    silent = [socket.create_connection(("127.0.0.1", server.port), 20) for _ in range(8)]
    for connection in silent:
        connection.sendall(
            f"POST {M}/learn HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n".encode()
        )
    assert server.http.post(f"{M}/learn", json=SAMPLE).status_code == 200
    for connection in silent:
        with connection:
            assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_the_key_goes_to_no_proxy_for_a_loopback_address(server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")
    for name in ("NO_PROXY", "no_proxy", "http_proxy"):
        monkeypatch.delenv(name, raising=False)
    with Client(server.url, "key", retry_seconds=0) as client:
        assert isinstance(client.models(), list)


@pytest.mark.parametrize("allowed", ["", "https://a.example, https://shop.example"])
def test_a_page_on_an_allowed_origin_may_predict(open_app, allowed):
    http, origin = open_app(allowed_origins=allowed), {"Origin": "https://shop.example"}
    http.put(M)
    reply = http.post(f"{M}/predict", json={"x": {}}, headers=origin)
    assert ("access-control-allow-origin" in reply.headers) == bool(allowed)
    assert http.post(f"{M}/learn", json=SAMPLE, headers=origin).status_code == 403


def test_no_address_is_absolute_so_a_proxy_may_add_a_prefix(open_app):
    http = open_app()
    assert http.get("/v1/models/", follow_redirects=False).json() == {"models": []}
    assert http.get("/openapi.json").json()["servers"] == [{"url": "."}]
