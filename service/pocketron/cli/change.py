"""The commands that change a live model, and those that help to decide on a change."""

from typing import Annotated

from typer import Argument, Option

from pocketron.cli import report
from pocketron.cli.options import Json, Model, ModelOptions, ServerOptions
from pocketron.cli.terminal import count, listing, tell
from pocketron.errors import InputError, NotFoundError
from pocketron.learning.settings import SETTINGS


def change(
    model: Model,
    settings: ModelOptions,
    server: ServerOptions,
    unset: Annotated[
        list[str] | None, Option(metavar="SETTING", help="Give a setting its default again.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Change a model's settings, and keep what it has learned."""
    names = (name.replace("-", "_") for name in unset or ())
    given = {name: SETTINGS[name].default if name in SETTINGS else None for name in names}
    given |= settings.flags()
    if not given:
        raise InputError("give a setting to change, such as --use blend")
    with server.connect() as client:
        state = client.change(model, **given)
    tell(as_json, state, f"Changed {listing(given)} of {model}.")


def thresholds(model: Model, server: ServerOptions, as_json: Json = False) -> None:
    """Show what each threshold would flag and catch."""
    with server.connect() as client:
        table = client.thresholds(model)
    tell(as_json, {"thresholds": table}, lambda: report.print_thresholds(table))


def pending(model: Model, server: ServerOptions, as_json: Json = False) -> None:
    """Count the ids that wait for their labels."""
    with server.connect() as client:
        ids = client.pending(model)
    oldest = f", the oldest for {ids['oldest_seconds']:,.0f} s" if ids["waiting"] else ""
    waiting = f"Waiting: {count(ids['waiting'], 'id')}{oldest}."
    if turn := ids["turn_after"]:
        age = count(turn["predictions"], "prediction")
        waiting += f" Before their turn: {ids['before_turn']:,}. A turn comes after {age}."
    used = ids["bytes"] / max(ids["room_bytes"], 1)
    tell(as_json, ids, f"{waiting} Expired: {ids['expired']:,}. Room used: {used:.1%}.")


def checkpoints(model: Model, server: ServerOptions, as_json: Json = False) -> None:
    """List the states that a model can be rolled back to."""
    with server.connect() as client:
        saved = client.checkpoints(model)
    tell(as_json, {"checkpoints": saved}, lambda: report.print_checkpoints(saved))


def checkpoint(
    model: Model,
    name: Annotated[str, Argument(metavar="NAME", help="The checkpoint's name.")],
    server: ServerOptions,
    delete: Annotated[bool, Option("--delete", help="Drop it instead.")] = False,
    as_json: Json = False,
) -> None:
    """Save a model as it is now, to roll back to."""
    with server.connect() as client:
        if delete:
            client.delete_checkpoint(model, name)
            tell(as_json, {"name": name, "deleted": True}, f"Dropped {name}.")
        else:
            saved = client.checkpoint(model, name)
            tell(as_json, saved, f"Saved {name}, at {count(saved['samples'], 'sample')}.")


def rollback(
    model: Model,
    server: ServerOptions,
    name: Annotated[str | None, Argument(metavar="[CHECKPOINT]", help="Its name.")] = None,
    samples: Annotated[
        int | None, Option(metavar="N", help="Or the latest checkpoint at or before sample N.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Take a model back to a checkpoint. This can be undone."""
    if (name is None) == (samples is None):
        raise InputError(
            "give a checkpoint's name, or --samples; `pocketron checkpoints` lists them"
        )
    with server.connect() as client:
        state = client.rollback(model, name, samples=samples)
        *_, left = (it for it in client.checkpoints(model) if it["name"].startswith("before-roll"))
    tell(
        as_json,
        state,
        f"{model} went from {left['samples']:,} samples to {state['counters']['samples']:,}. "
        f"To undo that: pocketron rollback {model} {left['name']}",
    )


def accept(model: Model, server: ServerOptions, as_json: Json = False) -> None:
    """Say that the labels or fields that changed are right, which ends the alarm."""
    with server.connect() as client:
        state = client.accept(model)
    tell(as_json, state, f"Accepted {model}'s labels and fields as they are now.")


def challenger(
    model: Model,
    settings: ModelOptions,
    server: ServerOptions,
    start: Annotated[bool, Option("--start", help="Start one even with no settings.")] = False,
    delete: Annotated[bool, Option("--delete", help="Drop it.")] = False,
    as_json: Json = False,
) -> None:
    """With settings, start a challenger to a model. Without, compare the two."""
    with server.connect() as client:
        if delete:
            client.delete_challenger(model)
            tell(as_json, {"model": model, "deleted": True}, f"Dropped {model}'s challenger.")
            return
        if (given := settings.given()) or start:
            client.create_challenger(model, **given)
        try:
            comparison = client.challenger(model)
        except NotFoundError as error:
            error.add_note(f"`pocketron challenger {model} --use blend` would start a challenger")
            raise
    tell(as_json, comparison, lambda: report.print_comparison(comparison))


def drop_label(
    model: Model,
    label: Annotated[str, Argument(metavar="LABEL", help="The mistyped one.")],
    server: ServerOptions,
    into: Annotated[str | None, Option(metavar="LABEL", help="What it should have been.")] = None,
    as_json: Json = False,
) -> None:
    """Drop a label, rename it, or merge it into another."""
    with server.connect() as client:
        state = client.delete_label(model, label, into=into)
    tell(as_json, state, f"{model} now has {count(len(state['labels']), 'label')}.")


def forget(
    model: Model,
    field: Annotated[str, Argument(metavar="FIELD", help="An entity field.")],
    value: Annotated[str, Argument(metavar="VALUE", help="The card, user or device.")],
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Erase the history and the samples of one value of an entity field."""
    with server.connect() as client:
        done = client.forget(model, field, value)
    tell(as_json, {"forgotten": done}, "Forgotten." if done else "Nothing was kept of that value.")


def promote(
    model: Model,
    server: ServerOptions,
    challenger: Annotated[
        int | None, Option(metavar="ID", help="Only if the challenger still has this id.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Even if it is empty or refused samples.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Swap a model and its challenger. Promoting again swaps them back."""
    with server.connect() as client:
        state = client.promote(model, challenger=challenger, force=force)
    tell(as_json, state, f"The challenger now serves as {model}, and the old model challenges it.")
