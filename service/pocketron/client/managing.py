"""The client's methods that look at, make, change and move models."""

from typing import Any, Literal
from urllib.parse import quote

import httpx
import msgspec

from pocketron import limits
from pocketron.client.connection import Connection, model_path, segment
from pocketron.errors import InputError
from pocketron.learning.labels import Label, identity, read_label
from pocketron.learning.settings import Use, read_setting, read_settings

Json = dict[str, Any]

_FORGET_SECONDS = 900  # it searches every id that is remembered


class Managing(Connection):
    def models(self) -> list[Json]:
        return list(self._ask("GET", "/v1/models")["models"])

    def key(self) -> Json:
        """The `name`, `role` and `models` of this client's key."""
        return dict(self._ask("GET", "/v1/key"))

    def state(self, name: str) -> Json:
        return self._get(name)

    def weights(self, name: str, *, use: Use | None = None, top: int | None = None) -> Json:
        return self._get(name, "/weights", use=use, top=top)

    def history(self, name: str) -> Json:
        return self._get(name, "/history")

    def thresholds(self, name: str) -> list[Json]:
        return list(self._get(name, "/thresholds")["thresholds"])

    def pending(self, name: str) -> Json:
        return self._get(name, "/pending")

    def decisions(
        self,
        name: str,
        *,
        flagged: bool | None = None,
        unsure: bool | None = None,
        waiting: bool | None = None,
        order: Literal["probability", "doubt", "time"] = "probability",
        limit: int | None = 100,
    ) -> list[Json]:
        """Predictions with ids that were flagged or unsure. With no `limit`, all of them."""
        query: Json = {"flagged": flagged, "unsure": unsure, "waiting": waiting, "order": order}
        found: list[Json] = []
        while True:
            left = limits.PAGE_DECISIONS if limit is None else limit - len(found)
            page = self._get(name, "/decisions", limit=min(left, limits.PAGE_DECISIONS), **query)
            found += page["decisions"]
            query["after"] = page["next"]
            if page["next"] is None or len(found) == limit:
                return found

    def decision(self, name: str, id: str | int) -> Json:
        """The answer that this id got, with its reasons at the time."""
        return dict(self._ask("GET", _id_path(name, "decisions", id)))

    def delete_decision(self, name: str, id: str | int) -> None:
        """Erase the sample that is remembered under this id."""
        self._send("DELETE", _id_path(name, "decisions", id), repeatable=False)

    def review(self, name: str, id: str | int, y: Label, *, undo_seconds: float = 30) -> Json:
        """Label a decision, or raise `ConflictError` if another label was first."""
        body = msgspec.json.encode({"y": read_label(y), "undo_seconds": undo_seconds})
        return dict(self._ask("PUT", _id_path(name, "reviews", id), body, repeatable=False))

    def undo_review(self, name: str, id: str | int) -> Json:
        """Take a label back, or raise `ConflictError` if it was taught already."""
        return dict(self._ask("DELETE", _id_path(name, "reviews", id), repeatable=False))

    def create(self, name: str, **settings: Any) -> bool:
        """Create a model. False means that it was there already, with the same settings."""
        body = msgspec.json.encode(read_settings(settings))
        return self._send("PUT", model_path(name), body).status_code == httpx.codes.CREATED

    def change(self, name: str, **settings: Any) -> Json:
        """Change these settings, and keep what was learned. Gives the state."""
        return dict(self._ask("PATCH", model_path(name), _encode(settings)))

    def delete(self, name: str) -> None:
        self._send("DELETE", model_path(name), repeatable=False)

    def export(self, name: str, stale: bool = False) -> bytes:
        """The whole model as JSON, for `import_` or `PocketPerceptron.from_export`."""
        return self._send("GET", model_path(name, "/export"), stale=stale or None).content

    def import_(self, name: str, export: bytes, *, replace: bool = False) -> None:
        # Importing twice would undo whatever was learned in between.
        path = model_path(name, "/import")
        self._send("PUT", path, export, repeatable=False, replace=replace or None)

    def checkpoints(self, name: str) -> list[Json]:
        return list(self._get(name, "/checkpoints")["checkpoints"])

    def checkpoint(self, name: str, checkpoint: str) -> Json:
        """Save the model as it is now, to roll back to."""
        return dict(self._ask("PUT", _checkpoint_path(name, checkpoint)))

    def keep_checkpoint(self, name: str, checkpoint: str, keep: bool = True) -> Json:
        """Shield an automatic checkpoint from being thinned out, or stop doing so."""
        return dict(self._ask("PATCH", _checkpoint_path(name, checkpoint), keep=keep))

    def preview(self, name: str, checkpoint: str | None = None) -> Json:
        """The state after a rollback to the checkpoint, or else after a promotion."""
        return self._get(name, "/preview", checkpoint=checkpoint)

    def delete_checkpoint(self, name: str, checkpoint: str) -> None:
        self._send("DELETE", _checkpoint_path(name, checkpoint), repeatable=False)

    def rollback(
        self, name: str, checkpoint: str | None = None, *, samples: int | None = None
    ) -> Json:
        """Go back to a checkpoint, or to the latest at or before `samples`. Gives the state."""
        body = msgspec.json.encode({"checkpoint": checkpoint, "samples": samples})
        return dict(self._ask("POST", model_path(name, "/rollback"), body, repeatable=False))

    def accept(self, name: str) -> Json:
        """Say that the labels or fields that changed are right. Gives the state."""
        return dict(self._ask("POST", model_path(name, "/accept"), repeatable=False))

    def create_challenger(self, name: str, **settings: Any) -> bool:
        """False means that it was there already, with the same settings."""
        reply = self._send("PUT", model_path(name, "/challenger"), _encode(settings))
        return reply.status_code == httpx.codes.CREATED

    def challenger(self, name: str) -> Json:
        return self._get(name, "/challenger")

    def promote(self, name: str, *, challenger: int | None = None, force: bool = False) -> Json:
        """Swap the model and its challenger, if that still has this id. Gives the state."""
        path, forced = model_path(name, "/challenger/promote"), force or None
        return dict(self._ask("POST", path, repeatable=False, challenger=challenger, force=forced))

    def delete_label(self, name: str, label: Label, *, into: Label | None = None) -> Json:
        """Drop a mistyped label. With `into`, its samples count as that one's. Gives the state."""
        path = model_path(name, f"/labels/{_escaped(identity(label))}")
        into = None if into is None else identity(into)
        return dict(self._ask("DELETE", path, repeatable=False, into=into))

    def forget(self, name: str, field: str, value: str | int) -> bool:
        """Erase an entity's history and samples. False means that it had none."""
        path = model_path(name, f"/entities/{_escaped(field)}/{_escaped(value)}")
        timeout = httpx.Timeout(5, read=_FORGET_SECONDS)
        return bool(self._ask("DELETE", path, timeout=timeout)["forgotten"])

    def delete_challenger(self, name: str, *, challenger: int | None = None) -> None:
        path = model_path(name, "/challenger")
        self._send("DELETE", path, repeatable=False, challenger=challenger)

    def _get(self, name: str, action: str = "", **query: Any) -> Json:
        return dict(self._ask("GET", model_path(name, action), **query))


def _checkpoint_path(name: str, checkpoint: str) -> str:
    return model_path(name, f"/checkpoints/{segment(checkpoint, 'checkpoint')}")


def _id_path(name: str, collection: str, id: str | int) -> str:
    if id == "":  # which would lead to another route
        raise InputError("the id is empty")
    return model_path(name, f"/{collection}/{_escaped(id)}")


def _escaped(value: object) -> str:
    """As one part of a path, even if it is ".."."""
    return quote(str(value), safe="").replace(".", "%2E")


def _encode(settings: Json) -> bytes:
    """Only those that are given, since the server fills in the rest."""
    return msgspec.json.encode({name: read_setting(name, it) for name, it in settings.items()})
