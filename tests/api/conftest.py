from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from pocketron.api.app import create_app
from pocketron.api.config import Config
from tests.support.stores import fake_redis_store


@pytest.fixture
def open_app(tmp_path):
    """Runs the application in this process. Takes the fields of `Config`."""
    with ExitStack() as stack:

        def start(store=None, **settings):
            config = Config(
                store=f"sqlite://{tmp_path}/store.db", store_timeout_seconds=30, **settings
            )
            return stack.enter_context(TestClient(create_app(config, store)))

        yield start


@pytest.fixture(params=["sqlite", "fakeredis"])
def http(request, open_app):
    return open_app(fake_redis_store() if request.param == "fakeredis" else None)
