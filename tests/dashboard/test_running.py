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
    starts = [f"AUC{now['auc']:.3f}", f"Log loss{now['log_loss']:.3g}", "Flagged", "Accuracy"]
    expect(tabs).to_contain_text(starts)
    expect(page.locator(".plot polyline.auc")).to_have_count(1)
    tabs.nth(1).click()
    expect(page.locator(".plot polyline")).to_have_class(["line log_loss"])
    expect(panel(page, "What should I do?")).to_contain_text("Choose a threshold")
    expect(page.locator(".title")).to_contain_text("Serving the linear mix.")
    members = panel(page, "Members of the linear mix").get_by_role("listitem")
    expect(members).to_have_count(len(state_of(server, name)["members"]))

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
    threshold.get_by_label("Or flag").fill("7")
    press(threshold, "Set budget")
    expect(threshold).to_contain_text("which it moves to flag 7% of traffic")
    assert state_of(server, name)["config"]["flag_share"] == 0.07
    tabs.nth(2).click()
    expect(tabs.nth(2)).to_contain_text("budget 7%")
    expect(page.locator(".plot polyline")).to_have_class(["line flagged"])
    press(threshold, "Clear")
    expect(threshold).to_contain_text("No threshold is set")
    assert state_of(server, name)["config"]["threshold"] is None


def test_start_a_blend_as_challenger_then_promote_it_and_drop_the_line(visit, server, name):
    samples = list(datasets.Bananas().take(1500))
    teach(server, name, samples[:500])
    page = visit(server, f"#model={name}")
    rival, question = panel(page, "Challenger"), page.get_by_role("dialog")
    rival.get_by_label(re.compile("^use")).select_option("blend")
    press(rival, "Start challenger")
    expect(rival).to_contain_text("it has learned nothing yet")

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
    expect(question.get_by_role("row", name=f"field {MARKUP}")).to_contain_text("ignorenone")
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

    saved.get_by_role("button", name=re.compile("^Undo the rollback")).click()
    expect(question).to_contain_text("This undoes an earlier rollback")
    press(question, "Undo")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuemax", "350")
    expect(panel(page, "Changes").get_by_role("row", name="settings")).not_to_contain_text("before")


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
    expect(page.locator(".sources, .warnings, .entities:visible, .choices")).to_have_count(0)

    server.http.post(f"{url}/predict", json=[{"id": id, "x": {"a": id}} for id in range(3)])
    samples = [{"x": {MARKUP: [12.5] * width}, "y": "fraud"} for width in (3, 2)]
    server.http.post(f"{url}/learn", params={"source": MARKUP, "position": 41}, json=samples)
    expect(panel(page, "Pending ids").locator(".figure").first).to_have_text("3")
    expect(panel(page, "Pending ids")).to_contain_text(f"counts as {MARKUP}")
    expect(panel(page, "Pending ids")).to_contain_text("no report has come")
    expect(panel(page, "Sources").locator("tbody")).to_have_text(f"{MARKUP}41")
    expect(panel(page, "Warnings")).to_contain_text("came with 2 values, and before with 3")
    expect(panel(page, "Is anything wrong?")).to_contain_text("1 warning")
    expect(page.locator("main img")).to_have_count(0)


def test_an_id_gets_its_label_and_a_correction(visit, server, name):
    create(server, name, classes=[0, 1])
    url = f"/v1/models/{name}"
    server.http.post(f"{url}/predict", json=[{"id": id, "x": {"a": id}} for id in range(3)])
    ids = panel(visit(server, f"#model={name}"), "Pending ids")
    used = server.http.get(f"{url}/pending").json()["bytes"]
    expect(ids).to_contain_text(f"{used / 1024:.3g} KiB of 4 GiB")
    for id, y, correct, said in [
        ("9", "1", False, "that id is not waiting"),
        ("2", "1", False, "Labelled as 1."),
        ("2", "0", False, "that id has another label"),
        ("2", "0", True, "Corrected to 0."),
    ]:
        ids.get_by_label("Id", exact=True).fill(id)
        ids.get_by_label("Its label").fill(y)
        ids.get_by_role("checkbox").set_checked(correct)
        press(ids, "Send label")
        expect(ids.get_by_role("status")).to_contain_text(said)
    assert [it["samples"] for it in state_of(server, name)["metrics"]["served"]["classes"]] == [
        1,
        0,
    ]


