"""A worker dies in the middle of a fit."""

import json

from tests.faults.asking import export, learn, predict
from tests.support.samples import orders
from tests.support.servers import patched, wait_until

ENDLESS_FIT = patched(
    "from pocketron.runtime.upkeep import fits",
    'fit = \'import time; open("fitting", "w"); time.sleep(600)\'',
    "fits.COMMAND = *fits.COMMAND[:2], '-c', fit",
)


def tree_count(server):
    return json.loads(export(server, "m").content)["arrays"]["trees"]["count"][0]


def test_another_takes_it_up_and_all_agree_to_the_last_bit(start_server, store_url):
    samples = [{"x": x, "y": y} for x, y in orders(1200)]
    doomed = start_server(store=store_url, command=ENDLESS_FIT)
    heir = start_server(store=store_url)
    doomed.http.put("/v1/models/m", json={"use": "blend"}).raise_for_status()
    learn(doomed, "m", samples[:1000])
    wait_until((doomed.folder / "fitting").exists, what="the fit to start")
    assert learn(doomed, "m", samples[1000:1100])["samples"] == 1100  # no request waits for it
    assert predict(doomed, "m").status_code == 200
    doomed.kill()

    wait_until(lambda: tree_count(heir), what="another worker's trees")
    doomed.start()  # it still could not fit, and has no need to
    learn(doomed, "m", samples[1100:])
    assert export(doomed, "m").content == export(heir, "m").content
