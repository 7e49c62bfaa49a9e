"""Rebuilds a model from what was acknowledged, and compares every worker's copy with it."""

import json

from pocketron import PocketPerceptron


def check(name, settings, acknowledged, exports):
    """What is wrong, in words. `exports` maps each worker to its export of the model.

    A reply's `samples` is the count just after its request, so the acknowledged requests must
    tile the model's life: a gap is something learned twice, and an overlap is something lost.
    """
    model = PocketPerceptron(**settings)
    lost = twice = end = 0
    for request, samples in sorted(acknowledged, key=lambda pair: pair[1]):
        gap = samples - request.size - end
        lost, twice, end = lost + max(-gap, 0), twice + max(gap, 0), samples
        for sample in request.samples():
            model.learn_one(sample["x"], sample["y"])
    expected = as_in_the_class(model.export())
    counts = [
        PocketPerceptron.from_export(export).counters["samples"] for export in exports.values()
    ]
    lost += max(end - min(counts), 0)
    twice += max(max(counts) - end, 0)

    problems = [f"{lost} samples were lost"] if lost else []
    if twice:
        problems.append(f"{twice} samples were learned twice")
    if len(set(exports.values())) > 1:
        problems.append("the workers disagree")
    for worker, export in exports.items():
        state = as_in_the_class(export)
        if parts := [part for part in expected if state[part] != expected[part]]:
            arrays = expected["arrays"]
            parts += [part for part in arrays if state["arrays"].get(part) != arrays[part]]
            problems.append(f"{worker} differs from the rebuilt model in {', '.join(parts)}")
    return [f"{name}: {problem}" for problem in problems]


def as_in_the_class(export):
    """All of it but the idempotency keys, and what depends on when a blend's trees arrived."""
    document = json.loads(export) | {"receipts": None}
    arrays = document["arrays"]
    if "trees" in arrays and arrays["trees"]["count"][0]:
        judges = "scoreboard", "ranking", "decision", "curve", "coverage", "detector"
        for part in "trees", "mixer", *judges:
            arrays[part] = None
    return document


def awaits_trees(export):
    arrays = json.loads(export)["arrays"]
    return "trees" in arrays and arrays["trees"]["is_due"] == [True]
