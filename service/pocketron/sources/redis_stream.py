"""A Redis Stream. Its entries hold fields, or one field of JSON.

Each read starts at the last entry learned. While that is there and unchanged, it is the same
stream. Entries can be removed from any part of it, and only counting shows that: all that were
ever added must be either behind the position or still there.
"""

from collections import OrderedDict
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from typing import NamedTuple, Self

from pocketron.errors import InputError, quote
from pocketron.sources.contract import RECORDS_AT_ONCE, Chunk, Gap, Message, Position
from pocketron.sources.redis_reader import NO_ID, Entry, Outline, StreamReader, order

_REMEMBERED = 50_000  # entries: the most that a failover may drop without stopping the run


class _Place(NamedTuple):
    """A position. Any part but the id may be unknown."""

    id: str
    number: int | None = None  # of entries that were read, or were gone before they could be
    checksum: str = ""
    head: str = ""  # the checksum of what was then the stream's first entry

    @classmethod
    def parse(cls, position: Position) -> Self:
        id_, number, checksum, head, *_ = *str(position).split("/"), "", "", ""
        return cls(
            id_ if "-" in id_ else f"{id_}-0", int(number) if number else None, checksum, head
        )

    def __str__(self) -> str:
        return "/".join("" if part is None else str(part) for part in self)


