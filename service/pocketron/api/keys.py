"""Bearer keys, from the environment and from a file, and the callers that they stand for."""

import asyncio
import hashlib
import logging
import tomllib
from enum import IntEnum
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from pocketron import limits
from pocketron.api.config import Config
from pocketron.errors import InputError, quote
from pocketron.runtime.events import log_event

_POLL_SECONDS = 0.25

RoleName = Literal["predict", "read", "learn", "review", "admin"]


class Role(IntEnum):
    """Each role includes those below it."""

    PUBLIC = 0
    PREDICT = 1
    READ = 2
    LEARN = 3
    REVIEW = 4
    ADMIN = 5


class Caller(NamedTuple):
    name: str | None  # of its key; None on a server with no keys
    role: Role
    models: tuple[str, ...] = ("*",)

    @property
    def sees_all(self) -> bool:
        return "*" in self.models

    @property
    def is_restricted(self) -> bool:
        """Whether what could be one person's data is kept from it."""
        return self.role < Role.REVIEW

    def sees(self, model: str) -> bool:
        return self.sees_all or any(fnmatchcase(model, pattern) for pattern in self.models)


Callers = dict[bytes, Caller]  # by digest, so that the time of a look-up tells nothing of any key


class _Entry(Struct, forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1, max_length=64)]
    key: Annotated[str, Meta(pattern=r"\S", max_length=limits.NAME_BYTES)]
    role: RoleName
    models: tuple[Annotated[str, Meta(pattern=r"^[A-Za-z0-9_.*?-]+$")], ...] = ("*",)


class _File(Struct, forbid_unknown_fields=True):
    keys: list[_Entry] = []


class Keys:
    """Those of the file count once it is loaded."""

    def __init__(self, config: Config) -> None:
        self._path = config.keys_file
        self._callers = self._listed = _listed(config)
        # By what is set, not by what the file holds: no state of the file opens the server.
        self.are_required = bool(self._listed or self._path)

    def caller(self, key: bytes) -> Caller | None:
        return self._callers.get(_digest(key))

    def load_file(self) -> None:
        if self._path:
            self._load(self._read())

    async def follow_file(self) -> None:
        """Load it now and at each change. While it cannot be used, the keys stay as they were."""
        if not self._path:
            return
        loaded = previous = self._read()
        self._reload(loaded)
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            content = await asyncio.to_thread(self._read)
            # It must be the same twice: half written, it might lack a key's `models`.
            if content == previous and content != loaded:
                self._reload(loaded := content)
            previous = content

    def _read(self) -> bytes | str:
        """The file's bytes, or why there are none."""
        try:
            return Path(self._path).read_bytes()
        except OSError as error:
            return str(error.strerror)

    def _reload(self, content: bytes | str) -> None:
        try:
            self._load(content)
            log_event("keys loaded", keys=len(self._callers))
        except InputError as error:
            log_event("keys not loaded", logging.ERROR, detail=error.detail)

    def _load(self, content: bytes | str) -> None:
        callers = dict(self._listed)
        try:
            if isinstance(content, str):
                raise ValueError(content)
            for entry in msgspec.convert(tomllib.loads(content.decode("utf-8-sig")), _File).keys:
                caller = Caller(entry.name, Role[entry.role.upper()], entry.models)
                first = callers.setdefault(_digest(entry.key.encode()), caller)
                if first is not caller:
                    raise ValueError(f"{quote(first.name)} and {quote(entry.name)} have one key")
        except ValueError as error:
            raise InputError(
                f"POCKETRON_KEYS_FILE {self._path} cannot be used: {error}; write [[keys]] tables "
                "in UTF-8, each with a name, its own key, a role and, if you like, a list of models"
            ) from None
        self._callers = callers


def _listed(config: Config) -> Callers:
    callers = {}
    for role, text in (  # the highest last, so that it wins for a key in two lists
        (Role.PREDICT, config.predict_keys),
        (Role.READ, config.read_keys),
        (Role.LEARN, config.learn_keys),
        (Role.REVIEW, config.review_keys),
        (Role.ADMIN, config.admin_keys),
    ):
        keys = [key.strip().encode() for key in text.split(",") if key.strip()]
        if (text and not keys) or any(len(key) > limits.NAME_BYTES for key in keys):
            raise InputError(
                f"POCKETRON_{role.name}_KEYS must list keys of at most {limits.NAME_BYTES} bytes, "
                "with commas between"
            )
        for number, key in enumerate(keys, 1):
            callers[_digest(key)] = Caller(f"{role.name.lower()}-{number}", role)
    return callers


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key.strip()).digest()
