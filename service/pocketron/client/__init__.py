"""A client for the service: batches, safe retries, and the server's errors as our own."""

import math
import uuid
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict, cast

from pocketron.client import bodies
from pocketron.client.bodies import Sample, as_array, as_rows, as_samples, encode, encode_each
from pocketron.client.connection import model_path
from pocketron.client.managing import Json, Managing
from pocketron.errors import InputError, InputWarning, PocketronError, quote
from pocketron.learning.labels import Label
from pocketron.learning.settings import Use

if TYPE_CHECKING:
    from pocketron.client.remote import RemoteClassifier

Id = str | int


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
    unsure: NotRequired[bool]


@dataclass
class Learned:
    """What one call did. `samples` counts the model's whole life."""

    learned: int = 0
    samples: int = 0
    unknown_ids: list[Id] = field(default_factory=list)
    duplicate_ids: list[Id] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    conflicting_ids: list[Id] = field(default_factory=list)
    corrected_ids: list[Id] = field(default_factory=list)


class Client(Managing):
    """A connection to a server, which threads may share.

    `url` and `api_key` default to POCKETRON_URL and POCKETRON_API_KEY. While the server is away
    or busy, a request that is safe to repeat is repeated for up to `retry_seconds`.
    """

    def learn(
        self,
        name: str,
        samples: Iterable[Sample],
        *,
        label: str | None = None,
        batch_size: int | None = None,
        batch_seconds: float = 1.0,
    ) -> Learned:
        """Learn `(x, y)` pairs or `{"x", "y"}` and `{"id", "y"}` mappings, in order, each once.

        With `label`, they are flat records or a data frame, and that field is the label.
        A batch goes when it is full (by default at 1,000 samples, or 10,000 rows of a frame), or
        when a sample joins one that is `batch_seconds` old.
        If a sample is refused, all before it are learned, and the error's `index` is its place.
        """
        total, done, table = Learned(), 0, bodies.as_table(samples, label)
        most = (1000 if table is None else 10_000) if batch_size is None else batch_size

        def send(batch: Any) -> None:
            nonlocal done
            try:
                part = self._learn(name, batch, label=label)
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
            total.conflicting_ids += part.conflicting_ids
            total.corrected_ids += part.corrected_ids
            total.warnings += part.warnings

        try:
            for batch in (
                bodies.in_batches(as_samples(samples, label), most, batch_seconds)
                if table is None
                else bodies.in_slices(table, most)
            ):
                send(batch)
        except PocketronError as error:
            error.add_note(f"Samples known to be learned before this error: {total.learned:,}")
            raise
        return total

    def learn_batch(
        self,
        name: str,
        samples: Iterable[Sample],
        *,
        label: str | None = None,
        key: str | None = None,
    ) -> Learned:
        """Learn `samples` in one request: all of them, or none.

        Give the same `key` again, from any process, and they are not learned again.
        """
        # With a key the bytes must be the same from any process, which Arrow does not promise.
        if key is None and (table := bodies.as_table(samples, label)) is not None:
            return self._learn(name, table, label=label)
        return self._learn(name, list(encode_each(as_samples(samples, label))), key)

    def learn_from(
        self, name: str, samples: Iterable[Sample], source: str, after: Id | None, position: Id
    ) -> Learned:
        """Learn `samples` and move from `after` to `position` in a source: both, or neither.

        Raises `MovedOnError` if the model stands elsewhere; its state's `sources` says where.
        """
        batch = list(encode_each(as_samples(samples)))
        return self._learn(name, batch, source=source, after=after, position=position)

    def _learn(
        self, name: str, batch: Any, key: str | None = None, label: str | None = None, **query: Any
    ) -> Learned:
        if key is not None and not (
            key and key.isascii() and key.isprintable() and key == key.strip()
        ):
            raise InputError(f"the key {quote(key)} must be printable ASCII, with no padding")
        header = {"Idempotency-Key": key or uuid.uuid4().hex}
        if isinstance(batch, list):
            body = as_array(batch)
        else:
            body, query["label"] = bodies.as_stream(batch), label
            header["Content-Type"] = "application/vnd.apache.arrow.stream"
        reply = self._ask("POST", model_path(name, "/learn"), body, headers=header, **query)
        unknown, repeats = reply.get("unknown_ids", []), reply.get("duplicate_ids", [])
        # Only our own retry can repeat a key of ours, so a duplicate was learned by this very call.
        retried = reply["duplicate"] and key is None
        learned = len(batch) - len(unknown + repeats) if retried else reply["learned"]
        for sentence in (sentences := reply.get("warnings", [])):
            warnings.warn(sentence, InputWarning, stacklevel=2)
        others = (reply.get(f"{kind}_ids", []) for kind in ("conflicting", "corrected"))
        return Learned(learned, reply["samples"], unknown, repeats, sentences, *others)

    def predict(
        self,
        name: str,
        x: Any,
        *,
        id: Id | None = None,
        use: Use | None = None,
        explain: bool = False,
        top: int | None = None,
    ) -> Prediction:
        """With an `id`, the server remembers `x` until `{"id", "y"}` is learned."""
        body = encode({"x": x} if id is None else {"x": x, "id": id})
        reply = self._ask(
            "POST", model_path(name, "/predict"), body, use=use, explain=explain or None, top=top
        )
        return cast(Prediction, reply)

    def predict_many(
        self,
        name: str,
        xs: Iterable[Any],
        *,
        ids: Iterable[Id] | None = None,
        use: Use | None = None,
        explain: bool = False,
        top: int | None = None,
        batch_size: int = 1000,
    ) -> list[Prediction]:
        """One prediction for each of `xs`, in order."""
        xs = as_rows(xs)
        if ids is None:
            samples = ({"x": x} for x in xs)
        else:
            samples = ({"x": x, "id": id} for x, id in zip(xs, ids, strict=True))
        predictions: list[Prediction] = []
        for batch in bodies.in_batches(samples, batch_size, math.inf):
            try:
                predictions += self._ask(
                    "POST",
                    model_path(name, "/predict"),
                    as_array(batch),
                    use=use,
                    explain=explain or None,
                    top=top,
                )
            except PocketronError as error:
                place = None if error.index is None else len(predictions) + error.index
                raise error.at(place) from None
        return predictions

    def choose(self, name: str, x: Any, options: Iterable[Any], *, id: Id) -> Json:
        """Gives the `choice`, an index among the options. Its label is learned by the `id`."""
        body = encode({"id": id, "x": x, "options": [*as_rows(options)]})
        return dict(self._ask("POST", model_path(name, "/choose"), body))

    def model(self, name: str) -> "RemoteClassifier":
        """The model as a river classifier."""
        from pocketron.client.remote import RemoteClassifier

        return RemoteClassifier(name, self)
