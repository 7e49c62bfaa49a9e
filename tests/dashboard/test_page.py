"""The dashboard in Chromium. `visit` also checks the console and where requests go."""

import io
import re
import shlex

import pytest
from PIL import Image, ImageStat
from playwright.sync_api import expect

from tests.dashboard.browsing import MARKUP, PHONE, create, panel, press, teach, try_sample
from tests.support.samples import gaussian, mixed
from tests.support.servers import wait_until

SMALLEST_TYPE = """Math.min(...[...document.querySelectorAll("main *")]
  .filter((each) => each.checkVisibility() && each.textContent.trim())
  .map((each) => parseFloat(getComputedStyle(each).fontSize)))"""
CUT_NAMES = """[...document.querySelectorAll("bdi")]
  .filter((each) => each.scrollWidth > each.clientWidth + 1).length"""


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"Tab does not reach {target}")


def test_from_the_empty_state_to_a_first_model_and_through_a_restart(visit, start_server):
    server = start_server()
    page = visit(server, failing=["net::ERR_"])
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    _, url, _, body = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    server.http.post(url, content=body).raise_for_status()
    page.get_by_role("link", name="first").click()
    expect(page.locator(".title")).to_contain_text("1 sample")
    expect(page.locator("[data-state=live] .title")).to_be_visible()  # the last panel is in too

    server.kill()
    expect(page.locator("#notice")).to_contain_text("The server is away. These figures are from")
    server.start()
    expect(page.locator("#connection")).to_have_text("Live")
    expect(page.locator("#notice")).to_be_hidden()


def test_numbers_rise_as_samples_are_posted(visit, server, name):
    samples = mixed(300)
    teach(server, name, samples[:100])
    listing, page = visit(server, f"#after={name[:-1]}"), visit(server, f"#model={name}")
    listed = listing.get_by_role("row").filter(has_text=name).locator("[data-unit=samples]")
    counted = panel(page, "Counters").locator(".figure").first
    expect(listed).to_have_text("100")
    expect(counted).to_have_text("100")

    teach(server, name, samples[100:])
    expect(listed).to_have_text("300")
    expect(counted).to_have_text("300")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuemax", "300")
    expect(page.locator(".plot polyline")).to_have_count(6)
    served = server.http.get(f"/v1/models/{name}").json()["metrics"]["served"]
    counts = [str(count) for row in served["confusion"]["counts"] for count in row]
    expect(page.locator(".cell")).to_have_text(counts)


def test_the_list_gives_a_rate_once_samples_arrive(visit, server, name):
    teach(server, name, mixed(40))
    row = visit(server, f"#after={name[:-1]}").get_by_role("row").filter(has_text=name)
    rate = row.locator("[data-unit='a second']")
    expect(rate).to_have_text("0")
    teach(server, name, mixed(300))
    expect(rate).to_have_text(re.compile("^[1-9]"))


def test_figures_are_marked_stale_while_the_store_is_away(visit, start_redis, start_server):
    store = start_redis()
    server = start_server(store=store.url)
    teach(server, "m", mixed(40))
    page = visit(server, "#model=m", failing=["503"])
    expect(page.locator("#connection")).to_have_text("Live")
    store.kill()
    expect(page.locator("#notice")).to_contain_text("The store is away")
    expect(page.locator(".title")).to_contain_text("40 samples")
    opened_meanwhile = visit(server, "#model=m")
    expect(opened_meanwhile.locator("#connection")).to_have_text("Stale")
    expect(try_sample(opened_meanwhile, amount="90")).to_contain_text("The store is away")
    store.start()
    expect(page.locator("#notice")).to_be_hidden()


def test_read_the_curve_then_try_and_teach_by_keyboard_alone(visit, server, name):
    server.http.put(f"/v1/models/{name}", json={"fields": {"amount": "number"}})
    teach(server, name, mixed(100))
    page = visit(server, f"#model={name}", failing=["422"])
    tab_to(page, page.get_by_role("slider"))
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".legend")).to_contain_text("At sample 99")

    trial = panel(page, "Try a sample")
    tab_to(page, trial.get_by_label("amount"))
    page.keyboard.type("lots\n")
    expect(trial.locator(".problem")).to_contain_text("amount")
    page.keyboard.press("Control+A")
    page.keyboard.type("150\n")
    label = server.http.get(f"/v1/models/{name}/predict?x.amount=150").json()["label"]
    expect(trial.locator(".answer")).to_have_text(f"Predicts {label}")
    expect(trial.locator(".result")).to_contain_text("amount")

    tab_to(page, trial.get_by_role("button", name="fraud"))
    page.keyboard.press("Enter")
    expect(trial).to_contain_text("Learned as fraud. The model has now seen 101.")


