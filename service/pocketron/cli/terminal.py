"""What commands write. Results go to stdout, everything else to stderr."""

import gzip
import io
import json
import os
import sys
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pocketron import limits
from pocketron.errors import InputError, PocketronError

INTERRUPTED = 130  # the exit code that shells give for Ctrl-C


def printable(value: object) -> str:
    r"""Spell out control characters, so that a name from a file cannot drive the terminal.

    >>> print(printable("red\x1b[31m"))
    red\x1b[31m
    """
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def cell(value: Any) -> Any:
    """Keep text from being taken for a formula by a spreadsheet.

    >>> cell("=1+1"), cell("-1"), cell("+"), cell(True)
    ("'=1+1", '-1', '+', 'true')
    """
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = printable(value)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and text[1:].strip("0123456789.")
    return f"'{text}" if is_formula else text


def say(line: str = "") -> None:
    print(printable(line), flush=True)


def note(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def say_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


def tell(as_json: bool, facts: Any, for_people: str | Callable[[], None]) -> None:
    """A command's result: the facts as JSON, or else a sentence or whatever a function prints."""
    if as_json:
        say_json(facts)
    elif isinstance(for_people, str):
        say(for_people)
    else:
        for_people()


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def read_export(file: str) -> bytes:
    """From a file or with "-" a pipe, gzipped or not."""
    try:
        with open(0 if file == "-" else file, "rb", closefd=file != "-") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            data = io.BytesIO()
            while data.tell() <= limits.IMPORT_BYTES and (part := stream.read(limits.MIB)):
                data.write(part)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {file}: {getattr(error, 'strerror', '') or error}") from None
    if data.tell() > limits.IMPORT_BYTES:
        most = limits.IMPORT_BYTES // limits.MIB
        raise InputError(f"{file} is over the limit of {most:,} MiB, so it is no export")
    return data.getvalue()


def check_outputs(file: str, *outputs: Path | None) -> None:
    """Refuse now what would fail, or destroy the data, after a long run."""
    taken = {Path(file).resolve()}
    for output in filter(None, outputs):
        if output.is_dir():
            raise InputError(f"cannot write {output}: it is a folder")
        if not output.parent.is_dir():
            raise InputError(f"cannot write {output}: there is no folder {output.parent}")
        if output.resolve() in taken:
            raise InputError(f"cannot write {output}: it is the data, or another output")
        taken.add(output.resolve())


def write_whole(path: Path, data: bytes) -> None:
    """Write a file so that a failure leaves the old one, which may be the only backup."""
    data = gzip.compress(data) if path.suffix == ".gz" else data
    draft = path.resolve().parent / f".{path.name}.{os.getpid()}"
    try:
        if path.exists() and not path.is_file():  # a device or a pipe is not ours to replace
            path.write_bytes(data)
            return
        # An export can give samples away, so a private file stays private.
        draft.touch(path.stat().st_mode | 0o200 if path.exists() else 0o666)
        draft.write_bytes(data)
        draft.replace(path.resolve())
    except OSError as error:
        raise PocketronError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if draft.exists():
            draft.unlink()
