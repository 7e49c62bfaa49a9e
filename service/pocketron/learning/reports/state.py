"""A model's state: one report with all that is short enough to read."""

from msgspec import UNSET

from pocketron.learning.labels import Label
from pocketron.learning.model import Model
from pocketron.learning.reports import types
from pocketron.learning.reports.fields import fields
from pocketron.learning.reports.history import drift_events
from pocketron.learning.reports.metrics import members, metrics
from pocketron.learning.reports.privacy import CommonFields
from pocketron.learning.reports.verdicts import Served, verdicts
from pocketron.learning.reports.warnings import warnings


def state(
    model: Model,
    name: str | None = None,
    most_fields: int | None = None,
    served: Served | None = None,
) -> types.State:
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
        fields=fields(model, most_fields),
        features=types.FeatureCount(len(table.slots), not table.has_room() or evicted > 0, evicted),
        drift=drift_events(model),
        warnings=warnings(model),
        verdicts=verdicts(model, served),
        threshold_in_use=model.learner.decision.threshold_in_use,
        members=members(model),
    )


def restrict(found: types.State, model: Model) -> None:
    """Take out of its state the names of fields that few samples had."""
    shown, listed = CommonFields(model), len(found.fields)
    found.fields = {name: field for name, field in found.fields.items() if name in shown}
    for field in found.fields.values():
        for look in filter(None, (field.usual, field.recent)):
            look.quartiles = None  # each is one sample's value
    found.rare_fields = listed - len(found.fields) or UNSET
    found.warnings = found.warnings and warnings(model, shown)
    if entities := found.entities:
        entities.numbers = [name for name in entities.numbers if name in shown]
        entities.time_field = entities.time_field if entities.time_field in shown else None


def labels_seen(model: Model) -> list[Label]:
    return [label for index, label in model.labels.shown if model.learner.counts.counts[index]]


def counters(model: Model) -> types.Counters:
    perceptron = model.learner.perceptron
    return types.Counters(perceptron.samples, perceptron.mistakes, perceptron.updates)
