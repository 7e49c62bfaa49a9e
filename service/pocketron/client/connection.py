"""Requests to one server, repeated when that is safe, with its errors raised as our own."""

import os
import random
import time
from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import quote as escape

import httpx
import msgspec

from pocketron import errors
from pocketron.errors import InputError, PocketronError, UnavailableError, quote

DEFAULT_URL = "http://127.0.0.1:8000"

_ERRORS = {
    kind.code: kind
    for kind in vars(errors).values()
    if isinstance(kind, type) and issubclass(kind, PocketronError)
}
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class Connection:
    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout_seconds: float = 60,
        retry_seconds: float = 30,
    ) -> None:
        address = _read_url(url or os.environ.get("POCKETRON_URL") or DEFAULT_URL)
        key = (api_key or os.environ.get("POCKETRON_API_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("the API key holds a character that is not printable ASCII")
        self.url = str(address.copy_with(userinfo=b""))
        self.retry_seconds = retry_seconds
        self._http = httpx.Client(
            base_url=address,
            # A proxy cannot reach this machine's loopback, and must not be shown the key.
            mounts=dict.fromkeys(["all://localhost", "all://127.0.0.1", "all://[::1]"]),
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout_seconds, connect=min(5, timeout_seconds)),
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _ask(self, method: str, path: str, body: bytes | None = None, **options: Any) -> Any:
        return msgspec.json.decode(self._send(method, path, body, **options).content)

    def _send(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        repeatable: bool = True,
        timeout: Any = httpx.USE_CLIENT_DEFAULT,
        **query: Any,
    ) -> httpx.Response:
        """A request that is not `repeatable` is sent again only if it surely had no effect."""
        query = {name: value for name, value in query.items() if value is not None}
        headers = {"Content-Type": "application/json", **(headers or {})}
        give_up, pause = None, 0.05
        while True:
            asked = 0.0
            try:
                reply = self._http.request(
                    method, path, content=body, params=query, headers=headers, timeout=timeout
                )
            except httpx.RequestError as cause:
                error: PocketronError = UnavailableError(
                    f"no answer from {self.url} ({cause or type(cause).__name__})"
                )
                again = repeatable or isinstance(cause, _NEVER_SENT)
            else:
                is_json = "json" in reply.headers.get("Content-Type", "")
                if reply.is_success and (is_json or not reply.content):
                    return reply
                error = self._read_problem(reply)
                again = isinstance(error, errors.BusyError) or (
                    repeatable and isinstance(error, UnavailableError)
                )
                after = reply.headers.get("Retry-After", "")
                asked = float(after) if after.isdecimal() else 0.0
            give_up = give_up or time.monotonic() + self.retry_seconds
            left = give_up - time.monotonic()
            if not again or left <= 0:
                raise error
            time.sleep(min(left, max(asked, pause * random.uniform(0.5, 1.5))))
            pause = min(2 * pause, 1.0)

    def _read_problem(self, reply: httpx.Response) -> PocketronError:
        try:
            problem = reply.json()
            kind, detail, index = problem["code"], problem["detail"], problem.get("index")
            prefix = PocketronError("", index).detail
            return _ERRORS.get(kind, PocketronError)(detail.removeprefix(prefix), index)
        except (ValueError, KeyError, TypeError, AttributeError):  # a proxy, or another program
            status = reply.status_code
            away = UnavailableError if status in (502, 503, 504) else PocketronError
            kind = errors.BusyError if status == errors.BusyError.status else away
            return kind(
                f"{self.url} answered {status} {reply.reason_phrase}, "
                f"not as a Pocketron server does: {quote(reply.text)}"
            )


def _read_url(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 2**16:
            return address
    except httpx.InvalidURL:
        pass
    raise InputError(f"the server's URL is not valid; give one like {DEFAULT_URL}")


def model_path(name: str, action: str = "") -> str:
    return f"/v1/models/{segment(name, 'model')}{action}"


def segment(name: str, whose: str) -> str:
    # The server checks names; these are the ones that would lead to another route.
    if not name or name.startswith(".") or "/" in name or not name.isascii():
        raise errors.InputError(
            f"{errors.quote(name)} is not a {whose}'s name; use letters, digits and _ . -"
        )
    return escape(name)
