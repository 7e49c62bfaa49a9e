"""The commands that read one Redis Stream, at any address that the store takes."""

import asyncio
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from redis import exceptions

from pocketron.errors import InputError, PocketronError, UnavailableError, quote
from pocketron.sources.contract import RECORDS_AT_ONCE, checksum
from pocketron.store.redis.address import connect, unknown_option
from pocketron.store.redis.errors import complaint

NO_ID = "0-0"  # before every entry

_TIMEOUT_SECONDS = 10
_BLOCK_MS = 1000
_FAILOVER_KINDS = exceptions.ClusterError, exceptions.TryAgainError, exceptions.ReadOnlyError
_FAILOVER_CODES = "UNBLOCKED", "BUSY"
_SET_UP_FAULTS = "password", "certificate", "not a cluster"  # which waiting will not mend


class Entry(NamedTuple):
    id: str
    checksum: str
    fields: dict[bytes, bytes]


class Outline(NamedTuple):
    """What Redis says of a stream as a whole. Before version 7 it does not count."""

    exists: bool = False
    first: Entry | None = None
    last_id: str = NO_ID  # the last that was added, even if it is gone
    added: int | None = 0
    removed: int | None = 0
    last_deleted_id: str = NO_ID  # by XDEL; trimming leaves it alone, even from the middle


def order(id_: str) -> tuple[int, ...]:
    return tuple(map(int, id_.split("-")))


class StreamReader:
    def __init__(self, url: str, stream: str) -> None:
        self._stream = stream
        try:
            if "@" in urlsplit(url).fragment or unknown_option(url):
                raise ValueError
            self._redis = connect(url, _TIMEOUT_SECONDS)
        except Exception:  # whose message could quote a password
            raise InputError(
                "the source is not a valid Redis address; write it as for POCKETRON_STORE, check "
                "any options after '?', and percent-encode special characters in the password"
            ) from None
        self._loop = asyncio.Runner()

    def outline(self) -> Outline:
        info = self._ask(self._info)
        if info is None:
            return Outline()
        added = info.get("entries-added")
        return Outline(
            exists=True,
            first=_entry(*info["first-entry"]) if info["length"] else None,
            last_id=info["last-generated-id"].decode(),
            added=added,
            removed=None if added is None else added - info["length"],
            last_deleted_id=info.get("max-deleted-entry-id", NO_ID.encode()).decode(),
        )

    def entries_from(self, id_: str) -> list[Entry]:
        """Starting with this one, if it is there."""
        found = self._ask(self._redis.xrange, id_, count=RECORDS_AT_ONCE + 1)
        return [_entry(*each) for each in found]

    def count(self, after: str, up_to: str) -> int:
        """Redis has no command for this, so the entries are read."""
        total = 0
        while found := self._ask(self._redis.xrange, f"({after}", up_to, count=RECORDS_AT_ONCE):
            total += len(found)
            after = found[-1][0].decode()
        return total

    def last_up_to(self, id_: str) -> Entry | None:
        found = self._ask(self._redis.xrevrange, id_, count=1)
        return _entry(*found[0]) if found else None

    def wait_for_more(self, id_: str) -> None:
        self._ask(lambda stream: self._redis.xread({stream: id_}, count=1, block=_BLOCK_MS))

    def close(self) -> None:
        with self._loop:
            self._loop.run(self._redis.aclose())

    async def _info(self, stream: str) -> Any:
        try:
            return await self._redis.xinfo_stream(stream)
        except exceptions.ResponseError as error:
            if "no such key" not in str(error):
                raise

    def _ask(self, command: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        async def ask() -> Any:
            return await command(self._stream, *arguments, **options)

        try:
            return self._loop.run(ask())
        except (exceptions.RedisError, exceptions.RedisClusterException, OSError) as error:
            raise self._explain(error) from None

    def _explain(self, error: Exception) -> PocketronError:
        words = complaint(error).replace("POCKETRON_STORE", "the address")
        if isinstance(error, exceptions.NoPermissionError):
            words = "refused a command to this user, who needs +@read, and +cluster|slots +command"
            words += " on a cluster"
        refused = isinstance(error, exceptions.ResponseError) and not (
            isinstance(error, _FAILOVER_KINDS) or str(error).startswith(_FAILOVER_CODES)
        )
        if refused or any(fault in words for fault in _SET_UP_FAULTS):
            return InputError(f"the stream {quote(self._stream)} cannot be read: Redis {words}")
        return UnavailableError(f"the source is away (Redis {words})")


def _entry(id_: bytes, fields: dict[bytes, bytes]) -> Entry:
    return Entry(id_.decode(), checksum(id_, fields), fields)
