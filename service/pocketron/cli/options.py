"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args, get_origin

import msgspec
from typer import Argument, Option

from pocketron.errors import ConflictError, InputError, quote
from pocketron.learning.labels import Label, identity
from pocketron.learning.settings import SETTINGS, Setting, read_settings

if TYPE_CHECKING:
    from pocketron.client import Client

File = Annotated[
    str,
    Argument(
        metavar="FILE",
        help="Delimited text, JSON, Parquet, a workbook, ARFF, LIBSVM or fastText; - for a pipe.",
    ),
]
Model = Annotated[str, Argument(metavar="MODEL", help="The model's name.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
SkipBad = Annotated[
    bool, Option("--skip-bad", help="Count bad rows and go on, instead of stopping.")
]


def option(panel: str, help: str, metavar: str | None = None, flag: str | None = None) -> Any:
    """By default the flag is named as its parameter is."""
    flags = [flag] if flag else []
    return Option(*flags, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


_reading = functools.partial(option, "Reading the file (a COLUMN is a name or a position from 0)")


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file. Whatever is left out is worked out from its first rows."""

    label: Annotated[str | None, _reading("The label; by default the last column.", "COLUMN")] = (
        None
    )
    text: Annotated[list[str] | None, _reading("Read as free text.", "COLUMN")] = None
    category: Annotated[list[str] | None, _reading("Read as a category.", "COLUMN")] = None
    number: Annotated[list[str] | None, _reading("Read as a number.", "COLUMN")] = None
    time: Annotated[list[str] | None, _reading("Read as a date or a Unix time.", "COLUMN")] = None
    entity: Annotated[list[str] | None, _reading("Keep a history for each value.", "COLUMN")] = None
    ignore: Annotated[list[str] | None, _reading("Leave out.", "COLUMN")] = None
    header: Annotated[bool | None, _reading("Whether the first row names the columns.")] = None
    separator: Annotated[str | None, _reading("One character, 'tab' or 'space'.", "CHARACTER")] = (
        None
    )
    decimal: Annotated[Literal["point", "comma"] | None, _reading("The decimal mark.")] = None
    quote: Annotated[Literal['"', "'"] | None, _reading("What encloses a cell.")] = None
    dates: Annotated[
        Literal["day-first", "month-first"] | None, _reading("How to read 1/2/2026.")
    ] = None
    sheet: Annotated[
        str | None, _reading("Of a workbook; by default the first that fits.", "NAME")
    ] = None
    format: Annotated[
        Literal["arff", "libsvm", "fasttext"] | None, _reading("If the content does not show it.")
    ] = None
    shuffle: Annotated[
        bool | None,
        _reading("By default, only rows sorted by label are mixed.", flag="--shuffle/--keep-order"),
    ] = None
    skip_lines: Annotated[int, _reading("Lines to pass over at the top.", "N")] = 0
    encoding: Annotated[str, _reading("Such as cp1252 or utf-16; by default UTF-8.", "NAME")] = (
        "utf-8"
    )


# Settings that hold a list or a map take a flag that may be repeated.
_REPEATED = {
    "initial_weights": ("--initial-weight", "FEATURE=NUMBER"),
    "classes": ("--classes", "A,B"),
    "fields": ("--field", "NAME=KIND"),
}


def _flag_for(name: str, setting: Setting) -> inspect.Parameter:
    flag, metavar = _REPEATED.get(name, ("--" + name.replace("_", "-"), None))
    kind, meaning = list[str] if metavar else _plain_type(setting.type), setting.meaning
    if setting.default is True:
        flag, meaning = f"{flag}/--no-{flag[2:]}", f"{meaning} On by default."
    typed = Annotated[kind | None, option("Model settings", meaning, metavar, flag)]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=typed)


def _plain_type(kind: Any) -> Any:
    """Without its limits, and without None."""
    if kind == Label | None:
        return str
    return _plain_type(get_args(kind)[0]) if get_origin(kind) in (Annotated, Union) else kind


class ModelOptions:
    """The settings of a new model, a flag for each. Whatever is left out has its default."""

    __signature__ = inspect.Signature([_flag_for(*pair) for pair in SETTINGS.items()])

    def __init__(self, **flags: Any) -> None:
        self._flags = flags

    def given(self) -> dict[str, Any]:
        """The settings that were given, checked as those of a new model."""
        read_settings(given := self.flags())
        return given

    def flags(self) -> dict[str, Any]:
        given = {name: value for name, value in self._flags.items() if value is not None}
        for name, read in ("fields", str), ("initial_weights", float):
            if name in given:
                given[name] = pairs(given[name], read, *_REPEATED[name])
        if classes := given.get("classes"):
            names = classes[0].split(",") if len(classes) == 1 else classes
            given["classes"] = [_as_label(name.strip()) for name in names]
        if "default_label" in given:
            given["default_label"] = _as_label(given["default_label"])
        return given


def pairs(
    texts: list[str], read: Callable[[str], Any], flag: str, form: str, split: Any = str.rsplit
) -> dict[str, Any]:
    found = {}
    for text in texts:
        try:
            name, value = split(text, "=", 1)
            found[name] = read(value)
        except ValueError:
            raise InputError(f"{flag} is {quote(text)}; give {form}") from None
    return found


def _as_label(text: str) -> Label:
    return {"false": False, "true": True}.get(text.lower(), identity(text))


_server = functools.partial(option, "The server")


@dataclass(frozen=True)
class ServerOptions:
    url: Annotated[
        str | None, _server("By default POCKETRON_URL, or http://127.0.0.1:8000.", "URL")
    ] = None
    api_key: Annotated[str | None, _server("By default POCKETRON_API_KEY.", "KEY")] = None
    retry_seconds: Annotated[
        float | None, _server("How long to wait for it: by default 2 at first, then 120.")
    ] = None

    def connect(self) -> "Client":
        """A server that has never answered is more likely not running than restarting."""
        from pocketron.client import Client

        patience = 2 if self.retry_seconds is None else self.retry_seconds
        return Client(self.url, self.api_key, retry_seconds=patience)

    def wait_for_restarts(self, client: "Client") -> None:
        client.retry_seconds = 120 if self.retry_seconds is None else self.retry_seconds


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each group of options that `command` takes as that group's members."""
    parameters = inspect.signature(command, eval_str=True).parameters
    groups: dict[str, Any] = {
        name: p.annotation
        for name, p in parameters.items()
        if is_dataclass(p.annotation) or p.annotation is ModelOptions
    }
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


def check_settings(model: str, config: dict[str, Any], given: dict[str, Any]) -> None:
    """Flags only make a new model, so those for one that exists must agree with it."""
    wanted = msgspec.to_builtins(read_settings(given))
    if "fields" in given:  # naming some of the model's fields is no contradiction
        wanted["fields"] = (config["fields"] or {}) | wanted["fields"]
    for name in given:
        if config[name] != wanted[name]:
            raise ConflictError(
                f"model {quote(model)} has {name} = {quote(config[name])}, and this "
                "would not change it; use `pocketron change`, or choose another name"
            )
