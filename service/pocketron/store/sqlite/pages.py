"""Clearing the unused middle of an SQLite file's pages, where it leaves copies of rows it moved.

No statement reaches those bytes but VACUUM, which takes too long for a large file. The layout is
that of https://www.sqlite.org/fileformat.html, "B-tree Pages".
"""

import os
import struct
from functools import cache
from pathlib import Path

# By a page's first byte. Pages of other kinds begin with a page number, so with 0 or 1.
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
MOST_PAGES = 2 << 24  # for that to hold
_CELLS = struct.Struct(">3xHH")  # their count, and where they start
_READ_BYTES = 1 << 20


def clear_gaps(path: Path, page_bytes: int) -> None:
    """The caller must hold the write lock, with the journal empty."""
    file, zeros = _open(path, path.stat().st_ino), bytes(page_bytes)
    for offset in range(page_bytes, os.fstat(file).st_size, _READ_BYTES):  # the first is the schema
        data = os.pread(file, _READ_BYTES, offset)
        for page in range(0, len(data), page_bytes):
            if header := _HEADER_BYTES.get(data[page]):
                cells, content = _CELLS.unpack_from(data, page)
                start = page + header + 2 * cells
                gap = data[start : page + min(content, page_bytes)]
                if not zeros.startswith(gap):
                    os.pwrite(file, bytes(len(gap)), offset + start)
    os.fsync(file)


@cache
def _open(path: Path, inode: int) -> int:
    """Never closed: that would end every lock that this process has on the file, SQLite's too."""
    return os.open(path, os.O_RDWR)
