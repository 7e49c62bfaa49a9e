import shutil
import uuid
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, settings

from pocketron.api.app import create_app
from pocketron.api.config import Config
from tests.support.servers import HAS_REDIS, OTHER_SERVERS, RedisServer, Server
from tests.support.stores import fake_redis_store

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        needs_processes = {"server", "processes", "capped", "store_url"} & {*item.fixturenames}
        if needs_processes or item.path.parent.name in ("dashboard", "deployment", "faults"):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server on SQLite, shared by many tests: give each model its own `name`."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def name():
    return f"m-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def processes():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start_server(tmp_path_factory, processes):
    """Starts servers for this test alone. Takes the arguments of `Server`, but for the folder."""
    return lambda **how: processes.enter_context(Server(tmp_path_factory.mktemp("server"), **how))


@pytest.fixture
def start_redis(tmp_path_factory, processes):
    """Starts real Redis servers for this test alone. Takes more options for `redis-server`."""
    if not HAS_REDIS:
        pytest.skip("redis-server is not on PATH")

    def start(*options, kind="redis"):
        program = "redis-server" if kind == "redis" else OTHER_SERVERS / kind / "bin/redis-server"
        if not shutil.which(program):
            pytest.skip(f"{kind} is not there; `make servers` installs it")
        folder = tmp_path_factory.mktemp("redis")
        return processes.enter_context(RedisServer(folder, *options, program=program))

    return start


@pytest.fixture(params=["sqlite", "redis"])
def store_url(request, tmp_path):
    """The address of an empty store of each kind."""
    if request.param == "sqlite":
        return f"sqlite://{tmp_path}/store.db"
    return request.getfixturevalue("start_redis")().url


@pytest.fixture
def open_app(tmp_path):
    """Runs the application in this process. Takes the fields of `Config`."""
    with ExitStack() as stack:

        def start(store=None, **settings):
            config = Config(
                store=f"sqlite://{tmp_path}/store.db", store_timeout_seconds=30, **settings
            )
            app = create_app(config, store)
            return stack.enter_context(TestClient(app, base_url="http://127.0.0.1"))

        yield start


@pytest.fixture(params=["sqlite", "fakeredis"])
def http(request, open_app):
    return open_app(fake_redis_store() if request.param == "fakeredis" else None)
