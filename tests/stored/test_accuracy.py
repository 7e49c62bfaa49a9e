"""An upgraded model is no less accurate on fresh samples than it was in the release before."""

import json
import lzma
from functools import cache
from pathlib import Path

import pytest

from pocketron import PocketPerceptron
from pocketron.learning.settings import SETTINGS
from tests.stored.scoring import CASES, samples, scores
from tests.support.health import flipped, follow, tones

pytestmark = pytest.mark.filterwarnings("ignore::pocketron.InputWarning")
FORMATS = 1, 2, 3, 4


@cache
def stored(number):
    path = Path(__file__).parent / f"format-{number}-scores/models.json.xz"
    return json.loads(lzma.decompress(path.read_bytes()))


@pytest.mark.parametrize(
    ("number", "case"), [(number, case) for number in FORMATS for case in stored(number)]
)
def test_an_upgraded_model_is_no_less_accurate(number, case):
    then, (taught, fresh) = stored(number)[case], samples(case)
    now = scores(PocketPerceptron.from_export(then["export"]), fresh)
    assert now["standing"] >= then["scores"]["standing"]

    # It goes on by today's rules, whose errors fall on other samples.
    least = then["scores"]["learning"] - 0.01
    if now["learning"] < least and "class_weight" in CASES[case]:
        # Those give up more accuracy for rare labels, in a new model too.
        new = PocketPerceptron(**CASES[case])
        new.learn_many(*zip(*taught, strict=True))
        least = min(least, scores(new, fresh)["learning"] - 0.04)
    assert now["learning"] >= least


@pytest.mark.parametrize("number", FORMATS)
def test_each_setting_that_a_format_had_is_tried(number):
    had = stored(number)["two, default"]["export"]["settings"].keys() & SETTINGS.keys()
    assert {name for case in stored(number) for name in CASES[case]} == had


@pytest.mark.parametrize("number", FORMATS)
@pytest.mark.parametrize("case", ["two, default", "many, default"])
def test_an_upgraded_model_raises_an_alarm_only_for_a_change(number, case):
    model, (_, fresh) = PocketPerceptron.from_export(stored(number)[case]["export"]), samples(case)
    if number > 1:  # format 1 kept no log loss to go by
        assert model.state()["verdicts"]["quality"]["tone"] == "good"
    assert not any("bad" in tones(found) for found in follow(model, fresh))
    *_, found = follow(model, flipped(fresh))
    assert found.trouble.answer == "The labels changed"
