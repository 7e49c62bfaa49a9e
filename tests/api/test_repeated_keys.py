import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocketron import InputError, PocketPerceptron
from pocketron.api import bodies, repeated_keys

M = "/v1/models/m"
GOOD = '{"x": {"a": 1, "b": 2}, "y": 1}'
NDJSON = {"Content-Type": "application/x-ndjson"}


@pytest.mark.parametrize(
    ("sample", "key"),
    [
        ('{"x": {"a": 1, "b": 2, "a": 3}, "y": 1}', "a"),
        ('{"x": {"a": 1, "b": 2, "\\u0061" : 3}, "y": 1}', "a"),
        ('{"x": {"a": 1, "b": 2}, "y": 1, "y": 0}', "y"),
        ('{"x": {"a": 1, "b": 2}, "y": 1, "w": 1, "w": 1}', "w"),
        ('{"x": {"a": 1, "c": [{"d": null, "d": null}]}, "y": 1}', "d"),
    ],
)
def test_a_sample_with_a_key_twice_is_refused_in_every_form(open_app, sample, key):
    http, many = open_app(), [GOOD] * 99 + [sample]
    http.post(f"{M}/learn", content=f"[{','.join([GOOD] * 20)}]")  # so that the shortcut is tried
    for reply in (
        http.post(f"{M}/learn", content=sample),
        http.post(f"{M}/learn", content=f"[{','.join(many)}]"),
        http.post(f"{M}/learn", content="\ufeff" + "\r\n".join(many), headers=NDJSON),
        http.post(f"{M}/learn", content="\n".join(many), headers=NDJSON),
        http.post(f"{M}/learn?label=y", content=sample),
    ):
        assert reply.status_code == 422 and f"the key '{key}' twice" in reply.json()["detail"]
    assert http.get(M).json()["counters"]["samples"] == 20


def test_so_is_any_other_body(open_app):
    http, twice = open_app(), '{"use": "pocket", "use": "average"}'
    http.put(M)
    export = PocketPerceptron().export().replace(b'"settings":{', b'"settings":{"use":"pocket",')
    for reply in (
        http.post(f"{M}/predict", content=f'{{"x": {twice}}}'),
        http.get(f"{M}/predict", params={"x": twice}),
        http.put(f"{M}2", content=twice),
        http.patch(M, content=twice),
        http.put(f"{M}/challenger", content=twice),
        http.post(f"{M}/rollback", content=twice),
        http.put(f"{M}2/import", content=export),
    ):
        assert reply.status_code == 422 and "the key 'use' twice" in reply.json()["detail"]


@pytest.mark.parametrize("count", [1, 5000])
def test_usual_bodies_skip_the_slow_check(monkeypatch, count):
    monkeypatch.setattr(repeated_keys, "search_for_repeated_keys", pytest.fail)
    x = {"at": "2026-03-01T09:30:00", "url": "https://a.example", "in": [{"b": None}], "c": "a: b"}
    body = json.dumps([{"x": x, "y": 0, "w": 2}] * count, indent=1).encode()
    assert len(bodies.read_samples(body, False).batch.labels) == count


texts = st.text('a:" \\', max_size=2)
# An object is a tuple of pairs, so that it can have a key twice.
values = st.recursive(
    st.none() | st.integers(0, 1) | texts,
    lambda it: st.lists(it, max_size=3) | st.lists(st.tuples(texts, it), max_size=3).map(tuple),
)


def written(value, colon):
    """Its text, and whether that has a key twice."""
    if not isinstance(value, list | tuple):
        return json.dumps(value), False
    is_object = isinstance(value, tuple)
    inner = [written(it[1] if is_object else it, colon) for it in value]
    repeats = any(twice for _, twice in inner)
    if not is_object:
        return f"[{','.join(text for text, _ in inner)}]", repeats
    pairs = (json.dumps(it[0]) + colon + text for it, (text, _) in zip(value, inner, strict=True))
    return f"{{{','.join(pairs)}}}", repeats or len(dict(value)) < len(value)


@given(values, st.sampled_from([":", " : ", "\n:", "\t:"]), st.sampled_from([0, 131_066, 131_068]))
def test_exactly_those_with_a_key_twice_are_refused(value, colon, padding):
    text, repeats = written(value, colon)
    data = b" " * padding + text.encode()
    if repeats:
        with pytest.raises(InputError, match="twice"):
            bodies.decode(data, msgspec.json.decode)
    else:
        assert bodies.decode(data, msgspec.json.decode) == json.loads(text)
