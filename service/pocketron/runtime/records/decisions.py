"""The records that hold a reviewer's label, take it back, and erase remembered samples."""

from typing import NamedTuple

from pocketron import limits
from pocketron.errors import BusyError, ConflictError, NotFoundError, quote
from pocketron.learning.batch import Batch
from pocketron.runtime.ids import ERASED, SPENT, HeldLabel, Settled
from pocketron.runtime.sealing import digest
from pocketron.runtime.state_machine import Record, StateMachine


class Stored(NamedTuple):
    """An id as the store had it, without its sample."""

    id: str
    ticket: bytes
    settled: Settled | None


class Hold(Record, tag="hold"):
    """Of reviewers who race to label one id, the first in the log wins."""

    stored: Stored
    label: HeldLabel

    def check(self, machine: StateMachine) -> bool:
        ids, (sample_id, ticket, settled) = machine.ids, self.stored
        if ids.is_erased(ticket):
            raise no_such_id(sample_id)
        _, settled = ids.latest(ticket, settled)
        if sample_id in ids.held or (settled and settled.is_real):
            raise ConflictError(
                f"the id {quote(sample_id)} has a label already; "
                "to replace it, send the new one to …/learn with 'correct'"
            )
        if len(ids.held) >= limits.HELD_LABELS:
            raise BusyError(
                f"the model holds its limit of {limits.HELD_LABELS:,} labels that can be undone; "
                "shorten 'undo_seconds', or send labels to …/learn"
            )
        machine.model.check(Batch([{}], [self.label.label]))
        return True

    def apply(self, machine: StateMachine) -> None:
        self.check(machine)
        machine.ids.held[self.stored.id] = self.label


class Undo(Record, tag="undo"):
    id: str
    label: HeldLabel | None = None  # only if it is still this one

    def check(self, machine: StateMachine) -> bool:
        held = machine.ids.held.get(self.id)
        if held is None or self.label not in (None, held):
            raise ConflictError(
                f"the id {quote(self.id)} has no label that can still be undone; "
                "to replace one that was taught, send the right one to …/learn with 'correct'"
            )
        return True

    def apply(self, machine: StateMachine) -> None:
        self.check(machine)
        del machine.ids.held[self.id]


class Erase(Record, tag="erase"):
    """These samples get no turn and no label, and the log is erased up to here."""

    samples: list[Stored]
    time: float

    def apply(self, machine: StateMachine) -> None:
        ids, tickets = machine.ids, []
        for sample_id, stored_ticket, stored in self.samples:
            if ids.is_erased(stored_ticket):
                continue
            ticket, settled = ids.latest(stored_ticket, stored)
            event = ids.new_events(self.time, 1, machine.models)
            ids.spent.add(ticket, SPENT.pack(*Settled(ERASED, True, event)))
            ids.asked.pop(digest(sample_id.encode()), None)
            ids.held.pop(sample_id, None)
            ids.queue.reports = max(ids.queue.reports - bool(settled and settled.is_queued), 0)
            tickets.append((sample_id, ticket))
        ids.unerased.append((tickets, ids.next_event))
        machine.erasures += 1


def no_such_id(sample_id: str) -> NotFoundError:
    return NotFoundError(f"the id {quote(sample_id)} is unknown to the model, or has expired")
