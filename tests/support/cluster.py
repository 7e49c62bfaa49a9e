"""A real Redis Cluster on loopback: three primaries, each with one replica."""

import signal
from contextlib import ExitStack, contextmanager
from pathlib import Path

from redis.crc import key_slot

from tests.support.proxy import Proxy
from tests.support.servers import RedisServer, wait_until

SLOTS = 16_384
SHARDS = 3
SHARD_SLOTS = SLOTS // SHARDS + 1
QUICK_REPLICATION = ("--repl-diskless-sync-delay", 0, "--repl-ping-replica-period", 1)
_OPTIONS = (
    *("--cluster-enabled", "yes"),
    *("--cluster-node-timeout", 1000),
    *("--cluster-replica-validity-factor", 0),  # a busy machine must not disqualify a replica
    *("--cluster-allow-replica-migration", "no"),
    *QUICK_REPLICATION,
)


def is_primary(node):
    return node.client.info("replication")["role"] == "master"


def has_replica(node):
    """Whether a replica is in step with this node and acknowledges its writes."""
    state = node.client.info("replication").get("slave0", {})
    return state.get("state") == "online" and state["offset"] > 0


def slot_of(name):
    return key_slot(name.encode())


def shard_of(name):
    return slot_of(name) // SHARD_SLOTS


def command(node, *words):
    return node.client.execute_command("CLUSTER", *words)


class Cluster:
    """`shards` holds pairs of nodes, which swap roles at each failover.

    With `links`, clients and replicas reach each node through a proxy, which is its `link`.
    """

    def __init__(self, folder, *options, links=False):
        folders = [Path(folder) / f"node-{number}" for number in range(2 * SHARDS)]
        self.nodes = [RedisServer(each, *_OPTIONS, *options) for each in folders]
        self._links = ExitStack()
        for node in self.nodes:
            node.link = self._links.enter_context(Proxy(node.port)) if links else node
            ports = "--cluster-announce-port", node.link.port, "--cluster-announce-bus-port"
            node.command += map(str, [*ports, node.port + 10_000])
        self.shards = list(zip(self.nodes[:SHARDS], self.nodes[SHARDS:], strict=True))
        self.url = self.url_of(*self.nodes)

    @staticmethod
    def url_of(*nodes):
        return "redis+cluster://" + ",".join(f"127.0.0.1:{node.port}" for node in nodes)

    def launch(self):
        """Start the nodes, which know nothing of each other yet."""
        for node in self.nodes:
            node.start()
        return self

    def give_slots(self, shard):
        if not _owners(self.nodes[shard]):
            slots = shard * SHARD_SLOTS, min((shard + 1) * SHARD_SLOTS, SLOTS) - 1
            command(self.nodes[shard], "ADDSLOTSRANGE", *slots)

    def form(self):
        for shard in range(SHARDS):
            self.give_slots(shard)
        for number, node in enumerate(self.nodes):
            command(node, "SET-CONFIG-EPOCH", number + 1)
        for number, node in enumerate(self.nodes):
            for other in self.nodes[:number]:
                command(node, "MEET", "127.0.0.1", other.port)
        for primary, replica in self.shards:
            wait_until(lambda: command(replica, "REPLICATE", command(primary, "MYID")))  # noqa: B023
        self.wait_until_whole()
        return self

    def wait_until_whole(self):
        """Until every shard has a primary and a replica, and all the nodes agree on which."""

        def is_whole():
            views = [sorted(_owners(node)) for node in self.nodes]
            return (
                all(view == views[0] for view in views)
                and all(len(ports) == 2 for _, _, ports in views[0])
                and all(b"cluster_state:ok" in command(node, "INFO") for node in self.nodes)
                and all(sum(map(is_primary, shard)) == 1 for shard in self.shards)
                and all(any(map(has_replica, shard)) for shard in self.shards)
            )

        wait_until(is_whole, 90, "the cluster to be whole")

    def roles(self, name):
        """The primary and the replica that hold this model."""
        self.wait_until_whole()
        ports = next(p for low, high, p in _owners(self.nodes[0]) if low <= slot_of(name) <= high)
        return [next(node for node in self.nodes if node.link.port == port) for port in ports]

    @contextmanager
    def failover(self, roles, how):
        """Kill or pause a primary until its replica has taken over, and through the block.

        Afterwards the old primary comes back, as the replica.
        """
        primary, replica = roles
        if how == "kill":
            primary.kill()
        else:
            primary.signal(signal.SIGSTOP)
        try:
            wait_until(lambda: is_primary(replica), 90, "the failover")
            yield
        finally:
            if how == "kill":
                primary.start()
            else:
                primary.signal(signal.SIGCONT)
        self.wait_until_whole()

    def kill(self):
        for node in self.nodes:
            node.kill()
        self._links.close()

    def __enter__(self):
        try:
            return self.launch().form()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()


def _owners(node):
    """Each range of slots with the ports that serve it, the primary's first."""
    ranges = command(node, "SLOTS")
    return [(low, high, [owner[1] for owner in owners]) for low, high, *owners in ranges]
