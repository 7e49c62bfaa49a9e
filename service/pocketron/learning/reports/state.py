"""A model's state: one report with all that is short enough to read."""

from itertools import islice

from pocketron.learning.labels import Label
from pocketron.learning.model import Model
from pocketron.learning.reports import types
from pocketron.learning.reports.history import drift_events
from pocketron.learning.reports.metrics import members, metrics, threshold_in_use
from pocketron.learning.reports.warnings import warnings


def state(model: Model, name: str | None = None, most_fields: int | None = None) -> types.State:
    perceptron, table, evicted = model.learner.perceptron, model.features, model.learner.evicted
    run = perceptron.pocket_run
    return types.State(
        name=name,
        config=model.settings,
        labels=labels_seen(model),
        positive=None if model.labels.multiclass or not model.labels.known else model.answers[1],
        use=types.set_name(model.resolve()),
        counters=counters(model),
        metrics=metrics(model),
        pocket=types.Pocket(int(run) if run.is_integer() else run, perceptron.pocket_taken_at),
        fields={
            field: types.Field(kind, table.made[field])
            for field, kind in islice(table.kinds.items(), most_fields)
        },
        features=types.FeatureCount(len(table.slots), table.is_full or evicted > 0, evicted),
        drift=drift_events(model),
        warnings=warnings(model),
        threshold_in_use=threshold_in_use(model),
        members=members(model),
    )


def labels_seen(model: Model) -> list[Label]:
    return [
        label for index, label in model.labels.shown if model.learner.sample.counts.counts[index]
    ]


def counters(model: Model) -> types.Counters:
    perceptron = model.learner.perceptron
    return types.Counters(perceptron.samples, perceptron.mistakes, perceptron.updates)
