"""What a history adds to accuracy, and what it costs. docs/entities.md quotes these.

python -m benchmarks.entities
"""

import tempfile
import time
import tracemalloc
from pathlib import Path

import msgspec
from sklearn.metrics import average_precision_score

from benchmarks.tables import print_table
from pocketron import Client, PocketPerceptron
from tests.support.logins import FIELDS, at, logins
from tests.support.servers import Server

WAYS = [dict.fromkeys(FIELDS, kind) for kind in ("ignore", "category", "entity")]
HEADER = ["Ignored", "Categories", "Entities"]
STREAM = logins(40_000, users=2000)
DAY, WEEK = 1440, 7 * 1440  # in logins


def in_parts(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


def precision(client, name, fields):
    """Of the second half. Only takeovers are reported, a week late."""
    client.create(name, fields=fields, default_label=False)
    chances = []
    for rows in in_parts(range(len(STREAM)), DAY):
        said = client.predict_many(name, [STREAM[row][0] for row in rows], ids=rows)
        chances += [each["probabilities"][1]["probability"] for each in said]
        late = [row - WEEK for row in rows if row >= WEEK and STREAM[row - WEEK][1]]
        client.learn(name, [{"id": row, "y": True} for row in late])
    half = len(STREAM) // 2
    return f"{average_precision_score([y for _, y in STREAM[half:]], chances[half:]):.2f}"


def race(title, clock, make, parts):
    """Each takes every part in turn, so that all meet the same machine."""
    learners, seconds = [*map(make, WAYS)], [0.0] * len(WAYS)
    for number, part in enumerate(parts):
        for place, learn in enumerate(learners):
            began = clock()
            learn(part)
            seconds[place] += (clock() - began) * (number > 0)
    return title, *(f"{seconds[-1] / it:.1f}" for it in seconds[:-1])


def in_process(at_once):
    def make(fields):
        model = PocketPerceptron(fields=fields)
        if at_once:
            return lambda part: model.learn_many(*zip(*part, strict=True))
        return lambda part: [model.learn_one(x, y) for x, y in part]

    return make


def over_http(server, action, size):
    def make(fields):
        url = f"/v1/models/{action}-{size}-{fields['user']}"
        server.http.put(url, json={"fields": fields, "default_label": False}).raise_for_status()

        def send(part):
            samples = [
                {"x": x} | ({"y": y} if action == "learn" else {"id": x["at"]}) for x, y in part
            ]
            for some in in_parts(samples, size):
                body = msgspec.json.encode(some if size > 1 else some[0])
                server.http.post(f"{url}/{action}", content=body).raise_for_status()

        return send

    return make


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / 100


def growth(values):
    model = PocketPerceptron(fields=FIELDS)

    def learn(rows):
        xs = [{"at": at(row), "user": row, "device": row, "size": 1.5} for row in rows]
        began = time.process_time()
        model.learn_many(xs, [row % 50 == 0 for row in rows])
        return time.process_time() - began

    for rows in in_parts(range(values // 2), 10_000):
        learn(rows)
    rows, table = range(0, values // 2, values // 40_000), model._entities.table
    each = 1e6 * sum(map(learn, in_parts(rows, 1000))) / len(rows)
    tracemalloc.start()
    table.keep_latest(table.size, len(table.rows))  # which makes its rows and index anew
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return f"{table.size:,}", f"{each:.0f}", f"{held / table.size:.0f}"


def main():
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        client, parts = Client(server.url), in_parts(STREAM, 4000)
        found = [precision(client, it["user"], it) for it in WAYS]
        print_table("Average precision", HEADER, [found])
        own, its = time.process_time, lambda: cpu_seconds(server)
        few = in_parts(STREAM[:2000], 500)
        races = [
            ("`POST …/learn`, one sample", its, over_http(server, "learn", 1), few),
            ("`POST …/learn`, 1,000", its, over_http(server, "learn", 1000), parts),
            ("`POST …/predict` with ids, 1,000", its, over_http(server, "predict", 1000), parts),
            ("`learn_many`", own, in_process(True), parts),
            ("`learn_one`", own, in_process(False), parts),
        ]
        header = ["Road", *HEADER[:-1]]
        print_table(
            "CPU time with entities, over that with", header, (race(*each) for each in races)
        )
    header = ["Values and pairs held", "µs a sample", "Bytes each"]
    print_table("Growth", header, map(growth, (100_000, 1_000_000)))


if __name__ == "__main__":
    main()
