import argparse
import os
import platform
import shutil
import tempfile
from pathlib import Path

from benchmarks.speed import (
    decisions,
    growth,
    in_process,
    isolation,
    over_http,
    waiting,
    whole_file,
)
from benchmarks.tables import print_table

RACE = ["Work", "Beside", "Ours, a second", "Peer, a second", "Ratio"]
PARTS = {
    "class": (in_process.rows, RACE),
    "http": (over_http.rows, RACE),
    "file": (whole_file.rows, RACE),
    "latency": (over_http.latencies, ["Request", "Connections", "p50, ms", "p99, ms"]),
    "start": (over_http.starts, ["Seconds to a first answer", "Default", "Then a blend"]),
    "growth": (growth.rows, ["What", "Small", "Large", "Ratio"]),
    "isolation": (isolation.rows, isolation.HEADER),
    "waiting": (waiting.rows, waiting.HEADER),
    "decisions": (decisions.costs, decisions.COSTS),
    "queue": (decisions.scale, decisions.SCALE),
    "choosing": (waiting.costs, waiting.COSTS),
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
    parser.add_argument("parts", nargs="*", help=f"by default all of: {', '.join(PARTS)}")
    parser.add_argument("--data", type=Path, help="the data sets, for the rows on adult and sms")
    options = parser.parse_args()
    for part in options.parts:
        if part not in PARTS:
            parser.error(f"there is no part {part!r}")
    for program in ("redis-server", "wrk"):
        if not shutil.which(program):
            parser.error(f"{program} is not on PATH")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for part in options.parts or PARTS:
        measure, header = PARTS[part]
        # Not in the system's temporary folder, which may be in memory and so sync for free.
        with tempfile.TemporaryDirectory(prefix=".bench-", dir=".") as folder:
            print_table(part, header, measure(Path(folder).resolve(), options.data))


if __name__ == "__main__":
    main()
