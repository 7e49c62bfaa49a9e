"""Who may do what: bearer keys with roles, and without keys, no writes from other web sites."""

import hashlib
import hmac
import re
from collections.abc import Mapping
from enum import IntEnum
from ipaddress import ip_address

from pocketron import limits
from pocketron.api.config import Config
from pocketron.errors import ForbiddenError, InputError, UnauthorizedError

# An address, or a name that nobody can register. A stranger can point their own domain at this
# server, which would make their page look like ours.
_is_private_host = re.compile(
    r"([\d.]+|\[[\da-f:.]+\]|[\w-]+|[\w.-]+\.(localhost|local|internal|lan|home\.arpa))(:\d+)?",
    re.IGNORECASE,
).fullmatch


class Role(IntEnum):
    """Each role includes those below it."""

    PUBLIC = 0
    READ = 1
    LEARN = 2
    ADMIN = 3


class Access:
    def __init__(self, config: Config) -> None:
        listed = {
            Role.READ: config.read_keys,
            Role.LEARN: config.learn_keys,
            Role.ADMIN: config.admin_keys,
        }
        self._keys = [
            (_digest(key), role) for role, text in listed.items() for key in _split(text, role)
        ]

    @property
    def is_open(self) -> bool:
        return not self._keys

    def allows(self, headers: Mapping[str, str], role: Role) -> bool:
        try:
            self.require(headers, role)
        except ForbiddenError:
            return False
        return True

    def require(self, headers: Mapping[str, str], needed: Role) -> None:
        if not self._keys:
            if needed > Role.READ and "origin" in headers:
                _require_own_page(headers)
            return
        scheme, _, key = headers.get("authorization", "").encode("latin-1").partition(b" ")
        if scheme.lower() != b"bearer":
            raise UnauthorizedError("a key is needed; send 'Authorization: Bearer KEY'")
        # Digests are of one length and all are compared, so timing tells nothing of any key.
        given = _digest(key.strip())
        role = max(role * hmac.compare_digest(given, known) for known, role in self._keys)
        if not role:
            raise UnauthorizedError("the key is not known to this server")
        if role < needed:
            raise ForbiddenError(
                f"this needs a key with the {needed.name.lower()} role, "
                f"and yours has {Role(role).name.lower()}"
            )


def _split(text: str, role: Role) -> list[bytes]:
    keys = [key.strip().encode() for key in text.split(",") if key.strip()]
    if (text and not keys) or any(len(key) > limits.NAME_BYTES for key in keys):
        raise InputError(
            f"POCKETRON_{role.name}_KEYS must list keys of at most {limits.NAME_BYTES} bytes, "
            "with commas between"
        )
    return keys


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()


def _require_own_page(headers: Mapping[str, str]) -> None:
    """Browsers name the page behind every write in `Origin`; other clients send none."""
    origin, host = headers["origin"], headers.get("host", "")
    if origin.partition("://")[2].lower() != host.lower() or not _is_private_host(host):
        raise ForbiddenError(
            "a web page from another origin, or under a public domain name, may not write to a "
            "server that has no keys; set POCKETRON_ADMIN_KEYS, and send a key"
        )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
