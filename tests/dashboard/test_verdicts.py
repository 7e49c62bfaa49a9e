"""What the first screen says of models whose worth is known."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from pocketron import PocketPerceptron
from tests.dashboard.browsing import create, panel, press, teach
from tests.support.jobs import payments, plane, queues

GOOD, WRONG, NEXT = "Is it good?", "Is anything wrong?", "What should I do?"

# Asking a server after every sample would take too long, so this hands the page's own rules what
# the server would have answered. The first answer decides whether any can be green, so the other
# two are asked less often.
EVER_GREEN = """async (text) => {
  const answers = await import("./static/verdicts/answers.js");
  const { findings, overviewVerdict, quality, trouble } = answers;
  const { advice } = await import("./static/verdicts/advice.js");
  const { state, trace } = JSON.parse(text);
  let [points, stride, positives, isGreen] = [[], 1, 0, false];
  for (const [index, [label, served, commonest, previous]] of trace.entries()) {
    const now = { sample: index + 1, served, commonest, previous, auc: null };
    const history = { points: [...points, now] };
    if (now.sample % stride === 0) points.push(now);
    if (points.length === 256) [points, stride] = [points.filter((_, at) => at % 2), 2 * stride];
    positives += label;
    state.counters.samples = now.sample;
    state.metrics.served.classes = [{ samples: now.sample - positives }, { samples: positives }];
    state.metrics.baselines.commonest.recent_accuracy = commonest;
    const found = findings(state, history);
    const row = { samples: now.sample, recent_accuracy: served, auc: null };
    const said = [
      quality(state, found),
      overviewVerdict({ ...row, recent_baseline: Math.max(commonest, previous) }),
      ...(index % 250 ? [] : [trouble(state, found), advice(state, found, null)]),
    ];
    isGreen ||= said.some(({ tone }) => tone === "good");
  }
  return isGreen;
}"""


def is_ever_green(page, samples, **settings):
    model, trace = PocketPerceptron(**settings), []
    for x, y in samples:
        model.learn_one(x, y)
        scores = model._model.learner.scoreboard.scores[3:6]
        trace.append([y, *(1 - scores["recent_errors"] / scores["recent_samples"])])
    served, baselines = model.metrics["served"], model.metrics["baselines"]
    reported = [it["recent_accuracy"] for it in (served, *baselines.values())]
    assert trace[-1][1:] == pytest.approx(reported)
    return page.evaluate(EVER_GREEN, json.dumps({"state": model.state(), "trace": trace}))


def tosses(size, seed=0):
    return plane(size, seed, noise=0.5)


def answer(page, question):
    return panel(page, question).locator(".answer")


def expect_answer(page, question, tone, words):
    expect(answer(page, question)).to_have_text(re.compile(f"^{words}"))
    expect(answer(page, question)).to_contain_class(tone)


def test_coin_tosses_are_hardly_ever_green_at_any_sample(visit, server):
    page = visit(server, "#model=none", failing=["404"])
    assert is_ever_green(page, plane(300))
    assert sum(is_ever_green(page, tosses(5000, seed)) for seed in range(40)) <= 2


def test_coin_tosses_are_said_not_to_be_learned(visit, server, name):
    teach(server, name, tosses(20))
    page = visit(server, f"#model={name}")
    expect_answer(page, GOOD, "neutral", "Too early")
    teach(server, name, tosses(5000, seed=1))
    expect_answer(page, GOOD, "bad", "Not learning")
    expect_answer(page, NEXT, "step", "Try the blend")
    expect(page.locator(".verdicts .good")).to_have_count(0)


@pytest.mark.parametrize(
    ("samples", "settings", "words"),
    [
        (lambda: plane(300), {}, "Ahead by"),
        (lambda: plane(20_000, noise=0.42), {}, "Ahead by"),
        (lambda: payments(10_000), {}, "Tells the labels apart"),
        (lambda: queues(2000, 0), {"multiclass": True, "fields": {"body": "text"}}, "Ahead by"),
    ],
    ids=["clean", "slight lead", "rare positives", "many classes"],
)
def test_a_good_model_is_green(visit, server, name, samples, settings, words):
    create(server, name, **settings)
    teach(server, name, samples())
    page = visit(server, f"#model={name}")
    expect_answer(page, GOOD, "good", words)
    expect_answer(page, WRONG, "good", "Nothing found")


def test_99_percent_from_never_flagging_is_not_green(visit, server, name):
    rare = np.random.default_rng(0).random(10_000) < 0.01
    teach(server, name, [(x, y) for (x, _), y in zip(plane(10_000), rare.tolist(), strict=True)])
    expect_answer(visit(server, f"#model={name}"), GOOD, "bad", "Not learning")


def drift_named(page):
    said = panel(page, WRONG).inner_text()
    return int(re.search(r"last drift was near sample ([\d,]+),", said)[1].replace(",", ""))


def test_a_fall_to_chance_is_called_out_and_stays_so(visit, server, name):
    teach(server, name, plane(3000, noise=0))
    page = visit(server, f"#model={name}")
    expect_answer(page, WRONG, "good", "Nothing found")
    teach(server, name, tosses(300, seed=1))
    expect_answer(page, WRONG, "warning", "Fallen from its best")
    for more, total in [(4700, "8,000"), (22_000, "30,000")]:
        teach(server, name, tosses(more, seed=more))
        expect(panel(page, "Counters").locator(".figure").first).to_have_text(total)
        expect_answer(page, GOOD, "bad", "Not learning")
        expect_answer(page, WRONG, "bad", "Fallen from its best")
        assert 3000 < drift_named(page) < 3400
    press(page, "Go to Checkpoints")
    expect(panel(page, "Checkpoints")).to_be_in_viewport()


def test_a_rare_label_that_stops_being_told_apart_is_called_out(visit, server, name):
    good = payments(10_000, rate=0.03)
    xs, ys = zip(*good, strict=True)
    unrelated = list(zip(xs, np.random.default_rng(0).permutation(ys).tolist(), strict=True))
    teach(server, name, good + unrelated)
    page = visit(server, f"#model={name}")
    expect(answer(page, WRONG)).to_have_text("Fallen from its best")
    expect(page.locator(".verdicts .good")).to_have_count(0)


def test_a_flip_is_still_named_when_its_event_is_no_longer_kept(visit, server, name):
    flipped = [(x, not y) for x, y in plane(27_000, seed=1, noise=0.25)]
    teach(server, name, plane(3000, noise=0.25) + flipped[:1500])
    page = visit(server, f"#model={name}")
    expect_answer(page, WRONG, "warning", "Drifting")
    teach(server, name, flipped[1500:])
    expect_answer(page, WRONG, "good", "Nothing found")
    assert server.http.get(f"/v1/models/{name}").json()["drift"][0]["sample"] > 4000
    assert 3000 < drift_named(page) < 3400
