"""Talking to one Redis or to a cluster: scripts, timeouts, one resend, and waiting for replicas."""

import asyncio
import hashlib
import inspect
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, TypeVar
from urllib.parse import parse_qs, urlsplit

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Connection, Redis, RedisCluster, SSLConnection
from redis.asyncio.cluster import ClusterNode
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from pocketron import limits
from pocketron.errors import UnavailableError

Client = Any  # a Redis or a RedisCluster, which share no type
Result = TypeVar("Result")

BULK_BYTES = 32 * limits.MIB  # more than this moves on connections with a longer timeout
_BULK_PATIENCE = 20
_CONNECTIONS = 128
_NOT_PERMITTED = "refused a command to this user; docs/operations.md lists those that are needed"


class Reply(NamedTuple):
    value: Any
    resent: bool  # the first try may have run too


class AlteredKeyError(Exception):
    """A key is not as this service left it."""


@cache
def _script(name: str) -> tuple[str, str]:
    folder = files("pocketron.store") / "lua"
    source = (folder / "common.lua").read_text() + (folder / f"{name}.lua").read_text()
    return source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()


def connect(url: str, timeout_seconds: float) -> Client:
    options: dict[str, Any] = {
        "socket_timeout": timeout_seconds,
        "socket_connect_timeout": timeout_seconds,
        "retry": Retry(NoBackoff(), 0),  # the library's own resends would go unnoticed
        "max_connections": _CONNECTIONS,
    }
    parts = urlsplit(url)
    if not parts.scheme.endswith("+cluster"):
        return Redis.from_pool(BlockingConnectionPool.from_url(url, **options))
    login, at, addresses = parts.netloc.rpartition("@")
    first, *others = addresses.split(",")
    parts = parts._replace(scheme=parts.scheme.removesuffix("+cluster"), netloc=login + at + first)
    return RedisCluster.from_url(parts.geturl(), startup_nodes=[*map(_node, others)], **options)


def unknown_option(url: str) -> str | None:
    """The library would start without a word, and fail at its first connection."""
    parts = urlsplit(url)
    kinds = [*(SSLConnection if parts.scheme.startswith("rediss") else Connection).__mro__[:-1]]
    kinds.append(RedisCluster if parts.scheme.endswith("+cluster") else BlockingConnectionPool)
    known = {name for kind in kinds for name in inspect.signature(kind.__init__).parameters}  # type: ignore[misc]
    return next((name for name in parse_qs(parts.query) if name not in known), None)


def _node(address: str) -> ClusterNode:
    parts = urlsplit(f"//{address}")
    if not (parts.hostname and parts.port):
        raise ValueError("a node needs a host and a port")
    return ClusterNode(parts.hostname, parts.port)


