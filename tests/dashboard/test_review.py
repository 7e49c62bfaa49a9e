"""The Review page, on two workers."""

import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import (
    MARKUP,
    PHONE,
    button,
    create,
    give_key,
    panel,
    press,
    samples_in,
    teach,
)
from tests.support.jobs import plane
from tests.support.servers import wait_until
from tests.test_docs import ROOT, Reader, examples


@pytest.fixture
def server(two_workers):
    return two_workers


def flag(server, name, count=12):
    """The likeliest is p0, and then p1."""
    create(server, name, classes=["fine", "fraud"], threshold=0, fields={"amount": "number"})
    teach(
        server,
        name,
        [({"amount": n}, "fraud" if n % 9 > 8 - n / 12 else "fine") for n in range(99)],
    )
    asked = [{"id": f"p{n}", "x": {"amount": 70 - n}} for n in range(count)]
    server.http.post(f"/v1/models/{name}/predict", json=asked[::-1]).raise_for_status()


def label_of(server, name, sample_id):
    return server.http.get(f"/v1/models/{name}/decisions/{sample_id}").json()["y"]


def on_show(page):
    return panel(page, "Decision").locator(".answer > bdi")


def said(page):
    return panel(page, "Decision").get_by_role("status")


def review(visit, server, name, first="p0", **how):
    page = visit(server, f"#model={name}&review", **how)
    expect(on_show(page)).to_have_text(first)
    return page


def key(page, pressed, then):
    page.keyboard.press(pressed)
    expect(on_show(page)).to_have_text(then)


def look_up(page, sample_id):
    page.get_by_label("Id", exact=True).fill(sample_id)
    press(page, "Look up")


def follow_guide(title, server, monkeypatch):
    """Gives the address at which it ends."""
    guide, reader = ROOT / "docs" / title, Reader()
    monkeypatch.setenv("POCKETRON_URL", server.url)
    for language, block in examples(guide):
        getattr(reader, language)(block)
    return re.findall(r"<http://localhost:8000/(.*)>", guide.read_text())[-1]


def test_the_fraud_guides_day_of_review(visit, server, monkeypatch):
    page = visit(server, follow_guide("fraud.md", server, monkeypatch))
    url = "/v1/models/payments/decisions"
    waiting = server.http.get(url, params={"waiting": True, "limit": 1000}).json()["decisions"]
    assert len(waiting) > 50  # more than a page
    expect(panel(page, "Decision").locator(".bars")).to_contain_text("amount")
    for number, decision in enumerate(waiting):
        expect(on_show(page)).to_have_text(decision["id"])
        page.keyboard.press("12"[number % 2])
    expect(panel(page, "Decision")).to_contain_text("Nothing waits")
    given = [label_of(server, "payments", decision["id"]) for decision in waiting]
    assert given == (["fine", "fraud"] * len(waiting))[: len(waiting)]


def test_the_text_guides_day_of_review_on_a_phone(visit, server, monkeypatch):
    page = visit(server, follow_guide("text.md", server, monkeypatch))
    page.set_viewport_size(PHONE)
    queues = {"t2": "account", "t3": "billing"}
    for _ in queues:
        expect(page.locator(".controls .labels button")).to_have_count(3)
        ticket = on_show(page).inner_text()
        expect(button(page, queues[ticket])).to_be_in_viewport(ratio=1)
        press(page, queues[ticket])
        expect(said(page)).to_have_text(f"Labelled {ticket} as {queues[ticket]}.")
    expect(panel(page, "Decision")).to_contain_text("Nothing waits")
    page.get_by_role("link", name="tickets").click()
    expect(page.locator(".title")).to_contain_text("62 samples")


def test_the_last_label_can_be_undone_and_was_never_learned(visit, server, name):
    flag(server, name)
    page = review(visit, server, name)
    key(page, "2", then="p1")
    key(page, "2", then="p2")
    wait_until(lambda: samples_in(server, name) == 100)
    weights = server.http.get(f"/v1/models/{name}/weights").json()
    key(page, "u", then="p1")
    expect(button(page, "Undo")).to_be_disabled()
    assert [label_of(server, name, own) for own in ("p0", "p1")] == ["fraud", None]
    assert server.http.get(f"/v1/models/{name}/weights").json() == weights
    key(page, "1", then="p2")
    assert label_of(server, name, "p1") == "fine"


def test_an_undo_that_comes_too_late_becomes_a_correction(visit, server, name):
    flag(server, name)
    page = review(visit, server, name, failing=["409"])
    key(page, "2", then="p1")
    teach(server, name, [{"id": "p0", "y": "fraud"}])  # as the server does when the time is up
    key(page, "u", then="p0")
    expect(said(page)).to_contain_text("Choose a label to correct it")
    page.keyboard.press("1")
    press(page.get_by_role("dialog"), "Replace")
    expect(on_show(page)).to_have_text("p1")
    assert (label_of(server, name, "p0"), samples_in(server, name)) == ("fine", 100)


def test_two_analysts_do_not_teach_twice_and_then_keep_apart(visit, server, name):
    flag(server, name)
    first, second = (review(visit, server, name, failing=["409"]) for _ in range(2))
    key(first, "2", then="p1")
    expect(on_show(second)).to_have_text("p0")
    key(second, "1", then="p5")
    expect(said(second)).to_have_text("p0 was already labelled fraud, and that stands.")
    key(second, "1", then="p6")
    for page in first, second:
        page.get_by_role("link", name="Models").click()
    wait_until(lambda: samples_in(server, name) == 101)
    assert [label_of(server, name, own) for own in ("p0", "p5")] == ["fraud", "fine"]


