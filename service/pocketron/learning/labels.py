"""What counts as a label, when two spellings are one label, and which label is positive."""

import re
import zlib
from collections.abc import Iterable
from copy import copy
from functools import cached_property
from typing import Any, Self

from pocketron import limits
from pocketron.errors import InputError, quote

Label = bool | int | str

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_TRUTHS = {"false": 0, "true": 1}


class UnsettledSidesError(InputError):
    """The settings are at fault and no sample is, so that nobody skips samples for it."""

    def at(self, index: int | None) -> Self:
        return self


def read_label(value: Any) -> Label:
    """Give `value` as a plain boolean, integer or string, or say why it is no label."""
    if hasattr(value, "item") and getattr(value, "ndim", None) == 0:  # a NumPy scalar
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool):
        return value
    if isinstance(value, int) and abs(value) < 2**63:
        return int(value)
    if isinstance(value, str) and value:
        return check_name(str.__str__(value), "the label")
    if value is None or value == "" or (isinstance(value, float) and value != value):
        raise InputError("the label 'y' is missing; give a boolean, an integer or a string")
    raise InputError(
        f"the label 'y' is {quote(value)}; give a boolean, a 64-bit integer or a string"
    )


def check_name(name: str, what: str, most_bytes: int = limits.NAME_BYTES) -> str:
    """Refuse a field name, label, id or key that is too long or cannot be stored."""
    try:
        size = len(name.encode())
    except UnicodeEncodeError:
        raise InputError(f"{what} {quote(name)} is not valid Unicode") from None
    if size > most_bytes:
        raise InputError(f"{what} {quote(name)} is over the limit of {most_bytes} bytes")
    return name


def identity(label: Label) -> int | str:
    """What all spellings of one label share.

    >>> {identity(label) for label in (1, True, "1", "true")}
    {1}
    """
    if isinstance(label, str):
        return int(label) if _INTEGER.fullmatch(label) else _TRUTHS.get(label, label)
    return int(label)


def label_checksum(label: Label) -> int:
    return zlib.crc32(ascii(identity(label)).encode())


def in_order(labels: Iterable[Label]) -> list[Label]:
    """Sort labels, numbers before words. Of two, the last is the positive one.

    >>> in_order(["spam", "ham"]), in_order([1, -1])
    (['ham', 'spam'], [-1, 1])
    """
    return sorted(labels, key=lambda label: (isinstance(identity(label), str), identity(label)))


class LabelSet:
    """The labels that a model knows, by the index that its learner uses.

    With two labels, index 1 is the positive one. A lone first label takes the side that it
    usually has, and changes sides if the second one proves that wrong.
    """

    def __init__(
        self,
        known: Iterable[Label | None],
        multiclass: bool,
        closed: bool,
        negative: Label | None = None,
        merged: Iterable[tuple[Label, Label]] = (),
    ) -> None:
        self.known = list(known)
        self.multiclass = multiclass
        self.closed = closed
        self.negative = negative  # of two, if something other than their order said so
        self.merged = list(merged)  # labels that were dropped, each with what it counts as
        self.indexes = {identity(y): i for i, y in enumerate(self.known) if y is not None}
        self._aliases = {identity(y): self.indexes[identity(into)] for y, into in self.merged}

    def index(self, label: Label) -> int | None:
        return self.indexes.get(key := identity(label), self._aliases.get(key))

    def admitting(self, label: Label, default: Label | None = None) -> "LabelSet":
        """A copy that knows one more label. Of two, a `default` one is the negative, unless 1."""
        if self.closed:
            names = ", ".join(map(quote, self.known[:10]))
            raise InputError(f"the label {quote(label)} is not among the model's classes: {names}")
        if self.multiclass:
            if len(self.known) >= limits.CLASSES:
                most = limits.CLASSES
                raise InputError(f"the label {quote(label)} is over the limit of {most} classes")
            more = copy(self)
            more.known = [*self.known, label]
            more.indexes = self.indexes | {identity(label): len(self.known)}
            vars(more).pop("shown", None)
            return more
        known = [other for other in self.known if other is not None]
        if len(known) == 2:
            raise InputError(
                f"the label {quote(label)} is a third one, after {quote(known[0])} and "
                f"{quote(known[1])}; correct it, set 'multiclass', or if one of those is the "
                "mistake, rename it: DELETE …/labels/OLD?into=NEW, or the class's drop_label"
            )
        negative = self.negative
        if known and negative is None and default is not None and identity(default) != 1:
            negative = default
        if not known and isinstance(label, bool):
            return two_labels([False, True], negative, self.merged)
        return two_labels([*known, label], negative, self.merged)

    def has_sides(self, default: Label | None) -> bool:
        """Whether more than the alphabet says which label is positive, or still can."""
        keys = self.indexes.keys()
        if self.closed or self.negative is not None or keys <= {0, 1} or keys <= {-1, 1}:
            return True
        if default is None:
            return False
        if len(keys) < 2:
            return True
        return self.index(default) == 0 or (identity(default) == 1 and 1 in keys)

    def check_sides(self, default: Label | None, actor: str) -> None:
        if not self.has_sides(default):
            names = " and ".join(quote(label) for _, label in self.shown)
            raise UnsettledSidesError(
                f"'{actor}' acts on the positive label, and nothing says which that is, given "
                f"{names}; set 'classes' to both labels, the negative one first"
            )

    @cached_property
    def shown(self) -> list[tuple[int, Label]]:
        """Each label with its index, in the order that replies use."""
        known = [label for label in self.known if label is not None]
        ordered = in_order(known) if self.multiclass and not self.closed else known
        return [(self.indexes[identity(label)], label) for label in ordered]


def two_labels(
    labels: list[Label], negative: Label | None, merged: Iterable[tuple[Label, Label]] = ()
) -> LabelSet:
    """Give one label or two their sides: as they sort, unless one of them is the `negative`."""
    pair: list[Label | None] = [*in_order(labels), None][:2]
    if negative is None or identity(negative) not in map(identity, labels):
        negative = None
        turns = len(labels) == 1 and identity(labels[0]) == 1
    else:
        turns = identity(in_order(labels)[0]) != identity(negative)
    return LabelSet(pair[::-1] if turns else pair, False, False, negative, merged)
