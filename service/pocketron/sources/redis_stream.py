"""A Redis Stream. Its entries hold fields, or one field of JSON."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import redis

from pocketron.errors import InputError, UnavailableError, quote
from pocketron.sources.contract import RECORDS_AT_ONCE, Chunk, Message, Position

_BLOCK_MS = 1000


class RedisStream:
    def __init__(self, url: str, stream: str) -> None:
        self.name = f"redis:{stream}"
        self._stream = stream
        try:
            self._redis: Any = redis.Redis.from_url(url, protocol=2, socket_timeout=10)
        except ValueError:  # whose message could quote a password
            raise InputError(
                "the source is not a Redis address, such as redis://host:6379"
            ) from None

    def read(
        self, after: Mapping[str, Position], until_end: bool, tell: Callable[[str], None]
    ) -> Iterator[Chunk]:
        try:
            yield from self._read(after.get(self.name), until_end, tell)
        except (redis.AuthenticationError, redis.ResponseError) as error:
            raise InputError(f"Redis will not read {quote(self._stream)}: {error}") from None
        except redis.RedisError as error:
            raise UnavailableError(f"the source is away ({error})") from None

    def _read(
        self, last: Position | None, until_end: bool, tell: Callable[[str], None]
    ) -> Iterator[Chunk]:
        if until_end and last is None and not self._redis.exists(self._stream):
            raise InputError(f"there is no stream {quote(self._stream)}")
        while True:
            # Reading from the last entry itself shows whether the stream still reaches back to it.
            entries = self._redis.xrange(self._stream, last or "-", count=RECORDS_AT_ONCE + 1)
            messages = [Message(id_.decode(), _content(fields)) for id_, fields in entries]
            if messages and messages[0].position == last:
                del messages[0]
            elif messages and last:
                tell(
                    f"{self.name} was trimmed past the model's position, {last}; any records "
                    f"from there to {messages[0].position} are lost"
                )
            if messages:
                last = messages[-1].position
                yield Chunk(self.name, messages, self._lag(str(last)))
            elif until_end:
                return
            else:
                self._redis.xread({self._stream: last or 0}, count=1, block=_BLOCK_MS)

    def _lag(self, last: str) -> str:
        newest = self._redis.xrevrange(self._stream, count=1)
        ids = last, newest[0][0].decode() if newest else last
        ours, theirs = (int(id_.partition("-")[0]) for id_ in ids)
        return f"{(theirs - ours) / 1000:,.1f} s behind"


def _content(fields: dict[bytes, bytes]) -> bytes | dict[bytes, bytes]:
    first = next(iter(fields.values()))
    return first if len(fields) == 1 and first.lstrip().startswith(b"{") else fields
