"""Who may do what: with keys, by role and model; without, by the host and page that ask."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import ip_address

from pocketron.api.config import Config
from pocketron.api.keys import Caller, Keys
from pocketron.api.keys import Role as Role
from pocketron.errors import ForbiddenError, InputError, UnauthorizedError, quote

_ANYONE = Caller(None, Role.ADMIN)
_match_host = re.compile(r"(?:([\w.*-]+?)\.?|\[([\da-f:.]+)\])(?::\d+)?", re.ASCII).fullmatch


class Access:
    def __init__(self, config: Config) -> None:
        self.keys = Keys(config)
        self.is_open = not self.keys.are_required
        self._hosts = tuple(map(_listed_host, config.open_hosts.replace(",", " ").split()))

    def require_address(self, address: str) -> None:
        """To listen on."""
        if self.is_open and not self._hosts and not is_loopback(address):
            raise InputError(
                f"with no keys, anyone who reaches {quote(address)} could read and delete models; "
                "set POCKETRON_ADMIN_KEYS, or on a network that you trust, list this server's "
                "names in POCKETRON_OPEN_HOSTS"
            )

    def require_host(self, host: str) -> None:
        """Strangers can point their own domain at this server, so that their page may read it."""
        if self.is_open and not _is_answered(host, self._hosts):
            raise ForbiddenError(
                f"this server has no keys, and does not answer to the host {quote(host)}; "
                "add that name to POCKETRON_OPEN_HOSTS, or set POCKETRON_ADMIN_KEYS"
            )

    def require(self, headers: Mapping[str, str], needed: Role, model: str | None = None) -> Caller:
        if self.is_open:
            if needed > Role.READ and "origin" in headers:
                _require_own_page(headers)
            return _ANYONE
        scheme, _, key = headers.get("authorization", "").encode("latin-1").partition(b" ")
        if scheme.lower() != b"bearer":
            raise UnauthorizedError("a key is needed; send 'Authorization: Bearer KEY'")
        if (caller := self.keys.caller(key)) is None:
            raise UnauthorizedError("the key is not known to this server")
        if caller.role < needed:
            raise ForbiddenError(
                f"this needs a key with the {needed.name.lower()} role, "
                f"and yours has {caller.role.name.lower()}"
            )
        if model is not None and not caller.sees(model):
            raise ForbiddenError(
                f"your key is not for the model {quote(model)}; use one that is, "
                "or add the model to this key's 'models' in POCKETRON_KEYS_FILE"
            )
        return caller


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def _name_of(host: str) -> str | None:
    """Without its port, or the brackets of an IPv6 address."""
    found = _match_host(host.lower())
    return found[1] or found[2] if found else None


def _listed_host(host: str) -> str:
    if name := _name_of(host) or _name_of(f"[{host}]"):
        return name
    raise InputError(
        f"POCKETRON_OPEN_HOSTS cannot hold {quote(host)}; list bare names or addresses, "
        "as in ml.internal,10.0.0.7"
    )


@lru_cache(maxsize=32)
def _is_answered(host: str, listed: tuple[str, ...]) -> bool:
    name = _name_of(host)
    return name is not None and (is_loopback(name) or any(fnmatchcase(name, it) for it in listed))


def _require_own_page(headers: Mapping[str, str]) -> None:
    """Browsers name the page behind every write in `Origin`; other clients send none."""
    if headers["origin"].partition("://")[2].lower() != headers.get("host", "").lower():
        raise ForbiddenError(
            "a web page from another origin may not write to a server that has no keys, or export "
            "from it; set POCKETRON_ADMIN_KEYS, and send a key"
        )