class RedisStream:
    def __init__(self, url: str, stream: str) -> None:
        self.name = f"redis:{stream}"
        self._url, self._stream = url, stream
        self._read_lately: OrderedDict[tuple[str, str], int | None] = OrderedDict()

    def read(
        self, after: Mapping[str, Position], until_end: bool, on_gap: Callable[[Gap], None]
    ) -> Generator[Chunk, None, None]:
        at = _Place.parse(after[self.name]) if self.name in after else None
        # What was read past the position was not learned.
        last = (at.id, at.checksum) if at else None
        while self._read_lately and next(reversed(self._read_lately)) != last:
            self._read_lately.popitem()
        with closing(StreamReader(self._url, self._stream)) as reader:
            if until_end and at is None and not reader.outline().exists:
                raise InputError(f"there is no stream {quote(self._stream)}")
            for chunk in self._follow(reader, at, until_end, on_gap):
                is_awaited = self.name not in after and not chunk.messages
                yield chunk._replace(end=None) if is_awaited else chunk

    def _follow(
        self,
        reader: StreamReader,
        at: _Place | None,
        until_end: bool,
        on_gap: Callable[[Gap], None],
    ) -> Iterator[Chunk]:
        counted_to = NO_ID
        while True:
            outline, entries = reader.outline(), reader.entries_from(at.id if at else NO_ID)
            if at is None:
                at = _before(entries, outline)
            elif entries and entries[0].id == at.id and at.checksum in ("", entries[0].checksum):
                at = self._step(at, entries.pop(0), outline)
            elif (way_on := self._find_way_on(reader, at, on_gap)) != at:
                at = way_on
                continue
            # A backlog is counted once, and what is removed while it is read shows at its end.
            if len(entries) < RECORDS_AT_ONCE:
                unread = sum(order(entry.id) <= order(outline.last_id) for entry in entries)
                at = self._account(at, unread, outline, on_gap)
            elif outline.removed and order(at.id) >= order(counted_to):
                counted_to = outline.last_id
                at = self._account(at, reader.count(at.id, counted_to), outline, on_gap)
            messages = []
            for entry in entries:
                is_new = (entry.id, entry.checksum) not in self._read_lately
                at = self._step(at, entry, outline)
                if is_new:
                    messages.append(Message(str(at), _content(entry.fields)))
            lag = max(order(outline.last_id)[0] - order(at.id)[0], 0) / 1000
            yield Chunk(self.name, messages, str(at), f"{lag:,.1f} s behind")
            if not entries:
                if until_end:
                    return
                reader.wait_for_more(at.id)

    def _account(
        self, at: _Place, unread: int, outline: Outline, on_gap: Callable[[Gap], None]
    ) -> _Place:
        """`unread` entries are there, from the position to the outline's last id."""
        if outline.added is None:
            return at
        number = outline.added - unread
        if at.number is not None and number > at.number:
            cause = f"had records removed past the model's position, {at.id}"
            lost = number - at.number
            on_gap(Gap(self.name, f"{cause}: {lost:,} lost", "with the records that are left"))
        return at._replace(number=number)

    def _step(self, at: _Place, entry: Entry, outline: Outline) -> _Place:
        """Move to this entry, which is the next one or the same."""
        number, moves = at.number, entry.id != at.id
        if number is not None:
            number += moves
        self._read_lately[entry.id, entry.checksum] = number
        self._read_lately.move_to_end((entry.id, entry.checksum))
        if len(self._read_lately) > _REMEMBERED:
            self._read_lately.popitem(last=False)
        head = outline.first.checksum if outline.first and (moves or not at.head) else at.head
        return _Place(entry.id, number, entry.checksum, head)

    def _find_way_on(
        self, reader: StreamReader, at: _Place, on_gap: Callable[[Gap], None]
    ) -> _Place | None:
        """The entry at the position is gone. None is the start of the stream."""
        outline = reader.outline()  # taken after the entries, so it shows any loss among them
        if not outline.first or order(outline.first.id) > order(at.id):
            if cause := _loss(at, outline):
                on_gap(Gap(self.name, cause))
                self._read_lately.clear()
                return None
            return at
        if order(outline.last_deleted_id) >= order(at.id) or self._was_removed(reader, at, outline):
            return at
        if shared := self._last_shared(reader, at):
            return shared
        if outline.first.checksum == at.head or outline.removed:
            cause = f"went back, and no longer has the model's last record, {at.id}"
            on_gap(Gap(self.name, cause, "with the records that have later ids"))
            entry = reader.last_up_to(at.id)
            return _Place(entry.id, None, entry.checksum, at.head) if entry else None
        on_gap(Gap(self.name, "was made anew"))
        self._read_lately.clear()
        return None

    def _was_removed(self, reader: StreamReader, at: _Place, outline: Outline) -> bool:
        """As by XTRIM ACKED. An entry that a failover dropped is missing from the count too."""
        if not outline.removed or outline.added is None or at.number is None:
            return False
        last = reader.last_up_to(at.id)
        oldest, _ = next(iter(self._read_lately), (at.id, ""))
        is_recent = last and order(last.id) >= order(oldest)
        if last and is_recent and (last.id, last.checksum) not in self._read_lately:
            return False  # another primary wrote it
        reaches = order(outline.last_id) >= order(at.id)
        return reaches and outline.added - reader.count(at.id, outline.last_id) >= at.number

    def _last_shared(self, reader: StreamReader, at: _Place) -> _Place | None:
        """Where a new primary parts from what the old one gave us. Its later ids may be lower."""
        shared = None
        start = min((id_ for id_, _ in self._read_lately), key=order, default=None)
        while start and (entries := reader.entries_from(start)):
            for id_, checksum, _ in entries:
                if (id_, checksum) not in self._read_lately:
                    return shared
                shared = _Place(id_, self._read_lately[id_, checksum], checksum, at.head)
            start = f"({entries[-1].id}"
        return shared


def _before(entries: list[Entry], outline: Outline) -> _Place:
    """The place before a stream's first entries."""
    unchanged = outline.first == (entries[0] if entries else None)
    return _Place(NO_ID, outline.removed if unchanged else None)


def _loss(at: _Place, outline: Outline) -> str | None:
    """What went wrong, if anything, with a stream that has no entry up to the position."""
    if at.id == NO_ID and (at.number is None or outline.removed is None):
        return None
    if not outline.exists and (at.id != NO_ID or at.number):
        return "was deleted"
    if order(outline.last_id) < order(at.id) or (outline.removed == 0 and at.id != NO_ID):
        return "was made anew"
    if outline.last_id == at.id:
        return None
    if at.number is None or outline.removed is None:
        return f"no longer reaches back to the model's position, {at.id}, so records may be lost"
    if (lost := outline.removed - at.number) > 0:
        return f"was trimmed past the model's position, {at.id}: {lost:,} lost"
    return "was made anew" if lost else None


def _content(fields: dict[bytes, bytes]) -> bytes | dict[bytes, bytes]:
    first = next(iter(fields.values()))
    return first if len(fields) == 1 and first.lstrip().startswith(b"{") else fields
