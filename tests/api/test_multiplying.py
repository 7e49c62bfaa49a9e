"""A small request must not multiply into a large job. Memory is traced, since time would vary."""

import io
import tracemalloc
from contextlib import contextmanager

import pyarrow as pa
import pytest

from pocketron import InputError, PocketPerceptron, limits
from pocketron.errors import TooLargeError
from pocketron.learning.features import lazy

M = "/v1/models/m"
LONG = "n" * 50_000
OPTIONS = [{"offer": place} for place in range(1000)]
TIMES = {"from": "2026-01-01T10:00:00Z", "to": "2026-01-02T10:00:00Z"}
NAMED = {
    "list": {LONG: [1] * 9000},
    "object": {LONG: {str(place): 1 for place in range(9000)}},
    "nested": {"a": [{LONG: [[None]] * 9000 + [1]}]},
}


@contextmanager
def within(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * limits.MIB
    finally:
        tracemalloc.stop()


def served(open_app, x, **settings):
    http = open_app()
    http.put(M, json=settings).raise_for_status()
    for row in range(8):
        http.post(f"{M}/learn", json={"x": x, "y": row % 2}).raise_for_status()
    return http


@pytest.mark.parametrize("x", NAMED.values(), ids=NAMED)
@pytest.mark.parametrize("fields", [{}, {"card": "entity"}], ids=["plain", "entities"])
def test_a_long_name_is_not_copied_for_each_item(open_app, x, fields):
    http = served(open_app, {"card": "c"}, fields=fields)
    model = PocketPerceptron(fields=fields)
    model.learn_one({"card": "c"}, 1)
    bodies = {"predict": {}, "learn": {"y": 1}, "choose": {"id": 1, "options": [{"b": 1}]}}
    with within(40):
        for route, rest in bodies.items():
            assert "256 bytes" in http.post(f"{M}/{route}", json={"x": x} | rest).json()["detail"]
        with pytest.raises(InputError, match="256 bytes"):
            model.predict_one(x)


def test_a_long_name_with_only_gaps_is_still_taken():
    model = PocketPerceptron()
    model.learn_one({"a": 1, LONG: {"b": None, "c": "", "d": ""}}, 1)  # a stored log may hold it
    assert [*model.state()["fields"]] == ["a"]


def test_refused_names_are_not_kept():
    model = PocketPerceptron()
    model.learn_one({"a": 1}, 1)
    with within(5):
        for number in range(300):
            with pytest.raises(InputError):
                model.predict_one({f"{LONG}{number}": 1})


def test_an_arrow_columns_name_is_checked_once(open_app):
    table = pa.table({LONG: pa.nulls(100, pa.float64()), "y": [1] * 100})
    with pa.ipc.new_stream(body := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    headers = {"Content-Type": "application/vnd.apache.arrow.stream"}
    reply = open_app().post(f"{M}/learn?label=y", content=body.getvalue(), headers=headers)
    assert "256 bytes" in reply.json()["detail"]


@pytest.mark.parametrize(
    "x",
    [{f"f{place}": None for place in range(5000)}, {"a": [1] * 5000}, {"note": "word " * 50_000}],
    ids=["gaps", "list", "text"],
)
@pytest.mark.parametrize("fields", [{}, {"card": "entity"}], ids=["two times", "entities"])
def test_x_is_measured_before_it_is_read_for_each_option(open_app, x, fields):
    http, model = served(open_app, TIMES, fields=fields), PocketPerceptron(fields=fields)
    model.learn_one(TIMES, True)
    with within(20):
        reply = http.post(f"{M}/choose", json={"id": 1, "x": x, "options": OPTIONS})
        with pytest.raises(TooLargeError):
            model.choose_one(x, OPTIONS)
    assert reply.status_code == 413


def test_the_histories_of_all_visits_count_together(open_app):
    fields = {f"e{place}": "entity" for place in range(16)}
    http = served(open_app, dict.fromkeys([*fields, *"abcdefgh"], 1), fields=fields)
    visits = [{"id": row, "options": [{}] * 1000} for row in range(20)]
    assert http.post(f"{M}/choose", json=visits).status_code == 413


def test_rows_with_their_histories_are_not_all_held_at_once(monkeypatch):
    monkeypatch.setattr(lazy, "AT_ONCE", 20)
    fields = {f"e{place}": "entity" for place in range(16)}
    whole, parts = PocketPerceptron(fields=fields), PocketPerceptron(fields=fields)
    xs = [dict.fromkeys(fields, row % 50) for row in range(400)]
    ys = [row % 50 < 9 for row in range(400)]
    for model in whole, parts:
        model.learn_one(xs[0] | dict.fromkeys("abcdefgh", 1.5), True)
    for start in range(0, 400, 20):
        parts.learn_many(xs[start : start + 20], ys[start : start + 20])
    with pytest.raises(InputError, match="index 305"):
        whole.learn_many([*xs[:305], {LONG: 1}, *xs[306:]], ys)
    with within(5):
        whole.learn_many(xs, ys)
    assert whole.weights == parts.weights


def test_empty_samples_get_no_room_for_a_wide_layout():
    model, x = PocketPerceptron(), {f"f{place}": 0.5 for place in range(2000)}
    for row in range(250):
        model.learn_one(x, row % 2)
    with within(100):
        assert len(model.predict_many([{}] * 10_000)) == 10_000
    assert len(model.predict_many([x] * 2500)) == 2500  # more than the room holds


@pytest.mark.parametrize("ids", [False, True])
def test_names_in_a_reply_are_bounded(open_app, monkeypatch, ids):
    http = served(open_app, known := {"k" * 250: [0.5] * 200})
    monkeypatch.setattr(limits, "REQUEST_BYTES", 100_000)
    monkeypatch.setattr(limits, "REPLY_CONTRIBUTIONS", 5000)

    def ask(x, query=""):
        rows = [{"x": x} | ({"id": f"{query}{row}"} if ids else {}) for row in range(30)]
        return http.post(f"{M}/predict{query}", json=rows)

    assert ask(known, "?explain=true").status_code == 413
    assert http.get(f"{M}/pending").json()["waiting"] == 0
    for query in "", "?explain=true":
        reply = ask({"u" * 250: [0.5] * 200}, query)
        assert len(reply.content) < 120_000
        assert all(row["unknown_fields"] for row in reply.json())
