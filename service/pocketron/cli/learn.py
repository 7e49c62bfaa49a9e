"""`pocketron learn`: a file or a pipe into a model on a server."""

import warnings
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from pocketron.cli.options import (
    File,
    Json,
    Model,
    ModelOptions,
    ReadOptions,
    ServerOptions,
    SkipBad,
    check_settings,
)
from pocketron.cli.terminal import INTERRUPTED, count, listing, note, say, say_json
from pocketron.errors import ConflictError, InputWarning, NotFoundError, PocketronError, quote

if TYPE_CHECKING:
    from pocketron.cli.feeding import Feed
    from pocketron.cli.reading import Batch, Table
    from pocketron.client import Client

REQUEST_ROWS = 5000


def learn(
    model: Model,
    file: File,
    reading: ReadOptions,
    settings: ModelOptions,
    server: ServerOptions,
    id_column: Annotated[
        str | None,
        Option("--id", metavar="COLUMN", help="The rows are late labels for predictions' ids."),
    ] = None,
    skip_bad: SkipBad = False,
    as_json: Json = False,
) -> None:
    """Teach a model from a file or a pipe, creating it if need be."""
    from pocketron.cli.feeding import MANY_LABELS, Feed, leaves_labels_open, purpose_of
    from pocketron.cli.reading import open_table

    given = settings.given()
    with server.connect() as client:
        run = _Run(client, model, given)
        server.wait_for_restarts(client)
        config = run.before["config"] if run.before else given
        purpose = purpose_of(config, run.before, id_column=id_column)
        with open_table(file, reading, purpose) as table:
            run.check_columns(table)
            is_open = not run.before and leaves_labels_open(given)
            feed: Feed = Feed(
                table,
                lambda batch: run.send(table, batch, feed),
                verb="learned",
                most=REQUEST_ROWS,
                skip_bad=skip_bad,
                on_many_labels=partial(client.change, model, **MANY_LABELS) if is_open else None,
            )
            feed.run(run.accuracy)
        _report(run, feed, as_json)
    if feed.interrupted:
        note("interrupted; a batch that was on its way may have been learned too")
        raise Exit(INTERRUPTED)
    if run.unknown_ids and not skip_bad:
        raise NotFoundError(f"{count(run.unknown_ids, 'id')} unknown or expired")


class _Run:
    """One run's dealings with the server."""

    def __init__(self, client: "Client", model: str, given: dict[str, Any]) -> None:
        self.client, self.model, self.given = client, model, given
        self.learned = self.samples = self.unknown_ids = self.duplicate_ids = 0
        try:
            self.before: dict[str, Any] | None = client.state(model)
        except NotFoundError:
            self.before = None
        self._exists = self.before is not None
        if self.before:
            check_settings(model, self.before["config"], given)

    def check_columns(self, table: "Table") -> None:
        """A model that exists cannot be told a new field's kind, and would take it as it comes."""
        if not self.before:
            return
        known = table.purpose.fields
        new = [column for column in table.fields if column.name not in known]
        if new and known:
            note(f"note: new to the model: {listing(map(str, new))}")
        for column in new:
            if column.kind in ("text", "entity") and column.name in table.declarations():
                raise ConflictError(
                    f"model {quote(self.model)} exists without the {column.kind} field "
                    f"{quote(column.name)}; declare it with `pocketron change --field`"
                )

    def send(self, table: "Table", batch: "Batch", feed: "Feed") -> None:
        from pocketron.cli.feeding import settings_for

        if not self._exists:
            if settings := settings_for(table, batch, self.given, feed.labels):
                self.client.create(self.model, **settings)
            self._exists = True
        with warnings.catch_warnings(action="ignore", category=InputWarning):
            result = self.client.learn_batch(self.model, **_as_sent(batch))
        for warning in result.warnings:
            note(f"warning: {warning}")
        for id in result.unknown_ids[: max(0, 20 - self.unknown_ids)]:
            note(f"the id {quote(id)} is unknown or has expired")
        for id in result.conflicting_ids[:20]:
            note(f"the id {quote(id)} was already learned with another label")
        self.learned += result.learned
        self.samples = result.samples
        self.unknown_ids += len(result.unknown_ids)
        self.duplicate_ids += len(result.duplicate_ids)

    def accuracy(self) -> float | None:
        """Of the samples that the model has learned since this run began, from any producer."""
        patience, self.client.retry_seconds = self.client.retry_seconds, 0
        try:
            samples, errors = _tally(self.client.state(self.model))
        except PocketronError:  # a figure for show is not worth stopping for
            return None
        finally:
            self.client.retry_seconds = patience
        samples_before, errors_before = _tally(self.before) if self.before else (0, 0)
        if samples <= samples_before:
            return None
        return 1 - (errors - errors_before) / (samples - samples_before)


def _as_sent(batch: "Batch") -> dict[str, Any]:
    """Columns stay columns, unless one mixes types."""
    import pyarrow as pa

    from pocketron.learning.batch import Matrix

    if isinstance(x := batch.x, Matrix) and not any(batch.extras):
        label, columns = "y", dict(zip(x.names, x.values.T, strict=True))
        while label in columns:
            label += "y"
        texts = [it for levels in x.levels.values() for it in levels if it is not None]
        if {*map(type, texts)} <= {str} and len({*map(type, labels := batch.labels())}) == 1:
            for name, levels in x.levels.items():
                places = pa.array(columns[name], from_pandas=True).cast(pa.int64())
                columns[name] = pa.array(levels, pa.large_string()).take(places)
            return {"samples": pa.table(columns | {label: labels}), "label": label}
    return {"samples": batch.samples()}


def _tally(state: dict[str, Any]) -> tuple[int, int]:
    return state["counters"]["samples"], state["metrics"]["served"]["errors"]


def _report(run: _Run, feed: "Feed", as_json: bool) -> None:
    accuracy = run.accuracy()
    if as_json:
        names = ("model", "learned", "samples", "unknown_ids", "duplicate_ids")
        counts = {name: getattr(run, name) for name in names}
        passed_over = {"skipped": feed.skipped, "unlabelled": feed.unlabelled}
        say_json(counts | passed_over | {"accuracy": accuracy})
        return
    say(
        f"Learned {count(run.learned, 'row')}"
        + ("" if accuracy is None else f", {accuracy:.2%} of them predicted right beforehand")
        + f". {run.model} now has {count(run.samples, 'sample')}."
    )
    left_out = {
        "bad row": feed.skipped,
        "unlabelled row": feed.unlabelled,
        "unknown id": run.unknown_ids,
        "repeated id": run.duplicate_ids,
    }
    for what, number in left_out.items():
        if number:
            say(f"Skipped {count(number, what)}.")
