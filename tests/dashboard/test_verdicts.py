"""What the page, the list and `status` say of models whose worth is known."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import MARKUP, PHONE, button, create, panel, press, teach
from tests.support.jobs import payments, plane, queues
from tests.support.servers import POCKETRON

GOOD, WRONG, NEXT = "Is it good?", "Is anything wrong?", "What should I do?"


def flipped(size, seed):
    return [(x, not y) for x, y in plane(size, seed)]


def answer(page, question):
    return panel(page, question).locator(".answer")


def expect_answer(page, question, tone, words):
    expect(answer(page, question)).to_have_text(re.compile(f"^{words}"))
    expect(answer(page, question)).to_contain_class(tone)


def accept(page):
    press(panel(page, WRONG), "Accept the change")
    press(page.get_by_role("dialog"), "Accept")
    expect(panel(page, WRONG).get_by_role("status")).to_have_text("Accepted.")
    expect(button(page, "Accept the change")).to_be_hidden()


def expect_no_green_at(page, samples):
    expect(panel(page, "Counters").locator(".figure").first).to_have_text(f"{samples:,}")
    assert page.locator(".verdicts .good").count() == 0


def test_coin_tosses_are_said_not_to_be_learned(visit, server, name):
    teach(server, name, plane(20, noise=0.5))
    page = visit(server, f"#model={name}")
    expect_answer(page, GOOD, "neutral", "Too early")
    teach(server, name, plane(5000, seed=1, noise=0.5))
    expect_no_green_at(page, 5020)
    expect_answer(page, GOOD, "bad", "Not learning")
    expect_answer(page, NEXT, "step", "Try the blend")


@pytest.mark.parametrize(
    ("samples", "settings", "words"),
    [
        (lambda: plane(20_000, noise=0.42), {}, "Ahead by"),
        (lambda: payments(10_000, rate=0.02), {}, "Tells the labels apart"),
        (lambda: queues(1000, 0), {"multiclass": True}, "Ahead by"),
    ],
    ids=["slight lead", "rare positives", "many classes"],
)
def test_a_good_model_is_green(visit, server, name, samples, settings, words):
    create(server, name, **settings)
    teach(server, name, samples())
    page = visit(server, f"#model={name}")
    expect_answer(page, GOOD, "good", words)
    expect_answer(page, WRONG, "good", "Nothing found")


def test_a_flip_is_named_until_it_is_accepted(visit, server, name):
    teach(server, name, plane(3000))
    page, total = visit(server, f"#model={name}"), 3000
    expect_answer(page, WRONG, "good", "Nothing found")
    for more in (500, 20_000):
        teach(server, name, flipped(more, seed=more))
        expect_no_green_at(page, total := total + more)
        expect_answer(page, WRONG, "bad", "The labels changed")
        near = re.search(r"near sample ([\d,]+),", panel(page, WRONG).inner_text())[1]
        assert 2850 < int(near.replace(",", "")) < 3200
    press(page, "Go to Checkpoints")
    expect(panel(page, "Checkpoints")).to_be_in_viewport()
    expect(page.locator(".legend")).to_contain_text(f"A change was found at sample {near}")
    accept(page)
    expect_answer(page, GOOD, "good", "Ahead by")
    expect(page.locator(".legend .keys, .plot .changed")).to_have_count(0)


def test_a_changed_field_is_shown_beside_its_usual_values(visit, server, name):
    def priced(size, seed, unit):
        return [
            (x | {"price": unit * (20 + x["f1"]), "shop": MARKUP}, y) for x, y in plane(size, seed)
        ]

    teach(server, name, priced(4000, 0, unit=1) + priced(1000, 1, unit=100))
    page = visit(server, f"#model={name}")
    page.set_viewport_size(PHONE)
    expect_answer(page, WRONG, "bad", "A field changed")
    press(page, "Go to Fields")
    first = panel(page, "Fields").locator("tbody tr").first
    expect(first).to_be_in_viewport()
    expect(first.locator("th")).to_contain_text("pricechanged its unit")
    expect(first.locator("td bdi")).to_have_text(
        [re.compile(r"^19\S* to 2[01]\S*$"), re.compile(r"^1,9\d0 to 2,[01]\d0$")]
    )
    expect(page.get_by_role("row", name="shop").locator("td bdi")).to_have_text([MARKUP] * 2)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    accept(page)
    expect(panel(page, "Fields").locator(".tag")).to_have_count(0)


def test_the_curve_shows_drift_over_the_whole_life(visit, server, name):
    stream = plane(30_000, noise=0)
    teach(server, name, [(x, y == (row // 250 % 2 == 0)) for row, (x, y) in enumerate(stream)])
    history = server.http.get(f"/v1/models/{name}/history").json()
    assert history["drift"][0]["sample"] > 10_000  # the events that are listed begin late
    page = visit(server, f"#model={name}")
    expect(page.locator(".curve .event").first).to_be_attached()
    plot, first = (
        page.locator(f".curve {part}").first.bounding_box() for part in (".plot", ".event")
    )
    assert first["x"] < plot["x"] + 0.2 * plot["width"]
    expect(page.locator(".curve .restart")).to_have_count(0)


def test_a_new_threshold_is_no_change_of_labels(visit, server, name):
    teach(server, name, plane(3000))
    server.http.patch(f"/v1/models/{name}", json={"threshold": 0.03}).raise_for_status()
    teach(server, name, plane(3000, seed=1))
    expect_answer(visit(server, f"#model={name}"), WRONG, "good", "Nothing found")


def test_labels_stuck_on_one_value_are_not_learning(visit, server, name):
    teach(server, name, plane(3000) + [(x, True) for x, _ in plane(600, seed=1)])
    page = visit(server, f"#model={name}")
    expect_no_green_at(page, 3600)
    expect_answer(page, GOOD, "bad", "Not learning")
    expect_answer(page, WRONG, "bad", "The labels are stuck")


def test_labels_shifted_against_their_samples_are_not_learning(visit, server, name):
    xs, ys = zip(*plane(3001, seed=1), strict=True)
    teach(server, name, plane(3000) + [*zip(xs[1:], ys, strict=False)][:500])
    page = visit(server, f"#model={name}")
    expect_no_green_at(page, 3500)
    teach(server, name, [*zip(xs[1:], ys, strict=False)][500:])
    expect_no_green_at(page, 6000)
    expect_answer(page, GOOD, "bad", "Not learning")


def test_a_collapsed_model_stands_out_in_the_list_and_in_status(visit, server, name):
    teach(server, f"{name}-fine", plane(3000))
    teach(server, f"{name}-lost", plane(3000) + flipped(3000, seed=1))
    page = visit(server, f"#find={name}")
    expect(page.locator("tbody .status")).to_have_class(["status good", "status bad"])
    expect(page.locator("tbody .alarm")).to_contain_text("The labels changed")
    expect(page.locator(".troubled a")).to_have_text([f"{name}-lost"])
    for arguments, words in [
        ([], f"{name}-lost .* The labels changed"),
        ([f"{name}-lost"], "wrong\\? The labels changed"),
    ]:
        command = [*POCKETRON, "status", *arguments, "--url", server.url]
        assert re.search(words, subprocess.check_output(command, text=True))


@pytest.mark.parametrize("default_label", ["ok", None])
def test_a_first_week_of_chargebacks_shows_what_is_really_flagged(
    visit, server, name, default_label
):
    create(server, name, classes=["ok", "fraud"], default_label=default_label)
    stream, url, flags = payments(7000, rate=0.02), f"/v1/models/{name}", []
    for start in range(0, 7000, 1000):
        asked = [{"id": row, "x": stream[row][0]} for row in range(start, start + 1000)]
        flags += [
            it["label"] == "fraud" for it in server.http.post(f"{url}/predict", json=asked).json()
        ]
        if late := [row for row in range(max(start - 1000, 0), start) if stream[row][1]]:
            teach(server, name, [{"id": row, "y": "fraud"} for row in late])
    page = visit(server, f"#model={name}")
    shown = page.locator(".tabs button", has_text="Flagged").locator(".figure").inner_text()
    assert float(shown[:-1]) / 100 == pytest.approx(sum(flags[-3000:]) / 3000, abs=0.08)
    expect(panel(page, GOOD)).to_contain_text(f"for {shown} of traffic")
    if default_label is None:
        assert sum(flags[-3000:]) > 2900
        expect_answer(page, GOOD, "bad", "Not learning")
        expect_answer(page, WRONG, "bad", "Flags (99|100)")
        press(page, "Go to Pending ids")
        page.keyboard.type("ok\n")
        expect(page.get_by_role("dialog")).to_contain_text("gets no label is learned as ok")
        press(page.get_by_role("dialog"), "Set")
        expect(panel(page, "Pending ids")).to_contain_text("counts as ok")
        expect(panel(page, NEXT)).not_to_contain_text("Set a default label")
    else:
        assert sum(flags[-3000:]) < 60
        expect(page.locator(".verdicts .bad")).to_have_count(0)


def test_an_unfit_challenger_is_not_advised_nor_dropping_the_former_model(visit, server, name):
    url = f"/v1/models/{name}"
    teach(server, name, [(x | {"note": 1}, not y) for x, y in plane(3000, noise=0.25)])
    server.http.put(f"{url}/challenger", json={"fields": {"note": "number"}}).raise_for_status()
    page = visit(server, f"#model={name}")
    rival, question = panel(page, "Challenger"), page.get_by_role("dialog")
    expect(rival).to_contain_text("not fit to serve: it has learned nothing yet")
    expect(panel(page, NEXT)).not_to_contain_text("Promote")

    teach(server, name, [(x | {"note": "x"}, not y) for x, y in plane(3000, seed=1, noise=0.25)])
    teach(server, name, [(x, not y) for x, y in plane(300, seed=2, noise=0.25)])
    expect(rival).to_contain_text("it refused 91% of its samples")
    server.http.post(f"{url}/accept").raise_for_status()  # that the field has changed
    expect_answer(page, NEXT, "step", "Check the challenger's settings")
    press(rival, "Promote")
    press(question, "Promote anyway")
    expect(rival).to_contain_text("Promoted.")
    expect(panel(page, NEXT)).not_to_contain_text("Drop")


def test_the_former_model_is_never_advised_away(visit, server, name):
    url = f"/v1/models/{name}"
    create(server, name, fields=dict.fromkeys(["f0", "f1"], "ignore"))
    server.http.put(f"{url}/challenger", json={"fields": dict.fromkeys(["f0", "f1"], "number")})
    teach(server, name, plane(2000))
    server.http.post(f"{url}/challenger/promote").raise_for_status()
    page = visit(server, f"#model={name}")
    expect(panel(page, "Challenger")).to_contain_text("The champion is ahead")
    expect(panel(page, NEXT)).to_contain_text("The former model is kept")
