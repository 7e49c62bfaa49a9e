"""A model's state: one report with all that is short enough to read."""

from itertools import islice

from msgspec import UNSET

from pocketron.learning.features.kinds import KINDS
from pocketron.learning.labels import Label
from pocketron.learning.model import Model
from pocketron.learning.reports import types
from pocketron.learning.reports.history import drift_events
from pocketron.learning.reports.metrics import members, metrics
from pocketron.learning.reports.privacy import CommonFields
from pocketron.learning.reports.verdicts import verdicts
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
        fields=_fields(model, most_fields),
        features=types.FeatureCount(len(table.slots), not table.has_room() or evicted > 0, evicted),
        drift=drift_events(model),
        warnings=warnings(model),
        verdicts=verdicts(model),
        threshold_in_use=model.learner.decision.threshold_in_use,
        members=members(model),
    )


def restrict(found: types.State, model: Model) -> None:
    """Take out of its state the names of fields that few samples had."""
    shown, listed = CommonFields(model), len(found.fields)
    found.fields = {name: field for name, field in found.fields.items() if name in shown}
    found.rare_fields = listed - len(found.fields) or UNSET
    found.warnings = found.warnings and warnings(model, shown)
    if entities := found.entities:
        entities.numbers = [name for name in entities.numbers if name in shown]
        entities.time_field = entities.time_field if entities.time_field in shown else None


def _fields(model: Model, most: int | None) -> dict[str, types.Field]:
    """Those that are sent. What an entity's history gives counts as its features."""
    table, found = model.features, dict[str, types.Field]()
    for name, field in (
        table.fields.items() if table.entities else islice(table.fields.items(), most)
    ):
        owner = (name not in table.declared and table.entity_of(name)) or name
        kind = KINDS[table.fields[owner].kind()]
        found.setdefault(owner, types.Field(kind, 0)).features += field.made
    return dict(islice(found.items(), most))


def labels_seen(model: Model) -> list[Label]:
    return [label for index, label in model.labels.shown if model.learner.counts.counts[index]]


def counters(model: Model) -> types.Counters:
    perceptron = model.learner.perceptron
    return types.Counters(perceptron.samples, perceptron.mistakes, perceptron.updates)
