"""The bodies of requests and replies that the learner's own reports do not cover."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from pocketron import limits
from pocketron.api.keys import RoleName
from pocketron.learning.labels import Label
from pocketron.runtime.summaries import Overview
from pocketron.runtime.upkeep.retention import Checkpoint

Features = Annotated[
    dict[str, Any] | list[Any],
    Meta(description="Numbers, booleans, strings, nulls, lists and objects, by name or in order."),
]
Weight = Annotated[float, Meta(ge=0, le=limits.MAGNITUDE)]
Id = Annotated[str, Meta(min_length=1, max_length=256)] | int


class Sample(Struct, forbid_unknown_fields=True):
    """A labelled sample, with an optional weight."""

    x: Features
    y: Label
    w: Weight | None = None


class LateLabel(Struct, forbid_unknown_fields=True):
    """The label for a prediction that was made with this id. To replace one, set `correct`."""

    id: Id
    y: Label
    w: Weight | None = None
    correct: bool | None = None


class Question(Struct, forbid_unknown_fields=True):
    """A sample to predict. With an id, it is remembered until its label comes."""

    x: Features
    id: Id | None = None


class Visit(Struct, forbid_unknown_fields=True):
    """Options to choose among, and in `x` what they share. The chosen one waits under the id."""

    id: Id
    options: Annotated[list[dict[str, Any]], Meta(min_length=1, max_length=limits.OPTIONS)]
    x: dict[str, Any] | None = None


class Models(Struct):
    models: list[Overview]


class Checkpoints(Struct):
    """`serving` is the `model` of those that were taken of the one that serves now."""

    checkpoints: list[Checkpoint]
    serving: int | None


class Rollback(Struct, forbid_unknown_fields=True):
    """One of the two: a checkpoint's name, or the most samples that it may have."""

    checkpoint: Annotated[str, Meta(min_length=1, max_length=64)] | None = None
    samples: Annotated[int, Meta(ge=0)] | None = None

    def __post_init__(self) -> None:
        if (self.checkpoint is None) == (self.samples is None):
            raise ValueError("one of the two is needed, and not both")


class Review(Struct, forbid_unknown_fields=True):
    """A real label, and for how long it can be undone."""

    y: Label | float
    undo_seconds: Annotated[float, Meta(ge=0, le=3600)] = 30.0


class Key(Struct):
    """On a server with no keys, `name` is null and everyone is an admin."""

    name: str | None
    role: RoleName
    models: list[str]


class Health(Struct):
    status: str


class Forgotten(Struct):
    """`forgotten` is false if the value had no history and no remembered sample."""

    forgotten: bool
