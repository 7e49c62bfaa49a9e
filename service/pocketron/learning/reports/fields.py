"""A model's fields: their kinds, how they usually look, and how they have looked of late."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from pocketron.learning.alarms.constants import ABSENT
from pocketron.learning.columns import Array
from pocketron.learning.features.kinds import CATEGORY, KINDS, NUMBER
from pocketron.learning.model import Model
from pocketron.learning.reports import types
from pocketron.learning.reports.privacy import LEAST_SAMPLES

_CHANGES: tuple[types.FieldChange | None, ...] = None, "vanished", "kind", "unit"


def fields(model: Model, most: int | None) -> dict[str, types.Field]:
    """Those that are sent. What an entity's history gives counts as its features."""
    table, found = model.features, dict[str, types.Field]()
    listed = table.fields.items() if table.entities else islice(table.fields.items(), most)
    for row, (name, field) in enumerate(listed):
        owner = _owner(model, name)
        if owner not in found:
            found[owner] = types.Field(KINDS[table.fields[owner].kind()], 0)
        found[owner].features += field.made
        if owner == name and row < model.learner.watch.count:
            _add_looks(found[name], model, name, row)
    return dict(islice(found.items(), most))


def changed_fields(model: Model) -> Iterator[tuple[str, types.Field]]:
    watch = model.learner.watch
    changes = watch.change.tolist()
    for row, (name, change) in enumerate(zip(model.features.fields, changes, strict=False)):
        if change and watch.changed(row) and _owner(model, name) == name:
            field = types.Field(KINDS[model.features.fields[name].kind()], 0)
            _add_looks(field, model, name, row)
            yield name, field


def describe_change(field: types.Field) -> str:
    """It gives no value away."""
    usual, recent = field.usual, field.recent
    assert usual and recent
    if field.changed == "vanished":
        return f"has vanished, and was in {usual.present:.0%} of samples"
    if field.changed == "kind":
        return f"was a {usual.kind}, and is now a {recent.kind}"
    before, now = (math.fsum(map(abs, look.quartiles or ())) for look in (usual, recent))
    if not (before and now):
        return "has changed its unit"
    factor = float(f"{max(now / before, before / now):.1g}")
    return f"is about {factor:,.0f} times {'larger' if now > before else 'smaller'} than usual"


def _owner(model: Model, name: str) -> str:
    return (name not in model.features.declared and model.features.entity_of(name)) or name


def _add_looks(field: types.Field, model: Model, name: str, row: int) -> None:
    watch = model.learner.watch
    if watch.blocks[row]:
        field.usual = _look(model, name, watch.usual_kinds[row], watch.usual_values[row])
        field.usual.present = min(round(math.fsum(watch.shares[row].tolist()), 4), 1.0)
        latest = watch.latest_places()
        kinds, values = watch.recent_kinds[row, latest], watch.recent_values[row, latest]
        field.recent = _look(model, name, kinds, values)
        field.changed = _CHANGES[watch.changed(row)]


def _look(model: Model, name: str, kinds: Array, values: Array) -> types.Look:
    tally = Counter(kinds[kinds < len(KINDS)].tolist())
    look = types.Look(1.0 - kinds.tolist().count(ABSENT) / len(kinds))
    if not tally:
        return look
    kind, _ = tally.most_common(1)[0]
    found = sorted(values[kinds == kind].tolist())
    look.kind = KINDS[kind]
    if kind == NUMBER:
        look.quartiles = [float(f"{found[len(found) * part // 4]:.6g}") for part in (1, 2, 3)]
    elif kind == CATEGORY:
        names, counts = model.features.names, model.learner.scaler.count
        for value, _ in Counter(found).most_common():
            slot = int(value)
            is_common = 0 < slot < len(names) and counts[slot] >= LEAST_SAMPLES
            if is_common and names[slot].startswith(f"{name}=") and len(look.common) < 3:
                look.common.append(names[slot].removeprefix(f"{name}="))
        if model.features.fields[name].kind() == KINDS.index("text"):
            look.kind = "text"
    return look
