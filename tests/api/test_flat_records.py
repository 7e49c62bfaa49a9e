import gzip
import json

import pytest

from pocketron import PocketPerceptron, limits

M = "/v1/models/m"
RECORDS = [{"amount": 12, "fraud": False}, {"amount": 950, "shop": "a", "fraud": True}]
GZIP = {"Content-Encoding": "gzip"}


@pytest.mark.parametrize("form", ["one by one", "array", "lines", "gzip"])
def test_flat_records_are_learned_as_samples_are(http, form):
    lines, model = [json.dumps(record) for record in RECORDS], PocketPerceptron()
    bodies, headers = {
        "one by one": (lines, {}),
        "array": ([json.dumps(RECORDS)], {}),
        "lines": (["\n".join(lines)], {"Content-Type": "application/x-ndjson"}),
        "gzip": ([gzip.compress(json.dumps(RECORDS).encode())], GZIP),
    }[form]
    for body in bodies:
        http.post(f"{M}/learn?label=fraud", content=body, headers=headers).raise_for_status()
    model.learn_many([{"amount": 12}, {"amount": 950, "shop": "a"}], [False, True])
    assert http.get(f"{M}/export").content == model.export()


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (
            json.dumps([RECORDS[0], {"amount": 1}]),
            {},
            422,
            "(index 1): the record has no label 'fraud'",
        ),
        (b"[7]", {}, 422, "no label"),
        (b"{}", GZIP, 400, "not valid gzip"),
        (b"{}", {"Content-Encoding": "br"}, 400, "'br'"),
        (gzip.compress(b" " * (limits.REQUEST_BYTES + 1)), GZIP, 413, "16 MiB"),
    ],
    ids=["unlabelled", "no object", "not gzip", "brotli", "too large unpacked"],
)
def test_a_bad_body_is_refused_by_name(open_app, body, headers, status, cause):
    reply = open_app().post(f"{M}/learn?label=fraud", content=body, headers=headers)
    assert (reply.status_code, cause in reply.json()["detail"]) == (status, True)
