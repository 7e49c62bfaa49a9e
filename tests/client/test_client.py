"""The client against a real server, and behind a proxy that fails on cue."""

import copy
import math
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
from river import base, compose, datasets, evaluate, metrics

from pocketron import Client, PocketPerceptron, errors

PHISHING = list(datasets.Phishing())


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def proxy(server):
    """Each request takes the next of `faults`: a status to answer with, or "lose the reply"."""

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            relay.requests.append(self.command)
            fault = relay.faults.pop(0) if relay.faults else None
            if isinstance(fault, int):
                return self.answer(fault, "text/html", b"<h1>Not from Pocketron</h1>")
            headers = {k: v for k, v in self.headers.items() if k != "Host"}
            reply = server.http.request(self.command, self.path, content=body, headers=headers)
            if fault is None:
                self.answer(reply.status_code, reply.headers.get("Content-Type", ""), reply.content)
            return None

        def answer(self, status, kind, body):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Retry-After", str(relay.retry_after))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_DELETE = handle_any

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as relay:
        relay.faults, relay.requests, relay.retry_after = [], [], 0
        threading.Thread(target=relay.serve_forever, args=(0.01,)).start()
        with Client(f"127.0.0.1:{relay.server_port}") as relay.client:
            yield relay
        relay.shutdown()


def count(client, name):
    return client.state(name)["counters"]["samples"]


def test_a_stream_in_batches_gives_the_classs_model(client, name):
    result = client.learn(name, iter(PHISHING), batch_size=300)
    model = PocketPerceptron()
    for x, y in PHISHING:
        model.learn_one(x, y)
    assert (result.learned, result.samples) == (1250, 1250)
    assert client.weights(name, use="current")["weights"] == model.weights
    xs = [x for x, _ in PHISHING[:25]]
    predictions = client.predict_many(name, xs, batch_size=10)
    assert [each["label"] for each in predictions] == list(map(model.predict_one, xs))
    assert client.predict(name, xs[0], explain=True) == model.explain_one(xs[0])


def test_samples_come_in_the_forms_that_python_has(client, name):
    client.create(name, scale=False, use="current", fit_bias=False)
    samples = [
        (np.array([1.0, np.nan]), np.bool_(True)),
        ({"a": np.float32(2), "b": None}, True, 0.5),
        {"x": pd.Series({"c": 3.0, "d": pd.NA}), "y": np.int64(1)},
        [{np.str_("e"): np.float64(4), 5: 1}, True],
    ]
    assert client.learn(name, samples).learned == 4
    assert client.weights(name)["weights"] == {"0": 1, "a": 1, "c": 3, "e": 4, "5": 1}


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (({"a": "tall"}, 1), "field 'a'"),
        (({"a": 1}, 2), "multiclass"),
        (({"a": math.inf}, 1), "field 'a' is inf"),
        ((np.array([-np.inf]), 1), "is -inf"),
        (({"a": object()}, 1), "has no form in JSON"),
        (({"a": 1}, 1, math.nan), "'w'"),
    ],
)
def test_a_refused_sample_is_named_and_all_before_it_are_learned(client, name, bad, reason):
    client.create(name, fields={"a": "number"})
    good = [({"a": at}, at % 2) for at in range(25)]
    with pytest.raises(errors.InputError, match=r"^sample 26 \(index 25\): ") as refusal:
        client.learn(name, [*good, bad, *good], batch_size=10)
    assert reason in refusal.value.reason
    assert (refusal.value.index, count(client, name)) == (25, 25)
    with pytest.raises(errors.InputError):
        client.learn_batch(name, [*good, bad])
    assert count(client, name) == 25


def test_a_slow_producer_does_not_wait_for_a_full_batch(client, name):
    def producer():
        time.sleep(0.02)
        yield {"a": 1}, 0
        assert count(client, name) == 1
        yield {"a": 2}, 1
        raise RuntimeError("the source failed")

    with pytest.raises(RuntimeError, match="the source failed"):
        client.learn(name, producer(), batch_seconds=0.01)
    assert count(client, name) == 2


def test_late_labels(client, name):
    client.create(name)
    client.predict(name, {"a": 1}, id="one")
    client.predict_many(name, [{"a": 2}, {"a": 3}], ids=["two", 3])
    labels = [{"id": id, "y": False} for id in ("one", "nobody", "two", 3, "one")]
    result = client.learn(name, labels, batch_size=2)
    assert (result.learned, result.unknown_ids, result.duplicate_ids) == (3, ["nobody"], ["one"])


