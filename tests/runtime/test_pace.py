"""Work leaves the event loop by its cost."""

import threading
import time

from pocketron.learning.model import Model
from pocketron.runtime import pace
from tests.faults.asking import samples


def test_the_same_body_goes_to_a_thread_once_it_has_proved_costly(open_app, monkeypatch):
    http, clock, cost, threads = open_app(), [0.0], [0.0], []
    learn = Model.learn_rows

    def costly(model, batch):
        clock[0] += cost[0]
        threads.append(threading.current_thread())
        return learn(model, batch)

    http.post("/v1/models/m/learn", json=samples(5))
    monkeypatch.setattr(Model, "learn_rows", costly)
    monkeypatch.setattr(time, "thread_time", lambda: clock[0])
    for cost[0] in (0, 0, 10 * pace._LONG_SECONDS, 0):
        http.post("/v1/models/m/learn", json=samples(5)).raise_for_status()
    loop = http.portal.call(threading.current_thread)
    assert [thread is loop for thread in threads] == [True, True, True, False]
