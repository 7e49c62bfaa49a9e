"""The verdicts on healthy streams and on their broken twins, over ten seeds, every 100 samples."""

import sys
import warnings

from benchmarks.tables import print_table
from tests.support.health import FAULTS, KINDS, tones, twins

SEEDS = range(10)
HEADER = [
    *("Stream", "Healthy: red", "Healthy: yellow, %"),
    *(f"Green after {fault.__name__} labels, at most" for fault in FAULTS),
]


def row(name):
    healthy, last_green = [], dict.fromkeys((fault.__name__ for fault in FAULTS), 0)
    for seed in SEEDS:
        sound, broken = twins(KINDS[name], seed)
        healthy += map(tones, sound)
        for fault, found in broken.items():
            greens = [100 * at for at, look in enumerate(found, 1) if "good" in tones(look)]
            last_green[fault] = max([last_green[fault], *greens])
    red, yellow = (sum(tone in look for look in healthy) for tone in ("bad", "warning"))
    return name, red, f"{100 * yellow / len(healthy):.1f}", *last_green.values()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_table("Verdicts", HEADER, map(row, sys.argv[1:] or KINDS))
