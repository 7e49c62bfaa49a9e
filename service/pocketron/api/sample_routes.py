"""Learning and predicting."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import msgspec

from pocketron import limits
from pocketron.api import bodies, schemas
from pocketron.api.access import Role
from pocketron.api.call import Call, Reply, as_json
from pocketron.api.options import Options, PredictOptions, read_options
from pocketron.api.routing import Route, Service
from pocketron.errors import InputError, NotFoundError, TooLargeError, UnavailableError, quote
from pocketron.learning import explaining
from pocketron.learning.reports import Prediction
from pocketron.runtime.follower import HEAVY_BYTES
from pocketron.runtime.ledger import Ledger, Outcome
from pocketron.runtime.lessons import Lesson, digest, encode_lesson

Result = TypeVar("Result")

# Decoding can take many times a body's size in memory, so large bodies take turns.
_decoder = ThreadPoolExecutor(1, thread_name_prefix="decoder")
_NDJSON = (b"application/x-ndjson", b"application/ndjson", b"application/jsonl")


async def decoded(body: bytes, work: Callable[[], Result]) -> Result:
    return (
        work() if len(body) < 4 * HEAVY_BYTES else await asyncio.wrap_future(_decoder.submit(work))
    )


def _is_ndjson(call: Call) -> bool:
    return call.headers.get(b"content-type", b"").lower().startswith(_NDJSON)


async def learn(service: Service, call: Call) -> Reply:
    """Learn samples

    One sample, an array of them, or NDJSON; in order, all or none. The reply comes once they are
    in the store. A model that does not exist is created with default settings.
    """
    name, key = call.name, call.headers.get(b"idempotency-key")
    if call.scope["query_string"]:
        read_options(Options, call.query())
    if key is not None and not 0 < len(key) <= limits.NAME_BYTES:
        raise InputError(f"the Idempotency-Key must have from 1 to {limits.NAME_BYTES} bytes")
    body, layout = await call.body(), service.hub.layout(name)

    def prepare() -> tuple[bodies.Samples, Lesson, bytes]:
        samples = bodies.read_samples(body, _is_ndjson(call), layout)
        lesson = Lesson(samples.batch, digest(key), digest(body)) if key else Lesson(samples.batch)
        return samples, lesson, b"" if samples.ids else encode_lesson(lesson)

    samples, lesson, encoded = await decoded(body, prepare)
    if samples.ids:
        reply = await _learn_late_labels(service, name, samples, lesson)
    else:
        reply = _reply_to(await service.hub.replica(name).learn(lesson, encoded))
    service.telemetry.note_learned(reply.learned)
    return as_json(reply)


async def _learn_late_labels(
    service: Service, name: str, samples: bodies.Samples, lesson: Lesson
) -> schemas.Learned:
    ids = samples.ids
    texts = {row: str(given) for row, given in ids.items()}
    late, unknown = await service.late_labels.recall(name, texts, lesson.batch.xs)  # type: ignore[arg-type]
    if samples.lone and unknown:
        raise NotFoundError(
            f"the id {quote(ids[0])} is unknown to model '{name}' or has expired; "
            "predict with it first, or send the sample's 'x'"
        )
    lesson = lesson._replace(late=late)
    outcome = await service.hub.replica(name).learn(lesson, encode_lesson(lesson))
    await service.late_labels.settle(name, late, outcome)
    reply = _reply_to(outcome)
    reply.unknown_ids = [ids[row] for row in sorted(unknown)]
    reply.duplicate_ids = [ids[row] for row in outcome.rows_left_out if row not in unknown]
    reply.duplicate |= len(reply.duplicate_ids) == len(lesson.batch.xs)
    return reply


def _reply_to(outcome: Outcome) -> schemas.Learned:
    return schemas.Learned(outcome.learned, outcome.mistakes, outcome.samples, outcome.duplicate)


async def predict_by_query(service: Service, call: Call) -> Reply:
    """Predict one sample

    Give it as `?x={JSON}`, or field by field as `?x.age=39&x.city=Oslo`. Nothing changes.
    """
    x, rest = bodies.read_query_sample(call.query())
    options = read_options(PredictOptions, rest)
    try:
        return as_json((await _predict(service, call.name, [x], options, heavy=False))[0])
    except InputError as error:
        raise error.at(None) from None


async def predict(service: Service, call: Call) -> Reply:
    """Predict one sample or many

    A sample with an `id` is remembered until its label comes. That is a write, and needs the
    learn role.
    """
    name, options, body = call.name, read_options(PredictOptions, call.query()), await call.body()
    xs, ids, lone = await decoded(body, lambda: bodies.read_questions(body, _is_ndjson(call)))
    if ids:
        service.access.require(call, Role.LEARN)
    predictions = await _predict(service, name, xs, options, heavy=len(body) > HEAVY_BYTES // 4)
    if ids:
        if predictions[0].stale:
            raise UnavailableError("the store is away, so the id cannot be remembered")
        for row, given in ids.items():
            predictions[row].id = given
        asked = [(str(given), xs[row], predictions[row].label) for row, given in ids.items()]
        await service.late_labels.remember(name, asked)
    content = predictions[0] if lone else predictions
    return Reply(200, await decoded(body, lambda: msgspec.json.encode(content)))


def _predict(
    service: Service, name: str, xs: list[Any], options: PredictOptions, heavy: bool
) -> asyncio.Future[list[Prediction]]:
    def look(ledger: Ledger, stale: bool) -> list[Prediction]:
        if len(xs) * len(ledger.model.labels.known) > limits.REPLY_PROBABILITIES:
            raise TooLargeError(
                f"the reply would be over the limit of {limits.REPLY_PROBABILITIES:,} "
                "probabilities (samples times labels); send the samples in parts"
            )
        return explaining.predictions(ledger.model, xs, options.use, options.explain, stale)

    return service.hub.replica(name).read(look, heavy)


_X = {"amount": 120.5, "country": "NO", "new_device": True}
ROUTES = [
    Route(
        "POST",
        "/v1/models/{name}/learn",
        Role.LEARN,
        learn,
        replies={200: (schemas.Learned,)},
        refusals=(404, 409, 413),
        body=(schemas.Sample, schemas.LateLabel),
        batches=True,
        example={"x": _X, "y": "fraud"},
        parameters=(
            {
                "name": "Idempotency-Key",
                "in": "header",
                "description": "A repeat with the same key and body is not learned again.",
                "schema": {"type": "string", "minLength": 1, "maxLength": limits.NAME_BYTES},
            },
        ),
    ),
    Route(
        "GET",
        "/v1/models/{name}/predict",
        Role.READ,
        predict_by_query,
        replies={200: (Prediction,)},
        refusals=(404,),
        options=PredictOptions,
        parameters=(
            {
                "name": "x",
                "in": "query",
                "description": "The features as JSON, unless they are given as `x.NAME=VALUE`.",
                "schema": {"type": "string"},
                "example": msgspec.json.encode(_X).decode(),
            },
        ),
    ),
    Route(
        "POST",
        "/v1/models/{name}/predict",
        Role.READ,
        predict,
        replies={200: (Prediction, list[Prediction])},
        refusals=(404, 409, 413),
        options=PredictOptions,
        body=(schemas.Question,),
        batches=True,
        example={"x": _X},
    ),
]
