"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from pocketron.errors import InputError, quote
from pocketron.learning.labels import Label, identity
from pocketron.learning.settings import Rule, Settings, Use

if TYPE_CHECKING:
    from pocketron.client import Client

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


_setting = functools.partial(option, "Model settings")


@dataclass(frozen=True)
class ModelOptions:
    """The settings of a new model. Whatever is left out has its default."""

    rule: Annotated[Rule | None, _setting("--rule", "By default, perceptron.")] = None
    learning_rate: Annotated[float | None, _setting("--learning-rate", "The size of a step.")] = (
        None
    )
    scale: Annotated[
        bool | None, _setting("--scale/--no-scale", "Scale numbers; on by default.")
    ] = None
    use: Annotated[Use | None, _setting("--use", "The weights that predict.")] = None
    fit_bias: Annotated[
        bool | None, _setting("--fit-bias/--no-fit-bias", "Learn an intercept; on by default.")
    ] = None
    initial_weights: Annotated[
        list[str] | None, _setting("--initial-weight", "A weight to start from.", "FEATURE=NUMBER")
    ] = None
    initial_bias: Annotated[float | None, _setting("--initial-bias", "A bias to start from.")] = (
        None
    )
    multiclass: Annotated[bool | None, _setting("--multiclass", "Accept over two labels.")] = None
    classes: Annotated[
        list[str] | None, _setting("--classes", "The labels allowed; negative first.", "A,B")
    ] = None
    class_weight: Annotated[
        Literal["balanced"] | None, _setting("--class-weight", "Give rare labels more weight.")
    ] = None
    fields: Annotated[
        list[str] | None, _setting("--field", "Number, category, text or ignore.", "NAME=KIND")
    ] = None
    max_features: Annotated[
        int | None, _setting("--max-features", "Features kept by name; later ones are hashed.")
    ] = None

    def given(self) -> dict[str, Any]:
        """The settings that were given, checked."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        if self.fields:
            given["fields"] = _pairs(self.fields, "--field", str, "NAME=KIND")
        if self.initial_weights:
            given["initial_weights"] = _pairs(
                self.initial_weights, "--initial-weight", float, "FEATURE=NUMBER"
            )
        if self.classes:
            names = self.classes[0].split(",") if len(self.classes) == 1 else self.classes
            given["classes"] = [_as_label(name.strip()) for name in names]
        Settings.read(given)
        return given


def _pairs(texts: list[str], flag: str, read: Callable[[str], Any], form: str) -> dict[str, Any]:
    pairs = {}
    for text in texts:
        try:
            name, value = text.rsplit("=", 1)
            pairs[name] = read(value)
        except ValueError:
            raise InputError(f"{flag} is {quote(text)}; give {form}") from None
    return pairs


def _as_label(text: str) -> Label:
    return {"false": False, "true": True}.get(text.lower(), identity(text))


_server = functools.partial(option, "The server")


@dataclass(frozen=True)
class ServerOptions:
    url: Annotated[
        str | None, _server("--url", "By default POCKETRON_URL, or http://127.0.0.1:8000.", "URL")
    ] = None
    api_key: Annotated[str | None, _server("--api-key", "By default POCKETRON_API_KEY.", "KEY")] = (
        None
    )
    retry_seconds: Annotated[
        float | None,
        _server("--retry-seconds", "How long to wait for it: by default 2 at first, then 120."),
    ] = None

    def connect(self) -> "Client":
        """A server that has never answered is more likely not running than restarting."""
        from pocketron.client import Client

        patience = 2 if self.retry_seconds is None else self.retry_seconds
        return Client(self.url, self.api_key, retry_seconds=patience)

    def wait_for_restarts(self, client: "Client") -> None:
        client.retry_seconds = 120 if self.retry_seconds is None else self.retry_seconds


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass parameter of `command` as that dataclass's fields."""
    parameters = inspect.signature(command, eval_str=True).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in parameters.items() if is_dataclass(p.annotation)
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
