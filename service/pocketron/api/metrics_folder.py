"""The folder in which several workers keep their counters."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from prometheus_client.multiprocess import mark_process_dead

from pocketron.errors import PocketronError

VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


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
    with made as folder, ExitStack() as stack:
        if sys.platform == "linux":  # systemd's cleaner of old files passes over a locked folder
            import fcntl

            stack.callback(os.close, held := os.open(folder, os.O_RDONLY))
            fcntl.flock(held, fcntl.LOCK_SH)
        os.environ[VARIABLE] = folder
        yield


def forget_dead_workers(folder: Path) -> None:
    """A killed worker's queue must not count for ever. Its counters do."""
    for path in folder.glob("gauge_live*.db") if os.name == "posix" else ():
        worker = int(path.stem.rpartition("_")[2])
        try:
            os.kill(worker, 0)  # sends nothing; it only asks whether the process is there
        except ProcessLookupError:
            with suppress(FileNotFoundError):
                mark_process_dead(worker)  # type: ignore[no-untyped-call]
