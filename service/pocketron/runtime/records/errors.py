"""Saying which sample of a request is at fault, where only some of its rows were taken."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pocketron.errors import InputError


@contextmanager
def naming_rows(rows: Sequence[int]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise error.at(None if error.index is None else rows[error.index]) from None
