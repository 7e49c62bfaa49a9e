"""What a user can see of a model, in a form that a later release must reproduce."""

import copy
import gzip
import json

import pytest

from pocketron import InputError, PocketPerceptron

USES = ("current", "pocket", "average")
KEYS = ("in the snapshot", "in the log")
VISIT = {"id": "v", "x": {"user": 1, "at": "2026-01-01T07:00:00Z"}, "options": [{"a": 1}]}
MEASURED = "probability", "log_loss", "auc", "average_precision"


def read(path):
    return gzip.decompress(path.read_bytes())


def expectations(folder):
    return json.loads(read(folder / "expected.json.gz"))


def observe(model, probes):
    state = model.state()
    del state["name"], state["metrics"]["served"]["confusion"]["counts"][8:]
    seen = {
        "state": state,
        "weights": [model.weights, model.pocket_weights, model.average_weights, model.centers],
        "biases": [model.bias, model.pocket_bias, model.average_bias],
        "predictions": [model.explain_one(x, use) for x in probes for use in USES],
    }
    return json.loads(json.dumps(seen))


def teach(model, requests):
    """Whether each request was accepted."""
    accepted = []
    for request in requests:
        samples = request if isinstance(request, list) else [request]
        try:
            model.learn_many(*zip(*((s["x"], s["y"], s.get("w", 1)) for s in samples), strict=True))
        except InputError:
            accepted.append(False)
        else:
            accepted.append(True)
    return accepted


def served(http, name):
    export = http.get(f"/v1/models/{name}/export").raise_for_status()
    return PocketPerceptron.from_export(export.content)


def fill_to_the_limits(model):
    """Sizes too large to store: the most features in a sample, and then in a model."""
    label, field = model.labels[0], "f" * 250
    most = 10_000 - [*(model.fields or {}).values()].count("entity")  # each gives its `missing`
    for start in range(0, 10_000 if model.multiclass else 140_000, 10_000):
        model.learn_one({field: [str(i) for i in range(start, start + most)]}, label)
    return model.state()["features"]["count"]


def assert_holds(found, expected, path=""):
    """A later release may say more. Probabilities go through `exp`, whose last bit varies,
    and so does all that a blend learns.
    """
    if isinstance(expected, dict):
        path = "blend" if "members" in expected.get("state", ()) else path
        by_feature = path.startswith(".weights") or path.endswith((".contributions", ".fields"))
        expected = {key: it for key, it in expected.items() if key != "edition"}
        if "verdicts" in expected and "covers" not in expected["metrics"]:  # by format 3's rules
            del expected["verdicts"]
        assert list(found) == list(expected) if by_feature else found.keys() >= expected.keys()
        for key in expected:
            assert_holds(found[key], expected[key], f"{path}.{key}")
    elif path.endswith(".members"):
        assert_holds(
            [it for old in expected for it in found if it["name"] == old["name"]], expected, "blend"
        )
    elif isinstance(expected, list):
        assert len(found) == len(expected), path
        for i, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{path}[{i}]")
    elif isinstance(expected, float) and (path.endswith(MEASURED) or path.startswith("blend")):
        assert found == pytest.approx(expected, rel=1e-4 if path.startswith("blend") else 1e-9), (
            path
        )
    elif not (expected is None and path.endswith(MEASURED)):  # which format 1 did not keep
        assert found == expected, path


def assert_opened(found, expected):
    """A saved model shows all that it did, but that `balanced` no longer overstates."""
    if "threshold_in_use" not in expected["state"]:
        for prediction in expected["predictions"] if _is_balanced(expected) else ():
            prediction.pop("probabilities", None)
    assert_holds(found, _with_waiting_ids(expected))


def assert_went_on(found, expected):
    """After more samples, which an older release learned by its own rules."""
    expected = _with_waiting_ids(expected)
    state = expected["state"]
    if state["config"].get("default_label") is not None:  # its log's ids are learned in turns
        by_label = [
            {"samples": label["samples"]} for label in state["metrics"]["served"]["classes"]
        ]
        assert_holds(found["state"]["metrics"]["served"]["classes"], by_label)
    assert found["state"]["counters"]["samples"] == state["counters"]["samples"]
    assert found["state"]["labels"] == state["labels"]
    if state["config"]["scale"]:  # by fences and ranges, which no older release had
        assert found["state"]["fields"].keys() == state["fields"].keys()
    elif "threshold_in_use" in state:  # from format 3 on
        assert_holds(found, expected)
    elif state.get("edition") == 2:
        assert_holds(found, {name: expected[name] for name in ("weights", "biases")})
        assert_holds(
            found["state"], {name: state[name] for name in ("counters", "pocket", "fields")}
        )


def _with_waiting_ids(expected):
    """A copy. Format 3 had learned ids as their default label, and left them out of `samples`."""
    expected = copy.deepcopy(expected)
    state = expected["state"]
    if "threshold_in_use" in state and state["config"]["default_label"] is not None:
        samples = sum(label["samples"] for label in state["metrics"]["served"]["classes"])
        for part in state["counters"], *expected["predictions"]:
            part["samples"] = samples
    return expected


def _is_balanced(expected):
    return expected["state"]["config"]["class_weight"] is not None
