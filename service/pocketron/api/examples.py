"""Example replies for the OpenAPI document. A small real model makes them, so they stay true."""

from functools import cache
from typing import Any

import msgspec

from pocketron.api import schemas
from pocketron.learning import describing, explaining, reports, saving
from pocketron.learning.batch import Batch
from pocketron.learning.model import Model
from pocketron.learning.settings import Settings
from pocketron.runtime.summaries import overview


@cache
def reply_examples() -> dict[Any, Any]:
    model = Model(Settings.read({}))
    xs = [{"amount": 12.0, "country": "NO"}, {"amount": 950.0, "country": "XX"}]
    mistakes = model.learn(Batch(xs, ["fine", "fraud"]))
    replies = {
        schemas.Learned: schemas.Learned(len(xs), mistakes, model.samples, duplicate=False),
        schemas.Models: schemas.Models([overview("payments", model)]),
        schemas.Health: schemas.Health("ok"),
        reports.Prediction: explaining.predictions(model, xs[1:], explain=True)[0],
        reports.State: describing.state(model, "payments"),
        reports.Weights: explaining.weights(model),
        reports.History: describing.history(model),
        saving.Document: msgspec.json.decode(saving.to_json(model)),
        str: f'pocketron_model_samples_total{{model="payments"}} {model.samples}\n',
    }
    return {kind: msgspec.to_builtins(reply) for kind, reply in replies.items()}