def test_a_lost_reply_is_safe_to_retry(visit, server, name):
    flag(server, name, count=2)
    page = review(visit, server, name, failing=["net::ERR_", "409"])
    page.route("**/reviews/*", lambda route: (route.fetch(), route.abort()), times=1)
    page.keyboard.press("2")
    expect(said(page)).to_contain_text("It is safe to press again")
    key(page, "2", then="p1")
    expect(said(page)).to_contain_text("p0 was already labelled fraud")


def test_a_likelier_decision_does_not_take_the_place_of_the_one_on_show(visit, server, name):
    flag(server, name, count=2)
    page = review(visit, server, name)
    server.http.post(f"/v1/models/{name}/predict", json={"id": "new", "x": {"amount": 90}})
    expect(panel(page, "Up next").locator("li bdi")).to_have_text(["new", "p1"])
    expect(on_show(page)).to_have_text("p0")
    for following in "new", "p1":
        key(page, "s", then=following)
    page.keyboard.press("s")
    press(page, "Show the skipped again")
    expect(on_show(page)).to_have_text("new")
    page.get_by_label("Order").select_option("Oldest first")
    expect(on_show(page)).to_have_text("p1")


def test_any_id_can_be_looked_up_and_typing_it_labels_nothing(visit, server, name):
    flag(server, name)
    server.http.patch(f"/v1/models/{name}", json={"threshold": 1}).raise_for_status()
    odd = ["..", "a/b?c#d", "21"]
    server.http.post(f"/v1/models/{name}/predict", json=[{"id": id, "x": [1]} for id in odd])
    page = review(visit, server, name, failing=["404"])
    for sample_id in odd:
        page.get_by_label("Id", exact=True).press_sequentially(f"{sample_id}\n")
        expect(on_show(page)).to_have_text(sample_id)
        expect(panel(page, "Decision")).to_contain_text("kept only for flagged and unsure")
        key(page, "2", then="p0")
        expect(said(page)).to_have_text(f"Labelled {sample_id} as fraud.")
    look_up(page, "lost")
    expect(said(page)).to_contain_text("the id 'lost' is unknown")
    look_up(page, "21")
    expect(panel(page, "Decision")).to_contain_text("labelled fraud")


def test_text_stays_text_and_a_new_label_is_questioned(visit, server, name):
    create(server, name, multiclass=True, min_probability=1)
    teach(server, name, [({MARKUP: f"word{n}"}, f"{MARKUP}{n}") for n in range(8)] * 2)
    x = {MARKUP: "word3", "body": f"{MARKUP} {'long' * 99} " * 30, "nested": {"n": 2**62 + 1}}
    server.http.post(f"/v1/models/{name}/predict", json={"id": MARKUP, "x": x}).raise_for_status()
    page = review(visit, server, name, first=MARKUP)
    page.set_viewport_size(PHONE)
    expect(page.locator(".sample dd")).to_have_text(["word3", x["body"], f'{{"n":{2**62 + 1}}}'])
    buttons = page.locator(".controls .labels button")
    expect(buttons).to_have_count(5)
    expect(buttons.first).to_contain_text(f"{MARKUP}3")
    expect(buttons.last).to_be_in_viewport(ratio=1)
    expect(page.locator("main img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.get_by_label("Another label").press_sequentially("new 1\n")
    press(page.get_by_role("dialog"), "Add label")
    expect(said(page)).to_have_text(f"Labelled {MARKUP} as new 1.")


def test_the_models_page_tells_of_unsure_answers_and_what_its_figures_cover(visit, server, name):
    teach(server, name, plane(300))
    page, url = visit(server, f"#model={name}"), f"/v1/models/{name}"
    doubts = panel(page, "Review")
    doubts.get_by_label("Unsure below").fill("0.8")
    press(doubts, "Set")
    expect(doubts.get_by_role("status")).to_have_text("min_probability is now 0.8.")
    expect(panel(page, "What the figures cover")).to_have_count(0)
    stream = plane(8000, seed=1)
    asked = [{"id": row, "x": x} for row, (x, _) in enumerate(stream)]
    answers = server.http.post(f"{url}/predict", json=asked).json()
    reviewed = [row for row, answer in enumerate(answers) if answer["unsure"] or row < 30]
    teach(server, name, [{"id": row, "y": stream[row][1]} for row in reviewed])
    expect(panel(page, "What the figures cover")).to_contain_text("were for unsure answers")
    metrics = server.http.get(url).json()["metrics"]
    shares = (
        metrics["served"]["recent_unsure"],
        *(metrics[k]["accuracy"] for k in ("sure", "unsure")),
    )
    expect(doubts.locator(".figure")).to_have_text([f"{share:.1%}" for share in shares])


def test_it_needs_a_review_key(visit, start_server):
    server = start_server(learn_keys="teacher", review_keys="analyst", admin_keys="admin")
    server.http.headers["Authorization"] = "Bearer admin"
    flag(server, "m")
    page = visit(server, "#model=m", failing=["401", "403"])
    give_key(page, "teacher")
    page.get_by_role("link", name="Review", exact=True).click()
    expect(page.locator("#key-problem")).to_contain_text("the review role, and yours has learn")
    give_key(page, "analyst")
    expect(on_show(page)).to_have_text("p0")
    key(page, "2", then="p1")
