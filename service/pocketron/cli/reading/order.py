"""The order in which rows are learned. A model that meets each label in one run forgets them."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from pocketron.cli.reading.batches import BATCH_ROWS, Batch
from pocketron.cli.reading.table import Table
from pocketron.cli.terminal import note
from pocketron.learning.labels import Label

MOST_HELD_BYTES = 1 << 30
_LEAST_REPEATS = 10  # with fewer, labels come in runs by chance


def in_order(table: Table) -> Iterator[Batch]:
    """As the file has them, unless it is sorted by label. Rows are held until that is known."""
    batches, purpose = table.batches(), table.purpose
    if table.options.shuffle:
        yield from _shuffled(batches)
        return
    runs: list[Label] = []
    held: list[Batch] = []
    rows, size, can_hold = 0, 0, not table.source.is_pipe
    if table.options.shuffle is None and purpose.labelled and purpose.in_order:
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


def _shuffled(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The bad rows come first. The order is the same every time."""
    held = []
    for batch in batches:
        yield Batch(bad=batch.bad, unlabelled=batch.unlabelled)
        held.append(batch)
    starts = np.cumsum([0, *map(len, held)])
    order = np.random.RandomState(0).permutation(starts[-1])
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
