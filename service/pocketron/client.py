"""A client for the service: batches, safe retries, and the server's errors as our own."""

import math
import os
import random
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NotRequired, Self, TypedDict, cast
from urllib.parse import quote as escape

import httpx
import msgspec

from pocketron import errors, limits
from pocketron.errors import InputError, PocketronError, UnavailableError, quote
from pocketron.learning.labels import Label
from pocketron.learning.settings import Settings, Use

if TYPE_CHECKING:
    from pocketron.remote import RemoteClassifier

DEFAULT_URL = "http://127.0.0.1:8000"
BATCH_BYTES = limits.REQUEST_BYTES // 8  # also keeps a request under the limit on containers

Id = str | int
Json = dict[str, Any]
Sample = Mapping[str, Any] | tuple[Any, Any] | tuple[Any, Any, float]

_ERRORS = {
    kind.code: kind
    for kind in vars(errors).values()
    if isinstance(kind, type) and issubclass(kind, PocketronError)
}
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class Probability(TypedDict):
    label: Label
    probability: float


class Prediction(TypedDict):
    label: Label | None
    score: float
    use: str
    samples: int
    stale: bool
    unknown_fields: list[str]
    probabilities: list[Probability]
    explanation: NotRequired[Json]
    id: NotRequired[Id]


@dataclass
class Learned:
    """What one call did. `samples` counts the model's whole life."""

    learned: int = 0
    samples: int = 0
    unknown_ids: list[Id] = field(default_factory=list)
    duplicate_ids: list[Id] = field(default_factory=list)


