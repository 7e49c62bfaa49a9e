"""What the logs hold. test_access.py checks that keys and passwords stay out of them."""

import json
import logging

import pytest

from pocketron.api.logs import LineFormatter
from pocketron.runtime.events import log_crash, log_event

FORGERY = 'x"\r\n2030-01-01T00:00:00.000+00:00 info    model deleted\u2028\x85\x1b[2J'


def lines(caplog, as_json):
    return [LineFormatter(as_json).format(record) for record in caplog.records]


@pytest.mark.parametrize("as_json", [False, True])
def test_no_text_can_start_a_line_or_steer_a_terminal(caplog, as_json):
    log_event(FORGERY, logging.ERROR, detail=FORGERY)
    (line,) = lines(caplog, as_json)
    assert line.isprintable()


def test_a_json_line_keeps_its_facts_whole(caplog):
    log_event("model damaged", logging.ERROR, detail=FORGERY)
    (event,) = map(json.loads, lines(caplog, as_json=True))
    assert list(event) == ["time", "level", "event", "detail", "worker"]
    assert (event["level"], event["event"], event["detail"]) == ("error", "model damaged", FORGERY)


@pytest.mark.parametrize("as_json", [False, True])
def test_a_crash_is_logged_without_its_message(caplog, as_json):
    try:
        float("sample-secret")
    except ValueError as error:
        log_crash(error)
        logging.getLogger("uvicorn.error").exception("Exception in ASGI application")
    ours, theirs = lines(caplog, as_json)
    assert "test_logs.py:" in ours
    assert "ValueError" in theirs
    assert "secret" not in ours + theirs


def test_no_sample_is_logged_whether_learned_refused_or_in_an_address(start_server):
    server, model = start_server(log_format="json", log_level="debug"), "/v1/models/m"
    replies = [
        server.http.post(f"{model}/learn", json={"x": {"secret": 1}, "y": "secret"}),
        server.http.post(f"{model}/learn", json={"x": {"secret": 1e300}, "y": "secret"}),
        server.http.post(f"{model}/predict", json={"x": {"a": "secret"}, "id": "secret"}),
        server.http.get(f"{model}/predict?x.a=secret"),
        server.http.put("/v1/models/secret%0Amodel%20deleted"),
    ]
    assert [reply.is_success for reply in replies] == [True, False, True, True, False]
    server.stop()
    logged = [json.loads(line) for line in server.output.splitlines() if line.startswith("{")]
    assert "model created" in [each["event"] for each in logged]
    assert "secret" not in server.output.replace(str(server.folder), "")
