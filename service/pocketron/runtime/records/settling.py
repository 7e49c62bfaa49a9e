"""What a late label does: settle its id, put an earlier label right, or nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from pocketron.learning.labels import Label
from pocketron.learning.model import Model
from pocketron.runtime.ids import (
    ERASED,
    GRACE_SECONDS,
    SPENT,
    UNKNOWN_LABEL,
    Asked,
    Report,
    Settled,
    Unstored,
    label_digest,
    label_of,
)
from pocketron.runtime.records.teaching import LateSample
from pocketron.runtime.state_machine import StateMachine


class LateLabel(NamedTuple):
    """A row that names an id, with what the store had of it. An unknown id has no ticket."""

    row: int
    id: str
    ticket: bytes = b""
    digest: bytes = b""
    asked: Asked | None = None  # None too if an earlier release settled it
    correct: bool = False


class Settling(NamedTuple):
    late: LateLabel
    sample: LateSample
    ticket: bytes  # the id's latest
    is_news: bool  # the sample was not learned with this label already
    is_queued: bool  # to be learned among the turns, and not at once


class Plan(NamedTuple):
    settlings: dict[int, Settling]  # by row
    left_out: list[int]
    conflicting: list[int]
    outdated: list[tuple[LateLabel, Asked]]  # the store has yet to hear that they are settled


def plan(
    machine: StateMachine,
    lates: Sequence[LateLabel],
    labels: Sequence[Label],
    weights: Sequence[float] | None,
    is_real: bool,
) -> Plan:
    found = Plan({}, [], [], [])
    model, queue = machine.model, machine.ids.queue
    queues_labels = is_real and machine.keeps_overdue and queue.length > 0
    taken: dict[bytes, int] = {}  # the row whose label stands for an id, within this request
    for late in lates:
        label, asked = labels[late.row], late.asked
        ticket, earlier = machine.ids.latest(late.ticket, asked.settled if asked else None)
        if earlier and earlier.label == ERASED:
            found.left_out.append(late.row)
            continue
        settled = earlier
        if (row := taken.get(ticket)) is not None:
            settled = Settled(label_digest(labels[row]), is_real, 0)
        differs = settled is not None and not _is_same(model, settled.label, label)
        wins = differs and is_real and settled and (late.correct or not settled.is_real)
        if asked and (settled is None or wins):
            if row is not None:
                found.left_out.append(found.settlings.pop(row).late.row)
            sample = LateSample(
                asked, Report(label, weights[late.row] if weights else 1.0), earlier
            )
            is_news = _is_news(machine, sample)
            is_queued = is_news and queues_labels and asked.assumed is not None
            found.settlings[late.row] = Settling(late, sample, ticket, is_news, is_queued)
            taken[ticket] = late.row
        else:
            found.left_out.append(late.row)
            found.conflicting.extend([late.row] * differs)
            if (
                asked
                and earlier
                and ticket != late.ticket
                and row is None
                and not earlier.is_queued
            ):
                y = label_of(model, earlier.label) if earlier.is_real else None
                found.outdated.append((late, replace(asked, settled=earlier, report=None, y=y)))
    found.left_out.sort()
    return found


def _is_news(machine: StateMachine, sample: LateSample) -> bool:
    asked, (label, _), earlier = sample
    if earlier and earlier.taught_at:
        return not _is_same(machine.model, earlier.taught, label)
    if asked.assumed is None or machine.ids.queue.holds(asked):
        return True
    return not _is_same(machine.model, label_digest(asked.assumed), label)


def _is_same(model: Model, digest: bytes, label: Label) -> bool:
    """Labels that were merged are."""
    if digest in (UNKNOWN_LABEL, label_digest(label)):
        return True
    was = label_of(model, digest) if model.labels.merged else None
    return was is not None and model.labels.index(was) == model.labels.index(label)


def settle(machine: StateMachine, plan: Plan, is_real: bool, time: float) -> list[Unstored]:
    """Once their labels are learned, but for those that are queued."""
    ids, model, settlings = machine.ids, machine.model, plan.settlings.values()
    unstored = [
        Unstored(it.id, it.digest, asked, time + GRACE_SECONDS) for it, asked in plan.outdated
    ]
    labelled = (own.sample.for_history(model) for own in settlings if is_real or own.is_news)
    machine.entities.enter_labels(model, labelled)
    first = ids.new_events(time, len(settlings), machine.models)
    for event, (late, sample, ticket, is_news, is_queued) in enumerate(settlings, first):
        asked, report, earlier = sample
        index = model.labels.index(report.label)
        digest = label_digest(report.label if index is None else model.answers[index])
        settled = (earlier or Settled(digest, is_real, event))._replace(
            label=digest, is_real=is_real, event=event, is_queued=is_queued
        )
        settled = settled.as_taught() if is_news and not is_queued else settled
        ids.spent.add(ticket, SPENT.pack(*settled))
        ids.queue.reports = max(
            ids.queue.reports + is_queued - bool(earlier and earlier.is_queued), 0
        )
        version = replace(asked, settled=settled, report=report if is_queued else None)
        if is_real:
            version.y = report.label if index is None else model.answers[index]
            ids.held.pop(late.id, None)
        unstored.append(Unstored(late.id, late.digest, version, time + GRACE_SECONDS))
        is_first = is_real and not (earlier and earlier.is_real)
        if is_first and asked.assumed is not None and index != model.labels.index(asked.assumed):
            ids.queue.note_report(asked.position)
        if asked.choice:
            was = label_of(model, earlier.label) if earlier else asked.assumed
            was_positive = None if was is None else model.labels.index(was) == 1
            machine.choices.label(asked.choice, index == 1, was_positive)
    if unstored:
        ids.unstored.append(unstored)
    return unstored
