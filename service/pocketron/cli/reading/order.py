"""The order in which rows are learned.

A model that meets each label in one run forgets them, and a history needs its events in turn.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pocketron.cli.reading.batches import BATCH_ROWS, Batch
from pocketron.cli.reading.table import Table
from pocketron.cli.terminal import note
from pocketron.errors import InputError
from pocketron.learning.batch import Matrix
from pocketron.learning.columns import Floats
from pocketron.learning.entities.reading import Reader, read_event
from pocketron.learning.features.table import FeatureTable
from pocketron.learning.labels import Label

MOST_HELD_BYTES = 1 << 30
_MOST_BACKWARD = 1 / 3  # of the steps from one row's time to the next
_LEAST_REPEATS = 10  # with fewer, labels come in runs by chance


def in_order(table: Table) -> Iterator[Batch]:
    """As the file has them, unless that would mislead. Rows are held until that is known."""
    batches, purpose = table.batches(), table.purpose
    if table.options.shuffle:
        yield from _shuffled([*batches])
        return
    runs: list[Label] = []
    held: list[Batch] = []
    rows, size, can_hold = 0, 0, not table.source.is_pipe
    if table.options.shuffle is None and purpose.labelled and purpose.in_order:
        first = [*islice(batches, 1)]
        batches, steps = chain(first, batches), np.diff(_times(table, first))
        if (steps < 0).sum() > max(_MOST_BACKWARD * np.count_nonzero(steps), _LEAST_REPEATS):
            if can_hold and _size(first[0]) <= MOST_HELD_BYTES * (table.fraction_read or 1):
                yield from _by_time(table, [*batches])
                return
            note("note: the rows are not in order of time, which histories and delays need")
        for batch in batches:
            held.append(batch)
            rows, size = rows + len(batch), size + _size(batch)
            runs = [label for label, _ in groupby(runs + batch.labels())]
            if len(set(runs)) < len(runs) or len(runs) > BATCH_ROWS:
                runs = []
                break
            if not (can_hold := can_hold and size <= MOST_HELD_BYTES):
                yield from held
                held = []
    is_sorted = 2 <= len(runs) <= rows - _LEAST_REPEATS
    if is_sorted and can_hold and len(_times(table, held[:1])):
        yield from _by_time(table, held)
        return
    if is_sorted and can_hold:
        note("note: the rows are sorted by label, so they are mixed; --keep-order would not")
        yield from _shuffled(held)
        return
    while held:
        yield held.pop(0)
    yield from batches
    if is_sorted:
        note(
            "note: the rows are sorted by label, so the accuracy flatters the model and it has "
            "forgotten the early labels; start again with --shuffle, which holds them all in memory"
        )


def _size(batch: Batch) -> int:
    """Roughly, in bytes."""
    if isinstance(batch.x, list):
        return len(batch) * 100 + len(batch) * 4 * len(repr(batch.x[:10])) // 10
    texts = (level for levels in batch.x.levels.values() for level in levels)
    return int(batch.x.values.nbytes + sum(50 + len(str(text)) for text in texts))


def _times(table: Table, batches: Iterable[Batch]) -> Floats:
    """Each row's, as a history takes it. None of them unless their order of time matters."""
    given = {**table.purpose.fields, **table.declarations()}
    kinds = {field: kind for field, kind in given.items() if kind != "number"}
    samples = FeatureTable(0, kinds, scale=True).reader
    reader, times, timed = Reader(), [], 0
    for batch in batches if table.purpose.by_time or "entity" in kinds.values() else ():
        for x in batch.x.records() if isinstance(batch.x, Matrix) else batch.x:
            with suppress(InputError):  # the model will refuse it
                samples.read(x or {})
                read_event(reader, samples.fields)
            times.append(reader.latest[2] if reader.latest else 0.0)
            timed += reader.time_field is not None
    return np.array(times if 2 * timed > len(times) else [], float)


def _by_time(table: Table, held: list[Batch]) -> Iterator[Batch]:
    note("note: the rows are put in order of time; --keep-order would not")
    times = _times(table, held)
    return _reordered(held, times.argsort(kind="stable")) if len(times) else iter(held)


def _shuffled(held: list[Batch]) -> Iterator[Batch]:
    """The order is the same every time."""
    return _reordered(held, np.random.RandomState(0).permutation(sum(map(len, held))))


def _reordered(held: list[Batch], order: NDArray[Any]) -> Iterator[Batch]:
    """The bad rows come first."""
    for batch in held:
        yield Batch(bad=batch.bad, unlabelled=batch.unlabelled)
    starts = np.cumsum([0, *map(len, held)])
    for start in range(0, len(order), BATCH_ROWS):
        mixed, rows = Batch(fraction_read=start / len(order)), order[start : start + BATCH_ROWS]
        parts = np.searchsorted(starts, rows, "right") - 1
        for part, row in zip(parts.tolist(), (rows - starts[parts]).tolist(), strict=True):
            (sample,) = held[part][row : row + 1].samples()
            mixed.lines.append(held[part].lines[row])
            mixed.x.append(sample.pop("x", None))
            mixed.y += [sample.pop("y")] if "y" in sample else []
            mixed.extras.append(sample)
        yield mixed
