"""What each route takes in its query string."""

from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning.settings import Use

ChosenUse = Annotated[Use, Meta(description="Which weights. By default, those being served.")]


class Options(Struct, frozen=True):
    """No options."""


class PredictOptions(Options, frozen=True):
    use: ChosenUse | None = None
    explain: Annotated[bool, Meta(description="Add each feature's share of the score.")] = False


class StateOptions(Options, frozen=True):
    fields: Annotated[int, Meta(ge=0, le=2**31, description="At most so many fields.")] | None = (
        None
    )


class WeightsOptions(Options, frozen=True):
    use: ChosenUse | None = None
    top: Annotated[int, Meta(ge=0, le=2**31, description="Only the strongest.")] | None = None
    each_way: Annotated[bool, Meta(description="Make `top` count each sign apart.")] = False


class ExportOptions(Options, frozen=True):
    stale: Annotated[bool, Meta(description="Export from memory if the store is away.")] = False


class ImportOptions(Options, frozen=True):
    replace: Annotated[bool, Meta(description="Replace a model of that name.")] = False


class ListOptions(Options, frozen=True):
    after: Annotated[str, Meta(description="Only names that sort after this one.")] = ""
    limit: Annotated[int, Meta(ge=1, le=limits.MODELS)] = limits.MODELS


Kind = TypeVar("Kind", bound=Options)


def read_options(kind: type[Kind], pairs: list[tuple[str, str]]) -> Kind:
    """A misspelt option is refused, since ignoring it would answer another question."""
    given: dict[str, Any] = {}
    for name, text in pairs:
        if name not in kind.__struct_fields__:
            known = ", ".join(kind.__struct_fields__) or "none"
            hint = "; a feature is written x.NAME=VALUE" if kind is PredictOptions else ""
            raise InputError(f"unknown option {quote(name)}; this route takes {known}{hint}")
        if text == "null":  # which lax conversion would take for "not given"
            raise InputError(f"option '{name}' cannot be null; leave it out")
        given[name] = text
    try:
        return msgspec.convert(given, kind, strict=False) if given else kind()
    except msgspec.ValidationError as error:
        name = str(error).rpartition("$.")[2].rstrip("`")
        expected = _EXPECTED.get(name, "true or false")
        raise InputError(f"option '{name}' is {quote(given.get(name))}; give {expected}") from None


_EXPECTED = {
    "use": "auto, current, pocket or average",
    "fields": "a count",
    "top": "a count",
    "limit": f"a count from 1 to {limits.MODELS:,}",
}
