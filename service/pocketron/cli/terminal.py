"""What commands write. Results go to stdout, everything else to stderr."""

import gzip
import json
import os
import sys
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pocketron.errors import InputError, PocketronError

INTERRUPTED = 130  # the exit code that shells give for Ctrl-C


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


def listing(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def read_whole(file: str) -> bytes:
    """A file or with "-" a pipe, gzipped or not."""
    try:
        data = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {file}: {getattr(error, 'strerror', '') or error}") from None


def write_whole(path: Path, data: bytes) -> None:
    """Write a file so that a failure leaves the old one, which may be the only backup."""
    data = gzip.compress(data) if path.suffix == ".gz" else data
    draft = path.resolve().parent / f".{path.name}.{os.getpid()}"
    try:
        if path.exists() and not path.is_file():  # a device or a pipe is not ours to replace
            path.write_bytes(data)
            return
        draft.write_bytes(data)
        draft.replace(path.resolve())
    except OSError as error:
        raise PocketronError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if draft.exists():
            draft.unlink()
