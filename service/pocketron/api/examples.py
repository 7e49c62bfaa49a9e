"""Example replies for the OpenAPI document. A small real model makes them, so they stay true."""

from functools import cache
from typing import Any

import msgspec

from pocketron.api import schemas
from pocketron.learning import saving
from pocketron.learning.batch import Batch
from pocketron.learning.model import Model
from pocketron.learning.reports import types
from pocketron.learning.reports.comparison import Comparison
from pocketron.learning.reports.history import history
from pocketron.learning.reports.metrics import thresholds
from pocketron.learning.reports.predictions import predictions
from pocketron.learning.reports.state import state
from pocketron.learning.reports.weights import weights
from pocketron.learning.settings import read_settings
from pocketron.runtime.challenger import Challenger
from pocketron.runtime.feedback.choosing import Chosen, Option
from pocketron.runtime.feedback.decisions import Decision, Decisions
from pocketron.runtime.feedback.ingest import Learned
from pocketron.runtime.feedback.late_labels import PendingIds
from pocketron.runtime.state_machine import StateMachine
from pocketron.runtime.summaries import overview
from pocketron.runtime.upkeep.retention import Checkpoint

REFUSALS = {
    400: ("malformed", "the body is not valid JSON: it is empty"),
    401: ("unauthorized", "a key is needed; send 'Authorization: Bearer KEY'"),
    403: ("forbidden", "this needs a key with the learn role, and yours has read"),
    404: ("not-found", "there is no model 'payments'; send it a sample, or create it"),
    409: ("conflict", "model 'payments' exists with other settings (scale)"),
    413: ("too-large", "the body is over the limit of 16 MiB; send it in parts"),
    422: ("invalid-input", "sample 3 (index 2): the label 'y' is missing"),
    429: ("busy", "this worker's queue is at its limit of 64 MiB; try again shortly"),
    503: ("unavailable", "Redis cannot be reached"),
}


@cache
def reply_examples() -> dict[Any, Any]:
    model = Model(read_settings({}))
    xs = [{"amount": 12.0, "country": "NO"}, {"amount": 950.0, "country": "XX"}]
    mistakes = model.learn(Batch(xs, ["fine", "fraud"]))
    checkpoint = Checkpoint("before-launch", 2, "2026-01-31T23:30:00.000Z", False, 20_000)
    likeliest = [types.Probability("fraud", 0.93), types.Probability("fine", 0.07)]
    answer = "tx-71", checkpoint.taken, xs[1], "fraud", 0.93, None
    decision = Decision(*answer, True, False, {"amount": 1.9, "country=XX": 0.8}, likeliest)
    replies = {
        Decision: decision,
        Decisions: Decisions([decision], None),
        Learned: Learned(len(xs), mistakes, model.samples, duplicate=False),
        schemas.Models: schemas.Models([overview("payments", StateMachine(model))]),
        schemas.Checkpoints: schemas.Checkpoints([checkpoint], serving=0),
        Checkpoint: checkpoint,
        Comparison: Challenger(model, 1).comparison(model, stale=False),
        Chosen: Chosen("v1", 1, [Option(0.04, 0.03), Option(0.11, 0.97)]),
        PendingIds: PendingIds(
            waiting=12, oldest_seconds=340.5, expired=3, bytes=8400, room_bytes=2**32
        ),
        types.Thresholds: thresholds(model),
        schemas.Key: schemas.Key("checkout", "predict", ["fraud-*"]),
        schemas.Forgotten: schemas.Forgotten(True),
        schemas.Health: schemas.Health("ok"),
        types.Prediction: predictions(model, xs[1:], explain=True)[0],
        types.State: state(model, "payments"),
        types.Weights: weights(model),
        types.History: history(model),
        saving.Document: msgspec.json.decode(saving.to_json(model)),
        str: f'pocketron_model_samples_total{{model="payments"}} {model.samples}\n',
    }
    return {kind: msgspec.to_builtins(reply) for kind, reply in replies.items()}
