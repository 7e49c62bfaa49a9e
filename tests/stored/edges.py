"""Samples on the edges of edition 1's scaling and size. The release at 9562b26 ran this file."""

import gzip
import json
from pathlib import Path

from pocketron import PocketPerceptron
from tests.stored.observing import observe, teach

FIXTURE = Path(__file__).parent / "format-1-varied" / "edges.json.gz"


def outcome(empty_export):
    model, requests = PocketPerceptron.from_export(empty_export), []
    for i in range(400):
        x = {f"wild at {n}": 1e6 if i == n else i % 3 for n in range(3, 7)}
        if i > 200 or i % 100 == 0:
            x["rare, then dense"] = i % 7
        requests.append({"x": x, "y": i % 5 < 2})
    requests += [{"x": {"size": size}, "y": True} for size in (1e30, 1.1e30)]
    accepted, gaps = teach(model, requests), json.loads(model.export())["scalers"]["gap"]
    return {"accepted": accepted, "gaps": gaps, "afterwards": observe(model, [x])}


if __name__ == "__main__":
    empty = json.loads(PocketPerceptron().export())
    with FIXTURE.open("xb") as file:
        file.write(gzip.compress(json.dumps([empty, outcome(empty)]).encode(), mtime=0))
