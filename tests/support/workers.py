"""Workers in this process that share a store, on a clock that only writes and waits move.

Their chores do not run by themselves, so the same requests always give the same model.
"""

import asyncio
import json
import logging
import time
import traceback
from tempfile import TemporaryDirectory

import httpx
import msgspec
import pytest

from pocketron.api.app import create_app
from pocketron.api.config import Config
from pocketron.learning.reports.history import history
from pocketron.learning.reports.metrics import thresholds
from pocketron.learning.reports.weights import weights
from pocketron.learning.settings import read_settings
from pocketron.runtime.feedback.expiry import Expiry
from pocketron.runtime.registry import Registry
from pocketron.runtime.state_machine import StateMachine
from pocketron.runtime.upkeep.retention import Room

M = "/v1/models/m"
REPORTS = "", "/weights", "/history", "/thresholds", "/pending", "/challenger", "/preview"
ROUTES = [M + report for report in REPORTS] + [f"{M}/checkpoints", "/metrics"]


class _Errors(logging.Handler):
    """With their tracebacks, which the service's own log leaves out."""

    def __init__(self):
        super().__init__(logging.ERROR)
        self.text = ""

    def emit(self, record):
        self.text += f"{record.msg} {record.facts}\n{traceback.format_exc(-5)}"


class Workers:
    """Two, of which the first stays and the second can be restarted. Their model is `m`."""

    def __init__(self):
        self._loop = asyncio.Runner()
        self._folder = TemporaryDirectory()
        self._config = Config(f"sqlite://{self._folder.name}/store.db", store_timeout_seconds=30)
        self._errors = _Errors()
        logging.getLogger("pocketron").addHandler(self._errors)
        self._now = 1_800_000_000
        self._patch = pytest.MonkeyPatch()
        self._patch.setattr(time, "time_ns", lambda: self._now * 10**9)
        self._patch.setattr(time, "time", lambda: float(self._now))
        self._apps = [create_app(self._config), create_app(self._config)]

    def close(self):
        for app in self._apps:
            self._loop.run(app.state.service.registry.close())
        self._loop.close()
        self._patch.undo()
        logging.getLogger("pocketron").removeHandler(self._errors)
        self._folder.cleanup()

    def send(self, method, path, body=None, worker=0, **options):
        """It may be refused, but it must not fail."""
        self._now += method != "GET"
        transport = httpx.ASGITransport(self._apps[worker])
        client = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1")
        reply = self._loop.run(client.request(method, path, json=body, **options))
        assert reply.status_code < 500, f"{method} {path}: {reply.text}\n{self._errors.text}"
        return reply

    def restart(self):
        """It leaves a snapshot, and goes on from that."""
        self._loop.run(self._apps[1].state.service.registry.close())
        self._apps[1] = create_app(self._config)

    def wait(self, seconds):
        """Then the ids whose time has run out are settled."""
        self._now += seconds
        service = self._apps[0].state.service
        self._loop.run(Expiry(service.registry, service.late_labels)._settle_overdue("m"))

    def assert_sound(self):
        for route in ROUTES:
            self.send("GET", route)
        (listed,) = self.send("GET", "/v1/models").json()["models"]
        assert not listed.get("error")
        StateMachine.from_export(self.send("GET", f"{M}/export").content)
        stayed, *others = self._loop.run(self._views())
        for view in *others, _view(StateMachine.from_snapshot(stayed["snapshot"])):
            assert [part for part in stayed if view[part] != stayed[part]] == []
        assert not self._errors.text, self._errors.text

    async def _views(self):
        """Of both workers, and of one that has just loaded the model."""
        registries = [app.state.service.registry for app in self._apps]
        loaded = Registry(registries[0].store, read_settings({}), Room(0, 0))
        queues = [registry.queue("m") for registry in (*registries, loaded)]
        while True:  # an automatic checkpoint or new trees may reach the log meanwhile
            before = {queue.follower.position for queue in queues}
            views = [await queue.read(lambda machine, _: _view(machine)) for queue in queues]
            if len(before | {queue.follower.position for queue in queues}) == 1:
                return views


def _view(machine):
    model, rival = machine.model, machine.challenger
    reports = [machine.state("m"), weights(model), history(model)]
    reports += [] if model.settings.multiclass else [thresholds(model)]
    reports += [rival.comparison(model, False)] if rival else []
    figures = json.dumps(msgspec.to_builtins(reports), allow_nan=False)  # a reply makes NaN null
    return {"figures": figures, "snapshot": machine.snapshot()}
