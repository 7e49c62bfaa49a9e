"""`pocketron evaluate`: a file, test-then-train, with no server."""

import time
from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Exit, Option

from pocketron.cli.options import File, Json, ModelOptions, ReadOptions, SkipBad
from pocketron.cli.report import print_metrics
from pocketron.cli.terminal import INTERRUPTED, count, note, say, say_json, write_whole
from pocketron.errors import InputError
from pocketron.learning.settings import read_settings

BATCH_ROWS = 50_000


def evaluate(
    file: File,
    reading: ReadOptions,
    settings: ModelOptions,
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Save the model, for `pocketron import`.")
    ] = None,
    label_delay: Annotated[
        int, Option(metavar="ROWS", min=0, help="Learn each label only so many rows later.")
    ] = 0,
    skip_bad: SkipBad = False,
    as_json: Json = False,
) -> None:
    """Predict each row of a file before learning it, and show the metrics beside the baselines."""
    from pocketron.cli import feeding
    from pocketron.cli.delay import Delay
    from pocketron.cli.reading import Batch, open_table
    from pocketron.learning.batch import Batch as Samples
    from pocketron.learning.changing import changed
    from pocketron.learning.entities.history import Entities
    from pocketron.learning.model import Model
    from pocketron.learning.reports import state as states
    from pocketron.learning.saving import to_json

    began, given = time.monotonic(), settings.given()
    model: Model | None = None
    entities = Entities()
    delay = Delay(label_delay, entities) if label_delay else None

    def take(batch: Batch) -> None:
        nonlocal model
        if model is None:
            model = Model(read_settings(feeding.settings_for(table, batch, given, feed.labels)))
            entities.serve([model])
        for index, extra in enumerate(batch.extras):
            if "id" in extra:
                raise InputError("a late label needs a server; use `pocketron learn`", index)
        weights = [extra.get("w", 1.0) for extra in batch.extras] if any(batch.extras) else None
        if delay:
            delay.take(model, Samples(batch.x, batch.labels(), weights))
        else:
            entities.learn(model, Samples(batch.x, batch.y, weights))

    def take_many_labels() -> None:
        nonlocal model
        if model:
            entities.serve([model := changed(model, feeding.MANY_LABELS)])

    with open_table(file, reading, feeding.purpose_of(given)) as table:
        feed = feeding.Feed(
            table,
            take,
            verb="evaluated",
            most=BATCH_ROWS,
            skip_bad=skip_bad,
            on_many_labels=take_many_labels if feeding.leaves_labels_open(given) else None,
        )
        feed.run(lambda: states.state(model).metrics.served.accuracy if model else None)
    if model is not None:
        if delay and not feed.interrupted:
            delay.finish(model)
        state: dict[str, Any] = msgspec.to_builtins(states.state(model))
        if held := entities.report():
            state["entities"] = msgspec.to_builtins(held)
        for warning in state["warnings"]:
            note(f"warning: {warning}")
        if as_json:
            counts = {"rows": feed.taken, "skipped": feed.skipped, "unlabelled": feed.unlabelled}
            say_json(counts | state)
        else:
            note(f"Done in {time.monotonic() - began:.1f} s.")
            skipped = f", and skipped {count(feed.skipped, 'bad row')}" if feed.skipped else ""
            say(f"Evaluated {count(feed.taken, 'row')}, each before learning it{skipped}.")
            if feed.unlabelled:
                say(f"Passed over {count(feed.unlabelled, 'row')} with no label.")
            print_metrics(state)
        if export:
            write_whole(export, to_json(model, entities.pack()))
    if feed.interrupted:
        raise Exit(INTERRUPTED)
