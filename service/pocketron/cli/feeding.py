"""Pass a file's rows to a model in order, and account for every one of them."""

import sys
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from pocketron import limits
from pocketron.cli.reading import BadRow, Batch, Purpose, Table, count_labels, locate, read_batches
from pocketron.cli.terminal import count, listing, note
from pocketron.errors import InputError, PocketronError, TooLargeError, UnavailableError, quote
from pocketron.learning.labels import Label, in_order

MANY_LABELS = {"multiclass": True, "classes": None}  # the change for a third label that comes late
NAMED_BAD_ROWS = 20
REFRESH_SECONDS = 0.5


class Feed:
    """`take` gets at most `most` rows at a time, and takes them all or raises and takes none.

    A refusal names one row. The rows before it are offered again, so a run stops exactly at the
    first bad row, or with `skip_bad` leaves out only the bad ones. `on_many_labels` is called,
    once, if a label is refused that turns out to be one of several.
    """

    def __init__(
        self,
        table: Table,
        take: Callable[[Batch], None],
        *,
        verb: str,
        most: int,
        skip_bad: bool,
        on_skip: Callable[[BadRow], None] | None = None,
        on_many_labels: Callable[[], object] | None = None,
    ) -> None:
        self._table, self._take, self._verb = table, take, verb
        self._most = self._window = most
        self._skip_bad, self._on_skip = skip_bad, on_skip
        self._on_many_labels = on_many_labels
        self.labels: Counter[Label] = Counter()  # of the first rows, with `on_many_labels`
        self._show: Callable[[], None] = lambda: None
        self._fraction_read: float | None = None
        self.taken = 0
        self.skipped = 0
        self.unlabelled = 0
        self.interrupted = False

    def run(self, accuracy: Callable[[], float | None] = lambda: None, quiet: bool = False) -> None:
        batches = read_batches(self._table)
        try:
            with self._progress(accuracy, quiet), closing(batches):
                for batch in batches:
                    self._fraction_read = batch.fraction_read
                    self._feed(batch)
        except KeyboardInterrupt:
            self.interrupted = True
            return
        except PocketronError as error:
            error.add_note(f"{count(self.taken, 'row')} {self._verb} before this")
            if isinstance(error, UnavailableError):
                error.add_note(f"up to {self._window:,} more were on their way, outcome unknown")
            raise
        if not self.taken:
            cause = f"all {self.skipped:,} are bad" if self.skipped else "it has none"
            if self.unlabelled:
                cause = f"{self._table.label or 'y'} holds no label; name another with --label"
            raise InputError(f"{self._table.source.name}: no row was {self._verb}; {cause}")
        if self.skipped > self.taken:
            raise InputError(
                f"{self._table.source.name}: most rows are bad, {self.skipped:,} of "
                f"{self.skipped + self.taken:,}; the other {self.taken:,} were {self._verb}"
            )

    def _feed(self, batch: Batch) -> None:
        start = 0
        self.unlabelled += batch.unlabelled
        is_wanted = self._table.source.is_pipe or len(self.labels) < 2
        if self._on_many_labels and is_wanted and len(self.labels) < 10_000:
            self.labels.update(batch.labels())
        for bad in batch.bad:
            if self._on_skip or not self._skip_bad:  # otherwise its place does not matter
                end = bisect_left(batch.lines, bad.line)
                self._offer(batch, start, end)
                start = end
            self._refuse(bad, is_rare=len(batch.bad) <= self.taken + len(batch) - start)
        self._offer(batch, start, len(batch))

    def _offer(self, batch: Batch, start: int, end: int) -> None:
        while start < end:
            rows = batch[start : min(end, start + self._window)]
            try:
                self._take(rows)
            except PocketronError as error:
                index = error.index
                if index is None and not isinstance(error, TooLargeError):
                    raise
                if index is None and len(rows) > 1:
                    self._most = self._window = len(rows) // 2
                    continue
                index = index or 0
                self._offer(batch, start, start + index)
                if self._admit_label(rows[index : index + 1]):
                    start += index
                    continue
                self._refuse(BadRow(rows.lines[index], error.reason))
                start += index + 1
                # Offer less while refusals are frequent, as each wastes the rest of its offer.
                self._window = min(self._most, 2 * index + 16)
            else:
                start += len(rows)
                self.taken += len(rows)
                self._window = min(self._most, 2 * self._window)
                self._show()

    def _admit_label(self, row: Batch) -> bool:
        admit = self._on_many_labels
        if not admit or row.labels()[0] in list(self.labels)[:2]:
            return False
        is_pipe = self._table.source.is_pipe
        are_many = _are_many(self._table, self.labels if is_pipe else count_labels(self._table))
        if are_many or not is_pipe:  # a pipe may yet bring more
            self._on_many_labels = None
        if are_many:
            admit()
        return are_many

    def _refuse(self, bad: BadRow, is_rare: bool = True) -> None:
        if not self._skip_bad:
            error = InputError(locate(self._table, bad))
            if is_rare:
                error.add_note("--skip-bad would count bad rows and go on")
            raise error
        self.skipped += 1
        if self.skipped <= NAMED_BAD_ROWS:
            note(f"skipped {locate(self._table, bad)}")
        elif self.skipped == NAMED_BAD_ROWS + 1:
            note("further bad rows are counted and not named")
        if self._on_skip:
            self._on_skip(bad)

    @contextmanager
    def _progress(self, accuracy: Callable[[], float | None], quiet: bool) -> Iterator[None]:
        if quiet or not sys.stderr.isatty():
            yield
            return
        from rich import progress
        from rich.console import Console

        bar = progress.Progress(
            progress.BarColumn(bar_width=24),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.description}"),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        task = bar.add_task("starting", total=None)
        began, shown = time.monotonic(), 0.0

        def show() -> None:
            nonlocal shown
            if (now := time.monotonic()) - shown < REFRESH_SECONDS:
                return
            shown, right, read = now, accuracy(), self._fraction_read
            words = f"{count(self.taken, 'row')}  {self.taken / (now - began):,.0f}/s"
            words += "" if right is None else f"  accuracy {right:.2%}"
            bar.update(task, description=words, completed=read, total=None if read is None else 1)

        self._show = show
        with bar:
            yield


