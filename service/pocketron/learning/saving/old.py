"""Bringing a saved model from the format that it was written in to today's.

A new column or member needs only a new version: what an older document lacks starts afresh.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pocketron.errors import InputError
from pocketron.learning import past_scores
from pocketron.learning.alarms.constants import BY_SERVED, HITS, TRIAL_COLUMNS, TRIES
from pocketron.learning.features.kinds import KINDS
from pocketron.learning.indexes import (
    CATEGORY,
    COMMONEST,
    NOT_GIVEN,
    NUMBER,
    OUTPUTS,
    PREVIOUS,
    SERVED,
    WORD,
)
from pocketron.learning.members import window
from pocketron.learning.saving.columns import Columns, read

Plain = dict[str, Any]

# Format 2's tables, or a column of one, and where each is now.
_MOVED = {
    "scalers": "scaler/features",
    "weights": "perceptron/sets",
    "classes": "perceptron/classes",
    "history": "curve/points",
    **{
        f"progress.{name}": f"perceptron/{name}"
        for name in (
            *("samples", "mistakes", "updates", "run", "pocket_run", "pocket_misses"),
            *("pocket_taken_at", "pocket_updates", "average_age", "average_updates"),
        )
    },
    "progress.losses": "perceptron/recent_errors",
    "progress.drifts": "perceptron/drift_count",
    "progress.slopes": "calibration/sides.slope",
    "progress.curvatures": "calibration/sides.curvature",
    "progress.commonest_label": "label_counts/commonest",
    "progress.previous_label": "label_counts/previous",
    "progress.lopsided": "label_counts/imbalanced",
    **{f"progress.{it}": f"label_counts/{it}" for it in ("others", "in_runs", "late", "sorted")},
    "progress.history_points": "curve/count",
    "progress.history_stride": "curve/stride",
    "progress.heaviest": "sample_weights/heaviest",
    "progress.evicted": "learner/evicted",
}
# A blend's tables held only their rows that were not blank. Those with a shape are now whole.
_BLEND: dict[str, tuple[str, dict[str, str], tuple[str | int, ...]]] = {
    "score_sizes": ("perceptron/spreads", {"size": ".total"}, (2,)),
    "steady": ("steady/cells", {}, ("slots", "vectors")),
    "quick": ("quick/cells", {}, ("slots", "vectors")),
    "profiles": ("profiles/by_label", {}, ("slots", "labels")),
    "relevance": ("profiles/features", {"value": ".relevance"}, ("slots",)),
    "totals": ("profiles/totals", {"samples": ""}, ("labels",)),
    "shares": ("label_shares/shares", {}, ("labels",)),
    "shapes": ("shapes/cells", {}, ()),
    "gates": ("shapes/gates", {}, ()),
    "columns": ("neighbors/fields", {}, ()),
}
_BLEND_OUTPUTS = [
    *("current", "average", "steady", "quick", "shapes", "naive Bayes", "neighbors"),
    *("nearest neighbors", "common labels", "latest labels"),
]
_MUTED_IN_FORMAT_3 = {
    *("current", "average", "quick", "latest labels", "neighbors", "nearest neighbors", "forest")
}
_TYPES = {
    **dict.fromkeys(("steady", "quick", "profiles", "relevance"), "f4"),
    **dict.fromkeys(("kept", "weighing.samples", "record.samples", "record.errors"), "i8"),
    **{"record.measured": "i8", "record.on_trial": "?", "columns.field": "u4"},
}
# Format 3's columns that have another name in format 4, and those that are no longer kept.
_RENAMED = {
    "about.sort": "sort_of",
    "outputs.weight": "weights",
    "fields.field": "fields",
    **{
        f"shapes/cells.{name}": f"cell_{new}"
        for name, new in (("mean", "means"), ("known", "known"))
    },
    **{f"gates.{name}": f"gate_{name}" for name in ("excess", "squares")},
    **{f"drifts.{name}": f"drift_{name}s" for name in ("sample", "kind")},
    **{f"spreads.{name}": f"spread_{name}s" for name in ("total", "count")},
    **{f"squares.{name}s": f"{name}_squares" for name in ("number", "word")},
    **{
        name: name.partition(".")[2] + "s"
        for name in (
            *("cells.mean", "by_label.count", "by_label.mean", "by_label.square", "kept.label"),
            *("kept.weight", "nodes.threshold", "nodes.column", "nodes.link"),
        )
    },
}
_GONE = {
    *(f"scaler/{name}" for name in ("fixed", "watched", "low", "high", "earlier_variance")),
    *("scaler/lagging_mean", "scaler/trend", "scaler/keeps_trends"),
    *("label_counts/positions", "forest/seen", "profiles/length_variance"),
}


def _to_format_3(document: Plain) -> None:
    for gone in ("edition", "tuning"):
        document.pop(gone, None)
    arrays: dict[str, Columns] = {}

    def put(path: str, values: Any) -> None:
        part, name = path.split("/")
        arrays.setdefault(part, {})[name] = values

    names = "progress", "scalers", "weights", "classes", "history", "drifts", "ranking"
    old = msgspec.convert({name: document.pop(name, {}) for name in names}, dict[str, Columns])
    for table, columns in old.items():
        for name, values in columns.items():
            if f"{table}.{name}" in _MOVED:
                put(_MOVED[f"{table}.{name}"], values)
            elif table in _MOVED:
                put(f"{_MOVED[table]}.{name}", values)
    features = {"names": document["features"], "fields": document.pop("fields")}
    document["features"] = features | {"notes": document.pop("notes", [])}
    multiclass, labels = document["settings"]["multiclass"], max(len(document["labels"]), 2)
    sizes = {"slots": len(features["names"]) + 1, "labels": labels}
    sizes["vectors"] = labels if multiclass else 1

    def numbers(table: str, name: str, kind: str = "f8", size: int = 1) -> NDArray[Any]:
        given = old[table].get(name, np.zeros(size, kind))
        return np.array(read(given, np.dtype(kind), f"{table}.{name}"))

    samples = numbers("progress", "samples", "i8")
    for path in ("scaler/clock", "learner/steps", "label_counts/total"):
        put(path, samples)
    confusion = read(document.pop("confusion"), np.dtype("i8"), "confusion").reshape(labels, -1)
    counts = confusion.sum(axis=1)
    put("scoreboard/confusion", confusion[:, :-1])
    put("scoreboard/unanswered", confusion[:, -1])
    put("label_counts/counts", counts)
    put("perceptron/classes.seen", counts > 0)
    for name in ("sample", "kind"):
        ring = numbers("drifts", name, "i8")
        put(f"perceptron/drifts.{name}", np.pad(ring, (0, 64 - len(ring))))

    # Format 1 kept no note of when a category was last seen.
    count, seen_at = numbers("scalers", "count", "i8"), numbers("scalers", "seen_at", "i8")
    put("scaler/features.seen_at", np.where(count == 0, samples, seen_at))
    put("sample/about.sort", _sorts(features))

    for name, kind in ("ever", "f8"), ("recent", "f4"):
        bands = numbers("ranking", name, kind, 0)
        put(f"ranking/{name}.at", np.flatnonzero(bands))
        put(f"ranking/{name}", bands[bands != 0])
    for name in ("labelled", "labelled_halves_at"):
        put(f"ranking/{name}", numbers("progress", "measured", "i8") * (not multiclass))

    offsets = numbers("progress", "head_starts", size=6) * numbers("progress", "lopsided", "?")
    # With `class_weight` its weights were taught as if all labels were as common. An offset takes
    # that back for two labels, but not where a threshold was chosen for those probabilities.
    is_balanced = document["settings"]["class_weight"] is not None
    if is_balanced and (multiclass or document["settings"].get("threshold") is not None):
        put("decision/reweighted_samples", samples)
    elif is_balanced and counts.all():
        odds = np.log((counts[0] + 1) / (counts[1] + 1)).clip(-10, 10)
        offsets = np.tile([odds, -odds], 3)
    put("calibration/sides.offset", offsets)
    curvatures = numbers("progress", "head_curvatures", size=12)
    put("calibration/sides.offset_curvature", curvatures[::2])
    put("calibration/sides.cross_curvature", curvatures[1::2])

    blend = msgspec.convert(document.pop("blend", {}), dict[str, Columns])

    def dense(table: str, name: str, size: int = 1) -> NDArray[Any]:
        kind = np.dtype(_TYPES.get(f"{table}.{name}") or _TYPES.get(table, "f8"))
        whole = np.zeros(size, kind)
        if blend:
            places = read(blend[table]["at"], np.dtype("i4"), f"{table}.at", (0, size - 1))
            whole[places] = read(blend[table][name], kind, f"{table}.{name}")
        return whole

    for name, source, kind, size in (
        ("samples", "samples", "i8", 1),
        ("errors", "errors", "i8", 6),
        ("recent_samples", "recent_samples", "f8", 1),
        ("recent_errors", "recent_errors", "f8", 6),
        ("measured", "measured", "i8", 1),
        ("log_loss", "log_losses", "f8", 5),
        ("recent_measured", "recent_measured", "f8", 1),
        ("recent_log_loss", "recent_log_losses", "f8", 5),
    ):
        scores = numbers("progress", source, kind, size)
        scores = scores.repeat(6) if size == 1 else np.pad(scores, (0, 6 - size))
        put(f"scoreboard/scores.{name}", np.append(scores, dense("record", name)))

    for table, (path, renamed, shape) in _BLEND.items() if blend else ():
        size = math.prod(sizes[each] if isinstance(each, str) else each for each in shape)
        for name, values in blend[table].items():
            if not (shape and name == "at"):
                column = renamed.get(name, f".{name}")
                put(path + column, dense(table, name, size) if shape else values)
    if blend:
        document["outputs"], used = _BLEND_OUTPUTS, len(_BLEND_OUTPUTS)
        for name in ("weight", "recent_errors"):
            put(f"mixer/outputs.{name}", dense("voices", name, 12)[:used])
        lower = dense("curvature", "value", 144).reshape(12, 12)[:used, :used]
        put("mixer/curvature", lower + np.tril(lower, -1).T)
        put("mixer/on_trial", dense("record", "on_trial"))
        put("mixer/lead", dense("record", "lead"))
        put("shapes/is_large", [True])
        put("sample_weights/count", dense("weighing", "samples"))
        heaviest = numbers("progress", "heaviest").clip(1)  # a wild weight could ruin the mean
        put("sample_weights/mean", mean := np.minimum(dense("weighing", "mean"), heaviest))
        put("sample_weights/square", mean**2)
        claimed = np.count_nonzero(dense("columns", "field", 256).reshape(2, 128), axis=1)
        put("neighbors/number_columns", claimed[:1])
        put("neighbors/category_columns", claimed[1:])
        put("profiles/samples", [float(dense("totals", "samples", labels).sum())])
        voters = document["settings"]["neighbors"]
        arrays["neighbors"] |= _window(blend, voters, int(dense("kept", "samples")[0]))
    document["arrays"] = arrays


def _window(blend: dict[str, Columns], size: int, samples: int) -> Columns:
    """The ring of kept samples is now longer, so they move to its start, the oldest first."""
    kept = min(samples, size)
    width, moved = min(window.room_for(kept), window.capacity_for(size)), {"samples": [kept]}
    for table, old, columns in (
        ("numbers", "kept_numbers", {"value": ("", "f4")}),
        ("categories", "kept_categories", {"key": ("", "u4")}),
        ("kept", "kept_labels", {"label": (".label", "i4"), "weight": (".weight", "f4")}),
    ):
        column, row = np.divmod(read(blend[old]["at"], np.dtype("i4"), old), max(size, 1))
        places = column * width + (row - samples) % max(kept, 1)
        moved[f"{table}.at"] = places[row < kept].tolist()
        for name, (ending, kind) in columns.items():
            moved[table + ending] = read(blend[old][name], np.dtype(kind), old)[row < kept].tolist()
    return moved


def _sorts(features: Plain) -> NDArray[Any]:
    """These followed from the kind of the field that a name begins with."""
    kinds = {name: kind for name, kind, _ in features["fields"]}

    def sort_of(name: str) -> int:
        if name in kinds:
            return NUMBER
        while "=" in name:
            name = name.rpartition("=")[0]
            if name in kinds or kinds.get(name.rpartition(".")[0]) == "time":
                return WORD if kinds.get(name) == "text" else CATEGORY
        return WORD

    return np.array([NUMBER, *map(sort_of, features["names"])])


def _to_format_4(document: Plain) -> None:
    """A model that acted on its positive label keeps its sides, though the alphabet gave them."""
    settings, labels = document["settings"], document["labels"]
    has_threshold = any(settings.get(name) is not None for name in ("threshold", "flag_share"))
    has_acted = has_threshold or "choices" in document.get("receipts", ())
    if has_acted and len(labels) == 2 and None not in labels and not settings["multiclass"]:
        document["negative"] = labels[0]
    _end_provisional_labels(document)
    _take_base_rate_out(document)
    _give_numbers_ranges(document)
    changes = _column(document, "scoreboard/scores.errors", "i8")[PREVIOUS]
    document["arrays"]["label_counts"]["changes"] = [int(changes)]
    _restate_fields(document)
    _rename_columns(document["arrays"])
    _add_number_columns(document)
    _start_detector(document)


def _start_detector(document: Plain) -> None:
    """With a cautious guess at its record, so that a good model need not prove itself anew."""
    changes = _column(document, "label_counts/changes", "i8")[0]
    samples = _column(document, "scoreboard/samples", "i8")[SERVED]
    pairs, explained = np.zeros((2, TRIAL_COLUMNS)), 0.0
    if "recent_log_loss" in document["arrays"]["scoreboard"]:
        loss, guessed = _column(document, "scoreboard/recent_log_loss")[[SERVED, COMMONEST]]
        explained = 1 - loss / guessed if 0 < loss < guessed else 0.0
    if explained:
        pairs[BY_SERVED, TRIES] = min(changes, 300)
        pairs[BY_SERVED, HITS] = (0.5 + 0.4 * math.sqrt(explained)) * pairs[BY_SERVED, TRIES]
    longest_run = int(10 * samples / changes) if changes > 1 else 0
    document["arrays"]["detector"] = {"pairs": pairs.ravel(), "longest_run": [longest_run]}


def _column(document: Plain, path: str, kind: str = "f8") -> NDArray[Any]:
    """It can be changed in place."""
    part, name = path.split("/")
    columns = document["arrays"][part]
    columns[name] = np.array(read(columns[name], np.dtype(kind), path))
    return np.asarray(columns[name])


def _take_base_rate_out(document: Plain) -> None:
    """The mixer's weights were on whole outputs. The same mix is now said another way."""
    if not (outputs := document.get("outputs")):
        return
    base_rate, change = outputs.index("common labels"), np.eye(len(outputs))
    has_it = np.isin(outputs, ["steady", "quick", "shapes"])
    is_muted = np.equal(outputs, "quick") & _column(document, "label_counts/sorted", "?")
    weights = _column(document, "mixer/outputs.weight")
    weights[base_rate] += weights[has_it & ~is_muted].sum()
    change[has_it, base_rate] = -1
    curvature = _column(document, "mixer/curvature").reshape(change.shape)
    curvature[...] = np.einsum("ij,jk,lk->il", change, curvature, change)
    document["arrays"]["mixer"].pop("outputs.gradient", None)


