"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from typing import Annotated, Any, Literal

from typer import Argument, Option

File = Annotated[
    str,
    Argument(
        metavar="FILE",
        help="CSV, TSV, space-separated, JSON Lines or Parquet, gzipped or not; - for a pipe.",
    ),
]
Model = Annotated[str, Argument(metavar="MODEL", help="The model's name.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
SkipBad = Annotated[
    bool, Option("--skip-bad", help="Count bad rows and go on, instead of stopping.")
]


def option(panel: str, flag: str, help: str, metavar: str | None = None) -> Any:
    return Option(flag, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


_reading = functools.partial(option, "Reading the file (a COLUMN is a name or a position from 0)")


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file. Whatever is left out is worked out from its first rows."""

    label: Annotated[
        str | None, _reading("--label", "The label; by default the last column.", "COLUMN")
    ] = None
    text: Annotated[list[str] | None, _reading("--text", "Read as free text.", "COLUMN")] = None
    category: Annotated[
        list[str] | None, _reading("--category", "Read as a category.", "COLUMN")
    ] = None
    number: Annotated[list[str] | None, _reading("--number", "Read as a number.", "COLUMN")] = None
    ignore: Annotated[list[str] | None, _reading("--ignore", "Leave out.", "COLUMN")] = None
    header: Annotated[
        bool | None, _reading("--header/--no-header", "Whether the first row names the columns.")
    ] = None
    separator: Annotated[
        str | None, _reading("--separator", "One character, 'tab' or 'space'.", "CHARACTER")
    ] = None
    decimal: Annotated[
        Literal["point", "comma"] | None, _reading("--decimal", "The decimal mark.")
    ] = None
    skip_lines: Annotated[int, _reading("--skip-lines", "Lines to pass over at the top.", "N")] = 0
    encoding: Annotated[
        str, _reading("--encoding", "Such as cp1252 or utf-16; by default UTF-8.", "NAME")
    ] = "utf-8"


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass parameter of `command` as that dataclass's fields."""
    parameters = inspect.signature(command, eval_str=True).parameters
    groups = {name: p.annotation for name, p in parameters.items() if is_dataclass(p.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**given: Any) -> None:
        built = {
            name: group(**{member: given.pop(member) for member in members[name]})
            for name, group in groups.items()
        }
        command(**given, **built)

    flat = [
        member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for member in members.get(name, {name: parameter}).values()
    ]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
