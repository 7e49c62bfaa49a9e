"""Users' files as batches of samples. Importing this loads Arrow, so commands do it late."""

import re
from collections import Counter, deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, takewhile
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading import dates, doubts
from pocketron.cli.reading.arff import Arff
from pocketron.cli.reading.batches import BadRow, Batch
from pocketron.cli.reading.delimited import Delimited
from pocketron.cli.reading.lines import FastText, Libsvm
from pocketron.cli.reading.order import in_order
from pocketron.cli.reading.records import Json
from pocketron.cli.reading.source import READ_ERRORS, Source
from pocketron.cli.reading.table import Purpose, Table
from pocketron.cli.terminal import count, listing, note
from pocketron.errors import InputError, quote
from pocketron.learning.labels import Label

__all__ = ["BadRow", "Batch", "Purpose", "Table", "locate", "open_table", "read_batches"]

_OBJECT = re.compile(r'\{\s*".*\}')
_JSON = re.compile(r'\s*(\{"|\{\s*\n|\[\s*[{[])')
_VOWPAL_WABBIT = re.compile(r"[^|]*\s\|\w*(\s+[^\s:|]+:\S+)+(\s|$)")
_BY_NAME: dict[str, Any] = {"arff": Arff, "fasttext": FastText}
_BY_NAME |= dict.fromkeys(["libsvm", "svm", "svmlight"], Libsvm)
_AHEAD = 2  # batches
_PACKED = {b"BZh9": "bzcat", b"\xfd7zXZ": "xzcat", b"\x28\xb5\x2f\xfd": "zstdcat"}


@contextmanager
def open_table(path: str, options: ReadOptions, purpose: Purpose) -> Iterator[Table]:
    """Open a file and say on stderr what was understood of it."""
    with ExitStack() as cleanup:
        with _naming(path):
            table = _open(path, options, purpose, cleanup)
        describe(table)
        yield table
        for remark in table.closing_remarks():
            note(f"note: {remark}")


def read_batches(table: Table) -> Generator[Batch, None, None]:
    """The table's rows in order. A file is read ahead in a thread, while the model works."""
    with _naming(table.source.name):
        _settle_dates(table)
    batches = _watched(table, in_order(table))

    def read() -> Batch | None:
        with _naming(table.source.name):
            if (batch := next(batches, None)) is not None and batch.fraction_read is None:
                batch.fraction_read = table.fraction_read
            return batch

    if table.source.is_pipe:  # a thread that waits on a pipe could not be stopped
        yield from iter(read, None)
        return
    reader = ThreadPoolExecutor(max_workers=1)
    try:
        coming = deque(reader.submit(read) for _ in range(_AHEAD))
        while (batch := coming.popleft().result()) is not None:
            coming.append(reader.submit(read))
            yield batch
    finally:
        reader.shutdown(cancel_futures=True)


def _watched(table: Table, batches: Iterator[Batch]) -> Iterator[Batch]:
    for batch in batches:
        for remark in doubts.about_first_rows(table, batch):
            note(f"note: {remark}")
        yield batch
        if len(batch):
            break
    yield from batches


def count_labels(table: Table) -> Counter[Label]:
    """Of the whole file, which must be no pipe."""
    labels: Counter[Label] = Counter()
    with _naming(table.source.name), _scout(table) as scout:
        for batch in takewhile(lambda _: len(labels) < 10_000, scout.batches()):
            labels.update(batch.labels())
    return labels


@contextmanager
def _scout(table: Table) -> Iterator[Table]:
    """The same file again, to look further ahead than can be held."""
    with ExitStack() as cleanup:
        scout = _open(table.source.name, table.options, table.purpose, cleanup)
        scout.is_scouting = True
        yield scout


def _settle_dates(table: Table) -> None:
    """Where the first rows leave day and month open, look through the file for one that tells."""
    columns = [(it, it.dates) for it in table.fields if it.dates]
    unsure = [(column, it) for column, it in columns if it.doubt and not it.order]
    if unsure and not table.source.is_pipe:
        with _scout(table) as scout:
            for column, it in unsure:
                scout.columns[column.position].dates = it
            for _ in scout.batches():
                if all(it.order for _, it in unsure):
                    break
    orders = {it.order for _, it in columns if it.order}
    for column, it in unsure:
        if not it.order and len(orders) != 1:
            raise InputError(
                f"{quote(it.doubt)} in {column} may start with the day or the month, "
                f"and no other date tells; {dates.ADVICE}"
            )
        it.order = it.order or min(orders)


def locate(table: Table, bad: BadRow) -> str:
    return f"{table.source.name}, {table.unit} {bad.line}: {bad.reason}"


@contextmanager
def _naming(path: str) -> Iterator[None]:
    name = "standard input" if path == "-" else path
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error.reason}") from None
    except (*READ_ERRORS, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise InputError(f"cannot read {name}: {cause}") from None


def _open(path: str, options: ReadOptions, purpose: Purpose, cleanup: ExitStack) -> Table:
    source = cleanup.enter_context(closing(Source(path)))
    if source.is_folder or source.start.startswith(b"PAR1\x15"):
        from pocketron.cli.reading.parquet import Parquet

        return Parquet(source, options, purpose, cleanup)
    if source.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from pocketron.cli.reading.workbook import open_sheet

        return open_sheet(source, options, purpose)
    for start, program in _PACKED.items():
        if source.start.startswith(start):
            raise InputError(f"it is compressed; pipe it in: {program} FILE | pocketron ... -")
    blocks = source.blocks(options.encoding, options.skip_lines)
    first = next((block for block in blocks if not block.text.isspace()), None)
    if first is None:
        raise InputError("it has no rows")
    ending = PurePath(source.name.lower().removesuffix(".gz")).suffix[1:]
    reader = _BY_NAME.get(options.format or ending) or _reader_of(first.text, options)
    return reader(source, options, purpose, chain([first], blocks))  # type: ignore[no-any-return]


def _reader_of(text: str, options: ReadOptions) -> Any:
    top = [line.strip() for line in text[:1_000_000].lstrip().split("\n")[:1000] if line.strip()]
    if _JSON.match(text) or any(map(_OBJECT.fullmatch, top[:5])):
        return Json
    if options.separator:
        return Delimited
    if all(map(_VOWPAL_WABBIT.match, top[:5])):
        raise InputError("it is in Vowpal Wabbit's format; save it as CSV, JSON Lines or LIBSVM")
    return next((reader for reader in (Arff, FastText, Libsvm) if reader.fits(top)), Delimited)


def describe(table: Table) -> None:
    note(f"{table.source.name}: {table.format}")
    if table.label:
        note(f"  {'label':<10}{table.label}")
    if table.id:
        note(f"  {'id':<10}{table.id}")
    others = [c for c in table.columns if c is not table.label and c is not table.id]
    for kind in ("number", "category", "text", "time", "entity", None, "ignore"):
        if chosen := [column for column in others if column.kind == kind]:
            names = listing(column.title or str(column.position) for column in chosen)
            note(f"  {kind or 'other':<10}{count(len(chosen), 'column')}: {names}")
    for remark in table.remarks + doubts.about_columns(table):
        note(f"note: {remark}")
