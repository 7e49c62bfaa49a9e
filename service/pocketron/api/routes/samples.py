"""Learning and predicting. Bodies are read raw: one may be an array or NDJSON of many megabytes."""

import re
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import msgspec
from fastapi import Query, Request, Response
from msgspec import UNSET

from pocketron import limits
from pocketron.api import bodies, schemas
from pocketron.api.access import Role
from pocketron.api.dependencies import (
    ChoosingName,
    ChosenUse,
    Name,
    Shared,
    example,
    query_pairs,
    router,
)
from pocketron.api.keys import Caller
from pocketron.api.load import decoded
from pocketron.api.reference import body, replies
from pocketron.api.replies import Json
from pocketron.errors import InputError, PocketronError
from pocketron.learning.reports.privacy import CommonFields
from pocketron.learning.reports.types import Prediction
from pocketron.learning.reports.warnings import warnings
from pocketron.runtime.feedback import choosing
from pocketron.runtime.feedback.asking import Asking
from pocketron.runtime.feedback.choosing import Chosen
from pocketron.runtime.feedback.ingest import Learned, LearnRequest
from pocketron.runtime.records.learn import Progress
from pocketron.runtime.state_machine import StateMachine

learning = router("samples", Role.LEARN, prefix="/v1/models/{name}")
predicting = router("samples", Role.PREDICT, prefix="/v1/models/{name}")
ROUTERS = [learning, predicting]

Top = Annotated[int | None, Query(ge=1, description="Only so many of the likeliest labels.")]
Explain = Annotated[bool, Query(description="Add each feature's share. Needs the read role.")]

_NDJSON = ("application/x-ndjson", "application/ndjson", "application/jsonl")
_ARROW = "application/vnd.apache.arrow"
_X = {"amount": 120.5, "country": "NO", "new_device": True}
_VISIT = {"id": "v1", "x": {"country": "NO"}, "options": [{"offer": "a"}, {"offer": "b"}]}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A repeat with the same key and body is not learned again.",
    "schema": {"type": "string", "minLength": 1, "maxLength": limits.NAME_BYTES},
}


def _text(description: str) -> Any:
    return Query(min_length=1, max_length=limits.NAME_BYTES, description=description)


@learning.post(
    "/learn",
    summary="Learn samples",
    responses=replies(Learned, refuses=(404, 409, 413)),
    openapi_extra={"parameters": [_KEY]}
    | body(schemas.Sample, schemas.LateLabel, example={"x": _X, "y": "fraud"}, batches=True),
)
async def learn(
    name: Name,
    request: Request,
    service: Shared,
    label: Annotated[
        str | None, _text("The body holds flat records, with this label field.")
    ] = None,
    source: Annotated[str | None, _text("The stream or partition that they come from.")] = None,
    after: Annotated[str | None, _text("The model's position in it, which must match.")] = None,
    position: Annotated[str | None, _text("Its position once they are learned.")] = None,
) -> Response:
    """One sample, an array of them, NDJSON, or with `label` an Arrow stream; in order, all or none.

    The reply comes once they are in the store. A model that does not exist is created with
    the server's default settings.
    """
    key = request.headers.get("idempotency-key")
    if key is not None and not 0 < len(key) <= limits.NAME_BYTES:
        raise InputError(f"the Idempotency-Key must have from 1 to {limits.NAME_BYTES} bytes")
    if (source is None) != (position is None) or (after and not source):
        raise InputError("options 'source' and 'position' go together, and 'after' needs them")
    progress = Progress(source, _position(after), _position(position)) if source else None
    sent = await service.load.body(request)

    is_arrow = request.headers.get("content-type", "").lower().startswith(_ARROW)

    def prepare() -> LearnRequest:
        ndjson, may_be_empty = _is_ndjson(request), progress is not None
        if is_arrow:
            samples = bodies.read_arrow(sent, label, may_be_empty)
        elif label is None:
            samples = bodies.read_samples(sent, ndjson, may_be_empty)
        else:
            samples = bodies.read_flat_records(sent, ndjson, label, may_be_empty)
        whole = sent + request.scope["query_string"] if key else b""
        return LearnRequest(samples, (key or "").encode("latin-1"), whole, progress=progress)

    prepared = await decoded(sent, prepare, is_long=is_arrow)
    reply = await prepared.submit(name, service.registry, service.late_labels)
    service.telemetry.note_learned(reply.learned)
    if reply.warnings and _is_restricted(request):
        told, reply.warnings = reply.warnings, UNSET
        with suppress(PocketronError):  # the samples are learned, and the reply must say so
            reply.warnings = await service.registry.queue(name).read(partial(_restricted, told))
    return Json(reply)


