"""Inject faults under load, then check that every acknowledged sample was learned exactly once.

The seed fixes the order of the faults and each request's samples, but not how processes interleave.
"""

import argparse
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.faults.checker import check
from tests.faults.deployment import Deployment
from tests.faults.faults import KINDS, Faults
from tests.faults.side_traffic import Changer, Chooser, Labeller, Reporter, Streamer
from tests.faults.traffic import MODELS, Traffic
from tests.support.servers import wait_until

PRODUCERS = 6
OTHERS = Changer, Chooser, Labeller, Reporter, Streamer


class Report(NamedTuple):
    counts: Counter
    problems: list[str]


def plan(weights, faults, seed):
    """The kinds in their proportions, shuffled. Every kind comes once before any comes twice."""
    cycle = [
        kind for turn in range(max(weights.values())) for kind in weights if weights[kind] > turn
    ]
    kinds = [cycle[number % len(cycle)] for number in range(faults)]
    random.Random(seed).shuffle(kinds)
    return kinds


def run(deployment, kinds, samples, seed, say=lambda line: None, others=OTHERS):
    """Inject these faults in order, spread over at least this many acknowledged samples."""
    for model, settings in MODELS.items():
        _create(deployment.replicas[0], model, settings)
    urls = [f"http://127.0.0.1:{front.port}" for front in deployment.fronts]
    others = [kind(urls, seed) for kind in others]
    for other in others:
        _create(deployment.replicas[0], other.model, other.settings)
        other.start(deployment)
    # A deposed primary answers reads for a moment, so only one Redis promises fresh predictions.
    traffic = Traffic(urls, seed, check_reads=len(deployment.redises) == 1)
    faults = Faults(deployment, traffic, random.Random(seed))
    share = -(-samples // (len(kinds) + 1))

    def make_progress():
        goal = traffic.counts["samples"] + share
        wait_until(lambda: traffic.counts["samples"] >= goal or traffic.problems, 180, "progress")

    traffic.start(PRODUCERS, others)
    try:
        make_progress()
        for number, kind in enumerate(kinds, 1):
            if not traffic.problems:
                say(f"{number}/{len(kinds)} {kind}, after {traffic.counts['samples']:,} samples")
                getattr(faults, kind)()
                make_progress()
    except BaseException:
        traffic.abandon()
        raise
    traffic.finish()

    problems = traffic.problems
    for model, settings in MODELS.items():
        acknowledged = [pair for pair in traffic.acknowledged if pair[0].model == model]
        problems += check(model, settings, acknowledged, deployment.exports(model))
    for other in others:
        problems += other.check(partial(deployment.exports, other.model))
        traffic.counts.update(other.counts)
    if crashes := deployment.logged("unexpected error") + deployment.logged("model damaged"):
        problems.append(f"the replicas logged {crashes} unexpected errors")
    traffic.counts["went back"] = deployment.logged("model went back")
    return Report(traffic.counts, problems)


def _create(replica, model, settings):
    wait_until(lambda: replica.http.put(f"/v1/models/{model}", json=settings).is_success)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults.chaos", description=__doc__)
    parser.add_argument("--store", choices=[*KINDS, "all"], default="all")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=1000, help="on each store")
    parser.add_argument("--samples", type=int, default=200_000, help="at least this many")
    options = parser.parse_args()
    if not shutil.which("redis-server"):
        parser.error("redis-server is not on PATH")
    stores = KINDS if options.store == "all" else [options.store]
    return max(_run_on(store, options) for store in stores)


def _run_on(store, options):
    started, folder = time.monotonic(), Path(tempfile.mkdtemp(prefix="pocketron-chaos-"))
    print(f"{store}, seed {options.seed}; a run that fails leaves its logs in {folder}", flush=True)
    kinds = plan(KINDS[store], options.faults, options.seed)
    with Deployment(folder, store, workers=[2, 1, 1]) as deployment:
        report = run(
            deployment, kinds, options.samples, options.seed, lambda line: print(line, flush=True)
        )
    for counts in (Counter(kinds), report.counts):
        print(", ".join(f"{name} {number:,}" for name, number in sorted(counts.items())))
    verdict = "none lost, none learned twice, and every worker equals the rebuilt model"
    print(*report.problems or [verdict], f"{time.monotonic() - started:.0f} s", sep="\n")
    if not report.problems:
        shutil.rmtree(folder)
    return 1 if report.problems else 0


if __name__ == "__main__":
    sys.exit(main())
