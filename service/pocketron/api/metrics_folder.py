"""The folder in which several workers keep their counters, and keeping it from cleaners."""

import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path

from prometheus_client.multiprocess import mark_process_dead

from pocketron.errors import PocketronError

VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_ROUND_SECONDS = 0.25


@contextmanager
def shared_folder() -> Iterator[None]:
    """For the process that starts the workers."""
    try:
        made = tempfile.TemporaryDirectory(prefix="pocketron-metrics-", ignore_cleanup_errors=True)
    except OSError:
        raise PocketronError(
            "several workers share their metrics through a temporary folder, and none can be "
            "written to; set TMPDIR, or run one worker"
        ) from None
    with made as folder:
        os.environ[VARIABLE], done = folder, threading.Event()
        keeper = threading.Thread(target=_keep, args=[Path(folder), done])
        keeper.start()
        try:
            yield
        finally:
            done.set()
            keeper.join()


def _keep(folder: Path, done: threading.Event) -> None:
    """Hold each file open, so that one whose name is removed can be given it back, on Linux."""
    held: dict[Path, FileIO] = {}
    with ExitStack() as stack:
        while not done.wait(_ROUND_SECONDS):
            with suppress(OSError):
                folder.mkdir(0o700, exist_ok=True)
                for path in set(folder.glob("*.db")) - held.keys():
                    held[path] = stack.enter_context(FileIO(path))
                for path, file in held.items():
                    place = Path(f"/proc/{os.getpid()}/fd/{file.fileno()}")
                    if not path.exists() and place.exists() and not _is_outdated(path):
                        path.symlink_to(place)


def make_ready(folder: Path) -> None:
    """For a scrape, which would take missing files for a restart."""
    if not (folder / f"counter_{os.getpid()}.db").exists():
        time.sleep(2 * _ROUND_SECONDS)
    for path in filter(_is_outdated, folder.glob("*.db")):
        with suppress(FileNotFoundError):
            mark_process_dead(_worker_of(path))  # type: ignore[no-untyped-call]


def _worker_of(path: Path) -> int:
    return int(path.stem.rpartition("_")[2])


def _is_outdated(path: Path) -> bool:
    """A killed worker's queue must not count for ever. Its counters do."""
    if path.name.startswith("gauge_live") and os.name == "posix":
        try:
            os.kill(_worker_of(path), 0)  # sends nothing; it only asks whether the process is there
        except ProcessLookupError:
            return True
    return False
