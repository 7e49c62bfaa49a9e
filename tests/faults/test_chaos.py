"""Short runs of the harness that `make chaos` runs at length, and proof that it can fail."""

import pytest

from tests.faults.chaos import run
from tests.faults.deployment import Deployment
from tests.faults.faults import KINDS
from tests.faults.side_traffic import Streamer
from tests.support.servers import patched

pytestmark = [pytest.mark.usefixtures("needs_redis"), pytest.mark.timeout(600)]

FORGETS_KEYS = patched(
    "from pocketron.runtime.state_machine import Receipts; Receipts.add = lambda *_: None"
)


def test_every_kind_of_fault_on_one_redis(tmp_path):
    with Deployment(tmp_path, "redis", workers=[2, 1]) as deployment:
        report = run(deployment, list(KINDS["redis"]), samples=3000, seed=1)
    assert report.problems == []
    kinds = "duplicates", "changes", "ids", "turns", "choices", "records"
    assert all(report.counts[kind] for kind in kinds)


def test_cluster_failovers_while_waiting_for_a_replica(tmp_path):
    kinds = ["strand_primary", "cut_connections", "cut_store_link_one_way", "pause_primary"]
    with Deployment(tmp_path, "cluster", workers=[1, 1]) as deployment:
        report = run(deployment, kinds, samples=2000, seed=1)
    assert report.problems == []
    assert report.counts["refused"] > 0


def test_a_planned_failover_with_consumers_behind_it(tmp_path):
    """At Sentinel's own pace, so that the old primary stays up for longer than a write waits."""
    with Deployment(tmp_path, "sentinel", workers=[1]) as deployment:
        kinds = ["hang_up", "planned_failover"]
        report = run(deployment, kinds, samples=3000, seed=1, others=[Streamer])
    assert report.problems == []
    assert min(report.counts["refused"], report.counts["records"]) > 0


def test_the_harness_catches_the_loss_in_a_failover_when_nothing_waits(tmp_path):
    with Deployment(tmp_path, "cluster", workers=[1], wait_replicas=0) as deployment:
        report = run(deployment, ["strand_primary"], samples=600, seed=1, others=())
    assert any("were lost" in problem for problem in report.problems)


def test_the_harness_catches_a_service_that_forgets_its_keys(tmp_path):
    with Deployment(tmp_path, "redis", workers=[1], command=FORGETS_KEYS) as deployment:
        report = run(deployment, ["drop_http_reply"] * 3, samples=300, seed=1, others=())
    assert any("learned twice" in problem for problem in report.problems)
    assert any("differs from the rebuilt model" in problem for problem in report.problems)
