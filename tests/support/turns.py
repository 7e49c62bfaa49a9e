"""For tests of late labels, on an application in this process."""

import time


def counts(http, url="/v1/models/m"):
    """The samples learned, in all and by label."""
    state = http.get(url).json()
    by_label = [label["samples"] for label in state["metrics"]["served"]["classes"]]
    return state["counters"]["samples"], by_label


def take_all_turns(http, name="m"):
    """An id has its turn when its wait ends, at the latest."""
    url, service = f"/v1/models/{name}", http.app.state.service
    http.patch(url, json={"pending_seconds": 0.01}).raise_for_status()
    time.sleep(0.02)
    http.portal.call(service.late_labels.turns.take_overdue, service.registry.queue(name))
    assert http.get(f"{url}/pending").json()["before_turn"] == 0
    http.patch(url, json={"pending_seconds": 1000}).raise_for_status()
