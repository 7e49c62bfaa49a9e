"""The processes under test: a store, replicas of the service, and proxies in between."""

import os
import re
import signal
from contextlib import ExitStack, contextmanager, suppress

import httpx
from redis import RedisError

from tests.faults.checker import awaits_trees
from tests.support.cluster import Cluster, is_primary
from tests.support.proxy import Proxy
from tests.support.sentinel import Watched
from tests.support.servers import POCKETRON, RedisServer, Server, wait_until


class Deployment(ExitStack):
    """`store` is redis, cluster or sentinel. `workers` gives the number of each replica's."""

    def __init__(self, folder, store, workers, command=POCKETRON, **settings):
        super().__init__()
        self.folder, self.killed_workers, self.cluster, self.watched = folder, set(), None, None
        self.full_until = 0.0  # when the store last had no room
        with ExitStack() as stack:
            if store == "sentinel":  # with no variable set but the store
                self.watched = stack.enter_context(Watched(folder / "watched"))
                self.redises, settings["store"] = self.watched.nodes, self.watched.url
            elif store == "cluster":
                self.cluster = stack.enter_context(Cluster(folder / "cluster", links=True))
                self.redises = self.cluster.nodes
                settings |= {"store": self.cluster.url, "store_timeout_seconds": 1}
            else:
                self.redises = [stack.enter_context(RedisServer(folder / "redis"))]
                self.store_proxy = stack.enter_context(Proxy(self.redises[0].port))
                url = f"redis://127.0.0.1:{self.store_proxy.port}"
                settings |= {"store": url, "store_timeout_seconds": 1}
            self.replicas = [
                Server(folder / f"replica-{number}", count, command, **settings)
                for number, count in enumerate(workers)
            ]
            for replica in self.replicas:
                stack.push(replica.launch())
            self.fronts = [stack.enter_context(Proxy(replica.port)) for replica in self.replicas]
            for replica in self.replicas:
                self.workers_of(replica)
            self.push(stack.pop_all())

    def store_links(self):
        """In a cluster, a primary's link also carries its replica's stream."""
        if self.cluster is None:
            return [self.store_proxy]
        return [node.link for node in self.redises if is_primary(node)]

    def workers_of(self, replica):
        """The process ids of a replica's workers, once all of them are up."""
        return wait_until(lambda: self._all_workers(replica), 180, "a replica's workers")

    def running_replicas(self):
        """Those with all their workers up, once there is one."""
        return wait_until(lambda: list(filter(self._all_workers, self.replicas)), 180, "a replica")

    def _all_workers(self, replica):
        assert replica.process.poll() is None, f"a replica ended:\n{replica.output[-3000:]}"
        found = []
        # Since its launch only, because a long run uses process ids again.
        for pid in map(int, re.findall(r"worker started.*worker=(\d+)", replica.latest_output)):
            with suppress(ProcessLookupError):
                group = replica.process.pid
                if os.getpgid(pid) == group and (group, pid) not in self.killed_workers:
                    found.append(pid)
        return len(found) == replica.workers and found

    def snapshot_at(self, model):
        """The number of the last entry in its snapshot."""
        numbers = [0]
        for redis in self.redises:
            with suppress(RedisError):  # it is another shard's
                numbers.append(
                    int(redis.client.hget(f"pocketron:{{{model}}}:snapshot", "number") or 0)
                )
        return max(numbers)

    def logged(self, event):
        return sum(replica.output.count(event) for replica in self.replicas)

    def exports(self, model):
        """From every single worker, once no fit is due that could arrive in between."""
        wait_until(lambda: not awaits_trees(_export(self.replicas[0], model)), 120, "the trees")
        found = {}
        for replica in self.replicas:
            workers = self.workers_of(replica)
            for worker in workers:
                with _paused(set(workers) - {worker}):  # so this one takes the new connection
                    found[f"worker {worker}"] = _export(replica, model)
        return found


def _export(replica, model):
    def answered():
        reply = httpx.get(f"{replica.url}/v1/models/{model}/export", timeout=10, trust_env=False)
        return reply.status_code != 503 and reply

    return wait_until(answered, what="an export").raise_for_status().content


@contextmanager
def _paused(pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)