def test_the_servers_errors_are_ours(client, name):
    with pytest.raises(errors.NotFoundError, match=name):
        client.state(name)
    assert [client.create(name), client.create(name)] == [True, False]
    with pytest.raises(errors.ConflictError):
        client.create(name, multiclass=True)
    with pytest.raises(errors.ConflictError):
        client.import_(name, client.export(name))
    client.change(name, fields={"0": "number"})
    client.learn(name, [([1], 0)])
    with pytest.raises(errors.InputError, match=r"^sample 3 \(index 2\): field '0'"):
        client.predict_many(name, [[1], [2], ["x"]], batch_size=2)
    client.delete(name)
    assert name not in [model["name"] for model in client.models()]


@pytest.mark.parametrize("name", ["", "..", "a/export", "a?x=1", "a#b", "a%2Fb", "a b", "é"])
def test_a_name_cannot_lead_to_another_route(client, name):
    with pytest.raises(errors.InputError, match="name"):
        client.state(name)


@pytest.mark.parametrize("url", ["ftp://127.0.0.1", "http://", "http://127.0.0.1:port"])
def test_a_bad_url_is_refused(url):
    with pytest.raises(errors.InputError, match="URL is not valid"):
        Client(url)


def test_secrets_stay_out_of_messages():
    with Client("http://me:secret@127.0.0.1:8000", "secret") as client:
        assert repr(client) == "Client('http://127.0.0.1:8000')"


def test_a_batch_whose_reply_is_lost_is_learned_once(proxy, client, name):
    proxy.faults += [None, "lose the reply", 503, "lose the reply", 429, 502]
    result = proxy.client.learn(name, PHISHING[:30], batch_size=10)
    assert (result.learned, result.samples, count(client, name)) == (30, 30, 30)
    assert len(proxy.requests) == 8


def test_retry_after_is_followed_and_patience_ends(proxy):
    proxy.faults, proxy.retry_after, proxy.client.retry_seconds = [503] * 99, 1, 1.5
    with pytest.raises(errors.UnavailableError, match="503"):
        proxy.client.models()
    assert 2 <= len(proxy.requests) <= 3


def test_a_delete_or_import_that_may_have_happened_is_not_repeated(proxy, client, name):
    export = PocketPerceptron().export()
    proxy.faults += [429, "lose the reply", "lose the reply"]
    with pytest.raises(errors.UnavailableError):
        proxy.client.import_(name, export, replace=True)
    with pytest.raises(errors.UnavailableError):
        proxy.client.delete(name)
    assert proxy.requests == ["PUT", "PUT", "DELETE"]


@pytest.mark.parametrize("status", [200, 404])
def test_another_program_is_not_taken_for_the_server(proxy, status):
    proxy.faults.append(status)
    with pytest.raises(errors.PocketronError, match="not as a Pocketron server does") as refusal:
        proxy.client.models()
    assert type(refusal.value) is errors.PocketronError


def test_river_scores_a_remote_model_as_it_scores_the_class(client, name):
    remote, local, stream = client.model(name), PocketPerceptron(), PHISHING[:150]
    assert isinstance(remote, base.Classifier)
    assert (remote.predict_one({}), remote.predict_proba_one({})) == (None, {})
    score = evaluate.progressive_val_score(stream, remote, metrics.Accuracy())
    assert score.get() == evaluate.progressive_val_score(stream, local, metrics.Accuracy()).get()
    assert remote.predict_proba_one(stream[0][0]) == local.predict_proba_one(stream[0][0])


def test_a_remote_model_works_in_a_pipeline_and_its_copies_share_it(client, name):
    pipeline = compose.Select("https") | client.model(name)
    for each in (pipeline, pipeline.clone(), copy.deepcopy(pipeline)):
        each.learn_one(*PHISHING[0])
    assert (count(client, name), list(client.state(name)["fields"])) == (3, ["https"])
    assert name in repr(pipeline)


def test_a_change_can_be_seen_first_and_made_only_to_what_was_seen(client, name):
    client.learn(name, PHISHING[:20])
    assert client.checkpoint(name, "early")["samples"] == 20
    client.create_challenger(name, use="average")
    client.learn(name, PHISHING[20:50])
    assert client.keep_checkpoint(name, "early")["name"] == "early"
    assert client.preview(name, "early")["counters"]["samples"] == 20
    assert client.preview(name)["use"] == "average"
    assert client.state(name)["counters"]["samples"] == 50
    seen = client.challenger(name)["id"]
    with pytest.raises(errors.ConflictError):
        client.delete_challenger(name, challenger=seen + 1)
    client.delete_challenger(name, challenger=seen)
    with pytest.raises(errors.NotFoundError):
        client.challenger(name)
