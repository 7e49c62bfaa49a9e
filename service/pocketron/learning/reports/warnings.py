"""Signs that a model's input is not what its sender meant, as sentences that name the cure."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator

from pocketron.errors import quote
from pocketron.learning.features.kinds import CATEGORY, TIME
from pocketron.learning.features.notes import Note
from pocketron.learning.model import Model
from pocketron.learning.reports.privacy import RARE_FIELDS

_LATEST_FEATURES = 4096
_LEAST_IDS = 500
_MOST_REPEATS = 1.005
_LEAST_MISSED = 30  # samples that lack an entity


def warnings(model: Model, shown: Container[str] | None = None) -> list[str]:
    """They name only the fields that may be `shown`, if that is given."""
    return [sentence for _, sentence in _all(model, model.features.notes.kept, shown)]


def new_warnings(model: Model, of_predictions: bool = False) -> list[str]:
    """Those that were not yet told since the model was loaded."""
    notes, told = model.features.notes, model.warnings_told
    if not notes.has_news:
        return []
    notes.has_news = False
    found = _all(model, notes.passing | notes.kept if of_predictions else notes.kept)
    new = {about: sentence for about, sentence in found if about not in told}
    told.update(new)
    return list(new.values())


def _all(
    model: Model, notes: dict[Note, int], shown: Container[str] | None = None
) -> Iterator[tuple[object, str]]:
    def named(fields: Iterable[str]) -> str:
        names = (field if shown is None or field in shown else RARE_FIELDS for field in fields)
        return _named(dict.fromkeys(names))

    lists = model.features.lists
    for (sort, field), width in notes.items():
        if sort == "other width" and not (field in lists and lists[field].steady < 0):
            what, before = named([field]) if field else "'x'", notes["width", field]
            yield (
                (sort, field),
                f"{what} came with {width:,} values, and before with {before:,}; values are "
                "matched by position, so send null for one that is missing",
            )
        elif sort == "unnamed":
            yield (
                sort,
                "'x' came as a list or an array, but the model knows its fields by name, so none "
                "of them matched; send objects, or a data frame with the same columns",
            )
    if ids := _id_fields(model):
        yield (
            "ids",
            f"the values of {named(ids)} hardly ever repeat, like ids, and so teach nothing; "
            "leave such a field out, or declare it in 'fields' as 'ignore', or 'text' if it is",
        )
    if missed := _missed_entities(model):
        yield (
            "entities",
            f"no sample has had the entity {named(missed)}, so no history is kept; "
            "check the name in 'fields'",
        )
    if model.learner.counts.sorted:
        yield (
            "sorted",
            "the rarer labels come in long runs, as if sorted, which flatters whatever follows the "
            "latest ones; send samples in the order they happened, or predict with an 'id' and "
            "send the label for that id",
        )
    if model.has_one_side:
        yield (
            "one side",
            "every label so far is the same, so the model predicts it for everything; if an id "
            "that gets no label has the other one, say so in 'default_label'",
        )
    table, evicted = model.features, model.learner.evicted
    if evicted or not table.has_room():
        effect = "stale ones make way for new ones" if evicted else "new ones share hashed slots"
        busiest = max(table.fields.values(), key=lambda field: field.made, default=None)
        cause = f" (most are from {named([busiest.name])})" if busiest and busiest.made else ""
        yield (
            "full",
            f"the model has no room for more features{cause}, so {effect}; "
            "if they all matter, use a higher 'max_features'",
        )


def _id_fields(model: Model) -> list[str]:
    """Categories that have lately brought a new value with nearly every sample."""
    table = model.features
    suspects = {
        name
        for name, field in table.fields.items()
        if field.made >= _LEAST_IDS
        and field.kind() in (CATEGORY, TIME)
        and name not in table.declared
        and not table.entity_of(name)
    }
    latest: defaultdict[str | None, list[int]] = defaultdict(list)
    for slot in range(len(table.names))[1:][-_LATEST_FEATURES:] if suspects else ():
        latest[table.owner(table.names[slot])].append(slot)
    found = []
    for field in sorted(suspects):
        if len(latest[field]) >= _LEAST_IDS:
            scaler, slots = model.learner.scaler, latest[field]
            samples = scaler.clock - scaler.seen_at[slots].min()
            if max(samples, scaler.count[slots].sum()) <= _MOST_REPEATS * len(slots):
                found.append(field)
    return found


def _missed_entities(model: Model) -> list[str]:
    slots, counts = model.features.slots, model.learner.scaler.count
    return [
        field
        for field in model.features.entities
        if f"{field}.new" not in slots and counts[slots.get(f"{field}.missing", 0)] >= _LEAST_MISSED
    ]


def _named(fields: Iterable[str]) -> str:
    first, *others = map(quote, fields)
    more = " and more" if len(others) > 4 else ""
    return f"fields {', '.join([first, *others[:4]])}{more}" if others else f"field {first}"
