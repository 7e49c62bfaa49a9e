"""A file or a pipe, gzipped or not, as blocks of whole lines."""

import codecs
import gzip
import io
import os
import re
import stat
import threading
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from queue import Empty, Queue
from typing import NamedTuple

from pocketron import limits
from pocketron.errors import InputError, quote

BLOCK_BYTES = 4 * limits.MIB
GATHER_SECONDS = 0.2  # how long lines from a pipe wait for company
READ_ERRORS = (OSError, EOFError, zlib.error)
# How pandas begins a frame in JSON: by column, by row, or with the columns' names.
FRAME = re.compile(r'\s*\{\s*"(?:[^"]*":\s*\{\s*"\d+":|\d+":\s*\{|columns":\s*\[)')


class Block(NamedTuple):
    """Whole lines, each ending in a newline, and the number of the first."""

    line: int
    text: str
    end: int = 0  # the number of the line after the last, where it has been counted


def numbered_lines(block: Block) -> Iterator[tuple[int, str]]:
    return (pair for pair in enumerate(block.text.split("\n"), block.line) if pair[1].strip())


class Source:
    """An open file. `start` is its first few bytes, after any unzipping."""

    def __init__(self, path: str) -> None:
        self.name = "standard input" if path == "-" else path
        self.is_folder = any(Path(path).rglob("*.parquet"))
        path = os.devnull if self.is_folder else path
        # Not sys.stdin, whose lock Python needs at exit, when a thread may be waiting on it.
        self._file = open(0 if path == "-" else path, "rb", closefd=path != "-")  # noqa: SIM115
        status = os.fstat(self._file.fileno())
        self.is_pipe = not (stat.S_ISREG(status.st_mode) or self.is_folder)
        self._size = status.st_size
        self.is_zipped = self._file.peek(2).startswith(b"\x1f\x8b")
        self.stream = gzip.GzipFile(fileobj=self._file) if self.is_zipped else self._file
        self.start = self.stream.peek(8)[:8]
        self.fraction_read: float | None = None
        self._closed = False
        self._reader: threading.Thread | None = None

    def close(self) -> None:
        self._closed = True
        if self._reader is None:  # otherwise the file is the reader's to close
            self._file.close()

    def blocks(self, encoding: str, skip_lines: int = 0) -> Iterator[Block]:
        line, rest = 1, [""]
        try:
            for text in self._gather(_decoder(encoding)):
                end = text.rfind("\n") + 1
                if end:
                    text, rest = "".join([*rest, text[:end]]), [text[end:]]
                    first, line = line, line + text.count("\n")
                    if first == 1:
                        text = text.removeprefix("\ufeff")
                    if (skip := skip_lines + 1 - first) > 0:
                        first, text = first + skip, "".join(text.split("\n", skip)[skip:])
                    if text:
                        yield Block(first, text, line)
                elif text:
                    rest.append(text)
                    start = rest[1].lstrip("\ufeff ") if line == 1 else ""
                    is_whole = start.startswith("[") or FRAME.match(start)
                    if sum(map(len, rest)) > (most := 1024 if is_whole else 16) * limits.MIB:
                        raise InputError(f"line {line:,} is over the limit of {most:,} MiB")
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"line {line:,} is not {encoding} text; name the file's encoding, "
                "as in --encoding cp1252 or --encoding utf-16"
            ) from None

    def _gather(self, decoder: io.IncrementalNewlineDecoder) -> Iterator[str]:
        """Give text by the block, or sooner when a pipe has no more for now."""
        pieces: Queue[tuple[bytes, int] | Exception] = Queue(maxsize=64 if self.is_pipe else 2)
        self._reader = threading.Thread(target=self._read, args=(pieces,), daemon=True)
        self._reader.start()
        while True:
            gathered: list[bytes] = []
            piece: tuple[bytes, int] | Exception | None = pieces.get()
            size, deadline = 0, time.monotonic() + GATHER_SECONDS
            while isinstance(piece, tuple) and piece[0]:
                gathered.append(piece[0])
                size += len(piece[0])
                self.fraction_read = piece[1] / self._size if piece[1] else None
                piece, wait = None, deadline - time.monotonic()
                if size < BLOCK_BYTES and wait > 0:
                    try:
                        piece = pieces.get(timeout=wait)
                    except Empty:
                        break
            yield decoder.decode(b"".join(gathered), final=isinstance(piece, tuple))
            if isinstance(piece, Exception):
                raise piece
            if piece is not None:
                yield "\n"  # in case the last line has none
                return

    def _read(self, pieces: Queue[tuple[bytes, int] | Exception]) -> None:
        read = self.stream.read1 if self.is_pipe else self.stream.read
        with self._file:
            try:
                while not self._closed and (data := read(BLOCK_BYTES)):
                    pieces.put((data, self._file.tell() if self._size and not self.is_pipe else 0))
                pieces.put((b"", 0))
            except Exception as error:
                pieces.put(error)


def _decoder(encoding: str) -> io.IncrementalNewlineDecoder:
    try:
        "".encode(encoding)  # refuses codecs that are not for text, too
        return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
    except (LookupError, UnicodeError):
        raise InputError(f"--encoding {quote(encoding)} is not a known encoding") from None