def test_markup_stays_text_and_two_features_draw_lines_even_on_a_phone(visit, server, name):
    X, y = gaussian(100, width=2)
    rows = zip(X.tolist(), y, strict=True)
    samples = [{"x": {MARKUP: a, "b": b}, "y": MARKUP if up else "plain"} for (a, b), up in rows]
    teach(server, name, samples)
    page = visit(server, f"#model={name}")
    page.set_viewport_size(PHONE)
    panel(page, "Try a sample").get_by_label(MARKUP).fill("1")
    press(page, "Predict")
    press(page, MARKUP)
    expect(panel(page, "Try a sample")).to_contain_text(f"Learned as {MARKUP}")
    for title in ("Labels", "Strongest features", "Decision lines", "Fields"):
        expect(panel(page, title)).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)
    expect(page.locator(".plane line.current, .plane line.pocket")).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("classes", [3, 8, 40])
def test_many_long_labels_can_be_read_on_a_phone(visit, server, name, classes):
    labels = [f"customer_support_billing_and_refunds_{n}_escalated" for n in range(classes)]
    create(server, name, multiclass=True)
    teach(server, name, [({"word": label}, label) for label in labels * 3])
    page = visit(server, f"#model={name}")
    page.set_viewport_size(PHONE)
    try_sample(page, word=labels[0])
    counts = page.locator(".confusion .scroller")
    expect(panel(page, "Labels")).to_be_visible()
    assert counts.evaluate("it => it.scrollWidth <= it.clientWidth")
    assert sorted(counts.locator("tbody th > bdi").all_inner_texts()) == sorted(labels)
    assert page.evaluate(SMALLEST_TYPE) >= 12
    assert page.evaluate(CUT_NAMES) == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_list_shows_that_it_goes_on(visit, server, name):
    teach(server, name, [({f"field{n}": n for n in range(30)}, 1)])
    page = visit(server, f"#model={name}")
    page.set_viewport_size(PHONE)
    fields = panel(page, "Fields").locator(".scroller")

    def brightness_of_its_end():
        image = Image.open(io.BytesIO(fields.screenshot())).convert("L")
        return ImageStat.Stat(image.crop((0, image.height - 8, image.width, image.height))).median[
            0
        ]

    wait_until(lambda: brightness_of_its_end() < 220)
    fields.evaluate("list => list.scrollTo(0, list.scrollHeight)")
    wait_until(lambda: brightness_of_its_end() > 250)


def test_decision_lines_outlast_a_wild_value_and_end_at_the_ranges(visit, server, name):
    grid = [{"a": row % 17 + row / 1000, "b": row % 13 + row / 1000} for row in range(200)]
    samples = [(x, x["a"] > x["b"]) for x in grid]
    teach(server, name, [*samples, ({"a": -999, "b": 5.5}, False)])
    weights = server.http.get(f"/v1/models/{name}/weights").json()["weights"]
    assert [*weights] == ["a", "b", "a.beyond=low"]
    lines = panel(visit(server, f"#model={name}"), "Decision lines")
    expect(lines).to_contain_text("counts as its nearest edge")
    expect(lines.locator(".frame svg")).to_have_css("clip-path", re.compile(r"inset\([1-9]"))


def test_each_class_has_its_strongest_features(visit, server, name):
    server.http.put(f"/v1/models/{name}", json={"multiclass": True})
    teach(server, name, [{"x": {"word": label}, "y": label} for label in "abc" * 5])
    headings = panel(visit(server, f"#model={name}"), "Strongest features").locator("h3")
    expect(headings).to_have_text(["a", "b", "c"])


def test_a_deleted_model_is_said_to_be_gone(visit, server, name):
    teach(server, name, mixed(40))
    page = visit(server, f"#model={name}", failing=["404"])
    expect(page.get_by_role("slider")).to_be_visible()
    server.http.delete(f"/v1/models/{name}")
    expect(page.locator("#notice")).to_contain_text(name)
    expect(page.get_by_role("slider")).to_be_hidden()


def test_both_pages_work_under_a_proxys_prefix(visit, server, name):
    teach(server, name, mixed(40))
    page, outside = visit(server, "healthz", failing=["404"]), []

    def proxy(route):
        if "/prefix/" not in route.request.url:
            outside.append(route.request.url)
        route.fulfill(response=route.fetch(url=route.request.url.replace("/prefix/", "/")))

    page.route(lambda url: "favicon" not in url, proxy)
    page.goto(f"{server.url}/prefix/#model={name}")
    press(try_sample(page, amount="90"), "fraud")
    expect(page.locator(".title")).to_contain_text("41 samples")
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("Create a model", exact=True)).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")
    assert outside == []