def purpose_of(
    settings: Mapping[str, Any],
    state: Mapping[str, Any] | None = None,
    *,
    labelled: bool = True,
    id_column: str | None = None,
) -> Purpose:
    """What a model's settings, and its state if it exists, tell the reader."""
    fields, labels = dict(settings.get("fields") or {}), list(settings.get("classes") or ())
    if state:
        fields |= {name: field["kind"] for name, field in state["fields"].items()}
        labels += state["labels"]
    return Purpose(labelled, id_column, fields, labels)


def leaves_labels_open(given: Mapping[str, Any]) -> bool:
    """Whether it is for the file to say how many labels a new model has."""
    only_for_two = "threshold", "flag_share", "initial_weights", "initial_bias"
    return not any(given.get(name) for name in ("multiclass", "classes", *only_for_two))


def settings_for(
    table: Table, first: Batch, given: dict[str, Any], labels: Counter[Label] | None = None
) -> dict[str, Any]:
    """A new model's settings: those given, and what the first rows, or their `labels`, show."""
    if leaves_labels_open(given):
        labels = labels or Counter(first.labels())
        common = labels.most_common(3)
        if _are_many(table, labels):
            given = given | {"multiclass": True}
        elif len(common) > 2 and common[1][1] > common[2][1]:
            real = [label for label, _ in common[:2]]
            if list(labels)[:2] not in (real, real[::-1]):
                given = given | {"classes": in_order(real)}  # or the stray would take a place
    fields = table.declarations() | given.get("fields", {})
    return given | {"fields": fields} if fields else given


def _are_many(table: Table, labels: Counter[Label]) -> bool:
    """Whether there are three or more. A stray third is a bad row, and a quantity is refused."""
    rows, size = labels.total(), len(labels)
    if rows - sum(times for _, times in labels.most_common(2)) < min(5, max(1, rows / 10)):
        return False
    numbers = [label for label in labels if type(label) is int]
    # Many classes may be numbered, but then from 0 or 1 and with few left out.
    is_quantity = len(numbers) > 20 and not (min(numbers) in (0, 1) and max(numbers) < 1.1 * size)
    if is_quantity or size > max(5, rows / 2) or size > limits.CLASSES:
        raise InputError(
            f"{table.source.name}: {table.label or 'y'} looks like a quantity or an id, with "
            f"{size:,} values in {count(rows, 'row')} ({listing(map(quote, labels), 5)}); name the "
            "label's column with --label, or if these are classes, give --multiclass"
        )
    return True
