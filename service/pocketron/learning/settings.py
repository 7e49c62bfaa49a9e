"""A model's settings. The class's arguments, the body of PUT and the flags are made from them."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, get_args

import msgspec
from msgspec import Meta

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning.labels import Label, check_name, identity, read_label

Rule = Literal["perceptron", "passive-aggressive"]
Use = Literal["auto", "linear", "blend", "current", "pocket", "average"]
Kind = Literal["number", "category", "text", "time", "entity", "ignore"]
Number = Annotated[float, Meta(ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]
Positive = Annotated[float, Meta(gt=0, le=limits.MAGNITUDE)]

DEFAULT_LEARNING_RATES: dict[Rule, float] = {"perceptron": 1.0, "passive-aggressive": 0.5}


def one_of(choices: Any) -> str:
    """
    >>> one_of(Rule)
    "'perceptron' or 'passive-aggressive'"
    """
    *others, last = map(repr, get_args(choices))
    return f"{', '.join(others)} or {last}"


def _about(meaning: str, expected: str = "true or false") -> Meta:
    return Meta(description=meaning, extra={"expected": expected})


@dataclasses.dataclass(eq=False, kw_only=True)
class Settings:
    """How a model learns. Every setting has a default."""

    rule: Annotated[
        Rule, _about("Passive-aggressive (PA-I) also learns from narrow wins.", one_of(Rule))
    ] = "perceptron"
    learning_rate: Annotated[
        Positive | None,
        _about(
            "The size of a step: by default 1, or 0.5 for passive-aggressive.",
            "a number above 0 and at most 1e30",
        ),
    ] = None
    scale: Annotated[bool, _about("Scale numbers as they stream in.")] = True
    use: Annotated[
        Use,
        _about(
            "Auto is the linear mix, blend adds curves, and the rest are the perceptron alone.",
            one_of(Use),
        ),
    ] = "auto"
    fit_bias: Annotated[bool, _about("Learn an intercept.")] = True
    initial_weights: Annotated[
        Mapping[Any, Number] | None,
        _about(
            "Weights to start from, meant for a model that does not scale.",
            "a map of feature to number, each at most 1e30 in size",
        ),
    ] = None
    initial_bias: Annotated[
        Number, _about("The intercept to start from.", "a number at most 1e30 in size")
    ] = 0.0
    multiclass: Annotated[bool, _about("Accept more than two labels, as they come.")] = False
    classes: Annotated[
        Sequence[Label] | None,
        _about("The allowed labels; for two, the negative one first.", "a list of labels"),
    ] = None
    class_weight: Annotated[
        Literal["balanced"] | None,
        _about("Balanced predicts the label furthest above its share.", "'balanced' or null"),
    ] = None
    fields: Annotated[
        Mapping[Any, Kind] | None,
        _about(f"The kinds of fields: {one_of(Kind)}.", f"a map of field to {one_of(Kind)}"),
    ] = None
    max_features: Annotated[
        int,
        Meta(ge=1, le=limits.MAX_FEATURES),
        _about(
            "How many features are kept by name.", f"an integer from 1 to {limits.MAX_FEATURES:,}"
        ),
    ] = 262_144
    max_entities: Annotated[
        int,
        Meta(ge=1, le=limits.ENTITIES),
        _about(
            "How many values of entity fields have a history.",
            f"an integer from 1 to {limits.ENTITIES:,}",
        ),
    ] = 1_000_000
    history_delay: Annotated[
        float,
        Meta(ge=0, le=1e9),
        _about(
            "Seconds before a label that comes with its sample enters the entities' histories.",
            "seconds, from 0",
        ),
    ] = 0.0
    neighbors: Annotated[
        int,
        Meta(ge=0, le=limits.NEIGHBORS),
        _about(
            "How many recent samples a blend keeps to compare with.",
            f"an integer from 0 to {limits.NEIGHBORS:,}",
        ),
    ] = 1000
    threshold: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None,
        _about("Predict the positive label from this probability up.", "a number from 0 to 1"),
    ] = None
    flag_share: Annotated[
        Annotated[float, Meta(gt=0, lt=1)] | None,
        _about("Predict the positive label for this share of traffic.", "a number between 0 and 1"),
    ] = None
    min_probability: Annotated[
        Annotated[float, Meta(gt=0, le=1)] | None,
        _about("An answer is unsure if no label is this likely.", "a number above 0 and at most 1"),
    ] = None
    pending_seconds: Annotated[
        Annotated[float, Meta(gt=0, le=1e9)] | None,
        _about("How long a served prediction's id waits for its label.", "seconds, above 0"),
    ] = None
    default_label: Annotated[
        Label | None,
        _about("What an id is learned as if no label has come by its turn.", "a label"),
    ] = None


class Setting(NamedTuple):
    type: Any
    default: Any
    meaning: str
    expected: str


def _describe(field: "dataclasses.Field[Any]") -> Setting:
    about = get_args(field.type)[-1]
    return Setting(field.type, field.default, about.description, about.extra["expected"])


SETTINGS = {field.name: _describe(field) for field in dataclasses.fields(Settings)}


def as_dict(settings: Settings) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in SETTINGS}


def read_settings(given: Mapping[str, Any]) -> Settings:
    """Check what a user gave and fill in the defaults, so that equal settings have equal values."""
    settings = Settings(**{name: read_setting(name, value) for name, value in given.items()})
    if settings.learning_rate is None:
        settings.learning_rate = DEFAULT_LEARNING_RATES[settings.rule]
    _check_together(settings)
    return settings


def read_setting(name: str, value: Any) -> Any:
    if name not in SETTINGS:
        raise InputError(f"unknown setting {quote(name)}; the settings are {', '.join(SETTINGS)}")
    try:
        plain = msgspec.to_builtins(value, str_keys=True, enc_hook=lambda array: array.tolist())
        if name == "classes" and isinstance(plain, list | tuple):
            plain = [read_label(label) for label in plain]
        if name == "default_label" and plain is not None:
            plain = read_label(plain)
        checked = msgspec.convert(plain, SETTINGS[name].type)
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        expected = SETTINGS[name].expected
        raise InputError(f"setting '{name}' is {quote(value)}; give {expected}") from None
    return None if checked == {} else checked


def _check_together(settings: Settings) -> None:
    fields, weights, classes = (
        settings.fields or {},
        settings.initial_weights or {},
        settings.classes,
    )
    for name in fields:
        check_name(name, "the field name")
    for name in weights:
        check_name(name, "the feature name")
    if len(fields) > limits.SAMPLE_FEATURES:
        raise InputError(f"'fields' is over the limit of {limits.SAMPLE_FEATURES:,} fields")
    if [*fields.values()].count("entity") > limits.ENTITY_FIELDS:
        raise InputError(f"'fields' is over the limit of {limits.ENTITY_FIELDS} entities")
    if len(weights) > settings.max_features:
        raise InputError("'initial_weights' names more features than 'max_features' allows")
    if settings.multiclass and (weights or settings.initial_bias):
        raise InputError("'initial_weights' and 'initial_bias' are for two-label models only")
    ways = [name for name in ("threshold", "flag_share") if getattr(settings, name) is not None]
    if settings.multiclass and ways:
        raise InputError(f"'{ways[0]}' is for two-label models only")
    if len(ways) == 2:
        raise InputError("'threshold' and 'flag_share' do not go together; set one to null")
    if classes is None:
        return
    default = settings.default_label
    if default is not None and identity(default) not in map(identity, classes):
        raise InputError("'default_label' is not among the 'classes'")
    if len({identity(label) for label in classes}) < len(classes):
        raise InputError("'classes' names one label twice")
    if not 2 <= len(classes) <= limits.CLASSES:
        raise InputError(f"'classes' takes from 2 to {limits.CLASSES} labels")
    if len(classes) > 2 and not settings.multiclass:
        raise InputError("'classes' has more than two labels; set 'multiclass' too")
