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
    expected = without_receipts(model.export())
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
        state = without_receipts(export)
        if parts := [part for part in expected if state[part] != expected[part]]:
            problems.append(f"{worker} differs from the rebuilt model in {', '.join(parts)}")
    return [f"{name}: {problem}" for problem in problems]


def without_receipts(export):
    """All of it but the idempotency keys, which the class does not have."""
    return json.loads(export) | {"receipts": None}
