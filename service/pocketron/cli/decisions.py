"""The commands that list a model's past decisions, and label them."""

from typing import Annotated, Literal

from typer import Argument, Option

from pocketron.cli import report
from pocketron.cli.options import Json, Model, ServerOptions
from pocketron.cli.terminal import tell
from pocketron.errors import InputError


def decisions(
    model: Model,
    server: ServerOptions,
    id: Annotated[str | None, Argument(metavar="[ID]", help="Show this one in full.")] = None,
    flagged: Annotated[bool | None, Option("--flagged/--not-flagged")] = None,
    unsure: Annotated[bool | None, Option("--unsure/--sure")] = None,
    waiting: Annotated[bool | None, Option("--waiting/--labelled")] = None,
    order: Annotated[
        Literal["probability", "doubt", "time"], Option(help="Highest, or oldest, first.")
    ] = "probability",
    limit: Annotated[int, Option(metavar="N", min=1, help="At most so many.")] = 20,
    delete: Annotated[bool, Option("--delete", help="Erase the id's sample.")] = False,
    as_json: Json = False,
) -> None:
    """List the predictions that were flagged or unsure, or look one up."""
    if delete and id is None:
        raise InputError("--delete needs an id")
    with server.connect() as client:
        if id is None:
            found = client.decisions(
                model, flagged=flagged, unsure=unsure, waiting=waiting, order=order, limit=limit
            )
            tell(as_json, {"decisions": found}, lambda: report.print_decisions(found))
        elif delete:
            client.delete_decision(model, id)
            tell(as_json, {"id": id, "deleted": True}, f"Erased {id}.")
        else:
            decision = client.decision(model, id)
            tell(as_json, decision, lambda: report.print_decision(decision))


def review(
    model: Model,
    id: Annotated[str, Argument(metavar="ID", help="The decision's.")],
    server: ServerOptions,
    label: Annotated[str | None, Argument(metavar="[LABEL]", help="Its real label.")] = None,
    undo: Annotated[bool, Option("--undo", help="Take its label back.")] = False,
    undo_seconds: Annotated[float, Option(help="Until the label is taught.")] = 30,
    as_json: Json = False,
) -> None:
    """Label a decision that has no label yet."""
    if undo == (label is not None):
        raise InputError("give a label, or --undo")
    with server.connect() as client:
        if label is None:
            tell(as_json, client.undo_review(model, id), f"{id} waits for its label again.")
        else:
            decision = client.review(model, id, label, undo_seconds=undo_seconds)
            sentence = f"Labelled {id} as {label}. It can be undone for {undo_seconds:g} s."
            tell(as_json, decision, sentence)