def _end_provisional_labels(document: Plain) -> None:
    """Format 3 learned each prediction with an id at once, as the default label."""
    arrays, numbers = document["arrays"], partial(_column, document)
    if document["settings"].get("default_label") is not None:
        document["turns"] = document.get("events", [])
    # The counters left out those whose wait had not ended.
    samples = numbers("scoreboard/scores.samples", "i8")[SERVED]
    arrays["perceptron"]["samples"] = [int(samples)]
    arrays["perceptron"]["mistakes"] = numbers("perceptron/mistakes", "i8").clip(max=samples)
    for member in ("steady", "quick", "shapes"):
        for name in ("sums.curvature", "sums.gradient"):
            arrays.get(member, {}).pop(name, None)
    if "reports" in arrays and numbers("mixer/has_provisional_labels", "?").all():
        outputs, weights = document["outputs"], numbers("mixer/outputs.weight")
        muted = [place for place, name in enumerate(outputs) if name in _MUTED_IN_FORMAT_3]
        curvature = numbers("mixer/curvature").reshape(len(outputs), -1)
        weights[muted] = 0
        curvature[muted, muted] = curvature.max()  # as sure as any newcomer to the mix
        # The commonest label's logit was lowered for the reports still to come.
        outstanding, weight = numbers("reports/outstanding")[0], weights[outputs.index("steady")]
        if outstanding and weight > 0.1 and document["settings"]["fit_bias"]:
            commonest, means = (
                numbers("label_counts/commonest", "i8")[0],
                numbers("steady/cells.mean", "f4"),
            )
            if document["settings"]["multiclass"]:
                means[commonest] -= outstanding / weight
            else:
                means[0] += outstanding / weight * (-1 if commonest else 1)
    arrays.pop("reports", None)
    arrays.get("mixer", {}).pop("has_provisional_labels", None)