def test_a_new_label_for_an_id_is_questioned_and_true_is_true(visit, server, name):
    def send(page, y):
        ids = panel(page, "Pending ids")
        ids.get_by_label("Id", exact=True).fill("i")
        ids.get_by_label("Its label").fill(y)
        press(ids, "Send label")
        return ids.get_by_role("status")

    for model, labels in (name, "abc"), (f"{name}-2", [False, True]):
        create(server, model, multiclass=len(labels) > 2)
        teach(server, model, [({"a": 1}, label) for label in labels])
        server.http.post(f"/v1/models/{model}/predict", json={"id": "i", "x": {"a": 1}})
    page = visit(server, f"#model={name}")
    for answer, said, labels in ("Cancel", "", "abc"), ("Add label", "Labelled as d.", "abcd"):
        status = send(page, "d")
        expect(page.get_by_role("dialog")).to_contain_text(
            "never had the label d. It knows a, b, c."
        )
        press(page.get_by_role("dialog"), answer)
        expect(status).to_have_text(said) if said else expect(
            page.locator(".working")
        ).to_have_count(0)
        assert state_of(server, name)["labels"] == [*labels]
    expect(send(visit(server, f"#model={name}-2"), "True")).to_have_text("Labelled as true.")


def test_the_gain_from_choosing_is_shown(visit, server, name):
    url, options = f"/v1/models/{name}", [{"offer": "good"}, {"offer": "poor"}]
    for start in range(0, 400, 50):
        asked = [{"id": id, "x": {}, "options": options} for id in range(start, start + 50)]
        chosen = server.http.post(f"{url}/choose", json=asked).raise_for_status().json()
        teach(server, name, [{"id": it["id"], "y": it["choice"] == 0} for it in chosen])
    facts = state_of(server, name)["choices"]
    gain = facts["rate"] / facts["rate_at_random"] - 1
    assert gain > 0.3
    figures = panel(visit(server, f"#model={name}"), "Choices").locator(".figure")
    expect(figures.first).to_have_text(f"{gain:+.0%}")


def test_entities_are_counted_and_one_can_be_forgotten(visit, server, name):
    create(server, name, fields={"card": "entity"})
    teach(server, name, [({"card": f"c/{row % 3}", "amount": row}, row % 2) for row in range(12)])
    page = visit(server, f"#model={name}")
    entities = panel(page, "Entities")
    expect(entities.get_by_role("row", name="card").locator("td")).to_have_text("3")
    for said in ("Forgotten.", "that value has no history"):
        entities.get_by_label("Value to forget").fill("c/1")
        press(entities, "Forget")
        press(page.get_by_role("dialog"), "Forget")
        expect(entities.get_by_role("status")).to_contain_text(said)
    expect(entities.get_by_role("row", name="card").locator("td")).to_have_text("2")
    teach(server, name, [({"card": ".."}, 1)])
    for value, said in ("..", "Forgotten."), (".", "that value has no history"):
        entities.get_by_label("Value to forget").fill(value)
        press(entities, "Forget")
        press(page.get_by_role("dialog"), "Forget")
        expect(entities.get_by_role("status")).to_contain_text(said)
    entities.get_by_label("Seconds before").fill("60")
    press(entities, "Set")
    expect(entities.get_by_role("status")).to_have_text("history_delay is now 60.")
    assert state_of(server, name)["config"]["history_delay"] == 60
