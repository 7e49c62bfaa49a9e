"""Users' files as batches of samples. Importing this loads Arrow, so commands do it late."""

import random
import re
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from pocketron.cli.options import ReadOptions
from pocketron.cli.reading import doubts
from pocketron.cli.reading.delimited import Delimited
from pocketron.cli.reading.libraries import Arff, Libsvm
from pocketron.cli.reading.records import JsonLines, Parquet
from pocketron.cli.reading.source import READ_ERRORS, Source
from pocketron.cli.reading.table import BATCH_ROWS, BadRow, Batch, Purpose, Table
from pocketron.cli.terminal import count, listing, note
from pocketron.errors import InputError

__all__ = ["BadRow", "Batch", "Purpose", "Table", "locate", "open_table", "read_batches"]

_OBJECT = re.compile(r'\{\s*".*\}')
_VOWPAL_WABBIT = re.compile(r"[^|]*\s\|\w*(\s+[^\s:|]+:\S+)+(\s|$)")
_BY_NAME: dict[str, Any] = {"arff": Arff, "libsvm": Libsvm, "svm": Libsvm, "svmlight": Libsvm}
_UNREAD = {
    b"PK\x03\x04": "a workbook or a zip archive; save the sheet as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "a workbook; save the sheet as CSV",
    b"BZh9": "compressed with bzip2; pipe it in: bzcat FILE | pocketron ... -",
    b"\xfd7zXZ": "compressed with xz; pipe it in: xzcat FILE | pocketron ... -",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; pipe it in: zstdcat FILE | pocketron ... -",
}


@contextmanager
def open_table(path: str, options: ReadOptions, purpose: Purpose) -> Iterator[Table]:
    """Open a file and say on stderr what was understood of it."""
    with ExitStack() as cleanup:
        with _naming(path):
            source = cleanup.enter_context(closing(Source(path)))
            table = _choose_reader(source, options, purpose, cleanup)
        describe(table)
        yield table
        for remark in table.closing_remarks():
            note(f"note: {remark}")


def read_batches(table: Table, ahead: int = 2) -> Generator[Batch, None, None]:
    """The table's rows in order. A file is read ahead in a thread, while the model works."""
    batches = _watched(table, _shuffled(table) if table.options.shuffle else table.batches())

    def read() -> Batch | None:
        with _naming(table.source.name):
            if (batch := next(batches, None)) is not None:
                batch.fraction_read = table.fraction_read
            return batch

    if table.source.is_pipe:  # a thread that waits on a pipe could not be stopped
        yield from iter(read, None)
        return
    reader = ThreadPoolExecutor(max_workers=1)
    try:
        coming = deque(reader.submit(read) for _ in range(ahead))
        while (batch := coming.popleft().result()) is not None:
            coming.append(reader.submit(read))
            yield batch
    finally:
        reader.shutdown(cancel_futures=True)


def _watched(table: Table, batches: Iterator[Batch]) -> Iterator[Batch]:
    order = doubts.Order()
    for number, batch in enumerate(batches):
        for remark in () if number else doubts.about_first_rows(table, batch):
            note(f"note: {remark}")
        order.watch(batch)
        yield batch
    for remark in order.remarks() if table.purpose.in_order else ():
        note(f"note: {remark}")


def _shuffled(table: Table) -> Iterator[Batch]:
    """The bad rows come first. The order is the same every time."""
    rows: list[Any] = []
    for batch in table.batches():
        yield Batch(bad=batch.bad)
        rows += zip(batch.lines, batch.samples(), strict=True)
    random.Random(0).shuffle(rows)
    for start in range(0, len(rows), BATCH_ROWS):
        lines, samples = map(list, zip(*rows[start : start + BATCH_ROWS], strict=True))
        xs = [sample.pop("x", None) for sample in samples]
        yield Batch(lines, xs, [sample.pop("y") for sample in samples if "y" in sample], samples)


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


def _choose_reader(
    source: Source, options: ReadOptions, purpose: Purpose, cleanup: ExitStack
) -> Table:
    if source.is_folder or source.start.startswith(b"PAR1\x15"):
        return Parquet(source, options, purpose, cleanup)
    for start, what in _UNREAD.items():
        if source.start.startswith(start):
            raise InputError(f"it is {what}")
    blocks = source.blocks(options.encoding, options.skip_lines)
    first = next((block for block in blocks if not block.text.isspace()), None)
    if first is None:
        raise InputError("it has no rows")
    ending = PurePath(source.name.lower().removesuffix(".gz")).suffix[1:]
    if named := _BY_NAME.get(options.format or ending):
        return named(source, options, purpose, chain([first], blocks))  # type: ignore[no-any-return]
    top = [line.strip() for line in first.text.lstrip().split("\n", 5)[:5] if line.strip()]
    if "".join("".join(top).split()).startswith("[{"):
        raise InputError("it is one JSON array; make it JSON Lines: jq -c '.[]' FILE")
    if not options.separator and all(map(_VOWPAL_WABBIT.match, top)):
        raise InputError("it is in Vowpal Wabbit's format; save it as CSV, JSON Lines or LIBSVM")
    is_json = top[0].startswith('{"') or top[0] == "{" or any(map(_OBJECT.fullmatch, top))
    reader = JsonLines if is_json else Delimited
    return reader(source, options, purpose, chain([first], blocks))


def describe(table: Table) -> None:
    note(f"{table.source.name}: {table.format}")
    if table.label:
        note(f"  {'label':<10}{table.label}")
    if table.id:
        note(f"  {'id':<10}{table.id}")
    others = [c for c in table.columns if c is not table.label and c is not table.id]
    for kind in ("number", "category", "text", "time", None, "ignore"):
        if chosen := [column for column in others if column.kind == kind]:
            names = listing(column.title or str(column.position) for column in chosen)
            note(f"  {kind or 'other':<10}{count(len(chosen), 'column')}: {names}")
    for remark in table.remarks + doubts.about_columns(table):
        note(f"note: {remark}")
