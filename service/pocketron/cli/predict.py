"""`pocketron predict`: one row out for each row in."""

import csv
import json
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from typer import Argument, BadParameter, Exit, Option

from pocketron.cli.options import Json, ReadOptions, ServerOptions, SkipBad
from pocketron.cli.terminal import INTERRUPTED, cell, count, listing, note, read_export
from pocketron.errors import InputError, quote
from pocketron.learning.settings import Use

if TYPE_CHECKING:
    from pocketron.cli.reading import Batch, Table

REQUEST_ROWS = 1000


def predict(
    names: Annotated[
        list[str],
        Argument(metavar="[MODEL] FILE", help="A model on the server, and a file; - for a pipe."),
    ],
    reading: ReadOptions,
    server: ServerOptions,
    export: Annotated[
        str | None,
        Option("--model", metavar="FILE", help="An export to predict with, in place of MODEL."),
    ] = None,
    use: Annotated[Use | None, Option(help="The weights that predict.")] = None,
    explain: Annotated[
        bool, Option("--explain", help="With --json, add each feature's part.")
    ] = False,
    id_column: Annotated[
        str | None,
        Option("--id", metavar="COLUMN", help="Show this id; a server remembers the row by it."),
    ] = None,
    skip_bad: SkipBad = False,
    as_json: Json = False,
) -> None:
    """Predict each row of a file or a pipe, as CSV or JSON Lines on stdout."""
    from pocketron.cli.feeding import Feed, purpose_of
    from pocketron.cli.reading import open_table

    if explain and not as_json:
        raise BadParameter("--explain needs --json")
    *model, file = names
    if len(model) != (export is None):
        raise BadParameter("give MODEL FILE, or --model EXPORT FILE")
    ask: Callable[..., list[Any]]
    with ExitStack() as cleanup:
        if export is None:
            client = cleanup.enter_context(server.connect())
            state, ask = client.state(model[0]), partial(client.predict_many, model[0])
            server.wait_for_restarts(client)
        else:
            state, ask = _open_export(export)
        purpose = purpose_of(state["config"], state, labelled=False, id_column=id_column)
        positive = state["positive"]
        with open_table(file, reading, purpose) as table:
            _match_columns(table)
            columns = [table.unit, *["id"] * bool(id_column), "label", "probability", "score"]
            columns += ["error"] * skip_bad + ["positive_probability"] * (positive is not None)
            columns += ["unsure"] * (state["config"].get("min_probability") is not None)
            output = _Output(columns, positive, as_json)

            def take(batch: "Batch") -> None:
                samples = batch.samples()
                ids = [sample["id"] for sample in samples] if id_column else None
                xs = [sample["x"] for sample in samples]
                predictions = ask(xs, ids=ids, use=use, explain=explain)
                for at, (line, prediction) in enumerate(zip(batch.lines, predictions, strict=True)):
                    output.write(
                        {table.unit: line, **({"id": ids[at]} if ids else {}), **prediction}
                    )
                sys.stdout.flush()

            feed = Feed(
                table,
                take,
                verb="predicted",
                most=REQUEST_ROWS,
                skip_bad=skip_bad,
                on_skip=lambda bad: output.write({table.unit: bad.line, "error": bad.reason}),
            )
            try:
                feed.run(quiet=sys.stdout.isatty())
            except BrokenPipeError:  # the reader, such as `head`, has all that it wants
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                return
    skipped = f", and skipped {count(feed.skipped, 'bad row')}" if feed.skipped else ""
    note(f"Predicted {count(feed.taken, 'row')}{skipped}.")
    if feed.interrupted:
        raise Exit(INTERRUPTED)


def _open_export(file: str) -> tuple[dict[str, Any], Callable[..., list[Any]]]:
    """Its state, and a function that answers as a server does."""
    from pocketron.learning.entities.history import Entities
    from pocketron.learning.reports.predictions import predictions
    from pocketron.learning.reports.state import state
    from pocketron.learning.saving import from_json

    data = read_export(file)
    try:
        model, receipts = from_json(data)
        (entities := Entities(receipts)).serve([model])
    except InputError as error:
        raise InputError(f"{file}: {error.reason}") from None

    def ask(xs: list[Any], ids: object, use: Use | None, explain: bool) -> list[Any]:
        xs = entities.described(model, xs)
        return list(msgspec.to_builtins(predictions(model, xs, use, explain)))

    return msgspec.to_builtins(state(model)), ask


def _match_columns(table: "Table") -> None:
    """Refuse a file that is not this model's, and pass over what the model has no use for."""
    known = {name for name, kind in table.purpose.fields.items() if kind != "ignore"}
    if not known or not table.fields:
        return
    names = {column.name for column in table.fields}
    paths = {name: {*accumulate(name.split("."), "{}.{}".format)} for name in known}  # a, a.b
    roots = set().union(*paths.values())
    absent = sorted(name for name in known if not paths[name] & names)
    if len(absent) == len(known):
        raise InputError(
            f"{table.source.name}: no column is one of the model's fields, which are "
            f"{listing(map(quote, absent))}"
        )
    if absent and not any(column.title for column in table.columns):
        raise InputError(
            f"{table.source.name}: it has no header and no column for the model's "
            f"{listing(map(quote, absent))}, so its columns cannot be matched"
        )
    if absent:
        note(f"note: the file lacks the model's {listing(map(quote, absent))}")
    if spare := [column for column in table.fields if column.name not in roots]:
        note(f"note: the model has no use for {listing(map(str, spare))}")
    if table.id is None:  # a remembered row keeps them, for they count once it is learned
        for column in spare:
            column.kind = "ignore"
            table.fields.remove(column)


class _Output:
    def __init__(self, columns: list[str], positive: Any, as_json: bool) -> None:
        self._positive = positive
        self._csv = None
        if not as_json:
            self._csv = csv.DictWriter(
                sys.stdout, columns, extrasaction="ignore", lineterminator="\n"
            )
            self._csv.writeheader()

    def write(self, row: dict[str, Any]) -> None:
        if self._csv is None:
            print(json.dumps(row))
        else:
            for chance in row.get("probabilities", ()):
                if chance["label"] == row["label"]:
                    row["probability"] = chance["probability"]
                if chance["label"] == self._positive:
                    row["positive_probability"] = chance["probability"]
            self._csv.writerow({name: cell(row.get(name)) for name in self._csv.fieldnames})
        if "error" in row:
            sys.stdout.flush()
