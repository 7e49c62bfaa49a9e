"""The service's settings, which come from POCKETRON_* environment variables."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

import msgspec
from msgspec import Meta, Struct

from pocketron import limits
from pocketron.errors import InputError
from pocketron.learning.settings import Settings, read_settings
from pocketron.store.contract import Store
from pocketron.store.opening import open_store

Seconds = Annotated[float, Meta(gt=0, le=1e9)]


class Config(Struct, frozen=True):
    store: str = "sqlite:///./pocketron-data/pocketron.db"
    store_timeout_seconds: Seconds = 2.5
    wait_replicas: Annotated[int, Meta(ge=0)] | None = None  # by default, all that are online
    accept_data_loss: bool = False
    open_hosts: str = ""
    keys_file: str = ""
    predict_keys: str = ""
    admin_keys: str = ""
    review_keys: str = ""
    learn_keys: str = ""
    read_keys: str = ""
    allowed_origins: str = ""
    pending_seconds: Seconds = 24 * 3600.0
    pending_bytes: Annotated[int, Meta(gt=0)] = 4096 * limits.MIB
    default_settings: str = "{}"  # JSON
    checkpoints: Annotated[int, Meta(ge=0, le=1000)] = 16
    checkpoint_bytes: Annotated[int, Meta(ge=0)] = 128 * limits.MIB
    idle_seconds: Seconds = 600.0
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        given = {}
        for field in msgspec.structs.fields(cls):
            variable = f"POCKETRON_{field.name.upper()}"
            if text := environment.get(variable, "").strip():
                try:
                    given[field.name] = msgspec.convert(text, field.type, strict=False)
                except msgspec.ValidationError as error:
                    raise InputError(
                        f"{variable} cannot be used: {error}; its default is {field.default}"
                    ) from None
        return cls(**given)

    def open_store(self) -> Store:
        return open_store(
            self.store, self.store_timeout_seconds, self.wait_replicas, self.accept_data_loss
        )

    def read_default_settings(self) -> Settings:
        try:
            return read_settings(msgspec.json.decode(self.default_settings, type=dict))
        except ValueError as error:
            raise InputError(
                f"POCKETRON_DEFAULT_SETTINGS is not a JSON object of settings: {error}"
            ) from None

    def __repr__(self) -> str:
        return "Config(...)"  # it holds keys and a password