@predicting.get("/predict", summary="Predict one sample", responses=replies(Prediction))
async def predict_by_query(
    name: Name,
    request: Request,
    service: Shared,
    x: Annotated[
        str | None,
        Query(description="The features as JSON.", openapi_examples=example('{"amount": 120.5}')),
    ] = None,
    use: ChosenUse = None,
    explain: Explain = False,
    top: Top = None,
) -> Response:
    """One sample, as `?x={JSON}` or field by field as `?x.age=39&x.city=Oslo`. Nothing changes."""
    if explain:
        service.access.require(request.headers, Role.READ)
    sample = bodies.read_query_sample(query_pairs(request))
    asking = Asking(use, explain, top, _is_restricted(request))
    size = len(request.scope["query_string"])
    try:
        return Json((await asking.plainly(service.registry.queue(name), [sample], size))[0])
    except InputError as error:
        raise error.at(None) from None


@predicting.post(
    "/predict",
    summary="Predict one sample or many",
    responses=replies(Prediction, list[Prediction], refuses=(404, 409, 413)),
    openapi_extra=body(schemas.Question, example={"id": "tx-71", "x": _X}, batches=True),
)
async def predict(
    name: Name,
    request: Request,
    service: Shared,
    use: ChosenUse = None,
    explain: Explain = False,
    top: Top = None,
) -> Response:
    """One sample or many.

    A sample with an `id` is remembered until its label comes. That is a write, and needs the
    learn role.
    """
    if explain:
        service.access.require(request.headers, Role.READ)
    sent = await service.load.body(request)
    xs, ids, lone = await decoded(sent, lambda: bodies.read_questions(sent, _is_ndjson(request)))
    asking = Asking(use, explain, top, _is_restricted(request))
    if ids:
        service.access.require(request.headers, Role.LEARN)
        texts, queue = {row: str(given) for row, given in ids.items()}, service.registry.queue(name)
        made = await asking.with_ids(queue, service.late_labels, xs, texts, len(sent))
        for row, given in ids.items():
            made[row].id = given
    else:
        made = await asking.plainly(service.registry.queue(name), xs, len(sent))
    return Json(await decoded(sent, lambda: msgspec.json.encode(made[0] if lone else made)))


@learning.post(
    "/choose",
    summary="Choose among options",
    responses=replies(Chosen, list[Chosen], refuses=(409, 413)),
    openapi_extra=body(schemas.Visit, example=_VISIT, batches=True),
)
async def choose(name: ChoosingName, request: Request, service: Shared) -> Response:
    """Mostly the one likeliest to get the positive label, and at times another, to learn about it.

    The same id again gives the same choice. A model that does not exist is created for the job.
    """
    sent = await service.load.body(request)
    visits, lone = await decoded(sent, lambda: bodies.read_visits(sent, _is_ndjson(request)))
    made = await choosing.choose(service.registry, service.late_labels, name, visits, len(sent))
    return Json(await decoded(sent, lambda: msgspec.json.encode(made[0] if lone else made)))


def _is_restricted(request: Request) -> bool:
    caller: Caller = request.scope["caller"]
    return caller.is_restricted


def _restricted(told: list[str], machine: StateMachine, _: bool) -> list[str]:
    """The same warnings without the names of rare fields, which may be of others' samples."""
    model = machine.model
    pairs = zip(warnings(model), warnings(model, CommonFields(model)), strict=True)
    return [restricted for whole, restricted in pairs if whole in told]


def _position(text: str | None) -> Any:
    """An offset is a number."""
    return int(text) if text and re.fullmatch("0|[1-9][0-9]{0,17}", text) else text


def _is_ndjson(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith(_NDJSON)