def _give_numbers_ranges(document: Plain) -> None:
    """A number is not held within a range until it comes again, so that answers stay the same."""
    scaler, names = document["arrays"]["scaler"], ["", *document["features"]["names"]]
    mean, variance = (_column(document, f"scaler/features.{name}") for name in ("mean", "variance"))
    counts, dense = (
        _column(document, "scaler/features.count", "i8"),
        _column(document, "scaler/features.dense", "?"),
    )
    is_number = ~_column(document, "scaler/features.fixed", "?")
    scaler["averaged"] = np.minimum(counts, 5000.0) * is_number
    if document["settings"]["use"] == "blend" and not document["settings"]["scale"]:
        spread = np.sqrt(variance + mean**2 * ~dense)
        scaler["features.center"] = mean * dense
        scaler["features.scale"] = np.where(dense, 0.5, 1.0) / np.where(spread > 1e-30, spread, 1.0)
    elif not document["settings"]["scale"]:
        dense[...] = False

    # A quantity's distinct values were not kept, so some are made up from its mean and variance.
    habits = document["features"].get("habits", {})
    has_few = [name in habits and habits[name][5] is not False for name in names]
    slots = np.flatnonzero((variance > 0) & (counts > 64) & ~np.array(has_few))[:10_000]
    scaler["has_codes"] = [name in habits and habits[name][5] is True for name in names]
    scaler["row"] = np.full(len(names), -1)
    scaler["row"][slots] = range(len(slots))
    values = mean[slots, None] + np.sqrt(variance[slots, None]) * np.linspace(-2, 2, 64)
    document["arrays"]["distinct"] = {
        "rows": [len(slots)],
        "values": values.clip(-1e30, 1e30).ravel(),
        "sightings": np.ones(values.size),
        "novel": counts[slots],
        **dict.fromkeys(("values.at", "sightings.at"), np.arange(values.size)),
    }