class RedisLink:
    def __init__(
        self, connect: Callable[[float], Client], timeout_seconds: float, wait_replicas: int
    ) -> None:
        self._client = connect(timeout_seconds)
        self._bulk_client = connect(timeout_seconds * _BULK_PATIENCE)
        self._timeout_seconds = timeout_seconds
        self.wait_replicas = wait_replicas
        self._clustered = isinstance(self._client, RedisCluster)
        self._turns = asyncio.Semaphore(_CONNECTIONS)

    async def run(
        self,
        script: str,
        keys: Sequence[str],
        *arguments: Any,
        durable: bool = False,
        bulk: bool = False,
    ) -> Reply:
        """Run a script. If `durable`, succeed only once the replicas have its writes too."""
        source, digest = _script(script)
        send = self._send_and_wait if durable and self.wait_replicas else _send

        async def evaluate(client: Client) -> Any:
            try:
                return await send(client, "EVALSHA", digest, len(keys), *keys, *arguments)
            except exceptions.NoScriptError:
                return await send(client, "EVAL", source, len(keys), *keys, *arguments)

        return await self._attempt(evaluate, bulk)

    async def call(self, command: Callable[[Client], Awaitable[Result]]) -> Result:
        """Run commands that are safe to repeat."""
        return (await self._attempt(command, bulk=False)).value  # type: ignore[no-any-return]

    async def _attempt(self, command: Callable[[Client], Awaitable[Any]], bulk: bool) -> Reply:
        client = self._bulk_client if bulk else self._client
        # Longer than the sockets' timeout, which a cluster client must see to look for a failover.
        patience = self._timeout_seconds * (_BULK_PATIENCE if bulk else 1) * 1.25
        try:
            async with asyncio.timeout(patience), self._turns:
                try:
                    return Reply(await command(client), resent=False)
                except exceptions.ConnectionError:
                    return Reply(await command(client), resent=True)
        except (exceptions.RedisError, exceptions.RedisClusterException, OSError) as error:
            if "WRONGTYPE" in str(error):
                raise AlteredKeyError("one of its keys has the wrong type") from None
            if "specified in XADD is equal or smaller" in str(error):
                raise AlteredKeyError("the end of its log is missing") from None
            read_only = isinstance(error, exceptions.ReadOnlyError) or "READONLY" in str(error)
            if read_only and not self._clustered:
                # After a failover, the same host name may lead to the new primary.
                await client.connection_pool.disconnect(inuse_connections=False)
            raise UnavailableError(f"Redis {_complaint(error)}") from None

    async def _send_and_wait(self, client: Client, *command: Any) -> Any:
        """WAIT counts only its own connection's writes, so both go down one pipeline."""
        wait = ("WAIT", self.wait_replicas, int(self._timeout_seconds * 500))
        if self._clustered:
            key = command[3]
            await client.exists(key)  # follows any redirection, which a pipeline must not
            where = {"target_nodes": client.get_node_from_key(key)}
            pipeline, how = client.pipeline(), {"allow_redirections": False}
        else:
            pipeline, where, how = client.pipeline(transaction=False), {}, {}
        pipeline.execute_command(*command, **where)
        pipeline.execute_command(*wait, **where)
        value, replicas = await pipeline.execute(raise_on_error=False, **how)
        for result in (value, replicas):
            if isinstance(result, Exception):
                raise result
        if replicas < self.wait_replicas:
            raise UnavailableError(
                f"Redis reached only {replicas} of the {self.wait_replicas} replicas to wait for"
            )
        return value

    async def one_tag_per_shard(self) -> list[str]:
        async def find(cluster: Client) -> list[str]:
            await cluster.initialize()
            tags = map(str, range(1000))
            return list({cluster.get_node_from_key(tag).name: tag for tag in tags}.values())

        return await self.call(find) if self._clustered else ["0"]

    async def facts_of_servers(self, *settings: str) -> list[dict[str, Any]]:
        """Each server's INFO and these settings, as far as it lets us read them."""

        async def read_one(client: Client, **where: Any) -> dict[str, Any]:
            facts: dict[str, Any] = {}
            with suppress(exceptions.ResponseError):  # managed services forbid CONFIG, not INFO
                facts = await client.info(**where)
                facts["maxmemory-policy"] = facts.get("maxmemory_policy", "noeviction")
                facts["appendonly"] = "yes" if facts.get("aof_enabled", 1) else "no"
            with suppress(exceptions.ResponseError):
                facts |= await client.config_get(*settings, **where)
            return facts

        async def read(client: Client) -> list[dict[str, Any]]:
            if not self._clustered:
                return [await read_one(client)]
            await client.initialize()
            return [await read_one(client, target_nodes=node) for node in client.get_nodes()]

        return await self.call(read)

    async def close(self) -> None:
        await self._client.aclose()
        await self._bulk_client.aclose()


async def _send(client: Client, *command: Any) -> Any:
    return await client.execute_command(*command)


def _complaint(error: Exception) -> str:
    """In our own words, since the library's can quote a command with its samples or password."""
    by_phrase = {
        "CERTIFICATE_VERIFY_FAILED": (
            "has a certificate that is not trusted; add ?ssl_ca_certs=FILE to POCKETRON_STORE"
        ),
        # Redis 6.2 and 7.0 give these as plain errors when they arise within a script.
        "The user executing the script": _NOT_PERMITTED,
        "READONLY": "is read-only",
        "OOM command not allowed": "is full",
        "NOREPLICAS": "has fewer replicas than its min-replicas-to-write",
        "MISCONF": "cannot write to its disk",
        "Cluster mode is not enabled": "is not a cluster; use redis://",
        "slots are not covered": "Cluster has slots that no node serves",
        "TTL exhausted": "Cluster is moving the model to another shard",
    }
    for phrase, words in by_phrase.items():
        if phrase in str(error):
            return words
    complaints = {
        exceptions.AuthenticationError: "refused the user name or password",
        exceptions.NoPermissionError: _NOT_PERMITTED,
        exceptions.BusyLoadingError: "is still loading its data",
        exceptions.OutOfMemoryError: "is full",
        exceptions.ReadOnlyError: "is read-only",
        exceptions.ClusterDownError: "Cluster is down",
        exceptions.MovedError: "sent us to another node; for a cluster, use redis+cluster://",
        exceptions.AskError: "Cluster is moving the model to another shard",
        exceptions.TimeoutError: "did not answer in time",
        TimeoutError: "did not answer in time",
        exceptions.ResponseError: f"answered with the error {str(error).partition(' ')[0][:20]}",
    }
    fitting = (words for kind, words in complaints.items() if isinstance(error, kind))
    return next(fitting, "cannot be reached")
