"""The `pocketron` command: its subcommands, and how an error ends it."""

import gc
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from pocketron import __version__, errors
from pocketron.cli import change
from pocketron.cli.consume import consume
from pocketron.cli.decisions import decisions, review
from pocketron.cli.evaluate import evaluate
from pocketron.cli.fit.command import fit
from pocketron.cli.learn import learn
from pocketron.cli.manage import create, delete, export, import_, status
from pocketron.cli.options import with_option_groups
from pocketron.cli.predict import predict
from pocketron.cli.serve import serve
from pocketron.cli.terminal import note, say

# 1 is any other failure, 2 a wrong command line and 130 an interruption.
EXIT_CODES: dict[type[errors.PocketronError], int] = {
    errors.InputError: 3,
    errors.NotFoundError: 4,
    errors.ConflictError: 5,
    errors.UnauthorizedError: 6,
    errors.ForbiddenError: 6,
    errors.UnavailableError: 7,
    errors.BusyError: 7,
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"pocketron {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Online learning with the pocket perceptron."""


COMMANDS: dict[str, list[Callable[..., None]]] = {
    "With a server": [serve, learn, consume, predict, status, create, delete, export, import_],
    "Deciding and changing": [
        decisions,
        review,
        change.thresholds,
        change.pending,
        change.change,
        change.checkpoints,
        change.checkpoint,
        change.rollback,
        change.accept,
        change.challenger,
        change.promote,
        change.drop_label,
        change.forget,
    ],
    "Without a server": [evaluate, fit],
}
for _panel, _commands in COMMANDS.items():
    for _command in _commands:
        _name = _command.__name__.rstrip("_").replace("_", "-")
        app.command(_name, rich_help_panel=_panel)(with_option_groups(_command))


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(100_000)  # looking for cycles would take a sixth of the time to start
    run(app, arguments, prog_name="pocketron")


def run(program: typer.Typer, arguments: list[str] | None = None, **options: str) -> None:
    try:
        program(arguments, **options)
    except errors.PocketronError as error:
        note(f"error: {error}")
        for remark in getattr(error, "__notes__", ()):
            note(remark)
        sys.exit(next((code for kind, code in EXIT_CODES.items() if isinstance(error, kind)), 1))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        note(f"error: {place}{error.strerror or error}")
        sys.exit(1)