def _restate_fields(document: Plain) -> None:
    features, declared = document["features"], document["settings"].get("fields") or {}
    habits, votes = features.pop("habits", {}), {}
    names = set(features["names"])
    is_full = any(name.startswith("(hashed ") for name in names)
    for name, kind, _ in features["fields"]:
        if name in habits and name not in declared:
            usual, lead, _, wordy, gaps, has_codes, once, twice = habits[name]
            is_marked = gaps >= 8 and [*once, *twice] != [1]
            votes[name] = [
                KINDS.index(usual),
                lead,
                wordy,
                bool(has_codes) or usual == "category",
                is_marked and is_full and f"{name}.present=yes" not in names,
            ]
        elif kind == "time" and name not in declared:  # it took what a category does, too
            votes[name] = [KINDS.index(kind), 1, 0, False]
    # Nothing counted the values of a field with a fixed kind, but its features were counted.
    counts = dict(
        zip(
            features["names"],
            _column(document, "scaler/features.count", "i8")[1:].tolist(),
            strict=True,
        )
    )
    for feature, count in [*counts.items()]:
        owner = feature.partition("=")[0].removesuffix(".weekday")
        counts[owner] = max(counts.get(owner, 0), count)
    features["fields"] = [
        (name, kind, made, max(counts.get(name, 0), habits[name][2] if name in habits else 0))
        for name, kind, made in features["fields"]
    ]
    features["votes"] = votes
    features["notes"] = [note for note in features["notes"] if note[0] != "number as text"]
    features["lists"] = {name: own for name, own in features.get("lists", {}).items() if own[0]}


