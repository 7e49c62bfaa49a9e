"""What orchestrators and monitors ask."""

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from pocketron.api.access import Role
from pocketron.api.call import Call, Reply, as_json
from pocketron.api.routing import Route, Service
from pocketron.api.schemas import Health
from pocketron.errors import UnavailableError
from pocketron.runtime.follower import run


async def alive(service: Service, call: Call) -> Reply:
    """Alive

    The process answers, whether or not the store does.
    """
    return as_json(Health("ok"))


async def ready(service: Service, call: Call) -> Reply:
    """Ready

    The store takes writes, on every shard.
    """
    await service.hub.store.probe()
    return as_json(Health("ok"))


async def metrics(service: Service, call: Call) -> Reply:
    """Prometheus metrics

    Totals over all workers.
    """
    try:
        models = await service.hub.overviews()
    except UnavailableError:
        models = None
    text = await run(lambda: service.telemetry.render(models), heavy=True)
    return Reply(200, text, CONTENT_TYPE_PLAIN_0_0_4.encode())


ROUTES = [
    Route("GET", "/healthz", Role.PUBLIC, alive, {200: (Health,)}),
    Route("GET", "/readyz", Role.PUBLIC, ready, {200: (Health,)}, (503,)),
    Route("GET", "/metrics", Role.READ, metrics, {200: (str,)}),
]
