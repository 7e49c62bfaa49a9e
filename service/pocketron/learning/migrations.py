"""Bringing a saved model from the format that it was written in to today's.

A new column needs no step here: it names the format that first saved it, and older models get
its initial value. Anything else that changes in the document is a step.
"""

from collections.abc import Callable
from typing import Any

Document = dict[str, Any]


def _name_the_edition(document: Document) -> None:
    document["edition"] = 1


# The step at place n takes format n + 1 to the next.
STEPS: list[Callable[[Document], None]] = [_name_the_edition]


def latest_version() -> int:
    return len(STEPS) + 1


def migrate(document: Document) -> None:
    """`version` is left as it was, since it says which columns to expect."""
    for step in STEPS[document["version"] - 1 :]:
        step(document)