def _rename_columns(arrays: dict[str, Columns]) -> None:
    """Each column of a table is now a table of its own, mostly under the column's name."""
    if "fields.at" in arrays.get("neighbors", ()):
        window = arrays["neighbors"]
        places = read(window["fields.at"], np.dtype("i4"), "fields.at")
        usual = read(window.pop("fields.usual"), np.dtype("f4"), "fields.usual")
        window["usual.at"], window["usual"] = places[usual != 0], usual[usual != 0]
    for part, columns in arrays.items():
        renamed = arrays[part] = {}
        for old, values in columns.items():
            table, _, column = old.rpartition(".")
            new = _RENAMED.get(f"{part}/{old}") or _RENAMED.get(old, column)
            if column != "at" and f"{part}/{column}" not in _GONE:
                renamed[new] = values
                if (at := columns.get(f"{table or old}.at")) is not None:
                    renamed[f"{new}.at"] = at


def _add_number_columns(document: Plain) -> None:
    """A blend had 128, and counted its categories' columns on from those."""
    for path, kind, first in ("neighbors/fields.at", "i4", 128), ("forest/columns", "u2", 129):
        part, name = path.split("/")
        if name in document["arrays"].get(part, ()):
            places = _column(document, path, kind)
            places[places >= first] += window.NUMBERS - 128


# The step at place n takes format n + 1 to the next. Format 2 only added columns.
STEPS: list[Callable[[Plain], None]] = [lambda document: None, _to_format_3, _to_format_4]


def latest_version() -> int:
    return len(STEPS) + 1


def migrate(document: Plain) -> None:
    try:
        for step in STEPS[document["version"] - 1 :]:
            step(document)
    except (InputError, msgspec.ValidationError):
        raise
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InputError(f"it is not laid out as format {document['version']} is") from None


def said_in_format_2(data: bytes) -> bytes:
    """It was doubles: the width, and then its rows. A blend's outputs were in another order."""
    if not data:
        return b""
    width, *scores = np.frombuffer(data, "<f8", offset=4).clip(-1e38, 1e38)
    kept = np.array(scores[: OUTPUTS * int(width)], "<f4")
    checksum = int.from_bytes(data[:4], "little")
    return past_scores.HEADER.pack(checksum, int(width), NOT_GIVEN) + kept.tobytes()
