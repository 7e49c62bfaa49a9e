"""From an address to a client: of one Redis, a cluster, or the primary that Sentinel names."""

import inspect
from typing import Any
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

from redis.asyncio import BlockingConnectionPool, Connection, Redis, RedisCluster, SSLConnection
from redis.asyncio.cluster import ClusterNode
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.asyncio.sentinel import Sentinel
from redis.backoff import NoBackoff

Client = Any  # a Redis or a RedisCluster, which share no type

CONNECTIONS = 128
_KINDS = {"": "Redis", "cluster": "Redis Cluster", "sentinel": "Redis Sentinel"}
SCHEMES = ("unix", *(f"{it}+{kind}".rstrip("+") for kind in _KINDS for it in ("redis", "rediss")))
_SENTINEL_LOGIN = {"sentinel_username": "username", "sentinel_password": "password"}
_SENTINEL_TIMEOUT_SHARE = 0.2  # so that one call can get past several that hang


def connect(url: str, timeout_seconds: float) -> Client:
    """Raises ValueError for an address that is not valid."""
    options: dict[str, Any] = _timeouts(timeout_seconds) | {"max_connections": CONNECTIONS}
    parts = urlsplit(url)
    scheme, _, kind = parts.scheme.partition("+")
    if not kind:
        return Redis.from_pool(BlockingConnectionPool.from_url(_checked(parts), **options))
    login, at, addresses = parts.netloc.rpartition("@")
    first, *others = addresses.split(",")
    parts = parts._replace(scheme=scheme, netloc=login + at + first)
    if kind == "cluster":
        nodes = [ClusterNode(*_place(other)) for other in others]
        return RedisCluster.from_url(_checked(parts), startup_nodes=nodes, **options)

    primary, _, database = parts.path.removeprefix("/").partition("/")
    if not primary:
        raise ValueError("the primary needs a name")
    options |= parse_url(_checked(parts._replace(path=f"/{database}")))
    for name in ("host", "port", "connection_class"):  # the sentinels know these
        options.pop(name, None)
    tls = {name: it for name, it in options.items() if name.startswith("ssl_")}
    to_sentinels = _timeouts(timeout_seconds * _SENTINEL_TIMEOUT_SHARE) | tls
    to_sentinels |= {to: options.pop(name, None) for name, to in _SENTINEL_LOGIN.items()}
    to_sentinels["ssl"] = options["ssl"] = scheme == "rediss"
    sentinels: Any = Sentinel([*map(_place, [first, *others])], sentinel_kwargs=to_sentinels)
    return sentinels.master_for(unquote(primary), **options)


def connect_to_replica(primary: Client, host: str, port: int) -> Client:
    """With the login and the options of the primary that Sentinel names."""
    pool = primary.connection_pool
    options = pool.connection_kwargs | {"host": host, "port": port}
    del options["connection_pool"]
    kind = SSLConnection if issubclass(pool.connection_class, SSLConnection) else Connection
    return Redis.from_pool(BlockingConnectionPool(connection_class=kind, **options))


def describe(url: str) -> str:
    """Without the password."""
    parts = urlsplit(url)
    kind = _KINDS[parts.scheme.partition("+")[2]]
    return f"{kind} at {parts.netloc.rpartition('@')[2]}{parts.path}"


def unknown_option(url: str) -> str | None:
    """The library would start without a word, and fail at its first connection."""
    parts = urlsplit(url)
    kinds = [*(SSLConnection if parts.scheme.startswith("rediss") else Connection).__mro__[:-1]]
    kinds.append(RedisCluster if parts.scheme.endswith("+cluster") else BlockingConnectionPool)
    known = {name for kind in kinds for name in inspect.signature(kind.__init__).parameters}  # type: ignore[misc]
    known.update(_SENTINEL_LOGIN if parts.scheme.endswith("+sentinel") else ())
    return next((name for name in parse_qs(parts.query) if name not in known), None)


def _timeouts(seconds: float) -> dict[str, Any]:
    return {
        "socket_timeout": seconds,
        "socket_connect_timeout": seconds,
        "retry": Retry(NoBackoff(), 0),  # the library's own resends would go unnoticed
    }


def _checked(parts: SplitResult) -> str:
    if parts.scheme == "unix":
        return f"unix://{parts.netloc}{parts.path}?{parts.query}"
    if not parts.hostname or parts.path.strip("/0123456789"):
        raise ValueError("it needs a host, and then at most a database's number")
    return parts.geturl()


def _place(address: str) -> tuple[str, int]:
    parts = urlsplit(f"//{address}")
    if not (parts.hostname and parts.port):
        raise ValueError("a node needs a host and a port")
    return parts.hostname, parts.port
