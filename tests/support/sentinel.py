"""A real Redis primary with replicas, and the sentinels that watch them, on loopback."""

import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import redis

from tests.support.cluster import QUICK_REPLICATION, is_primary
from tests.support.servers import Process, RedisServer, free_port, wait_until


class Sentinel(Process):
    """If `quick`, it looks around ten times as often as Sentinel does."""

    def __init__(self, folder, primary, quorum=1, password=None, quick=False):
        self.port, self._quick = free_port(), quick
        self.client = redis.Redis("127.0.0.1", self.port, password=password, socket_timeout=5)
        super().__init__(["redis-server", "sentinel.conf", "--sentinel"], folder)
        (folder / "sentinel.conf").write_text(
            f'bind 127.0.0.1\nport {self.port}\nrequirepass "{password or ""}"\n'
            f"sentinel monitor main 127.0.0.1 {primary.port} {quorum}\n"
            "sentinel down-after-milliseconds main 1500\nsentinel failover-timeout main 5000\n"
        )

    def answers(self):
        if self._quick:
            self.client.execute_command("SENTINEL DEBUG info-period 1000 publish-period 200")
        return self.client.sentinel_slaves("main")


class Watched(ExitStack):
    def __init__(self, folder, replicas=2, sentinels=3, quick=False):
        super().__init__()
        folder, self.steady = Path(folder), threading.Lock()
        with ExitStack() as stack:
            first = stack.enter_context(RedisServer(folder / "node-0", *QUICK_REPLICATION))
            options = *QUICK_REPLICATION, "--replicaof", "127.0.0.1", first.port
            self.nodes = [first] + [
                stack.enter_context(RedisServer(folder / f"node-{number + 1}", *options))
                for number in range(replicas)
            ]
            self.in_step()
            quorum = sentinels // 2 + 1
            self.sentinels = [
                stack.enter_context(Sentinel(folder / f"sentinel-{n}", first, quorum, quick=quick))
                for n in range(sentinels)
            ]
            self.roles()
            self.push(stack.pop_all())
        places = ",".join(f"127.0.0.1:{each.port}" for each in self.sentinels)
        self.url = f"redis+sentinel://{places}/main"

    def in_step(self):
        """The primary and then the replicas, once those follow it."""

        def ordered():
            primary, *replicas = nodes = sorted(self.nodes, key=is_primary, reverse=True)
            links = [each.client.info("replication") for each in replicas]
            states = {(link.get("master_port"), link.get("master_link_status")) for link in links}
            return states == {(primary.port, "up")} and nodes

        return wait_until(ordered, 120, "the replicas")

    def roles(self):
        """The same, once every sentinel agrees."""

        def agrees(sentinel, primary):
            view = sentinel.client.sentinel_master("main")
            flags = [each["flags"] for each in sentinel.client.sentinel_slaves("main")]
            return (view["port"], view["flags"], view["num-other-sentinels"], flags) == (
                primary.port,
                "master",
                len(self.sentinels) - 1,
                ["slave"] * (len(self.nodes) - 1),
            )

        def whole():
            nodes = self.in_step()
            return all(agrees(each, nodes[0]) for each in self.sentinels) and nodes

        return wait_until(whole, 120, "the sentinels to agree")

    @contextmanager
    def changing(self):
        """Holds `steady` until all is whole again."""
        with self.steady:
            yield self
            self.roles()

    def fail_over(self, sentinel=0):
        """As planned: the old primary stays up. Returns once a replica has been promoted."""
        _, *replicas = self.roles()
        wait_until(lambda: self.sentinels[sentinel].client.sentinel_failover("main"))
        wait_until(lambda: any(map(is_primary, replicas)), 90, "the failover")
