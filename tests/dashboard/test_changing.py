"""Promoting and rolling back: only what was meant, and with every effect named beforehand."""

import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import button, create, panel, press, samples_in, state_of, teach
from tests.support.jobs import plane
from tests.support.servers import wait_until


@pytest.fixture
def server(two_workers):
    return two_workers


def with_challenger(server, name, **settings):
    teach(server, name, plane(200))
    server.http.put(f"/v1/models/{name}/checkpoints/good").raise_for_status()
    server.http.put(f"/v1/models/{name}/challenger", json=settings).raise_for_status()
    teach(server, name, plane(210, seed=1))


def cells(question, row):
    return question.get_by_role("row", name=row).locator("td")


def test_the_second_owner_to_confirm_is_told_that_it_is_done(visit, server, name):
    with_challenger(server, name, use="average")
    pages = [visit(server, f"#model={name}", failing=["409"]) for _ in range(3)]
    for page, words in zip(pages, ["Promote", "Promote", "Drop"], strict=True):
        page.bring_to_front()
        press(panel(page, "Challenger"), words)
        expect(page.get_by_role("dialog")).to_be_visible()
    told = ["Promoted.", "was already promoted", "was already promoted"]
    for page, words in zip(pages, told, strict=True):
        page.bring_to_front()
        page.get_by_role("dialog").locator(".primary").click()
        expect(panel(page, "Challenger").get_by_role("status")).to_contain_text(words)
    expect(panel(pages[1], "Challenger")).to_contain_text("Promoting it swaps the two back")
    assert state_of(server, name)["use"] == "average"
    assert server.http.get(f"/v1/models/{name}/challenger").is_success


def test_a_promotion_and_a_rollback_across_it_name_all_that_changes(visit, server, name):
    with_challenger(
        server, name, rule="passive-aggressive", threshold=None, fields={"f4": "ignore"}
    )
    page = visit(server, f"#model={name}")
    threshold, question = panel(page, "Threshold"), page.get_by_role("dialog")
    threshold.get_by_label("Flag from").fill("0.2")
    press(threshold, "Set threshold")
    expect(threshold).to_contain_text("from a probability of 0.2 up")
    expect(threshold).to_contain_text("The threshold is now 0.2")

    press(panel(page, "Challenger"), "Promote")
    expect(cells(question, "threshold")).to_have_text(["0.2", "none"])
    expect(cells(question, "rule")).to_have_text(["perceptron", "passive-aggressive"])
    expect(cells(question, "field f4")).to_have_text(["none", "ignore"])
    expect(cells(question, "Samples")).to_have_text(["410", "210"])
    press(question, "Promote")
    expect(threshold).to_contain_text("No threshold is set")
    expect(threshold).not_to_contain_text("is now 0.2")

    server.http.put(f"/v1/models/{name}/checkpoints/newer").raise_for_status()
    for checkpoint, whose in ("good", "which no longer serves"), ("newer", "which serves now"):
        expect(panel(page, "Checkpoints").get_by_role("row", name=checkpoint)).to_contain_text(
            whose
        )

    server.http.patch(f"/v1/models/{name}", json={"threshold": 0.3}).raise_for_status()
    press(panel(page, "Checkpoints"), "Roll back to good")
    expect(question).to_contain_text("It forgets all the samples learned since")
    expect(question).to_contain_text("the model that served before that serves again")
    named = question.locator("tbody th").all_inner_texts()
    before = state_of(server, name)["config"]
    press(question, "Roll back")
    expect(panel(page, "Checkpoints")).to_contain_text("Rolled back to good")
    after = state_of(server, name)["config"]
    assert {key for key in before if before[key] != after[key]} == {
        "rule",
        "learning_rate",
        "fields",
    }
    assert named[2:] == ["rule", "learning_rate", "field f4"]


def test_under_traffic_rows_hold_still_and_the_chosen_checkpoint_lasts(visit, start_server):
    server = start_server(checkpoints=3)

    def kept():
        found = server.http.get("/v1/models/m/checkpoints").json()["checkpoints"]
        return {each["name"]: each["automatic"] for each in found}

    def traffic(rounds):
        for _ in range(rounds):
            teach(server, "m", plane(300))
            wait_until(lambda: f"auto-{samples_in(server, 'm')}" in kept())

    traffic(3)
    page = visit(server, "#model=m")
    saved, question = panel(page, "Checkpoints"), page.get_by_role("dialog")
    rows = saved.locator("tbody th bdi")
    expect(rows).to_have_text(["auto-900", "auto-600", "auto-300"])
    rows.first.hover()
    traffic(1)
    expect(panel(page, "Counters").locator(".figure").first).to_have_text("1,200")
    assert rows.all_inner_texts() == ["auto-900", "auto-600", "auto-300"]

    chosen = next(name for name in ("auto-900", "auto-600") if name in kept())
    press(saved, f"Roll back to {chosen}")
    expect(question).to_be_visible()
    traffic(8)
    press(question, "Roll back")
    expect(saved.get_by_role("status")).to_contain_text(f"Rolled back to {chosen}")
    assert f"auto-{samples_in(server, 'm')}" == chosen
    assert all(kept().values())


