"""Talking to one Redis or to a cluster: scripts, timeouts, one resend, and waiting for replicas."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, TypeVar

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from pocketron import limits
from pocketron.errors import UnavailableError

Client = Any  # a Redis or a RedisCluster, which share no type
Result = TypeVar("Result")

BULK_BYTES = 32 * limits.MIB  # more than this moves on connections with a longer timeout
_BULK_PATIENCE = 20
_CONNECTIONS = 128


class Reply(NamedTuple):
    value: Any
    resent: bool  # the first try may have run too


class WrongTypeError(Exception):
    """A key holds something that this service did not put there."""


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
    scheme, _, rest = url.partition("://")
    if scheme.endswith("+cluster"):
        url = f"{scheme.removesuffix('+cluster')}://{rest}"
        return RedisCluster.from_url(url, require_full_coverage=False, **options)
    return Redis.from_pool(BlockingConnectionPool.from_url(url, **options))


class RedisLink:
    def __init__(
        self, connect: Callable[[float], Client], timeout_seconds: float, wait_replicas: int
    ) -> None:
        self._client = connect(timeout_seconds)
        self._bulk_client = connect(timeout_seconds * _BULK_PATIENCE)
        self._timeout_seconds = timeout_seconds
        self._wait_replicas = wait_replicas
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
        send = self._send_and_wait if durable and self._wait_replicas else _send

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
                raise WrongTypeError from None
            if isinstance(error, exceptions.ReadOnlyError) and not self._clustered:
                # After a failover, the same host name may lead to the new primary.
                await client.connection_pool.disconnect(inuse_connections=False)
            raise UnavailableError(f"Redis {_complaint(error)}") from None

    async def _send_and_wait(self, client: Client, *command: Any) -> Any:
        """WAIT counts only its own connection's writes, so both go down one pipeline."""
        wait = ("WAIT", self._wait_replicas, int(self._timeout_seconds * 500))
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
        if replicas < self._wait_replicas:
            raise UnavailableError(
                f"Redis reached only {replicas} of the {self._wait_replicas} replicas to wait for"
            )
        return value

    async def one_tag_per_shard(self) -> list[str]:
        async def find(cluster: Client) -> list[str]:
            await cluster.initialize()
            tags = map(str, range(1000))
            return list({cluster.get_node_from_key(tag).name: tag for tag in tags}.values())

        return await self.call(find) if self._clustered else ["0"]

    async def configurations(self, *names: str) -> list[dict[str, str]]:
        """These settings on every server. Empty where CONFIG is forbidden, as on managed ones."""

        async def read(client: Client) -> list[dict[str, str]]:
            places: list[dict[str, Any]] = [{}]
            if self._clustered:
                await client.initialize()
                places = [{"target_nodes": node} for node in client.get_nodes()]
            try:
                return [await client.config_get(*names, **where) for where in places]
            except exceptions.ResponseError:
                return []

        return await self.call(read)

    async def close(self) -> None:
        await self._client.aclose()
        await self._bulk_client.aclose()


async def _send(client: Client, *command: Any) -> Any:
    return await client.execute_command(*command)


def _complaint(error: Exception) -> str:
    """In our own words, since the library's can quote a command with its samples or password."""
    complaints = {
        exceptions.AuthenticationError: "refused the user name or password",
        exceptions.NoPermissionError: "refused a command to this user",
        exceptions.BusyLoadingError: "is still loading its data",
        exceptions.OutOfMemoryError: "is full",
        exceptions.ReadOnlyError: "is read-only",
        exceptions.ClusterDownError: "Cluster is down",
        exceptions.MovedError: "sent us to another node; for a cluster, use redis+cluster://",
        exceptions.TimeoutError: "did not answer in time",
        TimeoutError: "did not answer in time",
        exceptions.ResponseError: f"answered with the error {str(error).partition(' ')[0][:20]}",
    }
    fitting = (words for kind, words in complaints.items() if isinstance(error, kind))
    return next(fitting, "cannot be reached")
