"""`pocketron evaluate`: a file, test-then-train, with no server."""

import dataclasses
import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from pocketron.cli.options import File, Json, ModelOptions, ReadOptions, SkipBad, pairs
from pocketron.cli.report import print_backtests, print_metrics
from pocketron.cli.terminal import (
    INTERRUPTED,
    check_outputs,
    count,
    note,
    say,
    say_json,
    write_whole,
)
from pocketron.errors import InputError, quote
from pocketron.learning.settings import Settings, read_setting, read_settings

if TYPE_CHECKING:
    from pocketron.cli.backtest import Backtest
    from pocketron.cli.feeding import Feed
    from pocketron.cli.reading import Table

BATCH_ROWS = 50_000
RECORDED_ROWS = 5000  # at a time, since each has its scores for every label


def evaluate(
    file: File,
    reading: ReadOptions,
    settings: ModelOptions,
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Save the model, for `pocketron import`.")
    ] = None,
    label_delay: Annotated[
        str, Option(metavar="ROWS|7d", help="Each label comes so many rows, or so long, later.")
    ] = "0",
    score_from: Annotated[
        str, Option(metavar="ROWS|30d|DATE", help="Leave the rows before out of the metrics.")
    ] = "0",
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Write what was said of each row, as CSV.")
    ] = None,
    against: Annotated[
        list[str] | None,
        Option(metavar="SETTING=VALUE", help="Compare with a model that differs so: use=blend."),
    ] = None,
    skip_bad: SkipBad = False,
    as_json: Json = False,
) -> None:
    """Predict each row of a file before learning it, and show the metrics beside the baselines."""
    from pocketron.cli import feeding
    from pocketron.cli.backtest import Backtest
    from pocketron.cli.clock import read_span
    from pocketron.cli.reading import Batch, open_table
    from pocketron.learning.batch import Batch as Samples
    from pocketron.learning.reports.metrics import score

    check_outputs(file, export, predictions)
    began, given, changes = time.monotonic(), settings.given(), _read_changes(against or [])
    delay = read_span(label_delay, "--label-delay")
    warm_up = read_span(score_from, "--score-from", takes_dates=True)
    keeps_answers = bool(predictions or against)
    test: Backtest | None = None

    def take(batch: Batch) -> None:
        nonlocal test
        if test is None:
            own = feeding.settings_for(table, batch, given, feed.labels)
            rivals = [_rival(table, own, changes)] if against else []
            test = Backtest([read_settings(own), *rivals], delay, warm_up, keeps_answers)
        for index, extra in enumerate(batch.extras):
            if "id" in extra:
                raise InputError("a late label needs a server; use `pocketron learn`", index)
        weights = [extra.get("w", 1.0) for extra in batch.extras] if any(batch.extras) else None
        test.take(Samples(batch.x, batch.labels() if delay.size else batch.y, weights), batch.lines)

    def take_many_labels() -> None:
        for run in test.runs if test else ():
            run.change(feeding.MANY_LABELS)

    rival_kinds = (changes.get("fields") or {}).values()
    by_time = {delay.unit, warm_up.unit} != {"rows"} or "entity" in rival_kinds
    purpose = dataclasses.replace(feeding.purpose_of(given), by_time=by_time)
    with open_table(file, reading, purpose) as table:
        feed = feeding.Feed(
            table,
            take,
            verb="evaluated",
            most=RECORDED_ROWS if keeps_answers else BATCH_ROWS,
            skip_bad=skip_bad,
            on_many_labels=take_many_labels if feeding.leaves_labels_open(given) else None,
        )
        feed.run(lambda: score(test.runs[0].model, "served").accuracy if test else None)
    if test is not None:
        if not feed.interrupted:
            test.finish()
            if warm_up.size and test.unscored == test.rows:
                raise InputError(f"--score-from {score_from} leaves no row to score")
        files = {export: test.export()} if export else {}
        _report(test, feed, as_json, time.monotonic() - began)
        if predictions and not feed.interrupted:
            files[predictions] = test.predictions(table.unit)
        for path, data in files.items():
            write_whole(path, data)
    if feed.interrupted:
        raise Exit(INTERRUPTED)


def _read_changes(texts: list[str]) -> dict[str, Any]:
    """Each is SETTING=VALUE, or a JSON object of settings."""
    changes: dict[str, Any] = {}
    for text in texts:
        given = _json_or_text(text)
        if not isinstance(given, dict):
            form = "SETTING=VALUE, such as use=blend, or a JSON object"
            given = pairs([text], _json_or_text, "--against", form, str.split)
        changes |= {name.replace("-", "_"): value for name, value in given.items()}
    return {name: read_setting(name, value) for name, value in changes.items()}


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _rival(table: "Table", own: dict[str, Any], changes: dict[str, Any]) -> Settings:
    fields = changes.get("fields") or {}
    for column in table.columns:
        if column.kind == "ignore" and fields.get(column.name, "ignore") != "ignore":
            raise InputError(
                f"--against needs {quote(column.name)}, which is not read; give it to the model, "
                "and let --against ignore it"
            )
    return read_settings(own | changes | {"fields": own.get("fields", {}) | fields})


def _report(test: "Backtest", feed: "Feed", as_json: bool, seconds: float) -> None:
    state = test.final_state()
    if len(test.runs) > 1 and not feed.interrupted:
        state["against"] = test.comparison()
    for warning in state["warnings"]:
        note(f"warning: {warning}")
    if as_json:
        counts = {"rows": feed.taken, "skipped": feed.skipped, "unlabelled": feed.unlabelled}
        say_json(counts | ({"warm_up": test.unscored} if test.unscored else {}) | state)
        return
    note(f"Done in {seconds:.1f} s.")
    skipped = f", and skipped {count(feed.skipped, 'bad row')}" if feed.skipped else ""
    say(f"Evaluated {count(feed.taken, 'row')}, each before learning it{skipped}.")
    if feed.unlabelled:
        say(f"Passed over {count(feed.unlabelled, 'row')} with no label.")
    if test.unscored:
        say(f"The totals leave out a warm-up of {count(test.unscored, 'row')}.")
    print_metrics(state)
    if "against" in state:
        print_backtests(state["against"])
