"""Running a model from its page: the threshold, a challenger, checkpoints, and what comes in."""

import re

from playwright.sync_api import expect
from river import datasets

from tests.dashboard.browsing import (
    MARKUP,
    button,
    create,
    panel,
    press,
    samples_in,
    state_of,
    teach,
)
from tests.support.jobs import payments, plane


def test_a_fraud_model_leads_with_auc_and_takes_a_threshold(visit, server, name):
    teach(server, name, payments(8000, rate=0.02))
    page, url = visit(server, f"#model={name}"), f"/v1/models/{name}"
    now = server.http.get(f"{url}/history").json()["points"][-1]
    tabs = page.locator(".tabs button")
    starts = [f"AUC{now['auc']:.3f}", f"Log loss{now['log_loss']:.3g}", "Accuracy"]
    expect(tabs).to_contain_text(starts)
    expect(page.locator(".plot polyline.auc")).to_have_count(1)
    tabs.nth(1).click()
    expect(page.locator(".plot polyline")).to_have_class(["line log_loss"])
    expect(panel(page, "What should I do?")).to_contain_text("Choose a threshold")

    threshold = panel(page, "Threshold")
    threshold.locator(".plot").click(position={"x": 200, "y": 50})
    assert 0 < float(threshold.get_by_label("Flag from").input_value()) < 0.5
    threshold.get_by_label("Flag from").fill("0.05")
    rows = server.http.get(f"{url}/thresholds").json()["thresholds"]
    row = next(row for row in rows if row["threshold"] >= 0.05)
    shares = [f"{row[key]:.1%}" for key in ("flagged", "precision", "recall")]
    expect(threshold.locator("b")).to_have_text(shares)

    press(threshold, "Set threshold")
    expect(threshold).to_contain_text("from a probability of 0.05 up")
    assert state_of(server, name)["config"]["threshold"] == 0.05
    press(threshold, "Clear")
    expect(threshold).to_contain_text("No threshold is set")
    assert state_of(server, name)["config"]["threshold"] is None


def test_start_a_blend_as_challenger_then_promote_it_and_drop_the_line(visit, server, name):
    samples = list(datasets.Bananas().take(1500))
    teach(server, name, samples[:500])
    page = visit(server, f"#model={name}")
    rival, question = panel(page, "Challenger"), page.get_by_role("dialog")
    server.http.put(f"/v1/models/{name}-warm", json={"use": "blend"})  # which compiles it
    press(rival, "Start challenger")
    expect(rival).to_contain_text("Too close to call")

    teach(server, name, samples[500:])
    expect(rival).to_contain_text("The challenger is ahead")
    compared = server.http.get(f"/v1/models/{name}/challenger").json()
    errors = [str(compared[side]["errors"]) for side in ("champion", "challenger")]
    expect(rival.get_by_role("row", name="Errors").locator("td")).to_have_text(errors)
    expect(panel(page, "What should I do?")).to_contain_text("Promote the challenger")

    button(rival, "Promote").dblclick()
    assert state_of(server, name)["use"] != "blend"
    button(question, "Promote").dblclick()
    expect(page.locator(".title")).to_contain_text("Serving the blend.")
    members = sorted(state_of(server, name)["members"], key=lambda each: -each["weight"])
    shown = panel(page, "Members of the blend").get_by_role("listitem")
    expect(shown.locator("bdi")).to_have_text([each["name"] for each in members])
    expect(shown.first).to_contain_text(f"{members[0]['weight']:+.2f}")
    expect(page.locator("main")).not_to_contain_text("blend weights")

    press(rival, "Drop")
    press(question, "Drop")
    expect(button(rival, "Start challenger")).to_be_visible()
    assert server.http.get(f"/v1/models/{name}/challenger").status_code == 404
    assert state_of(server, name)["use"] == "blend"


def test_a_challenger_starts_with_the_models_labels_or_says_what_is_wrong(visit, server, name):
    create(server, name, multiclass=True)
    rival = panel(visit(server, f"#model={name}", failing=["422"]), "Challenger")
    settings = rival.get_by_role("textbox")
    expect(settings).to_have_value('{"use":"blend","multiclass":true}')
    settings.fill('{"rule": "best"}')
    press(rival, "Start challenger")
    expect(rival.get_by_role("status")).to_contain_text("Not done: setting 'rule'")


