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
from pocketron.store.redis.durability import Durability, Facts, Server, info, reconnect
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
        self,
        connect: Callable[[float], Client],
        timeout_seconds: float,
        wait_replicas: int | None = None,
        accept_data_loss: bool = False,
    ) -> None:
        self._client = connect(timeout_seconds)
        self._bulk_client = connect(timeout_seconds * _BULK_PATIENCE)
        self._timeout_seconds = timeout_seconds
        self.durability = Durability(wait_replicas, accept_data_loss)
        self._clustered = isinstance(self._client, RedisCluster)
        self._turns = asyncio.Semaphore(CONNECTIONS)

    async def ask(self, script: str, name: str, *arguments: Any, **how: bool) -> Any:
        """What a script on a model gives, where it does not matter whether it was sent twice."""
        return (await self.run_on_model(script, name, *arguments, **how)).value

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
        """Run a script. If `durable`, succeed only if Redis and its replicas will keep it."""
        source, digest = _script(script)
        send = self._send_and_wait if durable else _send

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
            if isinstance(error, exceptions.ReadOnlyError) or "READONLY" in str(error):
                await reconnect(client)
            raise UnavailableError(f"Redis {complaint(error)}") from None

    async def _send_and_wait(self, client: Client, *command: Any) -> Any:
        """WAIT counts only its own connection's writes, so both go down one pipeline."""
        key = command[3]
        if not (wanted := await self.durability.admit(client, key)):
            return await _send(client, *command)
        wait = ("WAIT", wanted, int(self._timeout_seconds * 500))
        if self._clustered:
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
        await self.durability.require(client, replicas, wanted)
        return value

    async def one_tag_per_shard(self) -> list[str]:
        async def find(cluster: Client) -> list[str]:
            await cluster.initialize()
            tags = map(str, range(1000))
            return list({cluster.get_node_from_key(tag).name: tag for tag in tags}.values())

        return await self.call(find) if self._clustered else ["0"]

    async def server_of(self, key: str) -> Server:
        return await self.call(lambda client: self.durability.server_of(client, key))

    async def info(self, key: str, section: str) -> Facts:
        """Of the server that has this key."""

        async def ask(client: Client) -> Facts:
            if not self._clustered:
                return await info(client, section)
            await client.initialize()
            return await info(client, section, target_nodes=client.get_node_from_key(key))

        return await self.call(ask)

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
