"""`pocketron fit`: the textbook perceptron on a whole file."""

import functools
import secrets
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pocketron.cli.options import File, Json, ReadOptions, SkipBad, option
from pocketron.cli.terminal import (
    INTERRUPTED,
    check_outputs,
    count,
    note,
    say,
    say_json,
    write_whole,
)
from pocketron.errors import InputError, PocketronError, quote

if TYPE_CHECKING:
    from pocketron.cli.fit.report import Report
    from pocketron.cli.fit.whole_file import WholeFile
    from pocketron.textbook.fitting import Progress

PICTURE_KINDS = ("png", "svg", "pdf", "gif")
DEFAULT_EPOCHS = 1000
# A run that can never converge gets this much arithmetic, a few seconds' worth, unless given more.
HOPELESS_PRODUCTS = 20_000_000_000

_running = functools.partial(option, "The run")
_showing = functools.partial(option, "What to show and write")


@dataclass(frozen=True)
class RunOptions:
    order: Annotated[
        Literal["cycle", "shuffle", "random-mistake"],
        _running("cycle (the default), shuffle (once) or random-mistake.", "ORDER"),
    ] = "cycle"
    seed: Annotated[int | None, _running("Repeat a random order.", "N")] = None
    max_epochs: Annotated[int | None, _running("Stop after N passes; by default 1,000.", "N")] = (
        None
    )
    max_updates: Annotated[int | None, _running("Stop after N updates.", "N")] = None
    fit_bias: Annotated[bool, _running("Learn a bias (the default), or keep it at 0.")] = True
    initial_weights: Annotated[
        str | None, _running("Start from these, such as 0,0.1.", "W,W,...")
    ] = None
    initial_bias: Annotated[float, _running("Start from this bias.", "B")] = 0.0


def fit(
    file: File,
    run: RunOptions,
    reading: ReadOptions,
    trace: Annotated[bool, _showing("Show every update.", flag="--trace")] = False,
    plot: Annotated[
        list[Path] | None,
        _showing("Draw the outcome (.png, .svg, .pdf) or the updates (.gif).", "FILE"),
    ] = None,
    export: Annotated[
        Path | None, _showing("Write the pocket for `pocketron import`.", "FILE")
    ] = None,
    skip_bad: SkipBad = False,
    as_json: Json = False,
) -> None:
    """Run the textbook perceptron on a whole file, and say whether it can ever stop."""
    pictures = plot or []
    _check_run(run)
    _check_pictures(pictures)
    check_outputs(file, *pictures, export)

    from pocketron.cli.fit.whole_file import read_whole

    table = read_whole(file, reading, skip_bad)
    weights = _read_weights(run.initial_weights, len(table.X.names))
    try:
        report = _run(table, run, weights, keep_trace=trace or bool(pictures))
    except InputError as error:
        place = "" if error.index is None else f", {table.unit} {table.lines[error.index]}"
        raise InputError(f"{table.name}{place}: {error.reason}") from None

    if as_json:
        say_json(report.as_json(with_trace=trace))
    else:
        for line in report.as_text(with_trace=trace):
            say(line)
    if export:
        write_whole(export, _as_online_model(report, table))
        note(f"wrote {export}; serve it with: pocketron import MODEL {export}")
    for picture in pictures:
        from pocketron.cli.fit.plots import render

        write_whole(picture, render(report.result, report.headline(), picture.suffix[1:].lower()))
        note(f"wrote {picture}")
    if report.result.stopped == "interrupted":
        raise typer.Exit(INTERRUPTED)


def _check_run(run: RunOptions) -> None:
    for flag, value, least in (
        ("--max-epochs", run.max_epochs, 1),
        ("--max-updates", run.max_updates, 0),
        ("--seed", run.seed, 0),
    ):
        if value is not None and value < least:
            raise InputError(f"{flag} is {value}; give {least} or more")
    if run.initial_bias and not run.fit_bias:
        raise InputError("--no-fit-bias keeps the bias at 0; leave out --initial-bias")
    if run.seed is not None and run.order == "cycle":
        note("note: --seed changes nothing without --order shuffle or --order random-mistake")


def _check_pictures(pictures: list[Path]) -> None:
    for picture in pictures:
        if picture.suffix[1:].lower() not in PICTURE_KINDS:
            raise InputError(f"--plot is {quote(picture.name)}; end it in .png, .svg, .pdf or .gif")
    if pictures and not find_spec("matplotlib"):
        raise PocketronError("--plot needs matplotlib: pip install 'pocketron[plot]'")


def _read_weights(text: str | None, features: int) -> list[float] | None:
    if text is None:
        return None
    with suppress(ValueError):
        if len(weights := [float(part) for part in text.split(",")]) == features:
            return weights
    raise InputError(
        f"--initial-weights is {quote(text)}; give {count(features, 'number')}, "
        "one for each feature, with commas between"
    )


def _run(
    table: "WholeFile", run: RunOptions, weights: list[float] | None, keep_trace: bool
) -> "Report":
    from rich.console import Console

    from pocketron.cli.fit.report import Report
    from pocketron.textbook import fitting
    from pocketron.textbook.certificate import certify

    status = Console(stderr=True).status("checking whether the rows are separable")
    with status:
        certificate = certify(table.X, table.y, run.fit_bias)
    seed = run.seed
    if seed is None and run.order != "cycle":
        seed = secrets.randbelow(1_000_000)

    max_epochs, max_updates = run.max_epochs, run.max_updates
    if max_epochs is None and max_updates is None:
        max_epochs = DEFAULT_EPOCHS
        if certificate.separable is False:
            max_updates = max(HOPELESS_PRODUCTS // (table.X.rows.size + len(table.y)), 100)
    with status, _watching(status.update) as watch:
        result = fitting.fit(
            table.X,
            table.y,
            fit_bias=run.fit_bias,
            initial_weights=weights,
            initial_bias=run.initial_bias,
            order=run.order,
            seed=seed,
            max_epochs=max_epochs,
            max_updates=max_updates,
            trace=keep_trace,
            watch=watch,
        )
    return Report(
        result=result,
        certificate=certificate,
        bound_from_start=certificate.bound_from(weights, run.initial_bias),
        fit_bias=run.fit_bias,
        order=run.order,
        seed=seed,
        lines=table.lines,
        unit=table.unit,
    )


@contextmanager
def _watching(show: Callable[[str], None]) -> Iterator[Callable[["Progress"], bool]]:
    """Show progress on a terminal, and let Ctrl-C end the run without losing the pocket."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True

    def watch(progress: "Progress") -> bool:
        show(
            f"epoch {progress.epochs:,}, {count(progress.updates, 'update')}, "
            f"{count(progress.pocket_errors, 'error')} in the pocket (Ctrl-C stops)"
        )
        return interrupted

    usual = signal.signal(signal.SIGINT, interrupt)
    try:
        yield watch
    finally:
        signal.signal(signal.SIGINT, usual)


def _as_online_model(report: "Report", table: "WholeFile") -> bytes:
    from pocketron.estimator import PocketPerceptron

    result = report.result
    return PocketPerceptron(
        scale=False,
        fit_bias=report.fit_bias,
        initial_weights=dict(zip(result.features, result.pocket_weights.tolist(), strict=True)),
        initial_bias=result.pocket_bias,
        classes=list(result.classes),
        fields=table.kinds,
    ).export()
