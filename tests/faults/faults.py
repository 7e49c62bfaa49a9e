"""The faults. Each public method injects one into a running deployment."""

import os
import signal
import socket
import time

from tests.faults.side_traffic import Streamer
from tests.faults.traffic import MARKER, MODELS
from tests.support.cluster import is_primary
from tests.support.servers import wait_until

_WAYS = "requests", "replies"
# How often each comes, in proportion.
_ANYWHERE = {
    "kill_worker": 2,
    "kill_replica": 2,
    "stop_replica": 1,
    "pause_replica": 1,
    "drop_http_reply": 3,
    "hang_up": 2,
    "flush_scripts": 2,
    "race_snapshots": 2,
    "cut_http_link": 1,
    "cut_http_link_one_way": 1,
    "fill_store": 2,
    "kill_consumer": 1,
}
_LINKS = {"cut_store_link": 2, "cut_store_link_one_way": 2}
_FAILOVERS = {"kill_primary": 2, "pause_primary": 2, "strand_primary": 2}
KINDS = {
    "redis": _ANYWHERE | _LINKS | {"kill_redis": 4, "pause_redis": 3, "drop_redis_reply": 3},
    "cluster": _ANYWHERE | _LINKS | _FAILOVERS | {"cut_connections": 2},
    "sentinel": _ANYWHERE
    | {
        "planned_failover": 4,
        "kill_watched_primary": 1,
        "kill_watched_replica": 1,
        "cut_connections": 2,
    },
}


