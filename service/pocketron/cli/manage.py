"""The commands that show, make, move and remove a server's models."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pocketron.cli.options import Json, Model, ModelOptions, ServerOptions
from pocketron.cli.report import print_models, print_state
from pocketron.cli.terminal import count, note, read_export, say_json, tell, write_whole
from pocketron.errors import ConflictError


def status(
    server: ServerOptions,
    model: Annotated[
        str | None, Argument(metavar="[MODEL]", help="Leave it out to list them all.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the models, or show one model's metrics, fields and heaviest weights."""
    with server.connect() as client:
        if as_json:
            say_json({"models": client.models()} if model is None else client.state(model))
        elif model is None:
            print_models(client.models())
        else:
            print_state(client.state(model), client.weights(model, top=10))


def create(
    model: Model, settings: ModelOptions, server: ServerOptions, as_json: Json = False
) -> None:
    """Create a model with settings of your own."""
    with server.connect() as client:
        created = client.create(model, **settings.given())
    sentence = f"Created {model}." if created else f"{model} exists already, with these settings."
    tell(as_json, {"model": model, "created": created}, sentence)


def delete(model: Model, server: ServerOptions, as_json: Json = False) -> None:
    """Delete a model and all that it has learned."""
    with server.connect() as client:
        client.delete(model)
    tell(as_json, {"model": model, "deleted": True}, f"Deleted {model}.")


def export(
    model: Model,
    server: ServerOptions,
    file: Annotated[
        str, Argument(metavar="[FILE]", help="Gzipped if it ends in .gz; by default stdout.")
    ] = "-",
    stale: Annotated[
        bool, Option("--stale", help="Take the server's copy if the store is away or lost it.")
    ] = False,
) -> None:
    """Write a model's whole state as JSON."""
    with server.connect() as client:
        data = client.export(model, stale)
    if file == "-":
        sys.stdout.buffer.write(data + b"\n")
        sys.stdout.flush()
    else:
        write_whole(Path(file), data)
        note(f"Exported {model} to {file}.")


def import_(
    model: Model,
    file: Annotated[str, Argument(metavar="FILE", help="An export, gzipped or not; - for a pipe.")],
    server: ServerOptions,
    replace: Annotated[bool, Option("--replace", help="Replace a model of that name.")] = False,
    as_json: Json = False,
) -> None:
    """Serve an exported model, which goes on learning where it left off."""
    data = read_export(file)
    with server.connect() as client:
        try:
            client.import_(model, data, replace=replace)
        except ConflictError as error:
            if not replace:
                error.add_note("--replace would put the import in its place")
            raise
        samples = client.state(model)["counters"]["samples"]
    sentence = f"Imported {model}, with {count(samples, 'sample')}."
    tell(as_json, {"model": model, "samples": samples}, sentence)
