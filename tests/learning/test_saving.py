import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pocketron import InputError, PocketPerceptron
from pocketron.learning.saving import _as_list
from tests.support.samples import mixed, trained

EXPORT = trained(mixed(300)).export()


def changed(path, value):
    document = place = json.loads(EXPORT)
    for step in path[:-1]:
        place = place[step]
    place[path[-1]] = value
    return json.dumps(document)


@pytest.mark.parametrize(
    "labels", [[], [True], ["spam"], [1], ["spam", "ham"], [0, True], [1, False], ["a", True]]
)
@pytest.mark.parametrize("multiclass", [False, True])
def test_any_young_model_can_be_moved(labels, multiclass):
    model = trained([{"x": {"a": 1}, "y": y} for y in labels], multiclass=multiclass)
    assert PocketPerceptron.from_export(model.export()).export() == model.export()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (EXPORT[:-40], "truncated"),
        (b"\x80\x04pickle", "malformed"),
        (b'{"x": 1}', "not an export"),
        (changed(["version"], 99), "format version 99"),
        (
            changed(["arrays", "perceptron", "current"], [0.0]),
            r"'perceptron\.current' has 1 values",
        ),
        (
            changed(["arrays", "perceptron", "current", 1], None),
            r"'perceptron\.current' is not a list of floats",
        ),
        (changed(["arrays", "perceptron", "current", 1], 1e300), "out of range"),
        (changed(["features", "names", 1], "tags=new"), "named twice"),
        (changed(["labels"], ["fraud", "fine"]), "'labels'"),
        (changed(["labels"], ["a", "b", "c"]), "third"),
        (changed(["arrays", "perceptron", "samples"], [5]), "disagree"),
        (changed(["arrays", "label_counts", "commonest"], [200]), "baselines' labels"),
        (changed(["arrays", "curve", "count"], [256]), "out of range"),
        (changed(["settings", "rule"], "svm"), "'rule'"),
        (changed(["arrays", "mixer", "luck"], [2]), "unknown column, 'luck'"),
        (changed(["arrays", "steady"], {}), "'steady' lacks the column"),
        (changed(["outputs"], ["steady"]), "'outputs'"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_a_bad_export_is_refused_by_name(data, message):
    with pytest.raises(InputError, match=message):
        PocketPerceptron.from_export(data)


def paths(node, path=()):
    steps = node if isinstance(node, dict) else range(min(len(node), 2))
    for step in steps:
        yield (*path, step)
        if isinstance(node[step], dict | list):
            yield from paths(node[step], (*path, step))


@settings(max_examples=600)
@given(
    st.sampled_from(list(paths(json.loads(EXPORT)))),
    st.sampled_from([-1, 0, 1, 2, 255, 2**53, 2**64, 1e-320, 1e150, None, True, "a", [], {}]),
)
def test_an_edited_export_is_refused_or_works(path, value):
    try:
        model = PocketPerceptron.from_export(changed(path, value))
        for sample in mixed(5):
            model.learn_one(sample["x"], sample["y"])
    except InputError:
        return
    assert model.counters["samples"] == 305
    json.dumps([model.state(), model.explain_one(mixed(1)[0]["x"])], allow_nan=False)


def test_single_precision_is_written_short_and_comes_back_exactly():
    bits = np.random.default_rng(0).integers(2**32, size=200_000, dtype=np.uint32)
    edges = np.arange(0, 2**32, 2**23)[:, None] + [0, 1, 2**23 - 1]  # around each power of two
    singles = np.r_[bits, edges.ravel().astype(np.uint32)].view(np.float32)
    singles = singles[np.isfinite(singles)]
    assert np.array(_as_list(singles), np.float32).tobytes() == singles.tobytes()
    assert _as_list(np.float32([1 / 3, 0.5, 1000])) == [0.33333334, 0.5, 1000]
