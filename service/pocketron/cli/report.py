"""A model's state as tables for people."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from pocketron.cli.terminal import count, printable, say

Json = dict[str, Any]
SHOWN_ROWS = 20
_QUESTIONS = {"quality": "Is it good?", "trouble": "Is anything wrong?", "advice": "What next?"}


def print_models(models: list[Json]) -> None:
    if not models:
        say("No models yet. `pocketron learn MODEL FILE` makes one.")
        return
    rows = [(it["name"], it["samples"], _share(it["accuracy"]), _headline(it)) for it in models]
    _print_table(("model", "samples", "accuracy", "verdict"), rows)
    for model in models:
        if "error" in model:
            say(f"{model['name']}: {model['error']}")


def _headline(model: Json) -> str:
    return "Out of service" if "error" in model else (model.get("verdict") or {}).get("answer", "-")


def print_state(state: Json, weights: Json) -> None:
    counters = state["counters"]
    say(
        f"{state['name']}: {count(counters['samples'], 'sample')}, "
        f"{count(counters['mistakes'], 'mistake')}, {count(counters['updates'], 'update')}."
    )
    if state.get("stale"):
        say("The store is away or has lost this model, so this may be out of date.")
    say("Settings: " + ", ".join(f"{k}={v}" for k, v in state["config"].items() if _is_brief(v)))
    for warning in state.get("warnings", ()):
        say(f"Warning: {warning}")
    if state["labels"]:
        print_metrics(state)
    if choices := state.get("choices"):
        say(
            f"Of {count(choices['count'], 'choice')}, {_share(choices['rate'])} were positive, "
            f"against about {_share(choices['rate_at_random'])} at random."
        )
    if members := state.get("members"):
        say()
        shown = [
            (it["name"], f"{it['weight']:+.2f}", _share(it["recent_accuracy"])) for it in members
        ]
        _print_table(("member", "weight", "recent"), shown)
    if fields := state["fields"]:
        say()
        rows = [(name, field["kind"], field["features"]) for name, field in fields.items()]
        _print_table(("field", "kind", "features"), rows, most=SHOWN_ROWS)
    if weights["use"] != state["use"]:
        say()
        say("A blend has no one set of weights. `predict --json --explain` gives its reasons.")
        return
    for part in weights.get("classes", [weights])[:SHOWN_ROWS]:
        if part["weights"]:
            say()
            toward = part.get("label", state["positive"])
            ranked = [(name, f"{weight:+.4g}") for name, weight in part["weights"].items()]
            _print_table(("feature", f"weight toward {toward}"), ranked)


def print_metrics(state: Json) -> None:
    metrics = state["metrics"]
    served, baselines = metrics["served"], metrics["baselines"]
    scores = {"served": served}
    for name in ("linear", "blend", "current", "pocket", "average"):
        if name in metrics:
            title = {"linear": "linear mix", "blend": "blend"}.get(name, f"{name} weights")
            scores[f"  {title}{' (in use)' * (name == state['use'])}"] = metrics[name]
    scores |= {f"baseline: {name} label": score for name, score in baselines.items()}
    say()
    _print_table(
        ("", "accuracy", "recent", "errors", "log loss"),
        [
            (
                name,
                _share(score["accuracy"]),
                _share(score["recent_accuracy"]),
                score["errors"],
                _figure(score.get("log_loss")),
            )
            for name, score in scores.items()
        ],
    )
    say()
    _print_table(
        ("label", "samples", "precision", "recall", "F1"),
        [
            (
                f"{each['label']}{' (positive)' * (each['label'] == state['positive'])}",
                each["samples"],
                *(_share(each[name]) for name in ("precision", "recall", "f1")),
            )
            for each in served["classes"]
        ],
        most=SHOWN_ROWS,
    )
    say(f"Balanced accuracy: {_share(served['balanced_accuracy'])}")
    if served.get("auc") is not None:
        say(f"AUC: {served['auc']:.3f}. Average precision: {served['average_precision']:.3f}.")
    if served.get("recent_flagged") is not None:
        limit = state["threshold_in_use"]
        rule = "" if limit is None else f", from a probability of {limit:.4g} up"
        say(f"Flagged of late: {_share(served['recent_flagged'])}{rule}.")
    if "sure" in metrics:
        sure, unsure = (_share(metrics[name]["accuracy"]) for name in ("sure", "unsure"))
        say(f"Unsure of late: {_share(served['recent_unsure'])}.")
        say(f"Accuracy of sure answers: {sure}. Of unsure ones: {unsure}.")
    say()
    for key, question in _QUESTIONS.items():
        verdict = state["verdicts"][key]
        say(f"{question} {verdict['answer']}. {verdict['reason']}")


def print_thresholds(table: list[Json]) -> None:
    """A few of them, each of which flags about twice as much as the one before."""
    rows, least = [], 0.0005
    for each in reversed(table):
        if each["flagged"] >= least:
            shares = (_share(each[name]) for name in ("flagged", "precision", "recall"))
            rows.append((f"{each['threshold']:.4g}", *shares))
            least = 1.8 * each["flagged"]
    _print_table(("threshold", "flagged", "precision", "recall"), rows)


def print_decisions(decisions: list[Json]) -> None:
    rows = [
        (
            decision["id"],
            decision["at"] or "-",
            _label(decision["label"]),
            _figure(decision["probability"]),
            _label(decision["y"]),
            next(iter(decision.get("reasons", ())), "-"),
        )
        for decision in decisions
    ]
    _print_table(("id", "at", "label", "probability", "real label", "first reason"), rows)


def print_decision(decision: Json) -> None:
    print_decisions([decision])
    say()
    say(json.dumps(decision["x"], ensure_ascii=False))
    if reasons := decision.get("reasons"):
        say()
        _print_table(("reason", "share"), [(name, f"{reasons[name]:+.4g}") for name in reasons])


def _label(label: Any) -> str:
    return "-" if label is None else str(label)


def print_checkpoints(saved: list[Json]) -> None:
    rows = [(each["name"], each["samples"], each["taken"], each["model"]) for each in saved]
    _print_table(("checkpoint", "samples", "taken", "model"), rows)


def print_backtests(against: Json) -> None:
    sides = {"model": against["model"], "--against": against["against"]}
    figures = "log_loss", "auc", "average_precision"
    rows = [
        (name, side["samples"], _share(side["accuracy"]), *(_figure(side[key]) for key in figures))
        for name, side in sides.items()
    ]
    say()
    _print_table(("", "compared on", "accuracy", "log loss", "AUC", "average precision"), rows)
    ahead = {"model": "The model is ahead.", "against": "The settings of --against are ahead."}
    say(ahead.get(against["ahead"], "The difference could be chance."))


def print_comparison(comparison: Json) -> None:
    refused = f", and refused {comparison['refused']:,}" if comparison["refused"] else ""
    say(f"The challenger has learned {count(comparison['samples'], 'sample')}{refused}.")
    rows = [
        (side, it["samples"], _share(it["accuracy"]), _figure(it["log_loss"]), _figure(it["auc"]))
        for side, it in comparison.items()
        if side in ("champion", "challenger")
    ]
    _print_table(("", "compared on", "accuracy", "log loss", "AUC"), rows)
    if obstacle := comparison["obstacle"]:
        say(f"It is not fit to serve: {obstacle}.")
    ahead = comparison["ahead"]
    say(f"The {ahead} is ahead." if ahead else "So far the difference could be chance.")


def _is_brief(setting: Any) -> bool:
    return isinstance(setting, str | int | float)


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.2%}"


def _print_table(
    heads: Sequence[str], rows: Iterable[Sequence[Any]], most: int | None = None
) -> None:
    """Plain columns, whole at any terminal width, so that they can be piped to grep or awk."""
    from rich.cells import cell_len

    cells = [[f"{v:,}" if isinstance(v, int) else printable(v) for v in row] for row in rows]
    shown = [heads, *cells[:most]]
    widths = [max(map(cell_len, column)) for column in zip(*shown, strict=True)]
    for row in shown:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        say("  ".join([row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:])]))
    if len(cells) >= len(shown):
        say(f"and {len(cells) - len(shown) + 1:,} more")
