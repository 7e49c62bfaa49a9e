"""From the address in POCKETRON_STORE to a store. Nothing connects until it is first used."""

from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from pocketron.errors import InputError
from pocketron.store.contract import Store
from pocketron.store.redis import RedisStore
from pocketron.store.redis.address import SCHEMES, connect, describe, unknown_option
from pocketron.store.redis.link import RedisLink
from pocketron.store.sqlite import SqliteStore


def open_store(
    url: str,
    timeout_seconds: float = 3.0,
    wait_replicas: int | None = None,
    accept_data_loss: bool = False,
) -> Store:
    # No message here quotes the address, which may hold a password.
    scheme, _, rest = url.partition("://")
    if scheme == "sqlite" and rest.startswith("/") and rest.strip("/"):
        if wait_replicas:
            raise InputError("POCKETRON_WAIT_REPLICAS needs a Redis store; SQLite has no replicas")
        # sqlite:///data/x.db is /data/x.db, and sqlite:///./x.db is in the working folder.
        path = Path(rest[1:] if rest.startswith(("/./", "/../", "//")) else rest)
        return SqliteStore(path.resolve(), timeout_seconds)
    if scheme not in SCHEMES:
        forms = ", ".join(f"{scheme}://" for scheme in SCHEMES)
        raise InputError(f"POCKETRON_STORE must start with {forms} or be sqlite:///path")
    try:
        parts = urlsplit(url)
        if "@" in parts.fragment or ("@" in parts.query and "=" not in parts.query):
            raise ValueError
        link = RedisLink(partial(connect, url), timeout_seconds, wait_replicas, accept_data_loss)
    except Exception:
        place = "host:port,host:port/primary-name" if "sentinel" in scheme else "host:port"
        raise InputError(
            f"POCKETRON_STORE is not a valid address; write {scheme}://user:password@{place}, "
            "with any special characters in the password percent-encoded"
        ) from None
    if option := unknown_option(url):
        # Part of a password that was not encoded could pass for an option, so only a word is shown.
        shown = f" '{option}'" if option.isidentifier() and "@" not in parts.query else ""
        cure = (
            "for TLS, start it with rediss://" if option.startswith("ssl") else "check its spelling"
        )
        raise InputError(
            f"POCKETRON_STORE has an option{shown} that {scheme}:// does not take; {cure}"
        )
    return RedisStore(link, describe(url))
