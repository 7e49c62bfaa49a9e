import json
import logging
import re
import shlex
import subprocess

import pytest

from pocketron.api import server as serving
from tests.support.servers import POCKETRON, clean_environment


def test_it_says_where_it_is_and_gives_a_line_that_works(server):
    assert f"Pocketron is at {server.url}" in server.output
    assert f"Store: SQLite at {server.folder.resolve()}/pocketron-data/" in server.output
    curl, url, flag, body = shlex.split(re.search(r"Try: +(.*)", server.output)[1])
    assert (curl, flag, server.http.post(url, content=body).json()["learned"]) == ("curl", "-d", 1)
    server.http.delete(url.removesuffix("/learn"))


def test_logs_are_json_lines_on_request(start_server):
    server = start_server(log_format="json")
    server.http.put("/v1/models/m")
    server.http.delete("/v1/models/m")
    assert server.stop() == 0
    events = [json.loads(line) for line in server.output.splitlines()[3:]]
    assert [(event["event"], event.get("model")) for event in events] == [
        ("worker started", None),
        ("model created", "m"),
        ("model deleted", "m"),
        ("worker stopped", None),
    ]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({}, "cannot listen on 127.0.0.1"),
        ({"POCKETRON_STORE": "mysql://db"}, "POCKETRON_STORE must start with"),
        ({"POCKETRON_PENDING_SECONDS": "1h"}, "POCKETRON_PENDING_SECONDS cannot be used"),
    ],
)
def test_a_start_that_cannot_work_says_why(server, tmp_path, variables, message):
    command, environment = [*POCKETRON, "serve", "--port", str(server.port)], clean_environment()
    result = subprocess.run(
        command, cwd=tmp_path, env=environment | variables, capture_output=True, text=True
    )
    assert result.returncode != 0
    assert message in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("host", "is_open", "warns"),
    [("0.0.0.0", True, True), ("0.0.0.0", False, False), ("localhost", True, False)],
)
def test_listening_beyond_loopback_without_keys_is_warned_of(caplog, host, is_open, warns):
    with caplog.at_level(logging.WARNING, "pocketron"):
        serving.warn_if_exposed(host, is_open)
    assert ("no keys are set" in caplog.text) == warns