class Client:
    """A connection to a server, which threads may share.

    `url` and `api_key` default to POCKETRON_URL and POCKETRON_API_KEY. While the server is away
    or busy, a request that is safe to repeat is repeated for up to `retry_seconds`.
    """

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
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout_seconds, connect=min(5, timeout_seconds)),
        )

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def learn(
        self,
        name: str,
        samples: Iterable[Sample],
        *,
        batch_size: int = 1000,
        batch_seconds: float = 1.0,
    ) -> Learned:
        """Learn `(x, y)` pairs or `{"x", "y"}` and `{"id", "y"}` mappings, in order, each once.

        A batch goes when it is full, or when a sample joins one that is `batch_seconds` old.
        If a sample is refused, all before it are learned, and the error's `index` is its place.
        """
        total, done = Learned(), 0

        def send(batch: list[bytes]) -> None:
            nonlocal done
            try:
                part = self._learn(name, batch)
            except PocketronError as error:
                place = None if error.index is None else done + error.index
                if error.index:
                    send(batch[: error.index])
                raise error.at(place) from None
            done += len(batch)
            total.learned += part.learned
            total.samples = part.samples
            total.unknown_ids += part.unknown_ids
            total.duplicate_ids += part.duplicate_ids

        try:
            for batch in _batches(_as_samples(samples), batch_size, batch_seconds):
                send(batch)
        except PocketronError as error:
            error.add_note(f"Samples known to be learned before this error: {total.learned:,}")
            raise
        return total

    def learn_batch(self, name: str, samples: Iterable[Sample]) -> Learned:
        """Learn `samples` in one request: all of them, or none."""
        return self._learn(name, list(_encode_each(_as_samples(samples))))

    def _learn(self, name: str, batch: list[bytes]) -> Learned:
        key = {"Idempotency-Key": uuid.uuid4().hex}
        reply = self._json("POST", _path(name, "/learn"), _array(batch), headers=key)
        unknown, repeats = reply.get("unknown_ids", []), reply.get("duplicate_ids", [])
        # Only our own retry can repeat the key, so a duplicate was learned by this very call.
        learned = len(batch) - len(unknown + repeats) if reply["duplicate"] else reply["learned"]
        return Learned(learned, reply["samples"], unknown, repeats)

    def predict(
        self,
        name: str,
        x: Any,
        *,
        id: Id | None = None,
        use: Use | None = None,
        explain: bool = False,
    ) -> Prediction:
        """With an `id`, the server remembers `x` until `{"id", "y"}` is learned."""
        body = _encode({"x": x} if id is None else {"x": x, "id": id})
        reply = self._json("POST", _path(name, "/predict"), body, use=use, explain=explain or None)
        return cast(Prediction, reply)

    def predict_many(
        self,
        name: str,
        xs: Iterable[Any],
        *,
        ids: Iterable[Id] | None = None,
        use: Use | None = None,
        explain: bool = False,
        batch_size: int = 1000,
    ) -> list[Prediction]:
        """One prediction for each of `xs`, in order."""
        if ids is None:
            samples = ({"x": x} for x in xs)
        else:
            samples = ({"x": x, "id": id} for x, id in zip(xs, ids, strict=True))
        predictions: list[Prediction] = []
        for batch in _batches(samples, batch_size, math.inf):
            try:
                predictions += self._json(
                    "POST", _path(name, "/predict"), _array(batch), use=use, explain=explain or None
                )
            except PocketronError as error:
                place = None if error.index is None else len(predictions) + error.index
                raise error.at(place) from None
        return predictions

    def model(self, name: str) -> "RemoteClassifier":
        """The model as a river classifier."""
        from pocketron.remote import RemoteClassifier

        return RemoteClassifier(name, self)

    def models(self) -> list[Json]:
        return list(self._json("GET", "/v1/models")["models"])

    def state(self, name: str) -> Json:
        return dict(self._json("GET", _path(name)))

    def weights(self, name: str, *, use: Use | None = None, top: int | None = None) -> Json:
        return dict(self._json("GET", _path(name, "/weights"), use=use, top=top))

    def create(self, name: str, **settings: Any) -> bool:
        """Create a model. False means that it was there already, with the same settings."""
        body = msgspec.json.encode(Settings.read(settings))
        return self._send("PUT", _path(name), body).status_code == httpx.codes.CREATED

    def delete(self, name: str) -> None:
        self._send("DELETE", _path(name), repeatable=False)

    def export(self, name: str) -> bytes:
        """The whole model as JSON, for `import_` or `PocketPerceptron.from_export`."""
        return self._send("GET", _path(name, "/export")).content

    def import_(self, name: str, export: bytes, *, replace: bool = False) -> None:
        # Importing twice would undo whatever was learned in between.
        self._send("PUT", _path(name, "/import"), export, repeatable=False, replace=replace or None)

    def _json(self, method: str, path: str, body: bytes | None = None, **options: Any) -> Any:
        return msgspec.json.decode(self._send(method, path, body, **options).content)

    def _send(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        repeatable: bool = True,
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
                    method, path, content=body, params=query, headers=headers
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


def _path(name: str, action: str = "") -> str:
    # The server checks names; these are the ones that would lead to another route.
    if not name or name.startswith(".") or "/" in name or not name.isascii():
        raise InputError(f"{quote(name)} is not a model's name; use letters, digits and _ . -")
    return f"/v1/models/{escape(name)}{action}"


def _as_samples(samples: Iterable[Sample]) -> Iterator[Any]:
    if isinstance(samples, Mapping):
        raise InputError("give an iterable of samples; for one, wrap it in a list")
    for sample in samples:
        is_pair = isinstance(sample, tuple | list) and len(sample) in (2, 3)
        yield dict(zip(("x", "y", "w"), sample, strict=False)) if is_pair else sample


def _batches(samples: Iterable[Any], most: int, seconds: float) -> Iterator[list[bytes]]:
    if not 1 <= most <= limits.REQUEST_SAMPLES:
        raise InputError(f"batch_size is {quote(most)}; give 1 to {limits.REQUEST_SAMPLES:,}")
    batch: list[bytes] = []
    size, due = 0, time.monotonic() + seconds
    try:
        for encoded in _encode_each(samples):
            batch.append(encoded)
            size += len(encoded)
            if len(batch) >= most or size >= BATCH_BYTES or time.monotonic() >= due:
                yield batch
                batch, size, due = [], 0, time.monotonic() + seconds
    except Exception:
        if batch:  # what came before a sample that cannot be made or encoded still counts
            yield batch
        raise
    if batch:
        yield batch


def _array(batch: list[bytes]) -> bytes:
    body = b"[%b]" % b",".join(batch)
    if len(body) > limits.REQUEST_BYTES:
        raise errors.TooLargeError("the request is over the limit of 16 MiB; send it in parts")
    return body


def _encode_each(samples: Iterable[Any]) -> Iterator[bytes]:
    for index, sample in enumerate(samples):
        try:
            yield _encode(sample)
        except InputError as error:
            raise error.at(index) from None


def _plain(value: Any) -> Any:
    if hasattr(value, "to_dict"):  # a row of a data frame
        return value.to_dict()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return str.__str__(value)
    raise TypeError(f"a {type(value).__name__} has no form in JSON")


_encoder = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number")


def _encode(sample: Any) -> bytes:
    try:
        encoded = _encoder.encode(sample)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the sample cannot be sent: {error}") from None
    if b"null" in encoded:  # right for NaN, which means absent, but infinity is written so too
        plain = msgspec.to_builtins(sample, enc_hook=_plain)
        _refuse_infinity(plain, "")
        if isinstance(plain, dict) and isinstance(plain.get("w"), float) and math.isnan(plain["w"]):
            raise InputError("the weight 'w' is nan; give a number above 0")
    return encoded


def _refuse_infinity(value: Any, name: object) -> None:
    if isinstance(value, float) and math.isinf(value):
        raise InputError(f"field {quote(name)} is {value}; give a finite number")
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _refuse_infinity(item, key)
