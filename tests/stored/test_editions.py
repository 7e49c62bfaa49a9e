"""The fixtures notice a change to a released edition."""

import json

import pytest
from msgspec.structs import replace

from pocketron import PocketPerceptron
from pocketron.learning.editions import EDITIONS
from tests.stored import edges
from tests.stored import test_opening as opening
from tests.stored.observing import assert_holds, read

FIRST = opening.FOLDERS[0]


def test_the_edges_of_scaling_and_size():
    empty, expected = json.loads(read(edges.FIXTURE))
    assert_holds(edges.outcome(empty), expected)


@pytest.mark.parametrize(
    "change",
    [
        {"category_digest_bytes": 9},
        {"longest_category": 101},
        {"warm_up": 5},
        {"gap_memory": 63},
        {"settled_count": 512},
        {"rescale_every": 8},
        {"calibration_stride": 13, "young_samples": 100},
        {"sample_features": 10_001},
        {"field_name_bytes": 257},
        {"magnitude": 1e40},
        {"classes": 257},
        {"model_weights": 1 << 23},
        {"model_name_bytes": 33 << 20},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_change_to_edition_1_fails(change, monkeypatch, tmp_path, open_app):
    monkeypatch.setitem(EDITIONS, 1, replace(EDITIONS[1], **change))
    with pytest.raises(AssertionError):
        test_the_edges_of_scaling_and_size()
        opening.test_sqlite(FIRST, tmp_path, open_app)
        for model in ("queues", "records"):
            opening.test_a_model_has_the_room_that_it_had(FIRST, model)


def test_a_model_of_format_1_is_plain_edition_1_for_good():
    opened = PocketPerceptron.from_export(read(FIRST / "records.json.gz"))
    saved = json.loads(opened.export())
    assert (saved["edition"], saved["tuning"]) == (1, {})
    assert PocketPerceptron.from_export(saved).state()["edition"] == 1
    assert PocketPerceptron().state()["edition"] == 2
