"""What `pocketron consume` needs from a source. Any call may raise `UnavailableError`."""

import zlib
from collections.abc import Callable, Generator, Mapping
from typing import NamedTuple, Protocol

import msgspec

# An entry's id or an offset. What follows a "/" lets its source tell whether anything was lost.
Position = str | int
RECORDS_AT_ONCE = 2000


class Message(NamedTuple):
    position: Position
    content: bytes | dict[bytes, bytes]  # JSON, or fields that are all strings
    is_tombstone: bool = False
    fault: str = ""  # why it cannot be read, where only the source can tell


class Chunk(NamedTuple):
    """The next messages of one stream or partition; none if it has nothing new."""

    partition: str  # as the model's `sources` names it
    messages: list[Message]
    end: Position | None  # where they leave the model, which may be past the last of them
    lag: str = ""  # how far behind that is, in words
    outage: str = ""  # why this partition cannot be read for now, though others may be


class Gap(NamedTuple):
    """The source does not go on from the model's position."""

    partition: str
    cause: str  # follows the partition's name in a sentence
    way_on: str = "from the first record that it has"


class Source(Protocol):
    name: str

    def read(
        self, after: Mapping[str, Position], until_end: bool, on_gap: Callable[[Gap], None]
    ) -> Generator[Chunk, None, None]:
        """From these positions on, over a new connection. It passes a gap if `on_gap` returns."""


def plain(position: Position) -> str:
    """The id or the offset alone."""
    return str(position).partition("/")[0]


def checksum(*parts: object) -> str:
    """Tells a record from another that has taken its id or offset."""
    return f"{zlib.crc32(msgspec.msgpack.encode(parts)):08x}"
