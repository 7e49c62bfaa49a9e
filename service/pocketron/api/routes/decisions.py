"""Past answers: the queue of those to review, their labels, and erasing them."""

from typing import Annotated

from fastapi import Path, Query, Request, Response

from pocketron import limits
from pocketron.api import bodies, schemas
from pocketron.api.access import Role
from pocketron.api.dependencies import Name, Shared, example, router
from pocketron.api.reference import body, refusals, replies
from pocketron.api.replies import Json
from pocketron.learning.labels import read_label
from pocketron.runtime.feedback import erasing
from pocketron.runtime.feedback.decisions import Decision, DecisionReader, Decisions, Filter
from pocketron.runtime.feedback.reviews import Reviews
from pocketron.runtime.ordering import Order

reviewing = router("decisions", Role.REVIEW, prefix="/v1/models/{name}")
managing = router("decisions", Role.ADMIN, prefix="/v1/models/{name}")
ROUTERS = [reviewing, managing]

Id = Annotated[str, Path(alias="id", openapi_examples=example("tx-71"))]


@reviewing.get("/decisions", summary="List decisions to review", responses=replies(Decisions))
async def decisions(
    name: Name,
    service: Shared,
    flagged: bool | None = None,
    unsure: bool | None = None,
    waiting: Annotated[bool | None, Query(description="Whether it lacks a real label.")] = None,
    order: Order = "probability",
    after: Annotated[str | None, Query(description="The `next` of the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=limits.PAGE_DECISIONS)] = 100,
) -> Response:
    """Predictions with ids that were flagged or unsure. By `time`, the oldest come first."""
    reader = await DecisionReader.open(service.registry.store, service.registry.queue(name))
    wanted = Filter(flagged, unsure, None if waiting is None else not waiting)
    return Json(await reader.page(wanted, order, after, limit))


@reviewing.put(
    "/reviews/{id:text}",
    summary="Label a decision",
    responses=replies(Decision, refuses=(404, 409, 413)),
    openapi_extra=body(schemas.Review, example={"y": "fraud"}),
)
async def review(name: Name, sample_id: Id, request: Request, service: Shared) -> Response:
    """409 if it has a real label already. The label is taught once it can no longer be undone."""
    form = '{"y": LABEL, "undo_seconds": N}'
    wanted = bodies.read_as(schemas.Review, await service.load.body(request), form)
    reviews = Reviews(service.registry, service.late_labels)
    return Json(await reviews.hold(name, sample_id, read_label(wanted.y), wanted.undo_seconds))


@reviewing.delete(
    "/reviews/{id:text}", summary="Undo a label", responses=replies(Decision, refuses=(404, 409))
)
async def undo_review(name: Name, sample_id: Id, service: Shared) -> Response:
    """The decision waits again, and the model never sees the label. 409 once it was taught."""
    return Json(await Reviews(service.registry, service.late_labels).undo(name, sample_id))


@reviewing.get("/decisions/{id:text}", summary="Look up a decision", responses=replies(Decision))
async def decision(name: Name, sample_id: Id, service: Shared) -> Response:
    """Any id that is still remembered."""
    reader = await DecisionReader.open(service.registry.store, service.registry.queue(name))
    _, asked = await reader.find(sample_id)
    return Json(reader.describe(sample_id, asked))


@managing.delete(
    "/decisions/{id:text}", summary="Erase a decision", status_code=204, responses=refusals(404)
)
async def delete_decision(name: Name, sample_id: Id, service: Shared) -> Response:
    """Its sample leaves the store. If it was not learned yet, it never is."""
    await erasing.erase_one(service.registry, name, sample_id)
    return Response(status_code=204)
