"""A model's settings: one definition for the class, the JSON of PUT and the command line."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta, Struct

from pocketron import limits
from pocketron.errors import InputError, quote
from pocketron.learning.labels import Label, check_name, identity, read_label

Rule = Literal["perceptron", "passive-aggressive"]
Use = Literal["auto", "current", "pocket", "average"]
Kind = Literal["number", "category", "text", "ignore"]
Number = Annotated[float, Meta(ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]
Positive = Annotated[float, Meta(gt=0, le=limits.MAGNITUDE)]

DEFAULT_LEARNING_RATES: dict[Rule, float] = {"perceptron": 1.0, "passive-aggressive": 0.5}


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """How a model learns. Every setting has a default, and none changes after creation."""

    rule: Rule = "perceptron"
    learning_rate: Positive | None = None
    scale: bool = True
    use: Use = "auto"
    fit_bias: bool = True
    initial_weights: dict[str, Number] | None = None
    initial_bias: Number = 0.0
    multiclass: bool = False
    classes: list[Label] | None = None
    class_weight: Literal["balanced"] | None = None
    fields: dict[str, Kind] | None = None
    max_features: Annotated[int, Meta(ge=1, le=limits.MAX_FEATURES)] = 262_144

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """Check what a user gave and fill in the defaults, so that equal settings compare equal."""
        for name in given:
            if name not in cls.__struct_fields__:
                known = ", ".join(cls.__struct_fields__)
                raise InputError(f"unknown setting {quote(name)}; the settings are {known}")
        values = {name: _read_setting(name, value) for name, value in given.items()}
        if values.get("learning_rate") is None:
            values["learning_rate"] = DEFAULT_LEARNING_RATES[values.get("rule", "perceptron")]
        settings = cls(**values)
        settings._check_together()
        return settings

    def _check_together(self) -> None:
        for name in self.fields or ():
            check_name(name, "the field name")
        for name in self.initial_weights or ():
            check_name(name, "the feature name")
        if len(self.fields or ()) > limits.SAMPLE_FEATURES:
            raise InputError(f"'fields' is over the limit of {limits.SAMPLE_FEATURES:,} fields")
        if len(self.initial_weights or ()) > self.max_features:
            raise InputError("'initial_weights' names more features than 'max_features' allows")
        if self.multiclass and (self.initial_weights or self.initial_bias):
            raise InputError("'initial_weights' and 'initial_bias' are for two-label models only")
        if self.classes is None:
            return
        if len({identity(label) for label in self.classes}) < len(self.classes):
            raise InputError("'classes' names one label twice")
        if not 2 <= len(self.classes) <= limits.CLASSES:
            raise InputError(f"'classes' takes from 2 to {limits.CLASSES} labels")
        if len(self.classes) > 2 and not self.multiclass:
            raise InputError("'classes' has more than two labels; set 'multiclass' too")


_TYPES = {field.name: field.type for field in msgspec.structs.fields(Settings)}
_EXPECTED = {
    "rule": "'perceptron' or 'passive-aggressive'",
    "learning_rate": "a number above 0 and at most 1e30",
    "use": "'auto', 'current', 'pocket' or 'average'",
    "initial_weights": "a map of feature to number, each at most 1e30 in size",
    "initial_bias": "a number at most 1e30 in size",
    "classes": "a list of labels",
    "class_weight": "'balanced' or null",
    "fields": "a map of field to 'number', 'category', 'text' or 'ignore'",
    "max_features": f"an integer from 1 to {limits.MAX_FEATURES:,}",
}


def _read_setting(name: str, value: Any) -> Any:
    try:
        plain = msgspec.to_builtins(value, str_keys=True, enc_hook=lambda array: array.tolist())
        if name == "classes" and isinstance(plain, list | tuple):
            plain = [read_label(label) for label in plain]
        checked = msgspec.convert(plain, _TYPES[name])
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        expected = _EXPECTED.get(name, "true or false")
        raise InputError(f"setting '{name}' is {quote(value)}; give {expected}") from None
    return None if checked == {} else checked
