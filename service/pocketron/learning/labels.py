"""What counts as a label, when two spellings are one label, and which label is positive."""

import re
from collections.abc import Iterable
from typing import Any

from pocketron import limits
from pocketron.errors import InputError, quote

Label = bool | int | str

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_TRUTHS = {"false": 0, "true": 1}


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


def check_name(name: str, what: str) -> str:
    """Refuse a field name, label, id or key that is too long or cannot be stored."""
    try:
        size = len(name.encode())
    except UnicodeEncodeError:
        raise InputError(f"{what} {quote(name)} is not valid Unicode") from None
    if size > limits.NAME_BYTES:
        raise InputError(f"{what} {quote(name)} is over the limit of {limits.NAME_BYTES} bytes")
    return name


def identity(label: Label) -> int | str:
    """What all spellings of one label share.

    >>> {identity(label) for label in (1, True, "1", "true")}
    {1}
    """
    if isinstance(label, str):
        return int(label) if _INTEGER.fullmatch(label) else _TRUTHS.get(label, label)
    return int(label)


def in_order(labels: Iterable[Label]) -> list[Label]:
    """Sort labels, numbers before words. Of two, the last is the positive one.

    >>> in_order(["spam", "ham"]), in_order([1, -1])
    (['ham', 'spam'], [-1, 1])
    """
    return sorted(labels, key=lambda label: (isinstance(identity(label), str), identity(label)))
