"""The record that learns the predictions whose turn has come, and some reports that missed theirs.

A worker reads them from the store and logs them, so that no worker has to hold the ids that wait.
"""

from itertools import takewhile
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from pocketron.errors import ConflictError, InputError, TooLargeError
from pocketron.learning.batch import Batch
from pocketron.learning.labels import Label
from pocketron.learning.model import Model
from pocketron.learning.turns import interleaved
from pocketron.runtime.ids import GRACE_SECONDS, SPENT, Asked, Report, Unstored, covers, extend
from pocketron.runtime.records.teaching import LateSample, teach
from pocketron.runtime.state_machine import Record, StateMachine


class Queued(NamedTuple):
    """An id as the store had it."""

    id: str
    ticket: bytes
    digest: bytes
    asked: Asked


class Taken(NamedTuple):
    refused: int
    unstored: list[Unstored]


class Turn(Record, tag="turn"):
    """It holds all that the store had queued of the events from `start` and before `end`."""

    start: int
    end: int
    position: int  # of the first prediction from `end` on
    in_turn: list[Queued]
    late: list[Queued]
    time: float
    seconds: float  # for which an id waits

    @property
    def tickets(self) -> list[bytes]:
        return [queued.ticket for queued in (*self.in_turn, *self.late)]

    def check(self, machine: StateMachine) -> bool:
        if machine.ids.queue.start != self.start:
            raise ConflictError("another worker has taken these turns")
        return False

    def apply(self, machine: StateMachine) -> Taken:
        self.check(machine)
        ids, end, position = machine.ids, self.end, self.position
        in_turn = [*takewhile(lambda queued: queued.ticket not in ids.spent, self.in_turn)]
        if len(in_turn) < len(self.in_turn):  # a label came since, so the rest must be read anew
            changed = self.in_turn[len(in_turn)].asked
            end, position = changed.event, changed.position
        late = [queued for queued in self.late if queued.ticket not in ids.spent]
        rows = interleaved(in_turn, late)
        samples = {queued.id: _sample(machine, queued.asked) for queued in rows}
        refused = _teach_what_fits(machine, [*filter(None, samples.values())])

        for model in machine.models if end > self.start and machine.keeps_overdue else ():
            extend(model.turns, self.start, self.start, end)
        ids.queue.start = end
        ids.queue.taken = min(max(ids.queue.taken, position), ids.queue.predictions)
        reported = [queued for queued in rows if queued.asked.settled]
        ids.queue.reports = max(ids.queue.reports - len(reported), 0)
        first = ids.new_events(self.time, len(reported), machine.models)
        unstored = []
        for event, (sample_id, ticket, digest, asked) in enumerate(reported, first):
            assert asked.settled
            settled = asked.settled._replace(event=event, is_queued=False)
            settled = settled.as_taught() if samples[sample_id] else settled
            ids.spent.add(ticket, SPENT.pack(*settled))
            expires = max(asked.event / 1e6 + self.seconds, self.time + GRACE_SECONDS)
            version = replace(asked, settled=settled, report=None)
            unstored.append(Unstored(sample_id, digest, version, expires))
        if unstored:
            ids.unstored.append(unstored)
        return Taken(refused, unstored)


def _sample(machine: StateMachine, asked: Asked) -> LateSample | None:
    """None if it is to teach nothing."""
    if asked.report and asked.settled:
        is_void = covers(machine.ids.queue.forgotten, asked.settled.event)
        is_void |= _is_dropped(machine.model, asked.settled.event, asked.report.label)
        return None if is_void else LateSample(asked, asked.report, asked.settled)
    if asked.assumed is None or not machine.keeps_overdue:
        return None
    return LateSample(asked, Report(asked.assumed, 1.0), None)


def _is_dropped(model: Model, event: int, label: Label) -> bool:
    """Whether the model took in a report with this label, which has been dropped since."""
    return covers(model.events, event) and model.labels.index(label) is None


def _teach_what_fits(machine: StateMachine, samples: list[LateSample]) -> int:
    """Gives how many were refused, as after a change of settings. They must not hold up others."""
    labels = [sample.report.label for sample in samples]
    weights = [sample.report.weight for sample in samples]
    xs = msgspec.json.decode(b"[%s]" % b",".join([sample.asked.x for sample in samples]))
    events = machine.entities.remembered([sample.asked.history for sample in samples])
    batch = Batch(xs, labels, None if {*weights} <= {1.0} else weights)
    try:
        teach(machine, batch, events, dict(enumerate(samples)))
    except (InputError, TooLargeError):
        if len(samples) == 1:
            return 1
        half = len(samples) // 2
        return _teach_what_fits(machine, samples[:half]) + _teach_what_fits(machine, samples[half:])
    silent = (sample.for_history(machine.model) for sample in samples if not sample.earlier)
    machine.entities.enter_labels(machine.model, silent)
    return 0
