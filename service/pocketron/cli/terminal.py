"""Writing to the terminal. Results go to stdout, everything else to stderr."""

import json
import sys
from typing import Any


def printable(value: object) -> str:
    r"""Spell out control characters, so that a name from a file cannot drive the terminal.

    >>> print(printable("red\x1b[31m"))
    red\x1b[31m
    """
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def say(line: str = "") -> None:
    print(printable(line), flush=True)


def note(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def say_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
