"""Talking to one Redis or to a cluster: scripts, timeouts, one resend, and waiting for replicas."""

import asyncio
import hashlib
import random
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, TypeVar

from redis import exceptions
from redis.asyncio import RedisCluster

from pocketron.errors import UnavailableError
from pocketron.store.contract.log import damaged
from pocketron.store.redis.address import CONNECTIONS, Client
from pocketron.store.redis.errors import complaint
from pocketron.store.redis.keys import PARTS, key_of

Result = TypeVar("Result")

_BULK_PATIENCE = 20  # times the timeout


class Reply(NamedTuple):
    value: Any
    resent: bool  # the first try may have run too


class AlteredKeyError(Exception):
    """A key is not as this service left it."""


@cache
def _script(name: str) -> tuple[str, str]:
    """Each begins with common.lua, and then with that of its own folder, if there is one."""
    paths = "common", name.partition("/")[0] + "/common", name
    parts = (files("pocketron.store.redis") / f"lua/{path}.lua" for path in paths)
    source = "".join(part.read_text() for part in parts if part.is_file())
    return source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()


class RedisLink:
    def __init__(
        self, connect: Callable[[float], Client], timeout_seconds: float, wait_replicas: int
    ) -> None:
        self._client = connect(timeout_seconds)
        self._bulk_client = connect(timeout_seconds * _BULK_PATIENCE)
        self._timeout_seconds = timeout_seconds
        self.wait_replicas = wait_replicas
        self._clustered = isinstance(self._client, RedisCluster)
        self._turns = asyncio.Semaphore(CONNECTIONS)

    async def run_on_model(self, script: str, name: str, *arguments: Any, **how: bool) -> Reply:
        """Run a script with all of a model's keys."""
        try:
            return await self.run(script, [key_of(name, it) for it in PARTS], *arguments, **how)
        except AlteredKeyError as error:
            raise damaged(name, str(error)) from None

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
                if self._clustered and not client.commands_parser.commands:
                    await _list_commands(client)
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
            raise UnavailableError(f"Redis {complaint(error)}") from None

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

    async def on_servers(
        self, ask: Callable[..., Awaitable[Result]], key: str | None = None
    ) -> list[Result]:
        """`ask(client, **where)` of each server, or of the one that has this key."""

        async def ask_all(client: Client) -> list[Result]:
            if not self._clustered:
                return [await ask(client)]
            await client.initialize()
            nodes = [client.get_node_from_key(key)] if key else client.get_nodes()
            return [await ask(client, target_nodes=node) for node in nodes]

        return await self.call(ask_all)

    async def close(self) -> None:
        await self._client.aclose()
        await self._bulk_client.aclose()


async def _list_commands(cluster: Client) -> None:
    """The library would ask only the first primary, and be of no use while that one is dead."""
    await cluster.nodes_manager.initialize()
    for node in random.sample(nodes := cluster.get_nodes(), len(nodes)):
        with suppress(exceptions.ConnectionError, exceptions.TimeoutError):
            await cluster.commands_parser.initialize(node)
            return


async def _send(client: Client, *command: Any) -> Any:
    return await client.execute_command(*command)