def test_a_rollback_says_what_it_forgets_asks_first_and_can_be_undone(visit, server, name):
    teach(server, name, plane(300))
    page, url = visit(server, f"#model={name}"), f"/v1/models/{name}"
    saved, question = panel(page, "Checkpoints"), page.get_by_role("dialog")
    for title, said in [("a/b", "Not done: a checkpoint's name"), ("good", "good at sample 300")]:
        saved.get_by_label("Checkpoint name").fill(title)
        press(saved, "Take checkpoint")
        expect(saved.get_by_role("status")).to_contain_text(said)
    named, changed = (page.locator(f".plot [class={kind}]") for kind in ("checkpoint", "change"))
    expect(named).to_have_count(1)

    server.http.patch(url, json={"fields": {MARKUP: "ignore"}}).raise_for_status()
    teach(server, name, plane(50, seed=1))
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuemax", "350")
    expect(changed).to_have_count(1)
    press(saved, "Roll back to good")
    expect(question).to_contain_text("It forgets the 50 samples learned since")
    expect(question).to_contain_text(f'It also undoes: settings fields={{"{MARKUP}":"ignore"}}')
    page.keyboard.press("Enter")  # on Cancel
    expect(question).to_be_hidden()
    assert samples_in(server, name) == 350

    press(saved, "Roll back to good")
    press(question, "Roll back")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuemax", "300")
    expect(panel(page, "Changes").get_by_role("row", name="settings")).to_contain_text(
        "before a rollback"
    )
    page.get_by_role("slider").press("ArrowLeft")
    expect(page.locator(".legend")).to_contain_text("At 300: rollback to good.")
    expect(page.locator(".legend")).not_to_contain_text("settings")

    saved.get_by_role("button", name=re.compile("before-rollback")).click()
    expect(question).to_contain_text("This undoes an earlier rollback")
    press(question, "Roll back")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuemax", "350")
    expect(panel(page, "Changes").get_by_role("row", name="settings")).not_to_contain_text("before")


def test_a_rollback_across_a_promotion_subtracts_no_counts(visit, server, name):
    teach(server, name, plane(200))
    for path in ("checkpoints/good", "challenger"):
        server.http.put(f"/v1/models/{name}/{path}", json={}).raise_for_status()
    teach(server, name, plane(210, seed=1))
    server.http.post(f"/v1/models/{name}/challenger/promote").raise_for_status()
    page = visit(server, f"#model={name}")
    press(panel(page, "Checkpoints"), "Roll back to good")
    expect(page.get_by_role("dialog")).to_contain_text("It forgets all the samples learned since")
    expect(page.get_by_role("dialog")).to_contain_text("It also undoes: promotion")


def test_a_change_whose_reply_is_lost_is_not_said_to_have_failed(visit, server, name):
    teach(server, name, plane(50))
    page = visit(server, f"#model={name}", failing=["net::ERR_"])
    page.route("**/checkpoints/lost", lambda route: (route.fetch(), route.abort()))
    page.get_by_label("Checkpoint name").fill("lost")
    press(page, "Take checkpoint")
    expect(panel(page, "Checkpoints").get_by_role("status")).to_contain_text("Not known whether")
    expect(button(page, "Roll back to lost")).to_be_visible()


def test_pending_ids_sources_and_warnings_show_once_there_are_some(visit, server, name):
    create(server, name, classes=[MARKUP, "fraud"], default_label=MARKUP, scale=False)
    page, url = visit(server, f"#model={name}"), f"/v1/models/{name}"
    expect(panel(page, "Is it good?")).to_contain_text("Too early")
    expect(page.locator(".pending, .sources, .warnings")).to_have_count(0)

    server.http.post(f"{url}/predict", json=[{"id": id, "x": {"a": id}} for id in range(3)])
    sample = {"x": {MARKUP: "12.5"}, "y": "fraud"}
    server.http.post(f"{url}/learn", params={"source": MARKUP, "position": 41}, json=sample)
    expect(panel(page, "Pending ids").locator(".figure").first).to_have_text("3")
    expect(panel(page, "Pending ids")).to_contain_text(f"learned as {MARKUP}")
    expect(panel(page, "Sources").locator("tbody")).to_have_text(f"{MARKUP}41")
    expect(panel(page, "Warnings")).to_contain_text("Numbers came as strings")
    expect(panel(page, "Is anything wrong?")).to_contain_text("1 warning")
    expect(page.locator("main img")).to_have_count(0)