def test_at_the_limit_a_named_checkpoint_can_be_dropped(visit, server, name):
    teach(server, name, plane(20))
    for number in range(32):
        server.http.put(f"/v1/models/{name}/checkpoints/c{number}").raise_for_status()
    page = visit(server, f"#model={name}", failing=["409"])
    saved = panel(page, "Checkpoints")
    saved.get_by_label("Checkpoint name").fill("more")
    press(saved, "Take checkpoint")
    expect(saved.get_by_role("status")).to_contain_text("drop one")
    press(saved, "Drop c7")
    press(page.get_by_role("dialog"), "Drop")
    expect(button(saved, "Drop c7")).to_have_count(0)
    press(saved, "Take checkpoint")
    expect(saved.get_by_role("status")).to_contain_text("Saved more")


def test_a_panel_takes_the_next_press_as_soon_as_it_shows_an_outcome(visit, server, name):
    teach(server, name, plane(20))
    page = visit(server, f"#model={name}")
    saved, held = panel(page, "Checkpoints"), []
    saved.get_by_label("Checkpoint name").fill("first")
    page.route("**/history*", lambda route: held.append(route))  # a slow refresh
    press(saved, "Take checkpoint")
    expect(saved.get_by_label("Checkpoint name")).to_be_empty()
    expect(saved.get_by_role("status")).to_have_text("Saving…")
    expect(button(saved, "Take checkpoint")).to_be_disabled()
    page.unroute("**/history*")  # which lets the held requests go
    expect(saved.get_by_role("status")).to_contain_text("Saved first")
    saved.get_by_label("Checkpoint name").fill("first")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Replace first?")


def test_a_challengers_form_starts_from_the_champions_settings(visit, server, name):
    create(
        server,
        name,
        rule="passive-aggressive",
        max_features=999,
        threshold=0.4,
        initial_bias=1,
        fields={"f0": "number"},
    )
    teach(server, name, plane(20))
    rival = panel(visit(server, f"#model={name}", failing=["422"]), "Challenger")
    expect(rival.get_by_label("max_features")).to_have_value("999")
    rival.get_by_label("neighbors").fill("1.5")
    press(rival, "Start challenger")
    expect(rival.get_by_role("status")).to_contain_text(
        "setting 'neighbors' is 1.5; give an integer"
    )
    rival.get_by_label("neighbors").fill("50")
    rival.get_by_label(re.compile("^use")).select_option("average")
    rival.get_by_text("Kinds of fields").click()
    rival.get_by_label("f3").select_option("ignore")
    own = {"threshold": 0.3, "history_delay": 60, "min_probability": 0.8}
    for setting, value in own.items():
        rival.get_by_label(setting).fill(str(value))
    press(rival, "Start challenger")
    expect(rival.get_by_role("status")).to_have_text("Started.")
    own |= {"use": "average", "neighbors": 50, "fields": {"f0": "number", "f3": "ignore"}}
    started = server.http.get(f"/v1/models/{name}/challenger").json()["config"]
    assert started == state_of(server, name)["config"] | own


def test_a_promoted_challenger_keeps_what_was_set_since_it_started(visit, server, name):
    create(server, name, flag_share=0.02, min_probability=0.6)
    teach(server, name, plane(200))
    page = visit(server, f"#model={name}")
    rival = panel(page, "Challenger")
    press(rival, "Start challenger")
    expect(rival.get_by_role("status")).to_have_text("Started.")
    teach(server, name, plane(200, seed=1))
    later = {"flag_share": 0.07, "min_probability": 0.8, "history_delay": 5, "max_entities": 99}
    server.http.patch(f"/v1/models/{name}", json=later).raise_for_status()
    expect(panel(page, "Threshold")).to_contain_text("to flag 7% of traffic")
    expect(rival.get_by_role("row", name="flag_share")).to_have_count(0)
    press(rival, "Promote")
    press(page.get_by_role("dialog"), "Promote")
    expect(rival.get_by_role("status")).to_have_text("Promoted.")
    assert later.items() <= state_of(server, name)["config"].items()


@pytest.mark.parametrize("slip", ["b/c", ".."])
def test_a_mistyped_label_is_merged_into_the_right_one(visit, server, name, slip):
    create(server, name, multiclass=True)
    teach(server, name, [({"word": label}, label) for label in ["a", slip, "d"] * 3])
    page = visit(server, f"#model={name}")
    labels = panel(page, "Mistyped labels")
    for menu, label in zip(range(2), [slip, "d"], strict=True):
        labels.get_by_role("combobox").nth(menu).select_option(label)
    press(labels, "Drop label")
    expect(page.get_by_role("dialog")).to_contain_text(f"The 3 samples of {slip} count as d.")
    press(page.get_by_role("dialog"), "Drop")
    expect(labels).to_contain_text(f"Dropped {slip}.")
    assert state_of(server, name)["labels"] == ["a", "d"]