class Faults:
    """Killed replicas and workers start again while the next faults strike."""

    def __init__(self, deployment, traffic, rng):
        self._deployment = deployment
        self._traffic = traffic
        self._rng = rng

    def _running_replica(self):
        return self._rng.choice(self._deployment.running_replicas())

    def kill_worker(self):
        replica = max(self._deployment.replicas, key=lambda each: each.workers)
        worker = self._rng.choice(self._deployment.workers_of(replica))
        os.kill(worker, signal.SIGKILL)
        self._deployment.killed_workers.add((replica.process.pid, worker))

    def kill_replica(self):
        replica = self._running_replica()
        replica.kill()
        replica.launch()

    def stop_replica(self):
        """SIGTERM, on which it saves snapshots while the others append."""
        replica = self._running_replica()
        assert replica.stop() == 0
        replica.launch()

    def pause_replica(self):
        self._pause(self._running_replica())

    def kill_redis(self):
        redis = self._deployment.redises[0]
        redis.kill()
        time.sleep(self._rng.uniform(0, 0.5))
        redis.start()

    def pause_redis(self):
        self._pause(self._deployment.redises[0])

    def _pause(self, process):
        """For less than the store's timeout, or for more."""
        process.signal(signal.SIGSTOP)
        time.sleep(self._rng.uniform(0.2, 2))
        process.signal(signal.SIGCONT)

    def cut_store_link(self):
        self._cut(self._rng.choice(self._deployment.store_links()), *_WAYS)

    def cut_store_link_one_way(self):
        self._cut(self._rng.choice(self._deployment.store_links()), self._rng.choice(_WAYS))

    def cut_http_link(self):
        self._cut(self._rng.choice(self._deployment.fronts), *_WAYS)

    def cut_http_link_one_way(self):
        self._cut(self._rng.choice(self._deployment.fronts), self._rng.choice(_WAYS))

    def _cut(self, link, *ways):
        """For less than the store's timeout, or for more."""
        with link.cut(*ways):
            time.sleep(self._rng.uniform(0.2, 2))

    def fill_store(self):
        """With no room at all, or so little that it runs out in the middle of things."""
        self._deployment.full_until = float("inf")
        for redis in self._deployment.redises:
            used = redis.client.info("memory")["used_memory"]
            redis.client.config_set("maxmemory", self._rng.choice([1, used + 50_000]))
        time.sleep(self._rng.uniform(0.2, 1.5))
        for redis in self._deployment.redises:
            redis.client.config_set("maxmemory", 0)
        self._deployment.full_until = time.monotonic()

    def kill_consumer(self):
        for other in self._traffic.others:
            if isinstance(other, Streamer):
                other.kill_one(self._rng)

    def drop_redis_reply(self):
        self._drop(self._deployment.store_proxy, self._rng.randint(1, 4))

    def drop_http_reply(self):
        place = self._deployment.replicas.index(self._running_replica())
        self._drop(self._deployment.fronts[place], self._rng.randint(1, 3))

    def _drop(self, proxy, count):
        goal = proxy.dropped + count
        proxy.drop_replies(MARKER, count)
        wait_until(lambda: proxy.dropped >= goal or self._traffic.problems, 120, "a dropped reply")

    def hang_up(self):
        """A client sends all of a request or half of it, leaves, and comes back with its key."""
        request = self._traffic.new_request(self._rng)
        body = request.body()
        head = (
            f"POST /v1/models/{request.model}/learn HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            f"Idempotency-Key: {request.key}\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        with socket.create_connection(("127.0.0.1", self._running_replica().port)) as client:
            client.sendall(head.encode() + self._rng.choice([body, body[: len(body) // 2]]))
            time.sleep(self._rng.uniform(0, 0.003))
        self._deliver(request)

    def flush_scripts(self):
        for redis in self._deployment.redises:
            redis.client.script_flush()

    def race_snapshots(self):
        """Swell a log until every worker wants to save a snapshot, while the producers append."""
        before = {model: self._deployment.snapshot_at(model) for model in MODELS}

        def swell():
            self._deliver(request := self._traffic.new_request(self._rng), padding=1 << 20)
            return self._deployment.snapshot_at(request.model) > before[request.model]

        wait_until(swell, 120, "a snapshot")

    def _deliver(self, request, padding=0):
        self._traffic.deliver(request, self._rng, padding)

    def cut_connections(self):
        for redis in self._deployment.redises:
            redis.client.client_kill_filter(_type="normal")

    def planned_failover(self):
        """SENTINEL FAILOVER, after which the old primary takes writes for ten seconds or more."""
        with self._deployment.watched.changing() as watched:
            watched.fail_over(self._rng.randrange(len(watched.sentinels)))

    def kill_watched_primary(self):
        with self._deployment.watched.changing() as watched:
            primary, *replicas = watched.roles()
            primary.kill()
            wait_until(lambda: any(map(is_primary, replicas)), 90, "the failover")
            primary.start()

    def kill_watched_replica(self):
        """For less than it takes Sentinel to call it down, or for more."""
        with self._deployment.watched.changing() as watched:
            replica = self._rng.choice(watched.roles()[1:])
            replica.kill()
            time.sleep(self._rng.uniform(0.2, 4))
            replica.start()

    def kill_primary(self):
        self._fail_over(self._rng.choice(list(MODELS)), "kill")

    def pause_primary(self):
        """It wakes with requests in its sockets, and believes that it is still the primary."""
        self._fail_over(self._rng.choice(list(MODELS)), "pause")

    def strand_primary(self):
        """Kill a primary that has gone on without its replica, so that its last writes are lost."""
        model = self._rng.choice(list(MODELS))
        cluster = self._deployment.cluster
        primary, replica = cluster.roles(model)
        replica.client.config_set("masterauth", "wrong")  # so that it cannot connect again
        primary.client.client_kill_filter(_type="replica")
        time.sleep(self._rng.uniform(0.5, 1))  # for writes that only the primary gets
        with cluster.failover((primary, replica), "kill"):
            replica.client.config_set("masterauth", "")

    def _fail_over(self, model, how):
        cluster = self._deployment.cluster
        with cluster.failover(cluster.roles(model), how):
            time.sleep(self._rng.uniform(0, 0.5))
