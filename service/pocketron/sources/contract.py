"""What `pocketron consume` needs from a source. Any call may raise `UnavailableError`."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, Protocol

Position = str | int
RECORDS_AT_ONCE = 2000


class Message(NamedTuple):
    position: Position
    content: bytes | dict[bytes, bytes]  # JSON, or fields that are all strings


class Chunk(NamedTuple):
    """The next messages of one stream or partition."""

    partition: str  # as the model's `sources` names it
    messages: list[Message]
    lag: str  # how far its end is, in words


class Source(Protocol):
    name: str

    def read(
        self, after: Mapping[str, Position], until_end: bool, tell: Callable[[str], None]
    ) -> Iterator[Chunk]:
        """From these positions on. It uses `tell` if records after them are gone."""
